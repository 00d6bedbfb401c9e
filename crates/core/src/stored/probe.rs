//! Runs one stored object through an old and a new schema, and blames each new symptom on its finding.

use std::collections::BTreeSet;

use serde_json::Value;

use super::tally::Outcome;
use super::view::Views;
use crate::budget::Undecided;
use crate::compare::{Edit, Symptom, symptoms};
use crate::context::Context;
use crate::finding::Finding;
use crate::object::{Fault, FaultKind, Verdicts, all_rules, normalize, validate};
use crate::path::Location;
use crate::schema::CelRule;
use crate::update::{Root, Side, Update};

pub struct Probe<'f, 'a> {
    pub from: &'f str,
    /// Findings with their indices. One without an edit is `pruning-enabled`.
    pub members: Vec<(usize, &'f Finding)>,
    old: Root<'a>,
    new: Root<'a>,
    views: Views<'f, 'a>,
    /// The CEL rules that findings are about. None stands for all.
    rules: Option<BTreeSet<&'f str>>,
    /// False if pruning and defaulting show all that the findings are about.
    needs_validation: bool,
}

impl<'f, 'a> Probe<'f, 'a> {
    pub fn new(
        update: &'f Update<'a>,
        from: &'f str,
        to: &str,
        members: Vec<(usize, &'f Finding)>,
        context: &Context,
    ) -> Result<Self, Undecided> {
        let mut edits = members.iter().filter_map(|(_, finding)| finding.edit());
        let rules = edits.try_fold(BTreeSet::new(), |mut texts, edit| {
            if let Edit::RulesAdded(rules) = edit {
                texts.extend(rules.iter().map(|rule| rule.text.as_str()));
            }
            texts.extend(edit.readers().into_iter().flat_map(|readers| &readers.rules).map(String::as_str));
            (!matches!(edit, Edit::Typed(_))).then_some(texts)
        });
        let (old, new) = (update.root(Side::Old, from, context)?, update.root(Side::New, to, context)?);
        let is_about_validity =
            |edit: &Edit| !matches!(edit, Edit::Dropped | Edit::Closed | Edit::Default { readers: None, .. });
        let needs_validation = members.iter().filter_map(|(_, finding)| finding.edit()).any(is_about_validity);
        Ok(Self { from, members, old, new, views: Views::new(update, from), rules, needs_validation })
    }

    /// The findings that touch `object`, which was read through the version `view`, by index. Each object is its own
    /// `oldSelf`, as in an update of its labels.
    pub fn run(&self, object: &Value, view: &str, context: &Context) -> Result<Vec<(usize, Outcome)>, Undecided> {
        let budget = &context.budget;
        let as_stored = || {
            let mut stored = object.clone();
            normalize(self.old.place(), &mut stored, budget).map(|_| stored)
        };
        let mut after = as_stored()?;
        let changes = normalize(self.new.place(), &mut after, budget)?;
        let is_wanted = |rule: &CelRule| self.rules.as_ref().is_none_or(|texts| texts.contains(rule.rule.as_ref()));
        let mut verdicts = Verdicts::default();
        if self.needs_validation {
            verdicts = validate(self.new.place(), &after, Some(&after), &is_wanted, context)?;
        }

        let symptom_count =
            changes.pruned.len() + changes.defaulted.len() + verdicts.faults.len() + verdicts.undecided.len();
        budget.spend((self.members.len() as u64).saturating_mul(1 + symptom_count as u64) / 2)?;
        verdicts
            .faults
            .retain(|fault| self.members.iter().any(|(_, finding)| causes(finding, Symptom::Fault(fault), &fault.at)));
        // A missing field cannot have been at fault before, or it would not be newly required.
        if verdicts.faults.iter().any(|fault| fault.kind != FaultKind::Required) {
            let stored = as_stored()?;
            let earlier = validate(self.old.place(), &stored, Some(&stored), &all_rules, context)?.faults;
            budget.spend((earlier.len() as u64).saturating_mul(verdicts.faults.len() as u64) / 2)?;
            verdicts.faults.retain(|fault| fault.is_new(&earlier));
        }
        let mut outcomes = Vec::new();
        for (index, finding) in &self.members {
            let caused = symptoms(&changes, &verdicts).filter(|(symptom, at)| causes(finding, *symptom, at));
            let mut outcome = caused.clone().map(|(symptom, _)| gravity(symptom)).max();
            if !caused.clone().any(|(symptom, _)| is_seen(symptom)) && self.views.hides(view, finding, context)? {
                outcome = Some(Outcome::Hidden);
            }
            outcomes.extend(outcome.map(|outcome| (*index, outcome)));
        }
        Ok(outcomes)
    }
}

fn causes(finding: &Finding, symptom: Symptom, at: &Location) -> bool {
    match (finding.edit(), &finding.path) {
        (Some(edit), Some(path)) => edit.causes(path, symptom, at),
        _ => matches!(symptom, Symptom::Pruned),
    }
}

/// Whether the symptom is in a value that is there, and so holds whatever else the object has.
fn is_seen(symptom: Symptom) -> bool {
    matches!(symptom, Symptom::Pruned | Symptom::Fault(Fault { kind: FaultKind::Type, .. }))
}

fn gravity(symptom: Symptom) -> Outcome {
    match symptom {
        Symptom::Undecided => Outcome::Undecided,
        Symptom::Defaulted => Outcome::Affected,
        // Ratcheting spares these as long as the value stays as it is.
        Symptom::Fault(fault)
            if matches!(fault.kind, FaultKind::Limit(_) | FaultKind::Rule { .. }) && !fault.freezes() =>
        {
            Outcome::Affected
        }
        Symptom::Pruned | Symptom::Fault(_) => Outcome::Harmed,
    }
}
