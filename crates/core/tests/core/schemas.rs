//! Changes to one version's schema. Each case is the schema of `.spec.x`, before and after.

use crd_guard_core::{Rule, Validator};
use serde_json::{Value, json};

use crate::support::{SILENT, found, lines, message, update};
use crate::widgets::{crd, legacy, object_of, set, version, with_spec, with_x};

const ROOT: &str = "/spec/versions/0/schema/openAPIV3Schema";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

fn with(mut schema: Value, keywords: Value) -> Value {
    schema.as_object_mut().unwrap().extend(keywords.as_object().unwrap().clone());
    schema
}

fn text(keywords: Value) -> Value {
    with(json!({"type": "string"}), keywords)
}

fn integer(keywords: Value) -> Value {
    with(json!({"type": "integer"}), keywords)
}

fn number(keywords: Value) -> Value {
    with(json!({"type": "number"}), keywords)
}

fn list(items: Value, keywords: Value) -> Value {
    with(json!({"type": "array", "items": items}), keywords)
}

fn map(values: Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}

/// An object whose string fields are the letters of `names`.
fn fields(names: &str, keywords: Value) -> Value {
    with(object_of(names.chars().map(|name| (name.to_string(), json!({"type": "string"}))).collect()), keywords)
}

fn requiring(names: &str) -> Value {
    names.chars().map(|name| json!({"required": [name.to_string()]})).collect()
}

fn rules(texts: &[&str]) -> Value {
    json!({"x-kubernetes-validations": Vec::from_iter(texts.iter().map(|rule| json!({"rule": rule})))})
}

fn none() -> Value {
    json!({})
}

fn silent(cases: impl IntoIterator<Item = (Value, Value)>) {
    for (old, new) in cases {
        assert_eq!(message(&with_x(old.clone()), &with_x(new.clone())), "", "{old}\n{new}");
    }
}

/// Each case gives exactly the finding `expected`, at `.spec.x` plus its suffix, and a witness that replays.
fn proven<'a>(expected: &str, cases: impl IntoIterator<Item = (Value, Value, &'a str)>) {
    for (old, new, suffix) in cases {
        let context = format!("{old}\n{new}");
        let (old, new) = (with_x(old), with_x(new));
        let report = update(&old, &new);
        assert_eq!(lines(&report), [format!("{expected} v1 .spec.x{suffix}")], "{context}");
        let witness = report.findings[0].witness.as_ref().unwrap_or_else(|| panic!("no witness for {context}"));
        let is_kept = |crd: &Value| {
            let json = crd.to_string();
            let treated = Validator::new(&crd_guard_core::Crd::parse(&json).unwrap()).treat("v1", witness).unwrap();
            treated.is_valid() && treated.pruned.is_empty()
        };
        assert!(is_kept(&old) && !is_kept(&new), "{witness} for {context}");
    }
}

#[test]
fn prose_and_order_are_silent() {
    let rule = |message| json!({"x-kubernetes-validations": [{"rule": "self != 'a'", "message": message}]});
    silent([
        (text(json!({"description": "a"})), text(json!({"description": "", "title": "t", "example": 1}))),
        (text(json!({"enum": ["a", "b"]})), text(json!({"enum": ["b", "a"]}))),
        (fields("ab", json!({"required": ["a", "b"]})), fields("ab", json!({"required": ["b", "a"]}))),
        (fields("ab", json!({"oneOf": requiring("ab")})), fields("ab", json!({"oneOf": requiring("ba")}))),
        (text(rule("one")), text(rule("other"))),
        (text(rules(&["self != 'a'", "self != 'b'"])), text(rules(&["self!=\"b\"", "self  !=  'a'"]))),
        (number(json!({"default": 1})), number(json!({"default": 1.0}))),
    ]);
}

#[test]
fn additions_are_silent() {
    let plus = |added: Value, keywords| with(object_of(json!({"a": text(none()), "new": added})), keywords);
    let old = || fields("a", none());
    silent([
        (old(), plus(number(none()), none())),
        (old(), plus(json!({"type": "boolean", "default": true}), none())),
        (old(), plus(fields("b", json!({"required": ["b"]})), none())),
        (old(), plus(text(json!({"default": "a"})), json!({"required": ["new"]}))),
        (old(), plus(text(none()), rules(&["!has(self.new) || self.new != ''"]))),
        (map(old()), map(fields("ab", none()))),
        (list(old(), none()), list(fields("ab", none()), none())),
    ]);
}

