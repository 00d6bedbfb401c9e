//! Each kind of chart change is judged from files and with `--helm`. Then Helm runs it, and must do what was said.

use anyhow::Result;
use crd_guard_e2e::{CRDS, wait_until};
use serde_json::json;

use super::workspace::{Workspace, yaml};
use crate::widgets::{Widgets, spec_of};
use {Fields::*, Outcome::*, Place::*};

#[derive(Clone, Copy)]
enum Place {
    Nowhere,
    Templates,
    /// In templates/, with `helm.sh/resource-policy: keep`.
    Kept,
    /// In templates/crds/, which is no special folder.
    TemplatesCrds,
    /// In templates/, under this condition.
    If(&'static str),
    Crds,
    /// In crds/, in a file that was once the output of `helm template`.
    CrdsWithComments,
    Hook(&'static str),
    SubchartTemplates,
    SubchartCrds,
}

/// The old CRD has `color` and `size`, and its object has a color.
#[derive(Clone, Copy, PartialEq)]
enum Fields {
    Same,
    Wider,
    NoColor,
}

/// What Helm did.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Harmless,
    Pruned,
    Deleted,
    NotUpdated,
    Refused,
}

impl Outcome {
    fn findings(self) -> &'static [&'static str] {
        match self {
            Harmless => &[],
            Pruned => &["deny field-pruned"],
            Deleted => &["deny crd-deleted"],
            NotUpdated => &["warn crd-not-updated"],
            Refused => &["deny ownership-conflict"],
        }
    }
}

fn files(widgets: &Widgets, place: Place, fields: Fields) -> Vec<(&'static str, String)> {
    let mut crd = widgets.v1(spec_of(match fields {
        Same => &["color", "size"],
        Wider => &["color", "size", "weight"],
        NoColor => &["size"],
    }));
    match place {
        Kept => crd["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"}),
        Hook(events) => crd["metadata"]["annotations"] = json!({"helm.sh/hook": events}),
        _ => {}
    }
    let crd = yaml(&crd);
    vec![match place {
        Nowhere => return Vec::new(),
        Templates | Kept | Hook(_) => ("templates/crd.yaml", crd),
        TemplatesCrds => ("templates/crds/crd.yaml", crd),
        If(condition) => ("templates/crd.yaml", format!("{{{{ if {condition} }}}}\n{crd}\n{{{{ end }}}}\n")),
        Crds => ("crds/crd.yaml", crd),
        CrdsWithComments => ("crds/crd.yaml", format!("---\n# Source: other/templates/crd.yaml\n{crd}")),
        SubchartTemplates => ("charts/sub/templates/crd.yaml", crd),
        SubchartCrds => ("charts/sub/crds/crd.yaml", crd),
    }]
}

/// `values` is the new chart's values.yaml. `flags` are for the install, and the upgrade inherits them.
fn play(test: &str, old: Place, new: (Place, Fields), values: &str, flags: &str, expected: Outcome) -> Result<()> {
    let release = format!("chart-{}", test.replace('_', "-"));
    let widgets = Widgets::shared(&release)?;
    let (cluster, path) = (widgets.cluster, format!("{CRDS}/{}", widgets.name));
    let workspace = Workspace::on(cluster)?;
    workspace.chart("old", &files(&widgets, old, Same))?;
    workspace.chart("new", &files(&widgets, new.0, new.1))?;
    workspace.write("new/values.yaml", values)?;
    workspace.run(&format!("helm install {release} ./old --disable-openapi-validation {flags}"))?.ok()?;
    let existed = cluster.api.get(&path)?.success();
    if existed {
        cluster.wait_established(&widgets.name)?;
        wait_until("the widget is stored", || Ok(widgets.store("v1", "a", json!({"spec": {"color": "red"}})).is_ok()))?;
    }

    let from_files = workspace.findings("crd-guard check old new");
    let lax = "--disable-openapi-validation";
    let from_cluster = workspace.findings(&format!("crd-guard check --helm {release} ./new --helm-arg={lax}"));

    let upgrade = workspace.run(&format!("helm upgrade {release} ./new {lax}"))?;
    let after = cluster.api.get(&path)?;
    let has = |field| after.body["spec"]["versions"][0].to_string().contains(field);
    let is_going = !after.success() || !after.body["metadata"]["deletionTimestamp"].is_null();
    let observed = match () {
        () if existed && (is_going || widgets.stored("a")?.is_null()) => Deleted,
        () if !upgrade.success() => Refused,
        () if existed && !has("color") => Pruned,
        () if is_going || has("weight") != (new.1 == Wider) || has("color") == (new.1 == NoColor) => NotUpdated,
        () => Harmless,
    };
    assert_eq!(observed, expected, "{upgrade:#?}");
    assert_eq!(from_files, observed.findings(), "from files");
    assert_eq!(from_cluster, observed.findings(), "with --helm");
    Ok(())
}

macro_rules! changes {
    ($($test:ident: $old:expr => $new:expr, $fields:ident, $outcome:ident $(, values $values:literal)? $(, flags $flags:literal)?;)*) => {
        $(#[test]
        fn $test() -> Result<()> {
            play(stringify!($test), $old, ($new, $fields), concat!($($values)?), concat!($($flags)?), $outcome)
        })*
    };
}

const INSTALL_AND_UPGRADE: Place = Hook("pre-install,pre-upgrade");

changes! {
    template_widened: Templates => Templates, Wider, Harmless;
    template_pruned: Templates => Templates, NoColor, Pruned;
    template_pruned_on_the_client: Templates => Templates, NoColor, Pruned, flags "--server-side=false";
    template_added: Nowhere => Templates, Same, Harmless;
    template_removed: Templates => Nowhere, Same, Deleted;
    template_to_crds: Templates => Crds, Same, Deleted;
    template_to_commented_crds: Templates => CrdsWithComments, Same, Deleted;
    template_to_hook: Templates => INSTALL_AND_UPGRADE, Same, Deleted;
    template_to_subchart: Templates => SubchartTemplates, Wider, Harmless;
    template_to_subchart_crds: Templates => SubchartCrds, Same, Deleted;
    template_to_inner_crds: Templates => TemplatesCrds, NoColor, Pruned;
    template_switched_off: Templates => If(".Values.crds"), Same, Deleted, values "crds: false";
    template_only_on_install: Templates => If(".Release.IsInstall"), Same, Deleted;
    subchart_switched_off: SubchartTemplates => SubchartTemplates, Same, Deleted, values "sub: {enabled: false}";
    kept_removed: Kept => Nowhere, Same, Harmless;
    kept_to_crds: Kept => Crds, Same, Harmless;
    kept_to_changed_crds: Kept => Crds, NoColor, NotUpdated;
    crds_unchanged: Crds => Crds, Same, Harmless;
    crds_widened: Crds => Crds, Wider, NotUpdated;
    crds_pruned: Crds => Crds, NoColor, NotUpdated;
    crds_added: Nowhere => Crds, Same, NotUpdated;
    crds_removed: Crds => Nowhere, Same, Harmless;
    crds_to_template: Crds => Templates, Same, Refused;
    subchart_crds_pruned: SubchartCrds => SubchartCrds, NoColor, NotUpdated;
    hook_pruned: INSTALL_AND_UPGRADE => INSTALL_AND_UPGRADE, NoColor, Pruned;
    hook_removed: INSTALL_AND_UPGRADE => Nowhere, Same, Harmless;
    hook_to_template: INSTALL_AND_UPGRADE => Templates, Same, Refused;
    install_hook_pruned: Hook("pre-install") => Hook("pre-install"), NoColor, NotUpdated;
}
