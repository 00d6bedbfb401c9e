//! With conversion None, a write keeps only what both its own version and the storage version declare.

use std::collections::BTreeSet;

use crd_guard_apiserver::context::Context;
use crd_guard_diff::compare::Scope;
use crd_guard_diff::edit::{Difference, Edit};
use crd_guard_diff::update::{Side, Update};
use crd_guard_model::budget::Undecided;
use crd_guard_model::crd::Version;
use crd_guard_model::path::Path;

use super::comparisons::{Comparisons, rule_for};
use crate::detail::Detail;
use crate::finding::Finding;
use crate::rule::Rule;

/// Adds the differences between versions that are new, and that no finding in `findings` already stands for.
pub fn find(update: &Update, context: &Context, findings: &mut Vec<Finding>) -> Result<(), Undecided> {
    let Some(storage) = update.new.storage_version().filter(|_| !update.new.converts_by_webhook()) else {
        return Ok(());
    };
    let said: BTreeSet<(Rule, Option<&str>, Path)> = (findings.iter())
        .filter_map(|finding| {
            let rule = rule_for(finding.edit()?);
            let version = update.version(Side::New, finding.version.as_deref()?)?;
            // A type that differs does so in both directions.
            let is_mutual = matches!(rule, Rule::TypeChanged | Rule::FieldTyped);
            let rule = if is_mutual { Rule::TypeChanged } else { rule };
            Some((rule, (!is_mutual).then_some(version.name.as_str()), finding.path.clone()?))
        })
        .collect();
    let mut search = Search {
        update,
        before: Comparisons::new(Scope::Shape, context),
        after: Comparisons::new(Scope::Shape, context),
    };
    // Whatever passes between two versions passes through storage, so each is compared with that one alone.
    for other in update.new.spec.versions.iter().filter(|version| version.served && !version.storage) {
        let mut retyped = BTreeSet::new();
        for (holder, writer) in [(storage, other), (other, storage)] {
            for Difference { path, edit } in search.new_differences(holder, writer)? {
                let rule = rule_for(&edit);
                let is_echo = match rule {
                    Rule::TypeChanged => said.contains(&(rule, None, path.clone())) || !retyped.insert(path.clone()),
                    Rule::RequiredAdded if !writer.served => true,
                    _ => said.contains(&(rule, Some(&writer.name), path.clone())),
                };
                if !is_echo {
                    let detail = Detail::Diverges { holder: holder.name.clone(), into_storage: writer.storage, edit };
                    let finding = Finding::new(Rule::VersionsDiverge, detail).in_version(&writer.name);
                    findings.push(Finding { path: Some(path), ..finding });
                }
            }
        }
    }
    Ok(())
}

struct Search<'s, 'a> {
    update: &'s Update<'a>,
    before: Comparisons<'s>,
    after: Comparisons<'s>,
}

impl Search<'_, '_> {
    fn new_differences(&mut self, holder: &Version, writer: &Version) -> Result<Vec<Difference>, Undecided> {
        let (update, context) = (self.update, self.after.context);
        let formerly =
            |version: &Version| update.version(Side::Old, &version.name).filter(|old| old.served || old.storage);
        let compared_before =
            formerly(holder).is_some() && formerly(writer).is_some() && !update.old.converts_by_webhook();
        let is_unchanged = |version| formerly(version).is_some_and(|old| old.has_same_schema_text(version));
        context.budget.spend(holder.schema_text().map_or(0, str::len) as u64 / 128)?;
        if holder.has_same_schema_text(writer) || (compared_before && is_unchanged(holder) && is_unchanged(writer)) {
            return Ok(Vec::new());
        }
        let differences = |comparisons: &mut Comparisons, side| {
            let (held, written) =
                (update.schema(side, &holder.name, context)?, update.schema(side, &writer.name, context)?);
            let comparison = comparisons.of(&held, &written);
            if comparison.is_cut_short { Err(Undecided::Budget) } else { Ok(comparison.differences.clone()) }
        };
        let mut found = differences(&mut self.after, Side::New)?;
        found.retain(|difference| !matches!(difference.edit, Edit::Typed(_)));
        if compared_before && !found.is_empty() {
            let known = differences(&mut self.before, Side::Old)?;
            let known: BTreeSet<_> = known.iter().map(|known| (rule_for(&known.edit), &known.path)).collect();
            found.retain(|difference| !known.contains(&(rule_for(&difference.edit), &difference.path)));
        }
        Ok(found)
    }
}
