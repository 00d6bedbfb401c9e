use serde_json::{Value, json};

use crate::{WIDGET, manifest, parse};

const WEBHOOK: &str = "  conversion: {strategy: Webhook, webhook: {clientConfig: {url: 'https://a.example'}}}\n";

fn applied(old: &str, new: &str) -> Value {
    parse(&manifest(new).applied_json(Some(&manifest(old))))["spec"].take()
}

fn live(crd: &str, metadata: &str) -> String {
    crd.replace("metadata:", &format!("metadata:\n  uid: u\n  {metadata}"))
}

fn last_applied(spec: Value) -> String {
    format!("annotations: {{kubectl.kubernetes.io/last-applied-configuration: '{}'}}", json!({"spec": spec}))
}

fn managed(applier: Value, other: Value) -> String {
    format!(
        "managedFields: {}",
        json!([{"manager": "kubectl", "operation": "Apply", "fieldsV1": {"f:spec": applier}}, {"fieldsV1": {"f:spec": other}}])
    )
}

#[test]
fn an_omitted_preserve_unknown_fields_is_inherited() {
    let legacy = WIDGET.replace("k8s.io/v1", "k8s.io/v1beta1");
    let stating = |value: bool| format!("{WIDGET}  preserveUnknownFields: {value}\n");
    let flag = |old: &str, new: &str| applied(old, new)["preserveUnknownFields"] == true;
    assert!(flag(&legacy, WIDGET));
    assert!(flag(&stating(true), WIDGET));
    assert!(!flag(&legacy, &stating(false)));
    assert!(!flag(WIDGET, &legacy));
    assert!(flag(&live(&stating(true), &last_applied(json!({}))), WIDGET));
    assert!(!flag(&live(&stating(true), &last_applied(json!({"preserveUnknownFields": true}))), WIDGET));
}

#[test]
fn a_ca_bundle_survives_unless_the_manifest_had_set_it() {
    let new = format!("{WIDGET}{WEBHOOK}");
    let old = new.replace("{url", "{caBundle: Y2E=, url");
    let kept = |old: &str| applied(old, &new)["conversion"]["webhook"]["clientConfig"]["caBundle"].is_string();
    let owns_bundle = json!({"f:conversion": {"f:webhook": {"f:clientConfig": {"f:caBundle": {}}}}});
    let mut owns_both = owns_bundle.clone();
    owns_both["f:versions"] = json!({});
    assert!(!kept(&old));
    assert!(kept(&live(&old, "")));
    assert!(kept(&live(&old, &managed(json!({"f:versions": {}}), owns_bundle))));
    assert!(!kept(&live(&old, &managed(owns_both, json!({})))));
}

#[test]
fn conversion_survives_unless_kubectl_applied_it() {
    let old = format!("{WIDGET}{WEBHOOK}");
    let kept = |old: &str| applied(old, WIDGET)["conversion"]["strategy"] == "Webhook";
    assert!(!kept(&old));
    assert!(kept(&live(&old, "")));
    let by_kubectl = live(&old, &managed(json!({"f:conversion": {}}), json!({})));
    assert!(!kept(&by_kubectl));
    assert!(kept(&by_kubectl.replace("kubectl", "helm")));
    assert!(kept(&live(&old, &last_applied(json!({})))));
    assert!(!kept(&live(&old, &last_applied(json!({"conversion": {"strategy": "Webhook"}})))));
    let patched = live(&old, &managed(json!({"f:versions": {}}), json!({"f:conversion": {"f:strategy": {}}})));
    assert!(kept(&patched));
    let explicit = format!("{WIDGET}  conversion: {{strategy: None}}\n");
    assert_eq!(applied(&patched, &explicit)["conversion"], json!({"strategy": "None"}));
}

#[test]
fn a_status_in_the_new_manifest_is_ignored() {
    let new = manifest(&format!("{WIDGET}status: {{storedVersions: [v0]}}"));
    assert_eq!(new.applied_json(None), manifest(WIDGET).json());
}
