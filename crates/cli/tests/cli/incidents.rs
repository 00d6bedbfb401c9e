//! CRDs from before and after public outages, in the folder that `CRD_GUARD_CORPUS` names.

use std::fs;
use std::path::PathBuf;

use crd_guard_corpus::Corpus;

use crate::{crd_guard, run};

struct Incident(PathBuf);

impl Incident {
    fn named(name: &str) -> Self {
        Self(Corpus::open().unwrap().path("incidents").join(name))
    }

    fn check(&self, arguments: &str) -> Vec<String> {
        self.check_with(arguments, "")
    }

    fn check_with(&self, arguments: &str, input: &str) -> Vec<String> {
        run(crd_guard(&self.0).args(["check", "-o", "json"]).args(arguments.split(' ')), input).findings()
    }
}

fn has(findings: &[String], start: &str) -> bool {
    findings.iter().any(|finding| finding.starts_with(start))
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn defaults_meet_a_flag_inherited_from_v1beta1() {
    let incident = Incident::named("arc-runners");
    assert!(has(&incident.check("old.yaml new.yaml"), "deny defaults-without-pruning"));
    let fixed = incident.check("old.yaml fixed.yaml");
    assert!(has(&fixed, "warn pruning-enabled") && !has(&fixed, "deny defaults-without-pruning"), "{fixed:?}");
}

/// The reported break, a Go type under `status`, is in neither schema.
#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn a_status_subresource_appears() {
    let incident = Incident::named("grafana-grafanas");
    let findings = incident.check("old.yaml new.yaml --objects object.yaml");
    assert!(has(&findings, "warn subresource-changed") && !has(&findings, "deny"), "{findings:?}");
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn a_new_storage_version_requires_another_field() {
    let incident = Incident::named("konveyor-addons");
    let broken = incident.check("old.yaml new.yaml --objects object.yaml");
    assert!(has(&broken, "deny required-added .spec.container"), "{broken:?}");
    let fixed = incident.check("old.yaml fixed.yaml --objects object.yaml");
    assert!(!has(&fixed, "deny") && !has(&fixed, "warn required-added .spec.container"), "{fixed:?}");
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn a_version_that_old_clusters_stored_is_removed() {
    let incident = Incident::named("openshift-consoleplugins");
    assert!(has(&incident.check("old.yaml new.yaml"), "warn version-removed"));
    assert!(!has(&incident.check("old.yaml fixed.yaml"), "warn version-removed"));

    let upgraded =
        fs::read_to_string(incident.0.join("old.yaml")).unwrap() + "status: {storedVersions: [v1alpha1, v1]}";
    assert!(has(&incident.check_with("- new.yaml", &upgraded), "deny stored-version-removed"));
    assert!(!has(&incident.check_with("- fixed.yaml", &upgraded), "deny"));
}
