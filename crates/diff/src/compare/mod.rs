//! Compares an old schema with a new one.

mod classes;
mod defaults;
mod junctors;
mod limit_check;
mod narrowing;
mod strings;
mod walker;

pub use walker::{Comparison, Scope, compare};
