//! The rollback note: `v1:DIGEST:TIME`, with the time in seconds since 1970.
//!
//! The digest covers the spec that was replaced, the spec that replaced it, and the CRD's uid. So a note says nothing
//! on another CRD, or after a further change that the policy did not see.

use crd_guard_model::schema::canonical;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{clock, spec};
use crate::settings::Settings;

pub const NOTE_ANNOTATION: &str = "crd-guard/previous";
const FORMAT: &str = "v1";
/// How far, in seconds, one API server's clock may run behind another's.
const CLOCK_SKEW: i64 = 60;

/// An update that returns to exactly the spec that the last one replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rollback {
    InsideWindow,
    /// The window has closed, or none is set.
    OutsideWindow,
}

/// Two different specs of one CRD.
pub struct SpecChange {
    uid: String,
    old: Value,
    new: Value,
}

impl SpecChange {
    /// From the JSON of the two specs in an admission request. None if they are the same.
    pub fn in_request(uid: &str, old: &str, new: &str) -> Option<Self> {
        if old == new {
            return None;
        }
        let (old, new) = (spec::summary(old)?, spec::summary(new)?);
        (old != new).then(|| Self { uid: uid.into(), old, new })
    }

    /// From two specs in any spelling, which have the API server's defaults. None if they are the same.
    pub fn between(uid: &str, old: Value, new: Value) -> Option<Self> {
        Self::in_request(uid, &spec::respelt(old), &spec::respelt(new))
    }

    /// The present, in seconds since 1970, from the `metadata` of the object in an admission request.
    pub fn time(&self, metadata: &Value) -> Option<i64> {
        clock::time_of_update(metadata, &self.old, &self.new)
    }

    /// The note that lets this change be undone.
    pub fn note(&self, now: i64) -> String {
        format!("{}{now}", self.note_without_time(&self.old, &self.new))
    }

    /// Whether this change undoes the one that left `note`, which must come from the stored CRD.
    pub fn rollback(&self, note: &str, now: i64, settings: &Settings) -> Option<Rollback> {
        let then: i64 = note.strip_prefix(&self.note_without_time(&self.new, &self.old))?.parse().ok()?;
        let is_inside = |window| (-CLOCK_SKEW..=window).contains(&now.saturating_sub(then));
        Some(if settings.rollback_seconds().is_some_and(is_inside) {
            Rollback::InsideWindow
        } else {
            Rollback::OutsideWindow
        })
    }

    fn note_without_time(&self, replaced: &Value, replacement: &Value) -> String {
        format!("{FORMAT}:{:.32x}:", Sha256::digest(canonical(&json!([self.uid, replaced, replacement]))))
    }
}
