//! The parts of a request that only the rollback note and expiring waivers need. Other requests never parse them.

use crd_guard_core::{Change, Outline, SpecChange, time_of_write};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::response::ObjectRanges;

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    #[serde(borrow)]
    object: &'a RawValue,
    #[serde(borrow, default)]
    old_object: Option<Members<'a>>,
}

/// Slices of the outline. Only `metadata` is ever parsed.
#[derive(Deserialize)]
struct Members<'a> {
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

/// The CRD that a client is writing.
pub struct Incoming {
    pub ranges: ObjectRanges,
    pub metadata: Value,
    pub spec_change: Option<SpecChange>,
}

impl Incoming {
    /// None for a deletion and for an audit, in which nobody writes a CRD.
    pub fn read(payload: &Outline, change: Change) -> Option<Self> {
        if matches!(change, Change::Delete(_) | Change::Audit(_)) {
            return None;
        }
        let Payload { request: Request { object, old_object } } = serde_json::from_str(payload.text()).ok()?;
        let Members { metadata, spec } = serde_json::from_str(object.get()).ok()?;
        let ranges =
            ObjectRanges { object: payload.range_of(object.get()), metadata: payload.range_of(metadata?.get()) };
        let metadata = serde_json::from_str(metadata?.get()).ok()?;
        let spec_change = || {
            let Change::Update { old, .. } = change else { return None };
            let specs = [old_object?.spec?.get(), spec?.get()];
            SpecChange::in_outline(&old.metadata.uid, payload, specs, old.metadata.annotations.previous.as_deref())
        };
        Some(Self { spec_change: spec_change(), ranges, metadata })
    }

    /// The present, in seconds since 1970.
    pub fn time(&self) -> Option<i64> {
        self.spec_change.as_ref().map_or_else(|| time_of_write(&self.metadata), |change| change.time(&self.metadata))
    }
}
