//! Chooses the cluster, as kubectl does.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context as _;
use crd_guard_core::quote;
use kube::config::{KubeConfigOptions, Kubeconfig, NamedCluster};

use crate::client::Cluster;
use crate::progress::StartProgress;
use crate::self_signed;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct ConnectOptions {
    /// `None` for `$KUBECONFIG`, then `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    /// `None` for the kubeconfig's current context.
    pub context: Option<String>,
    pub request_timeout: Duration,
}

impl ConnectOptions {
    fn as_flags(&self) -> String {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.to_string_lossy());
        [("kubeconfig", kubeconfig.as_deref()), ("context", self.context.as_deref())]
            .into_iter()
            .filter_map(|(flag, value)| Some(format!(" --{flag}={}", quote::shell(value?))))
            .collect()
    }
}

impl Cluster {
    /// Reads the kubeconfig; sends nothing yet. A pod's own credentials are never used: in a CI job they belong to the
    /// cluster that runs the job, which is rarely the one meant.
    pub fn connect(options: &ConnectOptions, start_progress: StartProgress) -> anyhow::Result<Self> {
        let kubeconfig = match &options.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => Kubeconfig::read(),
        }
        .map_err(|error| anyhow::anyhow!("{}", without_excerpt(&error)))
        .context("cannot load a kubeconfig; name one with --kubeconfig or KUBECONFIG")?;

        let context = (options.context.clone())
            .or_else(|| kubeconfig.current_context.clone().filter(|name| !name.is_empty()))
            .context("the kubeconfig has no current context; choose one with --context")?;
        let name = format!("context {}", quote::text(&context));
        let known = kubeconfig.contexts.iter().find(|known| known.name == context);
        let known = known.with_context(|| format!("the kubeconfig has no {name}"))?;
        let cluster_name = known.context.as_ref().map(|context| &context.cluster);
        let chosen = |named: &&NamedCluster| Some(&named.name) == cluster_name;
        let cluster = kubeconfig.clusters.iter().find(chosen).and_then(|named| named.cluster.as_ref());
        let names_a_proxy = cluster.is_some_and(|cluster| cluster.proxy_url.is_some());

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let selection = KubeConfigOptions { context: Some(context), ..KubeConfigOptions::default() };
        let (client, url) = runtime
            .block_on(async {
                let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &selection).await?;
                config.connect_timeout = Some(CONNECT_TIMEOUT);
                // `Cluster::send` retries, as it can tell a busy server from one that will never be able to answer.
                config.default_retry = false;
                // Like kubectl, let HTTPS_PROXY spare a local cluster.
                config.proxy_url.take_if(|_| !names_a_proxy && config.cluster_url.host().is_some_and(is_loopback));
                let url = config.cluster_url.to_string();
                let client = self_signed::client(&config)?.map_or_else(|| kube::Client::try_from(config), Ok)?;
                anyhow::Ok((client, url))
            })
            .with_context(|| format!("cannot use {name}"))?;

        let description = format!("{name} ({})", url.trim_end_matches('/'));
        let (timeout, flags) = (options.request_timeout, options.as_flags());
        Ok(Self {
            client,
            runtime,
            timeout,
            has_answered: false.into(),
            last_date: None.into(),
            description,
            flags,
            start_progress,
        })
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A YAML error goes on to quote the lines around the fault, and in a kubeconfig those are credentials.
fn without_excerpt(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
