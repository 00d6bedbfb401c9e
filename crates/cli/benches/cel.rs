//! Times the check of CEL rules on the release that has the most, against parsing its YAML and nothing else.

mod median;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crd_guard_core::KubeVersion;
use crd_guard_core::accept::Acceptance;
use crd_guard_core::accept::cel::Rules;
use crd_guard_core::schema::Node;
use crd_guard_corpus::{Corpus, Release};
use granit_parser::Parser;
use median::median;
use serde_json::Value;

const ROUNDS: usize = 9;

fn main() -> Result<()> {
    let Some(corpus) = Corpus::for_benchmark("the benchmark of CEL rules")? else { return Ok(()) };
    let projects = corpus.projects()?;
    let releases = projects.iter().flat_map(|project| project.releases.iter().map(move |release| (project, release)));
    let (project, release) = releases.max_by_key(|(_, release)| rules_in(release)).context("the corpus is empty")?;
    let folder = format!("releases/{}/{}", project.name, release.tag);
    let read = |file: &String| Ok(String::from_utf8(corpus.read(format!("{folder}/{file}"))?)?);
    let files = corpus.names(&folder)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    let crds = release.crds.values().map(|crd| serde_json::from_str(crd)).collect::<Result<Vec<Value>, _>>()?;

    let (mut parsing, mut checking) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let start = Instant::now();
        black_box(files.iter().map(|text| Parser::new_from_str(text).count()).sum::<usize>());
        parsing.push(start.elapsed());
        checking.push(crds.iter().map(check).sum::<Result<_>>()?);
    }
    let [parsing, checking] = [parsing, checking].map(median);
    println!("{folder}, {} rules, medians of {ROUNDS} rounds", rules_in(release));
    println!("YAML events alone  {parsing:.2?}");
    println!("CEL rules          {checking:.2?}, {:.2} times as long", checking.div_duration_f64(parsing));
    Ok(())
}

fn rules_in(release: &Release) -> usize {
    release.crds.values().map(|crd| crd.matches(r#""rule":""#).count()).sum()
}

/// Leaves out the time to parse the schemas, which the other checks need too.
fn check(crd: &Value) -> Result<Duration> {
    let (rules, mut found, mut spent) = (Rules::new(KubeVersion::NEWEST, &[]), Acceptance::default(), Duration::ZERO);
    let versions = crd.pointer("/spec/versions").and_then(Value::as_array).into_iter().flatten();
    for schema in versions.filter_map(|version| version.pointer("/schema/openAPIV3Schema")) {
        let text = schema.to_string();
        let root = Node::parse(&text)?;
        let start = Instant::now();
        rules.check(schema, &root, false, &mut found);
        spent += start.elapsed();
    }
    ensure!(found.refusals.is_empty() && found.unchecked.is_empty(), "{found:?}");
    Ok(spent)
}
