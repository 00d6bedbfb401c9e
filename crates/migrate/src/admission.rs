//! Tells whether admission may change an object as it is rewritten.

use crd_guard_cluster::{Cluster, Resource};
use serde_json::Value;

use crate::live_crd::LiveCrd;

const GROUP: &str = "admissionregistration.k8s.io";

/// True unless the cluster shows that no mutating webhook or policy matches. Selectors are taken to match.
pub fn may_mutate(cluster: &Cluster, crd: &LiveCrd) -> bool {
    let policies = ["v1", "v1beta1", "v1alpha1"].map(|version| (version, "mutatingadmissionpolicies"));
    [("v1", "mutatingwebhookconfigurations")].into_iter().chain(policies).any(|(version, plural)| {
        cluster.pages(&Resource::new(GROUP, version, plural)).any(|page| match page {
            Ok(page) => page.items.iter().any(|item| matches(item.get(), crd.group(), crd.plural())),
            Err(error) => error.code() != Some(404),
        })
    })
}

/// Takes a webhook configuration or a policy.
fn matches(json: &str, group: &str, plural: &str) -> bool {
    let Ok(mutator) = serde_json::from_str::<Value>(json) else { return true };
    let of_webhooks = items(&mutator, "/webhooks").flat_map(|webhook| items(webhook, "/rules"));
    of_webhooks.chain(items(&mutator, "/spec/matchConstraints/resourceRules")).any(|rule| {
        let names = |list, name: &str| items(rule, list).any(|item| item == name || item == "*" || item == "*/*");
        let is_resource = names("/resources", plural) || names("/resources", &format!("{plural}/*"));
        names("/operations", "UPDATE") && names("/apiGroups", group) && is_resource
    })
}

fn items<'a>(value: &'a Value, pointer: &str) -> std::slice::Iter<'a, Value> {
    value.pointer(pointer).and_then(Value::as_array).map(|items| items.iter()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn webhooks_and_policies_match_by_group_resource_and_operation() {
        for (group, resource, operation, expected) in [
            ("example.com", "widgets", "UPDATE", true),
            ("example.com", "widgets/*", "UPDATE", true),
            ("*", "*/*", "*", true),
            ("example.com", "widgets", "CREATE", false),
            ("example.com", "widgets/status", "UPDATE", false),
            ("", "*", "*", false),
        ] {
            let rules = json!([{"apiGroups": [group], "resources": [resource], "operations": [operation]}]);
            let policy = json!({"spec": {"matchConstraints": {"resourceRules": rules}}});
            for mutator in [json!({"webhooks": [{ "rules": rules }]}), policy] {
                assert_eq!(matches(&mutator.to_string(), "example.com", "widgets"), expected, "{mutator}");
            }
        }
    }
}
