//! The small CRD that tests vary. The policy's tests and the benchmarks use it too.
#![allow(dead_code, reason = "each user needs only some of these")]

use serde_json::{Value, json};

pub const NAME: &str = "widgets.example.com";

pub fn object_of(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// A served version whose `.spec` has the schema `spec`.
pub fn version(name: &str, storage: bool, spec: Value) -> Value {
    json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": object_of(json!({"spec": spec}))}})
}

pub fn crd(versions: impl IntoIterator<Item = Value>) -> Value {
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec =
        json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": Vec::from_iter(versions)});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": NAME}, "spec": spec})
}

pub fn with_spec(spec: Value) -> Value {
    crd([version("v1", true, spec)])
}

/// `.spec.x` has the schema `x`.
pub fn with_x(x: Value) -> Value {
    with_spec(object_of(json!({"x": x})))
}

/// `value` with `part` at `pointer`, whose parent must exist.
pub fn set(mut value: Value, pointer: &str, part: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap()[key] = part;
    value
}

/// As a cluster holds it.
pub fn live(crd: Value, stored: &[&str]) -> Value {
    let status = json!({"storedVersions": stored, "conditions": [{"type": "Established", "status": "True"}]});
    set(set(set(crd, "/status", status), "/metadata/uid", "uid-1".into()), "/metadata/resourceVersion", "7".into())
}

pub fn with_webhook(crd: Value, ca_bundle: &str) -> Value {
    let webhook = json!({"clientConfig": {"url": "https://convert.example.com", "caBundle": ca_bundle}});
    set(crd, "/spec/conversion", json!({"strategy": "Webhook", "webhook": webhook}))
}

pub fn legacy(crd: Value) -> Value {
    set(crd, "/spec/preserveUnknownFields", true.into())
}

pub fn widget(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}
