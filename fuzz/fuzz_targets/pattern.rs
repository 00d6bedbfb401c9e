//! Any pattern is translated or refused, and the automata agree on it. The input is a pattern, a line break, a text.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = input.rsplit_once('\n').unwrap_or((input, ""));
    assert_eq!(crd_guard_core::pattern::cross_check(pattern, text), Ok(()));
});
