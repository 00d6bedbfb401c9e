//! Registers the policy as Kubewarden's controller would for deploy/policy.yaml.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail, ensure};
use crd_guard_host::{Policy, paths};
use serde_json::{Value, json};

use crate::client::Client;
use crate::cluster::Cluster;
use crate::crd::{CRDS, crd, text, version};
use crate::https::HttpsServer;
use crate::process::wait_until;

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// The documents of a file in deploy/.
pub fn manifest(name: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(&fs::read_to_string(paths::repository("deploy").join(name))?)?)
}

/// The policy in front of one API group. Dropping it unregisters the webhooks.
pub struct Guard {
    api: Client,
    configuration: String,
    server: Option<HttpsServer>,
    reviews: Arc<AtomicUsize>,
}

impl Cluster {
    /// Puts `policy` in front of the CRDs of `group`, and waits until the API server calls it.
    pub fn guard(&self, group: &str, policy: Policy) -> Result<Guard> {
        self.guard_as(&manifest("policy.yaml")?, group, policy)
    }

    /// The same, with the rules, conditions and failure policies of other ClusterAdmissionPolicies.
    pub fn guard_as(&self, documents: &[Value], group: &str, policy: Policy) -> Result<Guard> {
        if let Some(error) = policy.settings_error()? {
            bail!("policy-server would not start with these settings: {error}");
        }
        let reviews = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&reviews);
        let server = HttpsServer::start(move |body| {
            counter.fetch_add(1, Ordering::SeqCst);
            policy.serve(body)
        })?;
        let mut guard = self.register(documents, group, &server.client_config()?)?;
        reviews.store(0, Ordering::SeqCst);
        (guard.server, guard.reviews) = (Some(server), reviews);
        Ok(guard)
    }

    /// Registers a server that is already running, and waits until the API server calls it.
    pub(crate) fn register(&self, documents: &[Value], group: &str, client_config: &Value) -> Result<Guard> {
        let webhooks =
            documents.iter().map(|policy| webhook(policy, group, client_config)).collect::<Result<Vec<_>>>()?;
        let configuration = json!({"metadata": {"generateName": "crd-guard-"}, "webhooks": webhooks});
        let created = self.api.post(CONFIGURATIONS, &configuration)?.ok()?;
        let configuration = format!("{CONFIGURATIONS}/{}", text(&created, "/metadata/name")?);
        let guard = Guard { api: self.api.clone(), configuration, server: None, reviews: Arc::default() };

        // The policy denies this before the API server can refuse it.
        let mut probe = crd(&format!("{PROBE}{group}"), &[version("v1", true, json!({}))]);
        probe
            .get_mut("spec")
            .and_then(Value::as_object_mut)
            .context("no spec")?
            .insert("preserveUnknownFields".into(), true.into());
        wait_until("the API server calls the policy", || {
            Ok(self.api.post(&format!("{CRDS}?dryRun=All"), &probe)?.message().contains("denied the request"))
        })?;
        Ok(guard)
    }
}

/// The probe has a subgroup of its own, so that it is judged even where the manifest exempts the group.
const PROBE: &str = "probe.";

fn webhook(policy: &Value, group: &str, client_config: &Value) -> Result<Value> {
    let spec = &policy["spec"];
    ensure!(spec["mutating"] == true, "a validating policy never sees what the API server itself refuses");
    let mut conditions = spec["matchConditions"].as_array().context("no matchConditions")?.clone();
    let expression = format!("(oldObject == null ? object : oldObject).spec.group in ['{group}', '{PROBE}{group}']");
    conditions.push(json!({"name": "this-tests-group", "expression": expression}));
    Ok(json!({
        "name": format!("clusterwide-{}.kubewarden.admission", text(policy, "/metadata/name")?),
        "clientConfig": client_config,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": spec["rules"],
        "failurePolicy": spec["failurePolicy"],
        "matchConditions": conditions,
        // Not the manifest's: on a busy machine a time-out would let a write through unjudged.
        "timeoutSeconds": 30,
    }))
}

impl Guard {
    /// How many reviews the API server has sent to the test host.
    pub fn reviews(&self) -> usize {
        self.reviews.load(Ordering::SeqCst)
    }

    /// Stops the server and leaves the webhooks registered, as in an outage.
    pub fn stop_serving(&mut self) {
        self.server = None;
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // The cluster may be gone already.
        let _ = self.api.delete(&self.configuration);
    }
}
