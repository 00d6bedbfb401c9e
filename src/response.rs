//! Kubewarden's `validate` response. The SDK's type would need the whole CRD as a value tree to change one annotation.

use std::collections::HashMap;

use kubewarden_policy_sdk::response::ValidationResponse;
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Default, Serialize)]
pub struct Response {
    pub accepted: bool,
    pub message: Option<String>,
    pub code: Option<u16>,
    pub mutated_object: Option<Box<RawValue>>,
    pub audit_annotations: Option<HashMap<String, String>>,
    pub warnings: Option<Vec<String>>,
}

impl From<Response> for ValidationResponse {
    fn from(Response { accepted, message, code, mutated_object, audit_annotations, warnings }: Response) -> Self {
        let mutated_object = mutated_object.and_then(|json| serde_json::from_str(json.get()).ok());
        Self { accepted, message, code, mutated_object, audit_annotations, warnings }
    }
}
