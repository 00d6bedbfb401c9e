//! Where the checkout, its build products and downloaded tools are.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A file or folder of the checkout.
pub fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}

/// A file that cargo builds. `command` is what to tell someone who has not built it.
pub fn built(relative: &str, command: &str) -> Result<PathBuf> {
    let target = env::var("CARGO_TARGET_DIR").unwrap_or_else(|_| "target".into());
    let path = repository(&target).join(relative);
    ensure!(path.is_file(), "{target}/{relative} has not been built: run `{command}`");
    Ok(path)
}

/// A folder in the user's cache, which outlives checkouts.
pub fn cache(name: &str) -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let root = configured.or_else(|| Some(env::home_dir()?.join(".cache"))).context("set HOME or XDG_CACHE_HOME")?;
    Ok(root.join("crd-guard").join(name))
}
