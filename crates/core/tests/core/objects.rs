//! Findings judged against stored objects.

use std::ops::ControlFlow;

use crd_guard_core::{Change, Crd, ListQuery, Mode, ObjectStore, Objects, Settings, judge};
use serde_json::{Value, json};

use crate::support::{lines, run};
use crate::widgets::{crd, legacy, live, object_of, set, version, widget, with_spec, with_webhook, with_x};

/// The first finding's level and its affected objects, given one object for each of `values` of `.spec.x`.
fn outcome(old: &Value, new: &Value, values: &[Value]) -> String {
    let spec = |value: &Value| if value.is_null() { json!({}) } else { json!({"x": value}) };
    let objects: Vec<_> =
        values.iter().zip('a'..).map(|(value, name)| widget(&name.to_string(), spec(value))).collect();
    let report = run(old, new, json!({}), Some(&objects));
    let affected = report.findings[0].affected.as_ref().unwrap();
    assert_eq!((affected.total, affected.count), (values.len(), affected.names.len()));
    format!("{:?} {}", report.findings[0].level, affected.names.join(" ")).trim().to_owned()
}

fn text() -> Value {
    json!({"type": "string"})
}

fn ruled(schema: Value, rule: &str) -> Value {
    set(schema, "/x-kubernetes-validations", json!([{"rule": rule}]))
}

#[test]
fn a_denial_lifts_only_if_no_object_is_affected() {
    let old = with_x(text());
    for new in [with_spec(object_of(json!({}))), with_x(json!({"type": "integer"}))] {
        assert_eq!(outcome(&old, &new, &[json!("a"), Value::Null, json!("")]), "Deny shop/a shop/c");
        assert_eq!(outcome(&old, &new, &[Value::Null]), "Warn");
        assert_eq!(outcome(&old, &new, &[]), "Warn");
        for settings in
            [json!({"profile": "strict"}), json!({"rules": {"field-pruned": "deny", "type-changed": "deny"}})]
        {
            assert!(lines(&run(&old, &new, settings, Some(&[])))[0].starts_with("deny"));
        }
    }
}

#[test]
fn the_message_counts_and_names_objects_but_never_quotes_them() {
    let objects = ["d", "b", "a", "c"].map(|name| widget(name, json!({"x": "hunter2"})));
    let report = run(&with_x(text()), &with_spec(object_of(json!({}))), json!({}), Some(&objects));
    assert!(
        report.findings[0]
            .message()
            .ends_with("4 of 4 Widget objects would lose data: shop/a, shop/b, shop/c and 1 more")
    );
    assert!(!serde_json::to_string(&report).unwrap().contains("hunter2"));
}

#[test]
fn a_warning_is_raised_by_an_object_that_it_harms() {
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let typed = set(free.clone(), "/properties", json!({"x": {"type": "string", "enum": ["up"]}}));
    let (old, new) = (with_spec(free), with_spec(typed));
    assert_eq!(outcome(&old, &new, &[json!("up"), json!(3)]), "Deny shop/b");
    assert_eq!(outcome(&old, &new, &[json!("up"), json!("down")]), "Warn shop/b");

    let (old, new) = (with_x(text()), with_spec(set(object_of(json!({"x": text()})), "/required", json!(["x"]))));
    assert_eq!(outcome(&old, &new, &[json!("a"), Value::Null]), "Deny shop/b");
    assert_eq!(outcome(&old, &new, &[json!("a")]), "Warn");

    let list = json!({"type": "array", "items": text()});
    let (old, new) = (with_x(list.clone()), with_x(set(list, "/x-kubernetes-list-type", "set".into())));
    assert_eq!(outcome(&old, &new, &[json!(["a", "b"]), json!(["a", "a"])]), "Deny shop/b");
    assert_eq!(outcome(&old, &new, &[json!(["a", "b"])]), "Warn");

    let new = with_x(object_of(json!({"a": text()})));
    assert_eq!(outcome(&legacy(new.clone()), &new, &[json!({"a": ""}), json!({"b": 1})]), "Deny shop/b");
    assert_eq!(outcome(&legacy(new.clone()), &new, &[json!({"a": ""})]), "Warn");
}

