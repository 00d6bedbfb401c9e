//! The fields behind the scale subresource, which are checked on every write and never ratcheted.

use crd_guard_model::crd::Scale;
use crd_guard_model::path::Step;
use serde_json::Value;

use super::fault::{Fault, FaultKind};

pub fn faults(scale: &Scale, object: &Value) -> impl Iterator<Item = Fault> {
    scale.fields().filter(|(names, is_count)| !is_valid_for_scale(object, names, *is_count)).map(|(names, _)| Fault {
        at: names.into_iter().map(|name| Step::Field(name.into())).collect(),
        kind: FaultKind::Scale,
    })
}

/// Whether the field that `names` lead to, if it is there, is a count of replicas or else a label selector.
pub fn is_valid_for_scale(value: &Value, names: &[&str], is_count: bool) -> bool {
    match (names.split_first(), value) {
        (None, _) if !is_count => value.is_string(),
        (None, _) => {
            value.as_f64().is_some_and(|count| count.fract() == 0.0 && (0.0..=i32::MAX.into()).contains(&count))
        }
        (Some((name, rest)), Value::Object(fields)) => {
            fields.get(*name).is_none_or(|field| is_valid_for_scale(field, rest, is_count))
        }
        (Some(_), _) => value.is_null(),
    }
}
