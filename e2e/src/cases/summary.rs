//! The counts over many cases.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::case::Record;
use super::classify::Effect;
use super::compare::{Comparison, Disagreement, Mistake};
use super::draw::edit_kinds;

#[derive(Default)]
pub struct Summary {
    pub cases: usize,
    pub harmful: usize,
    effects: BTreeMap<Effect, usize>,
    /// For each kind of edit, the cases with it and the harmful ones among them.
    edits: BTreeMap<String, (usize, usize)>,
    /// The seeds, by the kinds of edit in the case.
    disagreements: BTreeMap<Disagreement, BTreeMap<String, Vec<u64>>>,
}

impl Summary {
    pub fn add(&mut self, record: &Record, comparison: &Comparison) {
        let effects: BTreeSet<Effect> = comparison.evidence.iter().map(|evidence| evidence.effect).collect();
        let harmful = usize::from(effects.iter().any(|effect| effect.is_harm()));
        self.cases += 1;
        self.harmful += harmful;
        effects.into_iter().for_each(|effect| *self.effects.entry(effect).or_default() += 1);
        let kinds: BTreeSet<&str> = record.case.edits.iter().map(|edit| edit.kind.as_str()).collect();
        for kind in &kinds {
            let counts = self.edits.entry(kind.to_string()).or_default();
            *counts = (counts.0 + 1, counts.1 + harmful);
        }
        let kinds = Vec::from_iter(kinds).join(" + ");
        for disagreement in comparison.disagreements() {
            self.disagreements
                .entry(disagreement)
                .or_default()
                .entry(kinds.clone())
                .or_default()
                .push(record.case.seed);
        }
    }

    fn count(&self, mistake: Mistake, is_unchecked: bool) -> usize {
        let groups =
            self.disagreements.iter().filter(|(it, _)| (it.mistake, it.is_unchecked) == (mistake, is_unchecked));
        groups.flat_map(|(_, seeds)| seeds.values()).map(Vec::len).sum()
    }

    /// Whether crd-guard said `unchecked` wherever it disagrees with the API server.
    pub fn passes(&self) -> bool {
        self.disagreements.keys().all(|disagreement| disagreement.is_unchecked)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:36} {:>6} {:>8}", "Kind of edit", "cases", "harmful")?;
        for kind in edit_kinds() {
            let (cases, harmful) = self.edits.get(kind).copied().unwrap_or_default();
            writeln!(out, "{kind:36} {cases:6} {harmful:8}")?;
        }
        for (Disagreement { mistake, subject, is_unchecked }, groups) in &self.disagreements {
            writeln!(out, "\n{mistake}: {subject}{}", if *is_unchecked { ", said to be unchecked" } else { "" })?;
            for (kinds, seeds) in groups {
                writeln!(out, "  {kinds}: {}", Vec::from_iter(seeds.iter().map(u64::to_string)).join(" "))?;
            }
        }
        writeln!(out, "\n{} cases, {} of them harmful. Cases by effect: {:?}", self.cases, self.harmful, self.effects)?;
        for mistake in Mistake::ALL {
            let (plain, unchecked) = (self.count(mistake, false), self.count(mistake, true));
            writeln!(out, "{plain:5} {mistake} (and {unchecked} more said to be unchecked)")?;
        }
        Ok(())
    }
}
