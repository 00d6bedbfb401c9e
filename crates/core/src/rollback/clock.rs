//! The module has no clock. But just before the mutating phase, the API server stamps the present time on the
//! `managedFields` entry of whoever is writing.

use crd_guard_apiserver::format::time::{SECOND, parse_timestamp};
use serde_json::Value;

/// In seconds since 1970. `old` and `new` are the specs, and `metadata` is the incoming object's.
///
/// A client may send entries with any time. So the entry that counts is one that owns a changed field, which only the
/// writer's does. An update that merely removes fields has no such entry, and then the newest has to do.
pub fn time_of_update(metadata: &Value, old: &Value, new: &Value) -> Option<i64> {
    let entries = metadata.get("managedFields")?.as_array()?;
    let time = |entry: &Value| {
        let (nanoseconds, _) = parse_timestamp(entry.get("time")?.as_str()?)?;
        i64::try_from(nanoseconds / i128::from(SECOND)).ok()
    };
    let is_writers =
        |entry: &&Value| entry.pointer("/fieldsV1/f:spec").is_some_and(|owned| owns_a_change(owned, Some(old), new));
    entries.iter().filter(is_writers).filter_map(time).max().or_else(|| entries.iter().filter_map(time).max())
}

/// Every list in a CRD's spec is atomic, and so is owned as a whole.
fn owns_a_change(owned: &Value, old: Option<&Value>, new: &Value) -> bool {
    let Value::Object(members) = new else { return old != Some(new) };
    members.iter().any(|(key, new)| {
        owned.get(format!("f:{key}")).is_some_and(|owned| owns_a_change(owned, old.and_then(|old| old.get(key)), new))
    })
}
