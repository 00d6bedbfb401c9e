//! Why a request failed.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use crd_guard_core::quote;
use http::StatusCode;
use kube::core::Status;

use crate::resource::ObjectName;

#[derive(Debug)]
pub enum ApiError {
    Refused { code: StatusCode, status: Box<Status>, retry_after: Option<Duration> },
    Unreachable(String),
    TimedOut(Duration),
    BadResponse(String),
    Other(String),
}

impl ApiError {
    pub(crate) fn refused(code: StatusCode, body: &[u8], retry_after: Option<Duration>) -> Self {
        // A proxy in front of the API server answers with a page of its own; the code is all there is to take from that.
        Self::Refused { code, status: serde_json::from_slice(body).unwrap_or_default(), retry_after }
    }

    pub(crate) fn unreachable(error: kube::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::Unreachable(causes.last().unwrap_or(&error).to_string())
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(code.as_u16()),
            _ => None,
        }
    }

    pub(crate) fn status(&self) -> Option<&Status> {
        match self {
            Self::Refused { status, .. } => Some(status),
            _ => None,
        }
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    /// Whether this object does not exist. A 404 alone does not show that: it is also the answer when the version is
    /// not served, and when the object has outlived its namespace.
    pub fn is_missing(&self, object: &ObjectName) -> bool {
        self.code() == Some(404) && self.is_about(object)
    }

    /// Whether this object has changed since it was read. An admission webhook may also refuse with a bare 409.
    pub fn is_conflict(&self, object: &ObjectName) -> bool {
        self.code() == Some(409) && self.is_about(object)
    }

    fn is_about(&self, object: &ObjectName) -> bool {
        let details = self.status().and_then(|status| status.details.as_ref());
        details.is_some_and(|about| about.name == object.name && !about.group.is_empty())
    }

    /// Whether the CRD's conversion webhook could not be reached, or refused.
    pub fn is_conversion_failure(&self) -> bool {
        self.status().is_some_and(|status| status.message.contains("conversion webhook for "))
    }

    /// The version that some object is stored in although the CRD no longer defines it.
    pub fn unreadable_version(&self) -> Option<&str> {
        let (_, rest) = self.status()?.message.split_once("request to convert CR from an invalid group/version: ")?;
        let (_, version) = rest.split_once('/')?;
        version.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().filter(|name| !name.is_empty())
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { code, status, .. } if status.message.is_empty() => write!(f, "the server answered {code}"),
            Self::Refused { code, status, .. } => write!(f, "{} ({code})", quote::text(&status.message)),
            Self::Unreachable(cause) => write!(f, "cannot reach the API server: {}", quote::text(cause)),
            Self::TimedOut(limit) => write!(f, "no answer from the API server within {} s", limit.as_secs()),
            Self::BadResponse(cause) => write!(f, "cannot read the server's answer: {}", quote::text(cause)),
            Self::Other(cause) => write!(f, "{}", quote::text(cause)),
        }
    }
}

impl Error for ApiError {}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::BadResponse(error.to_string())
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::Other(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(code: u16, status: Value) -> ApiError {
        ApiError::refused(StatusCode::from_u16(code).unwrap(), status.to_string().as_bytes(), None)
    }

    #[test]
    fn only_a_404_about_the_object_itself_means_that_it_is_gone() {
        let shop = ObjectName { namespace: Some("shop".into()), name: "shop".into() };
        let about = |details| refusal(404, json!({ "details": details })).is_missing(&shop);
        assert!(about(json!({"name": "shop", "group": "example.com", "kind": "widgets"})));
        assert!(!about(json!({"name": "shop", "kind": "namespaces"})));
        assert!(!about(json!({})));
        assert!(!ApiError::refused(StatusCode::NOT_FOUND, b"404 page not found", None).is_missing(&shop));
    }

    #[test]
    fn finds_the_version_that_cannot_be_read() {
        let cause = "request to convert CR from an invalid group/version: example.com/v1alpha1";
        for message in [cause.to_owned(), format!("storage is (re)initializing: failed to list: {cause}; retrying")] {
            assert_eq!(refusal(500, json!({ "message": message })).unreadable_version(), Some("v1alpha1"));
        }
        let of_managed_fields = cause.replace(" from ", " to ");
        assert_eq!(refusal(500, json!({ "message": of_managed_fields })).unreadable_version(), None);
    }

    #[test]
    fn a_message_cannot_forge_a_line() {
        assert!(!refusal(400, json!({"message": "no\nDone."})).to_string().contains('\n'));
    }
}
