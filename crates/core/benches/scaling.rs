//! How time and memory grow with ten times the input, natively, as that passes the module's limits.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]

mod stored;
#[path = "../tests/core/widgets.rs"]
mod widgets;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crd_guard_core::{Change, Crd, Mode, Objects, Rule, Settings, judge};
use crd_guard_corpus::Corpus;
use serde_json::Value;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[allow(unsafe_code, reason = "it only counts, and leaves the work to the system's allocator")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The median time in milliseconds, and the peak of memory beyond the input in MiB.
fn measure(old: &str, new: &str, objects: Option<&[&str]>) -> [f64; 2] {
    let held = HELD.load(Relaxed);
    PEAK.store(held, Relaxed);
    let once = |_| -> Duration {
        let started = Instant::now();
        let change = Change::Update { old: &Crd::parse(old).unwrap(), new: &Crd::parse(new).unwrap() };
        let report = match objects {
            Some(objects) => judge(change, &Settings::default(), Objects::Given(objects), Mode::Review),
            None => judge(change, &Settings::default(), Objects::Unknown, Mode::Admission),
        };
        let elapsed = started.elapsed();
        assert!(report.findings.iter().all(|finding| finding.rule != Rule::Unchecked), "the work was cut short");
        // The update without objects is harmless. The others have one finding, on one object in a thousand.
        let counts = report.findings.iter().map(|finding| finding.affected.as_ref().map(|it| (it.count, it.total)));
        let expected = objects.map(|objects| Some((objects.len() / 1000, objects.len())));
        assert_eq!(Vec::from_iter(counts), Vec::from_iter(expected));
        elapsed
    };
    let mut times = Vec::from_iter((0..if objects.is_some() { 5 } else { 31 }).map(once));
    times.sort();
    let time = times[times.len() / 2];
    [time.as_secs_f64() * 1000.0, (PEAK.load(Relaxed) - held) as f64 / f64::from(1 << 20)]
}

fn print(label: &str, [time, memory]: [f64; 2], [tenfold_time, tenfold_memory]: [f64; 2]) {
    let (time_growth, memory_growth) = (tenfold_time / time, tenfold_memory / memory);
    println!(
        "| {label} | {time:.1} | {tenfold_time:.1} | {time_growth:.1} | {memory:.2} | {tenfold_memory:.2} | {memory_growth:.1} |"
    );
}

/// Every version gets `times` copies of its `.spec`.
fn enlarged(crd: &str, times: usize) -> String {
    let mut crd: Value = serde_json::from_str(crd).unwrap();
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        let properties = &mut version["schema"]["openAPIV3Schema"]["properties"];
        let originals = properties.as_object().unwrap().clone();
        for (copy, (name, schema)) in (1..times).flat_map(|copy| originals.iter().map(move |field| (copy, field))) {
            properties[format!("{name}{copy}")] = schema.clone();
        }
    }
    crd.to_string()
}

fn main() {
    println!("| Input | ms | Tenfold, ms | Growth | MiB | Tenfold, MiB | Growth |");
    if let Some(corpus) = Corpus::for_benchmark("the benchmark on a tenfold CRD").unwrap() {
        let read = |tag| corpus.crd(&format!("releases/kyverno/{tag}/clusterpolicies.kyverno.io.yaml.gz")).unwrap();
        let [once, tenfold] =
            [1, 10].map(|times| measure(&enlarged(&read("v1.13.0"), times), &enlarged(&read("v1.14.0"), times), None));
        print("Kyverno's ClusterPolicy", once, tenfold);
    }
    let texts: Vec<String> = (0..100_000).map(|index| stored::object(index).to_string()).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for (label, old, new) in stored::updates() {
        let [once, tenfold] =
            [10_000, 100_000].map(|count| measure(&old.to_string(), &new.to_string(), Some(&texts[..count])));
        print(&format!("10,000 objects, {label}"), once, tenfold);
    }
}
