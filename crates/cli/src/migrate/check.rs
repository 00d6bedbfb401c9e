//! The first step: reads every object through every version that may show more of it, and changes nothing.

use anyhow::Context as _;
use futures::{StreamExt as _, stream};
use serde_json::json;

use super::backup::{Backup, Part};
use super::content::{self, Paths};
use super::definition::{Definition, Version};
use super::object::Object;
use super::survey::{Concern, Survey};
use super::{Args, admission, hidden};
use crate::cluster::{ApiError, Cluster, Progress, Resource, Write};

struct Check<'a, 'b> {
    cluster: &'a Cluster,
    crd: &'a Definition<'a>,
    concurrency: usize,
    survey: Survey<'a>,
    backup: Option<&'b mut Backup>,
}

/// An object beside the text that it was read from.
type Listed<'a> = (Object, &'a str);

/// The backup is filled on the way, so it holds exactly what was checked.
pub fn run<'a>(
    cluster: &'a Cluster,
    crd: &'a Definition<'a>,
    args: &Args,
    backup: Option<&mut Backup>,
) -> anyhow::Result<Survey<'a>> {
    let mut check =
        Check { cluster, crd, concurrency: args.concurrency.into(), survey: Survey::new(crd, args.names), backup };
    check.save(Part::Crd, crd.json)?;
    check.storage_version(args.apply && admission::may_mutate(cluster, crd))?;
    if check.survey.objects > 0 {
        // `storedVersions` may have been trimmed by hand, so it is trusted only to spare a webhook needless calls.
        let may_be_stored = |version| crd.is_stored(version) || !crd.needs_trim() || !crd.converts_by_webhook();
        for version in crd.other_versions.iter().filter(|version| version.served && may_be_stored(version)) {
            check.other_version(version)?;
        }
        check.survey.blind_spots = hidden::blind_spots(crd);
    }
    Ok(check.survey)
}

impl Check<'_, '_> {
    fn storage_version(&mut self, rehearse_admission: bool) -> anyhow::Result<()> {
        let crd = self.crd;
        self.read(&crd.storage, |check, resource, page| {
            let mut to_rewrite = Vec::new();
            for (object, json) in page {
                check.save(if object.is_being_deleted { Part::BeingDeleted } else { Part::Objects }, json)?;
                if check.survey.take_in(&object) && rehearse_admission {
                    to_rewrite.push((object, json));
                }
            }
            for ((object, _), outcome) in to_rewrite.iter().zip(check.rehearse(resource, &to_rewrite)) {
                // A refusal loses nothing, and the real write will report it.
                check.survey.note(Concern::ChangedByAdmission, &object.name, outcome.unwrap_or_default());
            }
            Ok(())
        })
    }

    fn other_version(&mut self, version: &Version) -> anyhow::Result<()> {
        let crd = self.crd;
        self.read(version, |check, resource, page| {
            let at_risk: Vec<bool> = if crd.converts_by_webhook() {
                let outcomes = page.iter().zip(check.rehearse(resource, &page));
                outcomes.map(|((object, _), outcome)| check.note_round_trip(object, version, outcome)).collect()
            } else {
                page.iter().map(|(object, _)| check.survey.take_in_unconverted(object, &version.name)).collect()
            };
            let mut losers = page.iter().zip(at_risk).filter(|(_, at_risk)| *at_risk);
            losers.try_for_each(|((_, json), _)| check.save(Part::AsVersion(&version.name), json))
        })
    }

    fn note_round_trip(&mut self, object: &Object, version: &Version, outcome: Result<Paths, ApiError>) -> bool {
        let from = version.name.clone();
        match outcome {
            Ok(lost) => self.survey.note(Concern::LostInConversion { from }, &object.name, lost),
            Err(error) => {
                self.survey.note(Concern::ConversionUntested { from }, &object.name, [error.to_string()].into())
            }
        }
    }

    /// What an empty write through this version would not keep of each object. For a dry run the server does all but
    /// the saving: it runs admission, converts to the storage version, and converts back for its answer.
    fn rehearse(&self, resource: &Resource, objects: &[Listed]) -> Vec<Result<Paths, ApiError>> {
        let rehearsals = stream::iter(objects).map(|(object, _)| async {
            let patch = json!({"metadata": {"resourceVersion": object.resource_version}});
            match self.cluster.api().send(resource.merge_patch(&object.name, &patch, Write::DryRun)).await {
                Ok(reply) => Ok(content::not_kept(&object.content, &Object::parse(&reply.body)?.content)),
                // Someone else's write has just done all that ours would.
                Err(error) if error.is_conflict(&object.name) || error.is_missing(&object.name) => Ok(Paths::new()),
                Err(error) => Err(error),
            }
        });
        self.cluster.wait(rehearsals.buffered(self.concurrency).collect())
    }

    fn read(
        &mut self,
        version: &Version,
        mut take: impl FnMut(&mut Self, &Resource, Vec<Listed>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let resource = self.crd.resource(version);
        let progress = Progress::new(format!("Checking {resource}"));
        for page in self.cluster.pages(&resource) {
            let failure = || format!("cannot list {resource}");
            let page = page.with_context(failure)?;
            progress.begin(&page);
            let listed = page.items.iter().map(|item| Ok((Object::parse(item.get())?, item.get())));
            take(self, &resource, listed.collect::<Result<_, ApiError>>().with_context(failure)?)?;
            page.items.iter().for_each(|_| progress.step());
        }
        Ok(())
    }

    fn save(&mut self, part: Part, json: &str) -> anyhow::Result<()> {
        self.backup.as_mut().map_or(Ok(()), |backup| backup.add(part, json))
    }
}
