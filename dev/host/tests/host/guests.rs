//! waPC guests in the text format. The operation's name lies at address 0, the payload at 1024.

use crd_guard_host::{Module, Policy};

pub const ACCEPT: &str = "(call $response (i32.const 512) (i32.const 17)) (i32.const 1)";

pub fn guest(body: &str) -> Policy {
    let text = format!(
        r#"(module
            (import "wapc" "__guest_request" (func $request (param i32 i32)))
            (import "wapc" "__guest_response" (func $response (param i32 i32)))
            (import "wapc" "__host_call" (func $host (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
            (import "wapc" "__host_response" (func $reply (param i32)))
            (import "wapc" "__host_response_len" (func $reply_len (result i32)))
            (memory (export "memory") 40)
            (global $calls (mut i32) (i32.const 0))
            (data (i32.const 256) "kubewardenkubernetes")
            (data (i32.const 512) "{{\"accepted\":true}}")
            (func (export "__guest_call") (param $operation i32) (param $payload i32) (result i32)
                (call $request (i32.const 0) (i32.const 1024))
                {body}))"#
    );
    Policy::new(Module::compile(text.as_bytes()).unwrap())
}

/// Passes its operation and payload on to the host's `kubernetes` namespace, and returns the reply.
pub fn relay() -> Policy {
    guest(
        "(if (call $host (i32.const 256) (i32.const 10) (i32.const 266) (i32.const 10)
                (i32.const 0) (local.get $operation) (i32.const 1024) (local.get $payload))
            (then (call $reply (i32.const 1024))))
        (call $response (i32.const 1024) (call $reply_len))
        (i32.const 1)",
    )
}
