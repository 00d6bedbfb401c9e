//! SARIF 2.1.0, with one result for each finding.

use crd_guard_core::{Finding, Level, Rule};
use crd_guard_input::{Review, Reviewed};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::context::ReportContext;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(review: &Review<'_>, context: &ReportContext) -> serde_json::Result<String> {
    let results: Vec<_> = review
        .crds()
        .flat_map(|crd| crd.report.findings.iter().map(move |finding| result(crd, finding, context)))
        .collect();
    let rules: Vec<_> = Rule::ALL.iter().copied().map(descriptor).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "crd-guard", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

fn descriptor(rule: Rule) -> Value {
    let info = rule.info();
    json!({
        "id": info.id,
        "shortDescription": message(info.summary),
        "fullDescription": message(info.why),
        "help": message(info.fix),
        "defaultConfiguration": {"level": level(info.level)},
    })
}

fn result(crd: Reviewed<'_>, finding: &Finding, context: &ReportContext) -> Value {
    let name = &crd.report.name;
    let version = finding.version.as_ref().map(|version| format!("/{version}")).unwrap_or_default();
    let subject = format!("{name}{version}{}", finding.path.as_ref().map(ToString::to_string).unwrap_or_default());
    let place = crd.place(finding);
    let physical = place.primary().and_then(|excerpt| {
        let path = context.path_of(&excerpt.location)?.replace(std::path::MAIN_SEPARATOR, "/");
        let scheme = if path.starts_with('/') { "file://" } else { "" };
        Some(json!({
            "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(&path, RESERVED))},
            "region": {"startLine": excerpt.location.line, "startColumn": excerpt.location.column},
        }))
    });
    let logical = ("logicalLocations", json!([{"fullyQualifiedName": subject}]));
    let location =
        Value::from_iter(physical.map(|physical| ("physicalLocation", physical)).into_iter().chain([logical]));
    json!({
        "ruleId": finding.rule.id(),
        "ruleIndex": Rule::ALL.iter().position(|rule| *rule == finding.rule),
        "level": level(finding.level),
        "message": message(&format!("{name}: {}\n{}", finding.message(), crd.report.remedy(finding))),
        "locations": [location],
        // Keeps an alert the same alert when lines move.
        "partialFingerprints": {"crdGuard/v1": format!("{}:{subject}", finding.rule.id())},
        "properties": {"witness": finding.witness, "witnessBefore": finding.witness_before, "affected": finding.affected},
    })
}

/// SARIF reads braces as placeholders and `[text](target)` as a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", r"\](")})
}

fn level(level: Level) -> &'static str {
    if level == Level::Deny { "error" } else { "warning" }
}
