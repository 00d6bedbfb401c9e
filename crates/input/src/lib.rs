//! Reads CRDs and objects from manifests as kubectl does. No I/O, so the command line and the web page share it.

mod bundle;
mod document;
mod error;
mod manifest;
mod node;
mod objects;
mod place;
mod read;
mod review;
mod rollback;
mod source;

pub use bundle::Bundle;
pub use document::{Document, documents};
pub use error::Error;
pub use manifest::Manifest;
pub use objects::ObjectSet;
pub use place::{Excerpt, Place};
pub use read::limits::{MAX_ALIAS_BYTES, MAX_DEPTH};
pub use review::{Action, Review, Reviewed, Stored, audit, check};
pub use source::{Location, MAX_BYTES, Source};
