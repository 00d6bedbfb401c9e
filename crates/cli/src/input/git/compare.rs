//! Reads the same paths at both ends of a range.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use crd_guard_input::{Bundle, Error, Origin, Repository};
use tempfile::TempDir;

use super::checkout::{self, Entry};
use super::command::Git;
use super::discover::{Found, NamesNoCrd, Tree, is_marker};
use super::range::Range;
use crate::input::files;
use crate::input::program::Missing;
use crate::input::render::{Renderer, Side};

/// The earlier and the later state of the paths.
pub fn repositories(range: &Range, paths: &[PathBuf], renderer: &Renderer) -> Result<(Repository, Repository)> {
    let tracked = paths.iter().map(|path| TrackedPath::open(range, path, renderer)).collect::<Result<Vec<_>>>()?;
    let (mut old, mut new) = (Repository::default(), Repository::default());
    let mut skipped = Vec::new();
    for path in &tracked {
        let (mut before, after) = path.read()?;
        for (origin, bundle) in after {
            let (Origin::File(name) | Origin::Rendered(name)) = &origin;
            let has_crds = |bundle: &Result<Bundle>| bundle.as_ref().is_ok_and(|bundle| !bundle.is_empty());
            let had_crds = || before.iter().any(|(earlier, bundle)| *earlier == origin && has_crds(bundle));
            match bundle {
                Ok(bundle) => drop(new.bundles.insert(origin, bundle)),
                Err(error) if error.is::<NamesNoCrd>() && !had_crds() => {
                    before.retain(|(earlier, _)| *earlier != origin);
                    skipped.push(name.clone());
                }
                Err(error) if Path::new(name) == Path::new(&files::name_of(path.path)) => return Err(error),
                Err(error) => bail!("{error:#}; if nothing is installed from {name}, leave it out with --exclude"),
            }
        }
        for (origin, bundle) in before {
            match bundle {
                Ok(bundle) => drop(old.bundles.insert(origin, bundle)),
                Err(error) if error.is::<Missing>() => return Err(error),
                Err(error) => {
                    old.notes.push(Error::in_file("", format!("the earlier revision is broken: {error:#}")));
                    old.unreadable.insert(origin);
                }
            }
        }
    }
    if !skipped.is_empty() {
        let cause = format!("skipped charts that do not render, and name no CRD of their own: {}", skipped.join(", "));
        new.notes.push(Error::in_file("", cause));
    }
    tracked.iter().try_for_each(|path| path.follow_moves(&mut old, &new))?;
    Ok((old, new))
}

struct TrackedPath<'a> {
    path: &'a Path,
    /// The nearest folder that the working tree has. git runs there.
    folder: &'a Path,
    /// That folder, from the top of the repository.
    prefix: PathBuf,
    range: &'a Range<'a>,
    old_commit: String,
    new_commit: Option<String>,
    renderer: &'a Renderer<'a>,
}

impl<'a> TrackedPath<'a> {
    fn open(range: &'a Range, path: &'a Path, renderer: &'a Renderer) -> Result<Self> {
        ensure!(path != files::STDIN, "--git compares paths, so it cannot read standard input");
        let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
        let git = Git(folder);
        let prefix = git.line(&["rev-parse", "--show-prefix"]).with_context(|| path.display().to_string())?.into();
        let mut old_commit = git.commit(range.old)?;
        let new_commit = range.new.map(|revision| git.commit(revision)).transpose()?;
        if let (true, Some(new_commit)) = (range.from_merge_base, &new_commit) {
            old_commit = git.line(&["merge-base", &old_commit, new_commit])?;
            ensure!(!old_commit.is_empty(), "the revisions have no merge base; in a shallow clone, fetch more history");
        }
        Ok(Self { path, folder, prefix, range, old_commit, new_commit, renderer })
    }

    fn read(&self) -> Result<(Found, Found)> {
        let (old, _old_files) = self.at(&self.old_commit, self.range.old, Side::Old)?;
        let (new, _new_files) = match self.new_commit.as_deref().zip(self.range.new) {
            Some((commit, revision)) => {
                self.at(commit, revision, Side::New).map(|(tree, files)| (tree, Some(files)))?
            }
            None => (self.in_working_tree()?, None),
        };
        let later = self.range.new.map_or("in the working tree".into(), |revision| format!("at {revision}"));
        let exists = !old.files.is_empty() || !new.files.is_empty() || self.range.new.is_none() && self.path.exists();
        ensure!(exists, "{}: neither {later} nor at {}", self.path.display(), self.range.old);
        let before = old.read(self.renderer, &Found::new());
        let after = new.read(self.renderer, &before);
        Ok((before, after))
    }

