//! Fields that a schema declares, but that no valid object can hold.

use crd_guard_apiserver::context::Context;
use crd_guard_model::path::{Path, Segment};
use crd_guard_model::schema::{Additional, Node, Place};

use crate::cel;

/// False proves nothing.
pub fn is_forbidden(mut place: Place, path: &Path, context: &Context) -> bool {
    for segment in path.segments() {
        let Some(inner) = place.enter(segment) else { return false };
        let excludes = |node: &&Node| match segment {
            Segment::Items => node.keywords().item_count.max == 0,
            Segment::Values => node.keywords().property_count.max == 0,
            Segment::Field(name) => node.keywords().property_count.max == 0 || excludes_field(node, name),
        };
        let by_rule = || matches!(segment, Segment::Field(name) if cel::rules_forbid(place, name, context));
        if place.conjuncts().iter().any(excludes) || by_rule() || rejects_all(inner.node) {
            return true;
        }
        place = inner;
    }
    false
}

fn excludes_field(node: &Node, name: &str) -> bool {
    let keywords = node.keywords();
    let only_requires = |test: &Node| *test == Node { required: vec![name.into()], ..Node::default() };
    let is_any_of_with = |not: &Node| {
        let members = &not.keywords().any_of;
        members.iter().any(only_requires)
            && not.branches().count() == members.len()
            && not.required.is_empty()
            && not.properties.is_empty()
    };
    let listed = keywords.choices.as_ref().and_then(|choices| choices.values().ok());
    keywords.not.as_deref().is_some_and(|not| only_requires(not) || is_any_of_with(not))
        || node.property(name).map_or(node.additional == Additional::Forbidden, rejects_all)
        || listed.is_some_and(|values| values.iter().all(|value| value.get(name).is_none()))
}

fn rejects_all(node: &Node) -> bool {
    let keywords = node.keywords();
    !node.nullable
        && (keywords.not.as_deref() == Some(&Node::default())
            || keywords.rules.iter().any(|rule| rule.rule.trim() == "false"))
}
