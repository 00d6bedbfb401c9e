//! The fields of one object that it newly has, or newly may lack.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::{all_rules, normalize, validate};
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::{Cursor, Segment};
use crd_guard_model::schema::{Count, Node, Place};

use super::{dependents, unappliable};
use crate::edit::{DependentRules, Difference, Edit};

type Found = Result<Vec<Difference>, Undecided>;

fn new_default(node: &Node, cursor: &Cursor, dependent_rules: Option<DependentRules>) -> Difference {
    let after = node.keywords().default.as_ref().map(|default| default.text().to_owned());
    Difference { path: cursor.path(), edit: Edit::Default { before: None, after, dependent_rules } }
}

/// A new field is harmless, unless it cannot be applied, or its default can make an object invalid.
pub fn added([old, new]: [Place; 2], root: Place, cursor: &Cursor, context: &Context) -> Found {
    let budget = &context.budget;
    let (was, now) = (&old.node.properties, &new.node.properties);
    let mut found = Vec::new();
    if was.iter().map(|(name, _)| name).eq(now.iter().map(|(name, _)| name)) {
        return Ok(found);
    }
    for (name, node) in now.iter().filter(|(name, _)| old.node.property(name).is_none()) {
        let cursor = Cursor::Field(cursor, name);
        if node.has_default() && old.field(name).is_none() {
            budget.spend(2 * cursor.cost())?;
            let is_invalid = new.field(name).is_some_and(|field| is_invalid_once_defaulted(field, context) == Ok(true));
            if is_invalid || notices(root.node, cursor.path().segments(), false, budget)? {
                found.push(new_default(node, &cursor, None));
            }
        }
        let unappliable = unappliable::first_within(node, &cursor, budget)?;
        found.extend(unappliable.map(|path| Difference { path, edit: Edit::Unappliable }));
    }
    Ok(found)
}

/// The API server checks a default as it is written, and not with the defaults of its own fields.
fn is_invalid_once_defaulted(place: Place, context: &Context) -> Result<bool, Undecided> {
    let Some(default) = &place.node.keywords().default else { return Ok(false) };
    context.budget.spend(default.text().len() as u64)?;
    let written = default.value()?;
    let mut defaulted = written.clone();
    normalize(place, &mut defaulted, &context.budget)?;
    let is_valid =
        |value| validate(place, value, Some(value), &all_rules, context).map(|found| found.faults.is_empty());
    Ok(defaulted != *written && is_valid(written)? && !is_valid(&defaulted)?)
}

/// Whether something at or below `node` can tell that the field at `path` is there, without declaring it.
fn notices(node: &Node, path: &[Segment], is_in_junctor: bool, budget: &Budget) -> Result<bool, Undecided> {
    let keywords = node.keywords();
    budget.spend(2 + keywords.rules.iter().map(|rule| rule.rule.len() as u64 / 16).sum::<u64>())?;
    let (child, rest) = match path {
        [] => return Ok(is_in_junctor),
        // `narrowing` judges the counts of the object's own schema.
        [Segment::Field(name)] if is_in_junctor && (node.requires(name) || keywords.property_count != Count::ANY) => {
            return Ok(true);
        }
        [Segment::Field(name), rest @ ..] => (node.property(name), rest),
        [Segment::Items, rest @ ..] => (node.items.as_deref(), rest),
        [Segment::Values, rest @ ..] => (node.values(), rest),
    };
    if keywords.choices.is_some() || keywords.rules.iter().any(|rule| rule.rule.contains("dyn(")) {
        return Ok(true);
    }
    for member in node.branches() {
        if notices(member, path, true, budget)? {
            return Ok(true);
        }
    }
    child.map_or(Ok(false), |child| notices(child, rest, is_in_junctor, budget))
}

pub fn optional([old, new]: [Place; 2], cursor: &Cursor, budget: &Budget) -> Found {
    let mut found = Vec::new();
    if old.node.required == new.node.required {
        return Ok(found);
    }
    for name in old.node.required.iter().filter(|name| !new.node.requires(name)) {
        budget.spend(cursor.cost() + 4 * new.conjuncts().len() as u64)?;
        if !new.always_has(name) && new.field(name).is_some_and(|field| !field.node.has_default()) {
            found.push(Difference { path: Cursor::Field(cursor, name).path(), edit: Edit::Optional });
        }
    }
    Ok(found)
}

pub fn write_only_defaults(
    [stored, written]: [Place; 2],
    roots: [Place; 2],
    cursor: &Cursor,
    context: &Context,
) -> Found {
    let mut found = Vec::new();
    for (name, node) in written.node.properties.iter().filter(|(_, node)| node.has_default()) {
        let cursor = Cursor::Field(cursor, name);
        if !stored.node.property(name).is_some_and(Node::has_default) {
            context.budget.spend(cursor.cost())?;
            let rules = dependents::comparing_with_old(roots, &cursor.path(), context)?;
            found.extend(rules.map(|rules| new_default(node, &cursor, Some(rules))));
        }
    }
    Ok(found)
}
