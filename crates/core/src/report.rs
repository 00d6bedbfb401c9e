//! The result of a judgement.

use serde::Serialize;

use crate::finding::Finding;
use crate::rule::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Warn,
    Deny,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub crds: Vec<CrdReport>,
}

#[derive(Clone, Debug, Default)]
pub struct CrdReport {
    pub name: String,
    /// Denials first, then by rule, version and path.
    pub findings: Vec<Finding>,
    pub(crate) waiver_token: Option<String>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        self.crds.iter().map(CrdReport::verdict).max().unwrap_or(Verdict::Allow)
    }
}

impl CrdReport {
    pub fn verdict(&self) -> Verdict {
        match self.findings.iter().map(|finding| finding.level).max() {
            None => Verdict::Allow,
            Some(Level::Warn) => Verdict::Warn,
            Some(Level::Deny) => Verdict::Deny,
        }
    }

    /// The value of the `crd-guard/waive` annotation that lets exactly these denials through.
    pub fn waiver_token(&self) -> Option<&str> {
        self.waiver_token.as_deref()
    }
}
