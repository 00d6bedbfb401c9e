//! The module in Kubewarden's own policy-server. `make e2e` runs these only if `CRD_GUARD_POLICY_SERVER` names one.

use std::sync::LazyLock;
use std::time::Instant;

use anyhow::Result;
use crd_guard_e2e::{CRDS, Cluster, Guard, PolicyServer, ServiceAccount, manifest, wait_until};
use serde_json::json;

use crate::listing::printed_policies;
use crate::rollback;
use crate::widgets::{Widgets, spec_of};

/// One for all tests, as each start compiles the module.
static SERVER: LazyLock<(PolicyServer, ServiceAccount)> = LazyLock::new(|| start().unwrap());
const LISTED: [&str; 3] = ["real-wrong", "real-hung", "real-right"];

/// The settings name an account that may list, and policy-server runs as another.
fn start() -> Result<(PolicyServer, ServiceAccount)> {
    let cluster = Cluster::shared()?;
    let (real, named) = (cluster.service_account("real-server")?, cluster.service_account("real-named")?);
    real.grant(&["create"], "authorization.k8s.io", "subjectaccessreviews")?;
    named.grant(&["list", "watch"], "*", "widgets")?;
    let listing = json!({
        "contextAwareResources": LISTED.map(|test| json!({"apiVersion": format!("{test}.example.com/v1"), "kind": "Widget"})),
        "settings": {"rollbackWindow": "1h", "storedObjects": {"crds": ["*"], "serviceAccount": named.username}},
    });
    let short = json!({"settings": {"rollbackWindow": rollback::SHORT_WINDOW}});
    Ok((PolicyServer::start(&real, &[("deployed", json!({})), ("short", short), ("listing", listing)])?, real))
}

fn guarded(test: &str, policy: &str) -> Result<(Widgets<'static>, Guard)> {
    let widgets = Widgets::shared(test)?;
    let guard = SERVER.0.guard(widgets.cluster, &manifest("policy.yaml")?, &widgets.group, policy)?;
    Ok((widgets, guard))
}

/// Installs `color` and `shape`, stores a widget with a shape, and then drops that field.
fn drop_a_field(widgets: &Widgets) -> Result<String> {
    widgets.cluster.install(&widgets.v1(spec_of(&["color", "shape"])))?;
    widgets.store("v1", "a", json!({"spec": {"shape": "round"}}))?;
    let started = Instant::now();
    let answer =
        widgets.cluster.api.merge_patch(&format!("{CRDS}/{}", widgets.name), &widgets.v1(spec_of(&["color"])))?;
    println!("{}: answered in {:?}", widgets.group, started.elapsed());
    assert!(!answer.success(), "{answer:?}");
    Ok(answer.message().into())
}

#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn helm_rolls_back() -> Result<()> {
    let (widgets, _guard) = guarded("real-back", "deployed")?;
    rollback::helm_goes_one_release_back_and_no_further(&widgets, &[])
}

#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn the_window_closes() -> Result<()> {
    let (widgets, _guard) = guarded("real-late", "short")?;
    rollback::helm_cannot_go_back_after_the_window(&widgets)
}

#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn a_note_cannot_be_copied() -> Result<()> {
    let (widgets, _guard) = guarded("real-copied", "deployed")?;
    rollback::a_copied_note_counts_for_nothing(&widgets)
}

#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn the_wrong_account_gives_a_denial_that_names_the_right_one() -> Result<()> {
    let (widgets, _guard) = guarded("real-wrong", "listing")?;
    let message = drop_a_field(&widgets)?;
    assert!(
        message.contains("[field-pruned]") && message.contains(&format!("is missing for {}", SERVER.1.username)),
        "{message}"
    );
    Ok(())
}

#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn the_objects_are_listed_as_the_real_account() -> Result<()> {
    let (widgets, _guard) = guarded("real-right", "listing")?;
    SERVER.1.grant(&["list", "watch"], &widgets.group, "widgets")?;
    let message = drop_a_field(&widgets)?;
    assert!(message.contains("default/a"), "{message}");
    Ok(())
}

/// With `get` alone the account is not revealed, and the list never returns.
#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn a_list_that_hangs_lets_nothing_through() -> Result<()> {
    let widgets = Widgets::shared("real-hung")?;
    SERVER.1.grant(&["get"], &widgets.group, "widgets")?;
    let _guard = SERVER.0.guard(widgets.cluster, &printed_policies(&widgets)?, &widgets.group, "listing")?;
    let message = drop_a_field(&widgets)?;
    assert!(message.contains("failed calling webhook \"clusterwide-crd-guard-stored-objects"), "{message}");
    Ok(())
}

#[test]
#[ignore = "needs CRD_GUARD_POLICY_SERVER"]
fn every_renewed_certificate_is_picked_up() -> Result<()> {
    let server = &SERVER.0;
    for number in 1..=3 {
        assert!(server.presents_certificate(number - 1)? && !server.presents_certificate(number)?);
        server.renew_certificate(number)?;
        wait_until("the new certificate is served", || server.presents_certificate(number))?;
    }
    Ok(())
}
