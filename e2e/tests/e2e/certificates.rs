//! Which servers the command line trusts.

use std::fs;
use std::process::Command;

use anyhow::Result;
use crd_guard_e2e::{HttpsServer, Reply, crd, run, tools, version};
use rcgen::{BasicConstraints, CertificateParams, CertifiedKey, IsCa, KeyPair, date_time_ymd};
use serde_json::json;

/// As `openssl req -x509` makes it.
fn authority(host: &str, last_year: i32) -> Result<CertifiedKey<KeyPair>> {
    let mut params = CertificateParams::new([host.to_owned()])?;
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(last_year, 1, 1);
    let signing_key = KeyPair::generate()?;
    Ok(CertifiedKey { cert: params.self_signed(&signing_key)?, signing_key })
}

fn is_trusted(served: &CertifiedKey<KeyPair>, named: &CertifiedKey<KeyPair>) -> Result<bool> {
    let widgets = crd("example.com", &[version("v1", true, json!({}))]);
    let body = json!({"metadata": {}, "items": [widgets]}).to_string();
    let server = HttpsServer::start_as(served, move |_| Reply { status: 200, body: body.clone() })?;
    let folder = tempfile::tempdir()?;
    let config = json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": server.client_config()?["url"], "certificate-authority": "ca.crt"}}],
        "users": [{"name": "test", "user": {"token": "test"}}],
    });
    fs::write(folder.path().join("ca.crt"), named.cert.pem())?;
    fs::write(folder.path().join("config"), config.to_string())?;
    let mut audit = Command::new(tools::crd_guard()?);
    let output = run(audit.args(["audit", "--cluster", "--kubeconfig"]).arg(folder.path().join("config")), "")?;
    assert!(output.code == Some(0) || output.stderr.contains("invalid peer certificate"), "{output:#?}");
    Ok(output.code == Some(0))
}

#[test]
fn a_server_may_present_the_certificate_that_the_kubeconfig_trusts() -> Result<()> {
    let (own, another) = (authority("127.0.0.1", 4000)?, authority("127.0.0.1", 4000)?);
    let (expired, misnamed) = (authority("127.0.0.1", 2000)?, authority("example.com", 4000)?);
    assert!(is_trusted(&own, &own)?);
    assert!(!is_trusted(&another, &own)?);
    assert!(!is_trusted(&expired, &expired)?);
    assert!(!is_trusted(&misnamed, &misnamed)?);
    Ok(())
}
