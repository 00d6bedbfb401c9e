//! What an apply makes of a manifest: fields that it omits can survive from the CRD that it is applied to.

use serde_json::Value as Json;

use super::owners::{is_apply, manager};
use super::{LAST_APPLIED, Manifest};
use crate::error::Error;
use crate::node::{Node, Value};

const CA_BUNDLE: [&str; 5] = ["spec", "conversion", "webhook", "clientConfig", "caBundle"];
const CONVERSION: [&str; 2] = ["spec", "conversion"];
const PRESERVE: [&str; 2] = ["spec", "preserveUnknownFields"];

/// Who sends a manifest, which decides what becomes of the fields that it omits.
#[derive(Clone, Copy)]
pub(crate) enum Applier<'a> {
    /// Client-side or server-side, whichever it used before.
    Kubectl,
    ServerSide(&'a str),
    /// With the manifest that it sent last, if that is known.
    Helm(Option<&'a Manifest>),
}

impl Manifest {
    /// The CRD that the API server is asked to store when this manifest is applied to `old`, or to nothing.
    pub fn applied_json(&self, old: Option<&Manifest>) -> String {
        self.applied_by(Applier::Kubectl, old)
    }

    pub(crate) fn applied_by(&self, applier: Applier, old: Option<&Manifest>) -> String {
        let differs = |old: &Manifest, path| old.document.root.at(path) != self.document.root.at(path);
        let inherits = old.is_some_and(|old| self.inherited(old, applier).any(|path| differs(old, path)));
        if !inherits {
            return self.document.root.json_without(&[&["status"]]);
        }
        let mut root = self.document.root.clone();
        root.remove("status");
        if let Some(old) = old {
            self.inherit(&mut root, old, applier);
        }
        root.json()
    }

    /// Whether applying this manifest would leave the spec as it is.
    pub(crate) fn leaves_spec_of(&self, old: &Manifest) -> bool {
        let mut root = self.document.root.clone();
        self.inherit(&mut root, old, Applier::Kubectl);
        root.get("spec") == old.document.root.get("spec")
    }

    /// For a manifest in apiextensions.k8s.io/v1beta1, which no modelled release would read as far as these.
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
    pub(super) fn was_stored(&self) -> bool {
        self.document.root.at(&["metadata", "uid"]).is_some()
    }

    fn implied_name(&self) -> String {
        format!("{}.{}", self.plural(), self.group())
    }

    pub(super) fn inherit(&self, root: &mut Node, old: &Manifest, applier: Applier) {
        for path in self.inherited(old, applier) {
            let Some((key, parent)) = path.split_last() else { continue };
            if let Some(parent) = root.at_mut(parent) {
                parent.remove(key);
                if let Some(node) = old.document.root.at(path) {
                    parent.insert(key, node.clone());
                }
            }
        }
    }

    fn inherited(&self, old: &Manifest, applier: Applier) -> impl Iterator<Item = &'static [&'static str]> {
        let paths: [&[&str]; 5] =
            [&PRESERVE, &CONVERSION, &CA_BUNDLE, &["spec", "names", "shortNames"], &["spec", "names", "categories"]];
        paths.into_iter().filter(move |path| self.omits(path) && old.survives(path, applier))
    }

    pub(super) fn omits(&self, path: &[&str]) -> bool {
        match path {
            ["spec", "conversion"] => self.omits_conversion,
            ["spec", "preserveUnknownFields"] => self.omits_preserve,
            _ => self.document.root.at(path).is_none(),
        }
    }

    /// Whether a field of this CRD stays when the applier's manifest omits it.
    pub(super) fn survives(&self, path: &[&str], applier: Applier) -> bool {
        let was_applied = || self.last_applied().is_some_and(|applied| has(&applied, path));
        let is_only_of = |is_owner: &dyn Fn(&Node) -> bool| {
            // An injector owns the CA bundle inside the block, but not the block.
            let path = if path == CONVERSION { &["spec", "conversion", "strategy"] } else { path };
            self.owners(path).next().is_some() && self.owners(path).all(is_owner)
        };
        match applier {
            Applier::Helm(Some(previous)) => previous.omits(path),
            // Whoever created the CRD owns the default of v1beta1 too, so only the last applied manifest can tell.
            _ if path == PRESERVE => !was_applied(),
            Applier::Helm(None) => !is_only_of(&|entry| manager(entry) == "helm"),
            Applier::ServerSide(name) if name != "kubectl" && self.was_stored() => {
                !is_only_of(&|entry| manager(entry) == name && is_apply(entry))
            }
            Applier::Kubectl | Applier::ServerSide(_) => self.survives_apply(path),
        }
    }

    /// Client-side apply removes only what its annotation lists, and server-side apply only what it alone owns.
    fn survives_apply(&self, path: &[&str]) -> bool {
        let is_applier = |entry: &&Node| manager(entry) == "kubectl" && is_apply(entry);
        let mut owners = self.owners(path).peekable();
        let is_applied = owners.peek().is_some() && owners.all(|entry| is_applier(&entry));
        self.was_stored() && !is_applied && !self.last_applied().is_some_and(|applied| has(&applied, path))
    }

    /// Whether `kubectl apply` would keep a conversion webhook that this manifest omits, and that whoever installed
    /// the CRD would remove.
    pub(crate) fn may_drop_webhook(&self, old: &Manifest) -> bool {
        let is_installer = |entry: &Node| entry.at(&["fieldsV1", "f:spec", "f:versions"]).is_some();
        let mut owners = old.owners(&["spec", "conversion", "webhook"]).peekable();
        let is_of_installer = owners.peek().is_none() || owners.any(is_installer);
        old.converts_by_webhook() && self.omits_conversion && old.survives_apply(&CONVERSION) && is_of_installer
    }

    fn last_applied(&self) -> Option<Json> {
        serde_json::from_str(self.document.root.text_at(&["metadata", "annotations", LAST_APPLIED])?).ok()
    }
}

fn has(json: &Json, path: &[&str]) -> bool {
    path.iter().try_fold(json, |json, key| json.get(key)).is_some()
}
