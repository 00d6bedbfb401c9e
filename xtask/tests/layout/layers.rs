//! Which package may depend on which.

/// Each may depend only on those before it.
const LAYERS: [&str; 7] = [
    "crates/model",
    "crates/apiserver",
    "crates/diff",
    "crates/core",
    "crates/input",
    "crates/cluster",
    "crates/migrate",
];

/// The policy, at the root of the workspace, the command line and the web page.
const SHELLS: [&str; 3] = ["", "crates/cli", "crates/web"];

#[derive(PartialEq, PartialOrd)]
enum Rank {
    Layer(usize),
    Shell,
    Development,
}

fn rank(folder: &str) -> Rank {
    match LAYERS.iter().position(|layer| *layer == folder) {
        Some(index) => Rank::Layer(index),
        None if SHELLS.contains(&folder) => Rank::Shell,
        None if folder.starts_with("dev/") || ["e2e", "xtask"].contains(&folder) => Rank::Development,
        None => panic!("add {folder} to LAYERS or SHELLS, or move it to dev/"),
    }
}

/// Packages are named by their folders.
pub fn may_depend(package: &str, dependency: &str) -> bool {
    rank(dependency) < rank(package) || rank(package) == Rank::Development
}
