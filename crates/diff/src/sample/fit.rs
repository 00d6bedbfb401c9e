//! Which values the keywords at one place allow.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::limits;
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{Count, Node, Place, Types};
use serde_json::Value;

/// The range that all of `place`'s conjuncts allow for one kind of count.
pub fn count_range(place: Place, of: impl Fn(&Node) -> Count) -> Count {
    place.conjuncts().into_iter().fold(Count::ANY, |range, node| range.intersect(of(node)))
}

/// Whether the keywords at `place` itself allow `value`.
pub fn fits(place: Place, value: &Value, context: &Context) -> Result<bool, Undecided> {
    if !value.is_null() && !place.types().overlaps(Types::of(value)) {
        return Ok(false);
    }
    for node in place.conjuncts() {
        if !limits::has_type(node, value) || limits::broken(node, value, context)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Every value that `place` allows, if an enum or its type makes them few.
pub fn all_values(place: Place, context: &Context) -> Result<Option<Vec<Value>>, Undecided> {
    let listed = match place.conjuncts().iter().find_map(|node| node.keywords().choices.as_ref()) {
        Some(choices) => {
            context.budget.spend(choices.text().len() as u64)?;
            choices.values()?
        }
        None if place.types() == Types::BOOLEAN => &[Value::Bool(true), Value::Bool(false)],
        None => return Ok(None),
    };
    keep_fitting(place, listed.iter().cloned(), usize::MAX, context).map(Some)
}

pub fn keep_fitting(
    place: Place,
    values: impl IntoIterator<Item = Value>,
    most: usize,
    context: &Context,
) -> Result<Vec<Value>, Undecided> {
    let mut fitting = Vec::new();
    for value in values {
        context.budget.spend(8)?;
        if fitting.len() >= most {
            break;
        }
        if fits(place, &value, context)? {
            fitting.push(value);
        }
    }
    Ok(fitting)
}
