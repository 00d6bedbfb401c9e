//! What the two groups of schema rules share: comparisons, and the rule for each kind of edit.

use std::collections::BTreeMap;

use crd_guard_apiserver::context::Context;
use crd_guard_diff::compare::{Comparison, Scope, compare};
use crd_guard_diff::edit::Edit;
use crd_guard_model::crd::VersionSchema;

use crate::rule::Rule;

/// Remembers comparisons, as versions often share their schemas.
pub struct Comparisons<'c> {
    pub context: &'c Context,
    scope: Scope,
    known: BTreeMap<(usize, usize), Comparison>,
}

impl<'c> Comparisons<'c> {
    pub fn new(scope: Scope, context: &'c Context) -> Self {
        Self { context, scope, known: BTreeMap::new() }
    }

    pub fn of(&mut self, old: &VersionSchema, new: &VersionSchema) -> &Comparison {
        let key = (old.identity(), new.identity());
        let is_known = self.known.contains_key(&key);
        let comparison =
            self.known.entry(key).or_insert_with(|| compare(old.place(), new.place(), self.scope, self.context));
        if is_known && self.context.budget.spend(comparison.reporting_steps).is_err() {
            *comparison = Comparison { is_cut_short: true, ..Comparison::default() };
        }
        comparison
    }
}

pub fn rule_for(edit: &Edit) -> Rule {
    match edit {
        Edit::Dropped | Edit::Closed => Rule::FieldPruned,
        Edit::Retyped { .. } => Rule::TypeChanged,
        Edit::Typed(_) => Rule::FieldTyped,
        Edit::Required => Rule::RequiredAdded,
        Edit::Narrowed(_) => Rule::ValidationTightened,
        Edit::Unappliable => Rule::ApplyBroken,
        Edit::EnumWidened(_) => Rule::EnumWidened,
        Edit::Optional => Rule::RequiredRemoved,
        Edit::RulesAdded(_) | Edit::RulesRetyped(_) => Rule::CelTightened,
        Edit::Default { .. } => Rule::DefaultChanged,
        Edit::Merge { .. } => Rule::MergeStrategyChanged,
        Edit::Undecided { .. } => Rule::Unchecked,
    }
}

pub fn is_null_lost(edit: &Edit) -> bool {
    matches!(edit, Edit::Narrowed(limits) if limits.iter().any(|limit| limit.keyword == "nullable"))
}
