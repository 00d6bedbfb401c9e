//! Decides what to ask of the stored objects, and through which version to list them.

use std::collections::BTreeMap;

use crd_guard_apiserver::context::Context;
use crd_guard_diff::update::{Side, Update, VersionPair};
use crd_guard_model::crd::Crd;

use super::counts::Counts;
use super::question::Question;
use super::scan::Scan;
use super::schema_check::SchemaCheck;
use super::store::Objects;
use crate::change::Mode;
use crate::detail::{Detail, ObjectsUnchecked, Unchecked};
use crate::finding::Finding;
use crate::levels;
use crate::rule::Rule;
use crate::settings::Settings;

pub(crate) struct ObjectCheck<'i, 'a> {
    /// The CRD that the objects are stored under.
    pub crd: &'a Crd<'a>,
    pub update: Option<&'i Update<'a>>,
    pub settings: &'i Settings,
    pub mode: Mode,
    pub context: &'i Context,
}

fn unchecked(reason: ObjectsUnchecked) -> Finding {
    Finding::unchecked(Unchecked::Objects(reason))
}

impl<'i, 'a> ObjectCheck<'i, 'a> {
    /// Sets `affected` on `findings`, and returns the findings that only the objects reveal.
    pub fn run(&self, mut objects: Objects, findings: &mut Vec<Finding>) -> Vec<Finding> {
        if matches!(objects, Objects::Unknown) {
            return Vec::new();
        }
        let mut unknowns = Vec::from_iter(self.unconvertible());
        if self.mode == Mode::Admission
            && !findings.iter().any(|finding| levels::depends_on_objects(finding, self.settings))
        {
            return unknowns;
        }
        let first_candidate = findings.len();
        findings.extend(self.managed_fields_candidates());

        let mut all_counts: Vec<Option<Counts>> = findings.iter().map(|_| None).collect();
        let mut lists: BTreeMap<Result<&str, ObjectsUnchecked>, Vec<Question>> = BTreeMap::new();
        for question in self.questions(findings, &mut unknowns) {
            let view = if matches!(objects, Objects::Given(_)) { Ok("") } else { self.view(&question) };
            lists.entry(view).or_default().push(question);
        }
        for (view, questions) in lists {
            let is_decisive = |index: usize| {
                findings.get(index).is_some_and(|found| levels::depends_on_objects(found, self.settings))
            };
            if self.mode == Mode::Review || questions.iter().flat_map(Question::findings).any(is_decisive) {
                let problem = view.and_then(|view| {
                    Scan { crd: self.crd, mode: self.mode, context: self.context }.run(
                        &mut objects,
                        view,
                        &questions,
                        &mut all_counts,
                    )
                });
                unknowns.extend(problem.err().map(unchecked));
            }
        }
        for (finding, counts) in findings.iter_mut().zip(all_counts) {
            let Some(counts) = counts else { continue };
            unknowns.extend(counts.unchecked(finding));
            finding.affected = counts.into_affected(&self.crd.spec.names.kind, self.mode == Mode::Admission);
        }
        unknowns.dedup();
        let is_confirmed = |candidate: &Finding| candidate.affected.as_ref().is_some_and(|affected| affected.count > 0);
        findings.drain(first_candidate..).filter(is_confirmed).chain(unknowns).collect()
    }

    fn unconvertible(&self) -> Option<Finding> {
        let update = self.update.filter(|update| update.new.converts_by_webhook())?;
        let (_, to) = update.storage_switch()?;
        Some(unchecked(ObjectsUnchecked::NewStorageByWebhook).in_version(to))
    }

    fn managed_fields_candidates(&self) -> Vec<Finding> {
        let is_wanted = self.mode == Mode::Review && !levels::is_ignored(Rule::ManagedFieldsStale, self.settings);
        let Some(update) = self.update.filter(|_| is_wanted) else { return Vec::new() };
        let removed = self.crd.spec.versions.iter().filter(|old| update.version(Side::New, &old.name).is_none());
        removed.map(|old| Finding::new(Rule::ManagedFieldsStale, Detail::ManagedFields).in_version(&old.name)).collect()
    }

    fn questions<'f>(&self, findings: &'f [Finding], unknowns: &mut Vec<Finding>) -> Vec<Question<'f, 'a>>
    where
        'i: 'f,
    {
        let mut questions = Vec::new();
        let mut pairs: BTreeMap<VersionPair, Vec<(usize, &Finding)>> = BTreeMap::new();
        for (index, finding) in findings.iter().enumerate() {
            let pair = match (finding.rule, &finding.version) {
                (Rule::CrdDeleted, _) => {
                    questions.push(Question::Exists(index));
                    None
                }
                (Rule::ManagedFieldsStale, Some(version)) => {
                    questions.push(Question::ManagedThrough(index, format!("{}/{version}", self.crd.spec.group)));
                    None
                }
                (Rule::PruningEnabled, _) => self.storage_pair(),
                (Rule::Unchecked, _) => None,
                _ => finding.versions().filter(|_| finding.edit().is_some_and(|edit| edit.shows_in_objects())),
            };
            if let Some(pair) = pair {
                pairs.entry(pair).or_default().push((index, finding));
            }
        }
        let Some(update) = self.update else { return questions };
        for (pair, members) in pairs {
            match SchemaCheck::new(update, pair, members, self.context) {
                Ok(check) => questions.push(Question::Survives(check)),
                Err(reason) => unknowns.push(unchecked(ObjectsUnchecked::Undecided(reason))),
            }
        }
        questions
    }

    /// Objects are pruned by their own version's schema when read, and under conversion None by the new storage's.
    fn storage_pair(&self) -> Option<VersionPair<'a>> {
        let update = self.update?;
        let (from, to) = (&update.old.storage_version()?.name, &update.new.storage_version()?.name);
        let stays = update.version(Side::New, from).is_some();
        Some(VersionPair { from, to: if stays && update.new.converts_by_webhook() { from } else { to } })
    }

    /// The version to list, such that the list shows all that `question` is about.
    fn view<'q>(&self, question: &Question<'q, 'a>) -> Result<&'q str, ObjectsUnchecked>
    where
        'a: 'q,
    {
        let crd = self.crd;
        let stored = crd.stored_versions();
        let only_stored = if let [only] = stored.as_slice() { Some(*only) } else { None };
        let storage = crd.storage_version().map(|version| version.name.as_str());
        let candidates: Vec<&str> = match question {
            Question::Survives(check) => {
                only_stored.filter(|_| !crd.converts_by_webhook()).into_iter().chain([check.from]).collect()
            }
            _ => storage
                .into_iter()
                .chain(crd.spec.versions.iter().filter(|version| version.served).map(|version| &*version.name))
                .collect(),
        };
        let Some(view) = candidates.iter().copied().find(|version| crd.serves(version)) else {
            return Err(ObjectsUnchecked::NotServed { version: candidates.last().copied().unwrap_or_default().into() });
        };
        if self.mode == Mode::Admission && crd.converts_by_webhook() && only_stored != Some(view) {
            return Err(ObjectsUnchecked::ListNeedsWebhook);
        }
        Ok(view)
    }
}
