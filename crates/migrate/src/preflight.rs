//! The first step: reads every object through every version that may show more of it, and changes nothing.

use anyhow::Context as _;
use crd_guard_cluster::{ApiError, Cluster, Resource, WriteMode};
use futures::{StreamExt as _, stream};
use serde_json::json;

use crate::backup::{Backup, Part};
use crate::live_crd::{LiveCrd, Version};
use crate::object::Object;
use crate::object_diff::{self, Paths};
use crate::options::Options;
use crate::preflight_report::{Concern, PreflightReport};
use crate::{admission, hidden_data};

struct Preflight<'a, 'b> {
    cluster: &'a Cluster,
    crd: &'a LiveCrd<'a>,
    concurrency: usize,
    report: PreflightReport<'a>,
    backup: Option<&'b mut Backup>,
}

/// An object beside the text that it was read from.
type ListedObject<'a> = (Object, &'a str);

/// The backup is filled on the way, so it holds exactly what was checked.
pub fn run<'a>(
    cluster: &'a Cluster,
    crd: &'a LiveCrd<'a>,
    options: &Options,
    backup: Option<&mut Backup>,
) -> anyhow::Result<PreflightReport<'a>> {
    let mut preflight = Preflight {
        cluster,
        crd,
        concurrency: options.concurrency,
        report: PreflightReport::new(crd, options.max_names),
        backup,
    };
    preflight.save(Part::Crd, crd.json)?;
    preflight.storage_version(options.apply && admission::may_mutate(cluster, crd))?;
    if preflight.report.objects > 0 {
        // `storedVersions` may have been trimmed by hand, so it is trusted only to spare a webhook needless calls.
        let may_be_stored = |version| crd.is_stored(version) || !crd.needs_trim() || !crd.converts_by_webhook();
        for version in crd.other_versions.iter().filter(|version| version.served && may_be_stored(version)) {
            preflight.other_version(version)?;
        }
        preflight.report.unserved_versions = hidden_data::unserved_versions(crd);
    }
    Ok(preflight.report)
}

impl Preflight<'_, '_> {
    fn storage_version(&mut self, test_admission: bool) -> anyhow::Result<()> {
        let crd = self.crd;
        self.read(&crd.storage, |preflight, resource, page| {
            let mut to_rewrite = Vec::new();
            for (object, json) in page {
                preflight.save(if object.is_being_deleted { Part::BeingDeleted } else { Part::Objects }, json)?;
                if preflight.report.add_object(&object) && test_admission {
                    to_rewrite.push((object, json));
                }
            }
            for ((object, _), outcome) in to_rewrite.iter().zip(preflight.dry_run(resource, &to_rewrite)) {
                // A refusal loses nothing, and the real write will report it.
                preflight.report.note(Concern::ChangedByAdmission, &object.name, outcome.unwrap_or_default());
            }
            Ok(())
        })
    }

    fn other_version(&mut self, version: &Version) -> anyhow::Result<()> {
        let crd = self.crd;
        self.read(version, |preflight, resource, page| {
            let at_risk: Vec<bool> = if crd.converts_by_webhook() {
                let outcomes = page.iter().zip(preflight.dry_run(resource, &page));
                outcomes.map(|((object, _), outcome)| preflight.note_round_trip(object, version, outcome)).collect()
            } else {
                page.iter().map(|(object, _)| preflight.report.add_unconverted(object, &version.name)).collect()
            };
            let mut shown = page.iter().zip(at_risk).filter(|(_, at_risk)| *at_risk);
            shown.try_for_each(|((_, json), _)| preflight.save(Part::AsVersion(&version.name), json))
        })
    }

    fn note_round_trip(&mut self, object: &Object, version: &Version, outcome: Result<Paths, ApiError>) -> bool {
        let from = version.name.clone();
        match outcome {
            Ok(lost) => self.report.note(Concern::LostInConversion { from }, &object.name, lost),
            Err(error) => {
                self.report.note(Concern::ConversionUntested { from }, &object.name, [error.to_string()].into())
            }
        }
    }

    /// What an empty write through this version would not keep of each object. For a dry run the server does all but
    /// the saving: it runs admission, converts to the storage version, and converts back for its answer.
    fn dry_run(&self, resource: &Resource, objects: &[ListedObject]) -> Vec<Result<Paths, ApiError>> {
        let dry_runs = stream::iter(objects).map(|(object, _)| async {
            let patch = json!({"metadata": {"resourceVersion": object.resource_version}});
            match self.cluster.send_async(resource.merge_patch(&object.name, &patch, WriteMode::DryRun)).await {
                Ok(reply) => Ok(object_diff::lost_or_changed(&object.content, &Object::parse(&reply.body)?.content)),
                // Someone else's write has just done all that ours would.
                Err(error) if error.is_conflict(&object.name) || error.is_missing(&object.name) => Ok(Paths::new()),
                Err(error) => Err(error),
            }
        });
        self.cluster.block_on(dry_runs.buffered(self.concurrency).collect())
    }

    fn read(
        &mut self,
        version: &Version,
        mut take: impl FnMut(&mut Self, &Resource, Vec<ListedObject>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let resource = self.crd.resource(version);
        let progress = (self.cluster.start_progress)(format!("Checking {resource}"));
        for page in self.cluster.pages(&resource) {
            let failure = || format!("cannot list {resource}");
            let page = page.with_context(failure)?;
            progress.set_remaining(page.remaining);
            let listed = page.items.iter().map(|item| Ok((Object::parse(item.get())?, item.get())));
            take(self, &resource, listed.collect::<Result<_, ApiError>>().with_context(failure)?)?;
            progress.advance(page.items.len() as u64);
        }
        Ok(())
    }

    fn save(&mut self, part: Part, json: &str) -> anyhow::Result<()> {
        self.backup.as_mut().map_or(Ok(()), |backup| backup.add(part, json))
    }
}
