//! Records generated cases on a real API server, and judges crd-guard by a recording. `make cases` does both.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use crd_guard_e2e::cases::{self, Comparison, Product, Record, Server, Summary};

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Ask the built module instead of the core
    #[arg(long, global = true)]
    module: bool,
    /// Give the core only manifests, with nothing that a cluster knows
    #[arg(long, global = true, conflicts_with = "module")]
    files: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run cases on an API server, and write one JSON line for each
    Record { recording: PathBuf, seed: u64, count: usize },
    /// Compare crd-guard's verdicts with a recording. Exits 1 on a disagreement not said to be unchecked
    Judge { recording: PathBuf },
    /// Print cases in full
    Show { recording: PathBuf, seeds: Vec<u64> },
    /// Reduce disagreeing cases on an API server, and write each to FOLDER/SEED
    Shrink { recording: PathBuf, folder: PathBuf, seeds: Vec<u64> },
}

fn main() -> Result<ExitCode> {
    let Arguments { command, module, files } = Arguments::parse();
    let product = match (module, files) {
        (true, _) => Product::module()?,
        (_, true) => Product::Files,
        _ => Product::Core,
    };
    match command {
        Command::Record { recording, seed, count } => record(&recording, seed, count)?,
        Command::Judge { recording } => return judge(&recording, &product),
        Command::Show { recording, seeds } => {
            seeds.into_iter().try_for_each(|seed| show(&find(&recording, seed)?, &product))?;
        }
        Command::Shrink { recording, folder, seeds } => {
            let server = Server::start()?;
            for seed in seeds {
                let reduced = shrink(&server, find(&recording, seed)?, &product)?;
                write_fixture(&folder.join(seed.to_string()), &reduced, &product)?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn record(recording: &Path, seed: u64, count: usize) -> Result<()> {
    let mut file = File::create(recording).with_context(|| format!("cannot write {}", recording.display()))?;
    cases::record(seed, count, |seed, outcome| {
        match outcome {
            Ok(record) => file.write_all(format!("{}\n", serde_json::to_string(&record)?).as_bytes())?,
            Err(error) => eprintln!("case {seed} does not count: {error:#}"),
        }
        Ok(())
    })
}

fn lines(recording: &Path) -> Result<impl Iterator<Item = std::io::Result<String>>> {
    Ok(BufReader::new(File::open(recording).with_context(|| format!("cannot read {}", recording.display()))?).lines())
}

fn judge(recording: &Path, product: &Product) -> Result<ExitCode> {
    let mut summary = Summary::default();
    for line in lines(recording)? {
        let record = serde_json::from_str(&line?)?;
        summary.add(&record, &Comparison::of(&record, product)?);
    }
    print!("{summary}");
    Ok(if summary.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn find(recording: &Path, seed: u64) -> Result<Record> {
    let start = format!(r#"{{"case":{{"seed":{seed},"#);
    let line = lines(recording)?.find(|line| line.as_ref().map_or(true, |line| line.starts_with(&start)));
    Ok(serde_json::from_str(&line.with_context(|| format!("the recording has no case {seed}"))??)?)
}

fn show(record: &Record, product: &Product) -> Result<()> {
    for (name, text) in cases::files(record, &Comparison::of(record, product)?)? {
        println!("==> {name}\n{text}");
    }
    println!("==> status of the old CRD\n{}", record.live.get("status").context("no status")?);
    for seen in &record.observations {
        println!("\n==> {} in etcd\n{}", seen.name, seen.stored);
        for (time, versions) in [("before", &seen.before), ("after", &seen.after)] {
            for (version, answers) in versions {
                println!("{time}, through {version}: {}", serde_json::to_string(answers)?);
            }
        }
    }
    Ok(())
}

fn shrink(server: &Server, record: Record, product: &Product) -> Result<Record> {
    let disagreements = |record: &Record| Comparison::of(record, product).map(|it| it.disagreements());
    let wanted = disagreements(&record)?;
    ensure!(!wanted.is_empty(), "crd-guard and the API server agree on case {}", record.case.seed);
    cases::shrink(server, record, |reduced| Ok(disagreements(reduced)? == wanted))
}

fn write_fixture(folder: &Path, record: &Record, product: &Product) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in cases::files(record, &Comparison::of(record, product)?)? {
        fs::write(folder.join(name), text)?;
    }
    println!("{}", folder.display());
    Ok(())
}
