//! Denials that only the command line gives, since only it knows the installer.

use anyhow::Result;
use serde_json::{Value, json};

use super::scene::{Scene, Whole, red};
use crate::installers::workspace::{Workspace, yaml};
use crate::widgets::printed;

/// The release is installed with the CRD in crds/. The chart `new` has `crd` in `file`.
fn installed(scene: &Scene, file: &str, crd: &Value) -> Result<Workspace<'static>> {
    let workspace = Workspace::on(scene.widgets.cluster)?;
    workspace.chart("old", &[("crds/crd.yaml", yaml(&scene.v1(json!({}))))])?;
    workspace.chart("new", &[(file, yaml(crd))])?;
    workspace.write("settings.json", &scene.denying().to_string())?;
    workspace.run(&format!("helm install {} ./old", scene.widgets.group))?.ok()?;
    scene.widgets.cluster.settle()?;
    scene.store("v1", red())?;
    Ok(workspace)
}

fn upgrade(scene: &Scene) -> String {
    format!("crd-guard helm upgrade {} ./new --config settings.json", scene.widgets.group)
}

pub fn ownership_conflict(scene: &Scene) -> Result<Whole> {
    let workspace = installed(scene, "templates/crd.yaml", &scene.v1(json!({})))?;
    let message = scene.advises(&workspace.run(&upgrade(scene))?.stderr, "Hand the CRD to the release");
    workspace.run(printed(&message, "kubectl label"))?.ok()?;
    workspace.run(printed(&message, "kubectl annotate"))?.ok()?;
    workspace.run(&upgrade(scene))?.ok()?;
    Ok(("v1", red()))
}

pub fn crd_not_updated(scene: &Scene) -> Result<Whole> {
    let workspace =
        installed(scene, "crds/crd.yaml", &scene.v1(json!({"properties": {"weight": {"type": "integer"}}})))?;
    let message = scene.advises(&workspace.run(&upgrade(scene))?.stderr, "apply them with kubectl");
    workspace.run(&printed(&message, "crd-guard check").replace("CHART", "new"))?.ok()?;
    workspace.run("kubectl apply -f new/crds")?.ok()?;
    workspace.run(&upgrade(scene))?.ok()?;
    Ok(("v1", red()))
}
