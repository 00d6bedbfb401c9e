//! What a change newly did to the objects, from the API server's answers alone.

use serde_json::Value;

use super::case::{Answers, Case, Failure, Record, entries, items, schema, versions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// A value that etcd held, and that the same write kept before, is erased or hidden.
    Lost,
    /// Removing the finalizer fails.
    Frozen,
    ReadFails,
    /// A read no longer shows a value that any write would have erased.
    Hidden,
    ApplyFails,
    StatusUpdateFails,
    /// A restore fails for that cause.
    WrongType,
    RequiredMissing,
}

impl Effect {
    /// These must be denied. The others only justify a denial.
    pub fn is_harm(self) -> bool {
        matches!(self, Self::Lost | Self::Frozen)
    }
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub effect: Effect,
    pub object: String,
    pub version: String,
    pub detail: String,
}

/// The worst first.
pub fn classify(record: &Record) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    for seen in &record.observations {
        for (version, after) in &seen.after {
            let Some(before) = seen.before.get(record.case.baseline(version)) else { continue };
            let effects = losses(&record.case, &seen.stored, before, after).into_iter().chain(failures(before, after));
            evidence.extend(effects.map(|(effect, detail)| Evidence {
                effect,
                object: seen.name.clone(),
                version: version.clone(),
                detail,
            }));
        }
    }
    evidence.sort_by_key(|evidence| evidence.effect);
    evidence
}

fn failures(before: &Answers, after: &Answers) -> Vec<(Effect, String)> {
    fn newly<T>(effect: Effect, before: &Result<T, Failure>, after: &Result<T, Failure>) -> Option<(Effect, String)> {
        before.as_ref().ok().and(after.as_ref().err()).map(|failure| (effect, failure.to_string()))
    }
    let status_updates = before.status_update.as_ref().zip(after.status_update.as_ref());
    let requests = [
        newly(Effect::Frozen, &before.finalizer_removal, &after.finalizer_removal),
        newly(Effect::ReadFails, &before.read, &after.read),
        newly(Effect::ApplyFails, &before.apply, &after.apply),
        newly(Effect::ApplyFails, &before.apply_label, &after.apply_label),
        status_updates.and_then(|(before, after)| newly(Effect::StatusUpdateFails, before, after)),
    ];
    let new_causes = after.restore.iter().filter(|cause| !before.restore.contains(cause));
    let restore = new_causes.filter_map(|cause| Some((restore_effect(cause)?, cause.clone())));
    requests.into_iter().flatten().chain(restore).collect()
}

fn restore_effect(cause: &str) -> Option<Effect> {
    // A wrong format has the same words, with the format's name.
    let types = ["string", "integer", "number", "boolean", "object", "array"];
    if types.iter().any(|name| cause.contains(&format!("must be of type {name}"))) {
        Some(Effect::WrongType)
    } else {
        cause.contains(": Required value").then_some(Effect::RequiredMissing)
    }
}

fn losses(case: &Case, stored: &Value, before: &Answers, after: &Answers) -> Vec<(Effect, String)> {
    let content =
        entries(stored).filter(|(key, _)| !["apiVersion", "kind", "metadata", "status"].contains(&key.as_str()));
    let schemas: Vec<&Value> = versions(&case.old).iter().map(schema).collect();
    let mut values = Vec::new();
    for (key, value) in content {
        leaves(format!("/{key}"), value, &below(&schemas, key), &mut values);
    }
    let lost = values.into_iter().filter_map(|(pointer, value)| {
        // None where the request failed.
        let holds =
            |answer: &Result<Value, Failure>| answer.as_ref().ok().map(|it| is_same(value, it.pointer(&pointer)));
        let is_erased = holds(&before.label) == Some(true) && holds(&after.label) == Some(false);
        let was_safe = holds(&before.read) == Some(true) && holds(&before.label) != Some(false);
        let is_hidden = was_safe && holds(&after.read) == Some(false);
        let what = if is_erased { "erased by a write" } else { "hidden" };
        let is_gone = is_erased || (holds(&before.read) == Some(true) && holds(&after.read) == Some(false));
        let effect = if is_erased || is_hidden { Effect::Lost } else { Effect::Hidden };
        is_gone.then(|| (effect, format!("{pointer} = {value} is {what}")))
    });
    lost.collect()
}

/// Scalars, nulls and empty containers, but for what equals its default in one of the `schemas`.
fn leaves<'a>(pointer: String, value: &'a Value, schemas: &[&Value], found: &mut Vec<(String, &'a Value)>) {
    if schemas.iter().any(|schema| schema.get("default") == Some(value)) {
        return;
    }
    for (key, field) in entries(value) {
        leaves(format!("{pointer}/{key}"), field, &below(schemas, key), found);
    }
    for (index, item) in items(value).iter().enumerate() {
        leaves(format!("{pointer}/{index}"), item, &Vec::from_iter(schemas.iter().map(|it| &it["items"])), found);
    }
    if entries(value).next().is_none() && items(value).is_empty() {
        found.push((pointer, value));
    }
}

fn below<'a>(schemas: &[&'a Value], key: &str) -> Vec<&'a Value> {
    schemas.iter().map(|schema| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])).collect()
}

/// An empty object that has gained defaults is still there.
fn is_same(leaf: &Value, now: Option<&Value>) -> bool {
    now.is_some_and(|now| now == leaf || leaf.is_object() && now.is_object())
}
