//! Runs one stored object through an old and a new schema, and blames each new effect on its finding.

use std::collections::BTreeSet;

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::{Fault, FaultKind};
use crd_guard_diff::edit::Edit;
use crd_guard_diff::effect::{Effect, StoredObject, Write};
use crd_guard_diff::update::{Side, Update, VersionPair};
use crd_guard_model::budget::Undecided;
use crd_guard_model::crd::VersionSchema;
use crd_guard_model::path::Location;
use crd_guard_model::schema::CelRule;
use serde_json::Value;

use super::counts::Outcome;
use super::hidden::HiddenFields;
use crate::finding::Finding;

pub struct SchemaCheck<'f, 'a> {
    pub from: &'f str,
    /// Findings with their indices. One without an edit is `pruning-enabled`.
    pub members: Vec<(usize, &'f Finding)>,
    old: VersionSchema<'a>,
    new: VersionSchema<'a>,
    hidden: HiddenFields<'f, 'a>,
    /// The CEL rules that findings are about. None stands for all.
    rules: Option<BTreeSet<&'f str>>,
    /// False if pruning and defaulting show all that the findings are about.
    needs_validation: bool,
}

impl<'f, 'a> SchemaCheck<'f, 'a> {
    pub fn new(
        update: &'f Update<'a>,
        VersionPair { from, to }: VersionPair<'f>,
        members: Vec<(usize, &'f Finding)>,
        context: &Context,
    ) -> Result<Self, Undecided> {
        let mut edits = members.iter().filter_map(|(_, finding)| finding.edit());
        let rules = edits.try_fold(BTreeSet::new(), |mut texts, edit| {
            if let Edit::RulesAdded(rules) = edit {
                texts.extend(rules.iter().map(|rule| rule.text.as_str()));
            }
            texts.extend(
                edit.dependent_rules()
                    .into_iter()
                    .flat_map(|dependent_rules| &dependent_rules.rules)
                    .map(String::as_str),
            );
            (!matches!(edit, Edit::Typed(_))).then_some(texts)
        });
        let (old, new) = (update.schema(Side::Old, from, context)?, update.schema(Side::New, to, context)?);
        let is_about_validity =
            |edit: &Edit| !matches!(edit, Edit::Dropped | Edit::Closed | Edit::Default { dependent_rules: None, .. });
        let needs_validation = members.iter().filter_map(|(_, finding)| finding.edit()).any(is_about_validity);
        Ok(Self { from, members, old, new, hidden: HiddenFields::new(update, from), rules, needs_validation })
    }

    /// The findings that touch `object`, which was read through the version `view`, by index. Each object is its own
    /// `oldSelf`, as in an update of its labels.
    pub fn run(&self, object: &Value, view: &str, context: &Context) -> Result<Vec<(usize, Outcome)>, Undecided> {
        let write = if self.needs_validation { Write::Update } else { Write::None };
        let stored = StoredObject { object, old: self.old.place(), new: self.new.place(), write, context };
        let is_wanted = |rule: &CelRule| self.rules.as_ref().is_none_or(|texts| texts.contains(rule.rule.as_ref()));
        let mut effects = stored.effects(&is_wanted)?;
        context.budget.spend((self.members.len() as u64).saturating_mul(1 + effects.iter().count() as u64) / 2)?;
        let faults = &mut effects.validation.faults;
        faults.retain(|fault| self.members.iter().any(|(_, finding)| causes(finding, Effect::Fault(fault), &fault.at)));
        stored.keep_new(faults)?;
        let mut outcomes = Vec::new();
        for (index, finding) in &self.members {
            let caused = effects.iter().filter(|(effect, at)| causes(finding, *effect, at));
            let mut outcome = caused.clone().map(|(effect, _)| outcome_of(effect)).max();
            if !caused.clone().any(|(effect, _)| is_seen(effect)) && self.hidden.hides(view, finding, context)? {
                outcome = Some(Outcome::Hidden);
            }
            outcomes.extend(outcome.map(|outcome| (*index, outcome)));
        }
        Ok(outcomes)
    }
}

fn causes(finding: &Finding, effect: Effect, at: &Location) -> bool {
    match (finding.edit(), &finding.path) {
        (Some(edit), Some(path)) => edit.causes(path, effect, at),
        _ => matches!(effect, Effect::Pruned),
    }
}

/// Whether the effect is in a value that is there, and so holds whatever else the object has.
fn is_seen(effect: Effect) -> bool {
    matches!(effect, Effect::Pruned | Effect::Fault(Fault { kind: FaultKind::Type, .. }))
}

fn outcome_of(effect: Effect) -> Outcome {
    match effect {
        Effect::Undecided => Outcome::Undecided,
        Effect::Defaulted => Outcome::Affected,
        // Ratcheting spares these as long as the value stays as it is.
        Effect::Fault(fault)
            if matches!(fault.kind, FaultKind::Limit(_) | FaultKind::Rule { .. }) && !fault.freezes() =>
        {
            Outcome::Affected
        }
        Effect::Pruned | Effect::Fault(_) => Outcome::Harmed,
    }
}
