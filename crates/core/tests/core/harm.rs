//! Changes that erase data or freeze objects in ways that a plain comparison misses, each beside a near miss.

use serde_json::{Value, json};

use crate::support::{SILENT, found, lines, run};
use crate::widgets::{crd, legacy, live, object_of, set, version, widget, with_spec, with_webhook, with_x};

const ROOT: &str = "/spec/versions/0/schema/openAPIV3Schema";

fn typed(name: &str) -> Value {
    json!({"type": name})
}

fn free() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn with(mut schema: Value, more: Value) -> Value {
    schema.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    schema
}

fn ruled(schema: Value, rule: &str) -> Value {
    with(schema, json!({"x-kubernetes-validations": [{"rule": rule}]}))
}

fn judged(old: &Value, new: &Value, spec: &Value) -> Vec<String> {
    lines(&run(old, new, json!({}), Some(&[widget("a", spec.clone())])))
}

/// The CRDs alone give `finding`. It denies with the first spec stored, and nothing does with the second.
#[track_caller]
fn harms(old: &Value, new: &Value, finding: &str, harmed: Value, spared: Value) {
    let alone = found(old, new);
    assert!(alone.iter().any(|line| line.ends_with(finding)), "{alone:?}");
    let denied = judged(old, new, &harmed);
    assert!(denied.contains(&format!("deny {finding}")), "{denied:?}");
    let allowed = judged(old, new, &spared);
    assert!(allowed.iter().all(|line| line.starts_with("warn")), "{allowed:?}");
}

#[test]
fn ratcheting_stops_above_free_form_data() {
    let spec = || object_of(json!({"a": typed("string"), "b": typed("string"), "config": free()}));
    let one_of = with(spec(), json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}));
    let (held, empty) = (json!({"config": {"k": 1}}), json!({"config": {}}));
    harms(&with_spec(spec()), &with_spec(one_of), "validation-tightened v1 .spec", held.clone(), empty.clone());
    harms(&with_spec(spec()), &with_spec(ruled(spec(), "has(self.a)")), "cel-tightened v1 .spec", held, empty);

    let item = with(free(), json!({"properties": {"name": typed("string")}, "required": ["name"]}));
    let atomic = json!({"type": "array", "items": item});
    let keyed = with(atomic.clone(), json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}));
    let limited = |list: &Value| with_x(with(list.clone(), json!({"maxItems": 1})));
    let (held, plain) =
        (json!({"x": [{"name": "a", "k": 1}, {"name": "b"}]}), json!({"x": [{"name": "a"}, {"name": "b"}]}));
    harms(&with_x(keyed.clone()), &limited(&keyed), "validation-tightened v1 .spec.x", held.clone(), plain);
    assert_eq!(judged(&with_x(atomic.clone()), &limited(&atomic), &held), ["warn validation-tightened v1 .spec.x"]);
}

#[test]
fn the_scale_subresource_checks_its_fields_on_every_write() {
    let scaled = |crd: &Value, selector: Value| {
        let scale =
            json!({"specReplicasPath": ".spec.x", "statusReplicasPath": ".status.n", "labelSelectorPath": selector});
        set(crd.clone(), "/spec/versions/0/subresources", json!({"scale": scale}))
    };
    for (schema, harmed) in [(typed("integer"), json!(-1)), (json!({"x-kubernetes-int-or-string": true}), json!("50%"))]
    {
        let old = with_x(schema);
        harms(&old, &scaled(&old, Value::Null), "subresource-changed v1", json!({"x": harmed}), json!({"x": 1}));
    }
    let count = json!({"type": "integer", "format": "int32", "minimum": 0});
    let plain = with_spec(object_of(json!({"x": count, "selector": free()})));
    let (old, new) = (scaled(&plain, Value::Null), scaled(&plain, ".spec.selector".into()));
    assert_eq!(found(&plain, &old), SILENT);
    harms(&old, &new, "subresource-changed v1", json!({"selector": {}}), json!({}));
}

