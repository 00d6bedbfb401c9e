//! What becomes of a stored object when its CRD changes.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::{Fault, FaultKind, OBJECT_STEPS, all_rules};
use crd_guard_model::budget::Undecided;
use crd_guard_model::crd::Crd;
use serde_json::Value;

use crate::effect::{StoredObject, Write};
use crate::update::{Side, Update};

/// Only what the change causes counts: a fault that the old CRD found too is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ObjectImpact {
    /// Data is hidden at once, and erased by the next write.
    pub pruned: bool,
    /// A value no longer has its field's type, which breaks server-side apply and typed clients.
    pub mistyped: bool,
    /// The object could not be created again, as in a restore.
    pub rejected: bool,
    /// Every update fails, even the removal of a finalizer.
    pub frozen: bool,
}

impl ObjectImpact {
    pub fn kept(self) -> bool {
        self == Self::default()
    }
}

/// `object` is judged in the version that its `apiVersion` names.
pub fn predict(old: &Crd, new: &Crd, object: &Value) -> Result<ObjectImpact, Undecided> {
    let api_version = object.get("apiVersion").and_then(Value::as_str).unwrap_or_default();
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let (update, context) = (Update::new(old, new), &Context::new(2 * OBJECT_STEPS));
    let (old, new) = (update.schema(Side::Old, version, context)?, update.schema(Side::New, version, context)?);
    let effects = |write| {
        let stored = StoredObject { object, old: old.place(), new: new.place(), write, context };
        let mut effects = stored.effects(&all_rules)?;
        stored.keep_new(&mut effects.validation.faults)?;
        effects.validation.undecided.pop().map_or(Ok(effects), |(_, reason)| Err(reason))
    };
    let (on_create, on_update) = (effects(Write::Create)?, effects(Write::Update)?);
    Ok(ObjectImpact {
        pruned: !on_create.changes.pruned.is_empty(),
        mistyped: on_create.validation.faults.iter().any(|fault| fault.kind == FaultKind::Type),
        rejected: !on_create.validation.faults.is_empty(),
        frozen: on_update.validation.faults.iter().any(Fault::freezes),
    })
}
