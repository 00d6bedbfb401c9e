//! Kubewarden's `validate` response. The SDK's type would need the whole CRD as a value tree to change one annotation.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;
use serde_json::Value;

#[derive(Default, Serialize)]
pub struct Response {
    pub accepted: bool,
    pub message: Option<String>,
    pub code: Option<u16>,
    #[serde(skip)]
    pub mutation: Option<Mutation>,
    pub audit_annotations: Option<HashMap<String, String>>,
    pub warnings: Option<Vec<String>>,
}

/// Where the payload has the incoming CRD, and its `metadata`.
pub struct ObjectRanges {
    pub object: Range<usize>,
    pub metadata: Range<usize>,
}

/// The incoming CRD, with other `metadata`. The rest goes back as the text that came.
pub struct Mutation {
    pub ranges: ObjectRanges,
    pub metadata: Value,
}

impl Mutation {
    /// Makes the payload into `before`, followed by the changed CRD. A copy of the CRD would go to fresh memory, whose
    /// page faults take a tenth of the request's time.
    pub fn write_over(&self, mut payload: Vec<u8>, before: &[u8]) -> Option<Vec<u8>> {
        let ObjectRanges { object, metadata } = &self.ranges;
        let start = [before, payload.get(object.start..metadata.start)?, self.metadata.to_string().as_bytes()].concat();
        payload.get(metadata.end..object.end)?;
        payload.truncate(object.end);
        payload.splice(..metadata.end, start);
        Some(payload)
    }
}

#[cfg(target_arch = "wasm32")]
impl Response {
    pub fn write_over(&self, payload: Vec<u8>) -> serde_json::Result<Vec<u8>> {
        let plain = serde_json::to_vec(self)?;
        let mutated = || {
            let mutation = self.mutation.as_ref()?;
            let before = [plain.strip_suffix(b"}")?, br#","mutated_object":"#].concat();
            let mut json = mutation.write_over(payload, &before)?;
            json.push(b'}');
            Some(json)
        };
        Ok(mutated().unwrap_or(plain))
    }
}
