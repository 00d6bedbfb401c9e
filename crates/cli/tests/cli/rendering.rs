//! Rendered input, without the real renderers. The end-to-end tests run those.

use crate::{Folder, Run, WIDGET, crd_guard, gadget, pruned, run};

fn rendered(files: &[(&str, &str)]) -> String {
    files.iter().map(|(path, text)| format!("---\n# Source: widgets/{path}\n{text}\n")).collect()
}

#[test]
fn source_comments_tell_what_helm_does() {
    let (template, crds) = (rendered(&[("templates/a.yaml", WIDGET)]), rendered(&[("crds/a.yaml", WIDGET)]));
    let pruned_crds = rendered(&[("charts/sub/crds/a.yaml", &format!("{}---\n{}", gadget(), pruned()))]);
    let findings = |old: &str, new: &str, flags: &str| {
        Folder::pair(old, new).run(&format!("check -o json old.yaml new.yaml{flags}")).findings()
    };
    assert_eq!(findings(&template, &crds, ""), ["deny crd-deleted"]);
    assert_eq!(findings(&template.replace('\n', "\r\n"), &format!("Pulled: x\n{crds}"), ""), ["deny crd-deleted"]);
    assert_eq!(findings(&crds, &template, ""), ["deny ownership-conflict"]);
    assert_eq!(findings(&crds, &pruned_crds, ""), ["warn crd-not-updated"; 2]);
    assert_eq!(findings(WIDGET, &crds, ""), ["warn unchecked"]);
    for flag in [" --installer apply", " --no-render"] {
        assert_eq!(findings(&crds, &pruned_crds, flag), ["deny field-pruned .spec.colour"]);
    }
    let published = format!("# Apply this with kubectl.\n{pruned_crds}");
    let run = Folder::pair(&crds, &published).run("check -o json old.yaml new.yaml");
    assert_eq!(run.findings(), ["deny field-pruned .spec.colour"]);
    assert!(run.stderr.contains("taken to be applied by kubectl"), "{run:?}");
    assert_eq!(findings(&template, &crds.replace('\n', "\r"), ""), ["deny crd-deleted"]);
}

#[test]
fn an_installers_finding_is_levelled_and_waived_like_any_other() {
    let folder = Folder::pair(&rendered(&[("crds/a.yaml", WIDGET)]), &rendered(&[("templates/a.yaml", WIDGET)]));
    let findings = |settings: &str| folder.run_with("check -o json old.yaml new.yaml --config -", settings).findings();
    assert_eq!(
        findings("waivers: [{crd: '*', rule: ownership-conflict, reason: adopted}]"),
        ["warn ownership-conflict"]
    );
    assert!(findings("rules: {ownership-conflict: ignore}").is_empty());
}

#[test]
fn patches_and_templates_in_a_folder_are_skipped_in_one_line() {
    let patch = WIDGET.split("spec:").next().unwrap();
    let template = format!("{{{{- if .Values.crds }}}}\n{WIDGET}{{{{- end }}}}\n");
    let files = [("old/a.yaml", WIDGET), ("new/a.yaml", WIDGET), ("new/b.yaml", patch), ("new/c.yaml", &template)];
    let run = Folder::with(&files).run("check old new");
    assert!(run.code == 0 && run.stderr.lines().count() == 1 && run.stderr.contains("skipped 2 patches"), "{run:?}");
}

#[test]
fn a_missing_renderer_is_named() {
    let folder = Folder::with(&[("chart/Chart.yaml", ""), ("base/kustomization.yaml", ""), ("chart.tgz", "")]);
    let check =
        |path| run(crd_guard(&folder.path("")).env("PATH", "").env_remove("HELM_BIN").args(["check", path, path]), "");
    check("chart").assert_refused("cannot find helm");
    check("chart.tgz").assert_refused("cannot find helm");
    check("base").assert_refused("cannot find kustomize or kubectl");
    folder.run("audit chart.tgz").assert_refused("a packaged chart");
}

#[test]
fn values_need_a_chart_and_a_file() {
    let folder = Folder::pair(WIDGET, WIDGET);
    folder.run("check old.yaml new.yaml --set a=b").assert_refused("there is none");
    folder.run("check old.yaml new.yaml -f -").assert_refused("must be in a file");
    folder.run("helm upgrade release chart -f -").assert_refused("must be in a file");
    folder.run("helm upgrade release chart --kube-apiserver=x").assert_refused("name the cluster in a kubeconfig");
}

#[cfg(unix)]
#[test]
fn a_render_command_runs_in_each_folder_within_limits() {
    let folder = Folder::with(&[("old/crd.txt", WIDGET), ("new/crd.txt", &pruned())]);
    let check = |command: &str, seconds: &str| -> Run {
        let arguments = ["check", "-o", "json", "old", "new", "--render", command, "--render-timeout", seconds];
        run(crd_guard(&folder.path("")).args(arguments), "")
    };
    assert_eq!(check("cat crd.txt", "300").findings(), ["deny field-pruned .spec.colour"]);
    check("cat crd.txt; echo no such layer >&2; exit 3", "300").assert_refused("no such layer");
    check("true", "300").assert_refused("no CustomResourceDefinition");
    check("exec sleep 60", "1").assert_refused("did not finish in 1 s");
    check("exec cat /dev/zero", "300").assert_refused("more than the limit of 256 MiB");
}
