//! Other projects' CRDs are not in this repository. Tests find them through `CRD_GUARD_CORPUS`; docs/accuracy.md
//! gives the folder's layout.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use crd_guard_input::{Bundle, documents};
use flate2::read::GzDecoder;
use serde_json::value::RawValue;

pub struct Corpus(PathBuf);

pub struct Project {
    pub name: String,
    /// Oldest first.
    pub releases: Vec<Release>,
    /// Example objects, as JSON.
    pub objects: Vec<String>,
}

pub struct Release {
    pub tag: String,
    /// Each CRD's JSON, by name.
    pub crds: BTreeMap<String, String>,
}

/// One CRD in two consecutive releases whose `spec` differs.
pub struct Pair<'p> {
    pub label: String,
    pub old: &'p str,
    pub new: &'p str,
}

impl Corpus {
    /// A test that calls this carries `#[ignore = "needs CRD_GUARD_CORPUS"]`. make runs it when the variable is set.
    pub fn open() -> Result<Self> {
        // Cargo runs each crate's tests in that crate's folder, so a relative path is taken from the workspace.
        let folder = configured().context("CRD_GUARD_CORPUS is not set")?;
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(&folder);
        ensure!(path.is_dir(), "CRD_GUARD_CORPUS names {}, which is not a folder", folder.display());
        Ok(Self(path))
    }

    /// A benchmark has no runner to report a skip, so this prints that `what` is skipped.
    pub fn for_benchmark(what: &str) -> Result<Option<Self>> {
        if configured().is_none() {
            eprintln!("SKIPPED {what}: CRD_GUARD_CORPUS is not set");
            return Ok(None);
        }
        Self::open().map(Some)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    /// A file's bytes, unpacked if its name ends in `.gz`.
    pub fn read(&self, relative: impl AsRef<Path>) -> Result<Vec<u8>> {
        let path = self.0.join(relative);
        let mut bytes = fs::read(&path).with_context(|| path.display().to_string())?;
        if path.extension().is_some_and(|extension| extension == "gz") {
            let packed = std::mem::take(&mut bytes);
            GzDecoder::new(packed.as_slice()).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// The JSON of the one CRD in a file.
    pub fn crd(&self, relative: &str) -> Result<String> {
        let bundle = Bundle::read(relative, &self.read(relative)?)?;
        let json = bundle.crds().next().map(|manifest| manifest.json());
        json.with_context(|| format!("{relative} holds no CRD"))
    }

    /// The names in a folder, sorted.
    pub fn names(&self, relative: &str) -> Result<Vec<String>> {
        let entries = fs::read_dir(self.path(relative)).with_context(|| relative.to_owned())?;
        let mut names =
            entries.map(|entry| Ok(entry?.file_name().display().to_string())).collect::<Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        let names = self.names("releases")?.into_iter().filter(|name| self.path(&format!("releases/{name}")).is_dir());
        names.map(|name| self.project(name)).collect()
    }

    fn project(&self, name: String) -> Result<Project> {
        let folder = format!("releases/{name}");
        let mut releases = Vec::new();
        for tag in String::from_utf8(self.read(format!("{folder}/releases.txt"))?)?.split_whitespace() {
            let mut crds = BTreeMap::new();
            for file in self.names(&format!("{folder}/{tag}"))? {
                let bundle = Bundle::read(&file, &self.read(format!("{folder}/{tag}/{file}"))?)?;
                crds.extend(bundle.crds().map(|manifest| (manifest.name().to_owned(), manifest.json())));
            }
            releases.push(Release { tag: tag.into(), crds });
        }
        let objects = documents("objects.yaml", &self.read(format!("{folder}/objects.yaml"))?)?;
        Ok(Project { name, releases, objects: objects.iter().map(|object| object.json()).collect() })
    }
}

impl Project {
    pub fn changed_pairs(&self) -> impl Iterator<Item = Pair<'_>> {
        self.releases.iter().zip(self.releases.iter().skip(1)).flat_map(move |(before, after)| {
            before.crds.iter().filter_map(move |(name, old)| {
                let new = after.crds.get(name).filter(|new| spec(new) != spec(old))?;
                Some(Pair { label: format!("{} {}..{} {name}", self.name, before.tag, after.tag), old, new })
            })
        })
    }
}

fn configured() -> Option<OsString> {
    env::var_os("CRD_GUARD_CORPUS").filter(|folder| !folder.is_empty())
}

fn spec(crd: &str) -> Option<&str> {
    serde_json::from_str::<BTreeMap<&str, &RawValue>>(crd).ok()?.remove("spec").map(RawValue::get)
}
