//! The fields of one object that it newly has, or newly may lack.

use crd_guard_apiserver::context::Context;
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::Cursor;
use crd_guard_model::schema::{Node, Place};

use super::{dependents, unappliable};
use crate::edit::{DependentRules, Difference, Edit};

type Found = Result<Vec<Difference>, Undecided>;

fn new_default(node: &Node, cursor: &Cursor, dependent_rules: Option<DependentRules>) -> Difference {
    let after = node.keywords().default.as_ref().map(|default| default.text().to_owned());
    Difference { path: cursor.path(), edit: Edit::Default { before: None, after, dependent_rules } }
}

/// A new field is harmless, unless it cannot be applied, or its default takes an object out of an enum.
pub fn added([old, new]: [Place; 2], is_in_enum: bool, cursor: &Cursor, budget: &Budget) -> Found {
    let (was, now) = (&old.node.properties, &new.node.properties);
    let mut found = Vec::new();
    if was.iter().map(|(name, _)| name).eq(now.iter().map(|(name, _)| name)) {
        return Ok(found);
    }
    for (name, node) in now.iter().filter(|(name, _)| old.node.property(name).is_none()) {
        let cursor = Cursor::Field(cursor, name);
        if node.has_default() && is_in_enum && old.field(name).is_none() {
            budget.spend(cursor.cost())?;
            found.push(new_default(node, &cursor, None));
        }
        let unappliable = unappliable::first_within(node, &cursor, budget)?;
        found.extend(unappliable.map(|path| Difference { path, edit: Edit::Unappliable }));
    }
    Ok(found)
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
