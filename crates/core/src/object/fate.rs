//! What becomes of a stored object when its CRD changes.

use serde_json::Value;

use super::{Fault, FaultKind, Validator, all_rules, normalize, validate};
use crate::budget::Undecided;
use crate::crd::Crd;

/// Only what the change causes counts: a fault that the old CRD found too is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fate {
    /// Data is hidden at once, and erased by the next write.
    pub pruned: bool,
    /// A value no longer has its field's type, which breaks server-side apply and typed clients.
    pub mistyped: bool,
    /// The object could not be created again, as in a restore.
    pub rejected: bool,
    /// Every update fails, even the removal of a finalizer.
    pub frozen: bool,
}

impl Fate {
    pub fn kept(self) -> bool {
        self == Self::default()
    }
}

/// `object` is judged in the version that its `apiVersion` names.
pub fn predict(old: &Crd, new: &Crd, object: &Value) -> Result<Fate, Undecided> {
    let api_version = object.get("apiVersion").and_then(Value::as_str).unwrap_or_default();
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let (old, new) = (Validator::new(old), Validator::new(new));
    let mut stored = object.clone();
    let (_, old_on_create, old_on_update) = old.read(version, &mut stored)?;
    let (pruned, on_create, on_update) = new.read(version, &mut stored)?;
    let mut on_create = on_create.iter().filter(|fault| fault.is_new(&old_on_create));
    Ok(Fate {
        pruned,
        mistyped: on_create.clone().any(|fault| fault.kind == FaultKind::Type),
        rejected: on_create.next().is_some(),
        frozen: on_update.iter().any(Fault::freezes) && !old_on_update.iter().any(Fault::freezes),
    })
}

impl Fault {
    /// A value that was already at fault is not the change's doing, unless it only now freezes the object.
    pub(crate) fn is_new(&self, earlier: &[Fault]) -> bool {
        !earlier.iter().any(|fault| fault.at == self.at && (fault.freezes() || !self.freezes()))
    }
}

impl Validator<'_> {
    /// Whether reading prunes anything, the faults of a create, and those of an update that changes nothing.
    fn read(&self, version: &str, object: &mut Value) -> Result<(bool, Vec<Fault>, Vec<Fault>), Undecided> {
        self.at_root(version, |root| {
            let changes = normalize(root, object, &self.context.budget)?;
            let faults = |before| {
                let mut verdicts = validate(root, object, before, &all_rules, &self.context)?;
                verdicts.undecided.pop().map_or(Ok(verdicts.faults), |(_, reason)| Err(reason))
            };
            Ok((!changes.pruned.is_empty(), faults(None)?, faults(Some(object))?))
        })
    }
}
