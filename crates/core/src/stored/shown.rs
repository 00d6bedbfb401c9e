//! What a read through one version of the old CRD tells about a stored object, and what it does not.

use crd_guard_apiserver::context::Context;
use crd_guard_diff::compare::{Scope, compare};
use crd_guard_diff::edit::Edit;
use crd_guard_diff::update::Side;
use crd_guard_model::budget::Undecided;
use crd_guard_model::path::Path;

use super::plan::Plan;

pub struct Shown<'a> {
    /// The versions that the object may be stored in.
    pub stored_as: Vec<&'a str>,
    /// What those keep and the read leaves out. That the object lacks it proves nothing.
    pub hidden: Vec<Path>,
    /// A version changes that only the conversion webhook can show the object in.
    pub misses_a_change: bool,
}

impl<'a> Shown<'a> {
    /// `listed_for` gives the stored versions that a list stands for. Without it the object comes from an export.
    pub fn through(
        view: &str,
        listed_for: Option<&[&'a str]>,
        plan: &Plan<'_, 'a>,
        context: &Context,
    ) -> Result<Self, Undecided> {
        let update = plan.update;
        context.budget.spend(4 * update.old.spec.versions.len() as u64)?;
        let stored_as = listed_for.map_or_else(|| plan.stored_versions_behind(view), <[_]>::to_vec);
        let schema = |name| update.schema(Side::Old, name, context);
        let mut hidden = Vec::new();
        for stored in stored_as.iter().filter(|stored| **stored != view && update.version(Side::Old, view).is_some()) {
            let comparison = compare(schema(stored)?.place(), schema(view)?.place(), Scope::Shape, context);
            if comparison.is_cut_short {
                return Err(Undecided::Budget);
            }
            let losses = comparison.differences.into_iter().filter(|difference| difference.edit != Edit::Required);
            hidden.extend(losses.map(|difference| difference.path));
        }
        let misses_a_change = listed_for.is_none() && update.old.converts_by_webhook() && plan.changes_beyond(view);
        Ok(Self { stored_as, hidden, misses_a_change })
    }
}
