use std::fs;
use std::process::Command;

use crate::{Folder, WIDGET, gadget, pruned, run};

const PRUNED: [&str; 1] = ["deny field-pruned .spec.colour"];

fn git(folder: &Folder, arguments: &str) {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder.path(""));
    let run =
        run(git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments.split(' ')), "");
    assert_eq!(run.code, 0, "{run:?}");
}

fn repository() -> Folder {
    let folder = Folder::with(&[
        ("api/crds/widgets.yaml", WIDGET),
        ("api/crds/gadgets.yaml", &gadget()),
        (".gitignore", "build"),
    ]);
    ["init -q", "add .", "commit -q -m first"].iter().for_each(|arguments| git(&folder, arguments));
    folder
}

#[test]
fn a_crd_is_followed_to_whichever_file_holds_it() {
    let folder = repository();
    fs::remove_dir_all(folder.path("api/crds")).unwrap();
    folder.write("api/all é.yaml", format!("{}---\n{}", gadget(), pruned()));
    folder.write("api/build/stale.yaml", WIDGET);
    for paths in ["", " api", " ./api/", &format!(" {}", folder.path("api").display())] {
        assert_eq!(folder.run(&format!("check -o json --git HEAD{paths}")).findings(), PRUNED, "{paths}");
    }
}

#[test]
fn a_crd_that_moved_in_from_outside_the_paths_is_not_new() {
    let folder = repository();
    folder.write("chart/widgets.yaml", pruned());
    assert!(folder.run("check -o json --git HEAD chart").findings().is_empty(), "a copy is new");
    fs::remove_file(folder.path("api/crds/widgets.yaml")).unwrap();
    for path in ["chart", "chart/widgets.yaml"] {
        assert_eq!(folder.run(&format!("check -o json --git HEAD {path}")).findings(), PRUNED);
    }
}

#[test]
fn a_deleted_path_is_a_deletion_at_its_earlier_line() {
    let folder = repository();
    fs::remove_dir_all(folder.path("api")).unwrap();
    assert_eq!(folder.run("check -o json --git HEAD api/crds").findings(), ["deny crd-deleted"; 2]);
    let run = folder.run("check -o github --git HEAD api/crds/widgets.yaml");
    assert!(run.stdout.starts_with("::error file=api/crds/widgets.yaml,line=4,"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn links_are_followed_at_the_revision_too() {
    let folder = repository();
    fs::create_dir(folder.path("chart")).unwrap();
    std::os::unix::fs::symlink("../api/crds/widgets.yaml", folder.path("chart/crd.yaml")).unwrap();
    std::os::unix::fs::symlink("api/crds", folder.path("linked")).unwrap();
    ["add .", "commit -q -m second"].iter().for_each(|arguments| git(&folder, arguments));
    folder.write("api/crds/widgets.yaml", pruned());
    for path in ["chart", "linked"] {
        assert_eq!(folder.run(&format!("check -o json --git HEAD {path}")).findings(), PRUNED);
    }
}

#[test]
fn a_wrong_revision_or_path_is_an_error() {
    let folder = repository();
    folder.run("check --git nope api").assert_refused("git has no revision `nope`");
    folder.run("check --git=--all api").assert_refused("git has no revision `--all`");
    folder.run("check --git HEAD api/crsd").assert_refused("api/crsd: neither in the working tree nor at HEAD");
}
