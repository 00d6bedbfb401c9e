//! Raw requests to the API server, over kept-alive connections.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::Agent;
use ureq::http::Request;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::https;

/// Acts as one user. A path may carry a query, such as `?dryRun=All`. An HTTP error is a [`Response`], not an `Err`.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    server: String,
    token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// A string if the server sent something other than JSON.
    pub body: Value,
    /// As in the header, with quotes and backslashes escaped.
    pub warnings: Vec<String>,
}

impl Response {
    pub fn success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body, if the request succeeded.
    pub fn ok(self) -> Result<Value> {
        ensure!(self.success(), "the API server answered {}: {}", self.status, self.body);
        Ok(self.body)
    }

    /// The reason for a refusal; empty otherwise.
    pub fn message(&self) -> &str {
        self.body.get("message").unwrap_or(&self.body).as_str().unwrap_or_default()
    }
}

impl Client {
    /// A client for a server on loopback, with or without TLS. An empty token sends no credentials.
    pub fn new(server: &str, token: &str) -> Result<Self> {
        Self::trusting(&https::identity()?.cert.pem(), server, token)
    }

    pub(crate) fn trusting(certificate: &str, server: &str, token: &str) -> Result<Self> {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(certificate.as_bytes())?]))
            .unversioned_rustls_crypto_provider(https::crypto());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(120)));
        Ok(Self { agent: config.build().into(), server: server.into(), token: token.into() })
    }

    pub fn get(&self, path: &str) -> Result<Response> {
        self.send("GET", path, "application/json", "")
    }

    pub fn delete(&self, path: &str) -> Result<Response> {
        self.send("DELETE", path, "application/json", "")
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Response> {
        self.send("POST", path, "application/json", &body.to_string())
    }

    pub fn put(&self, path: &str, body: &Value) -> Result<Response> {
        self.send("PUT", path, "application/json", &body.to_string())
    }

    pub fn merge_patch(&self, path: &str, patch: &Value) -> Result<Response> {
        self.send("PATCH", path, "application/merge-patch+json", &patch.to_string())
    }

    /// Server-side apply to an object's own path. Unlike a POST, it is not held back for two seconds on a new CRD.
    pub fn apply(&self, path: &str, manager: &str, object: &Value) -> Result<Response> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let path = format!("{path}{separator}fieldManager={manager}");
        self.send("PATCH", &path, "application/apply-patch+yaml", &object.to_string())
    }

    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> Result<Response> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.server))
            .header("Content-Type", content_type);
        if !self.token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        let response = match body {
            "" if matches!(method, "GET" | "DELETE") => self.agent.run(request.body(())?),
            _ => self.agent.run(request.body(body)?),
        };
        let (head, body) = response.with_context(|| format!("{method} {path}"))?.into_parts();
        let text = body.into_with_config().limit(u64::MAX).read_to_string()?;
        let warning =
            |header: &[u8]| Some(str::from_utf8(header).ok()?.strip_prefix("299 - \"")?.strip_suffix('"')?.to_owned());
        Ok(Response {
            status: head.status.as_u16(),
            body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
            warnings: head.headers.get_all("warning").iter().filter_map(|header| warning(header.as_bytes())).collect(),
        })
    }
}
