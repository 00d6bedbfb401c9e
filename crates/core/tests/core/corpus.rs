//! Accuracy on real release histories. `--nocapture` prints the figures, and `CRD_GUARD_LIST=1` every finding.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crd_guard_core::{Change, Crd, CrdReport, Level, Mode, Objects, Rule, Settings, Verdict, judge};
use crd_guard_corpus::{Corpus, Project};
use serde_json::Value;

static PROJECTS: LazyLock<Vec<Project>> = LazyLock::new(|| Corpus::open().unwrap().projects().unwrap());

fn report(old: &str, new: &str, mode: Mode) -> CrdReport {
    let (old, new) = (Crd::parse(old).unwrap(), Crd::parse(new).unwrap());
    judge(Change::Update { old: &old, new: &new }, &Settings::default(), Objects::Unknown, mode)
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn few_releases_are_denied_or_unchecked_and_most_findings_have_a_witness() {
    let projects = &*PROJECTS;
    let mut verdicts = BTreeMap::<Verdict, usize>::new();
    let mut by_rule = BTreeMap::<Rule, (usize, usize, usize)>::new();
    for pair in projects.iter().flat_map(Project::changed_pairs) {
        let report = report(pair.old, pair.new, Mode::Review);
        *verdicts.entry(report.verdict()).or_default() += 1;
        for rule in report.findings.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>() {
            by_rule.entry(rule).or_default().0 += 1;
        }
        for finding in &report.findings {
            let (_, findings, witnesses) = by_rule.entry(finding.rule).or_default();
            *findings += 1;
            *witnesses += usize::from(finding.witness.is_some());
            if finding.level == Level::Deny || std::env::var_os("CRD_GUARD_LIST").is_some() {
                let proof = if finding.witness.is_some() { "witness" } else { "-" };
                println!("{} {:?} [{}] {proof} {}", pair.label, finding.level, finding.rule, finding.message());
            }
        }
    }
    let pairs: usize = verdicts.values().sum();
    println!("{pairs} changed pairs: {verdicts:?}\n| Rule | Pairs | Findings | With a witness |");
    for (rule, (pairs, findings, witnesses)) in &by_rule {
        println!("| `{rule}` | {pairs} | {findings} | {witnesses} |");
    }
    let of = |rule| by_rule.get(&rule).copied().unwrap_or_default();
    let provable = [Rule::FieldPruned, Rule::TypeChanged, Rule::RequiredAdded, Rule::ValidationTightened].map(of);
    let (findings, witnesses) = provable.iter().fold((0, 0), |sums, counts| (sums.0 + counts.1, sums.1 + counts.2));
    assert!(findings > 0 && witnesses * 10 >= findings * 9, "{witnesses} of {findings} have a witness");
    assert!(verdicts[&Verdict::Deny] * 10 <= pairs, "{verdicts:?}");
    assert!(of(Rule::Unchecked).0 * 50 <= pairs, "{} pairs have an unchecked finding", of(Rule::Unchecked).0);
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn every_crd_against_itself_is_silent() {
    let projects = &*PROJECTS;
    for (name, json) in projects.iter().flat_map(|project| &project.releases).flat_map(|release| &release.crds) {
        assert_eq!(report(json, json, Mode::Admission).findings, [], "{name}");
        // Equal text ends the comparison early. One space makes the walker do it all.
        let respaced = json.replace(r#""openAPIV3Schema":{"#, r#""openAPIV3Schema":{ "#);
        assert_ne!(*json, respaced);
        assert_eq!(report(json, &respaced, Mode::Admission).findings, [], "{name}");
    }
}

/// Each declared path with its type, found by a plain search that shares no code with the walker.
fn declared(schema: &Value, path: &str, found: &mut BTreeMap<String, (String, bool)>) {
    let kind = if schema["x-kubernetes-int-or-string"] == true {
        "int-or-string"
    } else {
        schema["type"].as_str().unwrap_or("any")
    };
    let keeps_unknown =
        schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"].is_object();
    found.insert(path.into(), (kind.into(), keeps_unknown));
    for (name, child) in schema["properties"].as_object().into_iter().flatten() {
        declared(child, &format!("{path}.{name}"), found);
    }
    for (keyword, step) in [("items", "[*]"), ("additionalProperties", ".*")] {
        if schema[keyword].is_object() {
            declared(&schema[keyword], &format!("{path}{step}"), found);
        }
    }
}

fn served_paths(crd: &str) -> BTreeMap<String, BTreeMap<String, (String, bool)>> {
    let crd: Value = serde_json::from_str(crd).unwrap();
    let served = crd["spec"]["versions"].as_array().unwrap().iter().filter(|version| version["served"] == true);
    let paths = |version: &Value| {
        let mut found = BTreeMap::new();
        declared(&version["schema"]["openAPIV3Schema"], "", &mut found);
        (version["name"].as_str().unwrap().to_owned(), found)
    };
    served.map(paths).collect()
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn no_lost_or_retyped_field_is_missed() {
    let projects = &*PROJECTS;
    let (mut lost, mut missed) = (0, Vec::new());
    for pair in projects.iter().flat_map(Project::changed_pairs) {
        let (findings, after) = (report(pair.old, pair.new, Mode::Admission).findings, served_paths(pair.new));
        for (version, before) in served_paths(pair.old) {
            let Some(after) = after.get(&version) else { continue };
            let is_below = |path: &str, above: &str| {
                path.strip_prefix(above).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            for (path, (was, _)) in &before {
                let is_lost = match after.get(path).map(|(now, _)| now.as_str()) {
                    Some(now) => {
                        now != was
                            && now != "any"
                            && was != "any"
                            && ![("integer", "number"), ("integer", "int-or-string"), ("string", "int-or-string")]
                                .contains(&(was, now))
                    }
                    None => !after
                        .iter()
                        .rev()
                        .find(|(above, _)| is_below(path, above))
                        .is_some_and(|(_, (_, keeps))| *keeps),
                };
                let is_reported = || {
                    let losses =
                        findings.iter().filter(|found| matches!(found.rule, Rule::FieldPruned | Rule::TypeChanged));
                    let mut losses = losses.filter(|found| found.version.as_ref() == Some(&version));
                    losses.any(|found| is_below(path, &found.path.as_ref().unwrap().to_string()))
                };
                lost += usize::from(is_lost);
                missed.extend((is_lost && !is_reported()).then(|| format!("{} {version} {path}", pair.label)));
            }
        }
    }
    println!("{lost} lost or retyped paths");
    assert!(lost > 0);
    assert_eq!(missed, [""; 0]);
}
