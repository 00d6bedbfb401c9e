//! Structural schemas.

use serde_json::{Value, json};

use super::dice::Dice;
use super::keywords::{
    EMBEDDED, FIELDS, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE, RULES, VALUES, is_scalar, push,
};
use super::values;

pub fn root(dice: &mut Dice) -> Value {
    let mut root = json!({"type": "object", "properties": {"spec": object(dice, 2, 4)}});
    if dice.percent(60) {
        root["properties"]["status"] = if dice.percent(15) { free_form() } else { object(dice, 1, 2) };
    }
    if dice.percent(12) {
        root["properties"]["data"] = field(dice, 1);
    }
    if dice.percent(40) {
        root["properties"]["metadata"] = json!({"type": "object"});
    }
    if dice.percent(15) {
        root["required"] = json!(["spec"]);
    }
    if dice.percent(6) {
        root[PRESERVE] = json!(true);
    }
    if dice.percent(12) {
        root["properties"]["spec"][RULES] = json!([{"rule": "self == oldSelf"}]);
    }
    root
}

pub fn scalar(dice: &mut Dice) -> Value {
    let format = dice.pick(["duration", "date-time", "date", "byte", "ipv4"]);
    dice.one_of(json!([
        {"type": "string"},
        {"type": "string"},
        {"type": "string", "maxLength": 32},
        {"type": "string", "minLength": 1, "maxLength": 8},
        {"type": "string", "enum": ["a", "b", "abc"]},
        {"type": "string", "pattern": "^[a-z]+$"},
        {"type": "string", "format": format},
        {"type": "string", "format": format},
        {"type": "integer"},
        {"type": "integer"},
        {"type": "integer", "format": "int32"},
        {"type": "integer", "format": "int64"},
        {"type": "integer", "minimum": 0, "maximum": 100},
        {"type": "integer", "enum": [1, 2, 3]},
        {"type": "number"},
        {"type": "number", "minimum": 0},
        {"type": "boolean"},
        {INT_OR_STRING: true},
        {INT_OR_STRING: true, "anyOf": [{"type": "integer"}, {"type": "string"}]},
    ]))
}

fn free_form() -> Value {
    json!({"type": "object", PRESERVE: true})
}

/// Of any type, with up to `depth` levels below it.
pub fn field(dice: &mut Dice, depth: usize) -> Value {
    let mut schema = match dice.below(if depth == 0 { 11 } else { 22 }) {
        0..=8 => scalar(dice),
        9 => free_form(),
        10 => dice.pick([free_form(), json!({PRESERVE: true})]),
        11..=13 => object(dice, depth - 1, 3),
        14 | 15 => json!({"type": "object", VALUES: field(dice, depth - 1)}),
        16..=19 => list(dice, depth - 1),
        _ => resource(dice),
    };
    if dice.percent(12) {
        schema["nullable"] = json!(true);
    }
    schema
}

fn object(dice: &mut Dice, depth: usize, most: usize) -> Value {
    let mut schema = json!({"type": "object"});
    for name in dice.some(most, FIELDS) {
        let mut field = field(dice, depth);
        if is_scalar(&field) && dice.percent(22) {
            field["default"] = values::not_null(dice, &field);
        }
        if is_scalar(&field) && depth == 2 && dice.percent(6) {
            field[RULES] = json!([{"rule": "self == oldSelf"}]);
        }
        if dice.percent(15) {
            push(&mut schema["required"], json!(name));
        }
        schema["properties"][name] = field;
    }
    match dice.below(16) {
        0 | 1 => schema[PRESERVE] = json!(true),
        2 => schema[MAP_TYPE] = json!("atomic"),
        _ => {}
    }
    schema
}

fn list(dice: &mut Dice, depth: usize) -> Value {
    let mut keyed = object(dice, depth, 2);
    keyed["properties"]["name"] = json!({"type": "string", "maxLength": 32});
    push(&mut keyed["required"], json!("name"));
    let mut list = match dice.below(7) {
        0 => json!({"items": scalar(dice), LIST_TYPE: "set"}),
        1 | 2 => json!({"items": keyed, LIST_TYPE: "map", LIST_KEYS: ["name"]}),
        3 => json!({"items": keyed}),
        4 => json!({"items": scalar(dice), LIST_TYPE: "atomic"}),
        _ => json!({"items": field(dice, depth)}),
    };
    list["type"] = json!("array");
    if dice.percent(60) {
        list["maxItems"] = json!(8);
    }
    list
}

/// Holds a Kubernetes object, whether or not it is marked as embedded.
fn resource(dice: &mut Dice) -> Value {
    let text = json!({"type": "string"});
    let data = json!({"type": "object", VALUES: text});
    let metadata = json!({"type": "object", "properties": {"name": text, "labels": data}});
    dice.one_of(json!([
        {"type": "object", EMBEDDED: true, PRESERVE: true},
        {"type": "object", EMBEDDED: true, "properties": {"data": data}},
        {"type": "object", PRESERVE: true, "required": ["apiVersion", "kind"], "properties": {"apiVersion": text, "kind": text}},
        {"type": "object", "properties": {"apiVersion": text, "kind": text, "metadata": metadata, "data": data}},
    ]))
}
