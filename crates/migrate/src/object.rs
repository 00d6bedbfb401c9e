//! A stored object, as one version shows it.

use crd_guard_cluster::{ApiError, ObjectName};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::{Map, Value};

pub struct Object {
    pub name: ObjectName,
    pub resource_version: String,
    pub is_being_deleted: bool,
    pub managed_fields: Vec<ManagedFieldsEntry>,
    /// What the schema governs: everything but `apiVersion`, `kind` and `metadata`.
    pub content: Value,
}

impl Object {
    pub fn parse(json: &str) -> Result<Self, ApiError> {
        let mut content: Map<String, Value> = serde_json::from_str(json)?;
        let metadata: ObjectMeta = serde_json::from_value(content.remove("metadata").unwrap_or_default())?;
        content.remove("apiVersion");
        content.remove("kind");
        let (Some(name), Some(resource_version)) = (metadata.name, metadata.resource_version) else {
            return Err(ApiError::BadResponse("an object has no name or no resourceVersion".to_owned()));
        };
        Ok(Self {
            name: ObjectName { namespace: metadata.namespace, name },
            resource_version,
            is_being_deleted: metadata.deletion_timestamp.is_some(),
            managed_fields: metadata.managed_fields.unwrap_or_default(),
            content: Value::Object(content),
        })
    }
}
