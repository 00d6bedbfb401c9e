//! Finds the charts, kustomizations and plain files that hold the CRDs of one revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use crd_guard_input::{Bundle, Origin};

use crate::input::files;
use crate::input::helm::chart::{self, CHART_FILE};
use crate::input::kustomize::{self, Inputs};
use crate::input::render::{Renderer, Side};

/// One path of the command line, at one revision.
pub struct Tree<'a> {
    /// The folder nearest to the path, as the user names it.
    pub folder: &'a Path,
    /// Where that folder is on disk at this revision.
    pub root: PathBuf,
    /// The path and the files below it, from that folder.
    pub path: &'a Path,
    pub files: Vec<PathBuf>,
    /// None for the working tree.
    pub revision: Option<&'a str>,
    pub side: Side,
}

pub type Found = Vec<(Origin, Result<Bundle>)>;

/// Marks the failure of a chart that could have a CRD only from a dependency.
#[derive(Debug, thiserror::Error)]
#[error("cannot look for CRDs in a chart's dependencies")]
pub struct NamesNoCrd;

/// Whether a file makes its folder a chart or a kustomization.
pub fn is_marker(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name == CHART_FILE || kustomize::FILES.iter().any(|marker| name == *marker))
}

impl Tree<'_> {
    /// `earlier` is what the earlier revision gave.
    pub fn read(&self, renderer: &Renderer, earlier: &Found) -> Found {
        let on_disk = self.root.join(self.path);
        if self.files.is_empty() {
            return Found::new();
        }
        if renderer.renders(&on_disk) && (renderer.command.is_some() || !self.is_whole_folder_with_others()) {
            return vec![self.render(renderer, self.path)];
        }
        let mut found = Found::new();
        let mut plain: Vec<_> = self.files.iter().map(PathBuf::as_path).collect();
        if !renderer.is_off {
            for chart in self.charts() {
                found.push(self.read_chart(renderer, chart));
                plain.retain(|file| !file.starts_with(chart));
            }
            for (folder, inputs) in self.kustomizations(&plain, earlier) {
                let built = self.render(renderer, folder);
                // If it does not build, its files are still the best that is known of it.
                if built.1.is_ok() {
                    plain.retain(|file| {
                        !self.root.join(file).canonicalize().is_ok_and(|file| inputs.files.contains(&file))
                    });
                }
                found.push(built);
            }
        }
        let is_wanted = |file: &&Path| *file == self.path || files::looks_like_manifest(file);
        found.extend(plain.into_iter().filter(is_wanted).filter_map(|file| self.read_file(file)));
        found
    }

    /// A kustomization at the top of a repository seldom covers all of it.
    fn is_whole_folder_with_others(&self) -> bool {
        self.folder == "." && self.path == "" && !chart::is_chart(&self.root)
    }

    fn shown(&self, path: &Path) -> String {
        let path = if path == "" { self.folder.to_owned() } else { self.folder.join(path) };
        files::name_of(&path.components().collect::<PathBuf>())
    }

    fn name(&self, path: &Path) -> String {
        self.revision.map_or_else(|| self.shown(path), |revision| format!("{revision}:{}", self.shown(path)))
    }

    fn render(&self, renderer: &Renderer, path: &Path) -> (Origin, Result<Bundle>) {
        (Origin::Rendered(self.shown(path)), renderer.render(&self.root.join(path), &self.name(path), self.side))
    }

    fn read_file(&self, file: &Path) -> Option<(Origin, Result<Bundle>)> {
        let (on_disk, name, is_named) = (self.root.join(file), self.name(file), file == self.path);
        let bundle = if !on_disk.is_file() {
            Err(anyhow!("{name}: a link that leads to no file of the revision"))
        } else if is_named || files::mentions_crd(&on_disk) {
            let mut bundle = Bundle::default();
            files::read_as(&on_disk, &name)
                .and_then(|source| Ok(if is_named { bundle.add(&source) } else { bundle.add_found(&source) }?))
                .map(|()| bundle)
        } else {
            Ok(Bundle::default())
        };
        (is_named || on_disk.is_file()).then(|| (Origin::File(self.shown(file)), bundle))
    }

    /// Without their subcharts.
    fn charts(&self) -> Vec<&Path> {
        let all = BTreeSet::from_iter(
            self.files.iter().filter(|file| file.ends_with(CHART_FILE)).filter_map(|file| file.parent()),
        );
        all.iter().copied().filter(|chart| !chart.ancestors().skip(1).any(|above| all.contains(above))).collect()
    }

    /// It is rendered only if it may hold a CRD.
    fn read_chart(&self, renderer: &Renderer, chart: &Path) -> (Origin, Result<Bundle>) {
        let own = || self.files.iter().filter(|file| file.starts_with(chart)).map(|file| self.root.join(file));
        if own().any(|file| files::mentions_crd(&file)) {
            return self.render(renderer, chart);
        }
        let description = files::read(&self.root.join(chart).join(CHART_FILE));
        let has_dependencies = description.is_ok_and(|source| source.text().contains("dependencies:"));
        // Helm follows a link to a folder.
        let is_opaque = |file: PathBuf| file.is_dir() || files::is_packaged_chart(&file.to_string_lossy());
        if own().any(is_opaque) || has_dependencies {
            let (origin, bundle) = self.render(renderer, chart);
            return (origin, bundle.context(NamesNoCrd));
        }
        (Origin::Rendered(self.shown(chart)), Ok(Bundle::empty_chart(&self.shown(chart))))
    }

    /// The outermost of those that list or patch a CRD. One that would fetch from the network is built only if named.
    fn kustomizations<'f>(&self, files: &[&'f Path], earlier: &Found) -> Vec<(&'f Path, Inputs)> {
        let folders = BTreeSet::from_iter(files.iter().filter(|file| is_marker(file)).filter_map(|file| file.parent()));
        let mut all = Vec::from_iter(folders.into_iter().map(|folder| (folder, Inputs::of(&self.root.join(folder)))));
        all.retain(|(folder, inputs)| {
            // It may have lost its last CRD.
            let was_built = earlier.iter().any(|(origin, _)| *origin == Origin::Rendered(self.shown(folder)));
            let has_crds = || inputs.touches_crds && inputs.files.iter().any(|file| files::defines_crd(file));
            !inputs.is_remote && (was_built || has_crds())
        });
        let inner = BTreeSet::from_iter(all.iter().flat_map(|(_, inputs)| &inputs.folders).cloned());
        all.retain(|(folder, _)| !self.root.join(folder).canonicalize().is_ok_and(|folder| inner.contains(&folder)));
        all
    }
}
