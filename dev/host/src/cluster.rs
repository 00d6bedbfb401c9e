//! What stands behind the Kubernetes host capabilities.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// A cluster as policy-server's service account sees it.
pub trait Cluster: Send + Sync {
    /// Every object of a kind, in all namespaces.
    fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>, ListError>;

    /// One object, or None if there is no such object. The namespace is ignored for a kind that has none.
    fn get_object(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, String>;

    /// Answers the `subject_access_review` of a `can_i` call with a SubjectAccessReviewStatus.
    fn can_i(&self, review: &Value) -> Result<Value, String>;
}

#[derive(Clone, Debug)]
pub enum ListError {
    /// Discovery does not know the group and version, for the given cause.
    NotServed(String),
    /// The version is served, without that kind.
    UnknownKind,
    /// The list itself fails. policy-server retries it for ever, so the policy never gets an answer.
    Hangs(String),
}

/// An in-memory cluster. It serves no kind and permits every verb until told otherwise.
#[derive(Clone, Default)]
pub struct Fixtures {
    lists: BTreeMap<(String, String), Result<Vec<Value>, ListError>>,
    forbidden: Vec<String>,
    account: Option<String>,
}

impl Fixtures {
    pub fn objects(mut self, api_version: &str, kind: &str, objects: Vec<Value>) -> Self {
        self.lists.insert((api_version.into(), kind.into()), Ok(objects));
        self
    }

    pub fn failing(mut self, api_version: &str, kind: &str, error: ListError) -> Self {
        self.lists.insert((api_version.into(), kind.into()), Err(error));
        self
    }

    /// Takes a verb from the service account's RBAC rules.
    pub fn forbid(mut self, verb: &str) -> Self {
        self.forbidden.push(verb.into());
        self
    }

    /// Names the service account. Every other user may then do anything.
    pub fn running_as(self, account: &str) -> Self {
        Self { account: Some(account.into()), ..self }
    }

    fn permits(&self, verb: &str) -> bool {
        !self.forbidden.iter().any(|forbidden| forbidden == verb)
    }
}

impl Cluster for Fixtures {
    fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>, ListError> {
        match self.lists.get(&(api_version.into(), kind.into())) {
            Some(_) if !self.permits("list") => Err(ListError::Hangs("RBAC forbids the list".into())),
            Some(list) => list.clone(),
            None if self.lists.keys().any(|(served, _)| served == api_version) => Err(ListError::UnknownKind),
            None => Err(ListError::NotServed("ApiError: 404 page not found".into())),
        }
    }

    fn get_object(&self, api_version: &str, kind: &str, _: Option<&str>, name: &str) -> Result<Option<Value>, String> {
        if let Some(account) = self.account.as_ref().filter(|_| !self.permits("get")) {
            return Err(format!(
                "ApiError: \"{name}\" is forbidden: User \"{account}\" cannot get resource: Forbidden"
            ));
        }
        let objects = self.lists.get(&(api_version.into(), kind.into())).into_iter().flatten().flatten();
        Ok(objects.into_iter().find(|object| object.pointer("/metadata/name") == Some(&json!(name))).cloned())
    }

    fn can_i(&self, review: &Value) -> Result<Value, String> {
        let is_another = self.account.as_ref().is_some_and(|account| review.get("user") != Some(&json!(account)));
        let verb = review.pointer("/resource_attributes/verb").and_then(Value::as_str);
        Ok(json!({"allowed": is_another || verb.is_some_and(|verb| self.permits(verb))}))
    }
}
