//! The Kubewarden policy: it reads an admission request, asks the core, and words the answer. The only thing
//! that it ever changes is its own rollback note.

mod answer;
mod incoming;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod note;
mod objects;
mod operations;
mod request;
mod response;
#[cfg(target_arch = "wasm32")]
mod wapc;

#[cfg(not(target_arch = "wasm32"))]
pub use native::{validate, validate_settings};
pub use objects::Host;
