//! Why the API server rejects a value.

use crd_guard_model::path::{Location, Step};
use crd_guard_model::schema::RESOURCE_FIELDS;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub at: Location,
    pub kind: FaultKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    Type,
    /// The location is that of the missing field.
    Required,
    /// An embedded resource lacks a valid `apiVersion` or `kind`, or its `metadata` is invalid.
    Embedded,
    /// The value breaks this keyword.
    Limit(&'static str),
    /// A set or a map list holds an item twice.
    Duplicate,
    /// The scale subresource cannot read a count of replicas, or a label selector, here.
    Scale,
    Rule {
        text: String,
        /// The rule raised an error or reads `oldSelf`, so an unchanged value is not spared.
        unratcheted: bool,
    },
}

impl Fault {
    /// Whether every update fails, even one that only removes a finalizer, whatever else the object holds. Ratcheting
    /// spares unchanged values, but the root changes with its metadata.
    pub fn freezes(&self) -> bool {
        match (&self.kind, self.at.steps()) {
            (FaultKind::Rule { unratcheted: true, .. } | FaultKind::Embedded | FaultKind::Scale, _) => true,
            (FaultKind::Required, [_]) | (_, []) => true,
            (_, [Step::Field(name)]) => RESOURCE_FIELDS.contains(&name.as_str()),
            _ => false,
        }
    }
}
