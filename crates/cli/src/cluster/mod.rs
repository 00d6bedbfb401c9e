//! A blocking client for the little that crd-guard asks of a cluster.

mod api;
mod connect;
mod error;
mod pages;
mod progress;
mod resource;
mod self_signed;
mod store;

use std::fmt;

use anyhow::Context as _;
use crd_guard_core::quote;

pub use api::Api;
pub use connect::ClusterArgs;
pub use error::ApiError;
pub use pages::Pages;
pub use progress::Progress;
pub use resource::{ObjectName, Resource, Write};

pub struct Cluster {
    api: Api,
    runtime: tokio::runtime::Runtime,
    description: String,
}

impl Cluster {
    /// The CRD as JSON, or `None` if the cluster has none of that name.
    pub fn crd(&self, name: &str) -> anyhow::Result<Option<String>> {
        let crds = Resource::crds();
        let object = ObjectName::cluster_scoped(name);
        match self.wait(self.api.send(crds.get(&object))) {
            Ok(reply) => Ok(Some(reply.body)),
            Err(error) if error.is_missing(&object) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read CRD {} from {self}", quote::text(name))),
        }
    }

    /// Every CRD as JSON, ordered by name.
    pub fn crds(&self) -> anyhow::Result<Vec<String>> {
        let mut crds = Vec::new();
        for page in self.pages(&Resource::crds()) {
            let page = page.with_context(|| format!("cannot list the CRDs of {self}"))?;
            crds.extend(page.items.iter().map(|item| with_crd_type(item.get())));
        }
        Ok(crds)
    }

    /// The objects of a resource in all namespaces, one page at a time.
    pub fn pages<'a>(&'a self, resource: &'a Resource) -> Pages<'a> {
        Pages::new(self, resource)
    }

    /// For requests that are sent side by side. Drive them with [`Cluster::wait`].
    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn wait<T>(&self, requests: impl Future<Output = T>) -> T {
        self.runtime.block_on(requests)
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// The items of a list of a built-in kind come without `apiVersion` and `kind`, and begin with their metadata.
fn with_crd_type(item: &str) -> String {
    const TYPE: &str = r#"{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":"#;
    match item.strip_prefix(r#"{"metadata":"#) {
        Some(rest) => format!("{TYPE}{rest}"),
        None => item.to_owned(),
    }
}
