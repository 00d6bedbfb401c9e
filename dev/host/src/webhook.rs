//! policy-server's `/validate` endpoint, without the transport.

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
        if answer.mutated_object.is_some() {
            return Err((501, "the test host does not implement mutation".into()));
        }
        Ok(json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": {
                "uid": review.pointer("/request/uid"),
                "allowed": answer.accepted,
                "status": {"message": answer.message, "code": answer.code},
                "warnings": answer.warnings,
                "auditAnnotations": answer.audit_annotations,
            },
        }))
    }
}
