//! The rollback window, with real Helm and kubectl. The public functions also run on the real policy-server.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use crd_guard_core::{NOTE_ANNOTATION, Rollback, Settings, SpecChange};
use crd_guard_corpus::Corpus;
use crd_guard_e2e::{CRDS, Guard, Policy, crd, manifest, version};
use serde_json::{Value, json};

use crate::chart::Release;
use crate::migrate::webhooks::convert_by;
use crate::widgets::{Widgets, assert_silent, denial, spec_of, warning};

pub const SHORT_WINDOW: &str = "1s";

/// Each release adds a field.
fn release(widgets: &Widgets, number: usize) -> Value {
    widgets.v1(spec_of(&["color", "shape", "size"][..number]))
}

fn deployed_settings() -> Result<Value> {
    Ok(manifest("policy.yaml")?[0]["spec"]["settings"].clone())
}

fn guarded(test: &str, settings: Value) -> Result<(Widgets<'static>, Guard)> {
    let widgets = Widgets::shared(test)?;
    let guard = widgets.cluster.guard(&widgets.group, Policy::built()?.settings(settings))?;
    Ok((widgets, guard))
}

fn live(widgets: &Widgets) -> Result<Value> {
    widgets.cluster.api.get(&format!("{CRDS}/{}", widgets.name))?.ok()
}

fn note(widgets: &Widgets) -> Result<Value> {
    Ok(live(widgets)?["metadata"]["annotations"][NOTE_ANNOTATION].clone())
}

fn with_note(mut crd: Value, note: &Value) -> Value {
    crd["metadata"]["annotations"][NOTE_ANNOTATION] = note.clone();
    crd
}

pub fn helm_goes_one_release_back_and_no_further(widgets: &Widgets, flags: &[&str]) -> Result<()> {
    let chart = Release { cluster: widgets.cluster, name: &widgets.group };
    chart.upgrade(&[&release(widgets, 1)], flags)?.ok()?;
    widgets.cluster.settle()?;
    widgets.store("v1", "a", json!({"spec": {"color": "red"}}))?;
    for number in [2, 3] {
        assert_silent(chart.upgrade(&[&release(widgets, number)], flags)?);
    }
    denial(chart.helm("rollback", &["1"])?, "field-pruned");

    let back = chart.helm("rollback", &["2"])?.ok()?;
    assert!(back.stderr.contains("allowed as a rollback: v1 .spec.size"), "{back:#?}");
    assert_eq!(live(widgets)?["spec"]["versions"], release(widgets, 2)["spec"]["versions"]);
    assert_eq!(chart.state()?.1, "deployed");
    // One step at a time is two steps still.
    denial(chart.helm("rollback", &["1"])?, "field-pruned");
    assert_eq!(widgets.stored("a")?["spec"]["color"], "red");
    Ok(())
}

pub fn helm_cannot_go_back_after_the_window(widgets: &Widgets) -> Result<()> {
    let chart = Release { cluster: widgets.cluster, name: &widgets.group };
    for number in [1, 2] {
        chart.upgrade(&[&release(widgets, number)], &[])?.ok()?;
    }
    thread::sleep(Duration::from_secs(3));
    let message = denial(chart.helm("rollback", &[])?, "field-pruned");
    assert!(message.contains("the rollback window has closed"), "{message}");
    Ok(())
}

pub fn a_copied_note_counts_for_nothing(widgets: &Widgets) -> Result<()> {
    let chart = Release { cluster: widgets.cluster, name: &widgets.group };
    for number in [1, 2] {
        chart.upgrade(&[&release(widgets, number)], &[])?.ok()?;
    }
    let copied = note(widgets)?;
    chart.upgrade(&[&release(widgets, 3)], &[])?.ok()?;
    let genuine = note(widgets)?;
    assert!(copied.is_string() && genuine.is_string() && copied != genuine);

    // Neither in the manifest that goes back, nor on the live CRD beforehand.
    denial(chart.upgrade(&[&with_note(release(widgets, 1), &copied)], &["--force-conflicts"])?, "field-pruned");
    chart.upgrade(&[&with_note(release(widgets, 3), &copied)], &["--force-conflicts"])?.ok()?;
    assert_eq!(note(widgets)?, genuine);
    denial(chart.helm("rollback", &["1"])?, "field-pruned");
    Ok(())
}

#[test]
fn helm_rolls_back_with_server_side_apply() -> Result<()> {
    let (widgets, _guard) = guarded("back-server", deployed_settings()?)?;
    helm_goes_one_release_back_and_no_further(&widgets, &["--server-side=true"])
}

#[test]
fn helm_rolls_back_with_client_side_apply() -> Result<()> {
    let (widgets, _guard) = guarded("back-client", deployed_settings()?)?;
    helm_goes_one_release_back_and_no_further(&widgets, &["--server-side=false"])
}

