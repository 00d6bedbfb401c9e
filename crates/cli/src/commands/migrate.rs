//! `crd-guard migrate`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use crd_guard_cluster::Cluster;
use crd_guard_core::{Settings, quote};
use crd_guard_migrate::{Options, Outcome, describe, migrate, pending};

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 done, or safe to apply; 1 stopped; 2 an error.")]
pub struct Args {
    /// The CRD, such as widgets.example.com
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    name: Option<String>,

    /// Migrate every CRD that `audit --cluster` lists as pending
    #[arg(long)]
    all: bool,

    /// Carry out the plan, instead of printing it
    #[arg(long)]
    apply: bool,

    /// Go on although the rewrite loses data, or may
    #[arg(long, conflicts_with = "all")]
    allow_data_loss: bool,

    /// Where to create the backup's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    backup_dir: PathBuf,

    /// How many objects to write at a time
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=250))]
    concurrency: u16,

    /// How old the CRD's last change must be, so that every API server has learnt of it
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    settle: u32,

    /// How many objects to name for each field or error
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    names: usize,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

/// The worst of several counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ExitStatus {
    Done = 0,
    Stopped = 1,
    Failed = 2,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let settings = args.config.load()?;
    let cluster = args.cluster.connect()?;
    let options = Options {
        apply: args.apply,
        allow_data_loss: args.allow_data_loss,
        backup_dir: args.backup_dir.clone(),
        concurrency: args.concurrency.into(),
        settle: Duration::from_secs(args.settle.into()),
        max_names: args.names,
    };
    let status = match &args.name {
        Some(name) => run_one(&cluster, name, &options)?,
        None => run_all(&cluster, &options, &settings)?,
    };
    Ok(ExitCode::from(status as u8))
}

fn run_one(cluster: &Cluster, name: &str, options: &Options) -> Result<ExitStatus> {
    let outcome = migrate(cluster, name, options, |crd, event| say(&describe(&event, crd, cluster, options)))?;
    Ok(if let Outcome::Done = outcome { ExitStatus::Done } else { ExitStatus::Stopped })
}

/// One CRD's trouble does not hold up the others.
fn run_all(cluster: &Cluster, options: &Options, settings: &Settings) -> Result<ExitStatus> {
    let names = pending(cluster, settings)?;
    if names.is_empty() {
        say(&format!("No CRD in {cluster} has a migration pending."));
        return Ok(ExitStatus::Done);
    }
    let mut worst = ExitStatus::Done;
    let mut summary = String::from("Summary:");
    for name in &names {
        let status = run_one(cluster, name, options).unwrap_or_else(|error| {
            terminal::error(&error);
            ExitStatus::Failed
        });
        say("");
        let state = match status {
            ExitStatus::Done if options.apply => "migrated",
            ExitStatus::Done => "ready",
            ExitStatus::Stopped => "stopped",
            ExitStatus::Failed => "failed",
        };
        summary.push_str(&format!("\n  {state:<8} {}", quote::text(name)));
        worst = worst.max(status);
    }
    say(&summary);
    Ok(worst)
}

/// A broken output must not end a migration halfway, so a failure to print is let go.
fn say(text: &str) {
    let _ = terminal::print(&format!("{}\n", terminal::escape_workflow_commands(text)));
}
