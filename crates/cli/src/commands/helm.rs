//! `crd-guard helm upgrade`, which the Helm plugin runs.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use crd_guard_input::{Installer, Stored, check_with};

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::input::helm::chart::helm;
use crate::input::helm::flags::Flags;
use crate::input::helm::release::Request;
use crate::input::live;
use crate::input::render::DEFAULT_TIMEOUT;
use crate::objects::OnThreads;
use crate::output::{OutputArgs, ReportContext};
use crate::parallel::all_cores;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the upgrade, and run it only if it is allowed
    Upgrade {
        /// RELEASE, CHART and any flags of `helm upgrade`, and crd-guard's --config and --profile
        #[arg(value_name = "ARGUMENT", required = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

pub fn run(Command::Upgrade { arguments }: &Command) -> Result<ExitCode> {
    let (mut flags, others) = Flags::parse(arguments)?;
    let [release, chart] = others.as_slice() else {
        bail!("expected RELEASE and CHART, and got {} arguments; write other values as --flag=value", others.len());
    };
    flags.require_rereadable()?;
    let is_replace = flags.is_on("--force") || flags.is_on("--force-replace");
    ensure!(!is_replace, "crd-guard cannot predict an upgrade that replaces resources; leave out --force-replace");
    let config = ConfigArgs {
        config: flags.take("--config").map(PathBuf::from),
        profile: flags.take("--profile"),
        kube_version: None,
    };
    let mut settings = config.load()?;

    let mut cluster = ClusterArgs::default().connect_for_helm(&mut flags)?;
    let limit = Duration::from_secs(DEFAULT_TIMEOUT.into());
    let planned = Request { release, chart, flags: &flags, limit }.plan()?;
    let old = live::of_release(&cluster, &planned.upgrade, &planned.new)?;
    config.follow(&cluster, &planned.new, &mut settings);
    let mut store = OnThreads { store: &mut cluster, threads: all_cores() };
    let review =
        check_with(&Installer::Helm(planned.upgrade), &old, &planned.new, Stored::Store(&mut store), &settings)?;
    // Standard output is Helm's, which may be JSON.
    let context = ReportContext { cluster: Some(&cluster), revisions: Vec::new(), objects_given: false };
    let verdict = OutputArgs::report_aside(&review, &context)?;
    if verdict != ExitCode::SUCCESS {
        return Ok(verdict);
    }

    // The repository may gain a newer version between the check and the upgrade.
    let names_its_version =
        chart.rsplit('/').next().is_some_and(|last| last.contains([':', '@']) || last.ends_with(".tgz"));
    if !names_its_version && !Path::new(chart).exists() {
        flags.add("--version", &planned.chart_version);
    }
    let status =
        helm().arg("upgrade").args(flags.all()).args(["--", release, chart]).status().context("cannot run helm")?;
    Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
}
