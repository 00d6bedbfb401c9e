//! The two ways to accept a finding: a waiver in the settings, and the token in a CRD's annotation.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::compare::{Edit, Example, Limit};
use crate::crd::Crd;
use crate::finding::{Detail, Finding, Level, Waived};
use crate::settings::{Settings, matches_glob};

const TOKEN_BYTES: usize = 8;

pub fn by_settings(crd: &str, findings: &mut [Finding], settings: &Settings) {
    let waivers: Vec<_> = settings.waivers.iter().filter(|waiver| matches_glob(&waiver.crd, crd)).collect();
    for finding in findings.iter_mut().filter(|finding| finding.rule.info().waivable && !waivers.is_empty()) {
        let path = finding.path.as_ref().map(ToString::to_string);
        let covering = waivers.iter().find(|waiver| {
            waiver.rule == finding.rule
                && (waiver.version.is_none() || waiver.version == finding.version)
                && (waiver.path.is_none() || waiver.path == path)
        });
        finding.waived = covering.map(|waiver| Waived::Settings { reason: waiver.reason.clone() });
    }
}

/// Waives the denials if one of `crds` bears their token. Otherwise returns the token that would.
pub fn by_annotation(name: &str, crds: &[&Crd], findings: &mut [Finding]) -> Option<String> {
    let mut denials: Vec<_> =
        findings.iter_mut().filter(|finding| finding.level == Level::Deny && finding.rule.info().waivable).collect();
    if denials.is_empty() {
        return None;
    }
    let token = token(name, denials.iter().map(|finding| fingerprint(finding)).collect());
    let annotations = crds.iter().filter_map(|crd| crd.metadata.annotations.waive.as_deref());
    if !annotations.flat_map(|tokens| tokens.split(',')).any(|given| given.trim() == token) {
        return Some(token);
    }
    for finding in &mut denials {
        finding.level = Level::Warn;
        finding.waived = Some(Waived::Annotation { token: token.clone() });
    }
    None
}

/// Users store tokens, so what goes into one must never change. No wording does.
fn token(crd: &str, mut fingerprints: Vec<Vec<String>>) -> String {
    fingerprints.sort_unstable();
    let mut hash = Sha256::new();
    for part in [crd].into_iter().chain(fingerprints.iter().flatten().map(String::as_str)) {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    // The prefix keeps YAML from reading a token as a number.
    hash.finalize().iter().take(TOKEN_BYTES).fold(String::from("w"), |mut token, byte| {
        let _ = write!(token, "{byte:02x}");
        token
    })
}

fn fingerprint(finding: &Finding) -> Vec<String> {
    let path = finding.path.as_ref().map(ToString::to_string);
    let mut parts =
        vec![finding.rule.id().into(), finding.version.clone().unwrap_or_default(), path.unwrap_or_default()];
    match &finding.detail {
        Detail::Deleted { uid } => parts.push(uid.clone()),
        Detail::Downgraded { highest } => parts.push(highest.clone()),
        Detail::VersionRemoved { is_removed, .. } => parts.push(is_removed.to_string()),
        Detail::WebhookDropped { stored, .. } => parts.extend(stored.iter().cloned()),
        Detail::Subresource(edit) => parts.push((*edit as u8).to_string()),
        Detail::Schema { edit, .. } | Detail::Diverges { edit, .. } => parts.extend(essence(edit)),
        _ => {}
    }
    parts
}

/// What tells this edit from another of the same field.
fn essence(edit: &Edit) -> Vec<String> {
    let of_limit = |limit: &Limit| match (&limit.value, &limit.rejects) {
        (Some(value), _) => format!("{}={value}", limit.keyword),
        (None, Example::Values(values, count)) if limit.keyword == "enum" => {
            format!("enum-{count}{}", serde_json::Value::from(values.as_slice()))
        }
        (None, _) => limit.keyword.into(),
    };
    match edit {
        Edit::Dropped | Edit::Required | Edit::Undecided { .. } => Vec::new(),
        Edit::Closed => vec!["unknown fields".into()],
        Edit::Retyped { after, .. } | Edit::Typed(after) => vec![after.to_string()],
        Edit::Narrowed(limits) => limits.iter().map(of_limit).collect(),
        Edit::RulesAdded(rules) => rules.iter().map(|rule| rule.text.clone()).collect(),
        Edit::Default { after, .. } => after.iter().cloned().collect(),
        Edit::Merge { after, .. } => vec![after.to_string()],
    }
}
