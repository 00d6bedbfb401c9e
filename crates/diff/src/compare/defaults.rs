//! Whether a default changes in effect, and which CEL rules then see other objects.

use crd_guard_apiserver::object::normalize;
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::{Cursor, Segment};
use crd_guard_model::schema::{Literal, Place, same_value};

use crate::edit::{DependentRules, Edit};

/// The edit, if the default at `cursor` changes what an object without the field gets.
pub fn compare(
    [old, new]: [Place; 2],
    roots: [Place; 2],
    cursor: &Cursor,
    budget: &Budget,
) -> Result<Option<Edit>, Undecided> {
    let (before, after) = (&old.node.keywords().default, &new.node.keywords().default);
    if before == after || has_same_effect(old, new, budget).unwrap_or(false) {
        return Ok(None);
    }
    let dependent_rules = if before.is_none() { dependent_rules(roots, cursor, budget)? } else { None };
    let text = |place: Place| place.node.keywords().default.as_ref().map(|default| default.text().to_owned());
    Ok(Some(Edit::Default { before: text(old), after: text(new), dependent_rules }))
}

/// A default is itself pruned and defaulted, so it may spell out its fields' own defaults or leave them out.
fn has_same_effect(old: Place, new: Place, budget: &Budget) -> Result<bool, Undecided> {
    let (Some(before), Some(after)) = (&old.node.keywords().default, &new.node.keywords().default) else {
        return Ok(false);
    };
    budget.spend(2 * (before.text().len() + after.text().len()) as u64)?;
    let completed = |default: &Literal, place| {
        let mut value = default.value()?.clone();
        normalize(place, &mut value, budget).map(|_| value)
    };
    let now = completed(after, new)?;
    Ok(same_value(&completed(before, old)?, &now) || same_value(&completed(before, new)?, &now))
}

/// The rules above the field that stay as they were, and name it. A changed rule has a finding of its own.
fn dependent_rules(
    [mut old, mut new]: [Place; 2],
    cursor: &Cursor,
    budget: &Budget,
) -> Result<Option<DependentRules>, Undecided> {
    let path = cursor.path();
    let Some(Segment::Field(name)) = path.segments().last() else { return Ok(None) };
    // CEL escapes the other characters.
    let stem = name.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
    let mut found: Option<DependentRules> = None;
    for (depth, segment) in path.segments().iter().enumerate() {
        let earlier = &old.node.keywords().rules;
        for rule in &new.node.keywords().rules {
            budget.spend(1 + rule.rule.len() as u64 / 8 + earlier.len() as u64 / 4)?;
            let mut words = rule.rule.split(|letter: char| !letter.is_ascii_alphanumeric());
            if words.any(|word| word == stem) && earlier.contains(rule) {
                found.get_or_insert(DependentRules { depth, rules: Vec::new() }).rules.push(rule.rule.to_string());
            }
        }
        let Some(inner) = old.enter(segment).zip(new.enter(segment)) else { break };
        (old, new) = inner;
    }
    Ok(found)
}