#[test]
fn the_window_closes() -> Result<()> {
    let (widgets, _guard) = guarded("back-late", json!({"rollbackWindow": SHORT_WINDOW}))?;
    helm_cannot_go_back_after_the_window(&widgets)
}

#[test]
fn a_note_cannot_be_copied() -> Result<()> {
    let (widgets, _guard) = guarded("back-copied", deployed_settings()?)?;
    a_copied_note_counts_for_nothing(&widgets)
}

#[test]
fn a_client_can_neither_set_nor_drop_the_note() -> Result<()> {
    let (widgets, _guard) = guarded("back-forged", deployed_settings()?)?;
    let (api, path) = (&widgets.cluster.api, format!("{CRDS}/{}", widgets.name));
    widgets.kubectl(&["create"], &with_note(release(&widgets, 1), &json!("forged")))?.ok()?;
    assert_eq!(note(&widgets)?, Value::Null);
    widgets.cluster.wait_established(&widgets.name)?;
    widgets.kubectl(&["replace"], &release(&widgets, 2))?.ok()?;
    let genuine = note(&widgets)?;

    widgets.kubectl(&["replace"], &release(&widgets, 2))?.ok()?;
    assert_eq!(note(&widgets)?, genuine);
    let extended = json!(format!("{}0", genuine.as_str().unwrap()));
    for path in [path.clone(), format!("{path}/status")] {
        for forged in [&extended, &Value::Null] {
            api.merge_patch(&path, &with_note(json!({}), forged))?.ok()?;
            assert_eq!(note(&widgets)?, genuine, "{path} {forged}");
        }
    }
    warning(widgets.kubectl(&["replace"], &release(&widgets, 1))?, "field-pruned");
    Ok(())
}

#[test]
fn a_client_cannot_set_the_clock() -> Result<()> {
    let (widgets, _guard) = guarded("back-clock", json!({"rollbackWindow": SHORT_WINDOW}))?;
    let (api, path) = (&widgets.cluster.api, format!("{CRDS}/{}", widgets.name));
    widgets.cluster.install(&release(&widgets, 1))?;
    let mut upgrade = release(&widgets, 2);
    upgrade["metadata"]["managedFields"] = json!([{
        "manager": "future", "operation": "Update", "apiVersion": "apiextensions.k8s.io/v1", "time": "2200-01-01T00:00:00Z",
        "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:group": {}, "f:versions": {}}},
    }]);
    assert!(api.merge_patch(&path, &upgrade)?.ok()?.to_string().contains("2200-01-01"));
    thread::sleep(Duration::from_secs(3));
    let back = api.merge_patch(&path, &release(&widgets, 1))?;
    assert!(back.message().contains("the rollback window has closed"), "{back:?}");
    Ok(())
}

#[test]
fn an_injected_ca_bundle_is_no_step_of_its_own() -> Result<()> {
    let (widgets, _guard) = guarded("back-injected", deployed_settings()?)?;
    let (api, path) = (&widgets.cluster.api, format!("{CRDS}/{}", widgets.name));
    let mut first = release(&widgets, 1);
    let _converter = convert_by(&mut first, |_, _| {})?;
    let client = first["spec"]["conversion"]["webhook"]["clientConfig"].clone();
    first["spec"]["conversion"]["webhook"]["clientConfig"].as_object_mut().unwrap().remove("caBundle");
    let mut second = release(&widgets, 2);
    second["spec"]["conversion"] = first["spec"]["conversion"].clone();
    for crd in [&first, &second] {
        api.apply(&path, "installer", crd)?.ok()?;
    }
    api.merge_patch(&path, &json!({"spec": {"conversion": {"webhook": {"clientConfig": client}}}}))?.ok()?;
    api.apply(&path, "installer", &first)?.ok().map(drop)
}

#[test]
fn a_rollback_that_the_api_server_would_refuse_is_denied() -> Result<()> {
    let (widgets, _guard) = guarded("back-refused", deployed_settings()?)?;
    let switched =
        crd(&widgets.group, &[version("v1", false, spec_of(&["color"])), version("v2", true, spec_of(&["color"]))]);
    widgets.cluster.install(&release(&widgets, 1))?;
    widgets.cluster.install(&switched)?;
    denial(widgets.kubectl(&["replace"], &release(&widgets, 1))?, "stored-version-removed");
    Ok(())
}

