//! CRDs are read and judged on several threads, and nothing that is printed may show it.

use crate::{Folder, WIDGET, pruned};

const CRDS: usize = 40;

/// Every third CRD loses a field. Files are not in the order of their CRDs' names, and the first is the slowest.
fn releases() -> Folder {
    let folder = Folder::with(&[]);
    for number in 0..CRDS {
        let named = |crd: &str| crd.replace("example.com", &format!("g{}.example.com", CRDS - number));
        let comments = "# padding\n".repeat(if number == 0 { 50_000 } else { 0 });
        let new = if number % 3 == 0 { pruned() } else { WIDGET.into() };
        folder.write(&format!("old/{number:02}.yaml"), comments.clone() + &named(WIDGET));
        folder.write(&format!("new/{number:02}.yaml"), comments + &named(&new));
    }
    folder
}

#[test]
fn the_report_is_the_same_on_any_number_of_threads() {
    let folder = releases();
    ["new/00a.yaml", "new/20a.yaml"].iter().for_each(|file| folder.write(file, "a: [\n"));
    let [one, many] = [1, 8].map(|threads| folder.run(&format!("check old new -o json --threads {threads}")));
    assert_eq!(one.findings().len(), CRDS.div_ceil(3));
    assert_eq!(one.stderr.matches("skipped").count(), 2, "{one:?}");
    assert_eq!((one.code, one.stdout, one.stderr), (many.code, many.stdout, many.stderr));
}

#[test]
fn the_first_file_that_cannot_be_read_is_the_one_named() {
    let folder = releases();
    let broken = format!("{WIDGET}a: [\n");
    folder.write("new/00.yaml", "# padding\n".repeat(50_000) + &broken);
    folder.write("new/01.yaml", &broken);
    folder.run("check old new --threads 8").assert_refused("new/00.yaml");
    folder.run("lint new").assert_refused("new/00.yaml");
}

#[test]
fn the_first_crd_that_cannot_be_judged_is_the_one_named() {
    let folder = releases();
    for number in 0..CRDS {
        let path = format!("old/{number:02}.yaml");
        let text = std::fs::read_to_string(folder.path(&path)).unwrap();
        folder.write(&path, text.replace("storage: true", "storage: false"));
    }
    folder.run("check old new --threads 8").assert_refused("widgets.g1.example.com");
}