#[test]
fn ratcheting_spares_an_object_unless_a_rule_freezes_it() {
    let old = with_x(text());
    assert_eq!(outcome(&old, &with_x(set(text(), "/maxLength", 1.into())), &[json!("aa")]), "Warn shop/a");
    assert_eq!(outcome(&old, &with_x(ruled(text(), "self == 'b'")), &[json!("a"), json!("b")]), "Warn shop/a");
    assert_eq!(outcome(&old, &with_x(ruled(text(), "self == oldSelf")), &[json!("a")]), "Warn");
    assert_eq!(outcome(&old, &with_x(ruled(text(), "self != oldSelf")), &[json!("a")]), "Deny shop/a");
    let erring = with_spec(ruled(object_of(json!({"x": text()})), "self.x == 'b'"));
    assert_eq!(outcome(&old, &erring, &[json!("b"), Value::Null]), "Deny shop/b");
    let at_root = "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations";
    assert_eq!(
        outcome(&old, &set(old.clone(), at_root, json!([{"rule": "has(self.spec.x)"}])), &[Value::Null]),
        "Deny shop/a"
    );
}

#[test]
fn an_object_that_was_already_invalid_is_not_the_change_s_fault() {
    let limited = |limit: u8| with_x(json!({"type": "integer", "maximum": limit}));
    assert_eq!(outcome(&limited(10), &limited(5), &[json!(20), json!(7)]), "Warn shop/b");
    assert_eq!(outcome(&limited(10), &with_x(json!({"type": "boolean"})), &[json!("a")]), "Warn");
}

#[test]
fn a_value_that_equals_the_old_default_is_no_loss() {
    let old = with_x(set(text(), "/default", "a".into()));
    assert_eq!(outcome(&old, &with_spec(object_of(json!({}))), &[Value::Null, json!("a")]), "Warn");
    assert_eq!(outcome(&old, &with_spec(object_of(json!({}))), &[json!("a"), json!("b")]), "Deny shop/b");
    assert_eq!(outcome(&with_x(text()), &old, &[Value::Null, json!("b")]), "Warn shop/a");
}

#[test]
fn a_rule_that_cannot_be_run_is_unchecked() {
    let new = with_x(ruled(text(), "self.noSuchFunction()"));
    let report = run(&with_x(text()), &new, json!({}), Some(&[widget("a", json!({"x": "a"}))]));
    assert!(lines(&report).contains(&"warn unchecked v1 .spec.x".into()), "{:?}", lines(&report));
    assert!(report.findings.iter().all(|finding| finding.affected.is_none()));
}

#[test]
fn an_object_is_not_converted_by_guessing() {
    let two = |v2, storage: &str| {
        let versions =
            [version("v1", storage == "v1", object_of(json!({}))), version("v2", storage == "v2", object_of(v2))];
        with_webhook(crd(versions), "QQ==")
    };
    let objects = [widget("a", json!({}))];
    let with = |new| lines(&run(&two(json!({"x": text()}), "v1"), &new, json!({}), Some(&objects)));
    assert_eq!(with(two(json!({}), "v1")), ["deny field-pruned v2 .spec.x", "warn unchecked v2"]);
    assert_eq!(with(two(json!({"x": text()}), "v2")), ["warn storage-version-changed v2", "warn unchecked v2"]);
}

#[test]
fn a_removed_version_must_not_linger_in_managed_fields() {
    let spec = || object_of(json!({}));
    let (old, new) = (crd([version("v1", true, spec()), version("v1beta1", false, spec())]), with_spec(spec()));
    let with = |object| lines(&run(&old, &new, json!({}), Some(&[object])));
    let managed = |through| set(widget("a", json!({})), "/metadata/managedFields", json!([{"apiVersion": through}]));
    let removed = "warn version-removed v1beta1";
    assert_eq!(with(managed("example.com/v1beta1")), ["deny managed-fields-stale v1beta1", removed]);
    assert_eq!(with(managed("example.com/v1")), [removed]);
    assert_eq!(with(widget("a", json!({}))), [removed, "warn unchecked v1beta1"]);
}

/// Yields one object, and then fails if told to.
#[derive(Default)]
struct Store {
    fails: bool,
    listed: Vec<String>,
}

impl ObjectStore for Store {
    fn list(&mut self, query: &ListQuery, visit: &mut dyn FnMut(&str) -> ControlFlow<()>) -> Result<(), String> {
        self.listed.push(query.version.into());
        let _ = visit(
            &set(widget("a", json!({})), "/apiVersion", format!("example.com/{}", query.version).into()).to_string(),
        );
        if self.fails { Err("the list broke off".into()) } else { Ok(()) }
    }
}

