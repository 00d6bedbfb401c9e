//! Whether a default changes in effect, and which CEL rules then see other objects.

use super::{Edit, Readers};
use crate::budget::{Budget, Undecided};
use crate::object::normalize;
use crate::path::{Segment, Trail};
use crate::schema::{Literal, Place, same_value};

/// The edit, if the default at `trail` changes what an object without the field gets.
pub fn compare(
    [old, new]: [Place; 2],
    roots: [Place; 2],
    trail: &Trail,
    budget: &Budget,
) -> Result<Option<Edit>, Undecided> {
    let (before, after) = (&old.node.keywords().default, &new.node.keywords().default);
    if before == after || has_same_effect(old, new, budget).unwrap_or(false) {
        return Ok(None);
    }
    let readers = if before.is_none() { readers(roots, trail, budget)? } else { None };
    let text = |place: Place| place.node.keywords().default.as_ref().map(|default| default.text().to_owned());
    Ok(Some(Edit::Default { before: text(old), after: text(new), readers }))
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
fn readers([mut old, mut new]: [Place; 2], trail: &Trail, budget: &Budget) -> Result<Option<Readers>, Undecided> {
    let path = trail.path();
    let Some(Segment::Field(name)) = path.segments().last() else { return Ok(None) };
    // CEL escapes the other characters.
    let stem = name.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
    let mut found: Option<Readers> = None;
    for (depth, segment) in path.segments().iter().enumerate() {
        let earlier = &old.node.keywords().rules;
        for rule in &new.node.keywords().rules {
            budget.spend(1 + rule.rule.len() as u64 / 8 + earlier.len() as u64 / 4)?;
            let mut words = rule.rule.split(|letter: char| !letter.is_ascii_alphanumeric());
            if words.any(|word| word == stem) && earlier.contains(rule) {
                found.get_or_insert(Readers { depth, rules: Vec::new() }).rules.push(rule.rule.to_string());
            }
        }
        let Some(inner) = old.enter(segment).zip(new.enter(segment)) else { break };
        (old, new) = inner;
    }
    Ok(found)
}
