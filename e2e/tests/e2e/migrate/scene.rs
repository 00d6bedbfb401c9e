//! A CRD halfway through a storage migration.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use crd_guard_e2e::{CRDS, Cluster, Guard, Output, Policy, Response, User, crd, objects_path, run, tools, version};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const OLD: &str = "v1alpha1";
pub const NEW: &str = "v1";
pub const MANAGER: &str = "gitops";

pub struct Scene {
    pub cluster: &'static Cluster,
    /// As last installed.
    pub crd: Value,
    pub names: Vec<String>,
    folder: TempDir,
    guard: Option<Guard>,
}

pub fn fields() -> Value {
    json!({"size": {"type": "integer"}, "color": {"type": "string"}})
}

/// `widgets.TOPIC.migrate.example.com`, with these fields in `spec`.
pub fn widgets(topic: &str, old_fields: Value, new_fields: Value) -> Value {
    let versions = [(OLD, old_fields), (NEW, new_fields)].map(|(name, fields)| {
        let status = json!({"type": "object", "properties": {"phase": {"type": "string"}}});
        let mut version =
            version(name, false, json!({"spec": {"type": "object", "properties": fields}, "status": status}));
        version["subresources"] = json!({"status": {}});
        version
    });
    crd(&format!("{topic}.migrate.example.com"), &versions)
}

pub fn with_storage(crd: &Value, storage: &str) -> Value {
    let mut crd = crd.clone();
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version["storage"] = json!(version["name"] == storage);
    }
    crd
}

impl Scene {
    /// The objects `w000`, `w001` and so on, whose `size` is their number, in two versions that are alike.
    pub fn of(topic: &str, count: usize) -> Result<Self> {
        Self::new(widgets(topic, fields(), fields()), (0..count).map(|size| json!({"size": size, "color": "red"})))
    }

    /// Stores an object for each spec as v1alpha1, then makes v1 the storage version.
    pub fn new(crd: Value, specs: impl IntoIterator<Item = Value>) -> Result<Self> {
        let (cluster, folder) = (Cluster::shared()?, tempfile::tempdir()?);
        let mut scene = Self { cluster, crd: with_storage(&crd, OLD), names: Vec::new(), folder, guard: None };
        cluster.install(&scene.crd)?;
        for (index, spec) in specs.into_iter().enumerate() {
            let name = format!("w{index:03}");
            scene.apply(OLD, &name, MANAGER, spec)?.ok()?;
            scene.names.push(name);
        }
        scene.change_crd(|crd| *crd = with_storage(crd, NEW))?;
        Ok(scene)
    }

    /// Past the policy, which is there to deny much of what these tests start from.
    pub fn change_crd(&mut self, change: impl FnOnce(&mut Value)) -> Result<()> {
        change(&mut self.crd);
        self.past_the_policy(|scene| scene.cluster.install(&scene.crd))
    }

    pub fn past_the_policy(&mut self, action: impl Fn(&Self) -> Result<()>) -> Result<()> {
        self.guard = None;
        // The API server takes a moment to forget a webhook.
        crd_guard_e2e::wait_until("the policy is out of the way", || match action(self) {
            Err(error) if error.to_string().contains("failed calling webhook") => Ok(false),
            result => result.map(|()| true),
        })?;
        self.guard = Some(self.cluster.guard(self.group(), Policy::built()?)?);
        Ok(())
    }

    pub fn name(&self) -> &str {
        self.crd["metadata"]["name"].as_str().unwrap()
    }

    pub fn group(&self) -> &str {
        self.crd["spec"]["group"].as_str().unwrap()
    }

    pub fn crd_path(&self) -> String {
        format!("{CRDS}/{}", self.name())
    }

    pub fn path(&self, version: &str, name: &str) -> String {
        format!("{}/{name}", objects_path(&self.crd, version).unwrap())
    }

