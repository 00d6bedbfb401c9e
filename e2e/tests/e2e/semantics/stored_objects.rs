//! What a schema change does to a stored object: the verdict and `predict` against the API server.

use anyhow::Result;
use crd_guard_core::{Change, Crd, Mode, ObjectImpact, Objects, Settings, Verdict, judge, predict};
use crd_guard_e2e::objects_path;
use serde_json::{Value, json};

use super::causes;
use crate::widgets::Widgets;

/// A name, the old and the new schema, a stored value, and what becomes of it. The schema is that of `.spec.x`, unless the name
/// starts with `spec`, `status` or `root`.
fn changes() -> Vec<(&'static str, Value, Value, Value, &'static str)> {
    let typed = |name: &str| json!({"type": name});
    let with = |mut schema: Value, more: Value| {
        schema.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        schema
    };
    let int = |more| with(typed("integer"), more);
    let text = |more| with(typed("string"), more);
    let object = |properties, more| with(json!({"type": "object", "properties": properties}), more);
    let list = |items, more| with(json!({"type": "array", "items": items}), more);
    let rule = |rule: &str| json!({"x-kubernetes-validations": [{"rule": rule}]});
    let (integer, string, none) = (|| typed("integer"), || typed("string"), || json!({}));
    let pair = |more| object(json!({"a": integer(), "b": integer()}), more);
    let one = |a, more| object(json!({"a": a}), more);
    let free = || json!({"x-kubernetes-preserve-unknown-fields": true});
    let keyed = || json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"]});
    let item = || pair(json!({"required": ["a"]}));
    let nullable = || text(json!({"nullable": true}));
    let choices = |values| text(json!({"enum": values}));
    let map_type = |name| pair(json!({"x-kubernetes-map-type": name}));
    let (a, ab) = (|| json!({"a": 1}), || json!({"a": 1, "b": 2}));

    vec![
        ("field-removed", pair(none()), one(integer(), none()), ab(), "pruned"),
        ("unused-field-removed", pair(none()), one(integer(), none()), a(), ""),
        ("unknown-fields-pruned", one(integer(), free()), one(integer(), none()), ab(), "pruned"),
        (
            "map-to-object",
            with(typed("object"), json!({"additionalProperties": integer()})),
            one(integer(), none()),
            ab(),
            "pruned",
        ),
        ("int-to-string", integer(), string(), json!(3), "mistyped rejected"),
        ("string-to-int", string(), integer(), json!("3"), "mistyped rejected"),
        ("string-to-object", string(), pair(none()), json!("a"), "mistyped rejected"),
        ("free-field-typed", object(none(), free()), one(string(), free()), a(), "mistyped rejected"),
        ("object-to-array", pair(none()), list(integer(), none()), a(), "pruned mistyped rejected"),
        ("object-to-string", pair(none()), string(), a(), "pruned mistyped rejected"),
        ("array-to-object", list(pair(none()), none()), pair(none()), json!([a()]), "pruned mistyped rejected"),
        ("status-retyped", one(integer(), none()), one(string(), none()), a(), "mistyped rejected"),
        ("status-free-field-typed", object(none(), free()), one(string(), free()), a(), "mistyped rejected"),
        ("int-to-number", integer(), typed("number"), json!(3), ""),
        ("int-to-int-or-string", integer(), json!({"x-kubernetes-int-or-string": true}), json!(3), ""),
        ("number-to-int", typed("number"), integer(), json!(1.5), "mistyped rejected"),
        ("required", pair(none()), pair(json!({"required": ["b"]})), a(), "rejected"),
        ("status-required", pair(none()), pair(json!({"required": ["b"]})), a(), "rejected"),
        ("root-required", pair(none()), pair(json!({"required": ["b"]})), a(), "rejected frozen"),
        (
            "required-with-default",
            one(integer(), none()),
            one(int(json!({"default": 1})), json!({"required": ["a"]})),
            none(),
            "",
        ),
        ("enum-narrowed", choices(json!(["a", "b"])), choices(json!(["a"])), json!("b"), "rejected"),
        ("maximum-lowered", integer(), int(json!({"maximum": 2})), json!(3), "rejected"),
        (
            "max-items-lowered",
            list(integer(), none()),
            list(integer(), json!({"maxItems": 1})),
            json!([1, 2]),
            "rejected",
        ),
        ("pattern-added", string(), text(json!({"pattern": "^b"})), json!("a"), "rejected"),
        ("format-added", string(), text(json!({"format": "date-time"})), json!("a"), "rejected"),
        ("all-of-added", integer(), int(json!({"allOf": [{"maximum": 2}]})), json!(3), "rejected"),
        (
            "one-of-added",
            pair(none()),
            pair(json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]})),
            ab(),
            "rejected",
        ),
        ("enum-in-atomic-list", list(string(), none()), list(choices(json!(["a"])), none()), json!(["b"]), "rejected"),
        ("unknown-format", string(), text(json!({"format": "colour"})), json!("a"), ""),
        ("int32", integer(), int(json!({"format": "int32"})), json!(1_i64 << 40), ""),
        ("null-dropped", one(nullable(), none()), one(string(), none()), json!({"a": null}), "pruned"),
        (
            "null-defaulted",
            one(nullable(), none()),
            one(text(json!({"default": "a"})), none()),
            json!({"a": null}),
            "pruned",
        ),
        (
            "null-required",
            one(nullable(), none()),
            one(string(), json!({"required": ["a"]})),
            json!({"a": null}),
            "pruned rejected",
        ),
        ("null-item", list(nullable(), none()), list(string(), none()), json!([null]), "mistyped rejected"),
        (
            "duplicates-in-set",
            list(integer(), none()),
            list(integer(), json!({"x-kubernetes-list-type": "set"})),
            json!([1, 1]),
            "rejected",
        ),
        ("duplicates-in-map", list(item(), none()), list(item(), keyed()), json!([a(), ab()]), "rejected"),
        ("list-atomic-to-map", list(item(), none()), list(item(), keyed()), json!([a()]), ""),
        ("list-map-to-atomic", list(item(), keyed()), list(item(), none()), json!([a()]), ""),
        ("map-atomic-to-granular", map_type("atomic"), map_type("granular"), ab(), ""),
        ("map-granular-to-atomic", map_type("granular"), map_type("atomic"), ab(), ""),
        ("rule-on-field", integer(), int(rule("self < 3")), json!(3), "rejected"),
        ("spec-rule", pair(none()), pair(rule("self.a > self.b")), ab(), "rejected"),
        ("root-rule", pair(none()), pair(rule("self.a > self.b")), ab(), "rejected frozen"),
        ("rule-in-atomic-list", list(integer(), none()), list(int(rule("self < 3")), none()), json!([3]), "rejected"),
        ("rule-errs", pair(none()), pair(rule("self.b > 0")), a(), "rejected frozen"),
        ("status-rule-errs", pair(none()), pair(rule("self.b > 0")), a(), "rejected frozen"),
        (
            "rule-errs-on-new-type",
            one(integer(), none()),
            one(string(), rule("self.a != ''")),
            a(),
            "mistyped rejected frozen",
        ),
        (
            "rule-errs-on-new-required",
            pair(none()),
            pair(with(rule("self.b > 0"), json!({"required": ["b"]}))),
            a(),
            "rejected frozen",
        ),
        ("immutable", integer(), int(rule("self == oldSelf")), json!(3), ""),
        ("root-immutable", pair(none()), pair(rule("self.a == oldSelf.a")), a(), ""),
        ("must-grow", integer(), int(rule("self > oldSelf")), json!(3), "frozen"),
        (
            "default-changed",
            one(int(json!({"default": 1})), none()),
            one(int(json!({"default": 2})), none()),
            none(),
            "",
        ),
        ("default-removed", one(int(json!({"default": 1})), none()), one(integer(), none()), none(), ""),
        (
            "default-trips-rule",
            pair(rule("!has(self.b) || self.a > 0")),
            object(json!({"a": integer(), "b": int(json!({"default": 1}))}), rule("!has(self.b) || self.a > 0")),
            none(),
            "rejected frozen",
        ),
        ("default-added", one(integer(), none()), one(int(json!({"default": 1})), none()), none(), ""),
    ]
}

