//! Rearranges an apiextensions.k8s.io/v1beta1 spec into v1, as API servers did until 1.21.

use crate::node::{Node, Value};

pub(super) fn convert(spec: &mut Node) {
    drop_nulls(spec);
    spec.or_insert("scope", Value::text("Namespaced"));
    if let Some(name) = spec.remove("version")
        && spec.items_at(&["versions"]).is_empty()
    {
        let only = [("name", name.value), ("served", Value::Bool(true)), ("storage", Value::Bool(true))];
        spec.insert("versions", Node::new(name.offset, Value::Array(vec![Node::object(name.offset, only)])));
    }
    for (shared, own) in [
        ("validation", "schema"),
        ("subresources", "subresources"),
        ("additionalPrinterColumns", "additionalPrinterColumns"),
        ("selectableFields", "selectableFields"),
    ] {
        if let Some(node) = spec.remove(shared) {
            spec.items_mut("versions").iter_mut().for_each(|version| version.insert(own, node.clone()));
        }
    }
    for version in spec.items_mut("versions") {
        for column in version.items_mut("additionalPrinterColumns") {
            if let Some(path) = column.remove("JSONPath") {
                column.insert("jsonPath", path);
            }
        }
    }
    if let Some(conversion) = spec.get_mut("conversion") {
        convert_webhook(conversion);
    }
}

fn convert_webhook(conversion: &mut Node) {
    drop_nulls(conversion);
    if conversion.text_at(&["strategy"]) != Some("Webhook") {
        return;
    }
    let mut webhook = Node::object(conversion.offset, []);
    for (old, new) in
        [("webhookClientConfig", "clientConfig"), ("conversionReviewVersions", "conversionReviewVersions")]
    {
        if let Some(node) = conversion.remove(old) {
            webhook.insert(new, node);
        }
    }
    webhook
        .or_insert("conversionReviewVersions", Value::Array(vec![Node::new(webhook.offset, Value::text("v1beta1"))]));
    conversion.insert("webhook", webhook);
}

fn drop_nulls(node: &mut Node) {
    if let Value::Object(members) = &mut node.value {
        members.retain(|(_, member)| member.value != Value::Null);
    }
}
