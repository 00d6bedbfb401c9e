//! The two ways to accept a finding: a waiver in the settings, and the token in a CRD's annotation.

use crd_guard_model::crd::Crd;

use crate::finding::{Finding, Waived};
use crate::rule::Level;
use crate::settings::{Settings, matches_glob};
use crate::token;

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
    let token = token::v1(name, denials.iter().map(|finding| &**finding));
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
