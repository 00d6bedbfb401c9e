//! What `kubectl apply` makes of a manifest: fields that it omits can survive from the CRD that it is applied to.

use serde_json::Value as Json;

use super::Manifest;
use crate::error::Error;
use crate::node::{Node, Value};

const CA_BUNDLE: [&str; 5] = ["spec", "conversion", "webhook", "clientConfig", "caBundle"];
const PRESERVE: [&str; 2] = ["spec", "preserveUnknownFields"];

#[derive(PartialEq)]
enum SetBy {
    /// The earlier manifest set the field, so leaving it out removes it.
    Manifest,
    /// A controller or an injector did.
    Other,
    Unknown,
}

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
        if self.omits_conversion {
            if old.who_set(&["spec", "conversion", "strategy"]) == SetBy::Other {
                take(&["spec", "conversion"]);
            }
        } else if self.document.root.at(&CA_BUNDLE).is_none() && old.who_set(&CA_BUNDLE) != SetBy::Manifest {
            take(&CA_BUNDLE);
        }
    }

    fn who_set(&self, path: &[&str]) -> SetBy {
        let root = &self.document.root;
        let owners: Vec<_> = (root.items_at(&["metadata", "managedFields"]).iter())
            .filter_map(|entry| entry.get("fieldsV1"))
            .filter(|fields| path.iter().try_fold(*fields, |node, key| node.get(&format!("f:{key}"))).is_some())
            .collect();
        let by_manifest = if !owners.is_empty() {
            // Whoever writes the versions is the one who applies manifests.
            owners.iter().any(|fields| fields.at(&["f:spec", "f:versions"]).is_some())
        } else if let Some(applied) = self.last_applied() {
            has(&applied, path)
        } else if self.was_stored() {
            return SetBy::Unknown;
        } else {
            true
        };
        if by_manifest { SetBy::Manifest } else { SetBy::Other }
    }

    fn last_applied(&self) -> Option<Json> {
        let path = ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];
        serde_json::from_str(self.document.root.text_at(&path)?).ok()
    }
}

fn has(json: &Json, path: &[&str]) -> bool {
    path.iter().try_fold(json, |json, key| json.get(key)).is_some()
}
