//! The API server accepts the built-in kinds in deploy/.

use anyhow::Result;
use crd_guard_e2e::{Cluster, manifest};

#[test]
fn the_built_in_kinds_pass_a_strict_dry_run() -> Result<()> {
    let cluster = Cluster::shared()?;
    let mut documents = [manifest("standalone.yaml")?, manifest("audit-rbac.yaml")?].concat();
    documents.retain(|document| document["apiVersion"] != "cert-manager.io/v1");

    // Really created, as the rest needs it. Warnings then show a pod that its security level would refuse.
    let namespace = documents.iter().find(|document| document["kind"] == "Namespace").unwrap();
    cluster.kubectl_with(&["apply", "-f", "-"], &namespace.to_string())?.ok()?;

    let input: String = documents.iter().map(|document| format!("{document}\n")).collect();
    let arguments = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"];
    let accepted = cluster.kubectl_with(&arguments, &input)?.ok()?.stdout;
    assert_eq!(accepted.matches("(server dry run)").count(), documents.len(), "{accepted}");
    Ok(())
}
