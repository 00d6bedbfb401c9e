//! Builds a kustomization, and finds the files that it is built from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::files;
use super::program::{self, Missing};

pub const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// No flag is given, so plugins, functions and Helm stay off, and nothing that the kustomization names is run.
pub fn build(folder: &Path, name: &str, limit: Duration) -> Result<Vec<u8>> {
    let folder = std::path::absolute(folder)?;
    for (tool, command) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        match program::output(Command::new(tool).arg(command).arg(&folder), &format!("{name}: {tool} {command}"), limit)
        {
            Err(error) if error.is::<Missing>() => {}
            output => return output,
        }
    }
    Err(Missing("kustomize or kubectl".into()).into())
}

/// What a kustomization reads, directly or through others. The paths are canonical.
#[derive(Default)]
pub struct Inputs {
    pub folders: BTreeSet<PathBuf>,
    pub files: BTreeSet<PathBuf>,
    /// It lists or patches a CRD itself.
    pub touches_crds: bool,
    pub is_remote: bool,
}

impl Inputs {
    pub fn of(folder: &Path) -> Self {
        let mut inputs = Self::default();
        let mut pending = vec![folder.to_owned()];
        while let Some(current) = pending.pop() {
            let Some(kustomization) = read(&current) else { continue };
            let entries = |keys: &[&str]| {
                let lists = keys.iter().filter_map(|key| kustomization.get(key)?.as_array());
                let entries = lists.flatten().filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
                Vec::from_iter(entries.map(str::to_owned))
            };
            let resources = entries(&["resources", "bases", "components"]);
            let is_url = |entry: &String| entry.contains(':') || entry.starts_with("github.com/");
            inputs.is_remote |= resources.iter().any(is_url);
            inputs.touches_crds |= current == folder && kustomization.to_string().contains(files::CRD_KIND);
            let patches = entries(&["patches", "patchesStrategicMerge", "patchesJson6902"]);
            for path in resources.iter().chain(&patches).filter_map(|entry| current.join(entry).canonicalize().ok()) {
                if path.is_file() {
                    inputs.touches_crds |= current == folder && files::mentions_crd(&path);
                    inputs.files.insert(path);
                } else if inputs.folders.insert(path.clone()) {
                    pending.push(path);
                }
            }
        }
        inputs
    }
}

/// One that cannot be read has no inputs. If it is built, kustomize says what is wrong with it.
fn read(folder: &Path) -> Option<Value> {
    let documents = crd_guard_input::Document::parse(&files::read(&file_in(folder)?).ok()?).ok()?;
    serde_json::from_str(&documents.first()?.json()).ok()
}
