//! Migrates the same objects with crd-guard and with kubectl, on a real API server. Run it with `make bench-migrate`.
//!
//! Linux only: peak memory is read from /proc.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use crd_guard_e2e::{Cluster, crd, objects_path, tools, version};
use serde_json::json;

const SIZES: [usize; 2] = [1_000, 10_000];
const WRITERS: usize = 4;

struct Cost {
    seconds: f64,
    peak_megabytes: f64,
}

fn main() -> Result<()> {
    let binary = fs::canonicalize(env::args_os().nth(1).map(PathBuf::from).context("usage: bench_migrate CRD-GUARD")?)?;
    println!("{}\n{:>8} {:>18} {:>18} {:>12}", binary.display(), "objects", "crd-guard", "kubectl", "time ratio");
    for size in SIZES {
        let ours = measure(size, |cluster, name| with_crd_guard(cluster, name, &binary))?;
        let theirs = measure(size, with_kubectl)?;
        let [left, right] =
            [&ours, &theirs].map(|cost| format!("{:.1} s {:>5.0} MB", cost.seconds, cost.peak_megabytes));
        println!("{size:>8} {left:>18} {right:>18} {:>12.2}", ours.seconds / theirs.seconds);
    }
    Ok(())
}

fn with_crd_guard(cluster: &Cluster, name: &str, binary: &Path) -> Result<Vec<Child>> {
    // There is only one API server, and it has the new CRD.
    let arguments = ["migrate", name, "--apply", "--settle=0"];
    Ok(vec![cluster.command(binary).current_dir(cluster.folder()).args(arguments).stdout(Stdio::null()).spawn()?])
}

fn with_kubectl(cluster: &Cluster, name: &str) -> Result<Vec<Child>> {
    let kubectl = tools::KUBERNETES.find("kubectl")?;
    let mut get = cluster.command(&kubectl).args(["get", name, "-A", "-o", "json"]).stdout(Stdio::piped()).spawn()?;
    let objects = get.stdout.take().context("no pipe")?;
    let replace =
        cluster.command(&kubectl).args(["replace", "-f", "-"]).stdin(objects).stdout(Stdio::null()).spawn()?;
    Ok(vec![get, replace])
}

/// Each run has a new cluster, so that none pays for what an earlier one left.
fn measure(size: usize, start: impl Fn(&Cluster, &str) -> Result<Vec<Child>>) -> Result<Cost> {
    let cluster = Cluster::start()?;
    store_old_objects(&cluster, size)?;

    let started = Instant::now();
    let mut running = start(&cluster, "widgets.example.com")?;
    let mut peak_kilobytes = 0;
    while !running.is_empty() {
        peak_kilobytes = peak_kilobytes.max(running.iter().filter_map(peak_kilobytes_of).max().unwrap_or(0));
        for mut child in std::mem::take(&mut running) {
            match child.try_wait()? {
                Some(status) => ensure!(status.success(), "the migration failed: {status}"),
                None => running.push(child),
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
    let seconds = started.elapsed().as_secs_f64();

    for index in 0..size {
        let stored = cluster.etcd(&format!("/registry/example.com/widgets/default/w{index}"))?.unwrap_or_default();
        ensure!(stored.get("apiVersion") == Some(&json!("example.com/v1")), "w{index} was not migrated");
    }
    Ok(Cost { seconds, peak_megabytes: f64::from(peak_kilobytes) / 1024.0 })
}

fn peak_kilobytes_of(child: &Child) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok())
}

/// Applies objects of about a kilobyte as v1alpha1, then makes v1 the storage version.
fn store_old_objects(cluster: &Cluster, size: usize) -> Result<()> {
    let text = json!({"type": "string"});
    let fields = json!({"replicas": {"type": "integer"}, "notes": text, "hosts": {"type": "array", "items": text}});
    let properties = json!({"spec": {"type": "object", "properties": fields}});
    let storing = |storage: &str| {
        crd("example.com", &["v1alpha1", "v1"].map(|name| version(name, name == storage, properties.clone())))
    };
    cluster.install(&storing("v1alpha1"))?;

    let path = objects_path(&storing("v1alpha1"), "v1alpha1")?;
    let create = |index: usize| {
        let spec = json!({"replicas": index, "notes": "n".repeat(500), "hosts": ["a.example.com", "b.example.com"]});
        let metadata = json!({"name": format!("w{index}")});
        let widget =
            json!({"apiVersion": "example.com/v1alpha1", "kind": "Widget", "metadata": metadata, "spec": spec});
        cluster.api.apply(&format!("{path}/w{index}"), "bench", &widget)?.ok().map(drop)
    };
    thread::scope(|scope| {
        let share = |first| scope.spawn(move || (first..size).step_by(WRITERS).try_for_each(create));
        let writers: Vec<_> = (0..WRITERS).map(share).collect();
        writers.into_iter().try_for_each(|writer| writer.join().ok().context("a writer panicked")?)
    })?;
    cluster.install(&storing("v1"))
}
