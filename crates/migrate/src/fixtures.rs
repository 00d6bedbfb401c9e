//! Small CRDs and objects for the unit tests.

use serde_json::{Value, json};

use crate::object::Object;

pub fn version(name: &str, spec_properties: Value) -> Value {
    let spec = json!({"type": "object", "properties": spec_properties});
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    json!({"name": name, "served": true, "storage": false, "schema": {"openAPIV3Schema": schema}})
}

/// Its spec last changed on 1 June 2024.
pub fn crd(versions: &[Value], storage: &str, stored: &[&str]) -> Value {
    let mut versions = versions.to_vec();
    for version in &mut versions {
        version["storage"] = json!(version["name"] == storage);
    }
    json!({
        "metadata": {
            "name": "widgets.example.com",
            "managedFields": [{"time": "2024-06-01T00:00:00Z", "fieldsV1": {"f:spec": {}}}],
        },
        "spec": {"group": "example.com", "names": {"plural": "widgets"}, "versions": versions},
        "status": {"storedVersions": stored},
    })
}

/// Written before the CRD last changed.
pub fn entry(manager: &str, operation: &str, version: &str, spec_fields: Value) -> Value {
    json!({
        "manager": manager,
        "operation": operation,
        "apiVersion": format!("example.com/{version}"),
        "time": "2024-01-01T00:00:00Z",
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:spec": spec_fields},
    })
}

pub fn widget(name: &str, spec: Value, entries: &[Value]) -> Object {
    let metadata = json!({"namespace": "shop", "name": name, "resourceVersion": "7", "managedFields": entries});
    Object::parse(&json!({"metadata": metadata, "spec": spec}).to_string()).unwrap()
}
