//! Times `check` and `lint` on whole releases, against parsing the same YAML and nothing else.

mod median;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;
use std::{fs, hint};

use anyhow::{Context, Result, ensure};
use crd_guard_corpus::Corpus;
use granit_parser::Parser;
use median::median;

const ROUNDS: usize = 9;

fn main() -> Result<()> {
    let Some(corpus) = Corpus::for_benchmark("the benchmark of the command line")? else { return Ok(()) };
    let scratch = tempfile::tempdir()?;
    let pairs = unpack(&corpus, scratch.path())?;
    let sized = |releases: &[PathBuf]| releases.iter().map(|release| parse(release)).sum::<Result<usize>>();
    let sizes = pairs.iter().map(|pair| Ok((sized(pair)?, pair.as_slice()))).collect::<Result<Vec<_>>>()?;
    let (_, largest_pair) = sizes.into_iter().max().context("no releases")?;
    let sizes = pairs.iter().flat_map(|pair| pair.chunks(1)).map(|release| Ok((sized(release)?, release)));
    let (_, largest) = sizes.collect::<Result<Vec<_>>>()?.into_iter().max().context("no releases")?;

    println!("medians of {ROUNDS} rounds, on {} cores", std::thread::available_parallelism()?);
    let every_pair = Vec::from_iter(pairs.iter().map(|pair| pair.as_slice()));
    compare("check, every pair of releases", "check", &every_pair)?;
    compare("the same on one thread", "check --threads 1", &every_pair)?;
    compare("check, the largest pair", "check", &[largest_pair])?;
    compare("lint, the largest release", "lint", &[largest])
}

/// Runs `command` once on each list of releases.
fn compare(label: &str, command: &str, runs: &[&[PathBuf]]) -> Result<()> {
    let (mut parsing, mut running, mut bytes) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        bytes = runs.iter().copied().flatten().map(|release| parse(release)).sum::<Result<_>>()?;
        parsing.push(start.elapsed());
        let start = Instant::now();
        let outputs = runs.iter().map(|releases| run(command, releases)).collect::<Result<Vec<_>>>()?;
        running.push(start.elapsed());
        runs.iter().zip(&outputs).try_for_each(|(releases, output)| verify(releases, output))?;
    }
    let [parsing, running] = [parsing, running].map(median);
    let (megabytes, ratio) = (bytes as f64 / 1e6, running.div_duration_f64(parsing));
    println!(
        "{label:30} {megabytes:5.1} MB  YAML events alone {parsing:9.2?}  crd-guard {running:9.2?}  ratio {ratio:.2}"
    );
    Ok(())
}

/// Writes the releases out as plain files, so that neither side pays for gzip.
fn unpack(corpus: &Corpus, scratch: &Path) -> Result<Vec<[PathBuf; 2]>> {
    let mut pairs = Vec::new();
    for project in corpus.projects()? {
        let mut previous = None;
        for release in project.releases {
            let relative = format!("releases/{}/{}", project.name, release.tag);
            let folder = scratch.join(&relative);
            fs::create_dir_all(&folder)?;
            for file in corpus.names(&relative)? {
                fs::write(folder.join(file.trim_end_matches(".gz")), corpus.read(format!("{relative}/{file}"))?)?;
            }
            pairs.extend(previous.replace(folder.clone()).map(|old| [old, folder]));
        }
    }
    Ok(pairs)
}

/// Reads every event and builds nothing. Returns the bytes read.
fn parse(release: &Path) -> Result<usize> {
    let mut bytes = 0;
    for file in fs::read_dir(release)? {
        let text = fs::read_to_string(file?.path())?;
        for event in Parser::new_from_str(&text) {
            hint::black_box(event?);
        }
        bytes += text.len();
    }
    Ok(bytes)
}

fn run(command: &str, releases: &[PathBuf]) -> Result<Output> {
    Ok(Command::new(env!("CARGO_BIN_EXE_crd-guard")).args(command.split(' ')).args(releases).output()?)
}

/// The verdict counts every CRD, of which each has a file of its own, and refuses none.
fn verify(releases: &[PathBuf], output: &Output) -> Result<()> {
    let mut crds = BTreeSet::new();
    for release in releases {
        crds.extend(fs::read_dir(release)?.flatten().map(|file| file.file_name()));
    }
    let report = str::from_utf8(&output.stdout)?;
    let is_whole = report.contains(&format!(" in {} CRD", crds.len())) && !report.contains("[crd-invalid]");
    ensure!(matches!(output.status.code(), Some(0 | 1)) && is_whole, "a wrong answer for {releases:?}: {report}");
    Ok(())
}
