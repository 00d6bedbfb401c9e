//! Words a report as an admission response, within the limits that the API server and its clients set.

use std::collections::{BTreeSet, HashMap};

use crd_guard_core::{Change, CrdReport, Finding, Level, Rule, SettingsError, Waived, quote};
use kubewarden_policy_sdk::response::ValidationResponse;

/// `kubectl apply --force` answers 409 and 422 by deleting the CRD, with every object.
const DENIAL_CODE: u16 = 400;
const LONGEST_MESSAGE: usize = 4000;
const LONGEST_LINE: usize = 900;
/// Past these the API server cuts warnings or drops them.
const LONGEST_WARNING: usize = 256;
const ALL_WARNINGS: usize = 4096;
const LONGEST_ANNOTATION: usize = 2048;

pub fn allow() -> ValidationResponse {
    ValidationResponse {
        accepted: true,
        message: None,
        code: None,
        mutated_object: None,
        audit_annotations: None,
        warnings: None,
    }
}

/// The API server refuses a malformed CRD itself, so one is not denied here.
pub fn allow_unreadable(what: &str, reason: &str) -> ValidationResponse {
    ValidationResponse { warnings: Some(vec![unchecked(what, reason)]), ..allow() }
}

fn unchecked(what: &str, reason: &str) -> String {
    quote::within(&format!("[{}] could not read {what}: {reason}", Rule::Unchecked), LONGEST_WARNING)
}

pub fn from_report(report: &CrdReport, change: Change, settings_error: Option<&SettingsError>) -> ValidationResponse {
    let name = quote::within(&report.name, 253);
    let findings = by_importance(&report.findings);
    let first = settings_error.map(|error| unchecked("the settings, so the defaults apply", &error.to_string()));
    let warnings = warnings(first, &quote::within(&name, 100), &findings);
    let message = denial(report, &name, &findings, change);
    let annotations = audit_annotations(&report.findings);
    ValidationResponse {
        accepted: message.is_none(),
        code: message.as_ref().map(|_| DENIAL_CODE),
        message,
        mutated_object: None,
        audit_annotations: (!annotations.is_empty()).then_some(annotations),
        warnings: (!warnings.is_empty()).then_some(warnings),
    }
}

/// One finding of each rule and level comes before any repeat, so that no rule is crowded out.
fn by_importance(findings: &[Finding]) -> Vec<&Finding> {
    let mut seen = BTreeSet::new();
    let (mut firsts, repeats): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| seen.insert((finding.rule, finding.level)));
    firsts.extend(repeats);
    firsts
}

fn line(finding: &Finding, crd: Option<&str>, limit: usize) -> String {
    let start = format!("[{}] {}", finding.rule, crd.map(|crd| format!("{crd}: ")).unwrap_or_default());
    let message = finding.message_within(limit.saturating_sub(start.len()));
    start + &message
}

/// Takes lines while they fit in `room`, each with a separator.
fn fitting(lines: impl Iterator<Item = String>, mut room: usize) -> Vec<String> {
    lines.map_while(|line| room.checked_sub(line.len() + 1).inspect(|left| room = *left).map(|_| line)).collect()
}

/// Denials are among the warnings, as monitor mode drops the message.
fn warnings(first: Option<String>, crd: &str, findings: &[&Finding]) -> Vec<String> {
    let total = findings.len() + usize::from(first.is_some());
    let lines = first.into_iter().chain(findings.iter().map(|finding| line(finding, Some(crd), LONGEST_WARNING)));
    let mut warnings = fitting(lines, ALL_WARNINGS - LONGEST_WARNING);
    let left_out = total - warnings.len();
    if let Some(next) = findings.get(findings.len().saturating_sub(left_out)) {
        warnings.push(format!("[{}] {crd}: and {left_out} more findings; `crd-guard check` lists them all", next.rule));
    }
    warnings
}

