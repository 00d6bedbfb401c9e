//! Release chores, run by the Makefile from the root of the checkout.

mod artifact_hub;
mod generate;
mod metadata;
mod package;
mod rules_page;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Rewrites the files that derive from the code, the version and the image name
    Generate(generate::Options),
    /// Writes the annotated module to DIST/policy.wasm, and its OCI artifact to DIST/oci
    Package { module: PathBuf, dist: PathBuf },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Generate(options) => generate::run(&options),
        Task::Package { module, dist } => package::run(&module, &dist),
    }
}

fn read(path: &str) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {path}"))
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, content)).with_context(|| format!("cannot write {}", path.display()))
}
