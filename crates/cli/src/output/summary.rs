//! The verdict in one line, and what it rests on.

use std::collections::BTreeMap;

use crd_guard_core::{Finding, Level, ObjectEffect, Verdict, quote};
use crd_guard_input::{Action, Review};

use super::context::ReportContext;

pub struct Summary {
    pub verdict: Verdict,
    pub headline: &'static str,
    pub counts: String,
    pub hints: Vec<String>,
}

pub fn of(review: &Review<'_>, context: &ReportContext) -> Summary {
    let findings = || review.report.crds.iter().flat_map(|crd| &crd.findings);
    let levels = [(Level::Deny, "denial"), (Level::Warn, "warning")]
        .map(|(level, noun)| (findings().filter(|finding| finding.level == level).count(), noun));
    let levels: Vec<_> =
        levels.into_iter().filter(|(count, _)| *count > 0).map(|(n, noun)| plural(n as u64, noun)).collect();
    let levels = if levels.is_empty() { "no findings".to_owned() } else { levels.join(" and ") };

    // A repository may have several copies of a CRD.
    let mut crds = BTreeMap::new();
    for crd in review.crds() {
        let action = crds.entry(crd.report.name.as_str()).or_insert(Action::Unchanged);
        if *action == Action::Unchanged {
            *action = crd.action();
        }
    }
    let actions = [
        (Action::Changed, "changed"),
        (Action::Added, "new"),
        (Action::Removed, "removed"),
        (Action::Unchanged, "unchanged"),
        (Action::Excluded, "excluded"),
    ];
    let actions = actions.map(|(action, word)| (crds.values().filter(|other| **other == action).count(), word));
    let actions: Vec<_> =
        actions.iter().filter(|(count, _)| *count > 0).map(|(n, word)| format!("{n} {word}")).collect();
    let is_audit = review.crds().any(|crd| crd.action() == Action::Audited);
    let actions = if actions.is_empty() { String::new() } else { format!(" ({})", actions.join(", ")) };
    let cluster =
        context.cluster.map(|cluster| format!(", on {}", quote::text(&cluster.to_string()))).unwrap_or_default();

    let verdict = review.report.verdict();
    let knows_objects = context.objects_given || context.cluster.is_some();
    let objects =
        (!knows_objects && findings().any(|finding| finding.rule.info().objects != ObjectEffect::None)).then(|| {
            "Stored objects were not checked: `--cluster` or `--objects` shows whether any is affected.".to_owned()
        });
    let flags = context.cluster.map_or("", |cluster| cluster.flags.trim_start());
    let flags = (!flags.is_empty() && findings().next().is_some())
        .then(|| format!("To reach the same cluster, add `{flags}` to the commands above."));
    let waiver = review.report.crds.iter().find_map(|crd| {
        let is_waivable = |finding: &&Finding| finding.level == Level::Deny && finding.rule.info().waivable;
        crd.findings.iter().find(is_waivable).map(|finding| waiver(&crd.name, finding))
    });
    Summary {
        verdict,
        headline: match verdict {
            _ if is_audit => "Audited",
            Verdict::Deny => "Denied",
            Verdict::Warn | Verdict::Allow => "Allowed",
        },
        counts: format!("{levels} in {}{actions}{cluster}", plural(crds.len() as u64, "CRD")),
        hints: objects.into_iter().chain(flags).chain(waiver).collect(),
    }
}

fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn waiver(crd: &str, finding: &Finding) -> String {
    let path = finding.path.as_ref().map(ToString::to_string);
    let keys = [
        ("crd", Some(crd)),
        ("rule", Some(finding.rule.id())),
        ("version", finding.version.as_deref()),
        ("path", path.as_deref()),
    ];
    let keys: String =
        keys.iter().filter_map(|(key, value)| Some(format!("{key}: {}, ", serde_json::json!((*value)?)))).collect();
    format!("To accept a denial, waive it in `--config`: `waivers: [{{{}reason: WHY}}]`", quote::text(&keys))
}
