//! Goes through one list, and counts the answers.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde_json::Value;

use super::excerpt::Excerpt;
use super::probe::Probe;
use super::tally::{Outcome, Tally};
use super::{Inquiry, ListQuery, Objects};
use crate::budget::Undecided;
use crate::judge::Mode;
use crate::object::OBJECT_STEPS;
use crate::quote;

/// One thing to ask of every object. The numbers are indices of findings.
pub enum Question<'f, 'a> {
    Exists(usize),
    ManagedThrough(usize, String),
    Survives(Probe<'f, 'a>),
}

impl Inquiry<'_, '_> {
    /// Puts `questions` to every object of one list. What was counted before an error still stands.
    pub(super) fn survey(
        &self,
        objects: &mut Objects,
        view: &str,
        questions: &[Question],
        tallies: &mut [Option<Tally>],
    ) -> Result<(), String> {
        let excerpt = Excerpt::for_questions(questions);
        let asked: Vec<usize> = questions.iter().flat_map(Question::findings).collect();
        let mut found: BTreeMap<usize, Tally> = BTreeMap::new();
        let (mut checked, mut seen, mut stopped) = (0, 0, None);
        let mut visit = |text: &str| {
            seen += 1;
            if stopped.is_none() {
                let mut examine = || self.examine(text, &excerpt, questions, &mut found);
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
            Objects::Store(store) => store.list(&query, &mut visit).map_err(|reason| quote::brief(&reason, 600)),
            Objects::Given(texts) => {
                let _ = texts.iter().try_for_each(|text| visit(text));
                Ok(())
            }
            Objects::Unknown => Ok(()),
        };
        let result = listed.and(match stopped {
            None => Ok(()),
            Some(reason) if self.mode == Mode::Review => Err(format!("only {checked} were checked, as {reason}")),
            Some(reason) => {
                Err(format!("only {checked} of {seen} were checked, as {reason}; run `crd-guard check --cluster`"))
            }
        });
        for index in asked {
            if let Some(slot) = tallies.get_mut(index) {
                *slot = Some(found.remove(&index).unwrap_or_default().out_of(checked, result.is_ok()));
            }
        }
        result
    }

    fn examine(
        &self,
        text: &str,
        excerpt: &Excerpt,
        questions: &[Question],
        found: &mut BTreeMap<usize, Tally>,
    ) -> Result<(), Undecided> {
        let object = excerpt.read(text, &self.context.budget)?;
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
                Question::Survives(probe) if self.crd.converts_by_webhook() && view != probe.from => {
                    outcomes.extend(question.findings().into_iter().map(|index| (index, Outcome::Unconverted)));
                }
                Question::Survives(probe) => outcomes.extend(probe.run(&object, view, self.context)?),
            }
        }
        self.context.budget.spend(16 * outcomes.len() as u64)?;
        for (index, outcome) in outcomes {
            found.entry(index).or_default().add(text_at("/metadata/namespace"), text_at("/metadata/name"), outcome);
        }
        Ok(())
    }
}

impl Question<'_, '_> {
    pub fn findings(&self) -> Vec<usize> {
        match self {
            Self::Exists(index) | Self::ManagedThrough(index, _) => vec![*index],
            Self::Survives(probe) => probe.members.iter().map(|(index, _)| *index).collect(),
        }
    }
}
