//! Judges CustomResourceDefinition changes by their consequence for stored data. No I/O and no clock.

pub mod budget;
pub mod cel;
pub mod context;
pub mod format;
mod json;
pub mod pattern;
pub mod quote;
pub mod schema;

pub use budget::Undecided;
pub use json::ParseError;
