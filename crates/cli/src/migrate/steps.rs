//! Takes one CRD through the steps, and says how each went.

use std::path::Path;
use std::time::Duration;

use anyhow::Context as _;
use crd_guard_core::quote;
use k8s_openapi::jiff::Timestamp;

use super::advice::Advice;
use super::backup::Backup;
use super::definition::Definition;
use super::plan::Plan;
use super::rewrite::{self, Halt, MOST_FAILURES, Rewrite};
use super::tally::objects;
use super::trim::{self, Trim};
use super::{Args, Ending, check, say};
use crate::cluster::{ApiError, Cluster, ObjectName, Resource};

const CRD_CHANGED: &str = "the CRD changed after it was checked";

struct Migration<'a> {
    cluster: &'a Cluster,
    args: &'a Args,
    crd: &'a Definition<'a>,
    advice: Advice<'a>,
}

pub fn run(cluster: &Cluster, name: &str, args: &Args) -> anyhow::Result<Ending> {
    let (object, shown) = (ObjectName::cluster_scoped(name), quote::text(name));
    let reply = match cluster.wait(cluster.api().send(Resource::crds().get(&object))) {
        Err(error) if error.is_missing(&object) => {
            anyhow::bail!("{cluster} has no CRD named {shown}; give the full name, such as widgets.example.com")
        }
        answer => answer.with_context(|| format!("cannot read CRD {shown} from {cluster}"))?,
    };
    let crd = &Definition::parse(&reply.body).with_context(|| shown.clone())?;
    let (stored, storage) = (quote::text(&crd.stored_versions().join(", ")), &crd.storage.name);
    say(format_args!("{shown} in {cluster}\nStorage version: {storage}. Stored versions: [{stored}]."));

    let migration =
        Migration { cluster, args, crd, advice: Advice::new(name, args.cluster.as_flags(), &args.backup_dir) };
    if let Some(obstacle) = migration.obstacle() {
        return Ok(stop_untouched(&obstacle));
    }
    if args.apply {
        migration.settle(reply.date());
    }
    migration.check_and_apply()
}

