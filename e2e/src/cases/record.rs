//! Runs cases on the API server. A batch moves in step, so that one wait for a CRD change serves all of its cases.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::case::{
    Answers, Case, Failure, GROUP, Object, Observation, Record, has_status, items, name, remove, served, versions,
};
use super::draw::draw;
use super::observe::Subject;
use super::server::{Server, Session, Verb};
use crate::crd::{CRDS, objects_path};
use crate::process::wait_until;

const BATCH: usize = 24;
/// The client keeps this many connections open.
const THREADS: usize = 3;
/// The API server grows with every CRD that it has seen.
const CASES_PER_SERVER: usize = 1200;

/// The API server does not take one of the case's CRDs, or any of its objects. Such a case does not count.
#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "refused: {}", self.0)
    }
}

impl std::error::Error for Refused {}

/// Draws and runs cases until `count` are recorded. `report` gets each case's seed and outcome.
pub fn record(seed: u64, count: usize, mut report: impl FnMut(u64, Result<Record>) -> Result<()>) -> Result<()> {
    let mut cases = (seed.saturating_mul(1_000_000)..).filter_map(draw);
    let mut missing = count;
    while missing > 0 {
        let server = Server::start()?;
        for _ in 0..CASES_PER_SERVER / BATCH {
            if missing == 0 {
                break;
            }
            let batch: Vec<Case> = cases.by_ref().take(BATCH.min(missing)).collect();
            for (case, outcome) in batch.iter().zip(run(&server, &batch)?) {
                missing -= usize::from(outcome.is_ok());
                report(case.seed, outcome)?;
            }
        }
    }
    Ok(())
}

/// An outcome for each case, in order.
pub fn run(server: &Server, cases: &[Case]) -> Result<Vec<Result<Record>>> {
    let mut trials = cases.iter().map(|case| Trial::new(server, case)).collect::<Result<Vec<_>>>()?;
    each(&mut trials, Trial::create_crd);
    for step in [Trial::wait_established, Trial::reach_old, Trial::observe_and_change] {
        each(&mut trials, step);
        server.cluster.settle()?;
    }
    each(&mut trials, Trial::observe_again);
    trials.into_iter().map(Trial::finish).collect()
}

fn each<'a>(trials: &mut [Trial<'a>], step: fn(&mut Trial<'a>) -> Result<()>) {
    let queue = Mutex::new(trials.iter_mut().filter(|trial| trial.outcome.is_ok()));
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| std::iter::from_fn(next).for_each(|trial| trial.outcome = step(trial)));
        }
    });
}

struct Trial<'a> {
    session: Session<'a>,
    case: &'a Case,
    record: Record,
    /// Why the last object that was refused was.
    refusal: String,
    outcome: Result<()>,
}

fn accepted(what: &str, answer: Result<Value, Failure>) -> Result<Value> {
    answer.map_err(|failure| Refused(format!("{what}: {failure}")).into())
}

fn expected(answer: Result<Value, Failure>) -> Result<Value> {
    answer.map_err(|failure| anyhow!("the API server answered {failure}"))
}

impl<'a> Trial<'a> {
    fn new(server: &'a Server, case: &'a Case) -> Result<Self> {
        let accepted = Case { objects: Vec::new(), ..case.clone() };
        let record = Record { case: accepted, live: Value::Null, lists: BTreeMap::new(), observations: Vec::new() };
        Ok(Self { session: server.session()?, case, record, refusal: String::new(), outcome: Ok(()) })
    }

    fn crd_path(&self) -> String {
        format!("{CRDS}/{}", name(&self.case.old["metadata"]))
    }

    fn key(&self, object: &Object) -> String {
        let namespace = if self.case.old["spec"]["scope"] == "Namespaced" { "default/" } else { "" };
        format!("/registry/{GROUP}/widgets/{namespace}{}", object.name())
    }

    fn create_crd(&mut self) -> Result<()> {
        let crd = self.case.first.as_ref().unwrap_or(&self.case.old);
        let created = self.session.send(Verb::Create, &format!("{CRDS}?fieldManager=installer"), crd)?;
        accepted("the first CRD", created).map(drop)
    }

    /// Also backdates that, as the API server holds each create back for two seconds on a CRD that is new.
    fn wait_established(&mut self) -> Result<()> {
        wait_until("the CRD is established", || {
            let mut crd = expected(self.session.get(&self.crd_path())?)?;
            let mut conditions = crd["status"]["conditions"].as_array_mut().into_iter().flatten();
            let Some(established) = conditions.find(|it| it["type"] == "Established" && it["status"] == "True") else {
                return Ok(false);
            };
            established["lastTransitionTime"] = json!("2020-01-01T00:00:00Z");
            let path = format!("{}/status?fieldManager=kube-apiserver", self.crd_path());
            Ok(self.session.send(Verb::Replace, &path, &crd)?.is_ok())
        })
    }

