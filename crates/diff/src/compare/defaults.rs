//! Whether a default changes in effect.

use crd_guard_apiserver::object::normalize;
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::Cursor;
use crd_guard_model::schema::{Literal, Place, same_value};

use super::dependents;
use crate::edit::Edit;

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
    let dependent_rules = dependents::naming(roots, &cursor.path(), budget)?;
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
