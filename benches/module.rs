//! Times the release module under wasmtime, a fresh instance for each call. docs/performance.md has the method.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]

#[path = "../tests/policy/hostile.rs"]
mod hostile;
#[path = "../crates/core/benches/stored.rs"]
mod stored;
#[path = "../crates/core/tests/core/widgets.rs"]
mod widgets;

use std::time::Duration;

use crd_guard_corpus::Corpus;
use crd_guard_host::{Answer, Fixtures, Module, Policy, paths, review};
use serde_json::{Value, json};

const PAIRS: [[&str; 4]; 3] = [
    ["kyverno", "clusterpolicies.kyverno.io", "v1.13.0", "v1.14.0"],
    ["prometheus-operator", "prometheuses.monitoring.coreos.com", "v0.88.0", "v0.89.0"],
    ["gateway-api-experimental", "httproutes.gateway.networking.k8s.io", "v1.3.0", "v1.4.0"],
];

fn main() {
    let path =
        |name| paths::built(&format!("wasm32-unknown-unknown/wasm/crd_guard_{name}.wasm"), "make bench").unwrap();
    let [policy, floor] = ["policy", "floor"].map(|name| Policy::new(Module::load(&path(name)).unwrap()));
    println!("The module is {:.2} MiB.", mebibytes(path("policy").metadata().unwrap().len() as usize));
    let is_chosen = |part: &str| std::env::args().nth(1).is_none_or(|chosen| chosen == part);
    if let Some(corpus) = Corpus::for_benchmark("the benchmark on real CRDs").unwrap().filter(|_| is_chosen("real")) {
        real_crds(&corpus, &policy, &floor);
    }
    if is_chosen("objects") {
        stored_objects(&policy);
    }
    if is_chosen("hostile") {
        hostile_updates(&policy);
        costly_rules(&policy);
    }
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// The shortest time of each policy, taking turns so that all meet the same noise.
fn fastest<const N: usize>(policies: [&Policy; N], payload: &[u8], rounds: usize) -> [Duration; N] {
    let mut best = [Duration::MAX; N];
    for _ in 0..rounds {
        for (policy, best) in policies.iter().zip(&mut best) {
            let timed = policy.call("validate", payload).unwrap();
            *best = (timed.elapsed - timed.in_host).min(*best);
        }
    }
    best
}

fn answer(policy: &Policy, payload: &[u8]) -> Answer {
    serde_json::from_slice(&policy.call("validate", payload).unwrap().output).unwrap()
}

fn memory(policy: &Policy, payload: &[u8]) -> f64 {
    mebibytes(policy.peak_memory("validate", payload).unwrap())
}

fn real_crds(corpus: &Corpus, policy: &Policy, floor: &Policy) {
    println!("\n| Update | Request, MB | Floor, ms | Module, ms | Times the floor | Memory, MiB |");
    for [project, name, from, to] in PAIRS {
        let read = |tag| corpus.crd(&format!("releases/{project}/{tag}/{name}.yaml.gz")).unwrap();
        let [old, new] = [from, to].map(|tag| serde_json::from_str::<Value>(&read(tag)).unwrap());
        // With a time on it, an allowed update gets its note. An excluded user's is always allowed, and is not judged.
        let mut stamped = new.clone();
        stamped["metadata"]["managedFields"] = json!([{"time": "2030-01-01T00:00:00Z"}]);
        let noting = policy.clone().settings(json!({"rollbackWindow": "1h", "exclude": {"users": ["admin"]}}));
        for (label, policy, old, new) in [
            (format!("{name} {from} to {to}"), policy, &old, &new),
            (format!("{name} {to} unchanged"), policy, &new, &new),
            (format!("{name} {from} to {to}, only the note"), &noting, &old, &stamped),
        ] {
            let payload = policy.payload(&review(Some(old), Some(new))).unwrap();
            let [floor_time, time] = fastest([floor, policy], &payload, 200).map(milliseconds);
            let (size, memory) = (payload.len() as f64 / 1e6, memory(policy, &payload));
            println!("| {label} | {size:.2} | {floor_time:.2} | {time:.2} | {:.2} | {memory:.1} |", time / floor_time);
        }
    }
}

fn listing(policy: &Policy, objects: Vec<Value>) -> Policy {
    (policy.clone().settings(json!({"storedObjects": {"crds": ["*"]}})))
        .cluster(Fixtures::default().objects("example.com/v1", "Widget", objects))
        .context_aware("example.com/v1", "Widget")
}

fn stored_objects(policy: &Policy) {
    let objects: Vec<Value> = (0..10_000).map(stored::object).collect();
    println!("\n| 10,000 objects of {} bytes | Module, ms | Memory, MiB | Answer |", objects[0].to_string().len());
    let policy = listing(policy, objects);
    for (label, old, new) in stored::updates() {
        let payload = policy.payload(&review(Some(&old), Some(&new))).unwrap();
        let [time] = fastest([&policy], &payload, 5).map(milliseconds);
        let answer = answer(&policy, &payload);
        let last_words = answer.warnings.last().and_then(|warning| warning.rsplit(". ").next()).unwrap();
        println!("| {label} | {time:.0} | {:.0} | {last_words} |", memory(&policy, &payload));
    }
}

fn hostile_updates(policy: &Policy) {
    println!("\n| Hostile update | Request, MB | Module, ms | Memory, MiB | Answer |");
    for hostile::Case { name, payload, expected } in hostile::cases() {
        let answer = hostile::summary(&answer(policy, payload.as_bytes()));
        let [time] = fastest([policy], payload.as_bytes(), 5).map(milliseconds);
        let (size, memory) = (payload.len() as f64 / 1e6, memory(policy, payload.as_bytes()));
        println!("| {name} | {size:.2} | {time:.0} | {memory:.0} | {answer} |");
        assert_eq!(answer, expected, "{name}");
    }
}

/// Each of these, three loops deep on 200 objects, spends the request's whole budget.
fn costly_rules(policy: &Policy) {
    println!("\n| CEL that spends the budget | Module, ms |");
    let spec = json!({"text": "ab ".repeat(400), "numbers": Vec::from_iter(0..40)});
    let policy = listing(policy, vec![widgets::widget("costly", spec); 200]);
    let numbers = json!({"type": "array", "items": {"type": "integer"}});
    let old = widgets::object_of(json!({"text": {"type": "string"}, "numbers": numbers}));
    for body in [
        "a + b + c >= 0",
        "self.text.matches('^[ab ]+$')",
        "self.text.matches(string(a * 1600 + b * 40 + c)) == false",
        "self.text.split('').size() > 0",
        "self.text.replace('a', 'cc').size() > 0",
        "strings.quote(self.text) != ''",
        "self.numbers.sort().size() > 0",
        "self.numbers.map(x, [x]).size() > 0",
        "isURL('https://example.com/' + string(a))",
        "quantity(string(a) + 'Mi').isInteger()",
        "string(timestamp(a)) != string(double(b))",
    ] {
        let rule = format!("self.numbers.all(a, self.numbers.all(b, self.numbers.all(c, {body})))");
        let new = widgets::set(old.clone(), "/x-kubernetes-validations", json!([{"rule": rule}]));
        let update = review(Some(&widgets::with_spec(old.clone())), Some(&widgets::with_spec(new)));
        let payload = policy.payload(&update).unwrap();
        let answer = String::from_utf8(policy.call("validate", &payload).unwrap().output).unwrap();
        assert!(answer.contains("the work budget is spent"), "{body}: {answer}");
        let [time] = fastest([&policy], &payload, 3).map(milliseconds);
        println!("| `{body}` | {time:.0} |");
    }
}
