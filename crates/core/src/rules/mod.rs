//! The rules: what each change to a CRD means.

mod divergence;
mod lifecycle;
mod pruning;
mod schemas;
mod table;

use std::collections::{BTreeMap, BTreeSet};

pub use lifecycle::migration_record;
pub use table::{Harm, ObjectEffect, Rule, RuleInfo, UnknownRule};

use crate::budget::Undecided;
use crate::context::Context;
use crate::crd::{Crd, Schemas, Version};
use crate::finding::Finding;
use crate::judge::Change;
use crate::quote;
use crate::schema::Place;

/// The two sides of an update, indexed so that hundreds of versions stay cheap.
pub(crate) struct Update<'a> {
    pub old: &'a Crd<'a>,
    pub new: &'a Crd<'a>,
    old_versions: BTreeMap<&'a str, &'a Version<'a>>,
    new_versions: BTreeMap<&'a str, &'a Version<'a>>,
    /// What etcd may hold before the update.
    stored: BTreeSet<&'a str>,
    schemas: Schemas<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Old,
    New,
}

impl<'a> Update<'a> {
    pub fn new(old: &'a Crd<'a>, new: &'a Crd<'a>) -> Self {
        let index =
            |crd: &'a Crd<'a>| crd.spec.versions.iter().map(|version| (version.name.as_str(), version)).collect();
        let stored = old.stored_versions().into_iter().collect();
        Self { old, new, old_versions: index(old), new_versions: index(new), stored, schemas: Schemas::default() }
    }

    pub fn version(&self, side: Side, name: &str) -> Option<&'a Version<'a>> {
        match side {
            Side::Old => self.old_versions.get(name).copied(),
            Side::New => self.new_versions.get(name).copied(),
        }
    }

    fn serves(&self, side: Side, name: &str) -> bool {
        self.version(side, name).is_some_and(|version| version.served)
    }

    /// The old and the new storage version, if they differ.
    pub fn storage_switch(&self) -> Option<(&'a str, &'a str)> {
        let (from, to) = (self.old.storage_version()?, self.new.storage_version()?);
        (from.name != to.name).then_some((&from.name, &to.name))
    }

    pub fn root(&self, side: Side, name: &str, context: &Context) -> Result<Root<'a>, Undecided> {
        let missing = || Undecided::Unsupported(format!("there is no version {}", quote::brief(name, 64)));
        let crd = match side {
            Side::Old => self.old,
            Side::New => self.new,
        };
        let node = self.schemas.of(self.version(side, name).ok_or_else(missing)?, &context.budget)?;
        Ok(Root { node, pruning_off: crd.spec.preserve_unknown_fields })
    }
}

/// One version's parsed schema.
pub(crate) struct Root<'a> {
    node: std::rc::Rc<crate::schema::Node<'a>>,
    pruning_off: bool,
}

impl Root<'_> {
    pub fn place(&self) -> Place<'_> {
        Place::root(&self.node, self.pruning_off)
    }

    /// Equal for versions whose schemas have the same text.
    fn identity(&self) -> usize {
        std::rc::Rc::as_ptr(&self.node).addr()
    }
}

/// Every finding, at its level in the default profile. `update` is given for [`Change::Update`].
pub(crate) fn apply(change: Change, update: Option<&Update>, context: &Context) -> Vec<Finding> {
    match (change, update) {
        (Change::Create(new) | Change::Update { new, .. }, _) if new.malformed().is_some() => Vec::new(),
        (Change::Create(new), _) => pruning::refusals(None, new),
        (Change::Update { .. }, Some(update)) => {
            let mut findings = lifecycle::on_update(update);
            findings.extend(pruning::refusals(Some(update.old), update.new));
            findings.extend(pruning::enabled(update));
            let refuses_defaults = findings.iter().any(|finding| finding.rule == Rule::DefaultsWithoutPruning);
            let of_schemas = schemas::on_update(update, context).into_iter();
            findings.extend(of_schemas.filter(|finding| !(refuses_defaults && finding.rule == Rule::DefaultChanged)));
            findings
        }
        (Change::Update { .. }, None) => Vec::new(),
        (Change::StatusUpdate { old, new }, _) => lifecycle::on_status_update(old, new),
        (Change::Delete(old), _) => lifecycle::on_delete(old).into_iter().collect(),
        (Change::Audit(crd), _) => lifecycle::on_audit(crd).into_iter().chain(pruning::on_audit(crd)).collect(),
    }
}
