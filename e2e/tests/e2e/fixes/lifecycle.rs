//! Fixes for versions, names, conversion, pruning and deletion.

use std::fs;

use anyhow::Result;
use crd_guard_e2e::{HttpsServer, objects_path};
use serde_json::{Value, json};

use super::scene::{Scene, Whole, merged, red, spec};
use crate::migrate::webhooks::{convert_by, rename};
use crate::widgets::printed;

const MIGRATE: &str = "crd-guard migrate";

fn with_flag(crd: Value, preserve: bool) -> Value {
    merged(crd, json!({"spec": {"preserveUnknownFields": preserve}}))
}

fn with_extra() -> Value {
    json!({"color": "red", "extra": "kept"})
}

/// Pruning is off, and the widget has a field that the schema does not declare.
fn legacy(scene: &Scene) -> Result<()> {
    scene.given(&scene.v1(json!({})), red(), json!({}))?;
    scene.make_legacy()?;
    scene.store("v1", with_extra())
}

/// Turns pruning on in `spec`'s CRD, after the printed check has shown the field that must be declared first.
fn turn_pruning_on(scene: &Scene, message: &str, more: Value) -> Result<()> {
    let checked = scene.check(message, &with_flag(scene.v1(more.clone()), false))?;
    assert!(checked.code == Some(1) && checked.stdout.contains("default/a"), "{checked:#?}");
    scene.accepted(&with_flag(scene.v1(merged(more, json!({"properties": {"extra": {"type": "string"}}}))), false))
}

/// The widget is stored as v1alpha1, and v1 has become the storage version.
fn half_migrated(scene: &Scene) -> Result<()> {
    scene.given(&scene.alike(&["v1alpha1"]), red(), json!({}))?;
    scene.accepted(&scene.alike(&["v1alpha1", "v1"]))
}

pub fn stored_version_removed(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.alike(&["v1alpha1"]), red(), json!({}))?;
    let new = scene.alike(&["v1"]);
    let message = scene.denied(&new, "1. Keep v1alpha1 in spec.versions, and make v1 the storage version.")?;
    scene.accepted(&scene.alike(&["v1alpha1", "v1"]))?;
    scene.run(&message, MIGRATE)?;
    scene.accepted(&new)?;
    Ok(("v1", red()))
}

pub fn defaults_without_pruning(scene: &Scene) -> Result<Whole> {
    legacy(scene)?;
    let defaulted = json!({"properties": {"color": {"default": "blue"}}});
    let message = scene.denied(&scene.v1(defaulted.clone()), "Set `spec.preserveUnknownFields: false` explicitly")?;
    turn_pruning_on(scene, &message, defaulted)?;
    Ok(("v1", with_extra()))
}

pub fn pruning_enabled(scene: &Scene) -> Result<Whole> {
    legacy(scene)?;
    let message = scene.denied(&with_flag(scene.v1(json!({})), false), "Declare those fields")?;
    turn_pruning_on(scene, &message, json!({}))?;
    Ok(("v1", with_extra()))
}

pub fn pruning_off(scene: &Scene) -> Result<Whole> {
    legacy(scene)?;
    let message = scene.advises(&scene.audit()?.unwrap(), "Set `spec.preserveUnknownFields: false` explicitly");
    turn_pruning_on(scene, &message, json!({}))?;
    assert_eq!(scene.audit()?, None);
    Ok(("v1", with_extra()))
}

pub fn preserve_unknown_fields(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.v1(json!({})), red(), json!({}))?;
    scene.denied(&with_flag(scene.v1(json!({})), true), "put `x-kubernetes-preserve-unknown-fields: true` on")?;
    scene.accepted(&with_flag(scene.v1(json!({"x-kubernetes-preserve-unknown-fields": true})), false))?;
    Ok(("v1", red()))
}

