//! The kinds of edit to one place of a schema.

use serde_json::{Value, json};

use super::dice::Dice;
use super::keywords::{
    EMBEDDED, FIELDS, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE, RULES, VALUES, is_scalar, push, type_of,
};
use super::site::Site;
use super::{rules, schemas, values};
use crate::cases::case::{entries, remove};

/// Changes the site's node, or gives None where the edit makes no sense.
pub type SchemaEdit = fn(&mut Dice, &mut Site) -> Option<()>;

const NUMBERS: &[&str] = &["integer", "number"];

/// Each with its name and its weight. Kinds that can do harm weigh more.
pub const SCHEMA_EDITS: &[(&str, usize, SchemaEdit)] = &[
    ("field-added", 2, |dice, site| add_field(dice, site, false, false)),
    ("field-added-required", 3, |dice, site| add_field(dice, site, true, false)),
    ("field-added-with-default", 4, |dice, site| add_field(dice, site, false, true)),
    ("field-added-required-with-default", 2, |dice, site| add_field(dice, site, true, true)),
    ("field-removed", 14, |dice, site| take_field(dice, site).map(drop)),
    ("field-renamed", 5, |dice, site| take_field(dice, site).map(|field| site.node["properties"]["renamed"] = field)),
    ("type-changed", 10, |dice, site| replace(site, schemas::field(dice, 1))),
    ("type-widened", 3, widen_type),
    ("type-narrowed", 3, narrow_type),
    ("required-added", 6, |dice, site| dice.choose(site.fields()).map(|name| require(site, &name))),
    ("required-removed", 1, |_, site| unset(site, &["required"])),
    ("nullable-added", 1, |_, site| set_if(!site.is_root(), site, "nullable", json!(true))),
    ("nullable-removed", 6, |_, site| unset(site, &["nullable"])),
    ("enum-set", 3, set_enum),
    ("enum-narrowed", 1, |dice, site| list_of(site, "enum").map(|list| drop(list.remove(dice.below(list.len()))))),
    ("enum-widened", 1, widen_enum),
    ("pattern-set", 2, |dice, site| set_on(&["string", "int-or-string"], site, "pattern", pattern(dice))),
    ("format-set", 2, set_format),
    ("maximum-set", 2, |dice, site| bound(dice, site, NUMBERS, "maximum")),
    ("minimum-set", 1, |dice, site| bound(dice, site, NUMBERS, "minimum")),
    ("maximum-overflows", 1, |_, site| set_on(&["integer"], site, "maximum", json!(i64::MAX))),
    ("exclusive-maximum-set", 1, |_, site| set_if(site.has("maximum"), site, "exclusiveMaximum", json!(true))),
    ("exclusive-minimum-set", 1, |_, site| set_if(site.has("minimum"), site, "exclusiveMinimum", json!(true))),
    ("multiple-of-set", 1, |dice, site| set_on(NUMBERS, site, "multipleOf", dice.one_of(json!([1, 2, 0.5])))),
    ("max-length-set", 1, |dice, site| bound(dice, site, &["string"], "maxLength")),
    ("min-length-set", 1, |dice, site| bound(dice, site, &["string"], "minLength")),
    ("max-items-set", 3, |dice, site| bound(dice, site, &["array"], "maxItems")),
    ("min-items-set", 2, |dice, site| bound(dice, site, &["array"], "minItems")),
    ("max-properties-set", 3, |dice, site| bound(dice, site, &["object"], "maxProperties")),
    ("min-properties-set", 3, |dice, site| bound(dice, site, &["object"], "minProperties")),
    // The API server refuses true.
    ("unique-items-false", 1, |_, site| set_on(&["array"], site, "uniqueItems", json!(false))),
    ("limit-removed", 2, |dice, site| unset(site, &dice.shuffled(LIMITS))),
    ("all-of-set", 2, |dice, site| junctor(dice, site, "allOf")),
    ("any-of-set", 2, |dice, site| junctor(dice, site, "anyOf")),
    ("one-of-set", 3, |dice, site| junctor(dice, site, "oneOf")),
    ("not-set", 2, |dice, site| branch(dice, site).map(|branch| site.node["not"] = branch)),
    ("default-added", 6, |dice, site| set_default(dice, site, false)),
    ("default-changed", 3, |dice, site| set_default(dice, site, true)),
    ("default-removed", 3, |_, site| unset(site, &["default"])),
    ("preserve-unknown-added", 2, |_, site| set_on(&["object", "array"], site, PRESERVE, json!(true))),
    ("preserve-unknown-removed", 8, |_, site| unset(site, &[PRESERVE]).and_then(|()| when(site.has("type")))),
    ("free-form-field-declared", 8, declare_free_form_field),
    ("free-form-to-map", 3, free_form_to_map),
    ("properties-to-map", 3, properties_to_map),
    ("map-to-properties", 4, map_to_properties),
    ("additional-properties-boolean", 3, additional_properties_boolean),
    ("embedded-added", 6, |_, site| set_if(holds_fields(site), site, EMBEDDED, json!(true))),
    ("embedded-removed", 3, |_, site| unset(site, &[EMBEDDED])),
    ("list-to-set", 3, list_to_set),
    ("list-to-map", 3, list_to_map),
    ("list-to-atomic", 2, list_to_atomic),
    ("map-type-set", 2, |dice, site| set_on(&["object"], site, MAP_TYPE, json!(dice.pick(["atomic", "granular"])))),
    ("name-limited", 2, limit_name),
    ("rule-added", 7, |dice, site| when(!site.is_root()).and_then(|()| add_rule(dice, site, true))),
    ("rule-added-at-root", 5, |dice, site| when(site.is_root()).and_then(|()| add_rule(dice, site, true))),
    ("rule-added-erroring", 6, |dice, site| add_rule(dice, site, false)),
    ("rule-added-transition", 6, |dice, site| add_transition(dice, site, false)),
    ("rule-added-optional-old-self", 4, |dice, site| add_transition(dice, site, true)),
    ("rule-replaced", 2, |dice, site| unset(site, &[RULES]).and_then(|()| add_rule(dice, site, true))),
    ("rule-removed", 1, |_, site| unset(site, &[RULES])),
    ("rule-message-changed", 1, reword_rule),
    ("ruled-type-changed", 4, |dice, site| ruled(dice, site, widen_type)),
    ("ruled-format-changed", 4, |dice, site| ruled(dice, site, swap_format)),
    ("ruled-default-set", 4, |dice, site| ruled(dice, site, |dice, site| set_default(dice, site, site.has("default")))),
    ("ruled-default-removed", 3, |dice, site| ruled(dice, site, |_, site| unset(site, &["default"]))),
    ("ruled-list-type-changed", 2, |dice, site| ruled(dice, site, swap_list_type)),
    ("ruled-properties-to-map", 1, |dice, site| when(is_range(site)).and_then(|()| properties_to_map(dice, site))),
    ("prose-changed", 2, reword),
];

