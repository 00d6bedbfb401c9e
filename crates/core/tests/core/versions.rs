//! Versions that meet unconverted.

use serde_json::{Value, json};

use crate::support::{SILENT, found, lines, update};
use crate::widgets::{crd, live, object_of, set, version, with_webhook};

/// String fields, but an integer for `n`, and required if in capitals.
fn spec(names: &str) -> Value {
    let field = |name: char| json!({"type": if name == 'n' { "integer" } else { "string" }});
    let properties = names.chars().map(|name| (name.to_ascii_lowercase().to_string(), field(name))).collect();
    let required = names.chars().filter(char::is_ascii_uppercase).map(|name| name.to_ascii_lowercase().to_string());
    set(object_of(properties), "/required", required.collect())
}

fn two(v1: &str, v2: &str, storage: &str) -> Value {
    crd([version("v1", storage == "v1", spec(v1)), version("v2", storage == "v2", spec(v2))])
}

#[test]
fn stored_objects_meet_the_new_storage_version() {
    let old = crd([version("v1", true, spec("ai"))]);
    let report = update(&old, &two("ai", "aC", "v2"));
    assert_eq!(
        lines(&report),
        [
            "deny storage-drops-fields v2 .spec.i",
            "warn storage-version-changed v2",
            "warn versions-diverge v1 .spec.c",
            "warn required-added v2 .spec.c",
        ]
    );
    assert_eq!(report.findings[0].witness.as_ref().unwrap()["apiVersion"], "example.com/v1");
    assert_eq!(
        found(&old, &with_webhook(two("ai", "aC", "v2"), "QQ==")),
        ["warn storage-version-changed v2", "warn conversion-changed", "warn unchecked v2 .spec.i"]
    );
    assert_eq!(found(&old, &two("ai", "ai", "v2")), ["warn storage-version-changed v2"]);
}

#[test]
fn a_retyped_field_is_a_loss_too() {
    let retyped =
        crd([version("v1", false, spec("n")), version("v2", true, object_of(json!({"n": {"type": "string"}})))]);
    let old = crd([version("v1", true, spec("n"))]);
    assert_eq!(found(&old, &retyped), ["deny storage-drops-fields v2 .spec.n", "warn storage-version-changed v2"]);
}

#[test]
fn only_new_divergence_is_reported() {
    let diverged = two("ab", "a", "v1");
    assert_eq!(found(&crd([version("v1", true, spec("ab"))]), &diverged), ["warn versions-diverge v2 .spec.b"]);
    assert_eq!(found(&diverged, &diverged), SILENT);
    assert_eq!(found(&diverged, &two("abc", "ac", "v1")), SILENT);
    assert_eq!(found(&diverged, &two("abc", "a", "v1")), ["warn versions-diverge v2 .spec.c"]);
    assert_eq!(found(&diverged, &two("ab", "ac", "v1")), ["warn versions-diverge v1 .spec.c"]);
    assert_eq!(found(&diverged, &two("ab", "ab", "v1")), SILENT);
    let converted = |crd| with_webhook(crd, "QQ==");
    assert_eq!(found(&converted(diverged), &converted(two("abc", "a", "v1"))), SILENT);
}

#[test]
fn one_edit_is_one_finding() {
    let old = two("ab", "ab", "v1");
    assert_eq!(found(&old, &two("ab", "a", "v1")), ["deny field-pruned v2 .spec.b"]);
    assert_eq!(found(&old, &two("a", "ab", "v1")), ["deny field-pruned v1 .spec.b"]);
    assert_eq!(found(&old, &two("ab", "aB", "v1")), ["warn required-added v2 .spec.b"]);
    assert_eq!(found(&old, &two("ab", "a", "v2")), ["deny field-pruned v2 .spec.b", "warn storage-version-changed v2"]);
}

#[test]
fn a_field_that_storage_never_kept_cannot_be_lost() {
    assert_eq!(found(&two("a", "ab", "v1"), &two("a", "a", "v1")), SILENT);
    let converted = |crd| with_webhook(crd, "QQ==");
    assert_eq!(
        found(&converted(two("a", "ab", "v1")), &converted(two("a", "a", "v1"))),
        ["deny field-pruned v2 .spec.b"]
    );
}

#[test]
fn a_limit_that_only_an_older_version_has_is_silent() {
    let strict = version("v1", false, object_of(json!({"a": {"type": "string", "pattern": "^a"}})));
    let old = crd([version("v2", true, spec("a"))]);
    assert_eq!(found(&old, &crd([strict, version("v2", true, spec("a"))])), SILENT);
}

#[test]
fn a_stored_version_that_is_not_served_prunes_but_does_not_validate() {
    let retired = |v1| live(set(two(v1, "ab", "v2"), "/spec/versions/0/served", false.into()), &["v1", "v2"]);
    assert_eq!(found(&retired("ab"), &retired("aB")), SILENT);
    assert_eq!(found(&retired("ab"), &retired("a")), ["deny field-pruned v1 .spec.b"]);
}