#[test]
fn loosening_is_silent() {
    let either = json!({"x-kubernetes-int-or-string": true, "anyOf": [{"type": "integer"}, {"type": "string"}]});
    silent([
        (integer(none()), number(none())),
        (integer(none()), either.clone()),
        (text(none()), either.clone()),
        (json!({"x-kubernetes-int-or-string": true}), either),
        (text(json!({"enum": ["a"]})), text(json!({"enum": ["a", "b"]}))),
        (text(json!({"enum": ["a"], "pattern": "a", "maxLength": 1, "format": "uuid"})), text(none())),
        (text(json!({"pattern": "^[a-z]+$"})), text(json!({"pattern": "^[a-z0-9]*$"}))),
        (text(json!({"minLength": 2, "maxLength": 5})), text(json!({"minLength": 1, "maxLength": 9}))),
        (integer(json!({"multipleOf": 4})), integer(json!({"multipleOf": 2}))),
        (text(none()), text(json!({"nullable": true}))),
        (text(rules(&["self != 'a'"])), text(none())),
        (fields("a", json!({"required": ["a"]})), fields("a", none())),
        (fields("a", none()), fields("a", json!({PRESERVE: true}))),
        (fields("a", none()), map(text(none()))),
        (fields("ab", json!({PRESERVE: true})), fields("a", json!({PRESERVE: true}))),
        (fields("ab", none()), json!({PRESERVE: true})),
        (fields("ab", json!({"oneOf": requiring("ab")})), fields("ab", json!({"anyOf": requiring("ab")}))),
    ]);
}

#[test]
fn spelling_out_what_was_implied_is_silent() {
    let two = || text(json!({"enum": ["ab", "cd"]}));
    let set_of = |keywords| with(list(two(), json!({"x-kubernetes-list-type": "set"})), keywords);
    let embedded = || json!({"type": "object", "x-kubernetes-embedded-resource": true, PRESERVE: true});
    let labelled = json!({"kind": text(none()), "metadata": object_of(json!({"labels": map(text(none()))}))});
    silent([
        (list(two(), none()), list(two(), json!({"x-kubernetes-list-type": "atomic", "minItems": 0}))),
        (fields("a", none()), fields("a", json!({"x-kubernetes-map-type": "granular", "nullable": false}))),
        (two(), with(two(), json!({"pattern": "^[a-d]+$", "minLength": 2, "maxLength": 2}))),
        (integer(json!({"minimum": 1})), integer(json!({"minimum": 0, "exclusiveMinimum": true}))),
        (integer(json!({"maximum": 10, "exclusiveMaximum": true})), integer(json!({"maximum": 9, "multipleOf": 1}))),
        (integer(json!({"minimum": 1, "maximum": 3})), integer(json!({"enum": [1, 2, 3]}))),
        (integer(json!({"enum": [2, 4]})), integer(json!({"minimum": 2, "multipleOf": 2}))),
        (number(json!({"enum": [1, 2]})), integer(json!({"enum": [1, 2]}))),
        (integer(none()), integer(json!({"format": "int32"}))),
        (text(none()), text(json!({"format": "no-such-format"}))),
        (text(json!({"pattern": "^(a|b)$"})), text(json!({"enum": ["a", "b"]}))),
        (
            text(json!({"pattern": "^[a-z]{1,5}$"})),
            text(json!({"pattern": "^[a-z]+$", "minLength": 1, "maxLength": 5})),
        ),
        (text(json!({"minLength": 1})), text(json!({"pattern": "(?s)."}))),
        (text(json!({"allOf": [{"maxLength": 3}]})), text(json!({"maxLength": 3}))),
        (text(json!({"maxLength": 3})), text(json!({"allOf": [{"maxLength": 3}]}))),
        (text(json!({"format": "date-time"})), text(json!({"format": "date-time", "minLength": 1}))),
        (set_of(none()), set_of(json!({"maxItems": 2}))),
        (fields("ab", none()), fields("ab", json!({"maxProperties": 2}))),
        (fields("ab", json!({"required": ["a"]})), fields("ab", json!({"required": ["a"], "minProperties": 1}))),
        (fields("a", json!({"allOf": requiring("a")})), fields("a", json!({"required": ["a"]}))),
        (fields("ab", json!({"required": ["a"]})), fields("ab", json!({"anyOf": requiring("ab")}))),
        (embedded(), with(embedded(), json!({"properties": labelled, "required": ["kind"]}))),
    ]);

    let plain = with_x(none());
    let explicit = json!({"type": "object", "required": ["metadata", "kind"], "properties": {
        "apiVersion": text(none()), "kind": text(json!({"enum": ["Widget"]})), "spec": object_of(json!({"x": {}})),
        "metadata": object_of(json!({"name": text(json!({"maxLength": 253}))})),
    }});
    let explicit = set(plain.clone(), ROOT, explicit);
    assert_eq!(found(&plain, &explicit), SILENT);
    assert_eq!(found(&explicit, &plain), SILENT);
}