#[test]
fn an_unchanged_rule_can_read_another_type() {
    let text = |format: &str| json!({"type": "string", "format": format});
    let either = || json!({"x-kubernetes-int-or-string": true});
    let list = |kind: &str| json!({"type": "array", "items": typed("string"), "x-kubernetes-list-type": kind});
    let at_root = |a, b, rule: &str| {
        set(
            with_spec(object_of(json!({"a": a, "b": b}))),
            &format!("{ROOT}/x-kubernetes-validations"),
            json!([{"rule": rule}]),
        )
    };
    for (was, now, b, rule, harmed, spared) in [
        (
            typed("integer"),
            typed("number"),
            either(),
            "self.spec.a + self.spec.b <= 100",
            json!({"a": 1, "b": 2}),
            None,
        ),
        (
            text("byte"),
            typed("string"),
            either(),
            "size(self.spec.a) <= 3",
            json!({"a": "YWJj"}),
            Some(json!({"a": ""})),
        ),
        (
            text("duration"),
            either(),
            text("duration"),
            "self.spec.a < self.spec.b",
            json!({"a": "1s", "b": "5m"}),
            None,
        ),
        (
            list("set"),
            list("atomic"),
            list("set"),
            "self.spec.a == self.spec.b",
            json!({"a": ["x", "y"], "b": ["y", "x"]}),
            Some(json!({"a": ["x"], "b": ["x"]})),
        ),
    ] {
        let (old, new) = (at_root(was, b.clone(), rule), at_root(now, b, rule));
        // Without `a` the rule failed before as well, so the change is not to blame.
        let spared = spared.unwrap_or(json!({}));
        assert!(!found(&old, &new).is_empty(), "{rule}");
        assert!(judged(&old, &new, &harmed).contains(&"deny cel-tightened v1 .spec.a".into()), "{rule}");
        assert!(judged(&old, &new, &spared).iter().all(|line| line.starts_with("warn")), "{rule}");
    }
    let rule = "self.max__dash__size > 0";
    let map = ruled(json!({"type": "object", "additionalProperties": typed("integer")}), rule);
    let old = with_x(ruled(object_of(json!({"max-size": typed("integer")})), rule));
    harms(&old, &with_x(map), "cel-tightened v1 .spec.x", json!({"x": {"max-size": 1}}), json!({}));

    let fixed = |schema| with_x(ruled(schema, "self == oldSelf"));
    assert_eq!(found(&fixed(text("duration")), &fixed(typed("string"))), SILENT);
    let dated = judged(&fixed(typed("string")), &fixed(text("date-time")), &json!({"x": "soon"}));
    assert_eq!(dated, ["deny objects-frozen v1 .spec.x", "warn validation-tightened v1 .spec.x"]);
}

