//! Prints the notices of the crates that are linked into one package. Their licences require it of every copy.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [package, target] = arguments.as_slice() else { bail!("usage: crd-guard-notices PACKAGE TARGET") };
    print!("{}", notices(package, target)?);
    Ok(())
}

fn notices(package: &str, target: &str) -> Result<String> {
    // Unlike `cargo metadata`, `cargo tree` resolves features for this package alone.
    let tree = cargo(&["tree", "-p", package, "--target", target, "-e=normal,no-proc-macro", "--prefix=none"])?;
    let linked: HashSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata: Value =
        serde_json::from_str(&cargo(&["metadata", "--format-version=1", "--filter-platform", target])?)?;

    let mut out = format!("{package} includes:\n\n");
    out += "Rust standard library: MIT OR Apache-2.0, https://github.com/rust-lang/rust\n";
    let mut users_by_text: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in metadata.get("packages").and_then(Value::as_array).context("cargo listed no packages")? {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if !linked.contains(name.as_str()) {
            continue;
        }
        writeln!(out, "{name}: {}, {}", field("license"), field("repository"))?;
        let texts = licence_texts(Path::new(field("manifest_path")).parent().context("a crate has no folder")?)?;
        if texts.is_empty() {
            let authors: Vec<_> = package["authors"].as_array().into_iter().flatten().flat_map(Value::as_str).collect();
            writeln!(out, "  The crate ships no licence file. By {}.", authors.join(", "))?;
        }
        for text in texts {
            users_by_text.entry(text).or_default().push(name.clone());
        }
    }
    for (text, users) in users_by_text {
        writeln!(out, "\n{}\n{}\n\n{text}", "=".repeat(80), users.join(", "))?;
    }
    Ok(out)
}

fn licence_texts(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if ["LICEN", "COPY", "NOTICE"].iter().any(|start| name.starts_with(start)) && entry.path().is_file() {
            texts.push(fs::read_to_string(entry.path())?.trim().to_owned());
        }
    }
    Ok(texts)
}

fn cargo(arguments: &[&str]) -> Result<String> {
    let output = Command::new("cargo").args(arguments).arg("--locked").stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`cargo {}` failed", arguments.join(" "));
    Ok(String::from_utf8(output.stdout)?)
}
