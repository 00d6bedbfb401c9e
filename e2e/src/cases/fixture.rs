//! A case as files that a person can read and apply.

use anyhow::Result;

use super::case::Record;
use super::compare::Comparison;

/// The name and the text of each file.
pub fn files(record: &Record, comparison: &Comparison) -> Result<Vec<(&'static str, String)>> {
    let case = &record.case;
    let edits: Vec<_> = case.edits.iter().map(|edit| format!("{} at {}", edit.kind, edit.place)).collect();
    let mut files = vec![("README.md", format!("From case {}: {}.\n{comparison}", case.seed, edits.join("; ")))];
    for (file, crd) in
        [("first.yaml", case.first.as_ref()), ("old.yaml", Some(&case.old)), ("new.yaml", Some(&case.new))]
    {
        files.extend(crd.map(serde_saphyr::to_string).transpose()?.map(|text| (file, text)));
    }
    let mut objects = Vec::new();
    for object in &case.objects {
        let verb = if object.by_apply { "Applied server-side" } else { "Created" };
        let crd = if object.under_first { "first.yaml" } else { "old.yaml" };
        objects.push(format!("# {verb} under {crd}.\n{}", serde_saphyr::to_string(&object.manifest)?));
    }
    files.push(("objects.yaml", objects.join("---\n")));
    Ok(files)
}
