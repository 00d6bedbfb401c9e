//! The policy's `storedObjects`, with its host calls answered by the API server under real RBAC.

use std::process::Command;

use anyhow::Result;
use crd_guard_e2e::{CRDS, Guard, Output, Policy, run, tools};
use crd_guard_host::{Fixtures, ListError};
use serde_json::{Value, json};

use crate::widgets::{Widgets, assert_silent, denial, spec_of, warning, warnings};

/// Every stored string is this one, and it must appear in no output.
const SECRET: &str = "s3cr3t-v4lue";

#[derive(Clone, Copy, PartialEq)]
enum Missing {
    Nothing,
    Verb(&'static str),
    AccessReviews,
    ContextAwareResource,
    /// The settings name another account, which has every right.
    EveryVerbOfTheRealAccount,
}

struct Listed {
    widgets: Widgets<'static>,
    policy: Policy,
    _guard: Guard,
}

impl Listed {
    fn new(test: &str, properties: Value, objects: &[(&str, Value)], missing: Missing) -> Result<Self> {
        let widgets = Widgets::shared(test)?;
        let cluster = widgets.cluster;
        widgets.apply(&widgets.v1(properties))?.ok()?;
        cluster.settle()?;
        objects.iter().try_for_each(|(name, content)| widgets.store("v1", name, content.clone()))?;

        let account = cluster.service_account(test)?;
        let verbs: Vec<&str> = ["list", "watch"].into_iter().filter(|verb| missing != Missing::Verb(verb)).collect();
        let other = (missing == Missing::EveryVerbOfTheRealAccount)
            .then(|| cluster.service_account(&format!("{test}-named")))
            .transpose()?;
        let named = other.as_ref().unwrap_or(&account);
        named.grant(&verbs, &widgets.group, "widgets")?;
        if missing != Missing::AccessReviews {
            account.grant(&["create"], "authorization.k8s.io", "subjectaccessreviews")?;
        }
        let settings = json!({"storedObjects": {"crds": [widgets.name], "serviceAccount": named.username}});
        let mut policy = Policy::built()?.settings(settings).cluster(account.api.clone());
        if missing != Missing::ContextAwareResource {
            policy = policy.context_aware(&format!("{}/v1", widgets.group), "Widget");
        }
        Ok(Self { _guard: cluster.guard(&widgets.group, policy.clone())?, widgets, policy })
    }

    /// `spec` has `color`, `shape` and `size`. Widgets a and b have a color, a also a shape, and c nothing.
    fn three_widgets(test: &str, missing: Missing) -> Result<Self> {
        let objects = [
            ("a", json!({"spec": {"color": SECRET, "shape": SECRET}})),
            ("b", json!({"spec": {"color": SECRET}})),
            ("c", json!({"spec": {}})),
        ];
        Self::new(test, spec_of(&["color", "shape", "size"]), &objects, missing)
    }

    fn try_schema(&self, properties: Value) -> Result<Output> {
        self.checked(self.widgets.kubectl(&["apply", "--dry-run=server"], &self.widgets.v1(properties))?)
    }

    fn delete_crd(&self) -> Result<Output> {
        self.checked(self.widgets.delete_crd()?)
    }

