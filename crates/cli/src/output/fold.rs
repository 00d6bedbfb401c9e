//! A report as people read it: worst first, with the repeats of one edit folded.

use std::collections::{HashMap, HashSet};

use crd_guard_core::{Finding, Level, Verdict, quote};
use crd_guard_input::{Place, Review, Reviewed};
use serde_json::Value;

pub const TO_WAIVE: &str = "To accept this CRD's waivable denials on a cluster";

const NAMED_REPEATS: usize = 3;
const REPEATS_LENGTH: usize = 120;
const WARNINGS_OF_A_RULE: usize = 3;
const WITNESS_LENGTH: usize = 400;

/// A CRD that has findings.
pub struct Section<'a> {
    pub name: String,
    pub denied: bool,
    pub entries: Vec<Entry<'a>>,
    /// The command that lets its denials through on a cluster.
    pub waiver: Option<String>,
}

/// One edit.
pub struct Entry<'a> {
    pub finding: &'a Finding,
    pub place: Place,
    /// Labelled lines, with the CRD's text escaped.
    pub details: Vec<(&'static str, String)>,
    pub remedy: String,
    /// An earlier entry of the section has the same remedy.
    pub repeats_remedy: bool,
}

pub fn sections<'a>(review: &'a Review<'_>, fold: bool) -> Vec<Section<'a>> {
    let mut sections: Vec<_> = review.crds().map(|crd| section(crd, fold)).collect();
    sections.retain(|section| !section.entries.is_empty());
    sections.sort_by_key(|section| !section.denied);
    sections
}

/// A finding, and those that it stands for.
struct Edit<'a> {
    finding: &'a Finding,
    /// The same edit in other versions and places.
    repeats: Vec<&'a Finding>,
    /// Other warnings of the same rule.
    similar: Vec<&'a Finding>,
}

impl<'a> Edit<'a> {
    fn new(finding: &'a Finding) -> Self {
        Self { finding, repeats: Vec::new(), similar: Vec::new() }
    }
}

fn section(crd: Reviewed<'_>, fold: bool) -> Section<'_> {
    let findings = &crd.report.findings;
    let edits = if fold { shorten(edits(findings)) } else { findings.iter().map(Edit::new).collect() };
    let mut remedies = HashSet::new();
    let entries = edits.iter().map(|edit| {
        let remedy = crd.report.remedy(edit.finding);
        let repeats_remedy = !remedies.insert(remedy.clone());
        Entry { finding: edit.finding, place: crd.place(edit.finding), details: details(edit), remedy, repeats_remedy }
    });
    let denied = crd.report.verdict() == Verdict::Deny;
    let waiver = crd.report.token_for_cluster().and(crd.report.waiver_command());
    Section { name: quote::text(&crd.report.name), denied, entries: entries.collect(), waiver }
}

fn edits(findings: &[Finding]) -> Vec<Edit<'_>> {
    let mut edits: Vec<Edit<'_>> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        let position = *positions.entry(finding.cause()).or_insert(edits.len());
        match edits.get_mut(position) {
            Some(edit) => edit.repeats.push(finding),
            None => edits.push(Edit::new(finding)),
        }
    }
    edits
}

/// Cuts a long run of one rule's warnings short. A denial, or a warning that names objects, is always shown.
fn shorten(edits: Vec<Edit<'_>>) -> Vec<Edit<'_>> {
    let mut shown: Vec<Edit<'_>> = Vec::new();
    let mut counts = HashMap::new();
    for edit in edits {
        let Finding { rule, level, path, affected, .. } = edit.finding;
        if *level == Level::Warn && path.is_some() && affected.as_ref().is_none_or(|affected| affected.count == 0) {
            let count = counts.entry(rule).or_insert(0);
            *count += 1;
            if let Some(last) = shown.last_mut().filter(|_| *count > WARNINGS_OF_A_RULE) {
                last.similar.extend([edit.finding].into_iter().chain(edit.repeats));
                continue;
            }
        }
        shown.push(edit);
    }
    shown
}

fn details(Edit { finding, repeats, similar }: &Edit<'_>) -> Vec<(&'static str, String)> {
    let more = || format!("[{}] at {}; --no-fold shows each", finding.rule, elsewhere(finding, similar));
    let lines = [
        ("also", (!repeats.is_empty()).then(|| elsewhere(finding, repeats))),
        ("before", finding.witness_before.as_ref().map(witness)),
        ("witness", finding.witness.as_ref().map(witness)),
        ("more", (!similar.is_empty()).then(more)),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

fn elsewhere(first: &Finding, repeats: &[&Finding]) -> String {
    let place = |finding: &&Finding| match &finding.path {
        Some(path) if finding.version == first.version => quote::text(&path.to_string()),
        _ if finding.path == first.path => quote::text(finding.version.as_deref().unwrap_or_default()),
        _ => finding.subject(),
    };
    let mut named: Vec<_> = repeats.iter().take(NAMED_REPEATS).map(place).collect();
    while named.len() > 1 && named.concat().len() > REPEATS_LENGTH {
        named.pop();
    }
    match repeats.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// Without the type and name, which the lines around it give. The JSON output has the whole object.
fn witness(object: &Value) -> String {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| match key.as_str() {
            "apiVersion" | "kind" => false,
            "metadata" => *value != serde_json::json!({"name": "witness"}),
            _ => true,
        });
    }
    quote::brief(&object.to_string(), WITNESS_LENGTH)
}
