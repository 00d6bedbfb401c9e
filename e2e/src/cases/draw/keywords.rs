//! The words of a schema that several files draw with.

use serde_json::{Value, json};

pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const LIST_TYPE: &str = "x-kubernetes-list-type";
pub const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub const MAP_TYPE: &str = "x-kubernetes-map-type";
pub const RULES: &str = "x-kubernetes-validations";
pub const VALUES: &str = "additionalProperties";

/// Few, so that a newly declared field often meets free-form data of that name.
pub const FIELDS: [&str; 6] = ["a", "b", "c", "d", "replicas", "selector"];

/// The `type`, `int-or-string`, or nothing.
pub fn type_of(schema: &Value) -> &str {
    if schema[INT_OR_STRING] == true { "int-or-string" } else { schema["type"].as_str().unwrap_or_default() }
}

pub fn is_scalar(schema: &Value) -> bool {
    !matches!(type_of(schema), "object" | "array" | "")
}

/// Adds to a list that may be absent.
pub fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(list) if list.contains(&item) => {}
        Some(list) => list.push(item),
        None => *list = json!([item]),
    }
}
