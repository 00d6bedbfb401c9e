//! The arguments of `helm upgrade`, understood just far enough to pass each to the commands that take it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Where to get the chart.
#[rustfmt::skip]
pub const FETCH: &[&str] = &[
    "--ca-file", "--cert-file", "--devel", "--insecure-skip-tls-verify", "--key-file", "--keyring",
    "--pass-credentials", "--password", "--plain-http", "--registry-config", "--repo", "--repository-cache",
    "--repository-config", "--username", "--verify", "--version",
];
pub const CLUSTER: &[&str] = &["--kube-context", "--kubeconfig", "--namespace"];

#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "--api-versions", "--burst-limit", "--ca-file", "--cert-file", "--color", "--colour", "--content-cache",
    "--description", "--history-max", "--key-file", "--keyring", "--kube-apiserver", "--kube-as-group",
    "--kube-as-user", "--kube-ca-file", "--kube-context", "--kube-tls-server-name", "--kube-token", "--kube-version",
    "--kubeconfig", "--labels", "--namespace", "--output", "--password", "--post-renderer", "--post-renderer-args",
    "--qps", "--registry-config", "--repo", "--repository-cache", "--repository-config", "--server-side", "--set",
    "--set-file", "--set-json", "--set-literal", "--set-string", "--timeout", "--username", "--values", "--version",
    // The plugin's own.
    "--config", "--profile",
];
const SHORT: &[(&str, &str)] = &[("-f", "--values"), ("-l", "--labels"), ("-n", "--namespace"), ("-o", "--output")];

/// Flags by their long names, in the order given.
#[derive(Clone, Default)]
pub struct Flags(Vec<(String, Option<String>)>);

impl Flags {
    /// Also gives the arguments that are not flags.
    pub fn parse(arguments: &[String]) -> Result<(Self, Vec<String>)> {
        let (mut flags, mut others) = (Self::default(), Vec::new());
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let short = SHORT.iter().find_map(|(short, long)| Some((*long, argument.strip_prefix(short)?)));
            let (name, value) = match (short, argument.split_once('=')) {
                _ if !argument.starts_with('-') => {
                    others.push(argument.clone());
                    continue;
                }
                (Some((name, "")), _) => (name, None),
                (Some((name, value)), _) => (name, Some(value.strip_prefix('=').unwrap_or(value))),
                (None, Some((name, value))) => (name, Some(value)),
                (None, None) => (argument.as_str(), None),
            };
            let value = match value {
                None if TAKE_A_VALUE.contains(&name) => {
                    Some(arguments.next().with_context(|| format!("Helm's {name} needs a value"))?.as_str())
                }
                value => value,
            };
            flags.0.push((name.to_owned(), value.map(str::to_owned)));
        }
        Ok((flags, others))
    }

    pub fn add<'a>(&mut self, name: &str, values: impl IntoIterator<Item = &'a String>) {
        self.0.extend(values.into_iter().map(|value| (name.to_owned(), Some(value.clone()))));
    }

    /// The last one counts.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|flag| flag.0 == name).map(|(_, value)| value.as_deref().unwrap_or("true"))
    }

    pub fn is_on(&self, name: &str) -> bool {
        matches!(self.value(name), Some("1" | "t" | "T" | "true" | "True" | "TRUE"))
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        let value = self.value(name).map(str::to_owned);
        self.0.retain(|flag| flag.0 != name);
        value
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> Vec<String> {
        self.0.iter().map(spell).collect()
    }

    pub fn only(&self, names: &[&str]) -> Vec<String> {
        self.0.iter().filter(|flag| names.contains(&flag.0.as_str())).map(spell).collect()
    }

    /// Helm runs more than once, and would find a pipe empty the second time.
    pub fn require_rereadable(&self) -> Result<()> {
        let flags = self.0.iter().filter(|flag| flag.0 == "--values" || flag.0 == "--set-file");
        for value in flags.filter_map(|flag| flag.1.as_deref()).flat_map(|files| files.split(',')) {
            let file = Path::new(value.rsplit('=').next().unwrap_or(value));
            let is_pipe = file == "-" || file.exists() && !file.is_file() && file != "/dev/null";
            ensure!(!is_pipe, "{value}: values are read more than once, so they must be in a file");
        }
        Ok(())
    }
}

fn spell((name, value): &(String, Option<String>)) -> String {
    value.as_ref().map_or_else(|| name.clone(), |value| format!("{name}={value}"))
}
