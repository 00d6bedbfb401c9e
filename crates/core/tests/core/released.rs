//! The verdicts, tokens and JSON reports of commit 7522d51, which users' scripts and annotations rest on.
//!
//! tests/released holds the inputs, and one line for each result. The lines were written by this file, run on that
//! commit with `CRD_GUARD_RECORD=FOLDER`. Reports are kept as digests, since those on the corpus quote other projects.
//! Those files never change. A result that was wrong gets its new line in corrected.tsv, below the reason.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use crd_guard_core::{Change, Crd, CrdReport, Mode, Objects, Settings, Waived, judge};
use crd_guard_corpus::Corpus;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Case {
    name: String,
    operation: String,
    old: String,
    new: String,
    v1beta1: bool,
    settings: Value,
    objects: Option<Vec<String>>,
    admission: bool,
}

impl Case {
    fn judge(&self, annotation: Option<&str>) -> CrdReport {
        let text = |json: &String| if json.is_empty() { "{}".into() } else { json.clone() };
        let (mut old, mut new) = (text(&self.old), text(&self.new));
        if let Some(token) = annotation {
            let crd = if old == "{}" { &mut new } else { &mut old };
            *crd = annotated(crd, token);
        }
        let (old, mut new) = (Crd::parse(&old).unwrap(), Crd::parse(&new).unwrap());
        new.written_as_v1beta1 = self.v1beta1;
        let change = match self.operation.as_str() {
            "create" => Change::Create(&new),
            "status" => Change::StatusUpdate { old: &old, new: &new },
            "delete" => Change::Delete(&old),
            "audit" => Change::Audit(&old),
            _ => Change::Update { old: &old, new: &new },
        };
        let texts = self.objects.as_ref().map(|objects| Vec::from_iter(objects.iter().map(String::as_str)));
        let objects = texts.as_deref().map_or(Objects::Unknown, Objects::Given);
        let settings = Settings::from_json_unchecked(&self.settings.to_string()).unwrap();
        judge(change, &settings, objects, if self.admission { Mode::Admission } else { Mode::Review })
    }

    /// Under `strict` most findings deny, and so go into the token.
    fn strict(&self) -> Self {
        let mut settings = if self.settings.is_null() { json!({}) } else { self.settings.clone() };
        settings["profile"] = "strict".into();
        Self { name: format!("{} strict", self.name), settings, admission: true, ..self.clone() }
    }

    /// The verdict, the token, and for each rule its count with digests of the findings' facts and of their text.
    fn result(&self) -> String {
        let report = self.judge(None);
        let json = serde_json::to_value(&report).unwrap();
        let mut by_rule = BTreeMap::<&str, Vec<&Value>>::new();
        for finding in json["findings"].as_array().unwrap() {
            by_rule.entry(finding["rule"].as_str().unwrap()).or_default().push(finding);
        }
        let rules = by_rule.iter().map(|(rule, findings)| {
            let digest = |keys: &[&str]| {
                let values = findings.iter().flat_map(|finding| keys.iter().map(|key| finding.get(key)));
                format!("{:.8x}", Sha256::digest(json!(Vec::from_iter(values)).to_string()))
            };
            let facts = digest(&["level", "version", "path", "witness", "witnessBefore", "affected", "waived"]);
            format!(" {rule}*{}={facts}/{}", findings.len(), digest(&["message", "remedy"]))
        });
        let verdict = json["verdict"].as_str().unwrap();
        format!("{verdict} {}{}", report.waiver_token().unwrap_or("-"), String::from_iter(rules))
    }
}

/// The spec stays as it is spelt, because a token may depend on that.
fn annotated(crd: &str, token: &str) -> String {
    let mut parts: BTreeMap<&str, Box<RawValue>> = serde_json::from_str(crd).unwrap();
    let mut metadata: Value = serde_json::from_str(parts["metadata"].get()).unwrap();
    metadata["annotations"]["crd-guard/waive"] = token.into();
    parts.insert("metadata", to_raw_value(&metadata).unwrap());
    serde_json::to_string(&parts).unwrap()
}

fn read(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(file)).unwrap()
}

/// Each line's name and result.
fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'))
}

fn hold_to_the_record(cases: &[Case], file: &str) {
    let results = Vec::from_iter(cases.iter().map(Case::result));
    if let Some(folder) = env::var_os("CRD_GUARD_RECORD") {
        let lines = cases.iter().zip(&results).map(|(case, result)| format!("{}\t{result}\n", case.name));
        fs::write(Path::new(&folder).join(file), String::from_iter(lines)).unwrap();
    }
    let (record, corrected) = (read(file), read("corrected.tsv"));
    let corrected = BTreeMap::from_iter(lines(&corrected));
    assert!(lines(&record).map(|(name, _)| name).eq(cases.iter().map(|case| &case.name)));
    let mut wrong = Vec::new();
    for ((case, result), (name, released)) in cases.iter().zip(&results).zip(lines(&record)) {
        let token = |line: &str| line.split(' ').nth(1).unwrap().to_owned();
        let (token, printed) = (token(released), token(result));
        // Several denials now get a token of version 2. What counts there is that the released one still works.
        let is_released =
            result.replace(&printed, if printed.starts_with("w2-") { &token } else { &printed }) == released;
        if corrected.get(name).map_or(!is_released, |corrected| is_released || corrected != result) {
            wrong.push(format!("released {released}\n{name}\t{result}\n"));
        }
        if token != "-" {
            let report = case.judge(Some(&token));
            let is_accepted = report.findings.iter().any(|it| matches!(it.waived, Some(Waived::Annotation { .. })));
            // A corrected result may have a denial that the release missed. No token ever covered that one.
            if report.waiver_token().is_some() && (is_released || !is_accepted) {
                wrong.push(format!("{name}: the released token no longer waives its denials\n"));
            }
        }
    }
    assert!(wrong.is_empty(), "{} of {} differ:\n{}", wrong.len(), cases.len(), wrong.concat());
}

#[test]
fn fixtures_give_the_released_results() {
    let cases = Vec::from_iter(read("fixtures.jsonl").lines().map(|line| serde_json::from_str::<Case>(line).unwrap()));
    hold_to_the_record(&Vec::from_iter(cases.iter().flat_map(|case| [case.clone(), case.strict()])), "fixtures.tsv");
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn the_corpus_gives_the_released_results() {
    let corpus = Corpus::open().unwrap();
    let mut cases = Vec::new();
    let mut add = |name: &str, old: &str, new: &str, objects: &[String]| {
        let forward = Case { name: name.into(), old: old.into(), new: new.into(), ..Case::default() };
        let kind = Crd::parse(old).unwrap().spec.names.kind;
        let is_of_kind = |object: &&String| serde_json::from_str::<Value>(object).unwrap()["kind"] == kind;
        let objects = Some(Vec::from_iter(objects.iter().filter(is_of_kind).cloned()));
        let with_objects = Case { name: format!("{name} objects"), objects, admission: true, ..forward.clone() };
        let back = Case { name: format!("{name} back"), old: new.into(), new: old.into(), ..Case::default() };
        cases.extend([forward.strict(), forward, with_objects, Case { admission: true, ..back }]);
    };
    for project in corpus.projects().unwrap() {
        project.changed_pairs().for_each(|pair| add(&pair.label, pair.old, pair.new, &project.objects));
    }
    for incident in corpus.names("incidents").unwrap() {
        let [old, new] = ["old", "new"].map(|side| corpus.crd(&format!("incidents/{incident}/{side}.yaml")).unwrap());
        add(&incident, &old, &new, &[]);
    }
    hold_to_the_record(&cases, "corpus.tsv");
}
