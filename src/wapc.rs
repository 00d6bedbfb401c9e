//! The module's exports and imports.
#![allow(unsafe_code, reason = "exports and imports are unsafe by declaration")]

use serde_json::json;

use crate::objects::Host;
use crate::operations::{fault_in_settings, respond};

/// A longer reply could not be read in time, and at 256 MiB would trap the module.
const LONGEST_REPLY: usize = 64 << 20;

/// There is nothing to set up, but a host may call it.
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {}

// wapc-guest only lends the payload, which the answer is written over, and allocates for a reply of any length. So the
// module speaks waPC itself.
#[unsafe(no_mangle)]
pub extern "C" fn __guest_call(operation_length: usize, payload_length: usize) -> usize {
    let (mut operation, mut payload) = (Vec::with_capacity(operation_length), Vec::with_capacity(payload_length));
    // SAFETY: the host writes exactly the lengths that it has just reported.
    unsafe {
        __guest_request(operation.as_mut_ptr(), payload.as_mut_ptr());
        operation.set_len(operation_length);
        payload.set_len(payload_length);
    }
    let result = answer(&operation, payload);
    // SAFETY: each pointer is passed with its length, and the host only reads them.
    match &result {
        Ok(json) => unsafe { __guest_response(json.as_ptr(), json.len()) },
        Err(error) => unsafe { __guest_error(error.as_ptr(), error.len()) },
    }
    result.is_ok().into()
}

fn answer(operation: &[u8], payload: Vec<u8>) -> Result<Vec<u8>, String> {
    match operation {
        b"validate" => respond(&payload, &Kubewarden).write_over(payload).map_err(|error| error.to_string()),
        b"validate_settings" => {
            let message = fault_in_settings(&payload);
            Ok(json!({"valid": message.is_none(), "message": message}).to_string().into())
        }
        b"protocol_version" => Ok(br#""v1""#.into()),
        _ => Err(format!("crd-guard has no operation `{}`", operation.escape_ascii())),
    }
}

#[link(wasm_import_module = "wapc")]
unsafe extern "C" {
    fn __guest_request(operation: *mut u8, payload: *mut u8);
    fn __guest_response(json: *const u8, length: usize);
    fn __guest_error(message: *const u8, length: usize);
    fn __host_call(
        binding: *const u8,
        binding_length: usize,
        namespace: *const u8,
        namespace_length: usize,
        operation: *const u8,
        operation_length: usize,
        payload: *const u8,
        payload_length: usize,
    ) -> usize;
    safe fn __host_response_len() -> usize;
    fn __host_response(buffer: *mut u8);
    safe fn __host_error_len() -> usize;
    fn __host_error(buffer: *mut u8);
}

struct Kubewarden;

impl Host for Kubewarden {
    fn call(&self, operation: &str, payload: &[u8]) -> Result<Vec<u8>, String> {
        let [binding, namespace] = ["kubewarden", "kubernetes"];
        // SAFETY: each pointer is passed with its slice's length, and the host only reads them.
        let succeeded = 1
            == unsafe {
                __host_call(
                    binding.as_ptr(),
                    binding.len(),
                    namespace.as_ptr(),
                    namespace.len(),
                    operation.as_ptr(),
                    operation.len(),
                    payload.as_ptr(),
                    payload.len(),
                )
            };
        let length = if succeeded { __host_response_len() } else { __host_error_len() };
        if length > LONGEST_REPLY {
            return Err(format!("the reply is over {} MiB; run `crd-guard check --cluster FILE`", LONGEST_REPLY >> 20));
        }
        let mut reply = Vec::with_capacity(length);
        // SAFETY: the host writes exactly the length that it has just reported.
        unsafe {
            if succeeded {
                __host_response(reply.as_mut_ptr())
            } else {
                __host_error(reply.as_mut_ptr())
            }
            reply.set_len(length);
        }
        if succeeded { Ok(reply) } else { Err(String::from_utf8_lossy(&reply).into_owned()) }
    }
}