pub fn identity_changed(scene: &Scene) -> Result<Whole> {
    let (cluster, group) = (scene.widgets.cluster, &scene.widgets.group);
    scene.given(&scene.v1(json!({})), red(), json!({}))?;
    let new = merged(scene.v1(json!({})), json!({"spec": {"scope": "Cluster"}}));
    scene.denied(&new, "create a second CRD under a new name and copy the objects to it")?;
    let names = json!({"kind": "Gadget", "plural": "gadgets", "singular": "gadget"});
    let second = merged(new, json!({"metadata": {"name": format!("gadgets.{group}")}, "spec": {"names": names}}));
    cluster.install(&second)?;
    let copy = json!({"apiVersion": format!("{group}/v1"), "kind": "Gadget", "metadata": {"name": "a"}, "spec": red()});
    cluster.api.apply(&format!("{}/a", objects_path(&second, "v1")?), "e2e", &copy)?.ok()?;
    Ok(("v1", red()))
}

/// The objects are meant to go, and the printed backup brings them back.
pub fn crd_deleted(scene: &Scene) -> Result<Whole> {
    let cluster = scene.widgets.cluster;
    scene.given(&scene.v1(json!({})), red(), json!({}))?;
    let message = scene.refusal(cluster.api.delete(&scene.path())?, "save them first");
    scene.run(&message, "kubectl get")?;
    scene.run(&message, "kubectl annotate")?;
    scene.widgets.delete_crd()?.ok()?;
    assert!(scene.widgets.stored("a")?.is_null());

    scene.accepted(&scene.v1(json!({})))?;
    cluster.paste("kubectl create -f backup.yaml")?.ok()?;
    Ok(("v1", red()))
}

pub fn stored_versions_trimmed(scene: &Scene) -> Result<Whole> {
    half_migrated(scene)?;
    let patch = json!({"status": {"storedVersions": ["v1alpha1"]}});
    let trim = || scene.widgets.cluster.api.merge_patch(&format!("{}/status", scene.path()), &patch);
    let message = scene.refusal(trim()?, "make another version the storage version and run");
    scene.accepted(&scene.alike(&["v1", "v1alpha1"]))?;
    scene.run(&message, MIGRATE)?;
    trim()?.ok()?;
    Ok(("v1alpha1", red()))
}

pub fn migration_pending(scene: &Scene) -> Result<Whole> {
    half_migrated(scene)?;
    scene.run(&scene.advises(&scene.audit()?.unwrap(), MIGRATE), MIGRATE)?;
    assert_eq!(scene.audit()?, None);
    Ok(("v1", red()))
}

pub fn version_downgraded(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.alike(&["v2", "v1"]), red(), json!({}))?;
    let new = scene.alike(&["v1"]);
    let message = scene.denied(&new, "set `served: false` on the higher one")?;
    let mut unserved = scene.alike(&["v2", "v1"]);
    unserved["spec"]["versions"][0]["served"] = json!(false);
    scene.waived(&message, &unserved)?;
    scene.run(&message, MIGRATE)?;
    scene.accepted(&new)?;
    Ok(("v1", red()))
}

pub fn version_removed(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.alike(&["v1alpha1", "v1"]), red(), json!({"profile": "strict"}))?;
    let new = scene.alike(&["v1"]);
    let message = scene.denied(&new, "move clients, manifests and Helm releases off v1alpha1")?;
    scene.run(&message, MIGRATE)?;
    scene.waived(&message, &new)?;
    Ok(("v1", red()))
}

pub fn storage_version_changed(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.alike(&["v1"]), red(), scene.denying())?;
    let new = scene.alike(&["v1", "v2"]);
    scene.denied(&new, "Serve a version for one release before storing it")?;
    scene.accepted(&scene.alike(&["v2", "v1"]))?;
    let message = scene.denied(&new, "Once the upgrade has settled")?;
    scene.waived(&message, &new)?;
    scene.run(&message, MIGRATE)?;
    Ok(("v2", red()))
}

/// Only the command line sees this.
pub fn managed_fields_stale(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.alike(&["v1alpha1", "v1"]), red(), json!({}))?;
    let new = scene.alike(&["v1"]);
    let check = || scene.check("crd-guard check --cluster FILE", &new);
    let denied = check()?;
    assert_eq!(denied.code, Some(1), "{denied:#?}");
    scene.run(&scene.advises(&denied.stdout, "before removing the version"), MIGRATE)?;
    check()?.ok()?;
    scene.accepted(&new)?;
    Ok(("v1", red()))
}

