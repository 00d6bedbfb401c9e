//! The command line and the built module give one verdict on every pair of real releases.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::Result;
use crd_guard_core::Rule;
use crd_guard_corpus::Corpus;
use crd_guard_host::{paths, review};
use serde_json::{Value, json};

use crate::{ask, policy, summary};

/// The manifests as kubectl sends them, without the command line's own treatment of a CRD.
fn manifests(corpus: &Corpus, folder: &str) -> Result<BTreeMap<String, Value>> {
    let mut crds = BTreeMap::new();
    for file in corpus.names(folder)? {
        for document in crd_guard_input::documents(&file, &corpus.read(format!("{folder}/{file}"))?)? {
            crds.insert(document.name().unwrap().to_owned(), serde_json::from_str(&document.json())?);
        }
    }
    Ok(crds)
}

fn installed(manifest: &Value) -> Value {
    let storage = manifest["spec"]["versions"].as_array().unwrap().iter().find(|version| version["storage"] == true);
    let mut crd = manifest.clone();
    crd["status"] = json!({"storedVersions": [storage.unwrap()["name"]], "conditions": [{"type": "Established", "status": "True"}]});
    crd
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn the_command_line_agrees_with_the_module() -> Result<()> {
    let corpus = Corpus::open()?;
    let (policy, program) = (policy(), paths::built("debug/crd-guard", "make test")?);
    let mut verdicts = BTreeMap::new();
    for project in corpus.names("releases")? {
        let tags = String::from_utf8(corpus.read(format!("releases/{project}/releases.txt"))?)?;
        let folders: Vec<_> = tags.split_whitespace().map(|tag| format!("releases/{project}/{tag}")).collect();
        let releases = folders.iter().map(|folder| manifests(&corpus, folder)).collect::<Result<Vec<_>>>()?;
        for (folders, releases) in folders.windows(2).zip(releases.windows(2)) {
            let paths = folders.iter().map(|folder| corpus.path(folder));
            let output = Command::new(&program).args(["check", "--output=json"]).args(paths).output()?;
            let report: Value = serde_json::from_slice(&output.stdout)?;
            let crds = report["crds"].as_array().unwrap();
            assert_eq!(crds.len(), releases.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>().len());

            for crd in crds {
                let name = crd["name"].as_str().unwrap();
                let old = releases[0].get(name).map(installed);
                let answer = ask(&policy, &review(old.as_ref(), releases[1].get(name)));
                let (verdict, findings) = (crd["verdict"].as_str().unwrap(), crd["findings"].as_array().unwrap());
                let rules = Rule::ALL.iter().map(|rule| rule.id());
                let found = rules.filter(|id| findings.iter().any(|finding| finding["rule"] == *id));
                let expected = Vec::from_iter([verdict].into_iter().chain(found)).join(" ");
                assert_eq!(summary(&answer), expected, "{folders:?} {name}");
                *verdicts.entry(verdict.to_owned()).or_insert(0) += 1;
            }
        }
    }
    println!("{verdicts:?}");
    assert_eq!(verdicts.len(), 3, "the corpus should show every verdict");
    Ok(())
}
