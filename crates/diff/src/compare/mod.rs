//! Compares an old schema with a new one.

mod classes;
mod defaults;
mod dependents;
mod forbidden;
mod junctors;
mod limit_check;
mod narrowing;
mod presence;
mod strings;
mod unappliable;
mod walker;

pub use forbidden::is_forbidden;
pub use walker::{Comparison, Scope, compare};
