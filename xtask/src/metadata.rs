//! policy-metadata.yml.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const FILE: &str = "policy-metadata.yml";

/// Serialises to the content of the module's metadata section.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Metadata {
    #[serde(skip_deserializing, default = "protocol_version")]
    protocol_version: &'static str,
    pub rules: Value,
    pub annotations: BTreeMap<String, String>,
    pub mutating: bool,
    background_audit: bool,
    execution_mode: String,
    policy_type: String,
    context_aware_resources: Vec<Value>,
    host_capabilities: Vec<String>,
    minimum_kubewarden_version: String,
}

fn protocol_version() -> &'static str {
    "v1"
}

impl Metadata {
    pub fn parse(text: &str) -> Result<Self> {
        serde_saphyr::from_str(text).with_context(|| format!("{FILE} is not valid"))
    }

    pub fn annotation(&self, key: &str) -> Result<&str> {
        self.annotations.get(key).map(String::as_str).with_context(|| format!("{FILE} lacks the annotation {key}"))
    }

    /// The annotation `io.kubewarden.policy.NAME`.
    pub fn policy(&self, name: &str) -> Result<&str> {
        self.annotation(&format!("io.kubewarden.policy.{name}"))
    }

    /// The image with its tag.
    pub fn image(&self) -> Result<String> {
        Ok(format!("{}:v{}", self.policy("ociUrl")?, self.policy("version")?))
    }
}
