//! Judges a change against the objects that are really stored, one object at a time.

mod check;
mod counts;
mod field_filter;
mod hidden;
mod question;
mod scan;
mod schema_check;
mod store;

pub(crate) use check::ObjectCheck;
pub use store::{ListQuery, ObjectStore, Objects};