const LIMITS: [&str; 8] = ["enum", "pattern", "format", "minimum", "maximum", "minLength", "maxLength", "maxItems"];

pub fn when(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn set_if(condition: bool, site: &mut Site, keyword: &str, value: Value) -> Option<()> {
    condition.then(|| site.node[keyword] = value)
}

fn set_on(types: &[&str], site: &mut Site, keyword: &str, value: Value) -> Option<()> {
    set_if(site.is(types), site, keyword, value)
}

/// Removes the first of the keywords that is there.
fn unset(site: &mut Site, keywords: &[&str]) -> Option<()> {
    keywords.iter().find_map(|keyword| remove(&mut site.node, keyword)).map(drop)
}

fn list_of<'a>(site: &'a mut Site, keyword: &str) -> Option<&'a mut Vec<Value>> {
    site.node.get_mut(keyword)?.as_array_mut().filter(|list| !list.is_empty())
}

fn require(site: &mut Site, name: &str) {
    push(&mut site.node["required"], json!(name));
}

fn holds_fields(site: &Site) -> bool {
    site.is(&["object"]) && !site.has(VALUES)
}

fn replace(site: &mut Site, schema: Value) -> Option<()> {
    (!site.is_root() && type_of(&schema) != type_of(&site.node)).then(|| site.node = schema)
}

