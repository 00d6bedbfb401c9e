//! Lints each CRD of an upgrade, against its old self and the CRDs around it.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crd_guard_core::{KubeVersion, Lint, Settings};

use super::acceptance::{self, Sent};
use super::conflicts::Holders;
use crate::error::Error;
use crate::installer::{Effect, Installer, Step};
use crate::manifest::Manifest;
use crate::manifest::apply::Applier;
use crate::waivers::SettingsByCrd;

/// What the CRDs of one upgrade share.
pub(crate) struct UpgradeContext<'w> {
    settings: SettingsByCrd<'w>,
    kube_version: Option<KubeVersion>,
    pub now: Option<i64>,
    holders: Holders<'w>,
    old: Vec<&'w Manifest>,
    /// The oldest Kubernetes that takes all the old CRDs.
    oldest: OnceLock<Option<KubeVersion>>,
}

impl<'w> UpgradeContext<'w> {
    pub fn of(
        installer: &'w Installer,
        steps: &[Step<'w>],
        neighbours: &'w [Manifest],
        now: Option<i64>,
        settings: &'w Settings,
    ) -> Self {
        let remaining = |step: &Step<'w>| match installer.plan(*step).effect {
            Effect::Apply(_) => step.new,
            Effect::HelmDeletes => None,
            Effect::Nothing => step.old,
        };
        let touched: BTreeSet<_> = steps.iter().filter_map(|step| step.old.or(step.new)).map(Manifest::name).collect();
        let others = neighbours.iter().filter(|crd| !touched.contains(crd.name()));
        Self {
            settings: SettingsByCrd::new(settings),
            kube_version: settings.kube_version,
            now,
            holders: Holders::of(steps.iter().filter_map(remaining).chain(others)),
            old: steps.iter().filter_map(|step| step.old).collect(),
            oldest: OnceLock::new(),
        }
    }

    /// With a Kubernetes version in any case.
    pub fn settings_of(&self, crd: Option<&Manifest>) -> Settings {
        let settings = self.settings.of(crd.map(Manifest::name).unwrap_or_default());
        Settings { kube_version: self.kube_version.or(Some(KubeVersion::NEWEST)), ..settings }
    }

    pub fn lint(&self, old: Option<Sent>, new: Sent, applier: Applier) -> Result<Vec<Lint>, Error> {
        let old_manifest = old.map(|old| old.manifest);
        // Only a cluster before 1.22 reads such a manifest, so that is what it is taken to be for.
        if new.crd.written_as_v1beta1 && self.kube_version.is_none() {
            new.manifest.require_applicable(old_manifest, new.crd.spec.preserve_unknown_fields)?;
            return new.manifest.require_well_formed(new.crd).map(|()| Vec::new());
        }
        let is_client_side = matches!(applier, Applier::Kubectl);
        let kubernetes = self.kube_version.unwrap_or(KubeVersion::NEWEST);
        let mut linted = acceptance::lint(old, new, kubernetes, is_client_side);
        if let Some(needs) = linted.needs.filter(|_| !old_manifest.is_some_and(|old| old.has_spec_of(new.manifest))) {
            let of_all = || self.old.iter().map(|old| acceptance::oldest_for(old)).max();
            let before = old_manifest.map(acceptance::oldest_for).or_else(|| *self.oldest.get_or_init(of_all));
            linted.lints.extend(before.and_then(|before| acceptance::raised(needs, before)));
        }
        linted.lints.extend(self.holders.conflicts(old_manifest, new.manifest));
        Ok(linted.lints)
    }
}
