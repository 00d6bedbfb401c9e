//! What becomes of a stored object when its CRD changes.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::{FaultKind, OBJECT_STEPS, Validator};
use crd_guard_model::budget::Undecided;
use crd_guard_model::crd::Crd;
use serde_json::Value;

use crate::effect::{Damage, Effect, RouteChange};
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
    let route = |side| update.route(side, [version; 3], context);
    let before = Validator::new(old).treat(version, object)?;
    let mut after = Validator::new(new).treat(version, &before.object)?;
    if let Some((_, reason)) = after.undecided.pop() {
        return Err(reason);
    }
    let impacts =
        RouteChange { old: route(Side::Old)?, new: route(Side::New)? }.impacts(&before.object, None, context)?;
    Ok(ObjectImpact {
        pruned: impacts.iter().any(|impact| impact.effect == Effect::Pruned),
        mistyped: impacts.iter().any(|impact| impact.effect == Effect::Fault(FaultKind::Type)),
        rejected: after.faults.iter().any(|fault| before.faults.iter().all(|known| known.at != fault.at)),
        frozen: impacts.iter().any(|impact| impact.damage == Some(Damage::Frozen)),
    })
}
