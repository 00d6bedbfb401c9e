//! The deployed policy against kubectl: what is denied, what survives, and the ways out.

use anyhow::Result;
use crd_guard_e2e::{CRDS, Cluster, Output, Policy, crd, version, wait_until};
use serde_json::{Value, json};

use crate::widgets::{Widgets, assert_silent, denial, printed, spec_of, warning};

/// The CRD with the given versions, of which the last is storage.
fn with_versions(widgets: &Widgets, names: &[&str]) -> Value {
    let versions = names.iter().map(|name| version(name, names.last() == Some(name), spec_of(&["color"])));
    crd(&widgets.group, &versions.collect::<Vec<_>>())
}

/// Storage has moved to v1, and widget `a` is still stored as v1alpha1.
fn half_migrated(test: &str) -> Result<Widgets<'static>> {
    let widgets = Widgets::shared(test)?;
    widgets.apply(&with_versions(&widgets, &["v1alpha1"]))?.ok()?;
    widgets.cluster.settle()?;
    widgets.store("v1alpha1", "a", json!({"spec": {"color": "red"}}))?;
    widgets.apply(&with_versions(&widgets, &["v1alpha1", "v1"]))?.ok()?;
    widgets.cluster.settle()?;
    Ok(widgets)
}

/// A CRD with these fields in `spec`, and widget `a`.
fn populated(test: &str, fields: &[&str]) -> Result<Widgets<'static>> {
    let widgets = Widgets::shared(test)?;
    widgets.apply(&widgets.v1(spec_of(fields)))?.ok()?;
    widgets.cluster.settle()?;
    widgets.store("v1", "a", json!({"spec": {"color": "red"}}))?;
    Ok(widgets)
}

fn set_stored_versions(widgets: &Widgets, versions: &[&str]) -> Result<Output> {
    let patch = json!({"status": {"storedVersions": versions}}).to_string();
    widgets.cluster.kubectl(&["patch", "crd", &widgets.name, "--subresource=status", "--type=merge", "-p", &patch])
}

/// Pastes a message's `kubectl annotate` command into a shell.
fn run_printed_waiver(cluster: &Cluster, message: &str) -> Result<()> {
    cluster.paste(printed(message, "kubectl annotate "))?.ok().map(drop)
}

#[test]
fn a_new_crd_becomes_established_and_routine_writes_are_silent() -> Result<()> {
    let widgets = Widgets::shared("established")?;
    let guard = widgets.cluster.guard(&widgets.group, Policy::built()?)?;
    assert_silent(widgets.apply(&widgets.v1(spec_of(&["color"])))?);
    widgets.cluster.wait_established(&widgets.name)?;
    assert_eq!(guard.reviews(), 1, "the API server's own status writes must not reach the policy");

    assert_silent(widgets.kubectl(&["replace", "--save-config"], &widgets.v1(spec_of(&["color"])))?);
    assert_silent(widgets.apply(&widgets.v1(spec_of(&["color", "shape"])))?);
    assert_silent(widgets.kubectl(&["apply", "--server-side"], &widgets.v1(spec_of(&["color", "shape"])))?);
    assert!(guard.reviews() >= 4);
    Ok(())
}

#[test]
fn no_client_removes_a_stored_version_and_force_destroys_nothing() -> Result<()> {
    let widgets = half_migrated("forced")?;
    let _guard = widgets.cluster.guard(&widgets.group, Policy::built()?)?;
    let before = widgets.stored("a")?;
    assert_eq!(before["apiVersion"], "forced.example.com/v1alpha1");

    for (arguments, rule) in [
        (&["apply"][..], "stored-version-removed"),
        (&["apply", "--dry-run=server"], "stored-version-removed"),
        (&["apply", "--server-side", "--force-conflicts"], "stored-version-removed"),
        (&["replace"], "stored-version-removed"),
        (&["apply", "--force"], "stored-version-removed"),
        (&["replace", "--force"], "crd-deleted"),
    ] {
        denial(widgets.kubectl(arguments, &with_versions(&widgets, &["v1"]))?, rule);
        assert_eq!(widgets.stored("a")?, before, "{arguments:?}");
    }
    assert_eq!(widgets.cluster.api.get(&widgets.path("v1", "a")?)?.ok()?["spec"]["color"], "red");
    Ok(())
}

