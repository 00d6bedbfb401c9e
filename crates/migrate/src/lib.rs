//! Finishes a storage migration, so that an old version can leave its CRD.
//!
//! [`migrate`] checks, backs up, rewrites and trims. It reports each step as an [`Event`], which [`describe`] words.

mod admission;
mod affected;
mod backup;
mod event;
mod field_set;
#[cfg(test)]
mod fixtures;
mod hidden_data;
mod live_crd;
mod managed_fields;
mod migration;
mod object;
mod object_diff;
mod options;
mod outcome;
mod preflight;
mod preflight_report;
mod rewrite;
mod schema_fit;
mod text;
mod trim;

pub use affected::{AffectedObjects, CountedNames};
pub use event::Event;
pub use hidden_data::UnservedVersion;
pub use live_crd::LiveCrd;
pub use migration::{migrate, pending};
pub use options::Options;
pub use outcome::{Outcome, StopReason};
pub use preflight_report::{Concern, PreflightReport};
pub use rewrite::RewriteReport;
pub use text::describe;