impl Migration<'_> {
    fn obstacle(&self) -> Option<String> {
        let storage = &self.crd.storage;
        if self.crd.metadata.deletion_timestamp.is_some() {
            let advice = "If its deletion is stuck, whatever makes its objects readable lets the deletion finish.";
            return Some(format!("The CRD is being deleted, and its objects with it.\n{advice}"));
        }
        (!storage.served).then(|| {
            let (name, serve) = (&storage.name, self.advice.serve(&storage.name, storage.index));
            format!(
                "The storage version {name} is not served, and a write through another version would prune by that \
                 one's schema too.\nServe it until the migration is done:\n  {serve}"
            )
        })
    }

    /// Each API server learns of a new storage version by itself, and until then goes on storing the old one.
    fn settle(&self, now: Option<Timestamp>) {
        let age = now.zip(self.crd.spec_changed_at()).and_then(|(now, then)| now.duration_since(then).try_into().ok());
        // Both times are rounded down to a second.
        let age = age.unwrap_or(Duration::ZERO).saturating_sub(Duration::from_secs(1));
        let pause = Duration::from_secs(self.args.settle.into()).saturating_sub(age);
        if !pause.is_zero() {
            say(format_args!("Waiting {} s for every API server to learn of the CRD's last change.", pause.as_secs()));
            std::thread::sleep(pause);
        }
    }

    fn check_and_apply(&self) -> anyhow::Result<Ending> {
        let Self { cluster, args, crd, ref advice } = *self;
        let mut backup = args.apply.then(|| Backup::begin(&args.backup_dir, crd.name())).transpose()?;
        let survey = match check::run(cluster, crd, args, backup.as_mut()) {
            Ok(survey) => survey,
            Err(error) => {
                let lost_version = error.downcast_ref().and_then(ApiError::unreadable_version);
                return match lost_version.filter(|version| crd.version(version).is_none()) {
                    Some(version) => Ok(stop_untouched(&advice.recovery(version, crd))),
                    None => Err(error),
                };
            }
        };

        let plan = Plan { crd, survey: &survey, advice };
        if plan.is_empty() {
            say(format_args!("Checked {}: there is nothing to migrate.", objects(survey.objects)));
            return Ok(Ending::Done);
        }
        say(plan.findings());
        if !survey.is_safe() && !args.allow_data_loss {
            let insist = advice.migrate("--apply --allow-data-loss");
            return Ok(stop_untouched(&format!("To accept all of the above instead:\n  {insist}")));
        }
        let Some(backup) = backup else {
            let go_ahead = advice.migrate(if survey.is_safe() { "--apply" } else { "--apply --allow-data-loss" });
            let steps = plan.steps(&args.backup_dir);
            say(format_args!("{steps}\nNothing was changed. To go ahead:\n  {go_ahead}"));
            return Ok(Ending::Done);
        };

        let mut folder = None;
        if survey.to_rewrite > 0 {
            let folder = folder.insert(backup.finish()?);
            say(format_args!("Backed up to {}", quote::text(&folder.to_string_lossy())));
        }
        // Even with no objects at the check, the list is read again: some may have been created since.
        let rewrite = rewrite::run(cluster, crd, args);
        self.report(&rewrite, folder.as_deref());
        let reason = match rewrite.halt {
            None if rewrite.failed == 0 => return self.finish(),
            None => format!("{} failed", objects(rewrite.failed)),
            Some(Halt::CrdChanged) => CRD_CHANGED.to_owned(),
            Some(Halt::TooManyFailures) => format!("{MOST_FAILURES} objects failed, so the rest were not tried"),
            Some(Halt::Error(error)) => error.to_string(),
            Some(Halt::Altered) => {
                say("Stopped: a write did not keep what its object held. status.storedVersions was not trimmed.");
                say("Find the cause before you run this again, or the next objects will lose the same.");
                return Ok(Ending::Stopped);
            }
        };
        Ok(self.stop_midway(&reason))
    }

    fn report(&self, rewrite: &Rewrite, backup: Option<&Path>) {
        let Rewrite { rewritten, already_current, deleted, failed, failures, altered, .. } = rewrite;
        let rest = [(already_current, "already current"), (deleted, "deleted meanwhile"), (failed, "failed")];
        let rest = rest.iter().filter(|(count, _)| **count > 0).map(|(count, what)| format!(", {count} {what}"));
        say(format_args!("Rewrote {} as {}{}.", objects(*rewritten), self.crd.storage.name, String::from_iter(rest)));
        if !failures.is_empty() {
            say(format_args!("\nCould not be rewritten:\n{failures}"));
        }
        if !altered.is_empty() {
            say(format_args!("\nLost or changed by the server during the rewrite:\n{altered}"));
            if let Some(backup) = backup {
                let restore = self.advice.restore(backup, self.crd);
                say(format_args!(
                    "This puts every object back as it was backed up, undoing later edits too:\n{restore}\n"
                ));
            }
        }
    }

    fn finish(&self) -> anyhow::Result<Ending> {
        let Trim::Done { warnings } = trim::run(self.cluster, self.crd)? else {
            return Ok(self.stop_midway(CRD_CHANGED));
        };
        warnings.iter().for_each(|warning| say(format_args!("Warning: {}", quote::text(warning))));
        let storage = &self.crd.storage.name;
        say(format_args!("Done: status.storedVersions is [{storage}]."));

        let versions = self.crd.other_versions.iter().map(|version| version.name.as_str());
        let retired = versions.filter(|version| self.crd.retires(version)).collect::<Vec<_>>().join(", ");
        if !retired.is_empty() {
            say(format_args!(
                "{retired} can be removed from the CRD once every client uses {storage}. If one writes through {retired} \
                 until then, run this again first."
            ));
        }
        Ok(Ending::Done)
    }

    fn stop_midway(&self, reason: &str) -> Ending {
        let again = self.advice.migrate("--apply");
        say(format_args!(
            "Stopped: {reason}. status.storedVersions was not trimmed. It is safe to run again:\n  {again}"
        ));
        Ending::Stopped
    }
}

fn stop_untouched(explanation: &str) -> Ending {
    say(format_args!("{explanation}\n\nStopped. Nothing was changed."));
    Ending::Stopped
}