    pub fn apply(&self, version: &str, name: &str, manager: &str, spec: Value) -> Result<Response> {
        let (api_version, kind) = (format!("{}/{version}", self.group()), &self.crd["spec"]["names"]["kind"]);
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        self.cluster.api.apply(&self.path(version, name), manager, &object)
    }

    /// The object as etcd holds it, or null.
    pub fn stored(&self, name: &str) -> Value {
        let plural = self.crd["spec"]["names"]["plural"].as_str().unwrap();
        let namespace = if self.crd["spec"]["scope"] == "Namespaced" { "default/" } else { "" };
        self.cluster
            .etcd(&format!("/registry/{}/{plural}/{namespace}{name}", self.group()))
            .unwrap()
            .unwrap_or_default()
    }

    pub fn all_stored(&self) -> Vec<Value> {
        self.names.iter().map(|name| self.stored(name)).collect()
    }

    /// The names of the objects that etcd holds in this version.
    pub fn stored_as(&self, version: &str) -> Vec<&str> {
        let api_version = format!("{}/{version}", self.group());
        self.names.iter().map(String::as_str).filter(|name| self.stored(name)["apiVersion"] == api_version).collect()
    }

    pub fn stored_versions(&self) -> Value {
        self.cluster.api.get(&self.crd_path()).unwrap().body["status"]["storedVersions"].take()
    }

    pub fn without_old_version(&self) -> Value {
        let mut crd = self.crd.clone();
        crd["spec"]["versions"].as_array_mut().unwrap().retain(|version| version["name"] != OLD);
        crd
    }

    /// Runs in a folder of its own, which is where backups go.
    pub fn command(&self, user: &User, arguments: &[&str]) -> Result<Command> {
        let mut command = user.command(&tools::crd_guard()?);
        command.current_dir(&self.folder).args(["migrate", self.name(), "--settle=0"]).args(arguments);
        Ok(command)
    }

    pub fn migrate(&self, arguments: &[&str]) -> Result<Output> {
        run(&mut self.command(self.cluster, arguments)?, "")
    }

    pub fn backups(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// Runs the printed commands that begin with `kubectl`, as a user would paste them. Returns how many there were.
    pub fn follow_advice(&self, output: &Output) -> Result<usize> {
        let commands: Vec<_> =
            output.stdout.lines().map(str::trim).filter(|line| line.starts_with("kubectl ")).collect();
        for command in &commands {
            run(self.cluster.command("sh".as_ref()).current_dir(&self.folder).args(["-c", command]), "")?.ok()?;
        }
        self.cluster.settle()?;
        Ok(commands.len())
    }

    /// Expects `--apply` to stop with this text, and leave no trace.
    pub fn assert_refused(&self, text: &str) -> Result<Output> {
        let (objects, stored_versions) = (self.all_stored(), self.stored_versions());
        let output = self.migrate(&["--apply"])?;
        assert_says(&output, 1, text);
        assert_eq!((self.all_stored(), self.stored_versions()), (objects, stored_versions));
        assert_eq!(self.backups(), [] as [PathBuf; 0]);
        Ok(output)
    }

    #[track_caller]
    pub fn assert_migrated(&self) {
        assert_eq!(self.stored_as(NEW), self.names);
        assert_eq!(self.stored_versions(), json!([NEW]));
        for object in self.all_stored() {
            let entries = object["metadata"]["managedFields"].to_string();
            assert!(entries.contains(MANAGER) && !entries.contains(OLD), "{object}");
        }
    }

    #[track_caller]
    pub fn assert_not_trimmed(&self) {
        assert_eq!(self.stored_versions(), json!([OLD, NEW]));
    }
}

#[track_caller]
pub fn assert_says(output: &Output, code: i32, text: &str) {
    let said = format!("{}{}", output.stdout, output.stderr);
    assert!(
        output.code == Some(code) && said.contains(text),
        "expected {code} and {text:?}, got {:?}:\n{said}",
        output.code
    );
}