fn denial(report: &CrdReport, crd: &str, findings: &[&Finding], change: Change) -> Option<String> {
    let denials: Vec<_> = findings.iter().copied().filter(|finding| finding.level == Level::Deny).collect();
    let first = denials.first()?;
    let closing = closing(report, &denials, change);

    // Why the stored objects could not lift a denial belongs beside it.
    let gaps =
        findings.iter().copied().filter(|finding| finding.rule == Rule::Unchecked && finding.level == Level::Warn);
    let rules = denials.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>().len();
    let (leading, repeats) = denials.split_at_checked(rules).unwrap_or((&denials, &[]));
    let shown = leading.iter().copied().chain(gaps.take(2)).chain(repeats.iter().copied());
    let mut advised = BTreeSet::new();
    let blocks = shown.clone().map(|finding| {
        let line = line(finding, std::ptr::eq(finding, *first).then_some(crd), LONGEST_LINE);
        let is_new_advice = finding.level == Level::Deny && advised.insert(finding.rule);
        if is_new_advice { format!("{line}.\n{}", report.remedy(finding)) } else { format!("{line}.") }
    });
    const ROOM_FOR_COUNT: usize = 128;
    let mut blocks = fitting(blocks, LONGEST_MESSAGE.saturating_sub(closing.len() + ROOM_FOR_COUNT));
    if blocks.is_empty() {
        blocks.push(line(first, Some(crd), LONGEST_LINE));
    }
    let denials_shown = shown.take(blocks.len()).filter(|finding| finding.level == Level::Deny).count();
    let more_denials = denials.len() - denials_shown;
    let more_warnings = findings.len() - denials.len() - (blocks.len() - denials_shown);
    let counts = [(more_denials, "denial"), (more_warnings, "warning")].into_iter().filter(|(count, _)| *count > 0);
    let counts: Vec<_> =
        counts.map(|(count, noun)| format!("{count} more {noun}{}", if count == 1 { "" } else { "s" })).collect();
    if !counts.is_empty() {
        blocks.push(format!("Not shown: {}. `crd-guard check` lists every finding.", counts.join(" and ")));
    }
    blocks.push(closing);
    Some(blocks.join("\n").trim_end().to_owned())
}

/// What state things are in, and the override.
fn closing(report: &CrdReport, denials: &[&Finding], change: Change) -> String {
    let state = match change {
        Change::Audit(_) => return String::new(),
        Change::Delete(_) => "The CRD and its objects are still there.",
        Change::StatusUpdate { .. } => "This CRD was not changed.",
        Change::Create(_) | Change::Update { .. } => {
            "This CRD was not changed, but other parts of the same release may have been applied."
        }
    };
    let waivable: Vec<_> = denials.iter().filter(|finding| finding.rule.info().waivable).collect();
    let Some(first) = waivable.first() else { return state.into() };
    let what = match (waivable.len(), waivable.len() == denials.len()) {
        (1, true) => "this one finding".into(),
        (count, true) => format!("these {count} findings"),
        (_, false) => "the findings that the API server itself would allow".into(),
    };
    match report.waiver_command().filter(|_| !matches!(change, Change::Create(_))) {
        Some(command) => format!("{state} To accept {what} and no others, run this and try again:\n{command}"),
        None => format!(
            "{state} To accept {what}, add `waivers` to the policy's settings, such as {{crd: {}, rule: {}, reason: WHY}}.",
            quote::shell(&report.name),
            first.rule
        ),
    }
}

fn audit_annotations(findings: &[Finding]) -> HashMap<String, String> {
    let waived: Vec<_> = findings.iter().filter_map(|finding| Some((finding, finding.waived.as_ref()?))).collect();
    let entries = waived.iter().map(|(finding, waived)| {
        let how = match waived {
            Waived::Settings { reason } => format!("by settings: {}", quote::within(reason, 200)),
            Waived::Annotation { token } => format!("by annotation {token}"),
        };
        format!("[{}] {} ({how});", finding.rule, quote::within(&finding.subject(), 500))
    });
    let mut entries = fitting(entries, LONGEST_ANNOTATION);
    entries.extend((entries.len() < waived.len()).then(|| format!("and {} more", waived.len() - entries.len())));
    let denied = findings.iter().filter(|finding| finding.level == Level::Deny);
    let denied: BTreeSet<&str> = denied.map(|finding| finding.rule.id()).collect();
    let annotations = [("waived", entries.join(" ")), ("denied", Vec::from_iter(denied).join(","))];
    let present = annotations.into_iter().filter(|(_, text)| !text.is_empty());
    present.map(|(key, text)| (key.into(), text.trim_end_matches(';').into())).collect()
}
