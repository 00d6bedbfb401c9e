//! Finds the fields of an object that a rewrite does not leave as they are.

use std::collections::BTreeSet;

use crd_guard_model::schema::same_value;
use serde_json::Value;

/// Paths such as `.spec.ports[*].name`.
pub type Paths = BTreeSet<String>;

/// What `before` holds and `after` lacks, or holds with another value.
pub fn lost_or_changed(before: &Value, after: &Value) -> Paths {
    let mut paths = Paths::new();
    if before != after {
        compare(before, after, "", &mut paths);
    }
    paths
}

fn compare(before: &Value, after: &Value, path: &str, paths: &mut Paths) {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            for (name, value) in before {
                let path = format!("{path}.{name}");
                match after.get(name) {
                    Some(kept) => compare(value, kept, &path, paths),
                    None => paths.extend([path]),
                }
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() <= after.len() => {
            let path = format!("{path}[*]");
            before.iter().zip(after).for_each(|(item, kept)| compare(item, kept, &path, paths));
        }
        _ if same_value(before, after) => {}
        _ => paths.extend([path.to_owned()]),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lost(before: Value, after: Value) -> Vec<String> {
        lost_or_changed(&before, &after).into_iter().collect()
    }

    #[test]
    fn names_the_outermost_field_that_is_gone_or_changed() {
        let before = json!({"a": {"b": {"c": 1}}, "list": [{"x": 1, "y": 1}, {"y": 2}], "n": null, "s": "old"});
        let after = json!({"a": {}, "list": [{"x": 1}, {}], "s": "new"});
        assert_eq!(lost(before, after), [".a.b", ".list[*].y", ".n", ".s"]);
        assert_eq!(lost(json!({"list": [1, 2]}), json!({"list": [1]})), [".list"]);
    }

    #[test]
    fn what_is_only_added_is_no_loss() {
        assert!(
            lost(json!({"a": {}, "list": [{}], "n": 1}), json!({"a": {"b": 1}, "list": [{"c": 1}, 2], "n": 1.0}))
                .is_empty()
        );
    }
}
