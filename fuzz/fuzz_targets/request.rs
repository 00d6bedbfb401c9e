//! Any payload gets an answer within the limits. Bytes after a zero are the host's reply to a list.
#![no_main]

use crd_guard_policy::{Host, validate, validate_settings};

struct Replying<'a>(&'a [u8]);

impl Host for Replying<'_> {
    fn call(&self, operation: &str, _: &[u8]) -> Result<Vec<u8>, String> {
        Ok(if operation == "can_i" { br#"{"allowed":true}"#.into() } else { self.0.into() })
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    let (payload, reply) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    validate_settings(payload);
    let answer = validate(payload, &Replying(reply));
    assert_eq!(answer.code, (!answer.accepted).then_some(400));
    assert!(answer.accepted || answer.mutated_object.is_none());
    assert!(answer.message.is_none_or(|message| message.len() < 4096));
    let warnings = answer.warnings.unwrap_or_default();
    assert!(warnings.iter().all(|warning| warning.len() <= 256 && !warning.contains(char::is_control)));
    assert!(warnings.concat().len() <= 4096);
});
