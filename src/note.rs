//! Reads the rollback note from the stored CRD, and puts the right one on the incoming CRD, whatever the client sent.

use crd_guard_core::{Change, NOTE_ANNOTATION, Outline, Rollback, Settings};
use serde_json::{Map, Value};

use crate::incoming::Incoming;
use crate::response::{Mutation, ObjectRanges};

/// The API server refuses more than this many bytes of annotations, with the code that makes `kubectl apply --force`
/// delete the CRD.
const ALL_ANNOTATIONS: usize = 256 << 10;

/// What the note means for one request.
pub struct Note {
    pub rollback: Option<Rollback>,
    ranges: ObjectRanges,
    metadata: Value,
    /// The note that the CRD is to have afterwards.
    next: Option<String>,
}

impl Note {
    /// None if the policy has nothing to do with a note here.
    pub fn read(payload: &Outline, change: Change, settings: &Settings) -> Option<Self> {
        settings.rollback_seconds().filter(|_| !settings.excludes_crd(change.subject().name()))?;
        let stored = match change {
            Change::Create(_) => None,
            Change::Update { old, .. } | Change::StatusUpdate { old, .. } => old.metadata.annotations.previous.clone(),
            Change::Delete(_) | Change::Audit(_) => return None,
        };
        let Incoming { ranges, metadata, spec_change } = Incoming::read(payload, change)?;
        let Some(spec_change) = spec_change else {
            return Some(Self { rollback: None, ranges, metadata, next: stored });
        };
        let now = spec_change.time(&metadata);
        let rollback = stored.zip(now).and_then(|(note, now)| spec_change.rollback(&note, now, settings));
        Some(Self { rollback, ranges, metadata, next: now.map(|now| spec_change.note(now)) })
    }

    /// Gives the incoming CRD its note, unless it has that note already.
    pub fn written(mut self) -> Option<Mutation> {
        let members = self.metadata.as_object_mut()?;
        let mut annotations = match members.remove("annotations") {
            Some(Value::Object(annotations)) => annotations,
            _ => Map::new(),
        };
        let sent = annotations.remove(NOTE_ANNOTATION);
        let size: usize = annotations.iter().map(|(key, text)| key.len() + text.as_str().map_or(0, str::len)).sum();
        let next = self.next.filter(|note| size + NOTE_ANNOTATION.len() + note.len() <= ALL_ANNOTATIONS);
        let next = next.map(Value::from);
        if next == sent {
            return None;
        }
        annotations.extend(next.map(|note| (NOTE_ANNOTATION.into(), note)));
        members.insert("annotations".into(), annotations.into());
        Some(Mutation { ranges: self.ranges, metadata: self.metadata })
    }
}
