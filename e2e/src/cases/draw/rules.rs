//! CEL rules: conditions on any schema, and `.spec.range`, whose fields a rule of the old CRD reads.

use serde_json::{Value, json};

use super::dice::Dice;
use super::keywords::{INT_OR_STRING, LIST_TYPE, RULES, VALUES, push, type_of};
use crate::cases::case::entries;

/// A condition on the expression `at`. Unless it is `guarded`, it may be an error for some values.
pub fn condition(dice: &mut Dice, at: &str, schema: &Value, guarded: bool) -> Option<String> {
    let size = dice.below(4);
    let forms: &[&str] = match (type_of(schema), schema["format"].as_str().unwrap_or_default()) {
        ("string", "duration") => &["@ < duration('2m')", "@ > duration('1s')"],
        ("string", "date-time" | "date") => &["@ > timestamp('2022-01-01T00:00:00Z')", "@.getFullYear() > 1990"],
        ("string", "byte") => &["size(@) <= #"],
        ("string", _) if !guarded => &["int(@) > 0", "duration(@) > duration('1s')", "@.substring(2) != 'x'"],
        ("string", _) => &["size(@) <= #", "size(@) < 64", "@ != 'a'", "@.startsWith('a')", "@.matches('^[a-z]*$')"],
        ("integer", _) if !guarded => &["100 / @ < 1000", "@ > -5", "@ * 9223372036854775807 != 5"],
        ("integer", _) => &["@ > #", "@ <= #", "@ >= -1", "@ % 2 == 1", "@ in [1, 2, 3]"],
        ("number", _) => &["@ < 1.0", "@ > -10.0"],
        ("boolean", _) => &["@", "!@", "@ || !@"],
        ("int-or-string", _) if !guarded => &["@ > 0", "@.endsWith('%')"],
        ("int-or-string", _) => &["type(@) == int", "type(@) == string || @ > 0"],
        ("array", _) if !guarded => return condition(dice, &format!("{at}[{}]", size / 2), &schema["items"], true),
        ("array", _) if schema["maxItems"].is_number() && !at.starts_with('x') && dice.percent(50) => {
            let each = condition(dice, "x", &schema["items"], true)?;
            return Some(format!("{at}.{}(x, {each})", dice.pick(["all", "exists", "exists_one"])));
        }
        ("object", _) if schema[VALUES].is_object() && !guarded => {
            return condition(dice, &format!("{at}['a']"), &schema[VALUES], true);
        }
        ("object", _) if schema[VALUES].is_object() => &["size(@) <= #", "'a' in @", "!('b' in @)"],
        ("array", _) => &["size(@) <= #", "size(@) >= #"],
        ("object", _) => return on_field(dice, at, schema, guarded),
        _ => return None,
    };
    Some(dice.choose(forms)?.replace('#', &size.to_string()).replace('@', at))
}

fn on_field(dice: &mut Dice, at: &str, schema: &Value, guarded: bool) -> Option<String> {
    let typed =
        entries(&schema["properties"]).filter(|(name, field)| !type_of(field).is_empty() && *name != "metadata");
    let (name, field) = dice.choose(typed)?;
    let at = format!("{at}.{}", name.replace('-', "__dash__"));
    let guard_below = guarded || dice.percent(50);
    Some(match condition(dice, &at, field, guard_below) {
        Some(inner) if !guarded => inner,
        Some(inner) if dice.percent(70) => format!("(!has({at}) || {inner})"),
        _ => format!("{}has({at})", dice.pick(["", "!"])),
    })
}

/// Adds `.spec.range` with a rule on it, on `.spec` or at the root. Returns values that pass the rule.
pub fn add_range(dice: &mut Dice, root: &mut Value) -> Value {
    let text = json!({"type": "string", "maxLength": 32});
    let formatted = |format: &str| json!({"type": "string", "maxLength": 32, "format": format});
    let list = |kind: &str| json!({"type": "array", "maxItems": 8, "items": text, LIST_TYPE: kind});
    let integer = json!({"type": "integer"});
    let defaulted = json!({"type": "integer", "default": 1});
    let (noon, ten) = ("2024-01-01T12:00:00+05:00", "2024-01-01T10:00:00Z");
    // The schemas of `min` and `max`, the rule, and values.
    let range = dice.one_of(json!([
        [formatted("duration"), formatted("duration"), "@.min <= @.max", [{"min": "90s", "max": "5m"}, {"min": "1m", "max": "2m"}]],
        [formatted("date-time"), formatted("date-time"), "@.min <= @.max", [{"min": noon, "max": ten}, {"min": ten, "max": ten}]],
        [formatted("byte"), text, "size(@.min) <= 3", [{"min": "YQ=="}, {"min": ""}]],
        [text, text, "@.min <= @.max", [{"min": "10m", "max": "5m"}, {"min": "1m", "max": "2m"}, {"min": "a", "max": "b"}]],
        [text, text, "size(@.min) >= 4", [{"min": "YQ=="}, {"min": "YWJjZGVm"}]],
        [text, text, "@.min == ~.min", [{"min": "a"}, {"min": ten}, {"min": "90s"}]],
        [text, text, "has(@.min) != has(@.max)", [{"min": "a"}, {"max": "b"}]],
        [integer, {INT_OR_STRING: true}, "@.min + @.max <= 100", [{"min": 1, "max": 2}]],
        [integer, integer, "@.min / @.max == @.max / @.max", [{"min": 3, "max": 2}, {"min": 2, "max": 2}]],
        [integer, integer, "!has(@.min) || @.min <= @.max", [{"max": 2}, {"min": 2, "max": 7}]],
        [integer, integer, "@ == ~", [{"max": 2}, {"min": 2, "max": 7}]],
        [defaulted, integer, "@.min <= @.max", [{"max": 2}, {"max": 100}, {"min": 2, "max": 7}]],
        [defaulted, defaulted, "@.min > 0", [{}, {"min": 2}]],
        [list("set"), list("set"), "@.min == @.max", [{"min": ["a", "b"], "max": ["b", "a"]}, {"min": ["a"], "max": ["a"]}]],
        [list("atomic"), list("atomic"), "size(@.min + @.max) == 2", [{"min": ["a"], "max": ["a"]}, {"min": ["a"], "max": ["b"]}]],
        [integer, integer, "@.max__dash__size > 0", [{"max-size": 3}]],
    ]));
    let rule = range[2].as_str().unwrap_or_default();
    let mut schema = json!({"type": "object", "properties": {"min": range[0], "max": range[1]}});
    if rule.contains("__dash__") {
        schema["properties"]["max-size"] = integer;
    }
    root["properties"]["spec"]["properties"]["range"] = schema;
    let (holder, path) =
        dice.pick([("", ".spec.range"), ("/properties/spec", ".range"), ("/properties/spec/properties/range", "")]);
    let rule = rule.replace('@', &format!("self{path}")).replace('~', &format!("oldSelf{path}"));
    if let Some(holder) = root.pointer_mut(holder) {
        push(&mut holder[RULES], json!({"rule": rule}));
    }
    range[3].clone()
}