fn add_field(dice: &mut Dice, site: &mut Site, required: bool, defaulted: bool) -> Option<()> {
    when(holds_fields(site))?;
    let name = dice.choose(FIELDS.into_iter().filter(|name| site.node["properties"].get(name).is_none()))?;
    let mut field = if defaulted { schemas::scalar(dice) } else { schemas::field(dice, 1) };
    if defaulted {
        field["default"] = values::not_null(dice, &field);
    }
    site.node["properties"][name] = field;
    if required {
        require(site, name);
    }
    Some(())
}

fn take_field(dice: &mut Dice, site: &mut Site) -> Option<Value> {
    let name = dice.choose(site.fields().into_iter().filter(|name| name != "name"))?;
    // Now and then `required` is forgotten, and names a field that is pruned.
    if let Some(required) = list_of(site, "required").filter(|_| dice.percent(85)) {
        required.retain(|entry| *entry != name);
    }
    remove(&mut site.node["properties"], &name)
}

fn widen_type(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let wider = match type_of(&site.node) {
        "integer" => json!([{"type": "number"}, {"type": "number"}, {INT_OR_STRING: true}]),
        "string" => json!([{INT_OR_STRING: true}]),
        _ if site.path.contains(".range") => return None,
        _ => json!([{PRESERVE: true}]),
    };
    replace(site, dice.one_of(wider))
}

fn narrow_type(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let narrower = match type_of(&site.node) {
        "number" => json!([{"type": "integer"}]),
        "int-or-string" => json!([{"type": "integer"}, {"type": "string"}]),
        "" => json!([{"type": "string"}, {"type": "object"}, {"type": "object", PRESERVE: true}]),
        _ => return None,
    };
    replace(site, dice.one_of(narrower))
}

fn set_enum(dice: &mut Dice, site: &mut Site) -> Option<()> {
    when(!site.is_root() && (is_scalar(&site.node) || dice.percent(25)))?;
    let mut allowed = json!([values::not_null(dice, &site.node)]);
    for value in site.held.iter().filter(|_| dice.percent(60)).chain(site.node.get("default")) {
        push(&mut allowed, value.clone());
    }
    set_if(true, site, "enum", allowed)
}

fn widen_enum(_: &mut Dice, site: &mut Site) -> Option<()> {
    let value = if site.is(&["string"]) { json!("other") } else { json!(9) };
    list_of(site, "enum").map(|list| list.push(value))
}

fn pattern(dice: &mut Dice) -> Value {
    json!(dice.pick(["^[a-z]*$", "^a", "^.{0,2}$", r"^\d+%?$", ".*"]))
}

fn set_format(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let formats: &[&str] = match type_of(&site.node) {
        "string" => &["date-time", "date", "duration", "byte", "uuid", "hostname", "ipv4", "password", "unknown"],
        "integer" => &["int32", "int64"],
        "number" => &["float", "double"],
        _ => return None,
    };
    dice.choose(formats).map(|format| site.node["format"] = json!(format))
}

fn swap_format(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let format = json!(dice.pick(["duration", "date-time", "byte"]));
    unset(site, &["format"]).or_else(|| set_on(&["string"], site, "format", format))
}

fn bound(dice: &mut Dice, site: &mut Site, types: &[&str], keyword: &str) -> Option<()> {
    let size = site.size_nearby(dice);
    set_on(types, site, keyword, json!(if site.is(NUMBERS) { size } else { size.max(0) }))
}

