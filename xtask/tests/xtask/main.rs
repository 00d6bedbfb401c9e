//! The generated files are current, and the hand-written ones agree with each other.

#![allow(clippy::indexing_slicing, clippy::unwrap_used)]

mod generate;
mod manifests;

use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn documents(file: &str) -> Vec<serde_json::Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(repository().join(file)).unwrap()).unwrap()
}
