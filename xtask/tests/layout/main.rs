//! Packages keep to the order of layers in docs/architecture.md, and no files of a crate import each other.

#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]

mod imports;
mod layers;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

fn workspace(folder: &Path) -> Value {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn path(text: &Value) -> &Path {
    Path::new(text.as_str().unwrap())
}

fn forbidden_dependencies(workspace: &Value) -> Vec<String> {
    let root = path(&workspace["workspace_root"]);
    let relative = |folder: &Path| folder.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
    let mut forbidden = Vec::new();
    for package in items(&workspace["packages"]) {
        let from = relative(path(&package["manifest_path"]).parent().unwrap());
        let local = items(&package["dependencies"]).iter().filter(|dependency| dependency["path"].is_string());
        for dependency in local.filter(|dependency| dependency["kind"] != "dev") {
            let to = relative(path(&dependency["path"]));
            if !layers::may_depend(&from, &to) {
                forbidden.push(format!("./{from} -> ./{to}"));
            }
        }
    }
    forbidden.sort();
    forbidden
}

/// In every library and program. The files of a test or a benchmark may share helpers with their root.
fn import_cycles(workspace: &Value) -> Vec<String> {
    let targets = items(&workspace["packages"]).iter().flat_map(|package| items(&package["targets"]));
    let roots = targets.filter(|target| target["kind"][0] != "test" && target["kind"][0] != "bench");
    let describe = |target: &Value| {
        let cycles = imports::cycles(path(&target["src_path"]));
        Vec::from_iter(cycles.iter().map(|cycle| format!("{}:\n{}", target["name"], cycle.join("\n"))))
    };
    roots.flat_map(describe).collect()
}

/// A workspace of these files. Its root package is the crate `sample`.
fn sample<T>(check: fn(&Value) -> T, files: &[(&str, &str)]) -> T {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("Cargo.toml", "package.name = 'sample'\n[workspace]")].iter().chain(files) {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    check(&workspace(folder.path()))
}

#[test]
fn no_package_depends_on_a_later_layer_another_shell_or_development_code() {
    assert_eq!(forbidden_dependencies(&workspace(env!("CARGO_MANIFEST_DIR").as_ref())), [""; 0]);
}

#[test]
fn no_files_of_a_crate_import_each_other() {
    let cycles = import_cycles(&workspace(env!("CARGO_MANIFEST_DIR").as_ref()));
    assert!(cycles.is_empty(), "import from the file that defines the item:\n\n{}", cycles.join("\n\n"));
}

#[test]
fn a_forbidden_dependency_is_found() {
    let policy = "package.name = 'policy'\n[workspace]\n[dependencies]\n\
        cli.path = 'crates/cli'\ncore.path = 'crates/core'\nhost.path = 'dev/host'";
    let model =
        "package.name = 'model'\nbuild-dependencies.cli.path = '../cli'\ndev-dependencies.host.path = '../../dev/host'";
    let mut files = vec![
        ("Cargo.toml", policy),
        ("crates/model/Cargo.toml", model),
        ("crates/core/Cargo.toml", "package.name = 'core'\ndependencies.input.path = '../input'"),
        ("crates/input/Cargo.toml", "package.name = 'input'\ndependencies.model.path = '../model'"),
        ("crates/cli/Cargo.toml", "package.name = 'cli'"),
        ("dev/host/Cargo.toml", "package.name = 'host'\ndependencies.cli.path = '../../crates/cli'"),
    ];
    let roots = Vec::from_iter(files.iter().map(|(manifest, _)| manifest.replace("Cargo.toml", "src/lib.rs")));
    files.extend(roots.iter().map(|root| (root.as_str(), "")));
    let expected =
        ["./ -> ./crates/cli", "./ -> ./dev/host", "./crates/core -> ./crates/input", "./crates/model -> ./crates/cli"];
    assert_eq!(sample(forbidden_dependencies, &files), expected);
}

#[test]
fn a_cycle_is_found_however_the_import_is_written() {
    let with = |source| {
        let root = "mod a; mod b; pub use a::inner::A; pub struct Root;";
        let inner = "use crate::b::B; pub struct A;";
        let files =
            [("src/lib.rs", root), ("src/a/mod.rs", "pub mod inner;"), ("src/a/inner.rs", inner), ("src/b.rs", source)];
        sample(import_cycles, &files)
    };
    let expected = "\"sample\":\na/inner.rs -> b.rs (crate::b::B)\nb.rs -> a/inner.rs (crate::a::inner::A)";
    assert_eq!(with("use crate::{a::{inner::A}};"), [expected]);
    for source in [
        "use super::Root;",
        "use super::*;",
        "fn f(_: Vec<crate::a::inner::A>) {}",
        "fn f() { assert!(matches!(1, super::a::inner::A)); }",
        "use crate::a as other; fn f(_: other::inner::A) {}",
        "mod inline { use super::super::Root; }",
    ] {
        assert_eq!(with(source).len(), 1, "{source}");
    }
    for source in [
        "use crate::a::Other;",
        "pub(crate) struct B; pub(super) struct C;",
        "#[cfg(test)] mod tests { use crate::Root; }",
        "mod inline { use super::B; }",
        "fn f() { println!(\"crate::Root\"); }",
    ] {
        assert_eq!(with(source), [""; 0], "{source}");
    }
}
