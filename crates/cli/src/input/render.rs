//! Turns a path into manifests: with Helm, kustomize or the user's command, or by reading it.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{slice, thread};

use anyhow::{Result, ensure};
use crd_guard_core::{KubeVersion, LONGEST_GLOB};
use crd_guard_input::{Bundle, RENDERED, Source, Threads};
use wildmatch::WildMatch;

use super::helm::chart;
use super::helm::flags::Flags;
use super::{files, kustomize, program};
use crate::parallel::all_cores;
use crate::terminal::note;

pub const DEFAULT_TIMEOUT: u32 = 300;

#[derive(clap::Args)]
#[command(next_help_heading = "Rendering")]
pub struct RenderArgs {
    /// Helm's values file, for every chart. May be repeated
    #[arg(short = 'f', long, value_name = "FILE")]
    values: Vec<String>,

    /// Helm's --set, for every chart. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// The namespace of the Helm release
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,

    /// Any other flag for Helm, as in --helm-arg=--reuse-values. May be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    helm_arg: Vec<String>,

    /// A shell command that prints the manifests. It runs in each folder, at each revision
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["no_render", "values", "set", "namespace", "helm_arg"])]
    render: Option<String>,

    /// Read charts and kustomizations as plain files
    #[arg(long, conflicts_with_all = ["values", "set", "namespace", "helm_arg"])]
    no_render: bool,

    /// How long one run of a renderer may take
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT, value_parser = clap::value_parser!(u32).range(1..))]
    render_timeout: u32,

    /// Leave out the files and folders that match, such as testdata or 'docs/*.yaml'. May be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

pub struct Renderer<'a> {
    pub flags: Flags,
    pub limit: Duration,
    pub command: Option<&'a str>,
    pub is_off: bool,
    /// Other installers render every version of a chart as for an install.
    pub is_for_helm: bool,
    /// What a chart's templates see as the cluster's version.
    pub kube_version: Option<KubeVersion>,
    /// Makes the bundle that manifests are read into.
    pub blank: fn() -> Bundle,
    pub threads: NonZeroUsize,
    excluded: Vec<WildMatch>,
}

impl RenderArgs {
    /// The arguments that make another crd-guard command read a release in the same way, apart from Helm's.
    pub fn as_arguments(&self) -> Vec<String> {
        let excluded = self.exclude.iter().map(|glob| format!("--exclude={glob}"));
        let command = self.render.as_ref().map(|command| format!("--render={command}"));
        excluded.chain(command).chain(self.no_render.then(|| "--no-render".into())).collect()
    }

    pub fn renderer(&self) -> Result<Renderer<'_>> {
        let (mut flags, others) = Flags::parse(&self.helm_arg)?;
        ensure!(others.is_empty(), "--helm-arg takes flags, as in --helm-arg=--name=value");
        flags.add("--values", &self.values);
        flags.add("--set", &self.set);
        flags.add("--namespace", &self.namespace);
        flags.require_rereadable()?;
        ensure!(
            self.exclude.iter().all(|glob| glob.chars().count() <= LONGEST_GLOB),
            "--exclude: a glob is longer than the limit of {LONGEST_GLOB} characters"
        );
        // A glob matches any run of whole segments of a path.
        let pattern = |glob: &String| {
            let glob = glob.trim_start_matches("./").trim_start_matches("**/").trim_end_matches("/**");
            WildMatch::new(&format!("*/{}/*", glob.trim_matches('/')))
        };
        Ok(Renderer {
            flags,
            limit: Duration::from_secs(self.render_timeout.into()),
            command: self.render.as_deref(),
            is_off: self.no_render,
            is_for_helm: true,
            kube_version: None,
            blank: Bundle::default,
            threads: all_cores(),
            excluded: self.exclude.iter().map(pattern).collect(),
        })
    }
}

impl Renderer<'_> {
    pub fn excludes(&self, path: &Path) -> bool {
        let path = format!("/{}/", path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        self.excluded.iter().any(|glob| glob.matches(&path))
    }

    /// Values that reach no chart would pass for checked.
    pub fn require_chart(&self, has_chart: bool) -> Result<()> {
        ensure!(has_chart || self.flags.is_empty(), "-f, --set, -n and --helm-arg are for a chart, and there is none");
        Ok(())
    }

    pub fn renders(&self, path: &Path) -> bool {
        let is_renderable = self.command.is_some() || chart::is_chart(path) || kustomize::file_in(path).is_some();
        !self.is_off && path != files::STDIN && is_renderable
    }

    pub fn bundle(&self, paths: &[PathBuf], side: Side) -> Result<Bundle> {
        self.bundle_on(self.threads, paths, side)
    }

    fn bundle_on(&self, threads: NonZeroUsize, paths: &[PathBuf], side: Side) -> Result<Bundle> {
        let (rendered, plain): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| self.renders(path));
        let mut bundle = files::read_all(self.blank, &plain, &|path| self.excludes(path), threads)?;
        for path in &rendered {
            bundle.merge(self.render(path, &files::name_of(path), side)?)?;
        }
        files::require_manifests(&bundle, paths)?;
        Ok(bundle)
    }

    pub fn one(&self, path: &PathBuf, side: Side) -> Result<Bundle> {
        self.bundle(slice::from_ref(path), side)
    }

    /// Reads the two sides at once. Renderers take turns, since they may share files and print notes.
    pub fn both(&self, old: &PathBuf, new: &PathBuf) -> Result<(Bundle, Bundle)> {
        if self.threads.get() == 1 || self.renders(old) || self.renders(new) {
            return Ok((self.one(old, Side::Old)?, self.one(new, Side::New)?));
        }
        let half = NonZeroUsize::new(self.threads.get() / 2).unwrap_or(NonZeroUsize::MIN);
        let read = |path, side| self.bundle_on(half, slice::from_ref(path), side);
        thread::scope(|scope| {
            let before = Threads::builder().spawn_scoped(scope, || read(old, Side::Old))?;
            let after = read(new, Side::New);
            Ok((before.join().unwrap_or_else(|panic| resume_unwind(panic))?, after?))
        })
    }

    /// For a path that it [renders](Self::renders), which messages call `name`.
    pub fn render(&self, path: &Path, name: &str, side: Side) -> Result<Bundle> {
        let output = match self.command {
            Some(command) => {
                ensure!(path.is_dir(), "{name}: --render runs in a folder, and this is none");
                let mut shell = Command::new("sh");
                program::output(
                    shell.args(["-c", command]).current_dir(path),
                    &format!("{name}: --render"),
                    self.limit,
                )?
            }
            None if chart::is_chart(path) => {
                let is_upgrade = side == Side::New && self.is_for_helm;
                let mut flags = self.flags.clone();
                if flags.value("--kube-version").is_none() {
                    flags.add("--kube-version", &self.kube_version.map(|version| format!("{version}.0")));
                }
                let bundle = chart::render((self.blank)(), path, name, is_upgrade, &flags, self.limit)?;
                if side == Side::New && bundle.is_empty() {
                    note(format!("{name} renders no CRD with these values; if one switches them on, give -f or --set"));
                }
                return Ok(bundle);
            }
            None => kustomize::build(path, name, self.limit)?,
        };
        let source = Source::decode(&format!("{name}{RENDERED}"), &output)?;
        let mut bundle = (self.blank)();
        bundle.add(&source)?;
        if self.command.is_some() {
            bundle.require_manifests(source.name())?;
        }
        Ok(bundle)
    }
}
