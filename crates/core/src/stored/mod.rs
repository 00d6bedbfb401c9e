//! Judges a change against the objects that are really stored, one object at a time.

mod excerpt;
mod probe;
mod tally;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use excerpt::Excerpt;
use probe::Probe;
use serde_json::Value;
use tally::{Outcome, Tally};

use crate::budget::Undecided;
use crate::context::Context;
use crate::crd::Crd;
use crate::finding::{Detail, Finding};
use crate::judge::Mode;
use crate::object::OBJECT_STEPS;
use crate::rules::{Rule, Side, Update};
use crate::settings::Settings;
use crate::{levels, quote};

pub enum Objects<'a> {
    Unknown,
    /// The complete list for the CRD, as JSON texts.
    Given(&'a [&'a str]),
    /// Asked only if a finding needs it.
    Store(&'a mut dyn ObjectStore),
}

pub trait ObjectStore {
    /// Passes each object's JSON to `visit`, until that breaks. The error is shown to the user, so it should say
    /// what to change, and must hold no stored value.
    fn list(&mut self, query: &ListQuery, visit: &mut dyn FnMut(&str) -> ControlFlow<()>) -> Result<(), String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListQuery<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
    pub plural: &'a str,
}

pub(crate) struct Inquiry<'i, 'a> {
    /// The CRD that the objects are stored under.
    pub crd: &'a Crd<'a>,
    pub update: Option<&'i Update<'a>>,
    pub settings: &'i Settings,
    pub mode: Mode,
    pub context: &'i Context,
}

/// One thing to ask of every object. The numbers are indices of findings.
enum Question<'f, 'a> {
    Exists(usize),
    ManagedThrough(usize, String),
    Survives(Probe<'f, 'a>),
}

const STORED_OBJECTS: &str = "the stored objects";

