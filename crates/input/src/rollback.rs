//! Reads the policy's rollback note from a CRD of the cluster.

use crd_guard_core::{Crd, Rollback, Settings, SpecChange};
use serde_json::Value;

/// Whether applying `new_json` to `old`, which was parsed from `old_json`, would be a rollback at the time `now`.
pub(crate) fn of(old: &Crd, old_json: &str, new_json: &str, now: i64, settings: &Settings) -> Option<Rollback> {
    let note = old.metadata.annotations.previous.as_deref()?;
    let spec = |json| serde_json::from_str::<Value>(json).ok()?.get_mut("spec").map(Value::take);
    SpecChange::between(&old.metadata.uid, spec(old_json)?, spec(new_json)?)?.rollback(note, now, settings)
}
