//! The crd-guard command.

mod cluster;
mod commands;
mod config;
mod input;
mod objects;
mod output;
mod parallel;
mod plan_output;
mod terminal;
mod waivers;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{audit, check, explain, helm, lint, manifest, migrate, plan};

const COULD_NOT_CHECK: u8 = 2;

/// Checks CustomResourceDefinition changes for what they would do to stored objects.
#[derive(Parser)]
#[command(name = "crd-guard", version, after_help = "Exit status: 0 allowed, 1 denied, 2 could not check.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge a change to CRDs, from files, charts, git revisions or a cluster
    Check(Box<check::Args>),
    /// Tell whether the API server will accept CRDs, and the objects beside them
    Lint(Box<lint::Args>),
    /// List what will block a later upgrade
    Audit(audit::Args),
    /// Find the fewest safe steps through a series of releases. Only reads
    Plan(Box<plan::Args>),
    /// Finish a storage migration, so that an old version can be removed. Prints the plan unless --apply
    Migrate(migrate::Args),
    /// Run Helm behind a check, as the plugin `helm crd-guard` does
    #[command(subcommand)]
    Helm(helm::Command),
    /// Print the Kubewarden policy, ready to apply
    Manifest(manifest::Args),
    /// Describe a rule, or list them all
    Explain(explain::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&Cli::command().bin_name(invoked_as()).get_matches());
    run(cli.unwrap_or_else(|error| error.exit()).command).unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::from(COULD_NOT_CHECK)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Lint(args) => lint::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Migrate(args) => migrate::run(&args),
        Command::Helm(command) => helm::run(&command),
        Command::Manifest(args) => manifest::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "crd-guard", &mut script);
            terminal::print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn invoked_as() -> &'static str {
    let program = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if program.file_stem().is_some_and(|name| name == "kubectl-crd_guard") { "kubectl crd-guard" } else { "crd-guard" }
}
