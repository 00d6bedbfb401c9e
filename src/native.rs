//! The policy as native functions, with the types of Kubewarden's SDK.

use kubewarden_policy_sdk::response::ValidationResponse;
use kubewarden_policy_sdk::settings::SettingsValidationResponse;

use crate::objects::Host;
use crate::operations::{fault_in_settings, respond};
use crate::response::Response;

pub fn validate(payload: &[u8], host: &dyn Host) -> ValidationResponse {
    let Response { accepted, message, code, mutation, audit_annotations, warnings } = respond(payload, host);
    let mutated_object = mutation.and_then(|it| serde_json::from_slice(&it.write_over(payload.into(), b"")?).ok());
    ValidationResponse { accepted, message, code, mutated_object, audit_annotations, warnings }
}

pub fn validate_settings(payload: &[u8]) -> SettingsValidationResponse {
    let message = fault_in_settings(payload);
    SettingsValidationResponse { valid: message.is_none(), message }
}