fn junctor(dice: &mut Dice, site: &mut Site, keyword: &str) -> Option<()> {
    let branches = json!([branch(dice, site)?, branch(dice, site)?]);
    set_if(true, site, keyword, branches)
}

fn branch(dice: &mut Dice, site: &Site) -> Option<Value> {
    let size = site.size_nearby(dice).max(0);
    let branches = match type_of(&site.node) {
        "string" => json!([{"maxLength": size}, {"pattern": pattern(dice)}, {"enum": ["a", "b"]}]),
        "integer" | "number" => json!([{"minimum": size}, {"maximum": size}]),
        "array" => json!([{"minItems": size}, {"maxItems": size}]),
        "object" => match dice.choose(site.fields()) {
            Some(name) => {
                json!([{"required": [name]}, {"required": [name]}, {"properties": {name: {"enum": ["a", 1]}}}])
            }
            None => json!([{"minProperties": size}, {"required": ["a"]}]),
        },
        _ => return None,
    };
    Some(dice.one_of(branches))
}

fn set_default(dice: &mut Dice, site: &mut Site, had_one: bool) -> Option<()> {
    when(site.has("default") == had_one && (site.is_field() || !site.is_root() && dice.percent(20)))?;
    let is_empty = site.is(&["object"]) && !site.has("required") && !site.has(EMBEDDED) && dice.percent(60);
    let default = if is_empty { json!({}) } else { values::not_null(dice, &site.node) };
    set_if(!default.is_null(), site, "default", default)
}

fn declare_free_form_field(dice: &mut Dice, site: &mut Site) -> Option<()> {
    when(site.has(PRESERVE) && holds_fields(site))?;
    let key = site.undeclared_key(dice)?;
    site.node["properties"][key] = schemas::field(dice, 1);
    Some(())
}

fn free_form_to_map(dice: &mut Dice, site: &mut Site) -> Option<()> {
    when(holds_fields(site) && !site.has("properties") && !site.has(EMBEDDED))?;
    unset(site, &[PRESERVE])?;
    let values = if dice.percent(40) { json!({PRESERVE: true}) } else { schemas::field(dice, 1) };
    set_if(true, site, VALUES, values)
}

fn properties_to_map(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let properties = remove(&mut site.node, "properties")?;
    let (_, field) = dice.choose(entries(&properties))?;
    set_if(!site.is_root() && !site.has(EMBEDDED), site, VALUES, field.clone())
}

fn map_to_properties(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let values = remove(&mut site.node, VALUES).filter(Value::is_object)?;
    for name in FIELDS.into_iter().filter(|_| dice.percent(65)) {
        site.node["properties"][name] = values.clone();
    }
    Some(())
}

fn additional_properties_boolean(dice: &mut Dice, site: &mut Site) -> Option<()> {
    when(!site.is_root() && !site.has(EMBEDDED))?;
    if dice.percent(50) {
        remove(&mut site.node, PRESERVE);
    }
    let allowed = site.has("properties") || dice.percent(60);
    set_on(&["object"], site, VALUES, json!(allowed))
}

fn list_to_set(_: &mut Dice, site: &mut Site) -> Option<()> {
    set_on(&["array"], site, LIST_TYPE, json!("set"))?;
    remove(&mut site.node, LIST_KEYS);
    let item = &mut site.node["items"];
    if type_of(item) == "object" {
        item[MAP_TYPE] = json!("atomic");
    }
    when(item["nullable"] != true)
}

/// On a list that has keys already, this changes them.
fn list_to_map(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let item = site.node.get_mut("items").filter(|item| item["nullable"] != true)?;
    let scalars = entries(&item["properties"]).filter(|(_, field)| is_scalar(field) && field["nullable"] != true);
    let keys = dice.some(2, scalars.map(|(name, _)| name.clone()));
    for key in &keys {
        if item["properties"][key].get("default").is_none() {
            push(&mut item["required"], json!(key));
        }
    }
    site.node[LIST_TYPE] = json!("map");
    set_if(!keys.is_empty(), site, LIST_KEYS, json!(keys))
}

