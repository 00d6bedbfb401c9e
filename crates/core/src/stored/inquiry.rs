//! Decides what to ask of the stored objects, and through which version to list them.

use std::collections::BTreeMap;

use super::Objects;
use super::probe::Probe;
use super::survey::Question;
use super::tally::Tally;
use crate::context::Context;
use crate::crd::Crd;
use crate::finding::{Detail, Finding};
use crate::judge::Mode;
use crate::rules::Rule;
use crate::settings::Settings;
use crate::update::{Side, Update};
use crate::{levels, quote};

pub(crate) struct Inquiry<'i, 'a> {
    /// The CRD that the objects are stored under.
    pub crd: &'a Crd<'a>,
    pub update: Option<&'i Update<'a>>,
    pub settings: &'i Settings,
    pub mode: Mode,
    pub context: &'i Context,
}

const STORED_OBJECTS: &str = "the stored objects";

impl<'i, 'a> Inquiry<'i, 'a> {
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
        'i: 'f,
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
}