fn admit(old: &Value, new: &Value, mut store: Store) -> (Vec<String>, Vec<String>) {
    let (old, new) = (old.to_string(), new.to_string());
    let change = Change::Update { old: &Crd::parse(&old).unwrap(), new: &Crd::parse(&new).unwrap() };
    let report = judge(change, &Settings::default(), Objects::Store(&mut store), Mode::Admission);
    (lines(&report), store.listed)
}

#[test]
fn the_policy_lists_once_and_only_when_that_is_safe_and_matters() {
    let two = |spec: Value| crd([version("v1", true, object_of(spec.clone())), version("v2", false, object_of(spec))]);
    let (old, pruned) = (two(json!({"x": text()})), two(json!({})));
    let (found, listed) = admit(&old, &pruned, Store::default());
    assert_eq!(found, ["warn field-pruned v1 .spec.x", "warn field-pruned v2 .spec.x"]);
    assert_eq!(listed, ["v1"]);

    let grown = two(json!({"x": {"type": "string", "description": "prose"}, "y": text()}));
    assert_eq!(admit(&old, &grown, Store::default()).1, [""; 0]);

    let converted = |crd: &Value, stored| live(with_webhook(crd.clone(), "QQ=="), stored);
    let (found, listed) = admit(&converted(&old, &["v1"]), &converted(&pruned, &[]), Store::default());
    assert_eq!(found, ["deny field-pruned v2 .spec.x", "warn field-pruned v1 .spec.x", "warn unchecked"]);
    assert_eq!(listed, ["v1"]);
    assert_eq!(admit(&converted(&old, &["v2", "v1"]), &converted(&pruned, &[]), Store::default()).1, [""; 0]);

    let unserved = |crd: Value| set(crd, "/spec/versions/0/served", false.into());
    let (found, listed) =
        admit(&unserved(with_x(text())), &unserved(with_spec(object_of(json!({})))), Store::default());
    assert_eq!((found.join(", ").as_str(), listed.len()), ("deny field-pruned v1 .spec.x, warn unchecked", 0));
}

#[test]
fn a_list_that_breaks_off_lifts_nothing() {
    let (found, _) =
        admit(&with_x(text()), &with_spec(object_of(json!({}))), Store { fails: true, ..Store::default() });
    assert_eq!(found, ["deny field-pruned v1 .spec.x", "warn unchecked"]);
}

#[test]
fn an_export_that_hides_a_field_says_nothing_about_it() {
    let two = |v1| crd([version("v1", true, v1), version("v2", false, object_of(json!({"y": text()})))]);
    let both = object_of(json!({"x": text(), "y": text()}));
    let through_v2 = [set(widget("a", json!({})), "/apiVersion", "example.com/v2".into())];
    let judged = |v1| run(&two(both.clone()), &two(v1), json!({}), Some(&through_v2));

    let report = judged(object_of(json!({"y": text()})));
    assert_eq!(lines(&report), ["deny field-pruned v1 .spec.x", "warn unchecked v1 .spec.x"]);
    assert!(report.findings[1].message().ends_with("export them through v1"));
    let required = lines(&judged(set(both.clone(), "/required", json!(["x"]))));
    assert_eq!(required, ["warn required-added v1 .spec.x", "warn unchecked v1 .spec.x"]);
    let ruled = lines(&judged(ruled(both.clone(), "self.x == 'a'")));
    assert_eq!(ruled, ["warn cel-tightened v1 .spec", "warn unchecked v1 .spec"]);
    assert_eq!(lines(&judged(object_of(json!({"x": text()})))), ["warn field-pruned v1 .spec.y"]);
}

#[test]
fn a_default_is_denied_if_an_unchanged_rule_then_freezes_an_object() {
    let spec = |rule, y| with_x(ruled(object_of(json!({"a": text(), "y": y})), rule));
    let with =
        |rule, values: &[Value]| outcome(&spec(rule, text()), &spec(rule, set(text(), "/default", "d".into())), values);
    assert_eq!(with("!has(self.y) || self.a != ''", &[json!({}), json!({"y": "", "a": "a"})]), "Deny shop/a");
    assert_eq!(with("!has(self.y) || self.a != ''", &[json!({"a": "a"})]), "Warn shop/a");
    assert_eq!(with("!has(self.y) || has(self.a)", &[json!({})]), "Warn shop/a");
}
