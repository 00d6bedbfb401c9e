//! What crd-guard says of a case, through its public entry points.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::{Result, anyhow, ensure};
use crd_guard_core::{Change, Crd, Level, ListQuery, Mode, ObjectStore, Objects, Rule, Settings, judge};
use crd_guard_host::{Fixtures, ListError, Policy, review};
use serde_json::{Value, json};

use super::case::{GROUP, Record, name};

pub enum Product {
    /// As `check --cluster` calls it.
    Core,
    /// As `check OLD NEW --objects` and the page do: two manifests, and the objects as their owners wrote them.
    Files,
    Module(Box<Policy>),
}

pub struct Opinion {
    pub denied: BTreeSet<Rule>,
    /// A line for each finding, which starts with `[RULE]`.
    pub findings: Vec<String>,
}

impl Opinion {
    pub fn says_unchecked(&self) -> bool {
        self.findings.iter().any(|line| line.starts_with(&format!("[{}]", Rule::Unchecked)))
    }
}

impl Product {
    pub fn module() -> Result<Self> {
        Ok(Self::Module(Box::new(Policy::built()?)))
    }

    pub fn ask(&self, record: &Record, with_objects: bool) -> Result<Opinion> {
        match self {
            Self::Core if with_objects => ask_core(&record.live, record, Objects::Store(&mut Lists(record))),
            Self::Core => ask_core(&record.live, record, Objects::Unknown),
            Self::Files => {
                let texts = Vec::from_iter(record.case.objects.iter().map(|object| object.manifest.to_string()));
                let texts = Vec::from_iter(texts.iter().map(String::as_str));
                ask_core(&record.case.old, record, if with_objects { Objects::Given(&texts) } else { Objects::Unknown })
            }
            Self::Module(policy) if with_objects => ask_module(&listing(Policy::clone(policy), record), record),
            Self::Module(policy) => ask_module(policy, record),
        }
    }
}

struct Lists<'a>(&'a Record);

impl ObjectStore for Lists<'_> {
    fn list(&mut self, query: &ListQuery, visit: &mut dyn FnMut(&str) -> ControlFlow<()>) -> Result<(), String> {
        let list = self.0.lists.get(query.version).ok_or("the version is not served")?;
        let _ = list.as_ref().map_err(ToString::to_string)?.iter().try_for_each(|object| visit(&object.to_string()));
        Ok(())
    }
}

fn ask_core(old: &Value, record: &Record, objects: Objects) -> Result<Opinion> {
    let (old, new) = (old.to_string(), record.case.new.to_string());
    let parse = |text| Crd::parse(text).map_err(|error| anyhow!("{error}"));
    let report =
        judge(Change::Update { old: &parse(&old)?, new: &parse(&new)? }, &Settings::default(), objects, Mode::Review);
    Ok(Opinion {
        denied: report.findings.iter().filter(|it| it.level == Level::Deny).map(|it| it.rule).collect(),
        findings: report.findings.iter().map(|it| format!("[{}] {:?}: {}", it.rule, it.level, it.message())).collect(),
    })
}

/// The policy with `storedObjects`, and every right that it needs.
fn listing(mut policy: Policy, record: &Record) -> Policy {
    let mut cluster = Fixtures::default();
    for (version, list) in &record.lists {
        let api_version = format!("{GROUP}/{version}");
        policy = policy.context_aware(&api_version, "Widget");
        cluster = match list {
            Ok(objects) => cluster.objects(&api_version, "Widget", objects.clone()),
            Err(failure) => cluster.failing(&api_version, "Widget", ListError::Hangs(failure.to_string())),
        };
    }
    let account = "system:serviceaccount:kubewarden:policy-server";
    let settings = json!({"storedObjects": {"crds": [name(&record.live["metadata"])], "serviceAccount": account}});
    policy.cluster(cluster).settings(settings)
}

fn ask_module(policy: &Policy, record: &Record) -> Result<Opinion> {
    let mut new = record.live.clone();
    new["spec"] = record.case.new["spec"].clone();
    let answer = policy.validate(&review(Some(&record.live), Some(&new)))?;
    let denied = answer.audit_annotations.get("denied").into_iter().flat_map(|rules| rules.split(','));
    let denied =
        denied.map(|id| Rule::from_id(id).map_err(|error| anyhow!("{error}"))).collect::<Result<BTreeSet<_>>>()?;
    ensure!(answer.accepted == denied.is_empty(), "the module failed: {}", answer.text());
    Ok(Opinion { denied, findings: answer.warnings })
}
