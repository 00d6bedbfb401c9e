//! From a rule's default level to the final one: the user's word, then the profile, then the stored objects.

use crate::change::Mode;
use crate::detail::{Detail, InstallerDetail, ObjectsUnchecked, Unchecked};
use crate::finding::Finding;
use crate::rule::{Level, ObjectEffect, Rule};
use crate::settings::{Profile, Settings, Severity};

pub fn is_ignored(rule: Rule, settings: &Settings) -> bool {
    let by_profile = rule.info().only_in_strict && settings.profile != Profile::Strict;
    settings.rules.get(&rule).map_or(by_profile, |severity| *severity == Severity::Ignore)
}

/// The level that no stored object can change, if there is one.
fn fixed(finding: &Finding, settings: &Settings) -> Option<Level> {
    // A conversion webhook is the way out of other denials, so using one must not be denied in turn.
    let is_way_out =
        matches!(finding.detail, Detail::WebhookAdded { .. } | Detail::Unchecked(Unchecked::Conversion { .. }));
    // Nor must the change that repairs a broken revision.
    let is_way_out = is_way_out || finding.detail == Detail::Installer(InstallerDetail::BaseUnreadable);
    match (settings.rules.get(&finding.rule), settings.profile) {
        _ if finding.waived.is_some() => Some(Level::Warn),
        (Some(Severity::Deny), _) => Some(Level::Deny),
        (Some(Severity::Warn | Severity::Ignore), _) => Some(Level::Warn),
        (None, Profile::Strict) if finding.rule.info().strict_denies && !is_way_out => Some(Level::Deny),
        (None, _) => None,
    }
}

/// Whether the stored objects could turn this denial into a warning.
pub fn may_lift(finding: &Finding, settings: &Settings) -> bool {
    let lifts = matches!(finding.rule.info().objects, ObjectEffect::Lifts);
    lifts && finding.level == Level::Deny && fixed(finding, settings).is_none()
}

pub fn settle(finding: &Finding, settings: &Settings, mode: Mode) -> Level {
    // The policy cannot list every kind, nor any number of objects. That alone must not make `strict` deny.
    let is_out_of_reach = match &finding.detail {
        Detail::Unchecked(Unchecked::Objects(ObjectsUnchecked::NewStorageByWebhook)) => false,
        Detail::Unchecked(Unchecked::Objects(_) | Unchecked::SomeObjects { .. }) => mode == Mode::Admission,
        _ => false,
    };
    if is_out_of_reach && !settings.rules.contains_key(&finding.rule) {
        return finding.level;
    }
    fixed(finding, settings).unwrap_or(match &finding.affected {
        Some(affected) if affected.harmed > 0 => Level::Deny,
        Some(affected) if affected.is_complete && may_lift(finding, settings) => Level::Warn,
        _ => finding.level,
    })
}
