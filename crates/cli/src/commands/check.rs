//! `crd-guard check`

use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use anyhow::{Result, bail};
use crd_guard_input::{Stored, check};

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::input::{files, git, live};
use crate::output::{OutputArgs, ReportContext};

const USAGE: &str = "crd-guard check [OPTIONS] OLD NEW
       crd-guard check [OPTIONS] --git REF [PATH]...
       crd-guard check [OPTIONS] --cluster NEW...";

#[derive(clap::Args)]
#[command(override_usage = USAGE)]
pub struct Args {
    /// Files, folders, or - for standard input. Other kinds among the CRDs are passed over
    #[arg(value_name = "PATH", required_unless_present = "git")]
    paths: Vec<PathBuf>,

    /// Compare the paths with themselves at this git revision [default path: .]
    #[arg(long, value_name = "REF", conflicts_with = "cluster")]
    git: Option<String>,

    /// Compare with the cluster's CRDs and their objects. Only reads
    #[arg(long)]
    cluster: bool,

    /// All the stored objects, as from `kubectl get KIND -A -o yaml --show-managed-fields`. May be repeated
    #[arg(long, value_name = "PATH")]
    objects: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    connection: ClusterArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    files::ensure_stdin_once(args.paths.iter().chain(&args.objects).chain(&args.config.config))?;
    let settings = args.config.load()?;
    let objects = (!args.objects.is_empty()).then(|| files::objects(&args.objects)).transpose()?;
    let mut cluster = args.connection.connect_if(args.cluster)?;

    let (old, new) = match (&cluster, &args.git, args.paths.as_slice()) {
        (Some(cluster), _, paths) => {
            let new = files::bundle(paths)?;
            (live::counterparts(cluster, &new)?, new)
        }
        (None, Some(revision), []) => git::bundles(revision, &[".".into()])?,
        (None, Some(revision), paths) => git::bundles(revision, paths)?,
        (None, None, [old, new]) => (files::bundle(slice::from_ref(old))?, files::bundle(slice::from_ref(new))?),
        (None, None, paths) => bail!(
            "expected two paths, OLD and NEW, and got {}; each may be a folder, and --git or --cluster can stand for OLD",
            paths.len()
        ),
    };

    let stored = match (&objects, &mut cluster) {
        (Some(objects), _) => Stored::Given(objects),
        (None, Some(cluster)) => Stored::Store(cluster),
        (None, None) => Stored::Unknown,
    };
    let review = check(&old, &new, stored, &settings)?;
    let context =
        ReportContext { cluster: cluster.as_ref(), revision: args.git.as_deref(), objects_given: objects.is_some() };
    args.output.report(&review, &context)
}
