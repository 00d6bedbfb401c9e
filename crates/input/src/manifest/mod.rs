//! A CRD as the API server would hold it, with the positions of its manifest.

pub(crate) mod apply;
mod decode;
mod installed;
mod owners;
mod shape;
mod v1beta1;

use crd_guard_core::Crd;

use crate::chart::ChartPart;
use crate::document::Document;
use crate::error::Error;
use crate::node::{Node, Value};
use crate::positions::Positions;
use crate::source::Location;

pub(crate) const GROUP: &str = "apiextensions.k8s.io/";
const V1: &str = "apiextensions.k8s.io/v1";
const V1BETA1: &str = "apiextensions.k8s.io/v1beta1";
const STORED_VERSIONS: &[&str] = &["status", "storedVersions"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub(crate) const KIND: &str = "CustomResourceDefinition";

#[derive(Clone, Debug)]
pub struct Manifest {
    pub(crate) document: Document,
    legacy: bool,
    pub(crate) live: bool,
    /// Where a chart has it, if it was rendered from one.
    pub(crate) part: Option<ChartPart>,
    /// What the manifest leaves out may be inherited from the CRD that it is applied to.
    omits_preserve: bool,
    omits_conversion: bool,
    notes: Vec<Error>,
    pub(crate) positions: Positions,
}

impl Manifest {
    /// Also true of a CRD with a slip in either its `apiVersion` or its `kind`, which must not pass as another kind.
    pub(crate) fn looks_like_crd(document: &Document) -> bool {
        let api_version = document.api_version().unwrap_or_default();
        let has_kind = document.kind().is_some_and(|kind| kind.eq_ignore_ascii_case(KIND));
        let has_group = api_version.starts_with(GROUP) && document.kind() != Some("ConversionReview");
        has_group || has_kind && (document.root.get("spec").is_some() || document.name().is_some())
    }

    /// Part of a CRD, for kustomize to merge into the whole.
    pub(crate) fn looks_like_patch(document: &Document) -> bool {
        let has = |field| document.root.at(&["spec", field]).is_some();
        ["group", "names", "scope"].into_iter().filter(|field| has(field)).count() <= 1
    }

    pub(crate) fn new(mut document: Document) -> Result<Self, Error> {
        let legacy = match document.api_version() {
            Some(V1) => false,
            Some(V1BETA1) => true,
            _ => return Err(document.error(&["apiVersion"], format!("a CRD needs `apiVersion: {V1}`"))),
        };
        if document.kind() != Some(KIND) {
            return Err(document.error(&["kind"], format!("a CRD needs `kind: {KIND}`")));
        }
        if let (true, Some(spec)) = (legacy, document.root.get_mut("spec")) {
            v1beta1::convert(spec);
        }
        let notes = decode::decode(&mut document.root, &document.source, legacy)?;
        require_identity(&document)?;

        let root = &mut document.root;
        let omits = |field| root.at(&["spec", field]).is_none();
        let (omits_preserve, omits_conversion) = (omits("preserveUnknownFields"), omits("conversion"));
        root.insert("apiVersion", Node::new(root.offset, Value::text(V1)));
        if let Some(spec) = root.get_mut("spec") {
            default_spec(spec, legacy);
        }
        // Generators write an empty status, which says nothing about any cluster.
        if ["storedVersions", "conditions"].iter().all(|field| root.at(&["status", field]).is_none()) {
            root.remove("status");
        }
        Ok(Self {
            document,
            legacy,
            live: false,
            part: None,
            omits_preserve,
            omits_conversion,
            notes,
            positions: Positions::default(),
        })
    }

    pub(crate) fn live(document: Document) -> Result<Self, Error> {
        Ok(Self { live: true, notes: Vec::new(), ..Self::new(document)? })
    }

    pub fn name(&self) -> &str {
        self.document.name().unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        self.document.root.text_at(&["spec", "group"]).unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.document.root.text_at(&["spec", "names", "kind"]).unwrap_or_default()
    }

    pub(crate) fn lists_stored_versions(&self) -> bool {
        self.document.root.at(STORED_VERSIONS).is_some()
    }

    /// The versions that etcd may hold: `status.storedVersions`, and the storage version.
    pub(crate) fn stored_versions(&self) -> Vec<&str> {
        let listed = self.document.root.items_at(STORED_VERSIONS).iter().filter_map(|name| name.text_at(&[]));
        let mut stored = Vec::from_iter(listed);
        stored.extend(self.storage_version().filter(|name| !stored.contains(name)));
        stored
    }

    pub(crate) fn plural(&self) -> &str {
        self.document.root.text_at(&["spec", "names", "plural"]).unwrap_or_default()
    }

    pub(crate) fn version_names(&self) -> impl Iterator<Item = &str> {
        self.document.root.items_at(&["spec", "versions"]).iter().filter_map(|version| version.text_at(&["name"]))
    }

    pub(crate) fn version(&self, name: &str) -> Option<&Node> {
        self.document
            .root
            .items_at(&["spec", "versions"])
            .iter()
            .find(|version| version.text_at(&["name"]) == Some(name))
    }

    pub(crate) fn serves(&self, name: &str) -> bool {
        self.version(name).and_then(|version| version.get("served")).is_some_and(|flag| flag.value == Value::Bool(true))
    }

    pub(crate) fn converts_by_webhook(&self) -> bool {
        self.document.root.text_at(&["spec", "conversion", "strategy"]) == Some("Webhook")
    }

    pub(crate) fn storage_version(&self) -> Option<&str> {
        let stores = |version: &&Node| version.get("storage").is_some_and(|flag| flag.value == Value::Bool(true));
        self.document.root.items_at(&["spec", "versions"]).iter().find(stores)?.text_at(&["name"])
    }

    /// The CRD in apiextensions.k8s.io/v1, with the API server's defaults.
    pub fn json(&self) -> String {
        self.document.json()
    }

    /// [`Self::json`], without what a cluster adds to a manifest.
    pub(crate) fn without_history(&self) -> String {
        let history: [&[&str]; 3] =
            [&["status"], &["metadata", "managedFields"], &["metadata", "annotations", LAST_APPLIED]];
        self.document.root.json_without(&history)
    }

    /// Reads the JSON that was made of this manifest.
    pub(crate) fn parse<'a>(&self, json: &'a str) -> Result<Crd<'a>, Error> {
        let mut crd = Crd::parse(json).map_err(|error| self.refusal(&["metadata", "name"], error))?;
        crd.written_as_v1beta1 = self.legacy;
        Ok(crd)
    }

    /// [`Self::parse`], for a CRD that is taken to be installed.
    pub(crate) fn parse_installed<'a>(&self, json: &'a str) -> Result<Crd<'a>, Error> {
        let crd = self.parse(json)?;
        self.require_well_formed(&crd).map(|()| crd)
    }

    /// The core leaves a malformed CRD to the API server. Where no server follows, silence would pass for consent.
    pub(crate) fn require_well_formed(&self, crd: &Crd) -> Result<(), Error> {
        crd.malformed().map_or(Ok(()), |cause| Err(self.refusal(&["spec", "versions"], cause)))
    }

    pub(crate) fn is_about_unknown_field(note: &Error) -> bool {
        note.cause.starts_with(decode::UNKNOWN_FIELD)
    }

    pub fn written_as_v1beta1(&self) -> bool {
        self.legacy
    }

    /// Where the CRD is named.
    pub fn location(&self) -> Location {
        self.document.locate(["metadata", "name"])
    }

    /// What was written to no effect.
    pub fn notes(&self) -> &[Error] {
        &self.notes
    }

    pub(crate) fn refusal(&self, path: &[&str], cause: impl std::fmt::Display) -> Error {
        self.document.error(path, format!("the API server would refuse {}: {cause}", self.name()))
    }

    pub(crate) fn has_spec_of(&self, other: &Self) -> bool {
        self.document.root.get("spec") == other.document.root.get("spec")
    }

    /// Labels and annotations may differ, as when two charts ship one CRD.
    pub(crate) fn defines_the_same(&self, other: &Self) -> bool {
        self.has_spec_of(other) && self.document.root.at(STORED_VERSIONS) == other.document.root.at(STORED_VERSIONS)
    }
}

