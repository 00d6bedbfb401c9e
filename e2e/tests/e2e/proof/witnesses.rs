use std::collections::BTreeMap;

use anyhow::Result;
use crd_guard_core::schema::same_value;
use crd_guard_core::{Change, Crd, Finding, Mode, Objects, Rule, Settings, judge};
use crd_guard_corpus::Corpus;
use crd_guard_e2e::{Cluster, Response, objects_path};
use serde_json::{Map, Value};

use super::generate::Dice;
use super::{holding, is_accepted, regrouped, through, try_create, uninstall};

struct Trial {
    label: String,
    old: Value,
    new: Value,
    findings: Vec<Finding>,
}

#[derive(Default)]
struct Tally {
    confirmed: BTreeMap<Rule, usize>,
    refuted: Vec<String>,
}

impl Trial {
    fn new(label: String, old: Value, new: Value) -> Result<Self> {
        let (old_json, new_json) = (old.to_string(), new.to_string());
        let change = Change::Update { old: &Crd::parse(&old_json)?, new: &Crd::parse(&new_json)? };
        let mut findings = judge(change, &Settings::default(), Objects::Unknown, Mode::Review).findings;
        // The server would refuse such an update, so none of its witnesses can be tried.
        if findings.iter().any(|finding| finding.rule == Rule::StoredVersionRemoved) {
            eprintln!("skipped {label}: it removes the stored version");
            findings.clear();
        }
        findings.retain(|finding| finding.witness.is_some());
        Ok(Self { label, old, new, findings })
    }

    /// Submits a witness through `version`: as a create, or as an update of the object stored under `name`.
    fn submit(&self, cluster: &Cluster, finding: &Finding, name: &str, version: &str) -> Result<Response> {
        let witness = finding.witness.as_ref().unwrap();
        if finding.witness_before.is_none() {
            return try_create(cluster, &self.old, version, witness);
        }
        let path = format!("{}/{name}", objects_path(&self.old, version)?);
        let mut update = through(&self.old, version, witness);
        update["metadata"] = cluster.api.get(&path)?.ok()?["metadata"].take();
        cluster.api.put(&format!("{path}?dryRun=All"), &update)
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(name, field)| whole.get(name).is_some_and(|kept| contains(kept, field)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(kept, item)| contains(kept, item))
        }
        _ => same_value(whole, part),
    }
}

fn keeps(response: &Response, finding: &Finding) -> bool {
    let mut content = finding.witness.as_ref().unwrap().as_object().unwrap().clone();
    content.retain(|name, _| name != "apiVersion" && name != "metadata");
    response.success() && contains(&response.body, &content.into())
}

/// All the old CRDs are installed first, since the server holds back creates on one that is only seconds old.
fn replay(cluster: &Cluster, trials: &[Trial], tally: &mut Tally) -> Result<()> {
    trials.iter().try_for_each(|trial| cluster.install(&trial.old))?;
    for trial in trials {
        let named = || trial.findings.iter().enumerate().map(|(index, finding)| (format!("before-{index}"), finding));
        let mut refute = |why: &str, finding: &Finding, response: &Response| {
            let witness = finding.witness.as_ref().unwrap();
            tally.refuted.push(format!(
                "{}: {why}: {} {witness} {}",
                trial.label,
                finding.message(),
                response.message()
            ));
        };
        for (name, finding) in named() {
            let version = finding.witness.as_ref().unwrap()["apiVersion"].as_str().unwrap().rsplit('/').next().unwrap();
            if let Some(mut before) = finding.witness_before.clone() {
                before["metadata"]["name"] = name.as_str().into();
                cluster.api.post(&objects_path(&trial.old, version)?, &before)?.ok()?;
            }
            let response = trial.submit(cluster, finding, &name, version)?;
            if !keeps(&response, finding) {
                refute("the old CRD does not keep it", finding, &response);
            }
        }
        cluster.install(&trial.new)?;
        for (name, finding) in named() {
            let response = trial.submit(cluster, finding, &name, finding.version.as_ref().unwrap())?;
            if response.status == 422 || (response.success() && !keeps(&response, finding)) {
                *tally.confirmed.entry(finding.rule).or_default() += 1;
            } else {
                refute("the new CRD keeps it", finding, &response);
            }
        }
        uninstall(cluster, &trial.new)?;
    }
    Ok(())
}

impl Tally {
    fn conclude(self, what: &str, least: usize) {
        let confirmed: usize = self.confirmed.values().sum();
        eprintln!("witnesses on {what}: {confirmed} confirmed {:?}, {} refuted", self.confirmed, self.refuted.len());
        assert!(self.refuted.is_empty(), "{}", self.refuted.join("\n"));
        assert!(confirmed >= least);
    }
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn the_server_refutes_no_witness_on_real_releases() -> Result<()> {
    let corpus = Corpus::open()?;
    let (cluster, mut tally) = (Cluster::start()?, Tally::default());
    for project in corpus.projects()? {
        let mut trials = Vec::new();
        for (index, pair) in project.changed_pairs().enumerate() {
            let group = format!("{}-{index}.example.com", project.name);
            trials.push(Trial::new(pair.label, regrouped(pair.old, &group), regrouped(pair.new, &group))?);
        }
        trials.retain(|trial| !trial.findings.is_empty());
        replay(&cluster, &trials, &mut tally)?;
    }
    tally.conclude("real releases", 1);
    Ok(())
}

#[test]
fn the_server_refutes_no_witness_on_generated_edits() -> Result<()> {
    let (cluster, mut dice) = (Cluster::shared()?, Dice(1));
    let (mut old, mut new) = (Map::new(), Map::new());
    while old.len() < 600 {
        let before = dice.schema(2);
        let mut after = before.clone();
        dice.edit(&mut after);
        if is_accepted(cluster, &before)? && is_accepted(cluster, &after)? {
            new.insert(format!("s{}", old.len()), after);
            old.insert(format!("s{}", old.len()), before);
        }
    }
    let [old, new] = [old, new].map(|schemas| holding("generated-edits.example.com", &schemas));
    let mut tally = Tally::default();
    replay(cluster, &[Trial::new("generated".into(), old, new)?], &mut tally)?;
    tally.conclude("generated edits", 200);
    Ok(())
}
