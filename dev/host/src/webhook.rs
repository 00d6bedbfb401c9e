//! policy-server's `/validate` endpoint, without the transport.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::policy::Policy;

/// policy-server refuses a larger review, in bytes.
pub const BODY_LIMIT: usize = 2 << 20;

/// An HTTP response. Any status but 200 leaves the decision to the webhook's `failurePolicy`.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub body: String,
}

impl Policy {
    /// Answers the body of a POST from the API server.
    pub fn serve(&self, body: &[u8]) -> Reply {
        match self.respond(body) {
            Ok(review) => Reply { status: 200, body: review.to_string() },
            Err((status, body)) => Reply { status, body },
        }
    }

    fn respond(&self, body: &[u8]) -> Result<Value, (u16, String)> {
        if body.len() > BODY_LIMIT {
            return Err((413, "Failed to buffer the request body: length limit exceeded".into()));
        }
        // serde_json's recursion limit is also policy-server's: 127 levels.
        let review: Value = serde_json::from_slice(body).map_err(|error| (400, error.to_string()))?;
        let payload = self.payload(&review).map_err(|error| (422, error.to_string()))?;
        let answer = self.evaluate(&payload).map_err(|error| (504, error.to_string()))?;
        let patch = answer.mutated_object.map(|mutated| patch(review.pointer("/request/object"), &mutated));
        Ok(json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": {
                "uid": review.pointer("/request/uid"),
                "allowed": answer.accepted,
                "status": {"message": answer.message, "code": answer.code},
                "warnings": answer.warnings,
                "auditAnnotations": answer.audit_annotations,
                "patchType": patch.as_ref().map(|_| "JSONPatch"),
                "patch": patch,
            },
        }))
    }
}

/// A JSON patch, in base64. It has the effect of policy-server's, but replaces whole members of the object.
fn patch(sent: Option<&Value>, mutated: &Value) -> String {
    let members = [sent, Some(mutated)].into_iter().flatten().filter_map(Value::as_object).flatten();
    let keys = BTreeSet::from_iter(members.map(|(key, _)| key));
    let changed = keys.into_iter().filter(|key| sent.and_then(|sent| sent.get(key)) != mutated.get(key));
    let operations = changed.map(|key| match mutated.get(key) {
        Some(value) => json!({"op": "add", "path": format!("/{key}"), "value": value}),
        None => json!({"op": "remove", "path": format!("/{key}")}),
    });
    BASE64_STANDARD.encode(Value::from_iter(operations).to_string())
}
