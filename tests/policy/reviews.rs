//! Which requests are judged, and as what.

use crd_guard_corpus::Corpus;
use crd_guard_host::{Module, review};
use serde_json::{Value, json};

use crate::widgets::{crd, legacy, live, object_of, set, version, with_spec};
use crate::{ask, policy, summary, well_formed};

fn two_versions(stored: &[&str]) -> Value {
    live(crd([version("v1alpha1", false, object_of(json!({}))), version("v1", true, object_of(json!({})))]), stored)
}

fn deletion() -> Value {
    review(Some(&two_versions(&["v1"])), None)
}

#[test]
fn the_module_imports_only_wapc() {
    let module = Module::built().unwrap();
    assert!(module.imports().iter().all(|(from, _)| *from == "wapc"), "{:?}", module.imports());
    assert!(module.exports().contains(&"__guest_call"));
    assert_eq!(policy().call("protocol_version", b"").unwrap(), br#""v1""#);
    let unknown = policy().call("mutate", b"{}").unwrap_err().to_string();
    assert!(unknown.contains("crd-guard has no operation `mutate`"), "{unknown}");
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn captured_reviews_get_their_answers() {
    let corpus = Corpus::open().unwrap();
    let expected = [
        ("create-crd", "allow"),
        ("create-preserve-unknown-fields-true", "deny preserve-unknown-fields"),
        ("create-schema-depth-100", "allow"),
        ("delete-crd", "deny crd-deleted"),
        ("deletecollection-item", "deny crd-deleted"),
        ("status-update-drop-stored-version", "warn stored-versions-trimmed"),
        ("update-defaults-on-legacy-crd", "deny defaults-without-pruning field-typed"),
        ("update-legacy-crd-without-schema", "allow"),
        ("update-remove-stored-version", "deny stored-version-removed"),
        ("update-remove-version-after-status-drop", "warn version-removed"),
        ("update-replace-with-manifest-status", "allow"),
        ("update-storage-switch", "warn storage-version-changed"),
    ];
    for (name, expected) in expected {
        // A review is a payload but for its settings, and one of these is too deep to pass through a value tree.
        let output = policy().call("validate", &corpus.read(format!("reviews/{name}.json")).unwrap()).unwrap();
        let answer = well_formed(serde_json::from_slice(&output).unwrap());
        println!("{name}: {}", answer.text());
        assert_eq!(summary(&answer), expected, "{name}");
    }
}

#[test]
fn other_kinds_and_operations_are_allowed() {
    let other = set(deletion(), "/request/kind", json!({"group": "apps", "version": "v1", "kind": "Deployment"}));
    let unlike_a_crd = set(other.clone(), "/request/oldObject", json!({"spec": {"versions": 3, "group": []}}));
    for review in [other, unlike_a_crd, set(deletion(), "/request/operation", "CONNECT".into())] {
        assert_eq!(summary(&ask(&policy(), &review)), "allow");
    }
}

#[test]
fn a_deletion_is_denied_without_a_name_or_a_readable_crd() {
    let unnamed = set(deletion(), "/request/name", Value::Null);
    let unreadable = set(deletion(), "/request/oldObject", json!({"spec": 3}));
    for review in [unnamed, unreadable] {
        assert!(ask(&policy(), &review).message.unwrap().starts_with("[crd-deleted] widgets.example.com: "));
    }
}

#[test]
fn excluded_users_and_groups_are_not_judged() {
    let verdict = |exclude| summary(&ask(&policy().settings(json!({"exclude": exclude})), &deletion()));
    assert_eq!(verdict(json!({"users": ["admin"]})), "allow");
    assert_eq!(verdict(json!({"groups": ["system:masters"]})), "allow");
    assert_eq!(verdict(json!({"users": ["system:masters"], "groups": ["admin"]})), "deny crd-deleted");
}

#[test]
fn a_status_write_is_judged_unless_the_api_server_makes_it() {
    let (old, new) = (two_versions(&["v1alpha1", "v1"]), two_versions(&["v1"]));
    // The API server discards a spec that is sent to /status.
    let new = set(new, "/spec/versions", json!([]));
    let write = set(review(Some(&old), Some(&new)), "/request/subResource", "status".into());
    assert_eq!(summary(&ask(&policy(), &write)), "warn stored-versions-trimmed");
    assert_eq!(summary(&ask(&policy(), &set(write, "/request/userInfo/username", "system:apiserver".into()))), "allow");
}

#[test]
fn the_audit_scanner_gets_denials_as_it_drops_warnings() {
    let scan = |crd: &Value| {
        let create = set(review(None, Some(crd)), "/request/userInfo", json!({}));
        set(
            set(create, "/request/uid", "uid-1".into()),
            "/request/resource/resource",
            "CustomResourceDefinition".into(),
        )
    };
    let stale = legacy(two_versions(&["v1alpha1", "v1"]));
    assert_eq!(summary(&ask(&policy(), &scan(&stale))), "deny migration-pending pruning-off");
    assert_eq!(summary(&ask(&policy(), &scan(&two_versions(&["v1"])))), "allow");
    assert_eq!(summary(&ask(&policy(), &review(None, Some(&stale)))), "deny preserve-unknown-fields");
    let lenient = policy().settings(json!({"rules": {"migration-pending": "warn", "pruning-off": "ignore"}}));
    assert_eq!(summary(&ask(&lenient, &scan(&stale))), "warn migration-pending");
}

#[test]
fn a_create_through_v1beta1_may_preserve_unknown_fields() {
    let create = review(None, Some(&legacy(with_spec(object_of(json!({}))))));
    let kind = json!({"group": "apiextensions.k8s.io", "version": "v1beta1", "kind": "CustomResourceDefinition"});
    assert_eq!(summary(&ask(&policy(), &set(create, "/request/requestKind", kind))), "allow");
}

#[test]
fn bad_input_is_said_and_never_quoted() {
    let old = two_versions(&["v1"]);
    let mistyped = review(Some(&old), Some(&set(old.clone(), "/spec/versions/0/served", "hunter2".into())));
    let payloads = [policy().payload(&mistyped).unwrap(), b"hunter2".into(), b"\xff".into(), b"{}".into(), Vec::new()];
    for payload in payloads {
        let answer = well_formed(serde_json::from_slice(&policy().call("validate", &payload).unwrap()).unwrap());
        assert_eq!(summary(&answer), "warn unchecked");
        assert!(!answer.text().contains("hunter2"), "{answer:?}");
    }
    for half_filled in
        [json!({}), json!({"spec": {"versions": null}, "status": {"storedVersions": null}, "metadata": null})]
    {
        assert_eq!(summary(&ask(&policy(), &review(Some(&old), Some(&half_filled)))), "allow");
    }
}

#[test]
fn invalid_settings_are_refused_and_do_not_lower_the_guard() {
    let misspelt = policy().settings(json!({"profil": "strict"}));
    assert_eq!(misspelt.settings_error().unwrap().unwrap(), "profil: unknown key `profil`; did you mean `profile`?");
    assert_eq!(summary(&ask(&misspelt, &deletion())), "deny crd-deleted unchecked");
    assert_eq!(policy().settings_error().unwrap(), None);
}
