//! `crd-guard manifest`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use crd_guard_core::{Crd, Settings};
use crd_guard_input::{Bundle, Manifest};
use serde_json::{Map, Value, json};

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::input::{files, live};
use crate::terminal;

const TEMPLATE: &str = include_str!("../../../../deploy/policy.yaml");
const ROLE: &str = "crd-guard-stored-objects";
const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(clap::Args)]
pub struct Args {
    /// Where policy-server pulls the policy from, such as registry://ghcr.io/acme/crd-guard:v0.1.0
    #[arg(long, value_name = "URL", value_parser = module_url)]
    module: String,

    /// `monitor` only warns
    #[arg(long, default_value = "protect", value_parser = ["protect", "monitor"])]
    mode: String,

    /// Let the policy list the objects of the CRDs in these files or folders, and print the RBAC for it
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "cluster")]
    inspect: Vec<PathBuf>,

    /// The same for the cluster's CRDs. `storedObjects.crds` in the settings narrows either choice
    #[arg(long)]
    cluster: bool,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    connection: ClusterArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    files::ensure_stdin_once(args.inspect.iter().chain(&args.config.config))?;
    let mut written = args.config.as_written()?;
    let settings = Settings::from_json(&json!(written).to_string())?;
    let bundle = match args.connection.connect_if(args.cluster)? {
        Some(cluster) => Some(live::all(&cluster)?),
        None => (!args.inspect.is_empty()).then(|| files::bundle(&args.inspect)).transpose()?,
    };

    let mut spec = Map::new();
    let mut rbac = Vec::new();
    let mut listed_updates = None;
    if let Some(bundle) = bundle {
        let access = ListPermissions::to(&bundle, &settings)?;
        if let Some(stored) = written.entry("storedObjects").or_insert(json!({})).as_object_mut() {
            stored.insert("crds".into(), json!(access.crds));
        }
        spec.insert("contextAwareResources".into(), json!(access.resources));
        rbac.extend(access.rbac(&settings)?);
        // In monitor mode nothing may be blocked.
        listed_updates = (args.mode == "protect").then(|| changes_spec_of(&access.crds));
    } else if !settings.stored_objects.crds.is_empty() {
        terminal::note("the policy cannot list stored objects without the grants that --inspect or --cluster adds");
    }
    let template: Vec<Value> = serde_saphyr::from_multiple(TEMPLATE)?;
    let deployed = template.first().and_then(|policy| policy.pointer("/spec/settings")?.as_object().cloned());
    spec.insert("settings".into(), deployed.into_iter().flatten().chain(written).collect());

    let mut text = String::new();
    for line in TEMPLATE.lines() {
        text += &match line.split_once(':') {
            Some(("  module", _)) => indented(&json!({"module": args.module}))?,
            Some(("  mode", _)) => indented(&json!({"mode": args.mode}))?,
            Some(("  settings", _)) => indented(&json!(spec))?,
            _ => format!("{line}\n"),
        };
    }
    if let Some(condition) = listed_updates {
        text = with_policy_that_fails_closed(&text, &condition)?;
    }
    for document in rbac {
        text += &format!("---\n{}", serde_saphyr::to_string(&document)?);
    }
    terminal::print(&text).map(|()| ExitCode::SUCCESS)
}

/// A match condition for the updates on which the policy may list the objects of one of `crds`.
fn changes_spec_of(crds: &[String]) -> String {
    let is_update = "request.operation == 'UPDATE' && (!has(request.subResource) || request.subResource == '')";
    format!("{is_update} && request.name in {} && object.spec != oldObject.spec", json!(crds))
}

