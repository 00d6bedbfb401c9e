//! Writes every object back, so that the server stores it in the storage version.

use std::cell::Cell;
use std::future::ready;
use std::time::Duration;

use futures::{StreamExt as _, stream};
use serde_json::{Value, json};

use super::content::{self, Paths};
use super::definition::Definition;
use super::object::Object;
use super::ownership::{self, Handover};
use super::tally::Tally;
use super::{Args, trim};
use crate::cluster::{Api, ApiError, Cluster, Progress, Resource, Write};

/// With this many, the cause is not in the objects.
pub const MOST_FAILURES: u64 = 100;
const MOST_WRITES_PER_OBJECT: u32 = 30;
const PAUSE_PER_CONFLICT: Duration = Duration::from_millis(10);

pub struct Rewrite {
    pub rewritten: u64,
    pub already_current: u64,
    pub deleted: u64,
    pub failed: u64,
    pub failures: Tally,
    /// What a write did not keep.
    pub altered: Tally,
    /// Why the objects were not gone through to the end.
    pub halt: Option<Halt>,
}

pub enum Halt {
    CrdChanged,
    Altered,
    TooManyFailures,
    Error(ApiError),
}

enum Outcome {
    Rewritten { not_kept: Paths },
    AlreadyCurrent,
    Deleted,
}

pub fn run(cluster: &Cluster, crd: &Definition, args: &Args) -> Rewrite {
    let (failures, altered) = (Tally::new(args.names), Tally::new(args.names));
    let mut rewrite =
        Rewrite { rewritten: 0, already_current: 0, deleted: 0, failed: 0, failures, altered, halt: None };
    if let Err(error) = rewrite.all(cluster, crd, args) {
        rewrite.halt = Some(Halt::Error(error));
    }
    rewrite
}

impl Rewrite {
    fn all(&mut self, cluster: &Cluster, crd: &Definition, args: &Args) -> Result<(), ApiError> {
        let resource = crd.resource(&crd.storage);
        let progress = Progress::new(format!("Rewriting {resource}"));
        for page in cluster.pages(&resource) {
            // What was checked holds only for the spec that it was checked against.
            if !trim::spec_is_unchanged(cluster, crd)? {
                self.halt = Some(Halt::CrdChanged);
                break;
            }
            let page = page?;
            progress.begin(&page);
            let objects: Vec<Object> =
                page.items.iter().map(|item| Object::parse(item.get())).collect::<Result<_, _>>()?;

            // Writes that are under way at a halt are awaited, so that none goes unreported.
            let halted = Cell::new(false);
            let writes = stream::iter(objects).take_while(|_| ready(!halted.get())).map(|object| async {
                let name = object.name.clone();
                (name, one(cluster.api(), &resource, crd, object).await)
            });
            cluster.wait(writes.buffer_unordered(args.concurrency.into()).for_each(|(name, outcome)| {
                match outcome {
                    Ok(Outcome::Rewritten { not_kept }) => {
                        self.rewritten += 1;
                        self.altered.add(&name, not_kept);
                    }
                    Ok(Outcome::AlreadyCurrent) => self.already_current += 1,
                    Ok(Outcome::Deleted) => self.deleted += 1,
                    Err(error) => {
                        self.failed += 1;
                        // Without its name, one cause reads the same for every object.
                        self.failures.add(&name, [error.to_string().replace(&format!(" \"{}\"", name.name), "")]);
                    }
                }
                if !self.altered.is_empty() && !args.allow_data_loss {
                    self.halt = Some(Halt::Altered);
                } else if self.failed >= MOST_FAILURES {
                    self.halt = Some(Halt::TooManyFailures);
                }
                halted.set(self.halt.is_some());
                progress.step();
                ready(())
            }));
            if self.halt.is_some() {
                break;
            }
        }
        Ok(())
    }
}

/// The patch never carries the object's content: the server applies it to whatever is stored at that moment.
async fn one(api: &Api, resource: &Resource, crd: &Definition<'_>, mut object: Object) -> Result<Outcome, ApiError> {
    let mut handover = ownership::hand_over(&object.managed_fields, crd);
    if !ownership::needs_write(handover.as_ref(), crd) {
        return Ok(Outcome::AlreadyCurrent);
    }
    let listed_version = object.resource_version.clone();
    let mut not_kept = Paths::new();
    let mut conflicts = 0;
    for _ in 0..MOST_WRITES_PER_OBJECT {
        // The precondition also makes the answer comparable. An object that is edited without pause goes without it.
        let is_conditional = handover.is_some() || conflicts == 0;
        let patch = if is_conditional { conditional_patch(&object, handover.as_ref()) } else { json!({}) };
        let (answer, was_written) = match api.send(resource.merge_patch(&object.name, &patch, Write::Persist)).await {
            Err(error) if error.is_conflict(&object.name) => {
                tokio::time::sleep(PAUSE_PER_CONFLICT * conflicts).await;
                conflicts += 1;
                (api.send(resource.get(&object.name)).await, false)
            }
            answer => (answer, true),
        };
        let now = match answer {
            Err(error) if error.is_missing(&object.name) => return Ok(Outcome::Deleted),
            answer => Object::parse(&answer?.body)?,
        };
        if was_written && is_conditional {
            not_kept.extend(content::not_kept(&object.content, &now.content));
            let entries = handover.as_ref().map_or(&object.managed_fields, |handover| &handover.entries);
            if now.managed_fields.is_empty() && !entries.is_empty() {
                not_kept.insert(".metadata.managedFields".to_owned());
            }
        }
        object = now;
        handover = ownership::hand_over(&object.managed_fields, crd);
        if was_written && handover.is_none() {
            // The server does not save a write that leaves the stored bytes as they are.
            let is_untouched = object.resource_version == listed_version && not_kept.is_empty();
            return Ok(if is_untouched { Outcome::AlreadyCurrent } else { Outcome::Rewritten { not_kept } });
        }
    }
    let cause =
        format!("it was edited, or its managedFields were put back, during each of {MOST_WRITES_PER_OBJECT} tries");
    Err(ApiError::Other(cause))
}

fn conditional_patch(object: &Object, handover: Option<&Handover>) -> Value {
    let resource_version = &object.resource_version;
    let Some(Handover { entries, .. }) = handover else {
        return json!({"metadata": {"resourceVersion": resource_version}});
    };
    // To the server an empty list means "leave them", and one empty entry means "none".
    let entries = if entries.is_empty() { json!([{}]) } else { json!(entries) };
    json!({"metadata": {"resourceVersion": resource_version, "managedFields": entries}})
}