/// The harm that the test above guards against is real.
#[test]
fn without_the_policy_apply_force_destroys_the_objects() -> Result<()> {
    let widgets = half_migrated("unguarded")?;
    widgets.kubectl(&["apply", "--force"], &with_versions(&widgets, &["v1"]))?;
    wait_until("the widget is gone", || Ok(widgets.stored("a")?.is_null()))
}

#[test]
fn a_default_on_a_legacy_crd_is_denied_until_pruning_is_turned_on() -> Result<()> {
    let legacy = Cluster::start_legacy()?;
    let widgets = Widgets::on(&legacy, "legacy");
    let mut manifest = widgets.v1(json!({}));
    manifest["apiVersion"] = json!("apiextensions.k8s.io/v1beta1");
    manifest["spec"]["versions"] = json!([{"name": "v1", "served": true, "storage": true}]);
    widgets.apply(&manifest)?.ok()?;
    legacy.settle()?;
    widgets.store("v1", "a", json!({"spec": {"color": "red", "undeclared": "kept"}}))?;

    let cluster = legacy.upgrade()?;
    let widgets = Widgets::on(&cluster, "legacy");
    let _guard = cluster.guard(&widgets.group, Policy::built()?)?;
    let mut properties = spec_of(&["color"]);
    properties["spec"]["properties"]["color"]["default"] = json!("blue");
    let mut manifest = widgets.v1(properties);
    for arguments in [&["apply"][..], &["apply", "--force"], &["apply", "--server-side", "--force-conflicts"]] {
        let message = denial(widgets.kubectl(arguments, &manifest)?, "defaults-without-pruning");
        assert!(message.contains(".spec.color"), "{message}");
        assert_eq!(widgets.stored("a")?["spec"]["undeclared"], "kept", "{arguments:?}");
    }

    manifest["spec"]["preserveUnknownFields"] = json!(false);
    warning(widgets.apply(&manifest)?, "pruning-enabled");
    Ok(())
}

#[test]
fn trimming_stored_versions_warns_and_dropping_the_storage_version_is_denied() -> Result<()> {
    let widgets = half_migrated("trimmed")?;
    let _guard = widgets.cluster.guard(&widgets.group, Policy::built()?)?;
    denial(set_stored_versions(&widgets, &["v1alpha1"])?, "stored-versions-trimmed");
    assert!(warning(set_stored_versions(&widgets, &["v1"])?, "stored-versions-trimmed").contains("v1alpha1"));

    // The API server fills an emptied list with the storage version, so nothing is dropped.
    assert_silent(set_stored_versions(&widgets, &[])?);
    let stored = widgets.cluster.api.get(&format!("{CRDS}/{}", widgets.name))?.ok()?;
    assert_eq!(stored["status"]["storedVersions"], json!(["v1"]));
    Ok(())
}

#[test]
fn a_correct_migration_passes() -> Result<()> {
    let widgets = Widgets::shared("migrated")?;
    let cluster = widgets.cluster;
    let _guard = cluster.guard(&widgets.group, Policy::built()?)?;
    assert_silent(widgets.apply(&with_versions(&widgets, &["v1alpha1"]))?);
    cluster.settle()?;
    widgets.store("v1alpha1", "a", json!({"spec": {"color": "red"}}))?;

    assert_silent(widgets.apply(&with_versions(&widgets, &["v1", "v1alpha1"]))?);
    warning(widgets.apply(&with_versions(&widgets, &["v1alpha1", "v1"]))?, "storage-version-changed");
    cluster.settle()?;
    cluster.kubectl(&["patch", &widgets.name, "a", "--type=merge", "-p", "{}"])?.ok()?;
    set_stored_versions(&widgets, &["v1"])?.ok()?;
    warning(widgets.apply(&with_versions(&widgets, &["v1"]))?, "version-removed");

    cluster.settle()?;
    assert_eq!(widgets.stored("a")?["apiVersion"], "migrated.example.com/v1");
    assert_eq!(cluster.api.get(&widgets.path("v1", "a")?)?.ok()?["spec"]["color"], "red");
    Ok(())
}

