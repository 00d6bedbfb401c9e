//! One leg of a plan: the migrations that a release needs, and then the release.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crd_guard_core::{CrdReport, Finding, Level, Report, Rule, Settings, Verdict};

use super::migration;
use super::objects::PlanObjects;
use super::outcome::{ApplyStep, ForeseeStop, Obstacle, Release};
use super::state::{CrdState, State};
use crate::bundle::Bundle;
use crate::chart::ChartPart;
use crate::check::check_with;
use crate::error::Error;
use crate::installer::{Effect, Installer, Step};
use crate::manifest::Manifest;
use crate::review::{Review, Stored};
use crate::webhook::webhook_of;

pub struct Upgrader<'a> {
    /// The starting point without its CRDs: what it knows of the cluster around them.
    surroundings: Bundle,
    last: &'a Release,
    objects: PlanObjects<'a>,
    foresee: ForeseeStop,
    settings: &'a Settings,
}

pub struct Leg {
    pub migrations: Vec<String>,
    pub apply: ApplyStep,
    /// After the migrations.
    before: State,
    pub after: State,
    /// The CRDs that have to be migrated before the last release, and cannot be in this state.
    pub stuck: BTreeSet<String>,
}

pub struct Refusal {
    pub report: Report,
    pub obstacles: BTreeMap<String, Obstacle>,
}

impl Release {
    /// The CRDs that the release is going to change, of those that are judged.
    pub(super) fn sent<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a Manifest> {
        let is_skipped =
            |crd: &Manifest| self.is_helm() && matches!(crd.part, Some(ChartPart::Hook { on_upgrade: false, .. }));
        self.bundle.crds().filter(move |crd| !is_skipped(crd) && !settings.excludes_crd(crd.name()))
    }

    /// Whether the release refuses a cluster that has stored this version of the CRD.
    pub(super) fn lacks(&self, crd: &str, version: &str) -> bool {
        self.bundle.get(crd).is_some_and(|crd| crd.version(version).is_none())
    }

    fn is_helm(&self) -> bool {
        matches!(self.installer, Installer::Inferred) && self.bundle.chart().is_some()
    }

    fn effect<'a>(&'a self, old: Option<&'a Manifest>, new: Option<&'a Manifest>) -> Effect<'a> {
        self.installer.plan(Step { old, new, chart: self.bundle.chart(), is_base_unreadable: false }).effect
    }
}

impl<'a> Upgrader<'a> {
    /// Also gives the state that the plan starts from.
    pub fn new(
        start: &'a Bundle,
        last: &'a Release,
        stored: Stored<'a>,
        foresee: ForeseeStop,
        settings: &'a Settings,
    ) -> (Self, State) {
        let mut surroundings = start.clone();
        let state = std::mem::take(&mut surroundings.crds).into_iter().map(|(name, manifest)| {
            let mut report = CrdReport::default();
            report.name.clone_from(&name);
            let known = start.services.cluster.as_ref().zip(webhook_of(&manifest));
            let fault = known.and_then(|(cluster, webhook)| cluster.fault(&name, &webhook));
            fault.into_iter().for_each(|fault| report.add_webhook_fault(fault, settings));
            (name, CrdState { manifest: manifest.into(), migrated: None, webhook_fault: webhook_fault(&report) })
        });
        let state = state.collect();
        (Self { surroundings, last, objects: PlanObjects::new(stored, start), foresee, settings }, state)
    }

    /// Goes from `state` to the release at `position`, with the migrations that this needs and no others.
    pub fn leg(&mut self, state: &State, position: usize, release: &Release) -> Result<Result<Leg, Refusal>, Error> {
        let (mut before, mut migrations, mut obstacles) = (state.clone(), Vec::new(), BTreeMap::new());
        // The API server's refusal of these needs no check to foresee.
        let mut wanted = BTreeSet::from_iter(
            release
                .sent(self.settings)
                .map(|crd| crd.name().to_owned())
                .filter(|name| state.get(name).is_some_and(|crd| is_freed_by_migration(crd, release))),
        );
        let mut tried = BTreeSet::new();
        loop {
            for name in std::mem::take(&mut wanted) {
                let Some(crd) = before.get_mut(&name) else { continue };
                match migration::obstacle(crd, &mut self.objects, self.foresee, self.settings)? {
                    Some(obstacle) => drop(obstacles.insert(name.clone(), obstacle)),
                    None => {
                        *crd = crd.after_migration();
                        migrations.push(name.clone());
                    }
                }
                tried.insert(name);
            }
            let (old, new) = self.sides(&before, release)?;
            let settings = self.settings;
            let review = self
                .objects
                .in_state(&before, |stored| check_with(&release.installer, &old, &new, stored, settings))?;
            if review.report.verdict() == Verdict::Deny {
                let denied = Vec::from_iter(review.report.crds.iter().filter(|crd| crd.verdict() == Verdict::Deny));
                let may_be_mended = |report: &&CrdReport| {
                    let is_pending =
                        before.get(&report.name).is_some_and(|crd| crd.manifest.stored_versions().len() > 1);
                    let is_of_managers =
                        |it: &Finding| it.rule == Rule::ManagedFieldsStale || it.breaks_apply_by_default();
                    !tried.contains(&report.name) && (is_pending || report.findings.iter().any(is_of_managers))
                };
                wanted.extend(denied.into_iter().filter(may_be_mended).map(|report| report.name.clone()));
                if wanted.is_empty() {
                    return Ok(Err(Refusal { report: denials(review.report), obstacles }));
                }
                continue;
            }

            // A release can close the way to a migration that the last one needs, as by no longer serving a version.
            let (after, mut stuck) = (installed(&before, release, &old, &new, &review.report), BTreeSet::new());
            for (name, crd) in after.iter().filter(|(name, _)| !self.settings.excludes_crd(name)) {
                if is_freed_by_migration(crd, self.last)
                    && migration::obstacle(crd, &mut self.objects, self.foresee, self.settings)?.is_some()
                {
                    stuck.insert(name.clone());
                    let helps = before.get(name).is_some_and(|crd| is_freed_by_migration(crd, self.last));
                    wanted.extend((helps && !tried.contains(name)).then(|| name.clone()));
                }
            }
            if wanted.is_empty() {
                let apply = describe(position, release, &before, &after, review);
                migrations.sort();
                return Ok(Ok(Leg { migrations, apply, before, after, stuck }));
            }
        }
    }

