//! `crd-guard lint`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use crd_guard_input::{Bundle, Threads, lint_on};

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::input::helm::chart::is_chart;
use crate::input::render::{RenderArgs, Side};
use crate::input::{files, live};
use crate::output::{OutputArgs, ReportContext};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, charts, kustomizations, or - for standard input. Objects of the CRDs' kinds are checked too
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Take the Kubernetes version, and the names that other CRDs hold, from the cluster. Only reads
    #[arg(long)]
    cluster: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    render: RenderArgs,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    connection: ClusterArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    files::ensure_stdin_once(args.paths.iter().chain(&args.config.config))?;
    let mut settings = args.config.load()?;
    let mut renderer = args.render.renderer()?;
    renderer.kube_version = settings.kube_version;
    (renderer.is_for_helm, renderer.blank) = (false, Bundle::for_lint);
    renderer.require_chart(args.paths.iter().any(|path| is_chart(path)))?;
    let bundle = renderer.bundle(&args.paths, Side::New)?;
    let cluster = args.connection.connect_if(args.cluster)?;
    let mut installed = Bundle::default();
    if let Some(cluster) = &cluster {
        args.config.follow(cluster, &bundle, &mut settings);
        live::add_neighbours(cluster, &bundle, &mut installed)?;
    }
    let context = ReportContext { cluster: cluster.as_ref(), revisions: Vec::new(), objects_given: true };
    let status = args.output.report(&lint_on(Threads(renderer.threads), &bundle, &installed, &settings)?, &context);
    // The process ends now, and freeing a large release value by value would only delay that.
    std::mem::forget(bundle);
    status
}
