//! A read shows defaults that etcd may not hold. They are stored only by the object's next write.

use crd_guard_apiserver::object::normalize;
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::schema::{Place, same_value};
use serde_json::{Map, Value};

/// Whether `value` is what an object gets that has nothing at `place`.
pub fn is_default(place: Place, value: &Value, budget: &Budget) -> Result<bool, Undecided> {
    let Some(default) = &place.node.keywords().default else { return Ok(false) };
    budget.spend(4 + default.text().len() as u64)?;
    let mut default = default.value()?.clone();
    normalize(place, &mut default, budget)?;
    Ok(same_value(&default, value))
}

/// Removes each value that equals its default, unless a manager owns it and so has written it. `owned` holds the
/// `fieldsV1` of the object's `managedFields`. Returns whether anything was removed.
pub fn remove_unwritten(place: Place, value: &mut Value, owned: &[&Value], budget: &Budget) -> Result<bool, Undecided> {
    budget.spend(2 + owned.len() as u64)?;
    let mut is_changed = false;
    match value {
        Value::Object(fields) if place.is_declared() => {
            let mut unwritten = Vec::new();
            for (name, field) in fields.iter_mut() {
                let Some(inner) = place.field(name) else { continue };
                let owned = Vec::from_iter(owned.iter().filter_map(|set| set.get(format!("f:{name}"))));
                if owned.is_empty() && place.node.property(name).is_some() && is_default(inner, field, budget)? {
                    unwritten.push(name.clone());
                } else {
                    is_changed |= remove_unwritten(inner, field, &owned, budget)?;
                }
            }
            for name in unwritten {
                is_changed |= fields.remove(&name).is_some();
            }
        }
        Value::Array(items) if place.is_declared() => {
            let entries = owned.iter().filter_map(|set| set.as_object()).flatten();
            let keyed =
                entries.filter_map(|(key, set)| Some((serde_json::from_str(key.strip_prefix("k:")?).ok()?, set)));
            let keyed: Vec<(Map<String, Value>, _)> = keyed.collect();
            for item in items {
                budget.spend(4 * keyed.len() as u64)?;
                let is_of_item = |keys: &Map<_, _>| keys.iter().all(|(name, key)| item.get(name) == Some(key));
                let owned = Vec::from_iter(keyed.iter().filter(|(keys, _)| is_of_item(keys)).map(|(_, set)| *set));
                is_changed |= remove_unwritten(place.items(), item, &owned, budget)?;
            }
        }
        _ => {}
    }
    Ok(is_changed)
}
