//! Updates built to exhaust time, memory or the stack. Tests check their answers, and the benchmark times them.

use crd_guard_core::Rule;
use crd_guard_host::{Answer, review};
use serde_json::{Value, json};

use crate::widgets::{crd, legacy, object_of, set, version, with_spec, with_x};

pub struct Case {
    pub name: &'static str,
    /// For `validate`. It is built as text, since some are too deep for a value tree.
    pub payload: String,
    /// The verdict, and the rules that the answer names.
    pub expected: &'static str,
}

/// `allow`, `warn` or `deny`, and the rules that the warnings name.
pub fn summary(answer: &Answer) -> String {
    let verdict = match (answer.accepted, answer.warnings.is_empty()) {
        (true, true) => "allow",
        (true, false) => "warn",
        (false, _) => "deny",
    };
    let rules = Rule::ALL.iter().map(|rule| rule.id());
    let named = rules.filter(|id| answer.warnings.iter().any(|warning| warning.starts_with(&format!("[{id}]"))));
    Vec::from_iter([verdict].into_iter().chain(named)).join(" ")
}

fn case(name: &'static str, expected: &'static str, old: &Value, new: &Value) -> Case {
    Case { name, payload: review(Some(old), Some(new)).to_string(), expected }
}

fn fields(count: usize, field: impl Fn(usize) -> Value) -> Value {
    object_of((0..count).map(|index| (format!("f{index}"), field(index))).collect())
}

fn text(keyword: &str, value: impl Into<Value>) -> Value {
    json!({"type": "string", keyword: value.into()})
}

