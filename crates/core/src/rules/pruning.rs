//! Rules on `spec.preserveUnknownFields`, the flag that CRDs inherit from apiextensions.k8s.io/v1beta1.

use crd_guard_diff::update::Update;
use crd_guard_model::crd::Crd;
use crd_guard_model::path::{Cursor, Path};
use crd_guard_model::schema::Node;

use crate::detail::{Detail, PreserveCause, Unchecked};
use crate::finding::Finding;
use crate::rule::Rule;

pub fn refusals(old: Option<&Crd>, new: &Crd) -> Vec<Finding> {
    if !new.spec.preserve_unknown_fields {
        return Vec::new();
    }
    let legacy = old.filter(|old| old.spec.preserve_unknown_fields);
    let cause = match (old, legacy) {
        (None, _) if !new.written_as_v1beta1 => Some(PreserveCause::Created),
        (Some(_), None) if !new.written_as_v1beta1 => Some(PreserveCause::TurnedOn),
        _ if new.converts_by_webhook() && !legacy.is_some_and(Crd::converts_by_webhook) => Some(PreserveCause::Webhook),
        _ => None,
    };
    let flag = cause.map(|cause| Finding::new(Rule::PreserveUnknownFields, Detail::PreserveUnknown(cause)));
    let defaults = defaults(new).filter(|_| legacy.and_then(defaults).is_none());
    flag.into_iter().chain(defaults).collect()
}

pub fn enabled(update: &Update) -> Option<Finding> {
    let is_enabled = update.old.spec.preserve_unknown_fields && !update.new.spec.preserve_unknown_fields;
    is_enabled.then(|| Finding::new(Rule::PruningEnabled, Detail::PruningEnabled))
}

pub fn on_audit(crd: &Crd) -> Option<Finding> {
    crd.spec.preserve_unknown_fields.then(|| Finding::new(Rule::PruningOff, Detail::PruningOff))
}

#[derive(Default)]
struct Defaults {
    first: Option<Path>,
    count: usize,
    is_partly_unread: bool,
}

/// One finding for all of a CRD's defaults, since one fix clears them all.
fn defaults(crd: &Crd) -> Option<Finding> {
    let mut found = Defaults::default();
    let mut first_version = None;
    for version in &crd.spec.versions {
        let may_have_one = |text: &&str| text.contains("\"default\"") || text.contains("\\u");
        match version.schema_text().filter(may_have_one).map(Node::parse) {
            Some(Ok(root)) => found.scan(&root, &Cursor::Root),
            Some(Err(_)) => found.is_partly_unread = true,
            None => {}
        }
        first_version = first_version.or(found.first.as_ref().map(|_| &version.name));
    }
    let Some(version) = first_version else {
        return found.is_partly_unread.then(|| Finding::unchecked(Unchecked::Defaults));
    };
    let finding = Finding::new(Rule::DefaultsWithoutPruning, Detail::Defaults { count: found.count });
    Some(Finding { path: found.first, ..finding.in_version(version) })
}

impl Defaults {
    fn scan(&mut self, node: &Node, cursor: &Cursor) {
        if node.has_default() {
            self.count += 1;
            self.first.get_or_insert_with(|| cursor.path());
        }
        let hides_default = |text: &str| text.contains("\"default\"");
        self.is_partly_unread |=
            node.keywords().opaque.iter().any(|(name, value)| name == Node::TOO_DEEP && hides_default(value.text()));
        for (name, child) in &node.properties {
            self.scan(child, &Cursor::Field(cursor, name));
        }
        if let Some(items) = &node.items {
            self.scan(items, &Cursor::Item(cursor, 0));
        }
        if let Some(values) = node.values() {
            self.scan(values, &Cursor::Values(cursor));
        }
        node.branches().for_each(|member| self.scan(member, cursor));
    }
}
