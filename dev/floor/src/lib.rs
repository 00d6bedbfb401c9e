//! A module that checks that the request is UTF-8, skips through its JSON once, and accepts it.
#![cfg(target_arch = "wasm32")]

#[allow(unsafe_code, reason = "an export is unsafe by declaration")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    wapc_guest::register_function("validate", |payload| {
        serde_json::from_str::<serde::de::IgnoredAny>(str::from_utf8(payload)?)?;
        Ok(br#"{"accepted":true}"#.into())
    });
}
