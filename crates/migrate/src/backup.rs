//! Saves the CRD and its objects as plain manifests. docs/migrate.md fixes the layout: old backups must stay usable.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use k8s_openapi::jiff::Timestamp;
use serde_json::value::{RawValue, to_raw_value};
use tempfile::TempDir;

pub const OBJECTS_FILE: &str = "objects.json";

/// Marks a backup until it is complete and on disk.
const PARTIAL: &str = ".partial";
/// Leaves room for the rest of the folder's name within 255 bytes.
const LONGEST_NAME: usize = 200;

/// Set by the server, which refuses or misreads them in a manifest.
const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Removed if it is dropped unfinished.
pub struct Backup {
    files: BTreeMap<PathBuf, BufWriter<File>>,
    folder: TempDir,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Crd,
    Objects,
    BeingDeleted,
    /// Objects that hold something which only this version shows.
    AsVersion(&'a str),
}

impl Part<'_> {
    /// `kubectl -f FOLDER` does not enter subfolders, so what is in `extra` is restored only on purpose.
    fn path(self) -> PathBuf {
        match self {
            Self::Crd => "crd.json".into(),
            Self::Objects => OBJECTS_FILE.into(),
            Self::BeingDeleted => Path::new("extra").join("being-deleted.json"),
            Self::AsVersion(version) => Path::new("extra").join(format!("as-{version}.json")),
        }
    }
}

impl Backup {
    pub fn begin(parent: &Path, crd_name: &str) -> anyhow::Result<Self> {
        let prefix = format!("{crd_name:.LONGEST_NAME$}-{}-", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = create_private_folder(parent)
            .and_then(|()| builder.prefix(&prefix).suffix(PARTIAL).tempdir_in(std::path::absolute(parent)?))
            .with_context(|| {
                format!("cannot create a backup in {}; choose a place with --backup-dir", parent.display())
            })?;
        Ok(Self { files: BTreeMap::new(), folder })
    }

    pub fn add(&mut self, part: Part, json: &str) -> anyhow::Result<()> {
        let manifest = manifest(json)?;
        let path = self.folder.path().join(part.path());
        self.file(path.clone())
            .and_then(|file| writeln!(file, "{manifest}"))
            .with_context(|| format!("cannot write the backup {}", path.display()))
    }

    pub fn finish(self) -> anyhow::Result<PathBuf> {
        let path = self.folder.path().with_extension("");
        self.persist(&path).with_context(|| format!("cannot write the backup {}", path.display()))?;
        Ok(path)
    }

    fn file(&mut self, path: PathBuf) -> io::Result<&mut BufWriter<File>> {
        match self.files.entry(path) {
            Entry::Occupied(open) => Ok(open.into_mut()),
            Entry::Vacant(new) => {
                new.key().parent().map_or(Ok(()), create_private_folder)?;
                let mut options = File::options();
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
                let file = options.write(true).create_new(true).open(new.key())?;
                Ok(new.insert(BufWriter::new(file)))
            }
        }
    }

    fn persist(self, destination: &Path) -> io::Result<()> {
        for (path, file) in self.files {
            file.into_inner()?.sync_all()?;
            sync_parent(&path)?;
        }
        fs::rename(self.folder.keep(), destination)?;
        sync_parent(destination)
    }
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

/// Everything outside `metadata` is copied byte for byte.
fn manifest(json: &str) -> serde_json::Result<String> {
    type Fields = BTreeMap<String, Box<RawValue>>;
    let mut object: Fields = serde_json::from_str(json)?;
    if let Some(slot) = object.get_mut("metadata") {
        let mut metadata: Fields = serde_json::from_str(slot.get())?;
        metadata.retain(|name, _| !SERVER_METADATA.contains(&name.as_str()));
        *slot = to_raw_value(&metadata)?;
    }
    serde_json::to_string(&object)
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDGET: &str = r#"{"kind":"Widget","metadata":{"name":"a","uid":"1","resourceVersion":"2","finalizers":["f"]},"spec":{"n":1e400}}"#;
    const SAVED: &str = r#"{"kind":"Widget","metadata":{"finalizers":["f"],"name":"a"},"spec":{"n":1e400}}"#;

    #[test]
    fn the_layout_is_as_documented() {
        let parent = tempfile::tempdir().unwrap();
        let mut backup = Backup::begin(&parent.path().join("new"), &"widgets.".repeat(31)).unwrap();
        for part in [Part::Crd, Part::Objects, Part::Objects, Part::BeingDeleted, Part::AsVersion("v1alpha1")] {
            backup.add(part, WIDGET).unwrap();
        }
        let folder = backup.finish().unwrap();

        assert!(!folder.to_string_lossy().ends_with(PARTIAL));
        let files =
            [("crd.json", 1), ("objects.json", 2), ("extra/being-deleted.json", 1), ("extra/as-v1alpha1.json", 1)];
        for (file, count) in files {
            assert_eq!(fs::read_to_string(folder.join(file)).unwrap(), format!("{SAVED}\n").repeat(count));
        }
        #[cfg(unix)]
        for path in files.map(|(file, _)| file).into_iter().chain([".", "extra"]) {
            let permissions = fs::metadata(folder.join(path)).unwrap().permissions();
            assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o077, 0, "{path}");
        }
    }

    #[test]
    fn an_abandoned_backup_leaves_nothing() {
        let parent = tempfile::tempdir().unwrap();
        Backup::begin(parent.path(), "widgets.example.com").unwrap().add(Part::Objects, WIDGET).unwrap();
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    }
}
