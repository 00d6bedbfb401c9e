//! Reads CRDs and objects from manifests as kubectl does. No I/O, so the command line and the web page share it.

mod document;
mod error;
mod node;
mod read;
mod source;

pub use document::{Document, documents};
pub use error::{Error, printable};
pub use read::{MAX_ALIAS_BYTES, MAX_DEPTH};
pub use source::{Location, MAX_BYTES, Source};
