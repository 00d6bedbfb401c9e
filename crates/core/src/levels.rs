//! From a rule's default level to the final one: the user's word, then the profile, then the stored objects.

use crate::finding::Finding;
use crate::rule::{Level, ObjectEffect, Rule};
use crate::settings::{Profile, Settings, Severity};

pub fn is_ignored(rule: Rule, settings: &Settings) -> bool {
    settings.rules.get(&rule) == Some(&Severity::Ignore)
}

/// The level that no stored object can change, if there is one.
fn fixed(finding: &Finding, settings: &Settings) -> Option<Level> {
    match (settings.rules.get(&finding.rule), settings.profile) {
        _ if finding.waived.is_some() => Some(Level::Warn),
        (Some(Severity::Deny), _) => Some(Level::Deny),
        (Some(Severity::Warn | Severity::Ignore), _) => Some(Level::Warn),
        (None, Profile::Strict) if finding.rule.info().strict_denies => Some(Level::Deny),
        (None, _) => None,
    }
}

/// Whether looking at the stored objects could change this finding's level.
pub fn depends_on_objects(finding: &Finding, settings: &Settings) -> bool {
    let can_move = match finding.rule.info().objects {
        ObjectEffect::Lifts => finding.level == Level::Deny,
        ObjectEffect::Raises => finding.edit().is_none_or(|edit| edit.can_harm()),
        ObjectEffect::None | ObjectEffect::Needed => false,
    };
    can_move && fixed(finding, settings).is_none()
}

pub fn settle(finding: &Finding, settings: &Settings) -> Level {
    fixed(finding, settings).unwrap_or(match (finding.rule.info().objects, &finding.affected) {
        (ObjectEffect::Lifts, Some(affected)) if affected.is_complete && affected.count == 0 => Level::Warn,
        (ObjectEffect::Raises, Some(affected)) if affected.harmed > 0 => Level::Deny,
        _ => finding.level,
    })
}
