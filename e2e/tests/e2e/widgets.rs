//! One test's `widgets.GROUP` CRD, driven through kubectl as a user would.

use anyhow::Result;
use crd_guard_e2e::{Cluster, Output, crd, objects_path, version};
use serde_json::{Value, json};

pub struct Widgets<'a> {
    pub cluster: &'a Cluster,
    pub group: String,
    /// The CRD's name.
    pub name: String,
}

/// Root properties with a `spec` of the given string fields.
pub fn spec_of(fields: &[&str]) -> Value {
    let properties = Value::from_iter(fields.iter().map(|field| (*field, json!({"type": "string"}))));
    json!({"spec": {"type": "object", "properties": properties}})
}

impl<'a> Widgets<'a> {
    pub fn on(cluster: &'a Cluster, test: &str) -> Self {
        let group = format!("{test}.example.com");
        Self { cluster, name: format!("widgets.{group}"), group }
    }

    pub fn shared(test: &str) -> Result<Self> {
        Ok(Self::on(Cluster::shared()?, test))
    }

    /// The CRD with one version, `v1`.
    pub fn v1(&self, properties: Value) -> Value {
        crd(&self.group, &[version("v1", true, properties)])
    }

    /// Runs `kubectl ARGUMENTS -f -` on a manifest.
    pub fn kubectl(&self, arguments: &[&str], manifest: &Value) -> Result<Output> {
        self.cluster.kubectl_with(&[arguments, &["-f", "-"]].concat(), &manifest.to_string())
    }

    pub fn apply(&self, manifest: &Value) -> Result<Output> {
        self.kubectl(&["apply"], manifest)
    }

    pub fn delete_crd(&self) -> Result<Output> {
        self.cluster.kubectl(&["delete", "crd", &self.name])
    }

    pub fn path(&self, version: &str, name: &str) -> Result<String> {
        Ok(format!("{}/{name}", objects_path(&self.v1(json!({})), version)?))
    }

    /// Stores a widget. `content` holds its `spec` or `status`.
    pub fn store(&self, version: &str, name: &str, mut content: Value) -> Result<()> {
        content["apiVersion"] = json!(format!("{}/{version}", self.group));
        content["kind"] = json!("Widget");
        content["metadata"] = json!({"name": name});
        self.cluster.api.apply(&self.path(version, name)?, "e2e", &content)?.ok().map(drop)
    }

    /// A widget as etcd holds it; null if it is gone.
    pub fn stored(&self, name: &str) -> Result<Value> {
        Ok(self.cluster.etcd(&format!("/registry/{}/widgets/default/{name}", self.group))?.unwrap_or_default())
    }
}

/// The policy's message, after checking that it denied for `rule`. kubectl echoes the manifest before it.
#[track_caller]
pub fn denial(output: Output, rule: &str) -> String {
    let message = output.stderr.split_once(".kubewarden.admission\" denied the request: ").map(|(_, message)| message);
    assert!(!output.success() && message.is_some_and(|text| text.contains(&format!("[{rule}]"))), "{output:#?}");
    message.unwrap().into()
}

/// The warning for `rule`, after checking that the command succeeded.
#[track_caller]
pub fn warning(output: Output, rule: &str) -> String {
    assert!(output.success(), "{output:#?}");
    warnings(&output, rule)
}

#[track_caller]
pub fn warnings(output: &Output, rule: &str) -> String {
    let tag = format!("[{rule}]");
    let lines: Vec<&str> =
        output.stderr.lines().filter(|line| line.starts_with("Warning:") && line.contains(&tag)).collect();
    assert!(!lines.is_empty(), "{output:#?}");
    lines.join("\n")
}

#[track_caller]
pub fn assert_silent(output: Output) {
    assert!(output.success() && output.stderr.is_empty(), "{output:#?}");
}

/// The command in `message` that begins with `start`. It ends at a backtick, or with its line.
#[track_caller]
pub fn printed<'m>(message: &'m str, start: &str) -> &'m str {
    let (_, command) = message.split_at(message.find(start).unwrap_or_else(|| panic!("no `{start}` in {message}")));
    command.split(['`', '\n']).next().unwrap()
}
