//! `crd-guard audit`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use crd_guard_input::audit;

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::input::{files, live};
use crate::output::{OutputArgs, ReportContext};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or - for standard input, as from `kubectl get crd -o yaml`
    #[arg(value_name = "PATH", required_unless_present = "cluster", conflicts_with = "cluster")]
    paths: Vec<PathBuf>,

    /// Audit every CRD of the cluster. Only reads
    #[arg(long)]
    cluster: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    connection: ClusterArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    files::ensure_stdin_once(args.paths.iter().chain(&args.config.config))?;
    let settings = args.config.load()?;
    let cluster = args.connection.connect_if(args.cluster)?;
    let bundle = cluster.as_ref().map_or_else(|| files::bundle(&args.paths), live::all)?;
    let context = ReportContext { cluster: cluster.as_ref(), revisions: Vec::new(), objects_given: false };
    args.output.report(&audit(&bundle, &settings)?, &context)
}
