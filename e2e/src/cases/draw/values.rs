//! Values that follow a schema. A few do not, and the API server then refuses their object.

use serde_json::{Map, Value, json};

use super::dice::Dice;
use super::keywords::{EMBEDDED, FIELDS, LIST_KEYS, LIST_TYPE, PRESERVE, VALUES, type_of};
use crate::cases::case::{entries, items};

pub fn value(dice: &mut Dice, schema: &Value) -> Value {
    if schema["nullable"] == true && dice.percent(45) { Value::Null } else { not_null(dice, schema) }
}

pub fn not_null(dice: &mut Dice, schema: &Value) -> Value {
    match type_of(schema) {
        "object" => object(dice, schema),
        "array" => list(dice, schema),
        "" => free_form(dice, 1),
        _ => dice.pick(items(&scalars(schema)).iter().filter(|value| is_within(value, schema)).cloned()),
    }
}

fn scalars(schema: &Value) -> Value {
    match (type_of(schema), schema["format"].as_str().unwrap_or_default()) {
        _ if schema["enum"].is_array() => schema["enum"].clone(),
        ("string", "duration") => json!(["90s", "5m", "1h"]),
        ("string", "date-time") => json!(["2024-02-29T10:00:00Z", "2021-01-01T12:00:00+05:00"]),
        ("string", "date") => json!(["2024-02-29", "1999-12-31"]),
        ("string", "byte") => json!(["YQ==", "YWJjZA=="]),
        ("string", "ipv4") => json!(["10.0.0.1", "192.0.2.7"]),
        ("string", _) if schema["pattern"].is_string() => json!(["a", "ab", "abc"]),
        ("string", _) => json!(["", "a", "b", "abc", "7", "A-1", "é", "90s", "2024-02-29T10:00:00Z"]),
        ("integer", "int64") => json!([0, 5, 1_u64 << 40]),
        ("integer", _) => json!([-1, 0, 1, 2, 3, 7, 100]),
        ("number", _) => json!([-2.5, 0.5, 1.5, 2, 10]),
        ("boolean", _) => json!([true, false]),
        _ => json!([1, 8080, "50%", "http"]),
    }
}

fn is_within(value: &Value, schema: &Value) -> bool {
    let (size, low, high) = match value.as_str() {
        Some(text) => (Some(text.chars().count() as f64), "minLength", "maxLength"),
        None => (value.as_f64(), "minimum", "maximum"),
    };
    size.is_none_or(|size| {
        schema[low].as_f64().is_none_or(|low| low <= size) && schema[high].as_f64().is_none_or(|high| size <= high)
    })
}

fn object(dice: &mut Dice, schema: &Value) -> Value {
    let mut object = json!({});
    let is_embedded = schema[EMBEDDED] == true;
    if is_embedded || schema["properties"]["kind"].is_object() {
        object = resource(dice, is_embedded);
    } else if schema[PRESERVE] == true && dice.percent(85) {
        object = if dice.percent(20) { resource(dice, false) } else { free_form_object(dice, 1) };
    }
    if schema[VALUES].is_object() && dice.percent(90) {
        for key in dice.some(3, FIELDS) {
            object[key] = value(dice, &schema[VALUES]);
        }
    }
    for (name, field) in entries(&schema["properties"]) {
        if matches!(name.as_str(), "apiVersion" | "kind" | "metadata") {
            continue;
        }
        let chance = if field.get("default").is_some() { 40 } else { 80 };
        if items(&schema["required"]).contains(&json!(name)) || object.get(name).is_some() || dice.percent(chance) {
            object[name] = value(dice, field);
        }
    }
    object
}

/// Unless it is `valid`, its metadata may be what only free-form data can hold.
fn resource(dice: &mut Dice, valid: bool) -> Value {
    let metadata = if valid || dice.percent(40) {
        json!([{"name": "inner"}, {"name": "inner", "labels": {"a": "b"}}, {"annotations": {"a": "b"}}])
    } else {
        json!([{"name": "inner", "owner": "a"}, {"labels": {"a": 1}}, {"labels": {"a": "{{ .Name }}"}}, {"name": "a/b"}])
    };
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": dice.one_of(metadata), "data": {"a": "b"}})
}

fn list(dice: &mut Dice, schema: &Value) -> Value {
    let identity = |item: &Value| match items(&schema[LIST_KEYS]) {
        [] => item.clone(),
        keys => keys.iter().filter_map(|key| item.get(key.as_str()?).cloned()).collect(),
    };
    let is_unique = schema[LIST_TYPE] == "set" || schema[LIST_TYPE] == "map";
    let mut list: Vec<Value> = Vec::new();
    for _ in 0..dice.pick([0, 1, 2, 2, 3, 3]) {
        let repeated = list.last().filter(|_| dice.percent(20)).cloned();
        let item = repeated.unwrap_or_else(|| value(dice, &schema["items"]));
        if !is_unique || list.iter().all(|other| identity(other) != identity(&item)) {
            list.push(item);
        }
    }
    list.into()
}

fn free_form(dice: &mut Dice, depth: usize) -> Value {
    if depth > 0 && dice.percent(35) {
        return free_form_object(dice, depth - 1);
    }
    dice.one_of(json!(["a", "abc", "7", 1, 7, 1.5, true, null, ["a", "a"], [{"a": 1}], {}]))
}

fn free_form_object(dice: &mut Dice, depth: usize) -> Value {
    let fields = dice.some(3, FIELDS).into_iter().map(|key| (key.to_owned(), free_form(dice, depth)));
    Map::from_iter(fields).into()
}
