//! What JavaScript gets back: the report, and what a page needs to show it.

use crd_guard_core::{Finding, quote};
use crd_guard_input::{Action, Error, Excerpt, Review, Reviewed};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Reviewed { json: String, crds: Vec<CrdDetail>, notes: Vec<Problem> },
    Refused { problems: Vec<Problem> },
}

#[derive(Serialize)]
pub struct CrdDetail {
    action: &'static str,
    findings: Vec<FindingDetail>,
}

/// Witnesses are repeated as text, because JavaScript rounds integers above 2^53.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingDetail {
    old: Option<Position>,
    new: Option<Position>,
    witness: Option<String>,
    witness_before: Option<String>,
}

#[derive(Serialize)]
struct Position {
    line: usize,
    column: usize,
    exact: bool,
}

#[derive(Serialize)]
pub struct Problem {
    input: Option<String>,
    line: Option<usize>,
    cause: String,
    message: String,
}

impl Outcome {
    pub fn reviewed(review: &Review<'_>) -> serde_json::Result<Self> {
        Ok(Self::Reviewed {
            json: serde_json::to_string_pretty(&review.report)? + "\n",
            crds: review.crds().map(crd_detail).collect(),
            notes: review.notes.iter().cloned().map(problem).collect(),
        })
    }

    pub fn refused(errors: impl IntoIterator<Item = Error>) -> Self {
        Self::Refused { problems: errors.into_iter().map(problem).collect() }
    }
}

fn crd_detail(crd: Reviewed<'_>) -> CrdDetail {
    CrdDetail {
        action: match crd.action() {
            Action::Added => "added",
            Action::Changed => "changed",
            Action::Unchanged | Action::Audited => "unchanged",
            Action::Removed => "removed",
            Action::Excluded => "excluded",
        },
        findings: crd.report.findings.iter().map(|finding| finding_detail(crd, finding)).collect(),
    }
}

fn finding_detail(crd: Reviewed<'_>, finding: &Finding) -> FindingDetail {
    let place = crd.place(finding);
    let position = |at: Excerpt| Position { line: at.location.line, column: at.location.column, exact: at.exact };
    let pretty = |object: &Value| format!("{object:#}");
    FindingDetail {
        old: place.old.map(position),
        new: place.new.map(position),
        witness: finding.witness.as_ref().map(pretty),
        witness_before: finding.witness_before.as_ref().map(pretty),
    }
}

fn problem(error: Error) -> Problem {
    const CAUSE_LENGTH: usize = 600;
    Problem {
        message: error.to_string(),
        cause: quote::brief(&error.cause, CAUSE_LENGTH),
        line: error.line,
        input: Some(error.file).filter(|file| !file.is_empty()),
    }
}
