//! The requests that are made of one object through one version, the same before and after the change.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::case::{Answers, Failure, GROUP, entries, remove};
use super::server::{Session, Verb};

pub struct Subject<'a> {
    pub session: &'a Session<'a>,
    pub version: &'a str,
    /// The path of the object's collection, and the object's name.
    pub collection: &'a str,
    pub name: &'a str,
    pub key: &'a str,
    pub stored: &'a Value,
    /// As its owner wrote it.
    pub manifest: &'a Value,
    pub asks_status: bool,
}

impl Subject<'_> {
    /// `backup` is the read under the old CRD; without one, this is that read. Leaves etcd as it was.
    pub fn observe(&self, backup: Option<&Value>) -> Result<Answers> {
        let path = format!("{}/{}", self.collection, self.name);
        let status = format!("{path}/status");
        let read = self.session.get(&path)?;
        let backup = backup.or(read.as_ref().ok()).unwrap_or(self.stored);

        let finalizer_removal = self.dry_run(Verb::MergePatch, &path, &json!({"metadata": {"finalizers": null}}))?;
        let status_update = match &read {
            _ if !self.asks_status => None,
            Ok(object) => Some(self.dry_run(Verb::Replace, &status, object)?),
            Err(failure) => Some(Err(failure.clone())),
        };
        let mut content = self.as_manifest(shown(self.manifest, backup));
        remove(&mut content, "status");
        let apply = self.dry_run(Verb::Apply, &format!("{path}?fieldManager=owner&force=true"), &content)?;
        let mut label = self.as_manifest(json!({}));
        label["metadata"] = json!({"name": self.name, "labels": {"seen": "yes"}});
        let apply_label = self.dry_run(Verb::Apply, &format!("{path}?fieldManager=other"), &label)?;

        let written = self.session.send(Verb::MergePatch, &path, &json!({"metadata": {"labels": {"seen": "yes"}}}))?;
        let label = self.session.swap_stored(self.key, self.stored).map(|stored| written.map(|_| stored))?;

        let mut restore = self.create_again(backup)?;
        if let Some(content) = backup.get("status").filter(|_| self.asks_status) {
            restore.extend(self.set_status_afresh(&status, content)?);
        }
        let (read, label) = (read.map(without_metadata), label.map(without_metadata));
        Ok(Answers { read, label, finalizer_removal, status_update, apply, apply_label, restore })
    }

    fn dry_run(&self, verb: Verb, path: &str, body: &Value) -> Result<Result<(), Failure>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        Ok(self.session.send(verb, &format!("{path}{separator}dryRun=All"), body)?.map(drop))
    }

    fn as_manifest(&self, mut content: Value) -> Value {
        content["apiVersion"] = json!(format!("{GROUP}/{}", self.version));
        content["kind"] = self.manifest["kind"].clone();
        content["metadata"] = self.manifest["metadata"].clone();
        content
    }

    fn create_again(&self, backup: &Value) -> Result<Vec<String>> {
        let created = self.dry_run(Verb::Create, self.collection, &self.as_manifest(backup.clone()))?;
        // That the name is taken is found only after validation has passed.
        Ok(created.err().filter(|failure| failure.code != 409).map(|failure| failure.causes).unwrap_or_default())
    }

    /// A create ignores the status where there is a subresource for it, so a restore writes it afterwards.
    fn set_status_afresh(&self, path: &str, status: &Value) -> Result<Vec<String>> {
        let mut created = self.stored.clone();
        remove(&mut created, "status");
        self.session.swap_stored(self.key, &created)?;
        let written =
            self.dry_run(Verb::JsonPatch, path, &json!([{"op": "add", "path": "/status", "value": status}]))?;
        self.session.swap_stored(self.key, self.stored)?;
        Ok(written.err().filter(|failure| failure.code != 404).map(|failure| failure.causes).unwrap_or_default())
    }
}

/// The part of a manifest that a read shows. The rest was pruned, and applying it would fail in any case.
fn shown(manifest: &Value, read: &Value) -> Value {
    match (manifest, read) {
        (Value::Object(_), Value::Object(read)) => {
            let kept = entries(manifest).filter_map(|(key, value)| Some((key.clone(), shown(value, read.get(key)?))));
            Map::from_iter(kept).into()
        }
        (Value::Array(list), Value::Array(read)) => {
            list.iter().zip(read).map(|(item, read)| shown(item, read)).collect()
        }
        _ => read.clone(),
    }
}

fn without_metadata(mut object: Value) -> Value {
    remove(&mut object, "metadata");
    object
}