/// A list that outlasts the webhook's time-out cannot be cut short, and a policy that fails open would then let the
/// update through unchecked. So the updates that meet `condition` move to a copy of that policy which fails closed.
fn with_policy_that_fails_closed(policies: &str, condition: &str) -> Result<String> {
    const CONDITIONS: &str = "  matchConditions:\n";
    let (updates, deletions) = policies.split_once("\n---\n").context("the template lacks a policy")?;
    let only_if = |name, expression| {
        let condition = json!({"name": name, "expression": expression});
        updates.replacen(CONDITIONS, &format!("{CONDITIONS}    - {condition}\n"), 1)
    };
    let mut closed: Value = serde_saphyr::from_str(&only_if("lists-objects", condition.to_owned()))?;
    for (pointer, value) in [
        ("/metadata/name", json!("crd-guard-stored-objects")),
        ("/spec/failurePolicy", json!("Fail")),
        ("/spec/backgroundAudit", json!(false)),
    ] {
        *closed.pointer_mut(pointer).with_context(|| format!("the template lacks {pointer}"))? = value;
    }
    Ok(format!(
        "{}\n---\n{deletions}---\n# Updates that list stored objects fail closed, or a slow list would let them through unchecked.\n{}",
        only_if("lists-no-objects", format!("!({condition})")),
        serde_saphyr::to_string(&closed)?
    ))
}

fn module_url(url: &str) -> Result<String, &'static str> {
    match url.split_once("://") {
        _ if url.is_empty() || url.contains(|letter: char| letter.is_whitespace() || letter.is_control()) => {
            Err("not a URL")
        }
        // As Kubewarden's controller does.
        None => Ok(format!("registry://{url}")),
        Some(("registry" | "https" | "http" | "file", _)) => Ok(url.to_owned()),
        Some(_) => Err("Kubewarden knows registry://, https://, http:// and file://"),
    }
}

/// As members of a policy's spec.
fn indented(members: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string(members)?.lines().map(|line| format!("  {line}\n")).collect())
}

/// What the policy needs in order to list objects. Kubewarden has no wildcard, so each version of each kind is named.
#[derive(Default)]
struct ListPermissions {
    crds: Vec<String>,
    resources: Vec<Value>,
    plurals_by_group: BTreeMap<String, BTreeSet<String>>,
}

impl ListPermissions {
    fn to(bundle: &Bundle, settings: &Settings) -> Result<Self> {
        let is_chosen = |manifest: &&Manifest| {
            let name = manifest.name();
            !settings.excludes_crd(name) && (settings.stored_objects.crds.is_empty() || settings.lists_objects_of(name))
        };
        let mut access = Self::default();
        for manifest in bundle.crds().filter(is_chosen) {
            let json = manifest.json();
            let spec = Crd::parse(&json)?.spec;
            let served = spec.versions.iter().filter(|version| version.served);
            let resource =
                |version| json!({"apiVersion": format!("{}/{version}", spec.group), "kind": spec.names.kind});
            access.resources.extend(served.map(|version| resource(&version.name)));
            access.crds.push(manifest.name().to_owned());
            // RBAC would read these as every group, or every resource.
            ensure!(!(spec.group.clone() + &spec.names.plural).contains('*'), "{} is not a valid CRD", manifest.name());
            access.plurals_by_group.entry(spec.group).or_default().insert(spec.names.plural);
        }
        ensure!(!access.crds.is_empty(), "found no CustomResourceDefinition that the settings let the policy inspect");
        Ok(access)
    }

    fn rbac(&self, settings: &Settings) -> Result<[Value; 2]> {
        let account = &settings.stored_objects.service_account;
        let (namespace, name) = (account.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':')))
            .context("`storedObjects.serviceAccount` must be system:serviceaccount:NAMESPACE:NAME")?;
        let mut rules: Vec<_> = (self.plurals_by_group.iter())
            .map(|(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["list", "watch"]}))
            .collect();
        // The policy asks before it lists. Kubewarden's chart lets its own account do that.
        if *account != Settings::default().stored_objects.service_account {
            rules.push(json!({"apiGroups": ["authorization.k8s.io"], "resources": ["subjectaccessreviews"], "verbs": ["create"]}));
        }
        let api_version = format!("{RBAC}/v1");
        Ok([
            json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": {"name": ROLE}, "rules": rules}),
            json!({
                "apiVersion": api_version,
                "kind": "ClusterRoleBinding",
                "metadata": {"name": ROLE},
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": ROLE},
                "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
            }),
        ])
    }
}
