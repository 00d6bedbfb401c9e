//! Pairs the CRDs of two bundles and has the core judge each pair.

use std::collections::BTreeSet;

use crd_guard_core::{Change, CrdReport, Detail, InstallerDetail, Level, Mode, Objects, Rule, Settings, judge_with};

use crate::bundle::Bundle;
use crate::error::Error;
use crate::installer::{Effect, Installer, Step};
use crate::lint::acceptance::Sent;
use crate::lint::upgrade::UpgradeContext;
use crate::manifest::Manifest;
use crate::manifest::apply::Applier;
use crate::repository::Repository;
use crate::review::{Action, Pair, Review, Stored, no_crds};
use crate::threads::Threads;
use crate::{rollback, webhook};

/// Judges installing `new` where `old` is installed. A CRD that only `old` has counts as deleted, unless Helm keeps it.
pub fn check<'a>(
    old: &'a Bundle,
    new: &'a Bundle,
    stored: Stored<'_>,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    check_with(&Installer::Inferred, old, new, stored, settings)
}

/// [`check`], for a caller that knows the installer.
pub fn check_with<'a>(
    installer: &Installer,
    old: &'a Bundle,
    new: &'a Bundle,
    stored: Stored<'_>,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    check_on(Threads::ONE, installer, old, new, stored, settings)
}

/// [`check_with`], on several threads.
pub fn check_on<'a>(
    threads: Threads,
    installer: &Installer,
    old: &'a Bundle,
    new: &'a Bundle,
    mut stored: Stored<'_>,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    let names: BTreeSet<_> = old.crds().chain(new.crds()).map(Manifest::name).collect();
    // With a release's manifest at hand, no CRD on either side is an answer rather than a sign of wrong input.
    if names.is_empty() && !matches!(installer, Installer::Helm(_)) {
        return Err(no_crds());
    }
    let step = |name| Step { old: old.get(name), new: new.get(name), chart: new.chart(), is_base_unreadable: false };
    let steps: Vec<_> = names.into_iter().map(step).collect();
    let context = UpgradeContext::of(installer, &steps, &old.neighbours, old.read_at, settings);
    let mut results = check_steps(threads, installer, &steps, &context, &mut stored)?;
    results.iter_mut().for_each(|(report, _)| webhook::check_upgrade(report, installer, [old, new], settings));
    Ok(Review::new(results, &[old], &[new], settings).with_assumptions(&stored, settings))
}

/// Judges going from one revision to another. A CRD is reported once for each different result among its copies.
pub fn check_repository<'a>(
    installer: &Installer,
    old: &'a Repository,
    new: &'a Repository,
    stored: Stored<'_>,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    check_repository_on(Threads::ONE, installer, old, new, stored, settings)
}

/// [`check_repository`], on several threads.
pub fn check_repository_on<'a>(
    threads: Threads,
    installer: &Installer,
    old: &'a Repository,
    new: &'a Repository,
    mut stored: Stored<'_>,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    let mut results: Vec<(CrdReport, Pair)> = Vec::new();
    let steps = old.steps(new);
    let context = UpgradeContext::of(installer, &steps, &[], None, settings);
    for (step, (mut report, pair)) in steps.iter().zip(check_steps(threads, installer, &steps, &context, &mut stored)?)
    {
        if let Some(after) = new.rendered_with(step.new) {
            let nothing = Bundle::default();
            webhook::check_upgrade(
                &mut report,
                installer,
                [old.rendered_with(step.old).unwrap_or(&nothing), after],
                settings,
            );
        }
        let mut copies = results.iter_mut().rev().take_while(|(other, _)| other.name == report.name);
        let says_the_same = |other: &CrdReport| other.findings == report.findings;
        match copies.find(|(other, _)| says_the_same(other) || other.findings.is_empty() || report.findings.is_empty())
        {
            None => results.push((report, pair)),
            Some(copy)
                if copy.0.findings.is_empty() && (!report.findings.is_empty() || pair.action == Action::Changed) =>
            {
                *copy = (report, pair);
            }
            Some(_) => {}
        }
    }
    if results.is_empty() {
        return Err(old.notes.first().cloned().unwrap_or_else(no_crds));
    }
    let bundles = |side: &'a Repository| Vec::from_iter(side.bundles.values());
    // What was passed over at the earlier revision is passed over at the later one too, or is gone.
    let mut review = Review::new(results, &[], &bundles(new), settings);
    review.notes.splice(..0, old.notes.iter().chain(&new.notes).cloned());
    Ok(review.with_assumptions(&stored, settings))
}