/// The type at the bottom of `levels` nested schemas changes.
fn nested(name: &'static str, expected: &'static str, levels: usize, [open, close]: [&str; 2]) -> Case {
    let schema = |leaf: &str| format!(r#"{}{{"type":"{leaf}"}}{}"#, open.repeat(levels), close.repeat(levels));
    let flat = case(name, expected, &with_x("OLD".into()), &with_x("NEW".into()));
    Case { payload: flat.payload.replace("\"OLD\"", &schema("string")).replace("\"NEW\"", &schema("integer")), ..flat }
}

fn ruled(name: &'static str, expected: &'static str, rule: &str) -> Case {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    case(
        name,
        expected,
        &with_x(list.clone()),
        &with_x(set(list, "/x-kubernetes-validations", json!([{"rule": rule}]))),
    )
}

/// A new `anyOf` reaches through `levels` required fields, and samples have to be built for all of them.
fn deep_junctor(levels: usize) -> Case {
    let nest = |open: &str, leaf: &str| format!("{}{leaf}{}", open.repeat(levels), "}}".repeat(levels));
    let field = nest(r#"{"type":"object","required":["a"],"properties":{"a":"#, r#"{"type":"string"}"#);
    let test = nest(r#"{"properties":{"a":"#, r#"{"maxLength":1}"#);
    let old = object_of(json!({"x": "FIELD"}));
    let new = set(old.clone(), "/anyOf", json!([{"properties": {"x": "TEST"}}]));
    let flat = case("a junctor over 120 nested objects", "warn validation-tightened", &with_spec(old), &with_spec(new));
    Case { payload: flat.payload.replace("\"FIELD\"", &field).replace("\"TEST\"", &test), ..flat }
}

pub fn cases() -> Vec<Case> {
    let string = |_| json!({"type": "string"});
    let in_properties = [r#"{"type":"object","properties":{"a":"#, "}}"];
    let in_items = [r#"{"type":"array","items":"#, "}"];
    let patterns =
        |extra: usize| with_spec(fields(5000, |index| text("pattern", format!("^[a-z]{{1,{}}}-{index}$", 20 + extra))));
    let exploding = |distance: usize| with_x(text("pattern", format!("^[ab]*a[ab]{{{distance}}}$|^[ab]{{0,60}}$")));
    let choices = |count: usize| with_x(text("enum", Vec::from_iter((0..count).map(|index| format!("value{index}")))));
    let comprehensions =
        (0..12).fold("true".to_owned(), |inner, depth| format!("self.all(x{depth}, x{depth} > 0 && {inner})"));
    let versions = |count: usize, size: usize| {
        let spec = |index| set(fields(size, string), &format!("/properties/only{index}"), string(0));
        crd((1..=count).map(|index| version(&format!("v{index}"), index == 1, spec(index))))
    };
    let bare_versions = |first: usize| {
        crd((first..first + 15_000)
            .map(|index| json!({"name": format!("v{index}"), "served": true, "storage": index == 14_000})))
    };
    let one_of = |count: usize| {
        let members =
            (0..count).map(|index| json!({"required": [format!("f{index}"), format!("f{}", (index * 7 + 1) % count)]}));
        with_spec(set(fields(count, string), "/oneOf", members.collect()))
    };
    let crowded = (0..6).fold(object_of(json!({})), |inner, _| {
        let item = set(object_of(json!({"key": {"type": "integer"}, "inner": inner})), "/required", json!(["key", "inner"]));
        json!({"type": "array", "minItems": 300, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["key"], "items": item})
    });
    let many_members =
        set(fields(0, string), "/anyOf", (0..40_000).map(|index| json!({"required": [format!("f{index}")]})).collect());
    let under_long_name = |spec| with_spec(object_of(json!({"n".repeat(200_000): spec})));
    let odd = "a\n$(b) `c` 'd\" \u{1b}[0m";
    let oddly_named = |spec| set(crd([version(odd, true, object_of(spec))]), "/metadata/name", odd.into());
    let defaults = legacy(with_spec(fields(20_000, |_| text("default", "a"))));
    let rules = |bound: usize| {
        let rule = |index: usize| json!({"rule": format!("self.size() != {}", index * 2 + bound)});
        with_x(text("x-kubernetes-validations", Vec::from_iter((0..10_000).map(rule))))
    };

    vec![
        nested("127 JSON levels of properties", "deny type-changed", 57, in_properties),
        nested("127 JSON levels of items", "deny type-changed", 114, in_items),
        nested("5,000 nested properties", "warn unchecked", 5000, in_properties),
        nested("100,000 nested junctors", "warn unchecked", 100_000, [r#"{"not":"#, "}"]),
        nested("a default nested 100,000 deep", "warn default-changed", 100_000, [r#"{"default":"#, "}"]),
        case(
            "30,000 removed fields",
            "deny field-pruned",
            &with_spec(fields(30_000, string)),
            &with_spec(fields(0, string)),
        ),
        case(
            "10,000 removed fields under a 200 kB name",
            "deny field-pruned unchecked",
            &under_long_name(fields(10_000, string)),
            &under_long_name(fields(0, string)),
        ),
        case("5,000 changed patterns", "warn validation-tightened unchecked", &patterns(1), &patterns(0)),
        case("a pattern whose automaton explodes", "warn unchecked", &exploding(40), &exploding(41)),
        case("a 50,000-value enum", "warn validation-tightened", &choices(50_000), &choices(49_999)),
        case("a oneOf over 150 fields", "warn validation-tightened", &one_of(149), &one_of(150)),
        case(
            "a list of up to a billion items",
            "warn validation-tightened",
            &with_x(json!({"type": "array"})),
            &with_x(json!({"type": "array", "maxItems": 1e9})),
        ),
        deep_junctor(120),
        case("an anyOf of 40,000 members", "warn unchecked", &with_spec(fields(0, string)), &with_spec(many_members)),
        case(
            "a least value of 300⁶ objects",
            "warn unchecked",
            &with_x(crowded.clone()),
            &with_x(set(crowded, "/not", json!({"maxItems": 300}))),
        ),
        ruled("12 nested CEL comprehensions", "warn cel-tightened", &comprehensions),
        ruled("CEL nested 50,000 deep", "warn unchecked", &format!("{}true{}", "(".repeat(50_000), ")".repeat(50_000))),
        ruled("a CEL chain of 50,000 terms", "warn unchecked", &format!("self[0]{} > 0", " + 1".repeat(50_000))),
        case("10,000 changed CEL rules", "warn cel-tightened unchecked", &rules(0), &rules(1)),
        case("500 versions that all change", "deny field-pruned", &versions(500, 30), &versions(500, 20)),
        case("15,000 versions", "warn version-removed", &bare_versions(1), &bare_versions(2)),
        case(
            "20,000 defaults without pruning",
            "deny defaults-without-pruning field-typed",
            &legacy(with_spec(fields(0, string))),
            &defaults,
        ),
        case(
            "names with line breaks and shell characters",
            "deny field-pruned",
            &oddly_named(json!({odd: string(0)})),
            &oddly_named(json!({})),
        ),
    ]
}
