//! Levels, exclusions and waivers.

use crd_guard_core::{Settings, Waived};
use serde_json::{Value, json};

use crate::support::{SILENT, lines, run, update};
use crate::widgets::{NAME, crd, object_of, set, version, with_spec};

fn fields(names: &str) -> Value {
    with_spec(object_of(names.chars().map(|name| (name.to_string(), json!({"type": "string"}))).collect()))
}

fn annotated(crd: Value, token: &str) -> Value {
    set(crd, "/metadata/annotations", json!({"crd-guard/waive": token}))
}

#[test]
fn invalid_settings_name_the_key_and_the_reason() {
    let waiver = |keys: Value| {
        let mut waiver = json!({"crd": NAME, "rule": "field-pruned", "reason": "unused"});
        waiver.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        json!({"waivers": [waiver]})
    };
    for (settings, expected) in [
        (json!({"profil": "strict"}), "profil: unknown key `profil`; did you mean `profile`?"),
        (json!({"profile": "Strict"}), "profile: unknown value `Strict`; did you mean `strict`?"),
        (json!({"rules": {"field-prune": "warn"}}), "unknown rule `field-prune`; did you mean `field-pruned`?"),
        (json!({"rules": {"unchecked": "warning"}}), "unknown value `warning`; did you mean `warn`?"),
        (json!({"exclude": {"crd": []}}), "exclude.crd: unknown key `crd`; did you mean `crds`?"),
        (json!({"exclude": {"crds": "secret"}}), "exclude.crds: should be a list"),
        (json!({"annotationWaivers": "no"}), "annotationWaivers: should be a boolean"),
        (json!({"waivers": [{"crd": NAME, "rule": "unchecked"}]}), "waivers[0]: needs the key `reason`"),
        (waiver(json!({"reason": " "})), "waivers[0].reason: must say why"),
        (waiver(json!({"path": "spec.a"})), "waivers[0].path: must start with a dot"),
        (waiver(json!({"rule": "identity-changed"})), "waivers[0].rule: `identity-changed` cannot be waived"),
        (json!([]), "settings: should be a map"),
    ] {
        let error = Settings::from_json(&settings.to_string()).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn empty_keys_are_the_defaults() {
    for json in ["{}", "null", r#"{"waivers": null, "rules": null, "exclude": {"crds": null}, "storedObjects": {}}"#] {
        assert_eq!(Settings::from_json(json), Ok(Settings::default()));
    }
}

#[test]
fn strict_denies_warnings_but_the_user_has_the_last_word() {
    let spec = |default| object_of(json!({"a": {"type": "string", "default": default}}));
    let old = crd([version("v1", true, spec("a")), version("v2", false, spec("b"))]);
    let new = crd([version("v1", false, spec("a")), version("v2", true, spec("b"))]);
    let with = |settings| lines(&run(&old, &new, settings, None));
    let switch = "warn storage-version-changed v2";
    assert_eq!(with(json!({})), [switch, "warn default-changed v2 .spec.a"]);
    assert_eq!(with(json!({"profile": "strict"})), ["deny default-changed v2 .spec.a", switch]);
    assert_eq!(with(json!({"profile": "strict", "rules": {"default-changed": "warn"}})), with(json!({})));
    assert_eq!(with(json!({"rules": {"default-changed": "ignore"}})), [switch]);
    assert_eq!(with(json!({"exclude": {"crds": ["*.example.com"]}})), SILENT);
    assert_eq!(with(json!({"exclude": {"crds": ["*.dev.example.com"]}})), with(json!({})));
}

#[test]
fn a_waiver_covers_only_what_it_names() {
    let denied = |key: &str, value: &str| {
        let waiver = set(json!({"crd": "widgets.*", "rule": "field-pruned", "reason": "unused"}), key, value.into());
        let report = run(&fields("abc"), &fields("a"), json!({"waivers": [waiver]}), None);
        assert_eq!(report.findings.len(), 2);
        lines(&report).iter().filter(|line| line.starts_with("deny")).count()
    };
    assert_eq!([denied("/version", "v1"), denied("/path", ".spec.b"), denied("/path", ".spec")], [0, 1, 2]);
    assert_eq!([denied("/version", "v2"), denied("/crd", "gadgets.*"), denied("/rule", "type-changed")], [2, 2, 2]);
}

#[test]
fn a_token_covers_only_its_findings() {
    let (old, new) = (fields("abc"), fields("ac"));
    let token = update(&old, &new).waiver_token().unwrap().to_owned();
    for report in [update(&annotated(old.clone(), &token), &new), update(&old, &annotated(new.clone(), &token))] {
        assert_eq!(lines(&report), ["warn field-pruned v1 .spec.b"]);
        assert_eq!(report.findings[0].waived, Some(Waived::Annotation { token: token.clone() }));
    }
    let old = annotated(old, &token);
    assert_eq!(lines(&update(&old, &fields("ab"))), ["deny field-pruned v1 .spec.c"]);
    assert_eq!(lines(&update(&old, &fields("a"))), ["deny field-pruned v1 .spec.c", "warn field-pruned v1 .spec.b"]);
    let renamed = |crd: &Value| set(crd.clone(), "/metadata/name", "gadgets.example.com".into());
    assert_eq!(lines(&update(&renamed(&old), &renamed(&new))), ["deny field-pruned v1 .spec.b"]);

    let switched_off = run(&old, &new, json!({"annotationWaivers": false}), None);
    assert_eq!(
        (lines(&switched_off).remove(0).as_str(), switched_off.waiver_token()),
        ("deny field-pruned v1 .spec.b", None)
    );
}

#[test]
fn a_token_for_several_findings_covers_any_subset() {
    let token = update(&fields("abcd"), &fields("d")).waiver_token().unwrap().to_owned();
    let old = annotated(fields("abcd"), &token);
    for kept in ["d", "ad", "bcd"] {
        let report = update(&old, &fields(kept));
        assert!(
            lines(&report).iter().all(|line| line.starts_with("warn")) && report.waiver_token().is_none(),
            "{kept}"
        );
    }
    assert_eq!(lines(&update(&old, &fields("ab"))), ["deny field-pruned v1 .spec.d", "warn field-pruned v1 .spec.c"]);
}

/// Users keep tokens in Git. The value is SHA-256 over the length-prefixed CRD name, rule, version and path.
#[test]
fn a_token_is_the_same_in_every_release() {
    assert_eq!(update(&fields("ab"), &fields("a")).waiver_token(), Some("w3f8c69ce7e586f8f"));
}
