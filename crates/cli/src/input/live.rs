//! The CRDs of a cluster.

use anyhow::{Result, ensure};
use crd_guard_cluster::Cluster;
use crd_guard_input::Bundle;

pub fn all(cluster: &Cluster) -> Result<Bundle> {
    let mut live = Bundle::default();
    cluster.crds()?.iter().try_for_each(|crd| live.add_live(crd))?;
    ensure!(!live.is_empty(), "{cluster} has no CustomResourceDefinition");
    Ok(live)
}

/// Only those that `new` defines too: a cluster's other CRDs are not deleted by applying it.
pub fn counterparts(cluster: &Cluster, new: &Bundle) -> Result<Bundle> {
    let mut live = Bundle::default();
    for manifest in new.crds() {
        if let Some(crd) = cluster.crd(manifest.name())? {
            live.add_live(&crd)?;
        }
    }
    live.read_at = cluster.time();
    Ok(live)
}
