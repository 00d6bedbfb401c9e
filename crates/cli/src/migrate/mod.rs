//! `crd-guard migrate`: finishes a storage migration, so that an old version can leave its CRD.

mod admission;
mod advice;
mod backup;
mod capacity;
mod check;
mod content;
mod definition;
mod field_set;
#[cfg(test)]
mod fixtures;
mod hidden;
mod object;
mod ownership;
mod plan;
mod rewrite;
mod steps;
mod survey;
mod tally;
mod trim;

use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::RangedU64ValueParser;
use crd_guard_core::{Change, Crd, Mode, Objects, Rule, Settings, judge, quote};

use crate::cluster::{Cluster, ClusterArgs};
use crate::config::ConfigArgs;
use crate::output;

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

/// As an exit status. The worst of several counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Done = 0,
    Stopped = 1,
    Failed = 2,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let settings = args.config.load()?;
    let cluster = Cluster::connect(&args.cluster)?;
    let ending = match &args.name {
        Some(name) => steps::run(&cluster, name, args)?,
        None => run_all(&cluster, args, &settings)?,
    };
    Ok(ExitCode::from(ending as u8))
}

/// One CRD's trouble does not hold up the others.
fn run_all(cluster: &Cluster, args: &Args, settings: &Settings) -> anyhow::Result<Ending> {
    let names = pending(cluster, settings)?;
    if names.is_empty() {
        say(format_args!("No CRD in {cluster} has a migration pending."));
        return Ok(Ending::Done);
    }
    let mut worst = Ending::Done;
    let mut summary = String::from("Summary:");
    for name in &names {
        let ending = steps::run(cluster, name, args).unwrap_or_else(|error| {
            output::error(&error);
            Ending::Failed
        });
        say("");
        let state = match ending {
            Ending::Done if args.apply => "migrated",
            Ending::Done => "ready",
            Ending::Stopped => "stopped",
            Ending::Failed => "failed",
        };
        summary.push_str(&format!("\n  {state:<8} {}", quote::text(name)));
        worst = worst.max(ending);
    }
    say(summary);
    Ok(worst)
}

fn pending(cluster: &Cluster, settings: &Settings) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    for json in cluster.crds()? {
        let report = judge(Change::Audit(&Crd::parse(&json)?), settings, Objects::Unknown, Mode::Review);
        if report.findings.iter().any(|finding| finding.rule == Rule::MigrationPending) {
            names.push(report.name);
        }
    }
    Ok(names)
}

/// A broken output must not end a migration halfway, so a failure to print is let go.
fn say(text: impl Display) {
    let _ = output::print(&format!("{}\n", output::inert(&text.to_string())));
}
