//! Deletions that Helm asks for.

use anyhow::Result;
use crd_guard_e2e::Output;
use serde_json::{Value, json};

use super::scene::{Scene, Whole, merged, red};
use crate::chart::Release;
use crate::widgets::{denial, printed};

/// The release's second revision adds the CRD.
fn installed(scene: &Scene) -> Result<Release<'_>> {
    let release = Release { cluster: scene.widgets.cluster, name: &scene.widgets.group };
    release.upgrade(&[&config_map(scene)], &[])?.ok()?;
    release.upgrade(&[&config_map(scene), &scene.v1(json!({}))], &[])?.ok()?;
    release.cluster.settle()?;
    scene.store("v1", red())?;
    scene.let_it_list()?;
    scene.guard(json!({}))?;
    Ok(release)
}

pub fn crd_uninstalled(scene: &Scene) -> Result<Whole> {
    let release = installed(scene)?;
    let uninstall = release.helm("uninstall", &[])?;
    assert!(!uninstall.success());
    let message = scene.advises(&uninstall.stderr, "3. Uninstall again.");
    let (revision, status) = release.state()?;
    assert_eq!(status, "uninstalling");

    scene.run(&message, "helm history")?;
    let rollback = printed(&message, &format!("helm rollback {}", release.name));
    release.cluster.paste(&rollback.replace("REVISION", &revision.to_string()))?.ok()?;
    let kept = merged(scene.v1(json!({})), json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}));
    release.upgrade(&[&kept], &[])?.ok()?;
    release.helm("uninstall", &[])?.ok()?;
    assert!(release.state().is_err(), "the release is still there");
    Ok(("v1", red()))
}

/// Something for a chart to hold besides the CRD.
fn config_map(scene: &Scene) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": scene.widgets.group}})
}

/// `step` takes the release to a chart without the CRD.
fn kept_through(scene: &Scene, step: impl Fn() -> Result<Output>) -> Result<Whole> {
    let message = scene.advises(&denial(step()?, "crd-deleted"), "go to the same chart or revision number again");
    scene.run(&message, &format!("kubectl annotate crd {} helm.sh", scene.widgets.name))?;
    step()?.ok()?;
    Ok(("v1", red()))
}

pub fn crd_left_the_chart(scene: &Scene) -> Result<Whole> {
    let release = installed(scene)?;
    kept_through(scene, || release.upgrade(&[&config_map(scene)], &[]))
}

pub fn crd_rolled_back_away(scene: &Scene) -> Result<Whole> {
    let release = installed(scene)?;
    kept_through(scene, || release.helm("rollback", &["1"]))
}