    fn inside(&self) -> &'a Path {
        self.path.strip_prefix(self.folder).unwrap_or(self.path)
    }

    fn tree(&self, root: PathBuf, mut files: Vec<PathBuf>, revision: Option<&'a str>, side: Side) -> Tree<'a> {
        files.retain(|file| !self.renderer.excludes(&self.folder.join(file)));
        Tree { folder: self.folder, root, path: self.inside(), files, revision, side }
    }

    fn in_working_tree(&self) -> Result<Tree<'a>> {
        let mut files = BTreeSet::new();
        if self.path.is_dir() {
            // Ignored files are never at a revision, so they would all pass for new.
            let listed = Git(self.folder).list(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
            files.extend(listed.into_iter().map(PathBuf::from).filter(|file| self.folder.join(file).exists()));
        } else if self.path.exists() {
            files.insert(self.inside().to_owned());
        }
        Ok(self.tree(self.folder.to_owned(), files.into_iter().collect(), None, Side::New))
    }

    fn at(&self, commit: &str, revision: &'a str, side: Side) -> Result<(Tree<'a>, TempDir)> {
        let entries = checkout::entries(Git(self.folder), commit)?;
        let top = self.prefix.join(self.inside());
        let is_below = |entry: &&Entry| entry.path.starts_with(&top);
        // A renderer or a link can reach any file. Go sources are most of an operator's bytes, and no chart reads them.
        let reaches_out = entries.iter().filter(is_below).any(|entry| entry.is_link || is_marker(&entry.path));
        let is_needed = |entry: &&Entry| match self.renderer.command {
            Some(_) => true,
            None if reaches_out => entry.path.extension().is_none_or(|ending| ending != "go"),
            None => is_below(entry) && (entry.path == top || files::looks_like_manifest(&entry.path)),
        };
        let needed = entries.iter().filter(is_needed);
        let folder = checkout::write(Git(self.folder), &Vec::from_iter(needed))?;
        let files = entries.iter().filter(is_below).filter_map(|entry| entry.path.strip_prefix(&self.prefix).ok());
        let tree =
            self.tree(folder.path().join(&self.prefix), files.map(Path::to_owned).collect(), Some(revision), side);
        tree.files
            .iter()
            .filter(|file| file.ends_with("Chart.lock"))
            .try_for_each(|lock| self.lend_dependencies(&tree, lock))?;
        Ok((tree, folder))
    }

    /// A chart's downloaded dependencies are seldom committed. Those of the working tree serve if the lock is the same.
    fn lend_dependencies(&self, tree: &Tree, lock: &Path) -> Result<()> {
        let (here, there) = (self.folder.join(lock), tree.root.join(lock));
        if fs::read(&here).is_ok_and(|lock| fs::read(&there).is_ok_and(|other| lock == other)) {
            let target = there.with_file_name("charts");
            for archive in fs::read_dir(here.with_file_name("charts")).into_iter().flatten().flatten() {
                let copy = target.join(archive.file_name());
                if files::is_packaged_chart(&copy.to_string_lossy()) && !copy.exists() {
                    fs::create_dir_all(&target)?;
                    fs::copy(archive.path(), copy)?;
                }
            }
        }
        Ok(())
    }

    /// A CRD that moved here from outside the paths is not new. Its earlier file is one that has since lost it.
    fn follow_moves(&self, old: &mut Repository, new: &Repository) -> Result<()> {
        let known = BTreeSet::from_iter(old.crds().map(|crd| crd.name()));
        let arrivals = BTreeSet::from_iter(new.crds().map(|crd| crd.name()).filter(|name| !known.contains(name)));
        if arrivals.is_empty() {
            return Ok(());
        }
        let up = self.folder.join(Git(self.folder).line(&["rev-parse", "--show-cdup"])?);
        let git = Git(&up);
        let mentions = |name: &str, commit: Option<&str>| {
            let grep = ["grep", "-z", "-l", "--no-color", "-F", "-e", name, commit.unwrap_or("--untracked"), "--"];
            let files = git.list(&[&grep[..], &["*.yaml", "*.yml", "*.json"]].concat())?;
            let prefix = commit.map(|commit| format!("{commit}:")).unwrap_or_default();
            anyhow::Ok(BTreeSet::from_iter(
                files.iter().filter_map(|file| file.strip_prefix(&prefix)).map(PathBuf::from),
            ))
        };
        let mut entries = checkout::entries(git, &self.old_commit)?;
        let candidates = mentions(files::CRD_KIND, Some(&self.old_commit))?;
        let top = self.prefix.join(self.inside());
        entries.retain(|entry| {
            candidates.contains(&entry.path) && !entry.path.starts_with(&top) && !self.renderer.excludes(&entry.path)
        });
        let folder = checkout::write(git, &Vec::from_iter(&entries))?;
        for Entry { path, .. } in &entries {
            let shown = files::name_of(&up.join(path));
            // These files were not asked for, so one that cannot be read is simply not the CRD's earlier home.
            let (mut earlier, mut moved) = (Bundle::default(), Bundle::default());
            let source = files::read_as(&folder.path().join(path), &format!("{}:{shown}", self.range.old));
            let names_one = |text: &str| arrivals.iter().any(|name| text.contains(name));
            if !source.is_ok_and(|source| names_one(source.text()) && earlier.add_found(&source).is_ok()) {
                continue;
            }
            for crd in earlier.crds().filter(|crd| arrivals.contains(crd.name())) {
                if !mentions(crd.name(), self.new_commit.as_deref())?.contains(path) {
                    moved.insert(crd.clone())?;
                }
            }
            old.bundles.entry(Origin::File(shown)).or_insert(moved);
        }
        Ok(())
    }
}
