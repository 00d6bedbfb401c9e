//! Reaching the cluster, and the rights that each step needs.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use anyhow::Result;
use crd_guard_e2e::{Cluster, Output, free_port, run, tools};

use super::proxy::kubeconfig;
use super::scene::{NEW, OLD, Scene, assert_says};

#[test]
fn the_documented_rights_suffice_and_each_missing_one_is_named() -> Result<()> {
    let scene = Scene::of("rights", 2)?;
    let account = scene.cluster.service_account("migrator")?;
    let migrate = |arguments: &[&str]| run(&mut scene.command(&account, arguments)?, "");

    assert_says(&migrate(&[])?, 2, r#"cannot get resource "customresourcedefinitions""#);
    account.grant(&["get"], "apiextensions.k8s.io", "customresourcedefinitions")?;
    assert_says(&migrate(&["--apply"])?, 2, r#"cannot list resource "widgets""#);
    account.grant(&["list"], scene.group(), "widgets")?;
    assert_says(&migrate(&[])?, 0, "Rewrite 2 objects as v1");

    assert_says(&migrate(&["--apply"])?, 1, "(403 Forbidden)\n    2 objects: default/w000, default/w001");
    assert_eq!(scene.stored_as(OLD), scene.names);
    account.grant(&["get", "patch"], scene.group(), "widgets")?;
    assert_says(&migrate(&["--apply"])?, 2, r#"cannot patch resource "customresourcedefinitions/status""#);
    assert_eq!(scene.stored_as(NEW), scene.names);
    scene.assert_not_trimmed();

    account.grant(&["patch"], "apiextensions.k8s.io", "customresourcedefinitions/status")?;
    migrate(&["--apply"])?.ok()?;
    scene.assert_migrated();
    Ok(())
}

#[test]
fn waits_until_the_last_change_has_reached_every_api_server() -> Result<()> {
    let scene = Scene::of("settling", 1)?;
    let mut command = scene.cluster.command(&tools::crd_guard()?);
    command.args(["migrate", scene.name(), "--apply", "--settle=3600"]).stdout(std::process::Stdio::piped());
    let mut child = command.spawn()?;
    let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    let third = lines.map(Result::unwrap).nth(2);
    child.kill()?;
    child.wait()?;
    assert!(third.is_some_and(|line| line.starts_with("Waiting 3")));
    assert_eq!(scene.stored_as(OLD), scene.names);
    Ok(())
}

#[test]
fn an_unknown_name_is_an_error() -> Result<()> {
    for name in ["widgets", "../../../../api/v1/namespaces/default", "a b?c"] {
        assert_says(&Cluster::shared()?.crd_guard(&["migrate", name])?, 2, name);
    }
    Ok(())
}

/// Runs the command with nothing in its environment but a home folder, which holds this kubeconfig.
fn with_kubeconfig(text: Option<&str>, arguments: &[&str], variables: &[(&str, &str)]) -> Result<Output> {
    let home = tempfile::tempdir()?;
    if let Some(text) = text {
        fs::create_dir(home.path().join(".kube"))?;
        fs::write(home.path().join(".kube/config"), text)?;
    }
    let mut command = Command::new(tools::crd_guard()?);
    command.env_clear().env("HOME", home.path()).envs(variables.iter().copied());
    run(command.args(["migrate", "absent.example.com"]).args(arguments), "")
}

#[test]
fn a_server_that_is_down_or_silent_is_an_error() -> Result<()> {
    let down = kubeconfig(&format!("http://127.0.0.1:{}", free_port()?)).to_string();
    assert_says(&with_kubeconfig(Some(&down), &[], &[])?, 2, "cannot reach the API server: Connection refused");

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let silent = kubeconfig(&format!("http://{}", listener.local_addr()?)).to_string();
    assert_says(&with_kubeconfig(Some(&silent), &["--request-timeout=1"], &[])?, 2, "no answer from the API server");
    assert_says(&with_kubeconfig(Some(&silent), &["--context=prod"], &[])?, 2, "has no context prod");
    Ok(())
}

#[test]
fn a_pods_own_cluster_is_never_assumed() -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port().to_string();
    let in_a_pod = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", port.as_str())];
    assert_says(&with_kubeconfig(None, &[], &in_a_pod)?, 2, "name one with --kubeconfig");
    assert!(listener.accept().is_err());
    Ok(())
}

#[test]
fn a_proxy_in_the_environment_spares_a_local_cluster() -> Result<()> {
    let cluster = Cluster::shared()?;
    let proxy = format!("http://127.0.0.1:{}", free_port()?);
    let output = with_kubeconfig(Some(&fs::read_to_string(&cluster.kubeconfig)?), &[], &[("HTTPS_PROXY", &proxy)])?;
    assert_says(&output, 2, "has no CRD named");
    Ok(())
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() -> Result<()> {
    let output = with_kubeconfig(Some("users:\n- name: a\n  user:\n    token: hunter2\n   oops: [\n"), &[], &[])?;
    assert_says(&output, 2, "cannot load a kubeconfig");
    assert!(!output.stderr.contains("hunter2"), "{}", output.stderr);
    Ok(())
}
