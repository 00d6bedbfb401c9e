//! What a rewrite would do to the objects, as far as each one shows it.

use std::collections::BTreeMap;

use crd_guard_core::Validator;
use serde_json::Value;

use super::content::{self, Paths};
use super::definition::Definition;
use super::hidden::{self, BlindSpot};
use super::object::Object;
use super::ownership;
use super::tally::Tally;
use crate::cluster::ObjectName;

pub struct Survey<'a> {
    pub objects: u64,
    pub to_rewrite: u64,
    pub to_hand_over: u64,
    pub concerns: BTreeMap<Concern, Tally>,
    pub blind_spots: Vec<BlindSpot>,
    crd: &'a Definition<'a>,
    validator: Validator<'a>,
    most_names: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    Pruned { from: String },
    LostInConversion { from: String },
    ConversionUntested { from: String },
    ChangedByAdmission,
    Mistyped,
    Hidden,
    Undecided,
    HiddenInStatus,
    Defaulted,
    Disowned,
}

impl Concern {
    pub fn stops(&self) -> bool {
        !matches!(self, Self::HiddenInStatus | Self::Defaulted | Self::Disowned)
    }
}

impl<'a> Survey<'a> {
    pub fn new(crd: &'a Definition<'a>, most_names: usize) -> Self {
        Self {
            objects: 0,
            to_rewrite: 0,
            to_hand_over: 0,
            concerns: BTreeMap::new(),
            blind_spots: Vec::new(),
            crd,
            validator: Validator::new(&crd.model),
            most_names,
        }
    }

    pub fn is_safe(&self) -> bool {
        self.blind_spots.is_empty() && !self.concerns.keys().any(Concern::stops)
    }

    /// Takes an object as the storage version shows it. Returns whether it is to be rewritten.
    pub fn take_in(&mut self, object: &Object) -> bool {
        let crd = self.crd;
        self.objects += 1;
        let handover = ownership::hand_over(&object.managed_fields, crd);
        if !ownership::needs_write(handover.as_ref(), crd) {
            return false;
        }
        self.to_rewrite += 1;
        if let Some(handover) = handover {
            self.to_hand_over += 1;
            self.note(Concern::Disowned, &object.name, handover.not_kept);
        }

        // Controllers write a status anew, and leave a trace of every field that they ever dropped from it.
        let (in_status, elsewhere) =
            hidden::traces(object, crd).into_iter().partition(|path| path.starts_with(".status."));
        self.note(Concern::HiddenInStatus, &object.name, in_status);
        self.note(Concern::Hidden, &object.name, elsewhere);
        self.note(Concern::Mistyped, &object.name, content::mistyped(&object.content, &crd.storage.schema));
        if let Some(stored) = self.as_stored(object) {
            self.note(Concern::Defaulted, &object.name, content::not_kept(&stored, &object.content));
        }
        true
    }

    /// Takes an object as another version shows it, where there is no webhook. Returns whether it would lose anything.
    pub fn take_in_unconverted(&mut self, object: &Object, version: &str) -> bool {
        let Some(stored) = self.as_stored(object) else { return true };
        let lost = content::not_kept(&object.content, &stored);
        self.note(Concern::Pruned { from: version.to_owned() }, &object.name, lost)
    }

    /// Returns whether there was anything to note.
    pub fn note(&mut self, concern: Concern, object: &ObjectName, matters: Paths) -> bool {
        let any = !matters.is_empty();
        if any {
            self.concerns.entry(concern).or_insert_with(|| Tally::new(self.most_names)).add(object, matters);
        }
        any
    }

    fn as_stored(&mut self, object: &Object) -> Option<Value> {
        let mut content = object.content.clone();
        match self.validator.prune(&self.crd.storage.name, &mut content) {
            Ok(_) => Some(content),
            Err(reason) => {
                self.note(Concern::Undecided, &object.name, [reason.to_string()].into());
                None
            }
        }
    }
}