    /// What a policy that sees no objects would deny of a leg.
    pub fn tokens(&self, leg: &Leg, release: &Release) -> Result<BTreeMap<String, String>, Error> {
        let mut findings = leg.apply.report.crds.iter().flat_map(|crd| &crd.findings);
        if !self.objects.are_known() || !findings.any(|finding| finding.affected.is_some()) {
            return Ok(BTreeMap::new());
        }
        let (old, new) = self.sides(&leg.before, release)?;
        let reports =
            check_with(&release.installer, &old, &new, Stored::Unknown, self.settings)?.report.crds.into_iter();
        Ok(reports.filter_map(|crd| Some((crd.name.clone(), crd.token_for_cluster()?.to_owned()))).collect())
    }

    /// The two sides of the check. kubectl deletes nothing, so only Helm meets a CRD that the release lacks.
    fn sides(&self, state: &State, release: &Release) -> Result<(Bundle, Bundle), Error> {
        let (mut old, mut new) = (self.surroundings.clone(), release.bundle.clone());
        for (name, CrdState { manifest, .. }) in state {
            if new.get(name).is_some() || matches!(release.effect(Some(manifest), None), Effect::HelmDeletes) {
                old.insert(Manifest::clone(manifest))?;
            } else {
                old.neighbours.push(Manifest::clone(manifest));
            }
        }
        for crd in new.crds.values_mut().filter(|crd| release.is_helm() && crd.part == Some(ChartPart::CrdsFolder)) {
            if matches!(release.effect(old.get(crd.name()), Some(crd)), Effect::Nothing) {
                crd.part = None;
            }
        }
        Ok((old, new))
    }
}

/// Whether the release lacks a stored version, and none that a migration would leave.
pub fn is_freed_by_migration(crd: &CrdState, release: &Release) -> bool {
    let lacks = |version: &str| release.lacks(crd.manifest.name(), version);
    crd.manifest.stored_versions().into_iter().any(lacks) && !crd.manifest.storage_version().is_some_and(lacks)
}

fn webhook_fault(report: &CrdReport) -> Option<Rc<Finding>> {
    let is_fault = |finding: &&Finding| finding.rule == Rule::WebhookUnreachable && finding.waived.is_none();
    report.findings.iter().find(is_fault).cloned().map(Rc::new)
}

fn installed(before: &State, release: &Release, old: &Bundle, new: &Bundle, report: &Report) -> State {
    let mut after = before.clone();
    for report in &report.crds {
        let (name, old, new) = (&report.name, old.get(&report.name), new.get(&report.name));
        match (release.effect(old, new), release.bundle.get(name)) {
            (Effect::Nothing, _) => {}
            (Effect::Apply(applier), Some(manifest)) => {
                let (manifest, migrated) = (manifest.installed_over(old, applier).into(), before.get(name));
                let migrated = migrated.and_then(|crd| crd.migrated.clone());
                after.insert(name.clone(), CrdState { manifest, migrated, webhook_fault: webhook_fault(report) });
            }
            (Effect::Apply(_) | Effect::HelmDeletes, _) => drop(after.remove(name)),
        }
    }
    after
}

fn describe(position: usize, release: &Release, before: &State, after: &State, review: Review) -> ApplyStep {
    let is_outdated = |crd: &Manifest| before.get(crd.name()).is_none_or(|old| !crd.leaves_spec_of(&old.manifest));
    let mut in_crds_folder = release.bundle.crds().filter(|crd| crd.part == Some(ChartPart::CrdsFolder));
    ApplyStep {
        release: position,
        left_behind: after.keys().filter(|name| release.bundle.get(name).is_none()).cloned().collect(),
        needs_crds_folder: release.is_helm() && in_crds_folder.any(is_outdated),
        tokens: BTreeMap::new(),
        report: review.report,
        notes: review.notes,
    }
}

fn denials(mut report: Report) -> Report {
    report.crds.iter_mut().for_each(|crd| crd.findings.retain(|finding| finding.level == Level::Deny));
    report.crds.retain(|crd| !crd.findings.is_empty());
    report
}
