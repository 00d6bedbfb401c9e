//! Words a report as an admission response, within the limits that the API server and its clients set.

use std::collections::{BTreeSet, HashMap};

use crd_guard_core::{
    Change, CrdReport, Detail, Finding, Level, Rollback, Rule, Settings, SettingsError, Waived, Waivers, quote,
};

use crate::response::Response;

/// `kubectl apply --force` answers 409 and 422 by deleting the CRD, with every object.
const DENIAL_CODE: u16 = 400;
const LONGEST_MESSAGE: usize = 4000;
const LONGEST_LINE: usize = 900;
/// Once warnings total more than `ALL_WARNINGS`, the API server cuts each to this length, and then drops some.
const LONGEST_WARNING: usize = 256;
const ALL_WARNINGS: usize = 4096;
const LONGEST_ANNOTATION: usize = 2048;

pub fn allow() -> Response {
    Response { accepted: true, ..Response::default() }
}

/// The API server refuses a malformed CRD itself, so one is not denied here.
pub fn allow_unreadable(what: &str, reason: &str) -> Response {
    let audit_annotations = Some(audit_annotations(&[], true));
    Response { warnings: Some(vec![unchecked(what, reason)]), audit_annotations, ..allow() }
}

fn unchecked(what: &str, reason: &str) -> String {
    quote::within(&format!("[{}] could not read {what}: {reason}", Rule::Unchecked), LONGEST_WARNING)
}

pub fn from_report(
    report: &CrdReport,
    change: Change,
    settings: &Settings,
    settings_error: Option<&SettingsError>,
) -> Response {
    let name = quote::within(&report.name, 253);
    let findings = by_importance(&report.findings);
    let first = settings_error.map(|error| unchecked("the settings, so the defaults apply", &error.to_string()));
    let lapsed = lapsed_waiver(report, settings);
    let first = first.or(lapsed.clone());
    let mut warnings = warnings(first, &quote::within(&name, 100), &findings);
    let message = denial(report, &name, &findings, change, lapsed).map(without_force_triggers);
    let room = ALL_WARNINGS.saturating_sub(warnings.iter().map(String::len).sum());
    warnings.extend(fitting(advice_for_helm(report).into_iter(), room));
    let annotations = audit_annotations(&report.findings, settings_error.is_some());
    Response {
        accepted: message.is_none(),
        code: message.as_ref().map(|_| DENIAL_CODE),
        message,
        mutation: None,
        audit_annotations: (!annotations.is_empty()).then_some(annotations),
        warnings: (!warnings.is_empty()).then_some(warnings),
    }
}

/// Says why a waiver did not help with the first finding that it names. Denials come first.
fn lapsed_waiver(report: &CrdReport, settings: &Settings) -> Option<String> {
    let waivers = Waivers::of(&report.name, &settings.waivers);
    let mut named = report.as_waivers_see_it().filter(|it| it.waived.is_none()).flat_map(|it| waivers.naming(it));
    named.find_map(|(index, waiver)| {
        let line = format!("[{}] waivers[{index}] {}.", waiver.rule, waiver.lapse_in_words(settings.now)?);
        Some(without_force_triggers(quote::within(&line, LONGEST_WARNING)))
    })
}

/// `helm uninstall` prints warnings but not the denial, so the way out is repeated as warnings.
fn advice_for_helm(report: &CrdReport) -> Vec<String> {
    let is_from_helm = |finding: &&Finding| matches!(finding.detail, Detail::Deleted { release: Some(_), .. });
    let Some(finding) = report.findings.iter().find(is_from_helm).filter(|finding| finding.level == Level::Deny) else {
        return Vec::new();
    };
    let waiver = report.waiver_command().map(|command| format!("Then run `{command}`, and try again."));
    let remedy = report.remedy(finding);
    remedy
        .lines()
        .chain(waiver.as_deref())
        .map(|line| without_force_triggers(format!("[{}] {line}", finding.rule)))
        .collect()
}