impl<'a> Inquiry<'_, 'a> {
    /// Sets `affected` on `findings`, and returns the findings that only the objects reveal.
    pub fn run(&self, mut objects: Objects, findings: &mut Vec<Finding>) -> Vec<Finding> {
        if matches!(objects, Objects::Unknown) {
            return Vec::new();
        }
        let mut gaps = Vec::from_iter(self.unconvertible());
        if self.mode == Mode::Admission
            && !findings.iter().any(|finding| levels::hangs_on_objects(finding, self.settings))
        {
            return gaps;
        }
        let first_suspect = findings.len();
        findings.extend(self.managed_fields_suspects());

        let mut tallies: Vec<Option<Tally>> = findings.iter().map(|_| None).collect();
        let mut lists: BTreeMap<Result<&str, String>, Vec<Question>> = BTreeMap::new();
        for question in self.questions(findings, &mut gaps) {
            let view = if matches!(objects, Objects::Given(_)) { Ok("") } else { self.view(&question) };
            lists.entry(view).or_default().push(question);
        }
        for (view, questions) in lists {
            let is_decisive =
                |index: usize| findings.get(index).is_some_and(|found| levels::hangs_on_objects(found, self.settings));
            if self.mode == Mode::Review || questions.iter().flat_map(Question::findings).any(is_decisive) {
                let problem = view.and_then(|view| self.survey(&mut objects, view, &questions, &mut tallies));
                gaps.extend(problem.err().map(|reason| Finding::unchecked(STORED_OBJECTS, reason)));
            }
        }
        for (finding, tally) in findings.iter_mut().zip(tallies) {
            let Some(tally) = tally else { continue };
            gaps.extend(tally.doubt(finding));
            finding.affected = tally.into_affected(&self.crd.spec.names.kind, self.mode == Mode::Admission);
        }
        gaps.dedup();
        let is_confirmed = |suspect: &Finding| suspect.affected.as_ref().is_some_and(|affected| affected.count > 0);
        findings.drain(first_suspect..).filter(is_confirmed).chain(gaps).collect()
    }

    fn unconvertible(&self) -> Option<Finding> {
        let update = self.update.filter(|update| update.new.converts_by_webhook())?;
        let (_, to) = update.storage_switch()?;
        let reason = "only the conversion webhook knows their form in the new storage version";
        Some(Finding::unchecked(STORED_OBJECTS, reason).in_version(to))
    }

    fn managed_fields_suspects(&self) -> Vec<Finding> {
        let is_wanted = self.mode == Mode::Review && !levels::is_ignored(Rule::ManagedFieldsStale, self.settings);
        let Some(update) = self.update.filter(|_| is_wanted) else { return Vec::new() };
        let removed = self.crd.spec.versions.iter().filter(|old| update.version(Side::New, &old.name).is_none());
        removed.map(|old| Finding::new(Rule::ManagedFieldsStale, Detail::ManagedFields).in_version(&old.name)).collect()
    }

    fn questions<'f>(&self, findings: &'f [Finding], gaps: &mut Vec<Finding>) -> Vec<Question<'f, 'a>>
    where
        'a: 'f,
    {
        let mut questions = Vec::new();
        let mut meetings: BTreeMap<(&str, &str), Vec<(usize, &Finding)>> = BTreeMap::new();
        for (index, finding) in findings.iter().enumerate() {
            let meeting = match (finding.rule, &finding.version) {
                (Rule::CrdDeleted, _) => {
                    questions.push(Question::Exists(index));
                    None
                }
                (Rule::ManagedFieldsStale, Some(version)) => {
                    questions.push(Question::ManagedThrough(index, format!("{}/{version}", self.crd.spec.group)));
                    None
                }
                (Rule::PruningEnabled, _) => self.storage_meeting(),
                (Rule::Unchecked, _) => None,
                _ => finding.meeting().filter(|_| finding.edit().is_some_and(|edit| edit.shows_in_objects())),
            };
            if let Some(meeting) = meeting {
                meetings.entry(meeting).or_default().push((index, finding));
            }
        }
        let Some(update) = self.update else { return questions };
        for ((from, to), members) in meetings {
            match Probe::new(update, from, to, members, self.context) {
                Ok(probe) => questions.push(Question::Survives(probe)),
                Err(reason) => gaps.push(Finding::unchecked(STORED_OBJECTS, reason)),
            }
        }
        questions
    }

    /// Objects are pruned by their own version's schema when read, and under conversion None by the new storage's.
    fn storage_meeting(&self) -> Option<(&'a str, &'a str)> {
        let update = self.update?;
        let (from, to) = (&update.old.storage_version()?.name, &update.new.storage_version()?.name);
        let stays = update.version(Side::New, from).is_some();
        Some((from, if stays && update.new.converts_by_webhook() { from } else { to }))
    }

    /// The version to list, such that the list shows all that `question` is about.
    fn view<'q>(&self, question: &Question<'q, 'a>) -> Result<&'q str, String>
    where
        'a: 'q,
    {
        let crd = self.crd;
        let stored = crd.stored_versions();
        let only_stored = if let [only] = stored.as_slice() { Some(*only) } else { None };
        let storage = crd.storage_version().map(|version| version.name.as_str());
        let candidates: Vec<&str> = match question {
            Question::Survives(probe) => {
                only_stored.filter(|_| !crd.converts_by_webhook()).into_iter().chain([probe.from]).collect()
            }
            _ => storage
                .into_iter()
                .chain(crd.spec.versions.iter().filter(|version| version.served).map(|version| &*version.name))
                .collect(),
        };
        let Some(view) = candidates.iter().copied().find(|version| crd.serves(version)) else {
            let wanted = candidates.last().map(|version| quote::brief(version, 64)).unwrap_or_default();
            return Err(format!("they cannot be listed, as version {wanted} is not served"));
        };
        if self.mode == Mode::Admission && crd.converts_by_webhook() && only_stored != Some(view) {
            return Err("listing them may need the conversion webhook, which could hang the policy server; run \
                        `crd-guard check --cluster`"
                .into());
        }
        Ok(view)
    }

    /// Puts `questions` to every object of one list. What was counted before an error still stands.
    fn survey(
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
                Question::Survives(probe)
                    if self.crd.converts_by_webhook()
                        && text_at("/apiVersion").rsplit('/').next() != Some(probe.from) =>
                {
                    outcomes.extend(question.findings().into_iter().map(|index| (index, Outcome::Unconverted)));
                }
                Question::Survives(probe) => outcomes.extend(probe.run(&object, self.context)?),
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
    fn findings(&self) -> Vec<usize> {
        match self {
            Self::Exists(index) | Self::ManagedThrough(index, _) => vec![*index],
            Self::Survives(probe) => probe.members.iter().map(|(index, _)| *index).collect(),
        }
    }
}
