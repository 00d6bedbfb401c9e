#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic, reason = "test helpers")]

#[cfg(unix)]
mod action;
mod affected;
mod check;
mod commands;
mod dumps;
mod faults;
mod folding;
mod git;
mod incidents;
mod limits;
mod lint;
mod outputs;
mod plan;
mod releases;
mod rendering;
mod threads;
mod waivers;
mod webhooks;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const WIDGET: &str = concat!(
    include_str!("../../../input/tests/input/widget.yaml"),
    "                maximum: 10\n",
    "              colour:\n",
    "                type: string\n",
);

/// Loses `.spec.colour`.
fn pruned() -> String {
    WIDGET.replace("              colour:\n                type: string\n", "")
}

fn gadget() -> String {
    WIDGET.replace("widget", "gadget").replace("Widget", "Gadget")
}

/// A scratch folder to run the command in.
struct Folder(TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn pair(old: &str, new: &str) -> Self {
        Self::with(&[("old.yaml", old), ("new.yaml", new)])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn run(&self, arguments: &str) -> Run {
        self.run_with(arguments, "")
    }

    fn run_with(&self, arguments: &str, input: &str) -> Run {
        run(crd_guard(self.0.path()).args(arguments.split(' ')), input)
    }
}

/// It can find no cluster, and has no opinion on colour.
fn crd_guard(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crd-guard"));
    command.current_dir(folder).env("KUBECONFIG", folder.join("no-kubeconfig"));
    command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

fn run(command: &mut Command, input: &str) -> Run {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The command may rightly exit before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Of `--output json`, each as its level, its rule and its path if any.
    fn findings(&self) -> Vec<String> {
        let report = self.json();
        let findings = report["crds"].as_array().unwrap().iter().flat_map(|crd| crd["findings"].as_array().unwrap());
        let words = |finding: &Value| {
            ["level", "rule", "path"].iter().filter_map(|key| finding[key].as_str()).collect::<Vec<_>>().join(" ")
        };
        findings.map(words).collect()
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert!(self.code == 2 && self.stdout.is_empty() && self.stderr.contains(cause), "expected {cause}: {self:?}");
    }
}
