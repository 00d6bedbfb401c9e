//! The files of a commit, in a scratch folder. They are the blobs as stored, and no link leads out of the folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::command::Git;

const MOST_BYTES: u64 = 2 << 30;
const LONGEST_LINK: u64 = 4096;

/// A file of a commit.
pub struct Entry {
    /// From the top of the repository.
    pub path: PathBuf,
    pub is_link: bool,
    is_executable: bool,
    blob: String,
}

pub fn entries(git: Git, commit: &str) -> Result<Vec<Entry>> {
    let entry = |line: &String| {
        let (fields, path) = line.split_once('\t')?;
        let (mode, blob) = fields.split_once(" blob ")?;
        let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let (is_link, is_executable) = (mode == "120000", mode == "100755");
        Path::new(path).components().all(is_plain).then(|| Entry {
            path: path.into(),
            is_link,
            is_executable,
            blob: blob.into(),
        })
    };
    Ok(git.list(&["ls-tree", "-r", "-z", "--full-tree", commit])?.iter().filter_map(entry).collect())
}

pub fn write(git: Git, entries: &[&Entry]) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("crd-guard-").tempdir()?;
    let mut git = git.command(&["cat-file", "--batch"]);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut requests, replies) = git.stdin.take().zip(git.stdout.take()).context("git has no pipes")?;
    let mut replies = BufReader::new(replies);
    let (mut links, mut written) = (Vec::new(), 0u64);
    let result = entries.iter().try_for_each(|entry| {
        requests.write_all(format!("{}\n", entry.blob).as_bytes())?;
        let mut header = String::new();
        replies.read_line(&mut header)?;
        let size = header.split_whitespace().last().and_then(|size| size.parse::<u64>().ok());
        let size = size.with_context(|| format!("{}: git cannot read it", entry.path.display()))?;
        written = written.saturating_add(size);
        ensure!(written <= MOST_BYTES, "the revision is larger than the limit of {} GiB", MOST_BYTES >> 30);
        let path = folder.path().join(&entry.path);
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut content = replies.by_ref().take(size);
        if entry.is_link {
            let mut target = Vec::new();
            content.by_ref().take(LONGEST_LINK).read_to_end(&mut target)?;
            io::copy(&mut content, &mut io::sink())?;
            links.push((path, String::from_utf8_lossy(&target).into_owned()));
        } else {
            io::copy(&mut content, &mut create(&path, entry.is_executable)?)?;
        }
        replies.read_line(&mut header)?;
        anyhow::Ok(())
    });
    drop((requests, replies));
    git.wait()?;
    result?;
    // Links come last, so that nothing is written through one.
    link(folder.path(), &links)?;
    Ok(folder)
}

fn create(path: &Path, is_executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_executable { 0o700 } else { 0o600 });
    options.write(true).create(true).truncate(true).open(path)
}

fn link(root: &Path, links: &[(PathBuf, String)]) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    links.iter().try_for_each(|(path, target)| symlink(target, path))?;
    let root = root.canonicalize()?;
    for (path, _) in links.iter().filter(|(path, _)| !path.canonicalize().is_ok_and(|real| real.starts_with(&root))) {
        fs::remove_file(path)?;
    }
    Ok(())
}