#[test]
fn an_embedded_resource_has_its_metadata_checked() {
    let labels = json!({"type": "object", "additionalProperties": typed("string")});
    let fields = json!({"apiVersion": typed("string"), "kind": typed("string"), "metadata": object_of(json!({"labels": labels}))});
    let plain = with(object_of(fields), json!({"required": ["apiVersion", "kind"]}));
    let embedded = |schema| with_x(with(schema, json!({"x-kubernetes-embedded-resource": true})));
    let pod = |label: &str| json!({"x": {"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {"a": label}}}});
    harms(&with_x(plain.clone()), &embedded(plain), "validation-tightened v1 .spec.x", pod("{{ .Name }}"), pod("b"));
    harms(&with_x(free()), &embedded(free()), "validation-tightened v1 .spec.x", json!({"x": {"a": 1}}), pod("b"));
}

#[test]
fn metadata_that_is_no_longer_embedded_keeps_only_what_is_declared() {
    let plain = object_of(json!({"apiVersion": typed("string"), "kind": typed("string"), "metadata": typed("object")}));
    let old = with_x(with(plain.clone(), json!({"x-kubernetes-embedded-resource": true})));
    let pod = |metadata| json!({"x": {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}});
    harms(&old, &with_x(plain), "field-pruned v1 .spec.x.metadata", pod(json!({"name": "a"})), pod(json!({})));
}

#[test]
fn a_new_version_can_erase_or_refuse_what_is_stored() {
    let v1 = |x| version("v1", true, object_of(json!({"x": x})));
    let nullable = with(typed("string"), json!({"nullable": true}));
    let parent = || object_of(json!({"a": typed("string")}));
    for (stored, added, harmed, spared) in [
        (free(), parent(), json!({"token": "t"}), json!({"a": "a"})),
        (nullable, typed("string"), Value::Null, json!("a")),
        (parent(), ruled(parent(), "self.a != ''"), json!({}), json!({"a": ""})),
    ] {
        let new = crd([v1(stored.clone()), version("v2", false, object_of(json!({"x": added})))]);
        harms(&crd([v1(stored)]), &new, "versions-diverge v2 .spec.x", json!({"x": harmed}), json!({"x": spared}));
    }
}

#[test]
fn a_manifest_s_unserved_version_may_hold_the_objects() {
    let x = || object_of(json!({"x": typed("string")}));
    let two = |v0| crd([version("v1", true, x()), set(version("v0", false, v0), "/served", false.into())]);
    let (old, new) = (two(x()), two(object_of(json!({}))));
    harms(&old, &new, "field-pruned v0 .spec.x", json!({"x": "a"}), json!({}));
    assert_eq!(judged(&live(old, &["v1"]), &new, &json!({"x": "a"})), SILENT);
}

#[test]
fn a_webhook_s_conversion_of_another_type_is_not_known() {
    let two = |v2| {
        let x = |schema| object_of(json!({"x": schema}));
        with_webhook(crd([version("v1", true, x(typed("string"))), version("v2", false, x(v2))]), "QQ==")
    };
    let one = with_webhook(with_x(typed("string")), "QQ==");
    assert_eq!(found(&one, &two(typed("integer"))), ["warn unchecked v2 .spec.x"]);
    assert_eq!(found(&one, &two(typed("string"))), SILENT);
}

#[test]
fn a_default_that_only_the_version_of_the_write_has_freezes_an_immutable_object() {
    let spec = |fields| ruled(object_of(fields), "self == oldSelf");
    let two = |v2| crd([version("v1", false, spec(json!({}))), version("v2", true, spec(v2))]);
    let (old, new) = (two(json!({})), two(json!({"mode": {"type": "string", "default": "auto"}})));
    let froze = |old: &Value, revision: &str| {
        let object = set(widget("a", json!({})), "/metadata/resourceVersion", revision.into());
        lines(&run(old, &new, json!({}), Some(&[object]))).iter().any(|line| line.starts_with("deny"))
    };
    assert!(froze(&live(old.clone(), &["v1", "v2"]), "6"));
    assert!(froze(&with_webhook(live(old.clone(), &["v1", "v2"]), "QQ=="), "6"));
    assert!(!froze(&live(old.clone(), &["v1", "v2"]), "8"), "written since the CRD was, and so stored as v2");
    assert!(!froze(&live(old, &["v2"]), "6"));
}

#[test]
fn a_default_that_was_never_written_changes_with_the_crd() {
    let range = |least: u8| {
        let spec = object_of(json!({"min": {"type": "integer", "default": least}, "max": typed("integer")}));
        set(
            with_spec(spec),
            &format!("{ROOT}/x-kubernetes-validations"),
            json!([{"rule": "self.spec.min <= self.spec.max"}]),
        )
    };
    harms(
        &range(1),
        &range(5),
        "default-changed v1 .spec.min",
        json!({"min": 1, "max": 3}),
        json!({"min": 2, "max": 3}),
    );
    let owners = json!([{"fieldsV1": {"f:spec": {"f:min": {}}}}]);
    let written = set(widget("a", json!({"min": 1, "max": 3})), "/metadata/managedFields", owners);
    assert_eq!(lines(&run(&range(1), &range(5), json!({}), Some(&[written]))), ["warn default-changed v1 .spec.min"]);
}

#[test]
fn a_new_default_is_noticed_in_free_form_data_and_under_an_enum() {
    let untyped = json!({"a": {"x-kubernetes-preserve-unknown-fields": true, "nullable": true, "default": 1}});
    assert_eq!(
        found(&with_x(free()), &with_x(with(free(), json!({"properties": untyped})))),
        ["warn default-changed v1 .spec.x.a"]
    );
    let listed = |fields| with_x(with(object_of(fields), json!({"enum": [{}]})));
    assert_eq!(
        found(&listed(json!({})), &listed(json!({"a": {"type": "integer", "default": 1}}))),
        ["warn default-changed v1 .spec.x.a"]
    );
}

#[test]
fn a_set_of_objects_breaks_server_side_apply() {
    let list = |item, kind: &str| json!({"type": "array", "items": item, "x-kubernetes-list-type": kind});
    let atomic = || with(object_of(json!({"a": typed("string")})), json!({"x-kubernetes-map-type": "atomic"}));
    for (item, value) in [(atomic(), json!({})), (list(typed("string"), "atomic"), json!([]))] {
        let (old, new) = (with_x(list(item.clone(), "atomic")), with_x(list(item, "set")));
        assert_eq!(found(&old, &new), ["deny apply-broken v1 .spec.x"]);
        harms(&old, &new, "apply-broken v1 .spec.x", json!({"x": [value]}), json!({"x": []}));
        assert_eq!(found(&with_spec(object_of(json!({}))), &new), ["deny apply-broken v1 .spec.x"]);
        assert_eq!(found(&new, &set(new.clone(), &format!("{ROOT}/title"), "t".into())), SILENT);
    }
}

#[test]
fn what_no_valid_object_could_hold_is_not_denied() {
    let fields = || object_of(json!({"a": typed("string")}));
    for ban in [
        json!({"not": {"required": ["a"]}}),
        json!({"maxProperties": 0}),
        json!({"enum": [{}]}),
        ruled(json!({}), "!has(self.a)"),
    ] {
        let (old, new) = (with_x(with(fields(), ban)), with_x(object_of(json!({}))));
        assert_eq!(found(&old, &new), ["warn field-pruned v1 .spec.x.a"]);
        harms(&old, &new, "field-pruned v1 .spec.x.a", json!({"x": {"a": "older than the ban"}}), json!({"x": {}}));
    }
    let empty = |item| with_x(json!({"type": "array", "maxItems": 0, "items": typed(item)}));
    assert_eq!(found(&empty("string"), &empty("integer")), ["warn type-changed v1 .spec.x[*]"]);
}

#[test]
fn a_field_that_storage_defaults_may_be_required_in_another_version() {
    let two = |stored, required| {
        let other = with(object_of(json!({"x": typed("string")})), json!({"required": required}));
        live(crd([version("v1", true, object_of(json!({"x": stored}))), version("v2", false, other)]), &["v1"])
    };
    let old = two(typed("string"), json!([]));
    let defaulted = judged(&old, &two(json!({"type": "string", "default": "a"}), json!(["x"])), &json!({}));
    assert_eq!(defaulted, ["warn required-added v2 .spec.x", "warn default-changed v1 .spec.x"]);
    assert_eq!(judged(&old, &two(typed("string"), json!(["x"])), &json!({})), ["deny required-added v2 .spec.x"]);
}

#[test]
fn dropping_a_webhook_is_denied_only_for_what_objects_lose() {
    let x = |name: &str| object_of(json!({name: typed("string")}));
    let new = crd([version("v1", false, x("old")), version("v2", true, x("new"))]);
    let old = live(with_webhook(new.clone(), "QQ=="), &["v1", "v2"]);
    let level = |objects: &[Value]| lines(&run(&old, &new, json!({}), Some(objects))).remove(0);
    assert_eq!(level(&[widget("a", json!({"old": "a"}))]), "deny conversion-changed");
    assert_eq!(level(&[]), "warn conversion-changed");
}

#[test]
fn one_edit_gives_one_finding() {
    let plain = || object_of(json!({"data": typed("string")}));
    let old = with_x(with(plain(), json!({"x-kubernetes-embedded-resource": true})));
    assert_eq!(found(&old, &with_x(plain())), ["deny field-pruned v1 .spec.x"]);

    let fields = object_of(json!({"a": typed("string"), "b": typed("string"), "c": typed("string")}));
    let (old, new) = (legacy(with_spec(object_of(json!({})))), legacy(with_spec(fields)));
    assert_eq!(found(&old, &new), ["warn field-typed v1 .spec.a"]);
    assert_eq!(judged(&old, &new, &json!({"b": 1})), ["deny field-typed v1 .spec.b", "warn field-typed v1 .spec.a"]);
}

#[test]
fn harm_stays_with_the_finding_that_the_user_has_accepted() {
    let old = with_x(typed("string"));
    let new = set(old.clone(), &format!("{ROOT}/x-kubernetes-validations"), json!([{"rule": "has(self.spec.x)"}]));
    let with = |settings| lines(&run(&old, &new, settings, Some(&[widget("a", json!({}))])));
    assert_eq!(with(json!({})), ["deny cel-tightened v1 ."]);
    assert_eq!(with(json!({"rules": {"cel-tightened": "ignore"}})), SILENT);
}

#[test]
fn a_name_that_clients_use_may_not_go() {
    let named = |names| {
        set(with_x(typed("string")), "/spec/names", with(json!({"kind": "Widget", "plural": "widgets"}), names))
    };
    for names in [json!({"shortNames": ["wd"]}), json!({"categories": ["all"]}), json!({"singular": "wdgt"})] {
        assert_eq!(found(&named(names.clone()), &named(json!({}))), ["warn name-removed"]);
        assert_eq!(found(&named(json!({})), &named(names)), SILENT);
    }
    assert_eq!(found(&named(json!({"singular": "widget"})), &named(json!({}))), SILENT);
}

#[test]
fn only_the_strict_profile_mentions_what_readers_can_newly_meet() {
    let choice = |values| with(object_of(json!({"x": {"type": "string", "enum": values}})), json!({"required": ["x"]}));
    let old = with_spec(choice(json!(["a", "b"])));
    for (new, expected) in [
        (choice(json!(["a", "b", "c"])), &["warn enum-widened v1 .spec.x"][..]),
        (set(choice(json!(["b", "a"])), "/required", json!([])), &["warn required-removed v1 .spec.x"]),
        (choice(json!(["b", "a"])), &[]),
    ] {
        assert_eq!(found(&old, &with_spec(new.clone())), SILENT);
        assert_eq!(lines(&run(&old, &with_spec(new), json!({"profile": "strict"}), None)), expected);
    }
}

#[test]
fn a_new_version_may_not_inherit_a_limit_on_another_s_api_version() {
    let by_enum = json!({"properties": {"apiVersion": {"type": "string", "enum": ["example.com/v1"]}}});
    for (limit, finding) in [
        (by_enum, "validation-tightened v2 .apiVersion"),
        (ruled(json!({}), "self.apiVersion.endsWith('/v1')"), "cel-tightened v2 ."),
    ] {
        let named = |name, storage| {
            set(version(name, storage, json!({})), "/schema/openAPIV3Schema", with(typed("object"), limit.clone()))
        };
        let (old, new) = (crd([named("v1", true)]), crd([named("v1", true), named("v2", false)]));
        assert_eq!(found(&old, &new), [format!("warn {finding}")]);
        assert_eq!(judged(&old, &new, &json!({})), [format!("deny {finding}")]);
    }
}

#[test]
fn the_entries_of_embedded_metadata_are_pruned_and_checked() {
    let new = with_x(with(free(), json!({"x-kubernetes-embedded-resource": true})));
    let is_denied = |metadata: Value| {
        let spec = json!({"x": {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}});
        judged(&with_x(free()), &new, &spec).iter().any(|line| line.starts_with("deny"))
    };
    let owner = |more| with(json!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "a"}), more);
    let controller = || owner(json!({"controller": true}));
    for metadata in [
        json!({"ownerReferences": [owner(json!({"controller": "yes"}))]}),
        json!({"ownerReferences": [owner(json!({"note": "mine"}))]}),
        json!({"ownerReferences": [owner(json!({"kind": "Event"}))]}),
        json!({"ownerReferences": [controller(), controller()]}),
        json!({"managedFields": [{"manager": "a", "operation": "Guess"}]}),
        json!({"finalizers": ["orphan", "foregroundDeletion"]}),
        json!({"annotations": {"a": "a".repeat(270_000)}}),
    ] {
        assert!(is_denied(metadata.clone()), "{:.200}", metadata.to_string());
    }
    assert!(!is_denied(json!({"ownerReferences": [controller()], "finalizers": ["orphan"]})));
}

#[test]
fn a_new_field_s_default_is_reported_if_something_notices_it() {
    let one = || json!({"type": "integer", "default": 1});
    let at_root = |limit: &Value, fields| {
        let root = with(object_of(json!({"spec": object_of(fields)})), limit.clone());
        set(with_x(typed("string")), ROOT, root)
    };
    let below = |test| json!({"allOf": [{"properties": {"spec": test}}]});
    for (limit, expected) in [
        (below(json!({"not": {"required": ["n"]}})), &["warn default-changed v1 .spec.n"][..]),
        (below(json!({"maxProperties": 0})), &["warn default-changed v1 .spec.n"]),
        (ruled(json!({}), "size(dyn(self.spec)) < 1"), &["warn default-changed v1 .spec.n"]),
        (below(json!({"not": {"required": ["other"]}})), &[]),
    ] {
        assert_eq!(found(&at_root(&limit, json!({})), &at_root(&limit, json!({"n": one()}))), expected, "{limit}");
    }
    let empty = with_spec(object_of(json!({})));
    let nested = |rule| with_x(ruled(with(object_of(json!({"n": one()})), json!({"default": {}})), rule));
    assert_eq!(found(&empty, &nested("!has(self.n) || self.n > 1")), ["warn default-changed v1 .spec.x"]);
    assert_eq!(found(&empty, &nested("!has(self.n) || self.n > 0")), SILENT);

    let scale = json!({"scale": {"specReplicasPath": ".spec.x", "statusReplicasPath": ".status.n"}});
    let scaled = |crd| set(crd, "/spec/versions/0/subresources", scale.clone());
    assert_eq!(
        found(&scaled(empty.clone()), &scaled(with_x(with(one(), json!({"default": -1}))))),
        ["warn subresource-changed v1"]
    );
    assert_eq!(found(&scaled(empty), &scaled(with_x(one()))), SILENT);
}

#[test]
fn a_rule_near_the_api_server_s_cost_limit_is_unchecked() {
    let list = || json!({"type": "array", "maxItems": 1000, "items": typed("integer")});
    let new = with_x(ruled(list(), "self.all(a, self.all(b, a >= 0))"));
    let with = |length: usize| judged(&with_x(list()), &new, &json!({"x": vec![1; length]}));
    assert_eq!(with(450), ["warn cel-tightened v1 .spec.x", "warn unchecked v1 .spec.x"]);
    assert_eq!(with(100), ["warn cel-tightened v1 .spec.x"]);
}
