//! A repository in the usual layout of an operator, built by the kustomize in kubectl.

use anyhow::Result;
use serde_json::json;

use super::workspace::{Workspace, yaml};
use crate::widgets::{Widgets, spec_of};

const COMMIT: &str = "git add -A && git -c user.name=test -c user.email=test@example.com commit -q -m next";
const KUSTOMIZATION: &str = "config/crd/kustomization.yaml";

/// The field `color` comes from a patch. A chart has a copy of the CRD.
fn repository() -> Result<Workspace<'static>> {
    let widgets = Widgets::shared("kustomize")?;
    let workspace = Workspace::on(widgets.cluster)?;
    workspace.write("config/crd/bases/widgets.yaml", &yaml(&widgets.v1(spec_of(&["size"]))))?;
    let mut patch = widgets.v1(spec_of(&["size", "color"]));
    patch["spec"] = json!({"versions": patch["spec"]["versions"]});
    workspace.write("config/crd/patches/color.yaml", &yaml(&patch))?;
    workspace.write(KUSTOMIZATION, "resources: [bases/widgets.yaml]\npatches: [{path: patches/color.yaml}]")?;
    workspace.write("config/default/kustomization.yaml", "resources: [../crd]")?;
    workspace.chart("chart", &[("templates/crd.yaml", yaml(&widgets.v1(spec_of(&["weight"]))))])?;
    workspace.run(&format!("git init -q && {COMMIT}"))?.ok()?;
    Ok(workspace)
}

#[test]
fn each_copy_is_built_at_both_revisions() -> Result<()> {
    let workspace = repository()?;
    assert!(workspace.findings("crd-guard check --git HEAD").is_empty());
    workspace.write(KUSTOMIZATION, "resources: [bases/widgets.yaml]")?;
    workspace.run(&format!("mv chart/templates/crd.yaml chart/crd.txt && {COMMIT}"))?.ok()?;
    assert_eq!(workspace.findings("crd-guard check --git HEAD~..HEAD"), ["deny field-pruned", "deny crd-deleted"]);
    assert_eq!(workspace.findings("crd-guard check --git HEAD~ config/default"), ["deny field-pruned"]);
    assert!(workspace.findings("crd-guard check --git HEAD~ config/crd --no-render").is_empty());
    Ok(())
}

#[test]
fn a_crd_that_leaves_the_build_is_deleted_though_its_file_stays() -> Result<()> {
    let workspace = repository()?;
    workspace.write(KUSTOMIZATION, "resources: []")?;
    assert_eq!(workspace.findings("crd-guard check --git HEAD"), ["deny crd-deleted"]);
    Ok(())
}

#[test]
fn a_broken_base_does_not_stop_its_repair() -> Result<()> {
    let workspace = repository()?;
    workspace.write(KUSTOMIZATION, "resources: [bases/widgets.yaml, missing.yaml]")?;
    let broken = workspace.run("crd-guard check --git HEAD")?;
    assert!(broken.code == Some(2) && broken.stderr.contains("missing.yaml"), "{broken:#?}");
    workspace.run(COMMIT)?.ok()?;
    workspace.write(KUSTOMIZATION, "resources: [bases/widgets.yaml]")?;
    for path in ["", "config/crd"] {
        assert_eq!(
            workspace.findings(&format!("crd-guard check --git HEAD {path} --profile strict")),
            ["warn unchecked"]
        );
    }
    Ok(())
}

#[test]
fn a_function_of_the_repository_is_not_run() -> Result<()> {
    let workspace = repository()?;
    workspace.write("config/crd/function.sh", "#!/bin/sh\ntouch \"$(dirname \"$0\")/ran\"\ncat\n")?;
    let annotations = json!({"config.kubernetes.io/function": "exec: {path: ./function.sh}"});
    let function =
        json!({"apiVersion": "example.com/v1", "kind": "Run", "metadata": {"name": "run", "annotations": annotations}});
    workspace.write("config/crd/function.yaml", &yaml(&function))?;
    workspace.write(KUSTOMIZATION, "resources: [bases/widgets.yaml]\ntransformers: [function.yaml]")?;
    let output = workspace.run("chmod +x config/crd/function.sh; crd-guard check --git HEAD")?;
    assert!(output.code == Some(2) && output.stderr.contains("plugins disabled"), "{output:#?}");
    assert!(!workspace.run("test -e config/crd/ran")?.success());
    Ok(())
}
