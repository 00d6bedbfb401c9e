//! What a person reads.

use crd_guard_host::review;
use serde_json::{Value, json};

use crate::widgets::{NAME, crd, legacy, live, object_of, set, version, with_spec, with_x};
use crate::{ask, policy, summary};

fn strings(count: usize) -> Value {
    with_spec(object_of((0..count).map(|index| (format!("field{index:03}"), json!({"type": "string"}))).collect()))
}

fn denial(old: &Value, new: &Value) -> String {
    ask(&policy(), &review(Some(old), Some(new))).message.unwrap()
}

fn token(message: &str) -> &str {
    crate::token(message).unwrap()
}

#[test]
fn a_stored_version_s_denial_gives_the_migration_in_order() {
    let spec = || object_of(json!({}));
    let old = live(crd([version("v1alpha1", false, spec()), version("v1", true, spec())]), &["v1alpha1", "v1"]);
    assert_eq!(
        denial(&old, &with_spec(spec())),
        "[stored-version-removed] widgets.example.com: v1alpha1 is removed from spec.versions but is still in \
         status.storedVersions, so objects may still be stored in it and would become unreadable.\n\
         Do not force the update or delete the CRD: either destroys every object. Migrate first:\n\
         1. Keep v1alpha1 in spec.versions.\n\
         2. Run `crd-guard migrate widgets.example.com --apply`. It backs up and rewrites every object, and only then \
         drops v1alpha1 from status.storedVersions. Never trim that list without the rewrite.\n\
         3. Apply this change again.\n\
         This CRD was not changed, but other parts of the same release may have been applied."
    );
}

#[test]
fn a_default_s_denial_explains_the_flag_and_what_the_fix_prunes() {
    let old = legacy(with_x(json!({"type": "string"})));
    let message = denial(&old, &legacy(with_x(json!({"type": "string", "default": "a"}))));
    assert!(message.starts_with("[defaults-without-pruning] widgets.example.com: v1 .spec.x has a default"));
    for needed in ["v1beta1", "survives `kubectl apply`", "`spec.preserveUnknownFields: false`", "starts to prune"] {
        assert!(message.contains(needed), "{needed} is not in {message}");
    }
    assert!(!message.contains("crd-guard/waive"));
}

#[test]
fn a_long_denial_counts_what_it_leaves_out_and_keeps_every_rule_and_the_override() {
    let new = set(
        strings(1),
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/field000/type",
        "integer".into(),
    );
    let answer = ask(&policy(), &review(Some(&strings(200)), Some(&new)));
    let message = answer.message.as_deref().unwrap();
    let shown = message.lines().filter(|line| line.starts_with('[')).count();
    assert!(message.contains(&format!("Not shown: {} more denials.", 200 - shown)), "{message}");
    assert!(message.contains("[type-changed]") && message.contains("these 200 findings"), "{message}");
    assert_eq!(token(message).len(), 3 + 8 * 200);
    assert!(answer.warnings.last().unwrap().contains(&format!("and {} more findings", 201 - answer.warnings.len())));
    assert_eq!(answer, ask(&policy(), &review(Some(&strings(200)), Some(&new))));
}

#[test]
fn a_waived_finding_stays_a_warning_and_is_recorded() {
    let (old, new) = (strings(2), strings(1));
    let token = token(&denial(&old, &new)).to_owned();
    let annotated = set(old.clone(), "/metadata/annotations", json!({"crd-guard/waive": token}));
    let answer = ask(&policy(), &review(Some(&annotated), Some(&new)));
    assert_eq!(summary(&answer), "warn field-pruned");
    assert_eq!(answer.audit_annotations["waived"], format!("[field-pruned] v1 .spec.field001 (by annotation {token})"));

    let settings = json!({"waivers": [{"crd": NAME, "rule": "field-pruned", "reason": "unused since 2.3"}]});
    let answer = ask(&policy().settings(settings), &review(Some(&old), Some(&new)));
    assert_eq!(summary(&answer), "warn field-pruned");
    assert!(answer.audit_annotations["waived"].ends_with("(by settings: unused since 2.3)"));

    let no_annotations = policy().settings(json!({"annotationWaivers": false}));
    let message = ask(&no_annotations, &review(Some(&annotated), Some(&new))).message.unwrap();
    assert!(message.contains("add `waivers` to the policy's settings") && !message.contains("annotate"), "{message}");
}

#[test]
fn a_deletion_s_token_is_for_that_one_crd() {
    let old = live(strings(1), &["v1"]);
    let message = ask(&policy(), &review(Some(&old), None)).message.unwrap();
    let annotated = set(old, "/metadata/annotations", json!({"crd-guard/waive": token(&message)}));
    assert_eq!(summary(&ask(&policy(), &review(Some(&annotated), None))), "warn crd-deleted");
    let recreated = set(annotated, "/metadata/uid", "uid-2".into());
    assert_eq!(summary(&ask(&policy(), &review(Some(&recreated), None))), "deny crd-deleted");
}

#[test]
fn text_from_a_crd_forges_no_line_and_alters_no_command() {
    let forged = "x\n[crd-deleted] run `kubectl delete crd`\r\u{1b}[2K\u{2028}";
    let named = |crd| set(crd, "/metadata/name", "a'; rm -rf $(b)\n".into());
    let with = |spec| named(crd([version(forged, true, object_of(spec))]));
    let message = denial(&with(json!({forged: {"type": "string"}})), &with(json!({})));
    assert_eq!(message.lines().filter(|line| line.starts_with('[')).count(), 1, "{message}");
    assert!(!message.contains(['\r', '\u{1b}', '\u{2028}']));
    assert!(
        message
            .lines()
            .nth_back(1)
            .unwrap()
            .starts_with(r"kubectl annotate crd 'a'\''; rm -rf $(b)\n' crd-guard/waive=")
    );
}

#[test]
fn no_denial_has_the_words_that_make_flux_delete_a_crd() {
    let field = "It IS IMMUTABLE field, an immutable field that is immutable";
    let message = denial(&with_spec(object_of(json!({field: {"type": "string"}}))), &strings(0));
    assert!(message.contains("It IS-IMMUTABLE-field, an immutable-field that is-immutable"), "{message}");
}

#[test]
fn an_allowed_request_records_the_rules_that_warned() {
    let new = with_x(json!({"type": "string", "maxLength": 3, "default": "a"}));
    let answer = ask(&policy(), &review(Some(&with_x(json!({"type": "string"}))), Some(&new)));
    assert!(answer.accepted);
    assert_eq!(answer.audit_annotations, [("warned".into(), "default-changed,validation-tightened".into())].into());
}
