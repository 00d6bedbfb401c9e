//! The promises of the rig that the other tests rest on.

use std::net::TcpStream;

use anyhow::Result;
use crd_guard_e2e::{Cluster, crd, objects_path, version};
use serde_json::json;

#[test]
fn an_installed_schema_is_in_force_at_once() -> Result<()> {
    let cluster = Cluster::shared()?;
    for default in 0..5 {
        let metadata = json!({"name": format!("w{default}")});
        let widget = json!({"apiVersion": "settle.example.com/v1", "kind": "Widget", "metadata": metadata});
        let properties = json!({"size": {"type": "integer", "default": default}});
        let widgets = crd("settle.example.com", &[version("v1", true, properties)]);
        cluster.install(&widgets)?;
        cluster.api.apply(&format!("{}/w{default}", objects_path(&widgets, "v1")?), "e2e", &widget)?.ok()?;
        let stored = cluster.etcd(&format!("/registry/settle.example.com/widgets/default/w{default}"))?;
        assert_eq!(stored.unwrap()["size"], default);
    }
    assert_eq!(cluster.etcd("/registry/settle.example.com/widgets/default/absent")?, None);
    Ok(())
}

#[test]
fn a_service_account_has_only_what_it_is_granted() -> Result<()> {
    let account = Cluster::shared()?.service_account("rig")?;
    assert!(account.kubectl(&["get", "namespaces"])?.stderr.contains("Forbidden"));
    account.grant(&["list"], "", "namespaces")?;
    assert!(account.kubectl(&["get", "namespaces"])?.ok()?.stdout.contains("default"));
    Ok(())
}

#[test]
fn a_dropped_cluster_leaves_nothing_behind() -> Result<()> {
    let cluster = Cluster::start()?;
    let folder = cluster.folder().to_owned();
    let server = cluster.kubectl(&["config", "view", "-o", "jsonpath={.clusters[0].cluster.server}"])?.ok()?.stdout;
    let address = server.trim_start_matches("https://");
    assert!(TcpStream::connect(address).is_ok());
    drop(cluster);
    assert!(TcpStream::connect(address).is_err());
    assert!(!folder.exists());
    Ok(())
}
