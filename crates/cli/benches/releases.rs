//! Times `crd-guard check` on every pair of consecutive releases, against parsing the same YAML and nothing else.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, hint};

use anyhow::{Result, ensure};
use crd_guard_corpus::Corpus;
use granit_parser::Parser;

const ROUNDS: usize = 5;

fn main() -> Result<()> {
    let Some(corpus) = Corpus::for_benchmark("the benchmark of the command line")? else { return Ok(()) };
    let scratch = tempfile::tempdir()?;
    let pairs = unpack(&corpus, scratch.path())?;
    let (mut parsing, mut checking, mut bytes) = (Duration::MAX, Duration::MAX, 0);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        bytes = pairs.iter().flatten().map(|release| parse(release)).sum::<Result<_>>()?;
        parsing = parsing.min(start.elapsed());
        let start = Instant::now();
        pairs.iter().try_for_each(check)?;
        checking = checking.min(start.elapsed());
    }
    println!("{} pairs of releases, {:.0} MB of YAML, best of {ROUNDS} rounds", pairs.len(), bytes as f64 / 1e6);
    println!("YAML events alone  {parsing:.2?}");
    println!("crd-guard check    {checking:.2?}, {:.2} times as long", checking.div_duration_f64(parsing));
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

fn check(pair: &[PathBuf; 2]) -> Result<()> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crd-guard"));
    let status = command.arg("check").args(pair).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(matches!(status.code(), Some(0 | 1)), "could not check {pair:?}");
    Ok(())
}
