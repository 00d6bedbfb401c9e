//! The API server judges the core's witnesses and its validator.

#[path = "../../../../crates/core/tests/core/generate.rs"]
mod generate;
mod validator;
mod witnesses;

use anyhow::Result;
use crd_guard_e2e::{CRDS, Cluster, Response, crd, objects_path, version};
use serde_json::{Map, Value, json};

/// A released CRD in a group of its own. Without subresources, a create keeps the status and validates it.
fn regrouped(json: &str, group: &str) -> Value {
    fn drop_prose(schema: &mut Value) {
        let Value::Object(keywords) = schema else { return };
        keywords.remove("description");
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(children)) => children.values_mut().for_each(drop_prose),
                ("items" | "additionalProperties", child) => drop_prose(child),
                _ => {}
            }
        }
    }
    let mut crd: Value = serde_json::from_str(json).unwrap();
    crd["metadata"] = json!({"name": format!("{}.{group}", crd["spec"]["names"]["plural"].as_str().unwrap())});
    crd["spec"]["group"] = group.into();
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version.as_object_mut().unwrap().remove("subresources");
        drop_prose(&mut version["schema"]["openAPIV3Schema"]);
    }
    crd
}

/// A CRD with many schemas side by side under `.spec`.
fn holding(group: &str, schemas: &Map<String, Value>) -> Value {
    crd(group, &[version("v1", true, json!({"spec": {"type": "object", "properties": schemas}}))])
}

/// A generated schema may, for one, have a default that breaks its own limits.
fn is_accepted(cluster: &Cluster, schema: &Value) -> Result<bool> {
    let crd = holding("trial.example.com", &Map::from_iter([("trial".into(), schema.clone())]));
    Ok(cluster.api.post(&format!("{CRDS}?dryRun=All"), &crd)?.success())
}

fn through(crd: &Value, version: &str, object: &Value) -> Value {
    let mut object = object.clone();
    object["apiVersion"] = format!("{}/{version}", crd["spec"]["group"].as_str().unwrap()).into();
    object
}

fn try_create(cluster: &Cluster, crd: &Value, version: &str, object: &Value) -> Result<Response> {
    let path = format!("{}?dryRun=All&fieldValidation=Warn", objects_path(crd, version)?);
    cluster.api.post(&path, &through(crd, version, object))
}

/// Frees the memory that the server holds for a large CRD.
fn uninstall(cluster: &Cluster, crd: &Value) -> Result<()> {
    cluster.api.delete(&format!("{CRDS}/{}", crd["metadata"]["name"].as_str().unwrap()))?.ok().map(drop)
}
