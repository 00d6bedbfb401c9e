//! Listing stored objects through the host.

use crd_guard_host::{Fixtures, ListError, Policy, review};
use serde_json::{Value, json};

use crate::widgets::{NAME, live, object_of, widget, with_spec, with_x};
use crate::{ask, policy, summary};

const API_VERSION: &str = "example.com/v1";

fn holding(specs: &[Value]) -> Fixtures {
    let objects = specs.iter().zip('a'..).map(|(spec, name)| widget(&name.to_string(), spec.clone()));
    Fixtures::default().objects(API_VERSION, "Widget", objects.collect())
}

fn listing(cluster: Fixtures) -> Policy {
    policy().settings(json!({"storedObjects": {"crds": [NAME]}})).cluster(cluster)
}

fn granted(cluster: Fixtures) -> Policy {
    listing(cluster).context_aware(API_VERSION, "Widget")
}

fn removal() -> Value {
    review(Some(&with_x(json!({"type": "string"}))), Some(&with_spec(object_of(json!({})))))
}

fn calls(policy: &Policy) -> Vec<String> {
    policy.host_calls().into_iter().map(|call| call.operation).collect()
}

#[test]
fn the_objects_decide_and_are_named_but_not_quoted() {
    let policy = granted(holding(&[json!({"x": "hunter2"}), json!({})]));
    let answer = ask(&policy, &removal());
    assert_eq!(summary(&answer), "deny field-pruned");
    assert!(answer.warnings[0].ends_with("1 of 2 Widget objects would lose data (cached list): shop/a"), "{answer:?}");
    assert!(!format!("{answer:?}").contains("hunter2"));
    assert_eq!(calls(&policy), ["get_resource", "can_i", "can_i", "list_resources_all"]);

    let answer = ask(&granted(holding(&[json!({})])), &removal());
    assert_eq!(summary(&answer), "warn field-pruned");
    assert!(answer.text().ends_with("0 of 1 Widget object affected (cached list)"), "{answer:?}");
}

#[test]
fn a_deletion_says_how_many_objects_it_would_destroy() {
    let deletion = review(Some(&live(with_x(json!({"type": "string"})), &["v1"])), None);
    let answer = ask(&granted(holding(&[json!({}), json!({})])), &deletion);
    assert!(answer.message.unwrap().contains("2 of 2 Widget objects would be destroyed"));
    assert_eq!(summary(&ask(&granted(holding(&[])), &deletion)), "warn crd-deleted");
}

#[test]
fn nothing_is_listed_unless_the_settings_allow_it_and_it_can_matter() {
    let unlisted = granted(holding(&[])).settings(json!({"storedObjects": {"crds": ["gadgets.*"]}}));
    assert_eq!(summary(&ask(&unlisted, &removal())), "deny field-pruned");
    let listed = granted(holding(&[]));
    let addition = review(Some(&with_spec(object_of(json!({})))), Some(&with_x(json!({"type": "string"}))));
    assert!(ask(&listed, &addition).text().is_empty());
    assert_eq!([calls(&unlisted), calls(&listed)].concat(), [""; 0]);
}

#[test]
fn a_refused_list_says_what_is_missing_and_lifts_nothing() {
    let rbac = "{apiGroups: [example.com], resources: [widgets], verbs: [list, watch]} is missing for \
                system:serviceaccount:kubewarden:policy-server";
    let unserved = Fixtures::default().failing(API_VERSION, "Widget", ListError::UnknownKind);
    for (policy, missing) in [
        (granted(holding(&[]).forbid("list")), rbac),
        (granted(holding(&[]).forbid("watch")), rbac),
        (granted(holding(&[]).running_as("someone-else").forbid("get").forbid("list")), "is missing for someone-else"),
        (listing(holding(&[])), "add {apiVersion: example.com/v1, kind: Widget} to the policy's contextAwareResources"),
        (granted(holding(&[])).without_host_capabilities(), "add kubernetes/can_i to the policy's hostCapabilities"),
        (granted(unserved), "Cannot find resource example.com/v1/Widget"),
    ] {
        let answer = ask(&policy, &removal());
        assert_eq!(summary(&answer), "deny field-pruned unchecked");
        assert!(
            answer.warnings[1].contains(missing) && answer.message.as_ref().unwrap().contains(missing),
            "{answer:?}"
        );
    }
}

#[test]
fn past_the_budget_it_says_how_many_were_checked_and_lifts_nothing() {
    let list = |item| with_x(json!({"type": "array", "items": object_of(item)}));
    let crowded = json!({"x": vec![json!({}); 60_000]});
    let removal = review(Some(&list(json!({"a": {"type": "string"}}))), Some(&list(json!({}))));
    let answer = ask(&granted(holding(&vec![crowded; 40])), &removal);
    assert_eq!(summary(&answer), "deny field-pruned unchecked");
    assert!(answer.warnings[1].contains(" of 40 were checked"), "{answer:?}");
}
