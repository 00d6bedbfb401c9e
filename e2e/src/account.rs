//! Service accounts with limited rights, and the host capabilities as one of them.

use anyhow::{Context, Result};
use crd_guard_host::ListError;
use serde_json::{Value, json};

use crate::client::Client;
use crate::cluster::{Cluster, User};
use crate::crd::text;
use crate::process::wait_until;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

/// Dereferences to the [`User`] that it is.
pub struct ServiceAccount {
    /// `system:serviceaccount:default:NAME`.
    pub username: String,
    name: String,
    user: User,
    admin: Client,
}

impl std::ops::Deref for ServiceAccount {
    type Target = User;

    fn deref(&self) -> &User {
        &self.user
    }
}

impl Cluster {
    /// A new user, with no rights but discovery.
    pub fn service_account(&self, name: &str) -> Result<ServiceAccount> {
        let accounts = "/api/v1/namespaces/default/serviceaccounts";
        self.api.post(accounts, &json!({"metadata": {"name": name}}))?.ok()?;
        let request = json!({"spec": {"expirationSeconds": 86400}});
        let issued = self.api.post(&format!("{accounts}/{name}/token"), &request)?.ok()?;
        Ok(ServiceAccount {
            username: format!("system:serviceaccount:default:{name}"),
            name: name.into(),
            user: self.user_with_token(name, text(&issued, "/status/token")?)?,
            admin: self.api.clone(),
        })
    }
}

impl ServiceAccount {
    /// Grants verbs on a resource, which may be `PLURAL/SUBRESOURCE`, and waits until that is in force.
    pub fn grant(&self, verbs: &[&str], group: &str, resource: &str) -> Result<()> {
        let rbac = "/apis/rbac.authorization.k8s.io/v1";
        let metadata = json!({"generateName": format!("{}-", self.name)});
        let rules = json!([{"verbs": verbs, "apiGroups": [group], "resources": [resource]}]);
        let role = json!({"metadata": metadata, "rules": rules});
        let role = self.admin.post(&format!("{rbac}/clusterroles"), &role)?.ok()?;
        let binding = json!({
            "metadata": metadata,
            "roleRef": {"kind": "ClusterRole", "name": text(&role, "/metadata/name")?},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": self.name}],
        });
        self.admin.post(&format!("{rbac}/clusterrolebindings"), &binding)?.ok()?;

        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes =
            json!({"verb": verbs.last(), "group": group, "resource": resource, "subresource": subresource});
        let review = json!({"spec": {"user": self.username, "resourceAttributes": attributes}});
        wait_until("the grant is in force", || {
            Ok(self.admin.post(REVIEWS, &review)?.ok()?.pointer("/status/allowed") == Some(&json!(true)))
        })
    }
}

/// Unlike policy-server's, these lists are never cached.
impl crd_guard_host::Cluster for Client {
    fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>, ListError> {
        let (plural, _) = discover(self, api_version, kind)?;
        items(self, &format!("/apis/{api_version}/{plural}")).map_err(|error| ListError::Hangs(error.to_string()))
    }

    fn get_object(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, String> {
        let (plural, is_namespaced) = discover(self, api_version, kind).map_err(|error| format!("{error:?}"))?;
        let namespace =
            namespace.filter(|_| is_namespaced).map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let response =
            self.get(&format!("/apis/{api_version}{namespace}/{plural}/{name}")).map_err(|error| error.to_string())?;
        match response.status {
            200 => Ok(Some(response.body)),
            404 => Ok(None),
            _ => Err(format!("ApiError: {}", response.message())),
        }
    }

    fn can_i(&self, review: &Value) -> Result<Value, String> {
        let spec = json!({
            "user": review["user"],
            "groups": review["groups"],
            "resourceAttributes": review["resource_attributes"],
        });
        let response = self.post(REVIEWS, &json!({"spec": spec})).map_err(|error| error.to_string())?;
        match response.body.get("status") {
            Some(status) if response.success() => Ok(status.clone()),
            _ => Err(format!("ApiError: {}", response.message())),
        }
    }
}

/// A kind's plural, and whether it is namespaced.
fn discover(client: &Client, api_version: &str, kind: &str) -> Result<(String, bool), ListError> {
    let discovery = client.get(&format!("/apis/{api_version}")).and_then(|response| response.ok());
    let discovery = discovery.map_err(|error| ListError::NotServed(error.to_string()))?;
    (discovery.get("resources").and_then(Value::as_array).into_iter().flatten())
        .filter(|resource| resource["kind"] == kind)
        .find_map(|resource| {
            let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
            Some((plural.into(), resource["namespaced"] == true))
        })
        .ok_or(ListError::UnknownKind)
}

fn items(client: &Client, path: &str) -> Result<Vec<Value>> {
    let mut list = Value::Null;
    wait_until("the API server's cache is ready", || {
        let response = client.get(path)?;
        let ready = response.status != 429;
        if ready {
            list = response.ok()?;
        }
        Ok(ready)
    })?;
    list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).context("the reply is not a list")
}
