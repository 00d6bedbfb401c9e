//! The last step: trims `status.storedVersions`, if the CRD is still the one that was checked.

use anyhow::Context as _;
use crd_guard_cluster::{ApiError, Cluster, Resource};
use crd_guard_core::migration_record;
use serde_json::json;

use crate::live_crd::{LiveCrd, PartialObjectMetadata};

const ATTEMPTS: u32 = 10;

/// Returns the warnings that came with the write, or `None` if the CRD has changed.
pub fn run(cluster: &Cluster, checked: &LiveCrd) -> anyhow::Result<Option<Vec<String>>> {
    let name = checked.object_name();
    for _ in 0..ATTEMPTS {
        let Some(json) = cluster.crd(checked.name())? else { return Ok(None) };
        let live = LiveCrd::parse(&json)?;
        let lists_nothing_new =
            live.stored_versions().iter().all(|version| checked.stored_versions().contains(version));
        if !checked.has_same_spec(&live.metadata) || (live.needs_trim() && !lists_nothing_new) {
            return Ok(None);
        }
        if !live.needs_trim() {
            return Ok(Some(Vec::new()));
        }

        // One write, so the record cannot outlive a trim that failed, nor vouch for another.
        let (annotation, record) = migration_record(&live.model);
        let patch = json!({
            "metadata": {"resourceVersion": live.metadata.resource_version, "annotations": {annotation: record}},
            "status": {"storedVersions": [live.storage.name]},
        });
        match cluster.send(Resource::crds().merge_patch_status(&name, &patch)) {
            Err(error) if error.is_conflict(&name) => {}
            answer => {
                let reply = answer.context("every object is rewritten, but status.storedVersions could not be set")?;
                return Ok(Some(reply.warnings().collect()));
            }
        }
    }
    Ok(None)
}

/// Fetches the metadata only, since this is asked for every page of objects and a CRD can pass a megabyte.
pub fn spec_is_unchanged(cluster: &Cluster, checked: &LiveCrd) -> Result<bool, ApiError> {
    let name = checked.object_name();
    match cluster.send(Resource::crds().get_metadata(&name)) {
        Err(error) if error.is_missing(&name) => Ok(false),
        answer => Ok(checked.has_same_spec(&answer?.json::<PartialObjectMetadata>()?.metadata)),
    }
}
