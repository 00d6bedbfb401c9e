//! Runs the built module on the AdmissionReviews in examples/, and prints its answers.

use std::fs;

use anyhow::{Result, ensure};
use crd_guard_host::{Policy, paths};

const EXAMPLES: [(&str, &str); 5] = [
    ("remove-stored-version", "An upgrade drops v1alpha1, in which objects may still be stored"),
    ("default-without-pruning", "An upgrade adds a default to a CRD from the v1beta1 days"),
    ("remove-field", "An upgrade drops a field"),
    ("lower-maximum", "An upgrade lowers a maximum"),
    ("safe-upgrade", "An upgrade adds an optional field and raises a maximum"),
];

fn main() -> Result<()> {
    let policy = Policy::built()?;
    for (name, story) in EXAMPLES {
        let file = format!("examples/{name}.json");
        let answer = policy.validate(&serde_json::from_slice(&fs::read(paths::repository(&file))?)?)?;
        ensure!(answer.code != Some(500), "the module failed on {file}: {}", answer.text());
        // A denial's warnings only echo its message.
        let (verdict, text) = match (answer.accepted, answer.warnings.is_empty()) {
            (false, _) => ("DENIED", answer.message.unwrap_or_default()),
            (true, false) => ("ALLOWED, with a warning", answer.text()),
            (true, true) => ("ALLOWED", String::new()),
        };
        println!("\n{story} ({file})\n  {verdict}");
        text.lines().for_each(|line| println!("    {line}"));
    }
    Ok(())
}
