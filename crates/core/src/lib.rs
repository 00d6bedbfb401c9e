//! Judges CustomResourceDefinition changes by their consequence for stored data. No I/O and no clock.
//!
//! [`judge`] is the entry point. [`Validator`] and [`predict`] tell what the API server does with one object.

pub mod budget;
pub mod cel;
mod compare;
pub mod context;
mod crd;
mod finding;
pub mod format;
mod json;
mod judge;
mod levels;
mod object;
mod path;
pub mod pattern;
pub mod quote;
mod render;
mod report;
mod rules;
mod sample;
pub mod schema;
mod settings;
mod stored;
mod update;
mod waive;
mod witness;

pub use budget::Undecided;
pub use crd::{Crd, Metadata, Names, Spec, Version};
pub use finding::{Affected, Finding, Level, Waived};
pub use json::ParseError;
pub use judge::{Change, Mode, judge};
pub use object::{Fate, Fault, FaultKind, Treatment, Validator, predict};
pub use path::{Location, Path, Segment, Step};
pub use report::{CrdReport, Report, Verdict};
pub use rules::{Harm, ObjectEffect, Rule, RuleInfo, UnknownRule, migration_record};
pub use settings::{Exclude, Profile, Settings, SettingsError, Severity, StoredObjects, Waiver};
pub use stored::{ListQuery, ObjectStore, Objects};
