//! The CRDs of a cluster.

use anyhow::{Result, ensure};
use crd_guard_input::Bundle;

use crate::cluster::{Cluster, ClusterArgs};

/// Whoever names a context without `--cluster` would take a check of files for a check of that cluster.
pub fn connect_if(wanted: bool, args: &ClusterArgs) -> Result<Option<Cluster>> {
    ensure!(wanted || args.context.is_none(), "--context has no effect without --cluster");
    wanted.then(|| Cluster::connect(args)).transpose()
}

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
    Ok(live)
}
