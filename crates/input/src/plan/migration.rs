//! Whether `crd-guard migrate` will get through, as far as that can be told beforehand.

use crd_guard_core::{AuditDetail, Crd, Damage, Detail, FaultKind, Finding, Level, Rule, Settings, invalid_objects};

use super::objects::PlanObjects;
use super::outcome::{ForeseeStop, Obstacle};
use super::state::{CrdState, State};
use crate::bundle::Bundle;
use crate::check::check_with;
use crate::error::Error;
use crate::installer::Installer;

pub fn obstacle(
    crd: &CrdState,
    objects: &mut PlanObjects,
    foresee: ForeseeStop,
    settings: &Settings,
) -> Result<Option<Obstacle>, Error> {
    let manifest = &*crd.manifest;
    let storage = manifest.storage_version().unwrap_or_default();
    let found = |finding| Ok(Some(Obstacle::Finding(Box::new(finding))));
    if manifest.document.root.at(&["metadata", "deletionTimestamp"]).is_some() {
        return Ok(Some(Obstacle::Terminating));
    }
    if !manifest.serves(storage) {
        return Ok(Some(Obstacle::NotServed(storage.into())));
    }
    let known = objects.of(crd)?;
    if known.as_ref().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    for stored in manifest.stored_versions().into_iter().filter(|name| *name != storage) {
        let is_served = manifest.serves(stored);
        if manifest.converts_by_webhook() {
            match &crd.webhook_fault {
                _ if !is_served => return Ok(Some(Obstacle::NotServed(stored.into()))),
                Some(fault) => return found(Finding::clone(fault)),
                None => continue,
            }
        }
        // A migration stops for any loss, even one that a check only warns of or that was waived.
        let loses =
            |finding: &Finding| finding.affected.as_ref().map_or(finding.level == Level::Deny, |it| it.count > 0);
        let dropped = dropped_fields(crd, stored, objects, settings)?;
        if !is_served && !dropped.is_empty() {
            return Ok(Some(Obstacle::NotServed(stored.into())));
        }
        if let Some(finding) = dropped.into_iter().find(loses) {
            return found(finding);
        }
    }
    let refuses_write = |finding: &Finding| {
        matches!(
            finding.detail,
            Detail::Audit(
                AuditDetail::Invalid { damage: Some(Damage::Frozen), .. }
                    | AuditDetail::Invalid { fault: FaultKind::Type, damage: Some(_) }
            )
        )
    };
    let (json, Some(objects)) = (manifest.json(), known) else { return Ok(None) };
    let invalid = Crd::parse(&json).map(|crd| invalid_objects(&crd, &objects, settings)).unwrap_or_default();
    match invalid.into_iter().find(refuses_write) {
        Some(finding) => found(finding),
        None => Ok(foresee(&json, &objects, crd.migrated.is_none()).map(Obstacle::Stop)),
    }
}

/// A rewrite does to an object in `stored` what a switch of the storage version does at that object's next write.
fn dropped_fields(
    crd: &CrdState,
    stored: &str,
    objects: &mut PlanObjects,
    settings: &Settings,
) -> Result<Vec<Finding>, Error> {
    let before = CrdState { manifest: (*crd.manifest).clone().stored_in(stored).into(), ..crd.clone() };
    let (mut old, mut new) = (Bundle::default(), Bundle::default());
    old.insert((*before.manifest).clone())?;
    new.insert((*crd.manifest).clone())?;
    let state = State::from([(crd.manifest.name().to_owned(), before)]);
    let review = objects.in_state(&state, |stored| check_with(&Installer::Apply, &old, &new, stored, settings))?;
    let findings = review.report.crds.into_iter().flat_map(|crd| crd.findings);
    Ok(findings.filter(|finding| finding.rule == Rule::StorageDropsFields).collect())
}
