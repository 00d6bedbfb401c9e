//! An API server that runs many cases at once. Each sees it as if its CRD were the only `widgets.example.com`.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use crd_guard_host::Reply;
use serde_json::{Value, json};

use super::case::{Failure, WEBHOOK_CA, WEBHOOK_URL, items};
use crate::client::Client;
use crate::cluster::Cluster;
use crate::crd::text;
use crate::https::HttpsServer;

/// Part of every name of the CRD, in either case.
const STEM: &str = "idget";
/// Names are used again, as the API server keeps metrics for every resource that it has ever served.
const NAMES: usize = 128;

/// None of these changes what happens to an object.
const THRIFT: [&str; 6] = [
    "--watch-cache=false",
    "--enable-priority-and-fairness=false",
    "--etcd-count-metric-poll-period=0",
    "--etcd-db-metric-poll-interval=0",
    "--feature-gates=SizeBasedListCostEstimate=false",
    "--disable-admission-plugins=ResourceQuota,LimitRanger,ValidatingAdmissionPolicy,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
];

pub struct Server {
    pub cluster: Cluster,
    etcd: Client,
    webhook: HttpsServer,
    sessions: AtomicUsize,
}

/// Requests of one case.
pub struct Session<'a> {
    server: &'a Server,
    /// What the case says, and what the API server is told instead.
    aliases: [(&'static str, String); 3],
}

impl Server {
    pub fn start() -> Result<Self> {
        let cluster = Cluster::start_with(|command| {
            command.args(THRIFT).env("GOGC", "400");
        })?;
        cluster.settle()?;
        let etcd = Client::new(cluster.etcd_url(), "")?;
        Ok(Self { cluster, etcd, webhook: HttpsServer::start(rename_version)?, sessions: AtomicUsize::new(0) })
    }

    pub fn session(&self) -> Result<Session<'_>> {
        let number = self.sessions.fetch_add(1, Ordering::SeqCst) % NAMES;
        let webhook = self.webhook.client_config()?;
        let aliases = [
            (STEM, format!("{STEM}{number}x")),
            (WEBHOOK_URL, text(&webhook, "/url")?.into()),
            (WEBHOOK_CA, text(&webhook, "/caBundle")?.into()),
        ];
        Ok(Session { server: self, aliases })
    }
}

/// A conversion webhook that changes only `apiVersion`.
fn rename_version(body: &[u8]) -> Reply {
    let mut review: Value = serde_json::from_slice(body).unwrap_or_default();
    let request = review["request"].take();
    let mut objects = items(&request["objects"]).to_vec();
    objects.iter_mut().for_each(|object| object["apiVersion"] = request["desiredAPIVersion"].clone());
    review["response"] = json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects});
    Reply { status: 200, body: review.to_string() }
}

#[derive(Clone, Copy)]
pub enum Verb {
    Get,
    Create,
    Replace,
    MergePatch,
    JsonPatch,
    Apply,
}

impl Session<'_> {
    fn outward(&self, text: &str) -> String {
        self.aliases.iter().fold(text.into(), |text, (name, alias)| text.replace(name, alias))
    }

    fn inward(&self, text: &str) -> Result<Value> {
        let text = self.aliases.iter().rfold(text.to_owned(), |text, (name, alias)| text.replace(alias, name));
        Ok(serde_json::from_str(&text)?)
    }

    /// The outer error means that the API server gave no answer to go by.
    pub fn send(&self, verb: Verb, path: &str, body: &Value) -> Result<Result<Value, Failure>> {
        let (method, content_type) = match verb {
            Verb::Get => ("GET", "application/json"),
            Verb::Create => ("POST", "application/json"),
            Verb::Replace => ("PUT", "application/json"),
            Verb::MergePatch => ("PATCH", "application/merge-patch+json"),
            Verb::JsonPatch => ("PATCH", "application/json-patch+json"),
            Verb::Apply => ("PATCH", "application/apply-patch+yaml"),
        };
        let body = if body.is_null() { String::new() } else { self.outward(&body.to_string()) };
        let response = self.server.cluster.api.send(method, &self.outward(path), content_type, &body)?;
        ensure!(![429, 503, 504].contains(&response.status), "the API server is overloaded: {}", response.message());
        let reply = self.inward(&response.body.to_string())?;
        if response.success() {
            return Ok(Ok(reply));
        }
        let words = |value: &Value| value.as_str().unwrap_or_default().chars().take(300).collect::<String>();
        let causes = match items(&reply["details"]["causes"]) {
            [] => vec![words(reply.get("message").unwrap_or(&reply))],
            causes => causes.iter().map(|it| format!("{}: {}", words(&it["field"]), words(&it["message"]))).collect(),
        };
        Ok(Err(Failure { code: response.status, causes }))
    }

    pub fn get(&self, path: &str) -> Result<Result<Value, Failure>> {
        self.send(Verb::Get, path, &Value::Null)
    }

    fn etcd(&self, operation: &str, key: &str, mut request: Value) -> Result<Value> {
        request["key"] = json!(BASE64_STANDARD.encode(self.outward(key)));
        self.server.etcd.post(&format!("/v3/kv/{operation}"), &request)?.ok()
    }

    fn decode(&self, entry: &Value) -> Result<Value> {
        let bytes = BASE64_STANDARD.decode(entry["value"].as_str().context("etcd does not hold the object")?)?;
        self.inward(str::from_utf8(&bytes)?)
    }

    pub fn stored(&self, key: &str) -> Result<Value> {
        self.decode(&self.etcd("range", key, json!({}))?["kvs"][0])
    }

    /// Puts an object into etcd, and gives what was there.
    pub fn swap_stored(&self, key: &str, object: &Value) -> Result<Value> {
        let value = BASE64_STANDARD.encode(self.outward(&object.to_string()));
        self.decode(&self.etcd("put", key, json!({"value": value, "prev_kv": true}))?["prev_kv"])
    }

    /// Unlike a DELETE, this works on a frozen object and on its CRD.
    pub fn erase(&self, key: &str) -> Result<()> {
        self.etcd("deleterange", key, json!({})).map(drop)
    }
}