    fn checked(&self, output: Output) -> Result<Output> {
        let calls = self.policy.host_calls();
        assert!(!format!("{output:?}{calls:?}").contains(SECRET), "{output:#?}{calls:#?}");
        assert!(calls.iter().all(|call| !call.hangs), "{calls:#?}");
        Ok(output)
    }
}

#[test]
fn dropping_a_field_is_denied_only_if_an_object_holds_it() -> Result<()> {
    let listed = Listed::three_widgets("lifted", Missing::Nothing)?;
    warning(listed.try_schema(spec_of(&["color", "shape"]))?, "field-pruned");
    let message = denial(listed.try_schema(spec_of(&["shape", "size"]))?, "field-pruned");
    for part in ["2 of 3", "default/a", "default/b", "cache"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(!message.contains("default/c"), "{message}");
    Ok(())
}

#[test]
fn a_new_required_field_is_denied_only_if_an_object_lacks_it() -> Result<()> {
    let listed = Listed::three_widgets("raised", Missing::Nothing)?;
    let mut properties = spec_of(&["color", "shape", "size"]);
    properties["spec"]["required"] = json!(["color"]);
    let message = denial(listed.try_schema(properties.clone())?, "required-added");
    assert!(message.contains("1 of 3") && message.contains("default/c"), "{message}");

    listed.widgets.store("v1", "c", json!({"spec": {"color": SECRET}}))?;
    warning(listed.try_schema(properties)?, "required-added");
    Ok(())
}

#[test]
fn a_rejected_value_is_not_quoted() -> Result<()> {
    let listed = Listed::three_widgets("unquoted", Missing::Nothing)?;
    let mut properties = spec_of(&["color", "shape", "size"]);
    properties["spec"]["properties"]["color"]["enum"] = json!(["red"]);
    properties["spec"]["properties"]["shape"] = json!({"type": "integer"});
    let output = listed.try_schema(properties)?;
    let tightened = warnings(&output, "validation-tightened");
    assert!(tightened.contains("2 of 3"), "{tightened}");
    let retyped = denial(output, "type-changed");
    assert!(retyped.contains("1 of 3"), "{retyped}");
    Ok(())
}

#[test]
fn a_harmless_change_makes_no_host_call() -> Result<()> {
    let listed = Listed::three_widgets("unlisted", Missing::Nothing)?;
    assert_silent(listed.try_schema(spec_of(&["color", "shape", "size", "weight"]))?);
    assert!(listed.policy.host_calls().iter().all(|call| call.operation == "log"));
    Ok(())
}

#[test]
fn a_crd_can_be_deleted_once_it_is_empty() -> Result<()> {
    let listed = Listed::three_widgets("emptied", Missing::Nothing)?;
    let message = denial(listed.delete_crd()?, "crd-deleted");
    assert!(message.contains("3 ") && message.contains("default/a"), "{message}");
    listed.widgets.cluster.kubectl(&["delete", &listed.widgets.name, "--all"])?.ok()?;
    warning(listed.delete_crd()?, "crd-deleted");
    Ok(())
}

#[test]
fn a_missing_grant_is_named_and_lifts_nothing() -> Result<()> {
    for (test, missing, named) in [
        ("no-list", Missing::Verb("list"), &["list", "widgets", "no-list.example.com"][..]),
        ("no-watch", Missing::Verb("watch"), &["watch", "widgets", "no-watch.example.com"]),
        (
            "wrong-account",
            Missing::EveryVerbOfTheRealAccount,
            &["missing for system:serviceaccount:default:wrong-account"],
        ),
        ("no-reviews", Missing::AccessReviews, &["subjectaccessreviews"]),
        (
            "no-context",
            Missing::ContextAwareResource,
            &["contextAwareResources", "no-context.example.com/v1", "Widget"],
        ),
    ] {
        let listed = Listed::three_widgets(test, missing)?;
        let output = listed.try_schema(spec_of(&["color", "shape"]))?;
        let unchecked = warnings(&output, "unchecked");
        assert!(named.iter().all(|part| unchecked.contains(part)), "{unchecked}");
        denial(output, "field-pruned");
    }
    Ok(())
}

/// The policies that `crd-guard manifest` prints when it may inspect the widgets.
pub fn printed_policies(widgets: &Widgets) -> Result<Vec<Value>> {
    let mut manifest = Command::new(tools::crd_guard()?);
    manifest.args(["manifest", "--module=example.com/guard:v1", "--inspect", "-"]);
    let printed = run(&mut manifest, &widgets.v1(json!({})).to_string())?.ok()?;
    let documents: Vec<Value> = serde_saphyr::from_multiple(&printed.stdout)?;
    Ok(documents.into_iter().filter(|document| document["kind"] == "ClusterAdmissionPolicy").collect())
}

#[test]
fn under_the_printed_policies_a_list_that_never_returns_lets_nothing_through() -> Result<()> {
    let widgets = Widgets::shared("slow-list")?;
    let (api, path) = (&widgets.cluster.api, format!("{CRDS}/{}", widgets.name));
    widgets.cluster.install(&widgets.v1(spec_of(&["color", "shape"])))?;
    let api_version = format!("{}/v1", widgets.group);
    let slow = Fixtures::default().failing(&api_version, "Widget", ListError::Hangs("too slow".into()));
    let policy = Policy::built()?.settings(json!({"storedObjects": {"crds": [widgets.name]}}));
    let policy = policy.cluster(slow).context_aware(&api_version, "Widget");
    let mut guard = widgets.cluster.guard_as(&printed_policies(&widgets)?, &widgets.group, policy)?;

    let dropped = api.merge_patch(&path, &widgets.v1(spec_of(&["color"])))?;
    assert!(dropped.status == 500 && dropped.message().contains("crd-guard-stored-objects"), "{dropped:?}");
    assert_eq!(guard.reviews(), 1, "only one of the policies may judge an update");
    // In an outage, a write that leaves the spec alone still passes.
    guard.stop_serving();
    api.merge_patch(&path, &json!({"metadata": {"labels": {"team": "a"}}}))?.ok().map(drop)
}

/// The Grafana operator once changed `status.phase` from a number to a string.
#[test]
fn typing_a_free_form_field_is_denied_if_an_object_holds_another_type() -> Result<()> {
    let mut properties = json!({"status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let objects = [("a", json!({"status": {"phase": 3}})), ("b", json!({"status": {"phase": SECRET}}))];
    let listed = Listed::new("typed", properties.clone(), &objects, Missing::Nothing)?;
    properties["status"]["properties"] = json!({"phase": {"type": "string"}});
    let message = denial(listed.try_schema(properties.clone())?, "field-typed");
    for part in [".status.phase", "1 of 2", "default/a"] {
        assert!(message.contains(part), "{message}");
    }

    listed.widgets.store("v1", "a", json!({"status": {"phase": SECRET}}))?;
    warning(listed.try_schema(properties)?, "field-typed");
    Ok(())
}