fn check_steps<'a>(
    threads: Threads,
    installer: &Installer,
    steps: &[Step<'a>],
    context: &UpgradeContext,
    stored: &mut Stored<'_>,
) -> Result<Vec<(CrdReport, Pair<'a>)>, Error> {
    match stored {
        Stored::Unknown => threads.try_map(steps, |step| check_step(installer, *step, context, &mut Stored::Unknown)),
        // A store lists one kind at a time, and has threads of its own.
        _ => steps.iter().map(|step| check_step(installer, *step, context, stored)).collect(),
    }
}

fn check_step<'a>(
    installer: &Installer,
    step: Step<'a>,
    context: &UpgradeContext,
    stored: &mut Stored<'_>,
) -> Result<(CrdReport, Pair<'a>), Error> {
    let (Step { old, new, .. }, settings) = (step, &context.settings_of(step.old.or(step.new)));
    let mut plan = installer.plan(step);
    let mut judge_as = |applier, new| check_pair(applier, old, new, context, stored)?.ok_or_else(no_crds);
    let (mut report, pair) = match plan.effect {
        Effect::Apply(applier) => judge_as(applier, new)?,
        Effect::HelmDeletes => {
            let (mut report, pair) = judge_as(Applier::Helm(None), None)?;
            for finding in report.findings.iter_mut().filter(|finding| finding.rule == Rule::CrdDeleted) {
                finding.detail = Detail::Installer(InstallerDetail::Deleted { stays_in_chart: new.is_some() });
            }
            (report, Pair { new, ..pair })
        }
        Effect::Nothing => {
            match (old, new) {
                (None, _) => plan.findings.push(InstallerDetail::NotCreated),
                (Some(old), Some(new)) if !new.leaves_spec_of(old) => {
                    let findings = judge_as(Applier::Kubectl, Some(new))?.0.findings;
                    let denials = findings.iter().filter(|finding| finding.level == Level::Deny);
                    let denied = BTreeSet::from_iter(denials.map(|finding| finding.rule)).into_iter().collect();
                    plan.findings.push(InstallerDetail::NotUpdated { denied });
                }
                _ => {}
            }
            let report = CrdReport::named(old.or(new).map(Manifest::name).unwrap_or_default());
            (report, Pair { action: Action::Unchanged, old, new, by_kubectl: false })
        }
    };
    if let Stored::Given(objects) = stored {
        objects.kinds.name_in(&mut report);
    }
    plan.findings.extend(step.is_base_unreadable.then_some(InstallerDetail::BaseUnreadable));
    plan.findings.into_iter().for_each(|detail| report.add(detail, settings));
    Ok((report, pair))
}

fn check_pair<'a>(
    applier: Applier,
    old: Option<&'a Manifest>,
    new: Option<&'a Manifest>,
    context: &UpgradeContext,
    stored: &mut Stored<'_>,
) -> Result<Option<(CrdReport, Pair<'a>)>, Error> {
    let (settings, now) = (&context.settings_of(old.or(new)), &context.now);
    let old_json = old.map(|manifest| (manifest, manifest.json()));
    let new_json = new.map(|manifest| (manifest, manifest.applied_by(applier, old)));
    let old_crd = old_json.as_ref().map(|(manifest, json)| manifest.parse_installed(json)).transpose()?;
    let new_crd = new_json.as_ref().map(|(manifest, json)| manifest.parse(json)).transpose()?;
    let [before, after] = [(&old_json, &old_crd), (&new_json, &new_crd)]
        .map(|(json, crd)| json.as_ref().zip(crd.as_ref()).map(|((manifest, json), crd)| Sent { manifest, crd, json }));
    let lints = after.map(|after| context.lint(before, after, applier)).transpose()?.unwrap_or_default();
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
    let rollback = match (&old_crd, &old_json, &new_json, *now) {
        (Some(old), Some((_, old_json)), Some((_, new_json)), Some(now)) => {
            rollback::of(old, old_json, new_json, now, settings)
        }
        _ => None,
    };
    let mut report = judge_with(change, settings, objects, Mode::Review, rollback);
    if lints.iter().any(|lint| lint.rule == Rule::CrdInvalid) {
        // What cannot be read of a refused CRD is what it is refused for.
        report.findings.retain(|finding| finding.rule != Rule::Unchecked);
    }
    report.add_lints(lints, settings);
    Ok(Some((report, Pair { action, old, new, by_kubectl: matches!(applier, Applier::Kubectl) })))
}
