//! Sets crd-guard's verdict against what the API server did.

use std::fmt;

use anyhow::{Context, Result};
use crd_guard_core::{Harm, Rule};

use super::case::Record;
use super::classify::{Evidence, classify};
use super::product::{Opinion, Product};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistake {
    NotDenied,
    Silent,
    FalseDenial,
}

impl Mistake {
    pub const ALL: [Self; 3] = [Self::NotDenied, Self::Silent, Self::FalseDenial];
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::NotDenied => "lost or frozen, and not denied with the objects known",
            Self::Silent => "lost or frozen, and silent without the objects",
            Self::FalseDenial => "harmless, and denied with the objects known",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Disagreement {
    pub mistake: Mistake,
    /// The worst effect, or the rules that deny.
    pub subject: String,
    /// crd-guard said that it does not know.
    pub is_unchecked: bool,
}

pub struct Comparison {
    pub evidence: Vec<Evidence>,
    pub with_objects: Opinion,
    pub without_objects: Opinion,
}

impl Comparison {
    pub fn of(record: &Record, product: &Product) -> Result<Self> {
        let ask =
            |with_objects| product.ask(record, with_objects).with_context(|| format!("case {}", record.case.seed));
        Ok(Self { evidence: classify(record), with_objects: ask(true)?, without_objects: ask(false)? })
    }

    pub fn disagreements(&self) -> Vec<Disagreement> {
        let Self { evidence, with_objects, without_objects } = self;
        let is_unchecked = with_objects.says_unchecked();
        let mut found = Vec::new();
        if let Some(harm) = evidence.iter().find(|evidence| evidence.effect.is_harm()) {
            let subject = format!("{:?}", harm.effect).to_lowercase();
            if with_objects.denied.is_empty() {
                found.push(Disagreement { mistake: Mistake::NotDenied, subject: subject.clone(), is_unchecked });
            }
            if without_objects.findings.is_empty() {
                found.push(Disagreement { mistake: Mistake::Silent, subject, is_unchecked: false });
            }
        }
        let rules: Vec<_> =
            with_objects.denied.iter().filter(|rule| speaks_of_objects(**rule)).map(|rule| rule.id()).collect();
        if evidence.is_empty() && !rules.is_empty() {
            found.push(Disagreement { mistake: Mistake::FalseDenial, subject: rules.join(", "), is_unchecked });
        }
        found
    }
}

fn speaks_of_objects(rule: Rule) -> bool {
    rule.info().harm != Harm::Refused && rule != Rule::VersionDowngraded
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Disagreement { mistake, subject, .. } in self.disagreements() {
            writeln!(out, "Disagreement: {mistake} ({subject})")?;
        }
        let evidence = self
            .evidence
            .iter()
            .map(|it| format!("{:?}: {} through {}: {}", it.effect, it.object, it.version, it.detail));
        let sections = [
            ("On the API server", &evidence.collect()),
            ("crd-guard with the objects", &self.with_objects.findings),
            ("crd-guard without them", &self.without_objects.findings),
        ];
        for (title, lines) in sections {
            writeln!(out, "\n{title}:{}", if lines.is_empty() { " nothing" } else { "" })?;
            lines.iter().try_for_each(|line| writeln!(out, "- {line}"))?;
        }
        Ok(())
    }
}
