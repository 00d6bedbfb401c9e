//! Builds small CRDs, and installs them without sleeping.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::process::wait_until;

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// A served version. `properties` are those of the root, such as `spec`.
pub fn version(name: &str, storage: bool, properties: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": properties}});
    json!({"name": name, "served": true, "storage": storage, "schema": schema})
}

/// The namespaced CRD `widgets.GROUP`, of kind `Widget`.
pub fn crd(group: &str, versions: &[Value]) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets", "singular": "widget"},
            "versions": versions,
        },
    })
}

pub(crate) fn text<'a>(value: &'a Value, pointer: &str) -> Result<&'a str> {
    value.pointer(pointer).and_then(Value::as_str).with_context(|| format!("no string at {pointer}"))
}

/// The path of a CRD's objects: those in namespace `default`, if it is namespaced.
pub fn objects_path(crd: &Value, version: &str) -> Result<String> {
    let namespace = if text(crd, "/spec/scope")? == "Namespaced" { "/namespaces/default" } else { "" };
    Ok(format!("/apis/{}/{version}{namespace}/{}", text(crd, "/spec/group")?, text(crd, "/spec/names/plural")?))
}

impl Cluster {
    /// Creates or replaces a CRD, and waits until the API server treats objects by it.
    pub fn install(&self, crd: &Value) -> Result<()> {
        self.write_crd(crd)?;
        self.settle()
    }

    fn write_crd(&self, crd: &Value) -> Result<()> {
        let name = text(crd, "/metadata/name")?;
        let path = format!("{CRDS}/{name}");
        wait_until("the CRD is written without a conflict", || {
            let response = match self.api.get(&path)?.body.pointer("/metadata/resourceVersion") {
                None => self.api.post(CRDS, crd)?,
                Some(current) => {
                    let mut crd = crd.clone();
                    let metadata = crd.get_mut("metadata").and_then(Value::as_object_mut).context("no metadata")?;
                    metadata.insert("resourceVersion".into(), current.clone());
                    self.api.put(&path, &crd)?
                }
            };
            Ok(response.status != 409 && response.ok().map(|_| true)?)
        })?;
        self.wait_established(name)
    }

    pub fn wait_established(&self, name: &str) -> Result<()> {
        wait_until(&format!("{name} is established"), || {
            let crd = self.api.get(&format!("{CRDS}/{name}"))?.ok()?;
            let mut conditions = crd.pointer("/status/conditions").and_then(Value::as_array).into_iter().flatten();
            Ok(conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True"))
        })
    }

    /// Waits until every CRD write so far has taken effect on objects.
    ///
    /// The API server takes in CRD changes in order. So this changes a marker CRD, and waits to see that change.
    pub fn settle(&self) -> Result<()> {
        static COUNT: Mutex<u64> = Mutex::new(0);
        let mut count = COUNT.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        let stamp = count.to_string();
        let schema = json!({"openAPIV3Schema": {"type": "object"}});
        let marker = crd(
            "marker.e2e.example.com",
            &[json!({
                "name": "v1", "served": true, "storage": true, "schema": schema,
                "deprecated": true, "deprecationWarning": stamp,
            })],
        );
        self.write_crd(&marker)?;
        let probe = format!("{}/none", objects_path(&marker, "v1")?);
        wait_until("CRD changes have taken effect", || Ok(self.api.get(&probe)?.warnings.contains(&stamp)))
    }
}
