//! The changes in tests/faults, as the policy meets them on a cluster.

use std::fs;

use crd_guard_core::{Settings, Verdict};
use crd_guard_host::{Answer, Fixtures, paths, review};
use crd_guard_input::{Bundle, ObjectSet, Stored, check, documents};
use serde_json::{Value, json};

use crate::widgets::{live, set};
use crate::{ask, policy};

fn bytes(fault: &str, file: &str) -> Option<Vec<u8>> {
    fs::read(paths::repository(&format!("tests/faults/{fault}/{file}.yaml"))).ok()
}

fn read(fault: &str, file: &str) -> Vec<Value> {
    let documents = bytes(fault, file).map(|bytes| documents(file, &bytes).unwrap()).unwrap_or_default();
    documents.iter().map(|document| serde_json::from_str(&document.json()).unwrap()).collect()
}

fn answer(fault: &str, mut settings: Value, with_objects: bool) -> Answer {
    let (old, new) = (read(fault, "old").remove(0), read(fault, "new").remove(0));
    let earlier = [read(fault, "first"), vec![old.clone()]].concat();
    let versions = earlier.iter().flat_map(|crd| crd["spec"]["versions"].as_array().unwrap());
    let mut stored =
        Vec::from_iter(versions.clone().filter(|it| it["storage"] == true).map(|it| it["name"].as_str().unwrap()));
    stored.dedup();
    let (mut policy, mut cluster) = (policy(), Fixtures::default());
    for api_version in versions.map(|version| format!("example.com/{}", version["name"].as_str().unwrap())) {
        let through = |object| set(object, "/apiVersion", api_version.as_str().into());
        cluster = cluster.objects(&api_version, "Widget", read(fault, "objects").into_iter().map(through).collect());
        policy = policy.context_aware(&api_version, "Widget");
    }
    if with_objects {
        settings["storedObjects"] = json!({"crds": ["*"]});
    }
    ask(&policy.cluster(cluster).settings(settings), &review(Some(&live(old, &stored)), Some(&new)))
}

#[test]
fn an_object_that_is_lost_or_frozen_is_named_in_a_denial() {
    for fault in [
        "default-in-one-version-freezes-immutable",
        "default-removed-freezes",
        "default-removed-in-unserved-version",
        "embedded-added-prunes-metadata",
        "files-unserved-stored-version",
        "new-version-types-free-form",
        "no-ratcheting-above-free-form",
        "root-immutable-freezes",
        "scale-added-freezes",
        "unchanged-cel-meaning-changes",
        "validation-tightened-freezes",
    ] {
        let name = read(fault, "objects")[0]["metadata"]["name"].as_str().unwrap().to_owned();
        let message = answer(fault, json!({}), true).message.unwrap_or_default();
        assert!(message.contains("(cached list): ") && message.contains(&format!("{name}.\n")), "{fault}: {message}");
        assert!(!answer(fault, json!({}), false).warnings.is_empty(), "{fault}");
    }
}

#[test]
fn what_harms_no_object_is_only_warned() {
    for fault in [
        "maximum-int64-overflows",
        "rollback-default-false-loss",
        "selectable-field-removed",
        "status-duplicates-harmless",
        "unserved-status-typed-harmless",
        "webhook-added-silent",
        "webhook-dropped-harmless-denied",
        "webhook-dropped-with-switch-loops",
    ] {
        let answer = answer(fault, json!({}), true);
        assert!(answer.accepted && !answer.warnings.is_empty(), "{fault}: {answer:?}");
    }
}

#[test]
fn the_policy_s_token_works_on_the_files_with_and_without_objects() {
    for (fault, settings) in
        [("token-depends-on-objects", json!({})), ("token-number-spelling", json!({"profile": "strict"}))]
    {
        let message = answer(fault, settings.clone(), false).message.unwrap();
        let token = crate::token(&message).unwrap();
        let old = set(read(fault, "old").remove(0), "/metadata/annotations", json!({"crd-guard/waive": token}));
        let old = Bundle::read("old", old.to_string().as_bytes()).unwrap();
        let new = Bundle::read("new", &bytes(fault, "new").unwrap()).unwrap();
        let objects = bytes(fault, "objects").map(|bytes| ObjectSet::read("objects", &bytes).unwrap());
        let settings = Settings::from_json(&settings.to_string()).unwrap();
        for stored in [Stored::Unknown].into_iter().chain(objects.as_ref().map(Stored::Given)) {
            assert_eq!(check(&old, &new, stored, &settings).unwrap().report.verdict(), Verdict::Warn, "{fault}");
        }
    }
}
