//! CRDs as the field has them: other projects' schemas and objects, and a CRD from before pruning.

use anyhow::Result;
use crd_guard_corpus::Corpus;
use crd_guard_e2e::{Cluster, run, tools};
use serde_json::{Value, json};

use super::scene::{MANAGER, NEW, OLD, Scene, assert_says, with_storage};
use crate::widgets::Widgets;

/// The CRD in a group of its own, with its storage version's schema as both v1alpha1 and v1.
fn in_two_versions(mut crd: Value, project: &str) -> Value {
    let spec = &mut crd["spec"];
    let stored = spec["versions"].as_array().unwrap().iter().find(|version| version["storage"] == true).unwrap();
    spec["versions"] = Value::from_iter([OLD, NEW].map(|name| {
        json!({"name": name, "served": true, "schema": stored["schema"], "subresources": stored["subresources"]})
    }));
    spec["conversion"] = Value::Null;
    let group = format!("{project}.migrate.example.com");
    spec["group"] = json!(group);
    crd["metadata"] = json!({"name": format!("{}.{group}", crd["spec"]["names"]["plural"].as_str().unwrap())});
    crd
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn between_equal_schemas_real_objects_raise_no_alarm_and_change_only_their_version() -> Result<()> {
    let corpus = Corpus::open()?;
    let mut migrated = 0;
    for project in corpus.projects()? {
        let objects: Vec<Value> = project.objects.iter().map(|json| serde_json::from_str(json).unwrap()).collect();
        let examples = |crd: &Value| {
            let kind = crd["spec"]["names"]["kind"].clone();
            objects.iter().filter(move |object| object["kind"] == kind)
        };
        let crds = project.releases.last().unwrap().crds.values().map(|json| serde_json::from_str(json).unwrap());
        let crd = in_two_versions(crds.max_by_key(|crd| examples(crd).count()).unwrap(), &project.name);

        let mut scene = Scene::new(crd.clone(), [])?;
        scene.change_crd(|crd| *crd = with_storage(crd, OLD))?;
        for (index, example) in examples(&crd).take(30).enumerate() {
            let name = format!("w{index:03}");
            // Some examples were written for another version.
            if scene.apply(OLD, &name, MANAGER, example["spec"].clone())?.success() {
                scene.names.push(name);
            }
        }
        scene.change_crd(|crd| *crd = with_storage(crd, NEW))?;

        let before = scene.all_stored();
        let output = scene.migrate(&["--apply"])?.ok()?;
        assert!(!output.stdout.contains("Note:"), "{}", output.stdout);
        // Not the status, which gains its default on any write.
        let compared = |object: &Value| json!([object["apiVersion"], object["metadata"], object["spec"]]).to_string();
        for (before, after) in before.iter().zip(scene.all_stored()) {
            let [old, new] = [OLD, NEW].map(|version| format!("{}/{version}\"", scene.group()));
            assert_eq!(compared(&after), compared(before).replace(&old, &new));
        }
        migrated += before.len();
    }
    println!("{migrated} objects");
    assert!(migrated >= 20);
    Ok(())
}

#[test]
fn a_crd_without_schemas_on_an_old_server_keeps_every_field() -> Result<()> {
    let cluster = Cluster::start_legacy()?;
    let widgets = Widgets::on(&cluster, "schemaless");
    let mut crd = widgets.v1(json!({}));
    crd["apiVersion"] = json!("apiextensions.k8s.io/v1beta1");
    crd["spec"]["versions"] = Value::from_iter([OLD, NEW].map(|name| json!({"name": name, "served": true})));
    widgets.apply(&with_storage(&crd, OLD))?.ok()?;
    cluster.wait_established(&widgets.name)?;
    cluster.settle()?;
    let spec = json!({"undeclared": [{"deep": null}]});
    widgets.store(OLD, "a", json!({ "spec": spec }))?;
    widgets.apply(&with_storage(&crd, NEW))?.ok()?;
    cluster.settle()?;

    let mut command = cluster.command(&tools::crd_guard()?);
    command.current_dir(cluster.folder()).args(["migrate", &widgets.name, "--apply", "--settle=0"]);
    assert_says(&run(&mut command, "")?, 0, "Done: status.storedVersions is [v1].");
    let stored = widgets.stored("a")?;
    assert_eq!(stored["spec"], spec);
    assert!(stored.to_string().contains("f:undeclared") && !stored.to_string().contains(OLD), "{stored}");
    Ok(())
}
