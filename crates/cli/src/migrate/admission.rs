//! Tells whether admission may change an object as it is rewritten.

use serde::Deserialize;

use super::definition::Definition;
use crate::cluster::{Cluster, Resource};

const GROUP: &str = "admissionregistration.k8s.io";

/// True unless the cluster shows that no mutating webhook or policy matches. Selectors are taken to match.
pub fn may_mutate(cluster: &Cluster, crd: &Definition) -> bool {
    let policies = ["v1", "v1beta1", "v1alpha1"].map(|version| (version, "mutatingadmissionpolicies"));
    [("v1", "mutatingwebhookconfigurations")].into_iter().chain(policies).any(|(version, plural)| {
        cluster.pages(&Resource::new(GROUP, version, plural)).any(|page| match page {
            Ok(page) => page.items.iter().any(|item| matches(item.get(), crd.group(), crd.plural())),
            Err(error) => error.code() != Some(404),
        })
    })
}

fn matches(json: &str, group: &str, plural: &str) -> bool {
    let Ok(Mutator { webhooks, spec }) = serde_json::from_str(json) else { return true };
    let names = |list: &[String], name: &str| list.iter().any(|item| [name, "*", "*/*"].contains(&item.as_str()));
    let mut rules = webhooks.iter().chain([&spec.match_constraints]).flat_map(|matcher| &matcher.rules);
    rules.any(|rule| {
        let is_resource = names(&rule.resources, plural) || rule.resources.contains(&format!("{plural}/*"));
        names(&rule.operations, "UPDATE") && names(&rule.api_groups, group) && is_resource
    })
}

/// A webhook configuration or a policy.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Mutator {
    webhooks: Vec<Matcher>,
    spec: PolicySpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PolicySpec {
    match_constraints: Matcher,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Matcher {
    #[serde(alias = "resourceRules")]
    rules: Vec<MatchRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MatchRule {
    api_groups: Vec<String>,
    operations: Vec<String>,
    resources: Vec<String>,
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
