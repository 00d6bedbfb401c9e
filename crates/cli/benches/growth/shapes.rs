//! Inputs that are large in one way each.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::measure::{Measured, measure};
use crate::widgets::{object_of, set, widget, with_spec};

struct Case {
    /// Each file has its documents.
    files: Vec<(String, Vec<Value>)>,
    command: String,
    status: i32,
    answer: Answer,
}

enum Answer {
    /// This many findings of the rule.
    Findings(&'static str, usize),
    /// The same, and each has a witness.
    Witnessed(&'static str, usize),
    Steps(usize),
}

/// A name, the smaller size, and the case of a given size.
type Shape = (&'static str, usize, fn(usize) -> Case);

const SHAPES: &[Shape] = &[
    ("check: fields that each get a `maxLength`", 2000, |n| witnessed(limited(n))),
    ("check: fields that are each renamed", 2000, |n| witnessed(renamed(n))),
    ("check: fields that each become required", 2000, |n| {
        let old = fields("f", n, text());
        witnessed(check(old.clone(), set(old, "/required", names("f", n)), 0, "required-added", n))
    }),
    ("check: required fields that each get a `maxLength`", 2000, |n| {
        let [old, new] = [text(), short_text()].map(|field| set(fields("f", n, field), "/required", names("f", n)));
        check(old, new, 0, "validation-tightened", n)
    }),
    ("check: fields with defaults that each get a `maxLength`", 2000, |n| {
        let [old, new] = [text(), short_text()].map(|field| fields("f", n, set(field, "/default", "a".into())));
        check(old, new, 0, "validation-tightened", n)
    }),
    ("check: fields that each change their type", 2000, |n| {
        check(fields("f", n, text()), fields("f", n, json!({"type": "integer"})), 1, "type-changed", n)
    }),
    ("check: fields that each get a default", 2000, |n| {
        check(fields("f", n, text()), fields("f", n, set(text(), "/default", "a".into())), 0, "default-changed", n)
    }),
    ("check: fields that each get a CEL rule", 200, |n| {
        let ruled = set(text(), "/x-kubernetes-validations", json!([{"rule": "self != 'a'"}]));
        let [old, new] = [text(), ruled].map(|field| fields("f", n, set(field, "/maxLength", 8.into())));
        check(old, new, 0, "cel-tightened", n)
    }),
    ("check: CEL rules added to one object", 100, |n| {
        check(fields("f", n, short_text()), ruled(n), 0, "cel-tightened", 1)
    }),
    ("check: enum values, half of them removed", 2000, |n| {
        let [old, new] = [n, n / 2].map(|n| object_of(json!({"mode": set(text(), "/enum", names("value", n))})));
        check(old, new, 0, "validation-tightened", 1)
    }),
    ("check: keys of a list, one of them removed", 2000, |n| {
        check(keyed(n, n), keyed(n, n - 1), 0, "merge-strategy-changed", 1)
    }),
    ("check: versions that each lose a field", 500, |n| {
        let [old, new] = ["f", "g"].map(|prefix| vec![versioned(fields(prefix, 1, text()), n)]);
        pair(old, new, 1, Answer::Findings("field-pruned", n))
    }),
    ("check: CRDs that each lose the same field", 1000, |n| {
        pair(crds(n, "f"), crds(n, "g"), 1, Answer::Findings("field-pruned", n))
    }),
    ("check: renamed fields, and an object that holds them all", 2000, |n| {
        let mut case = renamed(n);
        let spec = (0..n).map(|index| (format!("f{index}"), "a")).collect();
        case.files.push(("objects.yaml".into(), vec![widget("full", spec)]));
        Case { command: format!("{} --objects objects.yaml", case.command), ..case }
    }),
    ("check: renamed fields with a waiver each", 2000, |n| {
        waived(renamed(n), (0..n).map(|index| json!({"crd": "*", "path": format!(".spec.f{index}")})))
    }),
    ("check: renamed fields with a `pathGlob` each", 2000, |n| {
        waived(renamed(n), (0..n).map(|index| json!({"crd": "*", "pathGlob": format!(".spec.f{index}")})))
    }),
    ("check: CRDs with a waiver each", 1000, |n| {
        let case = pair(crds(n, "f"), crds(n, "g"), 1, Answer::Findings("field-pruned", n));
        waived(case, (0..n).map(|index| json!({"crd": format!("kind{index}s.example.com")})))
    }),
    ("lint: required fields", 2000, |n| {
        lint(vec![with_spec(set(fields("f", n, text()), "/required", names("f", n)))], 0, "crd-invalid", 0)
    }),
    ("lint: required fields that do not exist", 2000, |n| {
        lint(vec![with_spec(set(fields("f", n, text()), "/required", names("g", n)))], 0, "dead-reference", n)
    }),
    ("lint: fields with a wrong default", 2000, |n| {
        lint(vec![with_spec(fields("f", n, set(text(), "/default", 1.into())))], 1, "crd-invalid", n)
    }),
    ("lint: CEL rules on one object", 1000, |n| lint(vec![with_spec(ruled(n))], 0, "crd-invalid", 0)),
    ("lint: keys of a list", 2000, |n| lint(vec![with_spec(keyed(n, n))], 0, "crd-invalid", 0)),
    ("lint: versions", 500, |n| lint(vec![versioned(fields("f", 1, text()), n)], 0, "crd-invalid", 0)),
    ("lint: CRDs", 1000, |n| lint(crds(n, "f"), 0, "name-conflict", 0)),
    ("lint: invalid example objects, and as many fields", 2000, |n| {
        let objects = (0..n).map(|index| widget(&format!("example-{index}"), json!({format!("f{index}"): 1})));
        lint([with_spec(fields("f", n, text()))].into_iter().chain(objects).collect(), 1, "objects-invalid", n)
    }),
    ("plan: fields that each get a `maxLength`", 2000, |n| plan(limited(n).files.into_iter().map(|(_, file)| file))),
    ("plan: CRDs", 300, |n| plan((1..4).map(|release| grown(crds(n, "f"), release)))),
    ("plan: releases", 20, |n| plan((0..n).map(|release| grown(crds(10, "f"), release)))),
];

pub fn run(is_chosen: &dyn Fn(&str) -> bool, divisor: usize) {
    println!("| Input | Count | Output | CPU ms | Tenfold | Growth | MiB | Tenfold | Growth |");
    for (name, size, case) in SHAPES.iter().filter(|(name, ..)| is_chosen(name)) {
        let size = (size / divisor).max(2);
        let cases = [size, size * 10].map(case);
        let rounds = [(); 3].map(|()| cases.each_ref().map(Case::measure));
        for (index, output) in ["text", "json"].into_iter().enumerate() {
            let mut pairs = rounds.each_ref().map(|round| round.each_ref().map(|runs| &runs[index]));
            let growth = |[once, tenfold]: &[&Measured; 2]| tenfold.cpu_seconds / once.cpu_seconds;
            pairs.sort_by(|one, other| growth(one).total_cmp(&growth(other)));
            let [_, [once, tenfold], _] = pairs;
            let cells = |of: fn(&Measured) -> f64| {
                format!("{:.0} | {:.0} | {:.1}", of(once), of(tenfold), of(tenfold) / of(once))
            };
            let (time, memory) = (cells(|run| run.cpu_seconds * 1000.0), cells(|run| run.mebibytes));
            println!("| {name} | {size} | {output} | {time} | {memory} |");
        }
    }
}

impl Case {
    /// As text, and as JSON.
    fn measure(&self) -> [Measured; 2] {
        let folder = tempfile::tempdir().unwrap();
        for (name, documents) in &self.files {
            let texts = documents.iter().map(|document| serde_saphyr::to_string(document).unwrap());
            fs::write(folder.path().join(name), Vec::from_iter(texts).join("---\n")).unwrap();
        }
        let [text, json] = ["", " --output json"]
            .map(|flags| measure(folder.path(), &format!("{}{flags}", self.command), Stdio::null(), self.status));
        match self.answer {
            Answer::Findings(rule, count) | Answer::Witnessed(rule, count) => {
                let findings = json.findings();
                let count_of = |rule: &str| findings.iter().filter(|finding| finding["rule"] == rule).count();
                assert_eq!((count_of(rule), count_of("unchecked")), (count, 0), "{:.2000}", text.stdout);
                let witnesses = findings.iter().filter(|finding| finding["witness"].is_object()).count();
                assert!(witnesses == count || matches!(self.answer, Answer::Findings(..)), "{witnesses} witnesses");
                assert!(count == 0 || text.stdout.contains(rule));
            }
            Answer::Steps(count) => {
                let plan: Value = serde_json::from_str(&json.stdout).unwrap();
                assert_eq!(plan["steps"].as_array().unwrap().len(), count, "{:.2000}", text.stdout);
            }
        }
        [text, json]
    }
}

fn pair(old: Vec<Value>, new: Vec<Value>, status: i32, answer: Answer) -> Case {
    let files = vec![("old.yaml".into(), old), ("new.yaml".into(), new)];
    Case { files, command: "check old.yaml new.yaml".into(), status, answer }
}

fn check(old_spec: Value, new_spec: Value, status: i32, rule: &'static str, count: usize) -> Case {
    pair(vec![with_spec(old_spec)], vec![with_spec(new_spec)], status, Answer::Findings(rule, count))
}

fn witnessed(case: Case) -> Case {
    let Answer::Findings(rule, count) = case.answer else { return case };
    Case { answer: Answer::Witnessed(rule, count), ..case }
}

fn lint(documents: Vec<Value>, status: i32, rule: &'static str, count: usize) -> Case {
    let files = vec![("crds.yaml".into(), documents)];
    Case { files, command: "lint crds.yaml".into(), status, answer: Answer::Findings(rule, count) }
}

/// For releases that can all be skipped.
fn plan(releases: impl Iterator<Item = Vec<Value>>) -> Case {
    let files = Vec::from_iter(releases.enumerate().map(|(index, crds)| (format!("{index}.yaml"), crds)));
    let command = files.iter().fold("plan".into(), |command, (name, _)| format!("{command} {name}"));
    Case { files, command, status: 0, answer: Answer::Steps(1) }
}

fn waived(mut case: Case, scopes: impl Iterator<Item = Value>) -> Case {
    let waivers = scopes.map(|scope| set(set(scope, "/rule", "field-pruned".into()), "/reason", "unused".into()));
    case.files.push(("settings.yaml".into(), vec![json!({"waivers": Value::from_iter(waivers)})]));
    Case { command: format!("{} --config settings.yaml", case.command), status: 0, ..case }
}

fn limited(count: usize) -> Case {
    check(fields("f", count, text()), fields("f", count, short_text()), 0, "validation-tightened", count)
}

fn renamed(count: usize) -> Case {
    check(fields("f", count, text()), fields("g", count, text()), 1, "field-pruned", count)
}

fn text() -> Value {
    json!({"type": "string"})
}

fn short_text() -> Value {
    json!({"type": "string", "maxLength": 8})
}

fn names(prefix: &str, count: usize) -> Value {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

fn fields(prefix: &str, count: usize, schema: Value) -> Value {
    object_of((0..count).map(|index| (format!("{prefix}{index}"), schema.clone())).collect())
}

fn ruled(count: usize) -> Value {
    let rules = (0..count).map(|index| json!({"rule": format!("!has(self.f{index}) || self.f{index} != 'a'")}));
    set(fields("f", count, short_text()), "/x-kubernetes-validations", rules.collect())
}

fn keyed(count: usize, keys: usize) -> Value {
    let items = set(fields("f", count, text()), "/required", names("f", count));
    let keys = names("f", keys);
    let list =
        json!({"type": "array", "items": items, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys});
    object_of(json!({"list": list}))
}

fn versioned(spec: Value, count: usize) -> Value {
    let crd = with_spec(spec);
    let version = |number: usize| {
        let version = set(crd["spec"]["versions"][0].clone(), "/name", format!("v{number}").into());
        set(version, "/storage", (number == 1).into())
    };
    set(crd.clone(), "/spec/versions", (1..=count).map(version).collect())
}

/// Each has one field in `.spec`.
fn crds(count: usize, prefix: &str) -> Vec<Value> {
    let crd = |index| {
        let names = json!({"kind": format!("Kind{index}"), "plural": format!("kind{index}s")});
        let crd = set(with_spec(fields(prefix, 1, text())), "/spec/names", names);
        set(crd, "/metadata/name", format!("kind{index}s.example.com").into())
    };
    (0..count).map(crd).collect()
}

/// Every release allows a longer text.
fn grown(crds: Vec<Value>, release: usize) -> Vec<Value> {
    const LIMIT: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/f0/maxLength";
    crds.into_iter().map(|crd| set(crd, LIMIT, (release + 1).into())).collect()
}