#[test]
fn a_one_of_may_grow_with_a_new_field() {
    let old = "abcdefghijklmnopqrstuvwxy";
    let optional = |names: &str| {
        let members = [vec![json!({"not": {"anyOf": requiring(names)}})], requiring(names).as_array().unwrap().clone()];
        fields(names, json!({"oneOf": members.concat()}))
    };
    silent([
        (fields("ab", json!({"oneOf": requiring("ab")})), fields("abc", json!({"oneOf": requiring("abc")}))),
        (optional(old), optional(&format!("{old}z"))),
        (fields("a", none()), fields("ab", json!({"not": {"required": ["a", "b"]}}))),
    ]);
}

#[test]
fn pruned_data_is_denied() {
    let free = || fields("a", json!({PRESERVE: true}));
    proven(
        "deny field-pruned",
        [
            (fields("ab", none()), fields("a", none()), ".b"),
            (object_of(json!({"deep": fields("ab", none())})), object_of(none()), ".deep"),
            (list(fields("ab", none()), none()), list(fields("a", none()), none()), "[*].b"),
            (map(fields("ab", none())), map(fields("a", none())), ".*.b"),
            (map(text(none())), fields("a", none()), ".*"),
            (free(), fields("a", none()), ""),
            (list(fields("a", none()), json!({PRESERVE: true})), list(fields("a", none()), none()), "[*]"),
            (json!({"type": "object", PRESERVE: true}), map(true.into()), ".*"),
            (object_of(json!({"description": text(none())})), object_of(none()), ".description"),
            (object_of(json!({"a.b": text(none())})), object_of(none()), r#"["a.b"]"#),
        ],
    );
    let status = |schema| set(with_x(none()), &format!("{ROOT}/properties/status"), schema);
    assert_eq!(found(&status(fields("a", none())), &status(fields("", none()))), ["warn field-pruned v1 .status.a"]);
}

#[test]
fn with_pruning_off_a_removed_field_is_kept() {
    let (old, new) = (with_x(fields("ab", none())), with_x(fields("a", none())));
    assert_eq!(found(&legacy(old.clone()), &legacy(new.clone())), SILENT);
    assert_eq!(found(&legacy(old), &new), ["deny field-pruned v1 .spec.x.b", "warn pruning-enabled"]);
}

#[test]
fn a_lost_type_is_one_finding() {
    proven(
        "deny type-changed",
        [
            (integer(json!({"minimum": 5})), text(json!({"minLength": 3, "default": "abc"})), ""),
            (number(none()), integer(none()), ""),
            (json!({"x-kubernetes-int-or-string": true}), text(none()), ""),
            (fields("ab", none()), list(text(none()), none()), ""),
            (list(text(none()), none()), list(fields("a", none()), none()), "[*]"),
            (map(text(none())), map(integer(none())), ".*"),
        ],
    );
}

#[test]
fn typing_what_was_free_warns() {
    let free = |names| fields(names, json!({PRESERVE: true}));
    proven(
        "warn field-typed",
        [
            (free("a"), free("ab"), ".b"),
            (json!({PRESERVE: true}), text(none()), ""),
            (free(""), map(text(none())), ".*"),
        ],
    );
}

#[test]
fn a_newly_required_field_warns() {
    proven(
        "warn required-added",
        [
            (fields("a", none()), fields("a", json!({"required": ["a"]})), ".a"),
            (fields("a", none()), fields("ab", json!({"required": ["b"], "minProperties": 1})), ".b"),
        ],
    );
}

#[test]
fn tightened_validation_comes_with_a_value() {
    let typed = |kind| json!({"properties": {"a": {"enum": [kind]}}, "required": ["b"]});
    let cases = [
        (text(json!({"enum": ["a", "b"]})), text(json!({"enum": ["a"]}))),
        (text(none()), text(json!({"enum": ["a", "b"]}))),
        (text(json!({"enum": ["a", "B"]})), text(json!({"enum": ["a", "B"], "pattern": "^[a-z]$"}))),
        (text(json!({"pattern": "^[a-z0-9]+$"})), text(json!({"pattern": "^[a-z]+$"}))),
        (text(none()), text(json!({"minLength": 1}))),
        (text(json!({"pattern": "^[a-z]+$"})), text(json!({"pattern": "^[a-z]+$", "maxLength": 253}))),
        (text(none()), text(json!({"maxLength": 262144}))),
        (text(none()), text(json!({"format": "date-time"}))),
        (text(json!({"format": "date"})), text(json!({"format": "date-time"}))),
        (text(json!({"nullable": true})), text(none())),
        (integer(json!({"maximum": 10})), integer(json!({"maximum": 9}))),
        (integer(none()), integer(json!({"enum": [0, 1, 2, 3]}))),
        (integer(json!({"multipleOf": 2})), integer(json!({"multipleOf": 4}))),
        (number(json!({"minimum": 0.1})), number(json!({"minimum": 0.1, "exclusiveMinimum": true}))),
        (number(json!({"minimum": 0, "exclusiveMinimum": true})), number(json!({"minimum": 1}))),
        (json!({"type": "boolean"}), json!({"type": "boolean", "enum": [true]})),
        (list(text(none()), none()), list(text(none()), json!({"minItems": 1}))),
        (
            list(text(none()), json!({"x-kubernetes-list-type": "set"})),
            list(text(none()), json!({"x-kubernetes-list-type": "set", "maxItems": 64})),
        ),
        (map(text(none())), with(map(text(none())), json!({"maxProperties": 8}))),
        (fields("a", none()), fields("a", json!({"minProperties": 1}))),
        (fields("ab", none()), fields("ab", json!({"oneOf": requiring("ab")}))),
        (fields("abc", json!({"oneOf": requiring("ab")})), fields("abc", json!({"oneOf": requiring("abc")}))),
        (fields("ab", none()), fields("ab", json!({"not": {"required": ["a", "b"]}}))),
        (fields("ab", json!({"anyOf": [typed("x"), typed("y")]})), fields("ab", json!({"anyOf": [typed("x")]}))),
        (text(none()), text(json!({"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}))),
        (text(none()), text(json!({"allOf": [{"pattern": "^a"}]}))),
        (fields("a", none()), fields("a", json!({"x-kubernetes-embedded-resource": true}))),
    ];
    proven("warn validation-tightened", cases.map(|(old, new)| (old, new, "")));

    let name = json!({"type": "object", "properties": {"name": text(json!({"maxLength": 63}))}});
    let report = update(&with_x(none()), &set(with_x(none()), &format!("{ROOT}/properties/metadata"), name));
    assert_eq!(lines(&report), ["warn validation-tightened v1 .metadata.name"]);
    assert_eq!(report.findings[0].witness.as_ref().unwrap()["metadata"]["name"].as_str().unwrap().len(), 64);
}

#[test]
fn a_message_shows_the_offending_value() {
    let said = |old, new| message(&with_x(old), &with_x(new));
    assert_eq!(
        said(text(json!({"enum": ["a", "b", "c"]})), text(json!({"enum": ["a"]}))),
        r#"v1 .spec.x now rejects "b", "c" (enum)"#
    );
    assert_eq!(said(integer(none()), integer(json!({"maximum": 9}))), "v1 .spec.x now rejects 10 (maximum: 9)");
}

#[test]
fn a_new_cel_rule_warns_and_says_if_it_can_freeze() {
    proven(
        "warn cel-tightened",
        [
            (text(none()), text(rules(&["self.startsWith('a')"])), ""),
            (integer(rules(&["self < 10"])), integer(rules(&["self < 5"])), ""),
            (fields("ab", none()), fields("ab", rules(&["!(has(self.a) && has(self.b))"])), ""),
            (text(none()), text(json!({"allOf": [rules(&["self != 'b'"])]})), ""),
        ],
    );
    let says_freeze =
        |rule| message(&with_x(fields("a", none())), &with_x(fields("a", rules(&[rule])))).contains("freeze");
    assert!(says_freeze("self.a == 'x'"));
    assert!(!says_freeze("!has(self.a) || self.a == 'x'"));
}

#[test]
fn a_transition_rule_s_witness_is_an_update() {
    let report = update(&with_x(text(none())), &with_x(text(rules(&["self == oldSelf"]))));
    let finding = &report.findings[0];
    assert_eq!(finding.rule, Rule::CelTightened);
    assert_ne!(finding.witness.as_ref().unwrap()["spec"]["x"], finding.witness_before.as_ref().unwrap()["spec"]["x"]);
}

#[test]
fn a_witness_satisfies_the_rules_around_it() {
    let spec = |limit| {
        let kind = text(json!({"enum": ["Plain", "Fancy"]}));
        let fancy = object_of(json!({"size": integer(json!({"maximum": limit}))}));
        let fields = object_of(
            json!({"kind": kind, "fancy": fancy, "id": text(json!({"pattern": "^id-[0-9]{3}$"})), "a": text(none()), "b": text(none())}),
        );
        let checks =
            rules(&["has(self.fancy) == (self.kind == 'Fancy')", "self.id.endsWith('7') || self.id == 'id-100'"]);
        with_spec(with(with(fields, checks), json!({"required": ["kind", "id"], "oneOf": requiring("ab")})))
    };
    let witness = update(&spec(10), &spec(5)).findings.remove(0).witness.unwrap();
    assert_eq!((&witness["spec"]["kind"], &witness["spec"]["fancy"]), (&json!("Fancy"), &json!({"size": 6})));
    assert_eq!((&witness["apiVersion"], &witness["metadata"]), (&json!("example.com/v1"), &json!({"name": "witness"})));
}

#[test]
fn an_impossible_witness_is_not_shown() {
    let spec = |names| with_spec(fields(names, if names == "a" { rules(&["!has(self.a)"]) } else { none() }));
    let report = update(&spec("a"), &spec(""));
    assert_eq!((lines(&report), &report.findings[0].witness), (vec!["warn field-pruned v1 .spec.a".to_owned()], &None));
}

#[test]
fn any_change_of_default_warns() {
    let defaults =
        [none(), json!({"default": "a"}), json!({"default": "b"}), none()].map(|keywords| with_x(text(keywords)));
    for pair in defaults.windows(2) {
        assert_eq!(found(&pair[0], &pair[1]), ["warn default-changed v1 .spec.x"]);
    }
}

#[test]
fn a_changed_merge_strategy_warns() {
    let item = || fields("ab", json!({"required": ["a", "b"]}));
    let keyed = |keys| list(item(), json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys}));
    proven(
        "warn merge-strategy-changed",
        [
            (list(text(none()), none()), list(text(none()), json!({"x-kubernetes-list-type": "set"})), ""),
            (list(item(), none()), keyed(json!(["a"])), ""),
        ],
    );
    for (old, new) in [
        (keyed(json!(["a"])), list(item(), none())),
        (keyed(json!(["a", "b"])), keyed(json!(["a"]))),
        (item(), with(item(), json!({"x-kubernetes-map-type": "atomic"}))),
    ] {
        assert_eq!(found(&with_x(old), &with_x(new)), ["warn merge-strategy-changed v1 .spec.x"]);
    }
    silent([(keyed(json!(["a", "b"])), keyed(json!(["b", "a"])))]);
}

#[test]
fn what_no_rule_understands_is_unchecked() {
    let future = |value| text(json!({"x-kubernetes-future": value}));
    for (old, new) in [(text(none()), future(1)), (future(1), future(2)), (text(none()), text(rules(&["self.(("])))] {
        assert_eq!(found(&with_x(old), &with_x(new)), ["warn unchecked v1 .spec.x"]);
    }
    silent([(future(1), with(future(1), json!({"title": "t"})))]);
    let unreadable = with_x(json!({"type": "strng"}));
    assert_eq!(found(&with_x(text(none())), &unreadable), ["warn unchecked v1"]);
    assert!(message(&with_x(text(none())), &unreadable).contains("`type` should be object, array, string"));
}

#[test]
fn a_change_below_the_depth_limit_is_unchecked() {
    let deep = |leaf: &str| {
        let schema = format!("{}{leaf}{}", r#"{"type":"array","items":"#.repeat(5000), "}".repeat(5000));
        with_x("LEAF".into()).to_string().replace("\"LEAF\"", &schema)
    };
    let (old, new) = (deep(r#"{"type":"string"}"#), deep(r#"{"type":"integer"}"#));
    let (old, new) = (crd_guard_core::Crd::parse(&old).unwrap(), crd_guard_core::Crd::parse(&new).unwrap());
    let change = crd_guard_core::Change::Update { old: &old, new: &new };
    let report = crd_guard_core::judge(
        change,
        &Default::default(),
        crd_guard_core::Objects::Unknown,
        crd_guard_core::Mode::Review,
    );
    assert_eq!(Vec::from_iter(report.findings.iter().map(|finding| finding.rule)), [Rule::Unchecked]);
}

#[test]
fn a_version_that_is_neither_served_nor_stored_may_change() {
    let with_v0 = |spec| {
        crd([version("v1", true, fields("a", none())), set(version("v0", false, spec), "/served", false.into())])
    };
    let (old, new) = (with_v0(fields("a", none())), with_v0(integer(none())));
    assert_eq!(found(&crate::widgets::live(old.clone(), &["v1"]), &new), SILENT);
    assert_eq!(found(&old, &new), ["warn type-changed v0 .spec"]);
    assert_eq!(found(&crate::widgets::live(old, &["v0", "v1"]), &new), ["deny type-changed v0 .spec"]);
}

#[test]
fn every_item_of_a_long_witness_satisfies_its_rule() {
    let item = with(fields("ab", json!({"required": ["a"]})), rules(&["self.a == 'x' && has(self.b)"]));
    proven("warn validation-tightened", [(list(item.clone(), none()), list(item, json!({"maxItems": 100})), "")]);
}

#[test]
fn a_default_is_judged_with_the_defaults_of_its_fields() {
    let with_default =
        |default| with(object_of(json!({"a": text(json!({"default": "x"}))})), json!({"default": default}));
    let (short, long) = (with_default(json!({})), with_default(json!({"a": "x"})));
    let grown = set(with_default(json!({"b": "y"})), "/properties/b", text(json!({"default": "y"})));
    silent([(short.clone(), long.clone()), (long, short.clone()), (short.clone(), grown)]);
    assert_eq!(found(&with_x(short), &with_x(with_default(json!({"a": "y"})))), ["warn default-changed v1 .spec.x"]);
}

#[test]
fn inside_an_atomic_value_only_uniqueness_matters() {
    let item = |keywords| fields("k", with(json!({"required": ["k"]}), keywords));
    let (granular, atomic) = (|| item(none()), || item(json!({"x-kubernetes-map-type": "atomic"})));
    silent([(list(granular(), none()), list(atomic(), none()))]);
    let keyed =
        |item| with_x(list(item, json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"]})));
    assert_eq!(found(&keyed(granular()), &keyed(atomic())), ["warn merge-strategy-changed v1 .spec.x[*]"]);
    let nested = |keywords| list(list(text(none()), keywords), none());
    proven("warn merge-strategy-changed", [(nested(none()), nested(json!({"x-kubernetes-list-type": "set"})), "[*]")]);
}

#[test]
fn a_limit_may_move_into_a_junctor() {
    let either = || fields("ab", rules(&["has(self.a) || has(self.b)"]));
    let one_of = || fields("ab", json!({"oneOf": requiring("ab")}));
    silent([
        (either(), fields("ab", json!({"anyOf": requiring("ab")}))),
        (fields("ab", rules(&["has(self.a) != has(self.b)"])), one_of()),
        (
            fields("ab", rules(&["!has(self.a) || !has(self.b)"])),
            fields("ab", json!({"not": {"required": ["a", "b"]}})),
        ),
        (text(json!({"format": "ipv4"})), text(json!({"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}))),
        (text(json!({"format": "date"})), text(json!({"allOf": [{"format": "date"}]}))),
    ]);
    assert_eq!(found(&with_x(either()), &with_x(one_of())), ["warn validation-tightened v1 .spec.x"]);
}

#[test]
fn an_item_without_a_type_accepts_null() {
    let items = |nullable: bool| list(json!({PRESERVE: true, "nullable": nullable}), none());
    silent([(items(true), items(false))]);
}

#[test]
fn a_witness_always_has_a_valid_name() {
    let name_length = |limit: usize| {
        let rule = json!([{"rule": format!("size(self.metadata.name) <= {limit}")}]);
        let new = set(with_x(none()), &format!("{ROOT}/x-kubernetes-validations"), rule);
        let witness = update(&with_x(none()), &new).findings.pop()?.witness?;
        Some(witness["metadata"]["name"].as_str().unwrap().len())
    };
    assert!(name_length(63).is_some_and(|length| (64..=253).contains(&length)));
    assert_eq!(name_length(253), None);
}
