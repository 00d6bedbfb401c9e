//! `crd-guard check`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use crd_guard_core::ObjectStore;
use crd_guard_input::{Bundle, Installer, Repository, Stored, Threads, check_on, check_repository_on};

use crate::cluster::ClusterArgs;
use crate::config::ConfigArgs;
use crate::input::git::compare;
use crate::input::git::range::Range;
use crate::input::helm::chart::is_chart;
use crate::input::helm::release::Request;
use crate::input::installer::InstallerArgs;
use crate::input::render::{RenderArgs, Side};
use crate::input::{files, live};
use crate::objects::{self, OnThreads};
use crate::output::{OutputArgs, ReportContext};
use crate::parallel::all_cores;
use crate::waivers;

const USAGE: &str = "crd-guard check [OPTIONS] OLD NEW
       crd-guard check [OPTIONS] --git REF|A..B|A...B [PATH]...
       crd-guard check [OPTIONS] --cluster NEW...
       crd-guard check [OPTIONS] --helm RELEASE CHART";

#[derive(clap::Args)]
#[command(override_usage = USAGE)]
pub struct Args {
    /// Files, folders, charts, kustomizations, or - for standard input. Other kinds among the CRDs are passed over
    #[arg(value_name = "PATH", required_unless_present = "git")]
    paths: Vec<PathBuf>,

    /// Compare the working tree with this revision, or A with B. A...B starts from their merge base [default path: .]
    #[arg(long, value_name = "REF", conflicts_with = "cluster")]
    git: Option<String>,

    /// Compare with the cluster's CRDs and their objects. Only reads
    #[arg(long)]
    cluster: bool,

    /// Judge `helm upgrade --install RELEASE CHART` on the cluster. Only reads
    #[arg(long, value_name = "RELEASE", conflicts_with_all = ["git", "installer", "server_side", "render", "no_render"])]
    helm: Option<String>,

    /// The version of the chart, for --helm
    #[arg(long, value_name = "VERSION", requires = "helm")]
    version: Option<String>,

    #[command(flatten)]
    installer: InstallerArgs,

    /// All the stored objects, as from `kubectl get KIND -A -o yaml --show-managed-fields`. May be repeated
    #[arg(long, value_name = "PATH")]
    objects: Vec<PathBuf>,

    /// How many threads read and judge CRDs and stored objects [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<NonZeroUsize>,

    /// Hide the warnings that affect no stored object. Needs --cluster, --helm or --objects
    #[arg(long)]
    affected_only: bool,

    /// Add a waiver for each denial to this settings file. It is refused until each reason is filled in
    #[arg(long, value_name = "FILE")]
    write_waivers: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    render: RenderArgs,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    connection: ClusterArgs,
}

#[expect(clippy::large_enum_variant, reason = "a check has one input")]
enum Input {
    Bundles(Bundle, Bundle),
    Revisions(Repository, Repository),
}

pub fn run(args: &Args) -> Result<ExitCode> {
    files::ensure_stdin_once(args.paths.iter().chain(&args.objects).chain(&args.config.config))?;
    let settings_file = args.config.source()?;
    let mut settings = args.config.load_from(settings_file.as_ref())?;
    let threads = args.threads.unwrap_or_else(all_cores);
    let mut objects = (!args.objects.is_empty()).then(|| objects::load(&args.objects, threads)).transpose()?;
    let mut renderer = args.render.renderer()?;
    (renderer.kube_version, renderer.threads) = (settings.kube_version, threads);
    renderer.flags.add("--version", &args.version);
    let range = args.git.as_deref().map(Range::parse);
    let mut cluster = match args.helm {
        Some(_) => Some(args.connection.connect_for_helm(&mut renderer.flags)?),
        None => args.connection.connect_if(args.cluster)?,
    };
    let mut installer = args.installer.choose(&renderer);
    renderer.is_for_helm = matches!(installer, Installer::Inferred);
    if args.helm.is_none() && range.is_none() {
        renderer.require_chart(args.paths.iter().any(|path| is_chart(path)))?;
    }

    let input = match (&cluster, &args.helm, &range, args.paths.as_slice()) {
        (Some(cluster), Some(release), _, [chart]) => {
            let chart = &chart.to_string_lossy();
            let planned = Request { release, chart, flags: &renderer.flags, limit: renderer.limit }.plan()?;
            let old = live::of_release(cluster, &planned.upgrade, &planned.new)?;
            installer = Installer::Helm(planned.upgrade);
            Input::Bundles(old, planned.new)
        }
        (_, Some(_), _, paths) => bail!("--helm RELEASE takes one chart, and got {}", paths.len()),
        (Some(cluster), None, _, paths) => {
            let new = renderer.bundle(paths, Side::New)?;
            let mut old = live::counterparts(cluster, &new)?;
            if matches!(installer, Installer::Inferred) && new.chart().is_some() {
                live::add_left_out(cluster, &new, &mut old)?;
            }
            Input::Bundles(old, new)
        }
        (None, None, Some(range), paths) => {
            let everything = [".".into()];
            let (old, new) =
                compare::repositories(range, if paths.is_empty() { &everything } else { paths }, &renderer)?;
            renderer.require_chart(
                old.bundles.values().chain(new.bundles.values()).any(|bundle| bundle.chart().is_some()),
            )?;
            Input::Revisions(old, new)
        }
        (None, None, None, [old, new]) => {
            let (old, new) = renderer.both(old, new)?;
            Input::Bundles(old, new)
        }
        (None, None, None, paths) => bail!(
            "expected two paths, OLD and NEW, and got {}; each may be a folder, and --git or --cluster can stand for OLD",
            paths.len()
        ),
    };

    if let (Some(cluster), Input::Bundles(_, new)) = (&cluster, &input) {
        args.config.follow(cluster, new, &mut settings);
    }
    let store: Option<&mut dyn ObjectStore> = match (&mut objects, &mut cluster) {
        (Some(dump), _) => Some(dump),
        (None, Some(cluster)) => Some(cluster),
        (None, None) => None,
    };
    let mut store = store.map(|store| OnThreads { store, threads });
    let stored = store.as_mut().map_or(Stored::Unknown, |store| Stored::Store(store));
    let knows_objects = !matches!(stored, Stored::Unknown);
    ensure!(knows_objects || !args.affected_only, "--affected-only needs the objects: add --cluster or --objects");
    let mut review = match &input {
        Input::Bundles(old, new) => check_on(Threads(threads), &installer, old, new, stored, &settings)?,
        Input::Revisions(old, new) => check_repository_on(Threads(threads), &installer, old, new, stored, &settings)?,
    };
    objects.iter().try_for_each(|dump| review.account_for(&dump.kinds))?;
    if let Some(file) = &args.write_waivers {
        waivers::write(file, &review.report, settings_file.as_ref(), settings.now)?;
    }
    if args.affected_only {
        review.keep_affected_only();
    }
    let revisions = range.iter().flat_map(|range| range.new.into_iter().chain([range.old])).collect();
    let context = ReportContext { cluster: cluster.as_ref(), revisions, objects_given: objects.is_some() };
    let status = args.output.report(&review, &context);
    // The process ends now, and freeing a large release value by value would only delay that.
    drop(review);
    std::mem::forget(input);
    status
}
