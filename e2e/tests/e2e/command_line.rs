//! `check`, `audit` and `manifest` against a live cluster.

use std::fs;

use anyhow::Result;
use crd_guard_e2e::{CRDS, Cluster, Output, User, crd, run, tools, version, wait_until};
use crd_guard_input::Bundle;
use serde_json::{Value, json};

use crate::widgets::{Widgets, spec_of};

fn check_as(user: &User, manifest: &Value) -> Result<Output> {
    run(user.command(&tools::crd_guard()?).args(["check", "--cluster", "-", "-o", "json"]), &manifest.to_string())
}

/// The findings on one CRD.
#[track_caller]
fn findings(output: &Output, name: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:#?}"));
    let crd = report["crds"].as_array().unwrap().iter().find(|crd| crd["name"] == name).unwrap();
    crd["findings"].as_array().unwrap().clone()
}

#[track_caller]
fn rules(output: &Output, name: &str) -> Vec<String> {
    let words = |finding: &Value| ["level", "rule"].map(|key| finding[key].as_str().unwrap()).join(" ");
    findings(output, name).iter().map(words).collect()
}

#[test]
fn check_counts_live_objects_and_writes_nothing() -> Result<()> {
    let widgets = Widgets::shared("cli-check")?;
    let (cluster, path) = (widgets.cluster, format!("{CRDS}/{}", widgets.name));
    let installed = widgets.v1(spec_of(&["kept", "used", "unused"]));
    assert!(findings(&check_as(cluster, &installed)?.ok()?, &widgets.name).is_empty());
    cluster.install(&installed)?;
    // More than one page, with the object that matters on the last.
    (0..520).try_for_each(|index| widgets.store("v1", &format!("a{index}"), json!({"spec": {"kept": "x"}})))?;
    widgets.store("v1", "z", json!({"spec": {"used": "secret"}}))?;
    let before = cluster.api.get(&path)?.ok()?;

    assert!(findings(&check_as(cluster, &installed)?.ok()?, &widgets.name).is_empty());
    let harmless = check_as(cluster, &widgets.v1(spec_of(&["kept", "used"])))?.ok()?;
    assert_eq!(rules(&harmless, &widgets.name), ["warn field-pruned"]);

    let harmful = check_as(cluster, &widgets.v1(spec_of(&["kept", "unused"])))?;
    assert_eq!(harmful.code, Some(1));
    let affected = json!({"count": 1, "total": 521, "names": ["default/z"]});
    assert_eq!(findings(&harmful, &widgets.name)[0]["affected"], affected);
    assert!(!harmful.stdout.contains("secret"));
    assert_eq!(cluster.api.get(&path)?.ok()?, before);
    Ok(())
}

#[test]
fn a_forbidden_list_is_not_zero_objects() -> Result<()> {
    let widgets = Widgets::shared("cli-forbidden")?;
    widgets.cluster.install(&widgets.v1(spec_of(&["kept", "unused"])))?;
    let new = widgets.v1(spec_of(&["kept"]));
    let user = widgets.cluster.service_account("cli-forbidden")?;

    for blind in [check_as(&user, &new)?, user.crd_guard(&["audit", "--cluster"])?] {
        assert!(blind.code == Some(2) && blind.stdout.is_empty() && blind.stderr.contains("forbidden"), "{blind:#?}");
    }
    user.grant(&["get"], "apiextensions.k8s.io", "customresourcedefinitions")?;
    let without_objects = check_as(&user, &new)?;
    assert_eq!(rules(&without_objects, &widgets.name), ["deny field-pruned", "warn unchecked"]);
    assert!(without_objects.code == Some(1) && without_objects.stdout.contains("forbidden"), "{without_objects:#?}");

    user.grant(&["list"], &widgets.group, "widgets")?;
    assert_eq!(rules(&check_as(&user, &new)?.ok()?, &widgets.name), ["warn field-pruned"]);
    Ok(())
}

#[test]
fn a_versions_history_blocks_its_removal() -> Result<()> {
    let widgets = Widgets::shared("cli-history")?;
    let (cluster, name) = (widgets.cluster, &widgets.name);
    let v = |name, storage| version(name, storage, spec_of(&["size"]));
    cluster.install(&crd(&widgets.group, &[v("v1", true)]))?;
    widgets.store("v1", "a", json!({"spec": {"size": "1"}}))?;
    cluster.install(&crd(&widgets.group, &[v("v1", false), v("v2", true)]))?;
    let without_v1 = crd(&widgets.group, &[v("v2", true)]);
    let audit = || cluster.crd_guard(&["audit", "--cluster", "-o", "json"])?.ok();

    assert_eq!(rules(&audit()?, name), ["warn migration-pending"]);
    let advice = cluster.crd_guard(&["audit", "--cluster", "--context", "e2e"])?.ok()?.stdout;
    assert!(
        advice.contains(&format!("crd-guard migrate {name}")) && advice.contains("add `--context=e2e`"),
        "{advice}"
    );
    assert!(rules(&check_as(cluster, &without_v1)?, name).contains(&"deny stored-version-removed".into()));

    // A migration by hand, which leaves managedFields naming v1.
    cluster.api.merge_patch(&widgets.path("v2", "a")?, &json!({}))?.ok()?;
    cluster.api.merge_patch(&format!("{CRDS}/{name}/status"), &json!({"status": {"storedVersions": ["v2"]}}))?.ok()?;
    assert!(rules(&audit()?, name).is_empty());
    assert_eq!(rules(&check_as(cluster, &without_v1)?, name), ["deny managed-fields-stale", "warn version-removed"]);
    Ok(())
}