/// The manifest has what the API server drops or respells, so the two must reach one digest from different text.
#[test]
fn the_command_line_reads_the_note_and_the_objects() -> Result<()> {
    let (widgets, _guard) = guarded("back-checked", deployed_settings()?)?;
    let folder = tempfile::tempdir()?;
    let (first, config) = (folder.path().join("first.yaml"), folder.path().join("config.json"));
    let mut crd = widgets.v1(json!({"spec": {"type": "object", "nullable": false, "description": "<a> & é", "properties": {
        "default": {"type": "integer", "maximum": i64::MAX, "minimum": 1.0, "exclusiveMinimum": false, "format": ""},
        "nullable": {"type": "number", "default": 1.0e-7, "enum": [1.0e-7, 2.0], "maximum": 1.0e30},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "default": {"z": 1, "priority": 0}},
    }}}));
    crd["spec"]["preserveUnknownFields"] = json!(false);
    crd["spec"]["names"]["shortNames"] = json!([]);
    crd["spec"]["versions"][0]["deprecated"] = json!(false);
    crd["spec"]["versions"][0]["additionalPrinterColumns"] =
        json!([{"name": "N", "type": "string", "jsonPath": ".spec.default", "priority": 0}]);
    fs::write(&first, crd.to_string())?;
    fs::write(&config, json!({"rollbackWindow": "1h", "profile": "strict"}).to_string())?;
    widgets.apply(&crd)?.ok()?;
    let mut second = crd.clone();
    second["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["shape"] =
        json!({"type": "string"});
    widgets.kubectl(&["apply", "--server-side", "--force-conflicts"], &second)?.ok()?;
    widgets.cluster.settle()?;

    let check =
        |flags: &[&str]| widgets.cluster.crd_guard(&[&["check", "--cluster", first.to_str().unwrap()], flags].concat());
    let with_window = ["--config", config.to_str().unwrap()];
    assert!(check(&with_window)?.ok()?.stdout.contains("allowed as a rollback"));
    let without_window = check(&["--profile=strict"])?;
    assert!(without_window.code == Some(1) && without_window.stderr.contains("rollbackWindow"), "{without_window:#?}");
    widgets.store("v1", "a", json!({"spec": {"shape": "round"}}))?;
    let harmful = check(&with_window)?;
    assert!(harmful.code == Some(1) && harmful.stdout.contains("default/a"), "{harmful:#?}");

    // This policy does not list the objects.
    warning(widgets.kubectl(&["replace"], &crd)?, "field-pruned");
    Ok(())
}

/// The smallest changed CRD of each release step, renamed into this test's group.
#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn real_crds_keep_their_digest_through_the_api_server() -> Result<()> {
    // An excluded user's upgrade always passes, and leaves the note.
    let settings = json!({"rollbackWindow": "1h", "exclude": {"users": ["system:serviceaccount:default:back-real"]}});
    let (widgets, _guard) = guarded("back-real", settings.clone())?;
    let installer = widgets.cluster.service_account("back-real")?;
    installer.grant(&["create", "patch", "delete"], "apiextensions.k8s.io", "customresourcedefinitions")?;
    let api = &installer.api;
    let projects = Corpus::open()?.projects()?;
    let mut pairs = Vec::from_iter(projects.iter().flat_map(|project| project.changed_pairs()));
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.new.len()));
    let steps = BTreeMap::from_iter(pairs.iter().map(|pair| (pair.label.rsplit_once(' ').unwrap().0, pair)));

    let mut matched = 0;
    for (index, pair) in steps.values().enumerate() {
        let name = format!("step{index}s.{}", widgets.group);
        let [old, new] = [pair.old, pair.new].map(|json| {
            let mut crd: Value = serde_json::from_str(json).unwrap();
            crd["metadata"] = json!({"name": name});
            crd["spec"]["group"] = json!(widgets.group);
            crd["spec"]["names"] = json!({
                "plural": format!("step{index}s"), "singular": format!("step{index}"),
                "kind": format!("Step{index}"), "listKind": format!("Step{index}List"),
            });
            crd
        });
        let path = format!("{CRDS}/{name}");
        api.apply(&path, "installer", &old)?.ok()?;
        let upgrade = api.apply(&path, "installer", &new)?;
        if upgrade.message().contains("must appear in spec.versions") {
            println!("{}: the upgrade itself needs a migration", pair.label);
        } else {
            let stored = upgrade.ok()?;
            let (uid, note) = (&stored["metadata"]["uid"], &stored["metadata"]["annotations"][NOTE_ANNOTATION]);
            // As the command line has it, from the manifest. None if only the names differed.
            if let Some(change) =
                SpecChange::between(uid.as_str().unwrap(), stored["spec"].clone(), old["spec"].clone())
            {
                let note = note.as_str().unwrap();
                let then = note.rsplit(':').next().unwrap().parse()?;
                let rollback = change.rollback(note, then, &Settings::from_json(&settings.to_string())?);
                assert_eq!(rollback, Some(Rollback::InsideWindow), "{}", pair.label);
                matched += 1;
            }
            let back = widgets.cluster.api.merge_patch(&format!("{path}?dryRun=All"), &json!({"spec": old["spec"]}))?;
            println!("{}: {}", pair.label, back.status);
            assert!(back.success() || back.message().contains("[stored-version-removed]"), "{}: {back:?}", pair.label);
        }
        api.delete(&path)?.ok()?;
    }
    println!("{matched} of {} digests were compared", steps.len());
    assert!(matched > steps.len() / 2);
    Ok(())
}
