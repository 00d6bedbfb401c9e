//! Names by which clients find a kind or select its objects.

use std::collections::BTreeSet;

use crd_guard_diff::update::{Side, Update};
use crd_guard_model::crd::{Names, Version};

use crate::detail::Detail;
use crate::finding::Finding;
use crate::rule::Rule;

pub fn removed(update: &Update) -> Vec<Finding> {
    let (was, now) = (&update.old.spec.names, &update.new.spec.names);
    let singular =
        |names: &Names| if names.singular.is_empty() { names.kind.to_lowercase() } else { names.singular.clone() };
    // kubectl takes any of these for the kind, so a name may move between them.
    let kept = BTreeSet::from_iter(now.short_names.iter().cloned().chain([
        singular(now),
        now.kind.to_lowercase(),
        now.plural.clone(),
    ]));
    let mut findings =
        Vec::from_iter(lost("spec.names.singular", [singular(was)], &kept).filter(|_| was.kind == now.kind));
    findings.extend(lost("spec.names.shortNames", was.short_names.clone(), &kept));
    findings.extend(lost("spec.names.categories", was.categories.clone(), &now.categories.iter().cloned().collect()));

    let paths =
        |version: &Version| Vec::from_iter(version.selectable_fields.iter().map(|field| field.json_path.clone()));
    for old in update.old.spec.versions.iter().filter(|old| old.served) {
        if let Some(new) = update.version(Side::New, &old.name).filter(|new| new.served) {
            let kept = paths(new).into_iter().collect();
            findings.extend(lost("selectableFields", paths(old), &kept).map(|finding| finding.in_version(&old.name)));
        }
    }
    findings
}

fn lost(
    field: &'static str,
    before: impl IntoIterator<Item = String>,
    kept: &BTreeSet<String>,
) -> impl Iterator<Item = Finding> {
    let gone = before.into_iter().filter(|name| !kept.contains(name));
    gone.map(move |name| Finding::new(Rule::NameRemoved, Detail::Field { field, before: Some(name), after: None }))
}