    fn update_crd(&self, what: &str, crd: &Value) -> Result<()> {
        let patch = json!([
            {"op": "add", "path": "/spec", "value": crd["spec"]},
            {"op": "add", "path": "/metadata/annotations", "value": crd["metadata"].get("annotations").unwrap_or(&json!({}))},
        ]);
        let path = format!("{}?fieldManager=installer", self.crd_path());
        accepted(what, self.session.send(Verb::JsonPatch, &path, &patch)?).map(drop)
    }

    fn reach_old(&mut self) -> Result<()> {
        let Some(first) = &self.case.first else { return Ok(()) };
        self.create_objects(first, true)?;
        self.update_crd("the old CRD", &self.case.old)
    }

    fn create_objects(&mut self, crd: &Value, under_first: bool) -> Result<()> {
        for object in self.case.objects.iter().filter(|object| object.under_first == under_first) {
            let collection = objects_path(crd, object.version())?;
            let path = format!("{collection}/{}", object.name());
            let (verb, target) = if object.by_apply { (Verb::Apply, &path) } else { (Verb::Create, &collection) };
            if let Err(failure) = self.session.send(verb, &format!("{target}?fieldManager=owner"), &object.manifest)? {
                self.refusal = failure.to_string();
                continue;
            }
            let mut object = object.clone();
            let is_apart = versions(crd).iter().any(|version| name(version) == object.version() && has_status(version));
            if let Some(status) = object.manifest.get("status").filter(|_| is_apart) {
                let patch = json!([{"op": "add", "path": "/status", "value": status}]);
                let path = format!("{path}/status?fieldManager=controller");
                if self.session.send(Verb::JsonPatch, &path, &patch)?.is_err() {
                    remove(&mut object.manifest, "status");
                }
            }
            self.record.case.objects.push(object);
        }
        Ok(())
    }

    fn observe_and_change(&mut self) -> Result<()> {
        let Case { old, new, .. } = self.case;
        self.create_objects(old, false)?;
        if self.record.case.objects.is_empty() {
            return Err(Refused(format!("every object: {}", self.refusal)).into());
        }
        self.record.live = expected(self.session.get(&self.crd_path())?)?;
        for version in served(old).map(name) {
            let list = self.session.get(&objects_path(old, version)?)?;
            self.record.lists.insert(version.into(), list.map(|list| items(&list["items"]).to_vec()));
        }
        for object in &self.record.case.objects {
            let stored = self.session.stored(&self.key(object))?;
            let before = self.observe(old, object, &stored, &BTreeMap::new())?;
            self.record.observations.push(Observation {
                name: object.name().into(),
                stored,
                before,
                after: BTreeMap::new(),
            });
        }
        self.update_crd("the new CRD", new)
    }

    fn observe_again(&mut self) -> Result<()> {
        let mut observations = std::mem::take(&mut self.record.observations);
        for (object, seen) in self.record.case.objects.iter().zip(&mut observations) {
            seen.after = self.observe(&self.case.new, object, &seen.stored, &seen.before)?;
        }
        self.record.observations = observations;
        Ok(())
    }

    fn observe(
        &self,
        crd: &Value,
        object: &Object,
        stored: &Value,
        before: &BTreeMap<String, Answers>,
    ) -> Result<BTreeMap<String, Answers>> {
        let asks_status = [&self.case.old, &self.case.new].into_iter().flat_map(versions).any(has_status);
        let through = |version: &str| {
            let subject = Subject {
                session: &self.session,
                version,
                collection: &objects_path(crd, version)?,
                name: object.name(),
                key: &self.key(object),
                stored,
                manifest: &object.manifest,
                asks_status,
            };
            let backup = before.get(self.case.baseline(version)).map(|answers| answers.read.as_ref().unwrap_or(stored));
            Ok((version.to_owned(), subject.observe(backup)?))
        };
        served(crd).map(name).map(through).collect()
    }

    fn finish(self) -> Result<Result<Record>> {
        for object in &self.case.objects {
            self.session.erase(&self.key(object))?;
        }
        let crd = name(&self.case.old["metadata"]);
        self.session.erase(&format!("/registry/apiextensions.k8s.io/customresourcedefinitions/{crd}"))?;
        Ok(self.outcome.map(|()| self.record))
    }
}
