//! Paths of a working tree, and the same paths at a revision.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use crd_guard_input::{Bundle, Source};

use super::files;

/// The bundles at the revision and in the working tree.
pub fn bundles(revision: &str, paths: &[PathBuf]) -> Result<(Bundle, Bundle)> {
    let (mut old, mut new) = (Bundle::default(), Bundle::default());
    let tracked = paths.iter().map(|path| TrackedPath::open(revision, path)).collect::<Result<Vec<_>>>()?;
    for tree in &tracked {
        tree.read(&mut old, &mut new)?;
    }
    for tree in &tracked {
        tree.follow_moves(&mut old, &new)?;
    }
    Ok((old, new))
}

/// One path. git runs in the folder nearest to it, which finds its repository through links and submodules.
struct TrackedPath<'a> {
    path: &'a Path,
    folder: &'a Path,
    revision: &'a str,
    commit: String,
}

impl<'a> TrackedPath<'a> {
    fn open(revision: &'a str, path: &'a Path) -> Result<Self> {
        ensure!(path != files::STDIN, "--git compares paths, so it cannot read standard input");
        let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
        let mut tree = Self { path, folder, revision, commit: String::new() };
        tree.list(&["rev-parse", "--git-dir"]).with_context(|| path.display().to_string())?;
        let commit =
            tree.list(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        tree.commit = commit.concat().trim().to_owned();
        ensure!(!tree.commit.is_empty(), "git has no revision `{revision}`; in a shallow clone, fetch it first");
        Ok(tree)
    }

    fn read(&self, old: &mut Bundle, new: &mut Bundle) -> Result<()> {
        let inside = self.path.strip_prefix(self.folder)?.to_string_lossy();
        let spec = if inside.is_empty() { "." } else { &inside };
        let mut earlier =
            self.list(&["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", &self.commit, "--", spec])?;
        ensure!(
            self.path.exists() || !earlier.is_empty(),
            "{}: neither in the working tree nor at {}",
            self.path.display(),
            self.revision
        );
        earlier.retain(|file| file == spec || files::looks_like_manifest(Path::new(file)));
        self.read_at_revision(&earlier, |file, source| {
            Ok(if file == spec { old.add(&source?) } else { old.add_found(&source?) }?)
        })?;

        if self.path.is_dir() {
            // Ignored files are never at a revision, so they would all pass for new.
            let present = self.list(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
            for file in BTreeSet::from_iter(present).iter().map(|file| self.folder.join(file)) {
                if files::looks_like_manifest(&file) && file.is_file() {
                    new.add_found(&files::read(&file)?)?;
                }
            }
        } else if self.path.exists() {
            new.add(&files::read(self.path)?)?;
        }
        Ok(())
    }

    /// A CRD that moved here from outside the paths is not new. Its earlier file is one that has since lost it.
    fn follow_moves(&self, old: &mut Bundle, new: &Bundle) -> Result<()> {
        let arrivals: Vec<_> = new.crds().map(|crd| crd.name()).filter(|name| old.get(name).is_none()).collect();
        if arrivals.is_empty() {
            return Ok(());
        }
        let up = self.list(&["rev-parse", "--show-cdup"])?.concat();
        let changed =
            ["diff", "-z", "--name-only", "--no-renames", "--no-relative", "--diff-filter=DMT", &self.commit, "--"];
        let mut changed: Vec<_> = self.list(&changed)?.iter().map(|file| format!("{}{file}", up.trim())).collect();
        changed.retain(|file| files::looks_like_manifest(Path::new(file)));
        self.read_at_revision(&changed, |file, source| {
            // These files were not asked for, so one that cannot be read is simply not the CRD's earlier home.
            let mut earlier = Bundle::default();
            if !source.is_ok_and(|source| earlier.add(&source).is_ok()) {
                return Ok(());
            }
            let now = files::read(&self.folder.join(file)).ok();
            let has_left = |name: &str| now.as_ref().is_none_or(|source| !source.text().contains(name));
            for crd in earlier.crds().filter(|crd| arrivals.contains(&crd.name()) && has_left(crd.name())) {
                old.insert(crd.clone())?;
            }
            Ok(())
        })
    }

    /// Reads files at the revision through one git process.
    fn read_at_revision(
        &self,
        files: &[String],
        mut visit: impl FnMut(&str, Result<Source>) -> Result<()>,
    ) -> Result<()> {
        let mut git = self.git(&["cat-file", "--batch", "--follow-symlinks"]);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut requests, replies) = git.stdin.take().zip(git.stdout.take()).context("git has no pipes")?;
        let mut replies = BufReader::new(replies);
        let result = files.iter().try_for_each(|file| {
            let name = format!("{}:{}", self.revision, files::name_of(&self.folder.join(file)));
            ensure!(!file.contains('\n'), "{name}: git cannot be asked for a name with a line break");
            writeln!(requests, "{}:./{file}", self.commit)?;
            let mut header = String::new();
            replies.read_line(&mut header)?;
            let size = header.split_whitespace().last().and_then(|size| size.parse::<u64>().ok());
            let mut content = replies.by_ref().take(size.with_context(|| format!("{name}: git cannot read it"))?);
            let source = match header.split(' ').nth(1) {
                Some("blob") => files::decode(&name, &mut content),
                _ => Err(anyhow::anyhow!("{name}: a link that leads to no file of the revision")),
            };
            io::copy(&mut content, &mut io::sink())?;
            replies.read_line(&mut header)?;
            visit(file, source)
        });
        drop((requests, replies));
        git.wait()?;
        result
    }

    /// The NUL-separated output of a command. Status 1 is git's way to say that it found nothing.
    fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        let output = self.git(args).output().context("cannot run git")?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            bail!("git: {}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: "));
        }
        Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(str::to_owned).collect())
    }

    fn git(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.folder).args(args);
        // A hook inherits these, and they assume that git runs at the top of the working tree.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            git.env_remove(variable);
        }
        git
    }
}
