//! The admission request, as the API server sends it and as the guest receives it.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

const REQUIRED: [&str; 5] = ["uid", "kind", "resource", "operation", "userInfo"];
const OPTIONAL: [&str; 10] = [
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "object",
    "oldObject",
    "dryRun",
    "options",
];

/// The AdmissionReview for a change to a CRD: a create without `old`, a delete without `new`, else an update.
pub fn review(old: Option<&Value>, new: Option<&Value>) -> Value {
    let operation = match (old, new) {
        (None, _) => "CREATE",
        (_, None) => "DELETE",
        _ => "UPDATE",
    };
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "00000000-0000-4000-8000-000000000001",
            "kind": {"group": "apiextensions.k8s.io", "version": "v1", "kind": "CustomResourceDefinition"},
            "resource": {"group": "apiextensions.k8s.io", "version": "v1", "resource": "customresourcedefinitions"},
            "name": new.or(old).and_then(|crd| crd.pointer("/metadata/name")),
            "operation": operation,
            "userInfo": {"username": "admin", "groups": ["system:masters", "system:authenticated"]},
            "object": new,
            "oldObject": old,
            "dryRun": false,
        },
    })
}

/// The payload of `validate`: compact, with sorted keys, without unknown or null request keys.
pub(crate) fn payload(review: &Value, settings: &Value) -> Result<Vec<u8>> {
    let request = review.get("request").unwrap_or(review).as_object().context("the request is not an object")?;
    let kept: Map<String, Value> = request
        .iter()
        .filter(|(key, value)| !value.is_null() && REQUIRED.iter().chain(&OPTIONAL).any(|known| known == key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    for key in REQUIRED {
        ensure!(kept.contains_key(key), "missing field `{key}`");
    }
    let mut payload = Value::from_iter([("request", Value::Object(kept)), ("settings", settings.clone())]);
    payload.sort_all_objects();
    Ok(serde_json::to_vec(&payload)?)
}
