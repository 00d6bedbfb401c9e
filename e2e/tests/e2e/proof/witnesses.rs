use std::collections::BTreeMap;

use anyhow::Result;
use crd_guard_core::schema::same_value;
use crd_guard_core::{Change, Crd, Finding, Mode, Objects, Rule, Segment, Settings, judge};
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
    /// How many pairs of CRDs were tried, and how many were left out for each reason.
    pairs: BTreeMap<&'static str, usize>,
}

const TRIED: &str = "tried";
const NO_WITNESS: &str = "left out: no finding has a witness";
const REFUSED: &str = "left out: the server would refuse to remove the stored version";

impl Trial {
    /// None if the pair has no witness that can be tried.
    fn new(label: String, old: Value, new: Value, tally: &mut Tally) -> Result<Option<Self>> {
        let (old_json, new_json) = (old.to_string(), new.to_string());
        let change = Change::Update { old: &Crd::parse(&old_json)?, new: &Crd::parse(&new_json)? };
        let mut findings = judge(change, &Settings::default(), Objects::Unknown, Mode::Review).findings;
        let is_refused = findings.iter().any(|finding| finding.rule == Rule::StoredVersionRemoved);
        findings.retain(|finding| finding.witness.is_some());
        let outcome = match (is_refused, findings.is_empty()) {
            (true, _) => REFUSED,
            (false, true) => NO_WITNESS,
            (false, false) => TRIED,
        };
        *tally.pairs.entry(outcome).or_default() += 1;
        Ok((outcome == TRIED).then_some(Self { label, old, new, findings }))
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

/// Whether `kept` lacks something that `sent` holds at `path`.
fn loses(path: &[Segment], sent: &Value, kept: Option<&Value>) -> bool {
    let Some((segment, rest)) = path.split_first() else { return !kept.is_some_and(|kept| contains(kept, sent)) };
    let in_field = |name: &String, field| loses(rest, field, kept.and_then(|kept| kept.get(name)));
    let in_item = |(index, item): (usize, _)| loses(rest, item, kept.and_then(|kept| kept.get(index)));
    match (segment, sent) {
        (Segment::Field(name), _) => sent.get(name).is_some_and(|field| in_field(name, field)),
        (Segment::Values, Value::Object(map)) => map.iter().any(|(key, value)| in_field(key, value)),
        (Segment::Items, Value::Array(list)) => list.iter().enumerate().any(in_item),
        _ => false,
    }
}

/// Whether `field`, as the server spells one (`spec.ports[0].name`), is at `path`.
fn is_at(path: &[Segment], field: &str) -> bool {
    let Some((segment, rest)) = path.split_first() else { return field.is_empty() };
    let field = field.trim_start_matches(['.', '[']);
    let after = match segment {
        Segment::Field(name) => field.strip_prefix(name.as_str()),
        Segment::Items | Segment::Values => {
            field.find(['.', '[', ']']).map_or(Some(""), |end| field.get(end..)).filter(|_| !field.is_empty())
        }
    };
    after.is_some_and(|after| {
        (after.is_empty() || after.starts_with(['.', '[', ']'])) && is_at(rest, after.trim_start_matches(']'))
    })
}

/// The field that one cause of a 422 is about.
fn blamed(cause: &Value) -> &str {
    let [field, message] = ["field", "message"].map(|key| cause[key].as_str().unwrap_or_default());
    if field != "<nil>" {
        return field;
    }
    // Errors of junctors and of number formats name the field only in their message. Others are about the whole object.
    let quoted = message.split_once("\" must ").and_then(|(start, _)| start.rsplit('"').next());
    let last_word = message.rsplit(' ').next().filter(|_| message.contains("must be of type"));
    quoted.or(last_word).unwrap_or_default()
}

/// The server must refuse the witness for an error at the finding's own path, or else lose what it holds there.
fn confirms(response: &Response, finding: &Finding) -> bool {
    let path = finding.path.as_ref().unwrap().segments();
    if response.success() {
        return loses(path, finding.witness.as_ref().unwrap(), Some(&response.body));
    }
    // The server prunes before it validates, and names what it pruned even if it then refuses the rest.
    let mut pruned = response.warnings.iter().filter_map(|warning| warning.strip_prefix("unknown field "));
    let is_pruned = pruned.any(|field| is_at(path, field.trim_matches(['\\', '"'])));
    // It reports a duplicate at the item, where the finding names the list.
    let items = [path, &[Segment::Items]].concat();
    let is_blamed =
        |cause: &Value| is_at(if cause["reason"] == "FieldValueDuplicate" { &items } else { path }, blamed(cause));
    response.status == 422
        && (is_pruned || response.body["details"]["causes"].as_array().unwrap().iter().any(is_blamed))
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
            if confirms(&response, finding) {
                *tally.confirmed.entry(finding.rule).or_default() += 1;
            } else {
                refute("the new CRD neither rejects nor prunes it at that path", finding, &response);
            }
        }
        uninstall(cluster, &trial.new)?;
    }
    Ok(())
}

impl Tally {
    fn conclude(self, what: &str, pairs: &[(&str, usize)], confirmed: &[(Rule, usize)]) {
        let total: usize = self.confirmed.values().sum();
        eprintln!("witnesses on {what}: {total} confirmed {:?}, {} refuted", self.confirmed, self.refuted.len());
        eprintln!("pairs of {what}: {:?}", self.pairs);
        assert!(self.refuted.is_empty(), "{}", self.refuted.join("\n"));
        assert_eq!(self.pairs, pairs.iter().copied().collect());
        assert_eq!(self.confirmed, confirmed.iter().copied().collect());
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
            let [old, new] = [pair.old, pair.new].map(|crd| regrouped(crd, &group));
            trials.extend(Trial::new(pair.label, old, new, &mut tally)?);
        }
        replay(&cluster, &trials, &mut tally)?;
    }
    let confirmed = [
        (Rule::FieldPruned, 13),
        (Rule::StorageDropsFields, 154),
        (Rule::RequiredAdded, 138),
        (Rule::ValidationTightened, 726),
        (Rule::CelTightened, 26),
        (Rule::MergeStrategyChanged, 99),
    ];
    tally.conclude("real releases", &[(TRIED, 81), (NO_WITNESS, 138)], &confirmed);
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
    let trial = Trial::new("generated".into(), old, new, &mut tally)?;
    replay(cluster, trial.as_slice(), &mut tally)?;
    let confirmed = [
        (Rule::FieldPruned, 11),
        (Rule::TypeChanged, 46),
        (Rule::FieldTyped, 5),
        (Rule::RequiredAdded, 5),
        (Rule::ValidationTightened, 200),
    ];
    tally.conclude("generated edits", &[(TRIED, 1)], &confirmed);
    Ok(())
}
