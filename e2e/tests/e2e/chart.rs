//! A Helm release whose chart has the given manifests in templates/.

use std::fs;

use anyhow::Result;
use crd_guard_e2e::{Cluster, Output};
use serde_json::Value;

pub struct Release<'a> {
    pub cluster: &'a Cluster,
    pub name: &'a str,
}

impl Release<'_> {
    /// Installs or upgrades.
    pub fn upgrade(&self, manifests: &[&Value], flags: &[&str]) -> Result<Output> {
        let chart = tempfile::tempdir()?;
        fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: widgets, version: 1.0.0}")?;
        fs::create_dir(chart.path().join("templates"))?;
        for (index, manifest) in manifests.iter().enumerate() {
            fs::write(chart.path().join(format!("templates/{index}.yaml")), serde_saphyr::to_string(manifest)?)?;
        }
        let upgrade =
            ["upgrade", self.name, chart.path().to_str().unwrap(), "--install", "--disable-openapi-validation"];
        self.cluster.helm(&[&upgrade, flags].concat())
    }

    pub fn helm(&self, command: &str, arguments: &[&str]) -> Result<Output> {
        self.cluster.helm(&[&[command, self.name], arguments].concat())
    }

    /// The last revision's number and status.
    pub fn state(&self) -> Result<(u64, String)> {
        let history: Vec<Value> = serde_json::from_str(&self.helm("history", &["--output=json"])?.ok()?.stdout)?;
        let last = history.last().unwrap();
        Ok((last["revision"].as_u64().unwrap(), last["status"].as_str().unwrap().into()))
    }
}
