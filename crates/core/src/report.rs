//! The result of a judgement. Its JSON form is a public contract.

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::finding::{Affected, Finding, Level, Waived};
use crate::path::Path;
use crate::rules::Rule;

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

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'r> {
            verdict: Verdict,
            crds: &'r [CrdReport],
        }
        Json { verdict: self.verdict(), crds: &self.crds }.serialize(out)
    }
}

impl Serialize for CrdReport {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'r> {
            name: &'r str,
            verdict: Verdict,
            findings: Vec<FindingJson<'r>>,
        }
        let findings = self.findings.iter().map(|finding| FindingJson {
            rule: finding.rule,
            level: finding.level,
            version: finding.version.as_deref(),
            path: finding.path.as_ref(),
            message: finding.message(),
            remedy: self.remedy(finding),
            witness: finding.witness.as_ref(),
            witness_before: finding.witness_before.as_ref(),
            affected: finding.affected.as_ref(),
            waived: finding.waived.as_ref(),
        });
        Json { name: &self.name, verdict: self.verdict(), findings: findings.collect() }.serialize(out)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingJson<'r> {
    rule: Rule,
    level: Level,
    version: Option<&'r str>,
    path: Option<&'r Path>,
    message: String,
    remedy: String,
    witness: Option<&'r Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness_before: Option<&'r Value>,
    affected: Option<&'r Affected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<&'r Waived>,
}
