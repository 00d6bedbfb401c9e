//! Goes through one list, and counts the answers.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::OBJECT_STEPS;
use crd_guard_model::budget::Undecided;
use crd_guard_model::crd::Crd;
use serde_json::Value;

use super::counts::{Counts, Outcome};
use super::field_filter::FieldFilter;
use super::question::Question;
use super::store::{ListQuery, Objects};
use crate::change::Mode;
use crate::detail::ObjectsUnchecked;

pub struct Scan<'s> {
    pub crd: &'s Crd<'s>,
    pub mode: Mode,
    pub context: &'s Context,
}

impl Scan<'_> {
    /// Puts `questions` to every object of one list. What was counted before an error still stands.
    pub fn run(
        &self,
        objects: &mut Objects,
        view: &str,
        questions: &[Question],
        all_counts: &mut [Option<Counts>],
    ) -> Result<(), ObjectsUnchecked> {
        let filter = FieldFilter::for_questions(questions);
        let asked: Vec<usize> = questions.iter().flat_map(Question::findings).collect();
        let mut found: BTreeMap<usize, Counts> = BTreeMap::new();
        let (mut checked, mut seen, mut stopped) = (0, 0, None);
        let mut visit = |text: &str| {
            seen += 1;
            if stopped.is_none() {
                let mut examine = || self.examine(text, &filter, questions, &mut found);
                let budget = &self.context.budget;
                stopped = if self.mode == Mode::Review { budget.apart(OBJECT_STEPS, examine) } else { examine() }.err();
                checked += usize::from(stopped.is_none());
            }
            // Kubewarden's list is in memory already, so counting the rest is free.
            if stopped.is_some() && self.mode == Mode::Review {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let spec = &self.crd.spec;
        let query = ListQuery { group: &spec.group, version: view, kind: &spec.names.kind, plural: &spec.names.plural };
        let listed = match objects {
            Objects::Store(store) => store.list(&query, &mut visit).map_err(ObjectsUnchecked::ListFailed),
            Objects::Given(texts) => {
                let _ = texts.iter().try_for_each(|text| visit(text));
                Ok(())
            }
            Objects::Unknown => Ok(()),
        };
        let of = (self.mode == Mode::Admission).then_some(seen);
        let result =
            listed.and(stopped.map_or(Ok(()), |reason| Err(ObjectsUnchecked::Stopped { checked, of, reason })));
        for index in asked {
            if let Some(slot) = all_counts.get_mut(index) {
                *slot = Some(found.remove(&index).unwrap_or_default().out_of(checked, result.is_ok()));
            }
        }
        result
    }

    fn examine(
        &self,
        text: &str,
        filter: &FieldFilter,
        questions: &[Question],
        found: &mut BTreeMap<usize, Counts>,
    ) -> Result<(), Undecided> {
        let object = filter.read(text, &self.context.budget)?;
        let text_at = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let view = text_at("/apiVersion").rsplit('/').next().unwrap_or_default();
        let mut outcomes = Vec::new();
        for question in questions {
            match question {
                Question::Exists(index) => outcomes.push((*index, Outcome::Harmed)),
                Question::ManagedThrough(index, api_version) => {
                    let entries = object.pointer("/metadata/managedFields").and_then(Value::as_array);
                    let names_it = |entry: &Value| entry.get("apiVersion").and_then(Value::as_str) == Some(api_version);
                    outcomes.extend(match entries {
                        Some(entries) => entries.iter().any(names_it).then_some((*index, Outcome::Harmed)),
                        None => Some((*index, Outcome::Unmanaged)),
                    });
                }
                Question::Survives(check) if self.crd.converts_by_webhook() && view != check.from => {
                    outcomes.extend(question.findings().into_iter().map(|index| (index, Outcome::Unconverted)));
                }
                Question::Survives(check) => outcomes.extend(check.run(&object, view, self.context)?),
            }
        }
        self.context.budget.spend(16 * outcomes.len() as u64)?;
        for (index, outcome) in outcomes {
            found.entry(index).or_default().add(text_at("/metadata/namespace"), text_at("/metadata/name"), outcome);
        }
        Ok(())
    }
}