fn require_identity(document: &Document) -> Result<(), Error> {
    const NEEDED: [&[&str]; 6] = [
        &["metadata", "name"],
        &["spec", "group"],
        &["spec", "names", "plural"],
        &["spec", "names", "kind"],
        &["spec", "scope"],
        &["spec", "versions"],
    ];
    for path in NEEDED {
        if document.root.at(path).is_none() {
            let is_patch = document.name().is_some() && document.root.at(&["spec", "names"]).is_none();
            let hint =
                if is_patch { "; if this is a patch, check the output of `kustomize build` instead" } else { "" };
            return Err(document.error(path, format!("the CRD has no `{}`{hint}", path.join("."))));
        }
        if document.root.text_at(path).is_some_and(|text| text.contains("{{")) {
            return Err(document.error(path, crate::read::UNRENDERED));
        }
    }
    Ok(())
}

fn default_spec(spec: &mut Node, legacy: bool) {
    if let Some(names) = spec.get_mut("names") {
        let kind = names.text_at(&["kind"]).unwrap_or_default().to_owned();
        names.or_insert("singular", Value::text(kind.to_lowercase()));
        names.or_insert("listKind", Value::text(kind + "List"));
    }
    for version in spec.items_mut("versions") {
        version.or_insert("served", Value::Bool(false));
        version.or_insert("storage", Value::Bool(false));
    }
    spec.or_insert("conversion", Node::object(spec.offset, [("strategy", Value::text("None"))]).value);
    if let Some(service) = spec.at_mut(&["conversion", "webhook", "clientConfig", "service"]) {
        service.or_insert("port", Value::Number(443.into()));
    }
    if legacy {
        spec.or_insert("preserveUnknownFields", Value::Bool(true));
    }
}