/// v2 calls the color `colour`. The last of `names` is the storage version.
fn renamed(scene: &Scene, names: [&str; 2]) -> Value {
    let colour = json!({"properties": {"color": null, "colour": {"type": "string"}}});
    scene.crd(&names.map(|name| (name, spec(if name == "v2" { colour.clone() } else { json!({}) }))))
}

fn converted(mut crd: Value) -> Result<(Value, HttpsServer)> {
    let server = convert_by(&mut crd, |spec, version| match version {
        "v2" => rename(spec, "color", "colour"),
        _ => rename(spec, "colour", "color"),
    })?;
    Ok((crd, server))
}

/// The release that needs no webhook: v2 is stored, and v1 is no longer served.
fn without_webhook(scene: &Scene) -> Value {
    let mut crd = renamed(scene, ["v1", "v2"]);
    crd["spec"]["versions"][0]["served"] = json!(false);
    crd
}

pub fn webhook_dropped_with_a_switch(scene: &Scene) -> Result<Whole> {
    let (old, _server) = converted(renamed(scene, ["v2", "v1"]))?;
    scene.given(&old, json!({"colour": "red"}), json!({}))?;
    let new = without_webhook(scene);
    let message = scene.denied(&new, "1. Apply the switch of the storage version to v2 with the conversion webhook")?;
    scene
        .accepted(&merged(renamed(scene, ["v1", "v2"]), json!({"spec": {"conversion": old["spec"]["conversion"]}})))?;
    scene.run(&message, MIGRATE)?;
    scene.accepted(&new)?;
    Ok(("v2", json!({"colour": "red"})))
}

pub fn webhook_dropped_while_down(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.alike(&["v1"]), red(), json!({}))?;
    let (old, server) = converted(renamed(scene, ["v1", "v2"]))?;
    scene.accepted(&old)?;
    drop(server);
    let new = without_webhook(scene);
    let message = scene.denied(&new, "Keep the conversion webhook")?;
    let stopped = scene.widgets.cluster.paste(printed(&message, MIGRATE))?;
    assert!(stopped.code == Some(1) && stopped.stdout.contains("Start the webhook again"), "{stopped:#?}");

    let (old, _server) = converted(old)?;
    scene.accepted(&old)?;
    scene.run(&stopped.stdout, MIGRATE)?;
    scene.accepted(&new)?;
    Ok(("v2", json!({"colour": "red"})))
}

pub fn subresource_changed(scene: &Scene) -> Result<Whole> {
    scene.given(&scene.v1(json!({})), json!({"size": -1}), json!({}))?;
    let mut new = scene.v1(json!({}));
    new["spec"]["versions"][0]["subresources"] =
        json!({"scale": {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}});
    let message = scene.denied(&new, "Correct the objects")?;
    assert!(scene.check(&message, &new)?.stdout.contains("default/a"));
    scene.store("v1", json!({"size": 1}))?;
    scene.accepted(&new)?;
    Ok(("v1", json!({"size": 1})))
}

pub fn name_removed(scene: &Scene) -> Result<Whole> {
    let old = merged(scene.v1(json!({})), json!({"spec": {"names": {"shortNames": ["fixed"]}}}));
    scene.given(&old, red(), json!({"profile": "strict"}))?;
    let new = merged(old, json!({"spec": {"names": {"shortNames": ["renamed"]}}}));
    scene.denied(&new, "move scripts and clients off it first")?;
    // The command line's token serves as well as the policy's.
    let config = scene.widgets.cluster.folder().join("name-removed.yaml");
    fs::write(&config, "profile: strict")?;
    let checked = scene.check(&format!("crd-guard check --cluster FILE --config {}", config.display()), &new)?;
    scene.waived(&checked.stdout, &new)?;
    Ok(("v1", red()))
}
