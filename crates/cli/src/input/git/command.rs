//! Runs git. Only commands that read objects and names are used, so no hook or filter runs.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

/// git in one folder, from where it finds its repository through links and submodules.
#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    pub fn command(self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.0).args(["-c", "core.fsmonitor=false"]).args(args);
        // A hook inherits these, and they assume that git runs at the top of the working tree.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            git.env_remove(variable);
        }
        git
    }

    /// The NUL-separated output of a command. Status 1 is git's way to say that it found nothing.
    pub fn list(self, args: &[&str]) -> Result<Vec<String>> {
        let output = self.command(args).output().context("cannot run git")?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            bail!("git: {}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: "));
        }
        Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn line(self, args: &[&str]) -> Result<String> {
        Ok(self.list(args)?.concat().trim_end_matches('\n').to_owned())
    }

    pub fn commit(self, revision: &str) -> Result<String> {
        let commit =
            self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        ensure!(!commit.is_empty(), "git has no revision `{revision}`; in a shallow clone, fetch it first");
        Ok(commit)
    }
}
