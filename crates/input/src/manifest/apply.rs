//! What `kubectl apply` makes of a manifest: fields that it omits can survive from the CRD that it is applied to.

use serde_json::Value as Json;

use super::Manifest;
use crate::error::Error;
use crate::node::{Node, Value};

const CA_BUNDLE: [&str; 5] = ["spec", "conversion", "webhook", "clientConfig", "caBundle"];
const CONVERSION: [&str; 2] = ["spec", "conversion"];
const PRESERVE: [&str; 2] = ["spec", "preserveUnknownFields"];

impl Manifest {
    /// The CRD that the API server is asked to store when this manifest is applied to `old`, or to nothing.
    pub fn applied_json(&self, old: Option<&Manifest>) -> String {
        let mut root = self.document.root.clone();
        root.remove("status");
        if let Some(old) = old {
            self.inherit(&mut root, old);
        }
        root.json()
    }

    /// Refusals that depend on what is inherited, and that no rule reports.
    pub(crate) fn require_applicable(&self, old: Option<&Manifest>, preserves_unknown: bool) -> Result<(), Error> {
        let implied_name = self.implied_name();
        if self.name() != implied_name && old.is_none_or(|old| old.implied_name() == implied_name) {
            let cause = format!("its name must be its plural and group, {implied_name}");
            return Err(self.refusal(&["metadata", "name"], cause));
        }
        let versions = self.document.root.items_at(&["spec", "versions"]);
        match versions.iter().position(|version| version.at(&["schema", "openAPIV3Schema"]).is_none()) {
            Some(index) if !preserves_unknown => {
                Err(self
                    .refusal(&["spec", "versions", &index.to_string()], "this version has no `schema.openAPIV3Schema`"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the flag survives depends on how this manifest is applied.
    pub(crate) fn may_start_pruning(&self, old: &Manifest) -> bool {
        let is_set = old.document.root.at(&PRESERVE).is_some_and(|flag| flag.value == Value::Bool(true));
        self.omits_preserve && !self.legacy && is_set && !old.omits_preserve && !old.was_stored()
    }

    /// It comes from an API server, directly or through a dump.
    fn was_stored(&self) -> bool {
        self.document.root.at(&["metadata", "uid"]).is_some()
    }

    fn implied_name(&self) -> String {
        format!("{}.{}", self.document.root.text_at(&["spec", "names", "plural"]).unwrap_or_default(), self.group())
    }

    fn inherit(&self, root: &mut Node, old: &Manifest) {
        let before = &old.document.root;
        let mut take = |path: &[&str]| {
            let Some((key, parent)) = path.split_last() else { return };
            if let Some(parent) = root.at_mut(parent) {
                parent.remove(key);
                if let Some(node) = before.at(path) {
                    parent.insert(key, node.clone());
                }
            }
        };
        // Whoever created the CRD owns the default of v1beta1 too, so only the last applied manifest can tell.
        let was_applied = old.last_applied().is_some_and(|applied| has(&applied, &PRESERVE));
        if self.omits_preserve && !was_applied {
            take(&PRESERVE);
        }
        for path in [&CONVERSION[..], &CA_BUNDLE, &["spec", "names", "shortNames"], &["spec", "names", "categories"]] {
            if self.omits(path) && old.survives_apply(path) {
                take(path);
            }
        }
    }

    fn omits(&self, path: &[&str]) -> bool {
        if path == CONVERSION { self.omits_conversion } else { self.document.root.at(path).is_none() }
    }

    /// Client-side apply removes only what its annotation lists, and server-side apply only what it alone owns.
    fn survives_apply(&self, path: &[&str]) -> bool {
        let is_applier = |entry: &&Node| {
            entry.text_at(&["manager"]) == Some("kubectl") && entry.text_at(&["operation"]) == Some("Apply")
        };
        let mut owners = self.owners(path).peekable();
        let is_applied = owners.peek().is_some() && owners.all(|entry| is_applier(&entry));
        self.was_stored() && !is_applied && !self.last_applied().is_some_and(|applied| has(&applied, path))
    }

    /// The entries of `managedFields` that own the field.
    fn owners(&self, path: &[&str]) -> impl Iterator<Item = &Node> {
        self.document.root.items_at(&["metadata", "managedFields"]).iter().filter(move |entry| {
            let fields = entry.get("fieldsV1");
            fields.and_then(|fields| path.iter().try_fold(fields, |node, key| node.get(&format!("f:{key}")))).is_some()
        })
    }

    /// Whether `kubectl apply` would keep a conversion webhook that this manifest omits, and that whoever installed
    /// the CRD would remove.
    pub(crate) fn may_drop_webhook(&self, old: &Manifest) -> bool {
        let has_webhook = old.document.root.text_at(&["spec", "conversion", "strategy"]) == Some("Webhook");
        let is_installer = |entry: &Node| entry.at(&["fieldsV1", "f:spec", "f:versions"]).is_some();
        let mut owners = old.owners(&["spec", "conversion", "webhook"]).peekable();
        let is_of_installer = owners.peek().is_none() || owners.any(is_installer);
        has_webhook && self.omits_conversion && old.survives_apply(&CONVERSION) && is_of_installer
    }

    fn last_applied(&self) -> Option<Json> {
        let path = ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];
        serde_json::from_str(self.document.root.text_at(&path)?).ok()
    }
}

fn has(json: &Json, path: &[&str]) -> bool {
    path.iter().try_fold(json, |json, key| json.get(key)).is_some()
}