/// Whether kubectl would drop the conversion webhook depends on who set it.
#[test]
fn inheritance_is_predicted_as_kubectl_applies_it() -> Result<()> {
    let config = json!({"service": {"namespace": "default", "name": "none"}});
    let conversion =
        json!({"strategy": "Webhook", "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]}});
    for (test, apply, by_manifest) in [
        ("cli-client-own", &["apply"][..], true),
        ("cli-client-other", &["apply"], false),
        ("cli-server-own", &["apply", "--server-side"], true),
        ("cli-server-other", &["apply", "--server-side"], false),
    ] {
        let widgets = Widgets::shared(test)?;
        let path = format!("{CRDS}/{}", widgets.name);
        let plain = widgets.v1(spec_of(&["size"]));
        let mut first = plain.clone();
        if by_manifest {
            first["spec"]["conversion"] = conversion.clone();
        }
        widgets.kubectl(apply, &first)?.ok()?;
        widgets.cluster.api.merge_patch(&path, &json!({"spec": {"conversion": conversion}}))?.ok()?;

        let predicted = rules(&check_as(widgets.cluster, &plain)?, &widgets.name) == ["warn conversion-changed"];
        widgets.kubectl(apply, &plain)?.ok()?;
        let dropped = widgets.cluster.api.get(&path)?.ok()?["spec"]["conversion"]["strategy"] == "None";
        assert_eq!((predicted, dropped), (by_manifest, by_manifest), "{test}");
    }
    Ok(())
}

#[test]
fn the_printed_rbac_lets_policy_server_list_and_no_more() -> Result<()> {
    let widgets = Widgets::shared("cli-rbac")?;
    let cluster = widgets.cluster;
    cluster.install(&widgets.v1(spec_of(&["size"])))?;
    let server = cluster.service_account("cli-rbac")?;
    let config = cluster.folder().join("cli-rbac.json");
    fs::write(
        &config,
        json!({"storedObjects": {"crds": [widgets.name], "serviceAccount": server.username}}).to_string(),
    )?;

    let printed = cluster.crd_guard(&[
        "manifest",
        "--module=example.com/guard:v1",
        "--cluster",
        "--config",
        config.to_str().unwrap(),
    ])?;
    let rbac: Vec<_> = printed.ok()?.stdout.split("\n---\n").skip(3).map(str::to_owned).collect();
    cluster.kubectl_with(&["apply", "-f", "-"], &rbac.join("\n---\n"))?.ok()?;
    wait_until("the role is in force", || Ok(server.kubectl(&["get", &widgets.name, "-A"])?.success()))?;
    assert_eq!(server.api.delete(&widgets.path("v1", "a")?)?.status, 403);
    Ok(())
}

#[test]
fn kubectl_finds_the_plugin() -> Result<()> {
    let cluster = Cluster::shared()?;
    let folder = tempfile::tempdir()?;
    std::os::unix::fs::symlink(tools::crd_guard()?, folder.path().join("kubectl-crd_guard"))?;
    cluster.settle()?;
    let mut kubectl = cluster.command(&tools::KUBERNETES.find("kubectl")?);
    let audit = run(kubectl.env("PATH", folder.path()).args(["crd-guard", "audit", "--cluster"]), "")?.ok()?;
    assert!(audit.stdout.contains("Audited: "), "{audit:#?}");
    Ok(())
}

#[test]
fn a_v1beta1_manifest_is_converted_as_the_api_server_did() -> Result<()> {
    let cluster = Cluster::start_legacy()?;
    let head = |kind: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {{name: {kind}s.example.com}}
spec:
  group: example.com
  names: {{kind: {kind}, plural: {kind}s}}"
        )
    };
    let shared = "
  version: v1
  subresources: {status: {}}
  additionalPrinterColumns: [{name: Size, type: integer, JSONPath: .spec.size}]
  validation:
    openAPIV3Schema:
      properties:
        spec: {descripton: lost, required: [], properties: {on: null, size: {maximum: 1e3, enum: [010, no]}}}";
    let per_version = "
  scope: Cluster
  preserveUnknownFields: no
  conversion: {strategy: Webhook, webhookClientConfig: {service: {namespace: default, name: none}}}
  versions:
  - {name: v1, served: yes, storage: yes, schema: {openAPIV3Schema: {type: object}}}
  - {name: v2, schema: {openAPIV3Schema: {type: object, title: second}}}";
    for manifest in [head("shared") + shared, head("apart") + per_version] {
        cluster.kubectl_with(&["create", "--validate=false", "-f", "-"], &manifest)?.ok()?;
        let bundle = Bundle::read("manifest", manifest.as_bytes())?;
        let ours = bundle.crds().next().unwrap();
        let mut spec = serde_json::from_str::<Value>(&ours.json())?["spec"].take();
        spec.as_object_mut().unwrap().retain(|_, value| value != false);
        assert_eq!(spec, cluster.api.get(&format!("{CRDS}/{}", ours.name()))?.ok()?["spec"]);
    }
    Ok(())
}