/// With `force`, Flux answers an error that has one of these phrases by deleting the CRD. A denial can quote a CRD's
/// own text, so the whole message is searched, and the words are joined by a hyphen.
fn without_force_triggers(mut message: String) -> String {
    let lowercase = message.to_ascii_lowercase().replace('\n', " ");
    for (phrase, space) in [("is immutable", "is".len()), ("immutable field", "immutable".len())] {
        for (start, _) in lowercase.match_indices(phrase) {
            message.replace_range(start + space..=start + space, "-");
        }
    }
    message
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
    let mut warnings = fitting(lines.map(without_force_triggers), ALL_WARNINGS - LONGEST_WARNING);
    let left_out = total - warnings.len();
    if let Some(next) = findings.get(findings.len().saturating_sub(left_out)) {
        warnings.push(format!("[{}] {crd}: and {left_out} more findings; `crd-guard check` lists them all", next.rule));
    }
    warnings
}

fn denial(
    report: &CrdReport,
    crd: &str,
    findings: &[&Finding],
    change: Change,
    lapsed: Option<String>,
) -> Option<String> {
    let denials: Vec<_> = findings.iter().copied().filter(|finding| finding.level == Level::Deny).collect();
    let first = denials.first()?;
    let closing = lapsed.map(|line| line + "\n").unwrap_or_default() + &closing(report, &denials, change);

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

/// What state things are in, and the override. It never ends on a command, as Helm appends text of its own.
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
    let rollback = match report.rollback {
        Some(Rollback::InsideWindow) => " A rollback is denied only for the stored objects that it would harm.",
        Some(Rollback::OutsideWindow) => " It would go back to its previous spec, but the rollback window has closed.",
        None => "",
    };
    let state = format!("{state}{rollback}");
    let what = match (waivable.len(), waivable.len() == denials.len()) {
        (1, true) => "this one finding".into(),
        (count, true) => format!("these {count} findings"),
        (_, false) => "the findings that the API server itself would allow".into(),
    };
    match report.waiver_command().filter(|_| !matches!(change, Change::Create(_))) {
        Some(command) => format!("{state} To accept {what} and no others, run:\n{command}\nThen try again."),
        None => format!(
            "{state} To accept {what}, add `waivers` to the policy's settings, such as {{crd: {}, rule: {}, reason: WHY}}.",
            quote::shell(&report.name),
            first.rule
        ),
    }
}

/// `has_unread_part` stands for an `unchecked` warning that is not among the findings.
fn audit_annotations(findings: &[Finding], has_unread_part: bool) -> HashMap<String, String> {
    let waived: Vec<_> = findings.iter().filter_map(|finding| Some((finding, finding.waived.as_ref()?))).collect();
    let entries = waived.iter().map(|(finding, waived)| {
        let how = match waived {
            Waived::Settings { reason } => format!("by settings: {}", quote::within(reason, 200)),
            Waived::Annotation { token } => format!("by annotation {token}"),
            Waived::Rollback => "as a rollback".into(),
        };
        format!("[{}] {} ({how});", finding.rule, quote::within(&finding.subject(), 500))
    });
    let mut entries = fitting(entries, LONGEST_ANNOTATION);
    entries.extend((entries.len() < waived.len()).then(|| format!("and {} more", waived.len() - entries.len())));
    let rules_at = |level| {
        let rules = findings.iter().filter(|finding| finding.level == level).map(|finding| finding.rule);
        let unread = (has_unread_part && level == Level::Warn).then_some(Rule::Unchecked);
        Vec::from_iter(BTreeSet::from_iter(rules.chain(unread).map(Rule::id))).join(",")
    };
    let annotations =
        [("waived", entries.join(" ")), ("denied", rules_at(Level::Deny)), ("warned", rules_at(Level::Warn))];
    let present = annotations.into_iter().filter(|(_, text)| !text.is_empty());
    present.map(|(key, text)| (key.into(), text.trim_end_matches(';').into())).collect()
}
