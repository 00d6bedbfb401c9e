use crate::{hostile, policy, summary, well_formed};

/// The host caps memory at 256 MiB, and a trap fails the call. `make bench` shows the times.
#[test]
fn hostile_updates_get_a_proper_answer() {
    let answer = |case: &hostile::Case| match policy().call("validate", case.payload.as_bytes()) {
        Ok(timed) => summary(&well_formed(serde_json::from_slice(&timed.output).unwrap())),
        Err(error) => error.to_string(),
    };
    let answers = hostile::cases().into_iter().map(|case| (case.name, answer(&case), case.expected));
    let wrong: Vec<_> = answers.filter(|(_, answer, expected)| answer != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_module_is_at_most_4_mib() {
    let path =
        crd_guard_host::paths::built("wasm32-unknown-unknown/wasm/crd_guard_policy.wasm", "make module").unwrap();
    assert!(path.metadata().unwrap().len() <= 4 << 20);
}