fn list_to_atomic(_: &mut Dice, site: &mut Site) -> Option<()> {
    remove(&mut site.node, LIST_KEYS);
    set_if(site.has(LIST_TYPE), site, LIST_TYPE, json!("atomic"))
}

fn swap_list_type(dice: &mut Dice, site: &mut Site) -> Option<()> {
    if site.node[LIST_TYPE] == "set" { list_to_atomic(dice, site) } else { list_to_set(dice, site) }
}

fn limit_name(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let mut name =
        dice.one_of(json!([{"maxLength": 3}, {"maxLength": 63}, {"pattern": "^o"}, {"pattern": "^[a-z]+$"}]));
    name["type"] = json!("string");
    site.is_root()
        .then(|| site.node["properties"]["metadata"] = json!({"type": "object", "properties": {"name": name}}))
}

fn add_rule(dice: &mut Dice, site: &mut Site, guarded: bool) -> Option<()> {
    let rule = rules::condition(dice, "self", &site.node, guarded)?;
    push(&mut site.node[RULES], json!({"rule": rule}));
    Some(())
}

fn add_transition(dice: &mut Dice, site: &mut Site, optional: bool) -> Option<()> {
    when(!site.is_uncorrelated)?;
    let now = rules::condition(dice, "self", &site.node, true)?;
    let rule = if optional {
        let forms = ["oldSelf.hasValue() || @", "!oldSelf.hasValue() || @", "oldSelf.orValue(self) == self && @"];
        json!({"rule": dice.pick(forms).replace('@', &now), "optionalOldSelf": true})
    } else {
        let before = now.replace("self", "oldSelf");
        let forms = ["self == oldSelf", "self != oldSelf", "self == oldSelf || @", "!(~) || @", "~", "~ && @"];
        json!({"rule": dice.pick(forms).replace('@', &now).replace('~', &before)})
    };
    push(&mut site.node[RULES], rule);
    Some(())
}

fn reword_rule(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let mut wordings = vec![
        ("message", "not allowed".to_owned()),
        ("messageExpression", "'not ' + 'allowed'".to_owned()),
        ("reason", "FieldValueForbidden".to_owned()),
    ];
    wordings.extend(site.fields().first().map(|name| ("fieldPath", format!(".{name}"))));
    let (key, text) = dice.choose(wordings)?;
    list_of(site, RULES)?.first_mut().map(|rule| rule[key] = json!(text))
}

fn is_range(site: &Site) -> bool {
    site.path == ".spec.range"
}

/// Edits what an unchanged rule reads: `min`, and mostly `max` alike, so that the rule still compiles.
fn ruled(dice: &mut Dice, site: &mut Site, edit: SchemaEdit) -> Option<()> {
    when(is_range(site))?;
    let (start, fields) = (dice.clone(), &mut site.node["properties"]);
    let both = fields["min"] == fields["max"] && dice.percent(75);
    let names: &[&str] = if both { &["min", "max"] } else { &["min"] };
    for name in names {
        let mut field = Site { pointer: name.to_string(), path: format!(".spec.range.{name}"), ..Site::default() };
        field.node = fields.get(name)?.clone();
        edit(&mut start.clone(), &mut field)?;
        fields[name] = field.node;
    }
    Some(())
}

fn reword(dice: &mut Dice, site: &mut Site) -> Option<()> {
    let (keyword, value) = dice.choose([
        ("description", json!("What it is for.")),
        ("title", json!("Title")),
        ("example", json!("a")),
        ("externalDocs", json!({"url": "https://example.com/widgets"})),
    ])?;
    set_if(true, site, keyword, value)
}
