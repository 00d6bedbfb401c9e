//! The rules: what each change to a CRD means.

mod comparisons;
mod divergence;
mod lifecycle;
mod pruning;
mod schemas;

pub use lifecycle::migration_record;

use crate::change::Change;
use crate::finding::Finding;
use crate::rule::Rule;
use crd_guard_apiserver::context::Context;
use crd_guard_diff::update::Update;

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
