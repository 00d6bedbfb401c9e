//! Pairs the CRDs of two bundles and has the core judge each pair.

use std::collections::BTreeSet;

use crd_guard_core::{
    Change, Crd, CrdReport, Finding, Mode, ObjectStore, Objects, Report, Rollback, Settings, judge, judge_with,
};

use crate::bundle::Bundle;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::objects::ObjectSet;
use crate::place::Place;
use crate::rollback;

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
struct Pair<'a> {
    action: Action,
    old: Option<&'a Manifest>,
    new: Option<&'a Manifest>,
}

/// One CRD of a [`Review`].
#[derive(Clone, Copy)]
pub struct Reviewed<'a> {
    pub report: &'a CrdReport,
    pair: Pair<'a>,
}

impl Reviewed<'_> {
    pub fn action(&self) -> Action {
        self.pair.action
    }

    pub fn place(&self, finding: &Finding) -> Place {
        Place::of(finding, self.pair.old, self.pair.new)
    }

    /// What the verdict takes for granted, though the input leaves room for doubt.
    fn assumptions(&self, objects_given: bool) -> Vec<Error> {
        let Some(old) = self.pair.old.filter(|_| self.action() != Action::Excluded) else { return Vec::new() };
        let (name, new) = (old.name(), self.pair.new);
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

    fn new(results: Vec<(CrdReport, Pair<'a>)>, old: &Bundle, new: &Bundle, settings: &Settings) -> Self {
        let (crds, mut pairs): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        for (_, pair) in crds.iter().zip(&mut pairs).filter(|(crd, _)| settings.excludes_crd(&crd.name)) {
            pair.action = Action::Excluded;
        }
        let notes = old.notes().iter().chain(new.notes()).chain(new.crds().flat_map(Manifest::notes));
        Self { report: Report { crds }, notes: notes.cloned().collect(), pairs }
    }
}

/// Judges applying `new` where `old` is installed. A CRD that only `old` has counts as deleted.
pub fn check<'a>(
    old: &'a Bundle,
    new: &'a Bundle,
    mut stored: Stored<'_>,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    let names: BTreeSet<_> = old.crds().chain(new.crds()).map(Manifest::name).collect();
    if names.is_empty() {
        return Err(no_crds());
    }
    let results = names
        .into_iter()
        .filter_map(|name| check_pair(old.get(name), new.get(name), old.read_at, &mut stored, settings).transpose());
    let mut review = Review::new(results.collect::<Result<_, _>>()?, old, new, settings);
    let objects_given = matches!(stored, Stored::Given(_));
    let assumptions: Vec<_> = review.crds().flat_map(|crd| crd.assumptions(objects_given)).collect();
    review.notes.splice(..0, assumptions);
    Ok(review)
}

/// Lists what will block a later upgrade of each CRD.
pub fn audit<'a>(bundle: &'a Bundle, settings: &Settings) -> Result<Review<'a>, Error> {
    if bundle.is_empty() {
        return Err(no_crds());
    }
    let results = bundle.crds().map(|manifest| {
        let json = manifest.json();
        let report = judge(Change::Audit(&parse(manifest, &json)?), settings, Objects::Unknown, Mode::Review);
        Ok((report, Pair { action: Action::Audited, old: None, new: Some(manifest) }))
    });
    let mut review = Review::new(results.collect::<Result<_, Error>>()?, &Bundle::default(), bundle, settings);
    let unknown = bundle.crds().filter(|manifest| !manifest.lists_stored_versions()).count();
    if unknown > 0 {
        let all = bundle.crds().len();
        let cause = format!(
            "{unknown} of {all} CRDs have no `status.storedVersions`; only a cluster shows a pending migration"
        );
        review.notes.insert(0, Error::in_file("", cause));
    }
    Ok(review)
}

fn check_pair<'a>(
    old: Option<&'a Manifest>,
    new: Option<&'a Manifest>,
    now: Option<i64>,
    stored: &mut Stored<'_>,
    settings: &Settings,
) -> Result<Option<(CrdReport, Pair<'a>)>, Error> {
    let old_json = old.map(|manifest| (manifest, manifest.json()));
    let new_json = new.map(|manifest| (manifest, manifest.applied_json(old)));
    let old_crd = old_json.as_ref().map(|(manifest, json)| parse(manifest, json)).transpose()?;
    let new_crd = new_json.as_ref().map(|(manifest, json)| parse(manifest, json)).transpose()?;
    if let Some((manifest, crd)) = new.zip(new_crd.as_ref()) {
        manifest.require_applicable(old, crd.spec.preserve_unknown_fields)?;
    }
    let is_same = old.zip(new).is_some_and(|(old, new)| old.has_spec_of(new));
    let (action, change) = match (&old_crd, &new_crd) {
        (Some(old), Some(new)) => {
            (if is_same { Action::Unchanged } else { Action::Changed }, Change::Update { old, new })
        }
        (None, Some(new)) => (Action::Added, Change::Create(new)),
        (Some(old), None) => (Action::Removed, Change::Delete(old)),
        (None, None) => return Ok(None),
    };
    let given;
    let objects = match (stored, old) {
        (Stored::Given(set), Some(old)) => {
            given = set.of(old)?;
            Objects::Given(&given)
        }
        (Stored::Store(store), Some(_)) => Objects::Store(&mut **store),
        _ => Objects::Unknown,
    };
    let rollback = match (&old_crd, &old_json, &new_json, now) {
        (Some(old), Some((_, old_json)), Some((_, new_json)), Some(now)) => {
            rollback::of(old, old_json, new_json, now, settings)
        }
        _ => None,
    };
    Ok(Some((judge_with(change, settings, objects, Mode::Review, rollback), Pair { action, old, new })))
}

/// The core leaves a malformed CRD to the API server. Here no server follows, so silence would pass for consent.
fn parse<'a>(manifest: &Manifest, json: &'a str) -> Result<Crd<'a>, Error> {
    let mut crd = Crd::parse(json).map_err(|error| manifest.refusal(&["metadata", "name"], error))?;
    crd.written_as_v1beta1 = manifest.written_as_v1beta1();
    crd.malformed().map_or(Ok(crd), |cause| Err(manifest.refusal(&["spec", "versions"], cause)))
}

fn no_crds() -> Error {
    Error::in_file(
        "",
        "found no CustomResourceDefinition; `helm template` prints a chart's crds/ only with --include-crds",
    )
}
