//! Any two schemas can be compared, and any witness replays. The lines are the old `.spec`, the new, and objects.
#![no_main]

use crd_guard_core::{Change, Crd, Mode, Objects, Settings, Validator, judge};

fn crd(spec: &str) -> String {
    let schema = format!(r#"{{"openAPIV3Schema":{{"type":"object","properties":{{"spec":{spec}}}}}}}"#);
    let version = format!(r#"{{"name":"v1","served":true,"storage":true,"schema":{schema}}}"#);
    format!(r#"{{"spec":{{"group":"example.com","names":{{"kind":"Widget"}},"versions":[{version}]}}}}"#)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let lines: Vec<&str> = input.lines().collect();
    let [old, new, objects @ ..] = lines.as_slice() else { return };
    let (old, new) = (crd(old), crd(new));
    let (Ok(old), Ok(new)) = (Crd::parse(&old), Crd::parse(&new)) else { return };
    let change = Change::Update { old: &old, new: &new };
    for finding in judge(change, &Settings::default(), Objects::Given(objects), Mode::Review).findings {
        assert!(!finding.message().contains(char::is_control));
        let (Some(witness), None) = (&finding.witness, &finding.witness_before) else { continue };
        let is_kept = |crd| {
            let treated = Validator::new(crd).treat("v1", witness).ok().filter(|treated| treated.undecided.is_empty());
            treated.map(|treated| treated.faults.is_empty() && treated.pruned.is_empty())
        };
        assert_ne!(is_kept(&old), Some(false));
        assert_ne!(is_kept(&new), Some(true));
    }
});
