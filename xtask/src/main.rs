//! Release chores, run by the Makefile from the root of the checkout.

mod artifact_hub;
mod files;
mod generate;
mod metadata;
mod package;
mod rules_page;

use std::path::PathBuf;

use anyhow::Result;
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
