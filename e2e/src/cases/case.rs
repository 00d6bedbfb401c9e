//! A case, and what the API server did with it. A recording holds one [`Record`] on each line.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Stand for the conversion webhook, whose port and certificate differ in each run.
pub const WEBHOOK_URL: &str = "https://convert.example.com/";
pub const WEBHOOK_CA: &str = "Y2VydGlmaWNhdGU=";

pub const GROUP: &str = "example.com";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub seed: u64,
    /// The release before `old`.
    pub first: Option<Value>,
    pub old: Value,
    pub new: Value,
    pub objects: Vec<Object>,
    /// How `new` was drawn from `old`.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub manifest: Value,
    pub under_first: bool,
    pub by_apply: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub kind: String,
    pub place: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// With only the objects that the API server accepted.
    pub case: Case,
    /// The old CRD as the API server returned it.
    pub live: Value,
    /// The list through each version that the old CRD serves.
    pub lists: BTreeMap<String, Result<Vec<Value>, Failure>>,
    pub observations: Vec<Observation>,
}

/// One object, through each served version of the old and of the new CRD.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub name: String,
    /// What etcd holds. Every request starts from this.
    pub stored: Value,
    pub before: BTreeMap<String, Answers>,
    pub after: BTreeMap<String, Answers>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answers {
    pub read: Result<Value, Failure>,
    /// What etcd holds after a label is written.
    pub label: Result<Value, Failure>,
    pub finalizer_removal: Result<(), Failure>,
    /// None if neither CRD has the subresource.
    pub status_update: Option<Result<(), Failure>>,
    pub apply: Result<(), Failure>,
    /// By another manager.
    pub apply_label: Result<(), Failure>,
    /// Why a backup taken under the old CRD cannot be created again, with its status. Empty if it can.
    pub restore: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub code: u16,
    /// The API server's causes, as `FIELD: MESSAGE`, or else its message.
    pub causes: Vec<String>,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.code, self.causes.join("; "))
    }
}

impl Case {
    pub fn crds_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.first.iter_mut().chain([&mut self.old, &mut self.new])
    }

    /// The old version that a version of the new CRD is compared with: itself if it was served, else the storage
    /// version, else any that was served.
    pub fn baseline(&self, version: &str) -> &str {
        let rank = |old: &&Value| (name(old) != version, old["storage"] != true);
        served(&self.old).min_by_key(rank).map_or("", name)
    }
}

impl Object {
    pub fn name(&self) -> &str {
        name(&self.manifest["metadata"])
    }

    pub fn version(&self) -> &str {
        self.manifest["apiVersion"].as_str().and_then(|text| text.rsplit('/').next()).unwrap_or_default()
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

pub fn name(named: &Value) -> &str {
    named["name"].as_str().unwrap_or_default()
}

pub fn versions(crd: &Value) -> &[Value] {
    items(&crd["spec"]["versions"])
}

pub fn versions_mut(crd: &mut Value) -> impl Iterator<Item = &mut Value> {
    crd["spec"]["versions"].as_array_mut().into_iter().flatten()
}

pub fn served(crd: &Value) -> impl Iterator<Item = &Value> {
    versions(crd).iter().filter(|version| version["served"] == true)
}

pub fn schema(version: &Value) -> &Value {
    &version["schema"]["openAPIV3Schema"]
}

pub fn schema_mut(version: &mut Value) -> &mut Value {
    &mut version["schema"]["openAPIV3Schema"]
}

pub fn has_status(version: &Value) -> bool {
    version["subresources"]["status"].is_object()
}