/// Puts a schema or a value where the name of the change says. `wrap` gives its parent.
fn placed(name: &str, inner: Value, wrap: fn(&str, Value) -> Value) -> Value {
    match name.split('-').next().unwrap() {
        "root" => inner,
        field @ ("spec" | "status") => wrap(field, inner),
        _ => wrap("spec", wrap("x", inner)),
    }
}

fn definition(widgets: &Widgets, name: &str, schema: Value) -> Value {
    let mut crd = widgets.v1(json!({}));
    let schema = placed(name, schema, |field, inner| json!({"type": "object", "properties": {field: inner}}));
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    crd
}

fn holds_all_of(value: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => {
            fields.iter().all(|(name, field)| value.get(name).is_some_and(|v| holds_all_of(v, field)))
        }
        Value::Array(items) => {
            items.iter().enumerate().all(|(n, item)| value.get(n).is_some_and(|v| holds_all_of(v, item)))
        }
        _ => value == part,
    }
}

/// Tries on the stored object what a reader, a restore and a finalizer's owner would.
fn observe(widgets: &Widgets, crd: &Value, stored: &Value) -> Result<ObjectImpact> {
    let (api, path) = (&widgets.cluster.api, widgets.path("v1", "stored")?);
    let mut content = stored.clone();
    content["metadata"] = json!({});
    let pruned = !holds_all_of(&api.get(&path)?.ok()?, &content);

    let mut copy = stored.clone();
    copy["metadata"] = json!({"name": "copy"});
    let mut restore = api.post(&objects_path(crd, "v1")?, &copy)?;
    if restore.success() && stored.get("status").is_some() {
        restore = api.merge_patch(&widgets.path("v1", "copy/status")?, &json!({"status": stored["status"]}))?;
    }
    let types = ["string", "integer", "object", "array"].map(|name| format!("must be of type {name}"));
    let mistyped = causes(&restore).iter().any(|cause| types.iter().any(|text| cause.message.contains(text)));

    let frozen = !causes(&api.merge_patch(&path, &json!({"metadata": {"finalizers": null}}))?).is_empty();
    if !frozen {
        assert_eq!(holds_all_of(&widgets.stored("stored")?, &content), !pruned, "what is hidden, a write erases");
    }
    Ok(ObjectImpact { pruned, mistyped, rejected: !restore.success(), frozen })
}

