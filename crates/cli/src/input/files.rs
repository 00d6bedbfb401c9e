//! Files, folders and standard input.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use crd_guard_input::{Bundle, MAX_BYTES, ObjectSet, Source};
use walkdir::WalkDir;

use crate::parallel::{Submit, all_cores, in_order};

pub const STDIN: &str = "-";
pub const STDIN_NAME: &str = "<stdin>";
pub const CRD_KIND: &str = "CustomResourceDefinition";

pub fn bundle(paths: &[PathBuf]) -> Result<Bundle> {
    let bundle = read_all(Bundle::default, paths, &|_| false, all_cores())?;
    require_manifests(&bundle, paths)?;
    Ok(bundle)
}

/// The bundle may stay empty.
pub fn read_all(
    blank: fn() -> Bundle,
    paths: &[PathBuf],
    is_excluded: &dyn Fn(&Path) -> bool,
    threads: NonZeroUsize,
) -> Result<Bundle> {
    let mut bundle = blank();
    let read_found = |file: PathBuf| {
        let mut found = blank();
        found.add_found(&read(&file)?)?;
        anyhow::Ok(found)
    };
    for path in paths {
        if is_folder(path) {
            let mut files = manifests_in(path)?.into_iter().filter(|file| !is_excluded(file));
            let size = |file: &Path| file.metadata().map_or(0, |file| file.len().min(MAX_BYTES as u64) as usize);
            let feed = |submit: Submit<_>| files.try_for_each(|file| submit(file.clone(), size(&file)));
            let merge = |found: Result<Bundle>| match found.and_then(|found| Ok(bundle.merge(found)?)) {
                Ok(()) => ControlFlow::Continue(()),
                Err(error) => ControlFlow::Break(error),
            };
            if let ControlFlow::Break(error) = in_order(threads, feed, read_found, merge) {
                return Err(error);
            }
        } else {
            bundle.add(&read(path)?)?;
        }
    }
    Ok(bundle)
}

pub fn require_manifests(bundle: &Bundle, paths: &[PathBuf]) -> Result<()> {
    let names: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
    Ok(bundle.require_manifests(&names.join(", "))?)
}

/// All in memory, for a command that goes over them many times.
pub fn objects(paths: &[PathBuf]) -> Result<ObjectSet> {
    let mut objects = ObjectSet::default();
    for path in paths {
        for file in with_objects(path)? {
            objects.add(&read(&file)?)?;
        }
    }
    Ok(objects)
}

/// The files that one `--objects` names.
pub fn with_objects(path: &Path) -> Result<Vec<PathBuf>> {
    let files = if is_folder(path) { manifests_in(path)? } else { vec![path.to_owned()] };
    ensure!(!files.is_empty(), "{}: no .yaml, .yml or .json file to take objects from", path.display());
    Ok(files)
}

pub fn read(path: &Path) -> Result<Source> {
    let name = name_of(path);
    if path == STDIN {
        return decode(&name, io::stdin().lock());
    }
    read_as(path, &name)
}

pub fn read_as(path: &Path, name: &str) -> Result<Source> {
    decode(name, File::open(path).with_context(|| name.to_owned())?)
}

pub fn is_packaged_chart(name: &str) -> bool {
    name.ends_with(".tgz") || name.ends_with(".tar.gz")
}

/// By its kind or its API group. A file that is not text is searched as it is.
pub fn mentions_crd(path: &Path) -> bool {
    let mentions = |text: &str| text.contains("apiextensions.k8s.io/") || text.contains(CRD_KIND);
    match read(path) {
        Ok(source) => mentions(source.text()),
        Err(_) if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES as u64) => true,
        Err(_) => std::fs::read(path).is_ok_and(|bytes| mentions(&String::from_utf8_lossy(&bytes).replace('\0', ""))),
    }
}

/// Rather than only patching or naming one.
pub fn defines_crd(path: &Path) -> bool {
    mentions_crd(path) && read(path).is_ok_and(|source| source.text().contains("plural"))
}

/// The text of a file, which may be compressed.
pub fn unpacked<'a>(name: &str, reader: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    ensure!(
        !is_packaged_chart(name),
        "{name}: a packaged chart, which only `check` and `lint` render, and not with --no-render"
    );
    Ok(if name.ends_with(".gz") { Box::new(flate2::read::MultiGzDecoder::new(reader)) } else { Box::new(reader) })
}

/// Stops at the size limit, however much the reader holds or expands to.
pub fn decode(name: &str, reader: impl Read) -> Result<Source> {
    let reader = unpacked(name, reader)?;
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| name.to_owned())?;
    Ok(Source::decode(name, &bytes)?)
}

/// Without a leading `./`, which code hosts would not match to a file of the repository.
pub fn name_of(path: &Path) -> String {
    if path == STDIN {
        return STDIN_NAME.to_owned();
    }
    path.strip_prefix(".").ok().filter(|rest| *rest != "").unwrap_or(path).display().to_string()
}

pub fn looks_like_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
}

/// Standard input can be read only once, and a second reader would take it for empty.
pub fn ensure_stdin_once<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    ensure!(paths.into_iter().filter(|path| *path == STDIN).count() <= 1, "only one input can be `-`");
    Ok(())
}

pub fn is_folder(path: &Path) -> bool {
    path != STDIN && path.is_dir()
}

pub fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && looks_like_manifest(entry.path()) => {
                files.push(entry.into_path())
            }
            Ok(_) => {}
            // Everything behind a link to an ancestor is read anyway.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => anyhow::bail!("{error}"),
        }
    }
    Ok(files)
}
