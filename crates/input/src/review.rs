//! The result of judging bundles: a report, the manifests behind it, and notes.

use crd_guard_core::{CrdReport, Finding, Level, ObjectStore, Report, Rollback, Settings};

use crate::bundle::{Bundle, unrendered_note};
use crate::dumped::Kinds;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::objects::ObjectSet;
use crate::place::{Place, locations};
use crate::source::Location;
use crate::waivers;

/// What is known of the objects that the old CRDs hold.
pub enum Stored<'a> {
    Unknown,
    Given(&'a ObjectSet),
    Store(&'a mut dyn ObjectStore),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Added,
    Changed,
    Unchanged,
    Removed,
    Audited,
    /// By the settings.
    Excluded,
}

/// A report, and the manifests behind it.
pub struct Review<'a> {
    /// In order of name.
    pub report: Report,
    /// What was assumed, passed over, or written to no effect, in that order.
    pub notes: Vec<Error>,
    pairs: Vec<Pair<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub action: Action,
    pub old: Option<&'a Manifest>,
    pub new: Option<&'a Manifest>,
    /// It is not known whether the apply is client-side or server-side.
    pub by_kubectl: bool,
}

/// One CRD of a [`Review`].
#[derive(Clone, Copy)]
pub struct Reviewed<'a> {
    pub report: &'a CrdReport,
    pair: Pair<'a>,
}

impl<'a> Reviewed<'a> {
    /// The old and the new one.
    pub(crate) fn manifests(&self) -> [Option<&'a Manifest>; 2] {
        [self.pair.old, self.pair.new]
    }

    pub fn action(&self) -> Action {
        self.pair.action
    }

    /// The nearest line to the finding in the old and in the new manifest, even where it is not edited.
    pub fn locations(&self, finding: &Finding) -> [Option<Location>; 2] {
        locations(finding, self.manifests())
    }

    pub fn place(&self, finding: &Finding) -> Place {
        Place::of(finding, self.pair.old, self.pair.new)
    }

    /// What the verdict takes for granted, though the input leaves room for doubt.
    fn assumptions(&self, objects_given: bool) -> Vec<Error> {
        let Some(old) = self.pair.old.filter(|_| self.action() != Action::Excluded) else { return Vec::new() };
        let (name, new) = (old.name(), self.pair.new.filter(|_| self.pair.by_kubectl));
        let mut affected = self.report.findings.iter().filter_map(|finding| finding.affected.as_ref());
        let mut causes = Vec::new();
        if objects_given && affected.any(|affected| affected.total == 0) {
            causes.push(format!("none of the objects given belongs to {name}, so it is taken to have none"));
        }
        if new.is_some_and(|new| new.may_start_pruning(old)) {
            causes.push(format!(
                "{name} is taken to keep `preserveUnknownFields: true`, but client-side apply drops a flag that the \
                 old manifest spelt out; set it to false to see what pruning would take"
            ));
        }
        if new.is_some_and(|new| new.may_drop_webhook(old)) {
            causes.push(format!(
                "{name} is taken to keep its conversion webhook, as `kubectl apply` would, but Helm and `kubectl \
                 replace` drop one that the manifest omits; set `conversion: {{strategy: None}}` to judge that"
            ));
        }
        if self.report.rollback == Some(Rollback::OutsideWindow) && self.report.waiver_token().is_some() {
            causes.push(format!(
                "{name} goes back to its previous spec, but not within the `rollbackWindow` of these settings; give \
                 `--config` the policy's settings to get the policy's verdict"
            ));
        }
        causes.into_iter().map(|cause| Error::in_file("", cause)).collect()
    }
}

impl<'a> Review<'a> {
    pub fn crds(&self) -> impl Iterator<Item = Reviewed<'_>> {
        self.report.crds.iter().zip(&self.pairs).map(|(report, &pair)| Reviewed { report, pair })
    }

    /// For objects that came from an [export](ObjectStore::is_export) with these kinds: refuses a misspelt kind, and
    /// names the kinds in each finding that met no object.
    pub fn account_for(&mut self, kinds: &Kinds) -> Result<(), Error> {
        self.pairs.iter().filter_map(|pair| pair.old).try_for_each(|crd| kinds.require_spelling_of(crd))?;
        self.report.crds.iter_mut().for_each(|report| kinds.name_in(report));
        Ok(())
    }

    /// Leaves out the warnings that were set against every stored object and affect none, and says how many.
    pub fn keep_affected_only(&mut self) {
        let is_unmet = |finding: &mut Finding| {
            finding.level == Level::Warn && finding.affected.as_ref().is_some_and(|it| it.is_complete && it.count == 0)
        };
        let hidden: usize = self.report.crds.iter_mut().map(|crd| crd.findings.extract_if(.., is_unmet).count()).sum();
        if hidden > 0 {
            self.notes.insert(
                0,
                Error::in_file("", format!("warnings hidden because they affect no stored object: {hidden}")),
            );
        }
    }

    pub(crate) fn new(
        results: Vec<(CrdReport, Pair<'a>)>,
        old: &[&Bundle],
        new: &[&Bundle],
        settings: &Settings,
    ) -> Self {
        let (crds, mut pairs): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        for (_, pair) in crds.iter().zip(&mut pairs).filter(|(crd, _)| settings.excludes_crd(&crd.name)) {
            pair.action = Action::Excluded;
        }
        let bundles = || old.iter().chain(new);
        let of_crds = new.iter().flat_map(|bundle| bundle.crds()).flat_map(Manifest::notes);
        let mut notes: Vec<_> = bundles().flat_map(|bundle| bundle.notes()).chain(of_crds).cloned().collect();
        let unrendered: Vec<_> = bundles().flat_map(|bundle| bundle.unrendered()).cloned().collect();
        notes.splice(..0, unrendered_note(&unrendered).map(|note| Error::in_file("", note)));
        notes.splice(..0, waivers::lapsed(settings));
        Self { report: Report { crds }, notes, pairs }
    }

    /// For CRDs whose manifests were not kept.
    pub(crate) fn of_audited(reports: Vec<CrdReport>, settings: &Settings) -> Self {
        let pair = Pair { action: Action::Audited, old: None, new: None, by_kubectl: false };
        Self::new(reports.into_iter().map(|report| (report, pair)).collect(), &[], &[], settings)
    }

    pub(crate) fn with_assumptions(mut self, stored: &Stored, settings: &Settings) -> Self {
        let objects_given = matches!(stored, Stored::Given(_)) || matches!(stored, Stored::Store(it) if it.is_export());
        let assumptions: Vec<_> = self.crds().flat_map(|crd| crd.assumptions(objects_given)).collect();
        self.notes.splice(..0, assumptions);
        self.notes.extend(waivers::unused(&self.report, settings));
        self
    }
}

pub(crate) fn no_crds() -> Error {
    Error::in_file(
        "",
        "found no CustomResourceDefinition; `helm template` prints a chart's crds/ only with --include-crds",
    )
}
