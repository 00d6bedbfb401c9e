//! What a new schema does to one object, and which edit causes it.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::{Changes, Fault, FaultKind, Validation, all_rules, normalize, validate};
use crd_guard_model::budget::Undecided;
use crd_guard_model::path::{Location, Path, Step};
use crd_guard_model::schema::{CelRule, Place};
use serde_json::Value;

use crate::edit::Edit;

/// Something that happened to one value of an object under the new schema.
#[derive(Clone, Copy)]
pub enum Effect<'s> {
    Pruned,
    Defaulted,
    Fault(&'s Fault),
    Undecided,
}

/// All that the new schema does to an object.
pub struct Effects {
    pub changes: Changes,
    pub validation: Validation,
}

/// The write whose validation is asked about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Write {
    /// None: only what a read prunes and defaults.
    None,
    /// As in a restore.
    Create,
    /// The object is its own `oldSelf`, as when a label changes.
    Update,
}

/// A stored object between an old and a new schema.
pub struct StoredObject<'s> {
    pub object: &'s Value,
    pub old: Place<'s>,
    pub new: Place<'s>,
    pub write: Write,
    pub context: &'s Context,
}

impl Effects {
    pub fn iter(&self) -> impl Iterator<Item = (Effect<'_>, &Location)> + Clone {
        let Self { changes, validation } = self;
        let pruned = changes.pruned.iter().map(|at| (Effect::Pruned, at));
        let defaulted = changes.defaulted.iter().map(|at| (Effect::Defaulted, at));
        let faults = validation.faults.iter().map(|fault| (Effect::Fault(fault), &fault.at));
        pruned.chain(defaulted).chain(faults).chain(validation.undecided.iter().map(|(at, _)| (Effect::Undecided, at)))
    }
}

impl StoredObject<'_> {
    /// Only the CEL rules that `wanted` picks are run.
    pub fn effects(&self, wanted: &dyn Fn(&CelRule) -> bool) -> Result<Effects, Undecided> {
        let mut after = self.as_stored()?;
        let changes = normalize(self.new, &mut after, &self.context.budget)?;
        Ok(Effects { changes, validation: self.validate(self.new, &after, wanted)? })
    }

    /// A value that was already at fault is not the change's doing, unless it only now freezes the object.
    pub fn keep_new(&self, faults: &mut Vec<Fault>) -> Result<(), Undecided> {
        // A missing field cannot have been at fault before, or it would not be newly required.
        if faults.iter().any(|fault| fault.kind != FaultKind::Required) {
            let earlier = self.validate(self.old, &self.as_stored()?, &all_rules)?.faults;
            self.context.budget.spend((earlier.len() as u64).saturating_mul(faults.len() as u64) / 2)?;
            faults.retain(|new| !earlier.iter().any(|old| old.at == new.at && (old.freezes() || !new.freezes())));
        }
        Ok(())
    }

    fn as_stored(&self) -> Result<Value, Undecided> {
        let mut stored = self.object.clone();
        normalize(self.old, &mut stored, &self.context.budget).map(|_| stored)
    }

    fn validate(
        &self,
        place: Place,
        object: &Value,
        wanted: &dyn Fn(&CelRule) -> bool,
    ) -> Result<Validation, Undecided> {
        match self.write {
            Write::None => Ok(Validation::default()),
            Write::Create => validate(place, object, None, wanted, self.context),
            Write::Update => validate(place, object, Some(object), wanted, self.context),
        }
    }
}

impl Edit {
    /// Whether this change at `path` causes `effect`. It ties stored objects to findings, and confirms witnesses.
    pub fn causes(&self, path: &Path, effect: Effect, at: &Location) -> bool {
        let fault = if let Effect::Fault(fault) = effect { Some(&fault.kind) } else { None };
        if let (Some(dependent_rules), Some(FaultKind::Rule { text, .. })) = (self.dependent_rules(), fault) {
            return dependent_rules.rules.contains(text) && path.passes_through(at);
        }
        let Some(below) = path.leads_to(at) else { return false };
        match (self, effect, fault) {
            // These silence their echoes, and so answer for them.
            (Self::Typed(_) | Self::Retyped { .. }, effect, _) => !matches!(effect, Effect::Defaulted),
            (Self::Closed, Effect::Pruned, _) => match below.split_last() {
                Some((Step::Field(_), between)) => between.iter().all(|step| matches!(step, Step::Index(_))),
                _ => false,
            },
            _ if !below.is_empty() => false,
            (Self::Narrowed(limits), Effect::Pruned, _) | (Self::Narrowed(limits), _, Some(FaultKind::Type)) => {
                limits.iter().any(|limit| limit.keyword == "nullable")
            }
            (Self::RulesAdded(rules), _, Some(FaultKind::Rule { text, .. })) => {
                rules.iter().any(|rule| rule.text == *text)
            }
            (Self::Dropped, Effect::Pruned, _)
            | (Self::Default { .. }, Effect::Defaulted, _)
            | (Self::Required, _, Some(FaultKind::Required))
            | (Self::Narrowed(_), _, Some(FaultKind::Limit(_) | FaultKind::Embedded))
            | (Self::Narrowed(_) | Self::RulesAdded(_), Effect::Undecided, _)
            | (Self::Merge { .. }, _, Some(FaultKind::Duplicate)) => true,
            _ => false,
        }
    }
}
