//! What the API server does with an object, in its order: prune, default, validate.

mod fate;
pub(crate) mod limits;
mod normalize;
mod validate;

pub use fate::{Fate, predict};
pub(crate) use normalize::{Changes, normalize};
use serde_json::Value;
pub(crate) use validate::{Verdicts, all_rules, validate};

use crate::budget::Undecided;
use crate::context::Context;
use crate::crd::{Crd, Schemas};
use crate::path::{Location, Step};
use crate::quote;
use crate::schema::Place;

/// Steps for one object, enough for the largest that etcd holds.
pub(crate) const OBJECT_STEPS: u64 = 40_000_000;

#[derive(Debug)]
pub struct Treatment {
    /// The object after pruning and defaulting.
    pub object: Value,
    pub pruned: Vec<Location>,
    pub defaulted: Vec<Location>,
    pub faults: Vec<Fault>,
    /// Checks that could not be made. While there are any, no faults does not mean valid.
    pub undecided: Vec<(Location, Undecided)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub at: Location,
    pub kind: FaultKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Type,
    /// The location is that of the missing field.
    Required,
    /// An embedded resource lacks its `apiVersion` or `kind`.
    Embedded,
    /// The value breaks this keyword.
    Limit(&'static str),
    /// A set or a map list holds an item twice.
    Duplicate,
    Rule {
        text: String,
        /// The rule raised an error or reads `oldSelf`, so an unchanged value is not spared.
        unratcheted: bool,
    },
}

impl Fault {
    /// Whether every update fails, even one that only removes a finalizer. Ratcheting spares unchanged values, but
    /// the root changes with its metadata.
    pub fn freezes(&self) -> bool {
        match (&self.kind, self.at.steps()) {
            (FaultKind::Rule { unratcheted: true, .. } | FaultKind::Embedded, _) => true,
            (FaultKind::Required, [_]) | (_, []) => true,
            (_, [Step::Field(name)]) => crate::schema::RESOURCE_FIELDS.contains(&name.as_str()),
            _ => false,
        }
    }
}

impl Treatment {
    /// `before` is the stored object that this one replaces, already pruned and defaulted.
    pub(crate) fn of(
        place: Place,
        mut object: Value,
        before: Option<&Value>,
        context: &Context,
    ) -> Result<Self, Undecided> {
        let Changes { pruned, defaulted } = normalize(place, &mut object, &context.budget)?;
        let Verdicts { faults, undecided } = validate(place, &object, before, &all_rules, context)?;
        Ok(Self { object, pruned, defaulted, faults, undecided })
    }

    pub fn is_valid(&self) -> bool {
        self.faults.is_empty() && self.undecided.is_empty()
    }
}

/// Treats objects as the API server would under one CRD. It keeps schemas, patterns and rules compiled between calls.
pub struct Validator<'a> {
    crd: &'a Crd<'a>,
    schemas: Schemas<'a>,
    context: Context,
}

impl<'a> Validator<'a> {
    pub fn new(crd: &'a Crd<'a>) -> Self {
        Self { crd, schemas: Schemas::default(), context: Context::new(0) }
    }

    /// What creating `object` through `version` does.
    pub fn treat(&self, version: &str, object: &Value) -> Result<Treatment, Undecided> {
        self.at_root(version, |root| Treatment::of(root, object.clone(), None, &self.context))
    }

    /// Prunes and defaults `object` as a read or a write through `version` does. Returns what was pruned.
    pub fn prune(&self, version: &str, object: &mut Value) -> Result<Vec<Location>, Undecided> {
        self.at_root(version, |root| Ok(normalize(root, object, &self.context.budget)?.pruned))
    }

    fn at_root<T>(&self, version: &str, work: impl FnOnce(Place) -> Result<T, Undecided>) -> Result<T, Undecided> {
        let missing = || Undecided::Unsupported(format!("the CRD has no version {}", quote::brief(version, 64)));
        let version = self.crd.version(version).ok_or_else(missing)?;
        let budget = &self.context.budget;
        budget.apart(OBJECT_STEPS, || {
            let schema = self.schemas.of(version, budget)?;
            work(Place::root(&schema, self.crd.spec.preserve_unknown_fields))
        })
    }
}