#[test]
fn the_server_does_to_stored_objects_what_is_predicted() -> Result<()> {
    // All objects are stored first, since the server holds back creates on a CRD that is only seconds old.
    let mut prepared = Vec::new();
    for (name, old, new, value, expected) in changes() {
        let widgets = Widgets::shared(&format!("stored-{name}"))?;
        let (old, new) = (definition(&widgets, name, old), definition(&widgets, name, new));
        widgets.cluster.install(&old)?;
        let (api, path) = (&widgets.cluster.api, widgets.path("v1", "stored")?);
        let content = placed(name, value, |field, inner| json!({field: inner}));
        widgets.store("v1", "stored", content.clone())?;
        if content.get("status").is_some() {
            api.merge_patch(&format!("{path}/status"), &content)?.ok()?;
        }
        let stored = api.merge_patch(&path, &json!({"metadata": {"finalizers": ["example.com/hold"]}}))?.ok()?;
        prepared.push((name, widgets, old, new, stored, expected));
    }

    let mut wrong = Vec::new();
    for (name, widgets, old, new, stored, expected) in &prepared {
        widgets.cluster.install(new)?;
        let observed = observe(widgets, new, stored)?;
        let texts = [old, new, stored].map(Value::to_string);
        let (old, new) = (&Crd::parse(&texts[0])?, &Crd::parse(&texts[1])?);
        let predicted = predict(old, new, stored)?;
        let report =
            judge(Change::Update { old, new }, &Settings::default(), Objects::Given(&[&texts[2]]), Mode::Review);
        let is_named = report.findings.iter().flat_map(|finding| &finding.affected).any(|affected| affected.count > 0);
        let is_denied = report.verdict() == Verdict::Deny;
        if (!is_named && !observed.kept()) || (is_denied && observed.kept()) || (!is_denied && observed.frozen) {
            wrong.push(format!("{name}: observed {observed:?}, but the report is {}", json!(report)));
        }
        let [pruned, mistyped, rejected, frozen] =
            ["pruned", "mistyped", "rejected", "frozen"].map(|word| expected.contains(word));
        if predicted != observed || observed != (ObjectImpact { pruned, mistyped, rejected, frozen }) {
            wrong.push(format!("{name}: expected `{expected}`, predicted {predicted:?}, observed {observed:?}"));
        }
    }
    eprintln!("stored objects: {} changes, {} disagreements", prepared.len(), wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