#[test]
fn the_printed_waiver_covers_that_change_and_no_other() -> Result<()> {
    let widgets = populated("waived", &["color", "shape", "size"])?;
    let _guard = widgets.cluster.guard(&widgets.group, Policy::built()?)?;
    let keeping = |fields: &[&str]| widgets.apply(&widgets.v1(spec_of(fields)));
    run_printed_waiver(widgets.cluster, &denial(keeping(&["color", "shape"])?, "field-pruned"))?;

    denial(keeping(&["color", "size"])?, "field-pruned");
    denial(keeping(&["color"])?, "field-pruned");
    denial(widgets.delete_crd()?, "crd-deleted");
    assert!(warning(keeping(&["color", "shape"])?, "field-pruned").contains(".spec.size"));
    denial(keeping(&["color"])?, "field-pruned");
    Ok(())
}

#[test]
fn a_deletion_needs_the_waiver_of_that_very_crd() -> Result<()> {
    let widgets = populated("deleted", &["color"])?;
    let cluster = widgets.cluster;
    let _guard = cluster.guard(&widgets.group, Policy::built()?)?;
    let collection = cluster.api.delete(&format!("{CRDS}?fieldSelector=metadata.name%3D{}", widgets.name))?;
    assert!(collection.status == 400 && collection.message().contains("[crd-deleted]"), "{collection:?}");
    let message = denial(widgets.delete_crd()?, "crd-deleted");
    assert_eq!(widgets.stored("a")?["spec"]["color"], "red");

    run_printed_waiver(cluster, &message)?;
    warning(widgets.delete_crd()?, "crd-deleted");
    assert!(widgets.stored("a")?.is_null());

    cluster.install(&widgets.v1(spec_of(&["color"])))?;
    run_printed_waiver(cluster, &message)?;
    denial(widgets.delete_crd()?, "crd-deleted");
    Ok(())
}

#[test]
fn in_an_outage_writes_pass_and_deletions_wait() -> Result<()> {
    let widgets = populated("outage", &["color", "shape"])?;
    let mut guard = widgets.cluster.guard(&widgets.group, Policy::built()?)?;
    guard.stop_serving();
    assert_silent(widgets.apply(&widgets.v1(spec_of(&["color"])))?);
    let deletion = widgets.delete_crd()?;
    assert!(!deletion.success() && deletion.stderr.contains("failed calling webhook"), "{deletion:#?}");
    Ok(())
}

#[test]
fn a_crd_too_large_for_policy_server_can_still_be_updated() -> Result<()> {
    let widgets = Widgets::shared("large")?;
    let large = |fields| {
        let mut properties = spec_of(fields);
        properties["spec"]["description"] = json!("x".repeat(1_100_000));
        widgets.v1(properties)
    };
    widgets.cluster.install(&large(&["color", "shape"]))?;
    let guard = widgets.cluster.guard(&widgets.group, Policy::built()?)?;
    widgets.cluster.install(&large(&["color"]))?;
    assert!(guard.reviews() > 0);
    // Other tests would fetch this schema with every kubectl command.
    run_printed_waiver(widgets.cluster, &denial(widgets.delete_crd()?, "crd-deleted"))?;
    widgets.delete_crd()?.ok().map(drop)
}

#[test]
fn kubewardens_own_crds_are_never_sent() -> Result<()> {
    let cluster = Cluster::shared()?;
    for group in ["policies.kubewarden.io", "openreports.io", "wgpolicyk8s.io"] {
        let guard = cluster.guard(group, Policy::built()?)?;
        for fields in [&["color", "shape"][..], &["color"]] {
            cluster.install(&crd(group, &[version("v1", true, spec_of(fields))]))?;
        }
        assert_silent(cluster.kubectl(&["delete", "crd", &format!("widgets.{group}")])?);
        assert_eq!(guard.reviews(), 0);
    }
    Ok(())
}
