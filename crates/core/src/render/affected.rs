//! What a finding means for the stored objects. They are named, never quoted.

use crd_guard_diff::edit::Edit;
use crd_guard_model::quote;

use super::words::few;
use crate::finding::{Affected, Finding};
use crate::rule::Rule;

const NAMES_SHOWN: usize = 3;

pub fn sentence(finding: &Finding, affected: &Affected) -> String {
    let Affected { count, total, harmed, kind, .. } = affected;
    let kind = quote::brief(kind, 63);
    let source = if affected.is_cached { " (cached list)" } else { "" };
    let objects = format!("{kind} object{}", if *total == 1 { "" } else { "s" });
    if *total == 0 {
        return format!("No {kind} objects are stored{source}");
    }
    if *count == 0 {
        return format!("0 of {total} {objects} affected{source}");
    }
    let outcome = match (finding.rule, finding.edit()) {
        (Rule::CrdDeleted, _) => "would be destroyed".into(),
        (Rule::PruningEnabled, _) | (_, Some(Edit::Dropped | Edit::Closed)) => "would lose data".into(),
        (_, Some(Edit::Required)) => "would lack it".into(),
        (_, Some(Edit::Default { .. })) if *harmed > 0 => format!("would change, {harmed} of them frozen"),
        (_, Some(Edit::Default { .. })) => "would change".into(),
        (_, Some(Edit::Merge { .. })) => "would hold duplicates".into(),
        (_, Some(Edit::RulesAdded(_))) if harmed == count => "would be frozen".into(),
        (_, Some(Edit::RulesAdded(_))) if *harmed > 0 => format!("would fail it, {harmed} of them frozen"),
        (_, Some(Edit::RulesAdded(_))) => "would fail it".into(),
        (_, Some(_)) => "would not fit".into(),
        (_, None) => "would be affected".into(),
    };
    let at_least = if affected.is_complete { "" } else { "At least " };
    let names = few(affected.names.iter().map(|name| quote::brief(name, 80)), NAMES_SHOWN, *count);
    format!("{at_least}{count} of {total} {objects} {outcome}{source}: {names}")
}
