use crd_guard_core::{Change, Crd, CrdReport, Level, Mode, Objects, Settings, judge};
use serde_json::{Value, json};

pub const SILENT: [&str; 0] = [];

pub fn settings(json: Value) -> Settings {
    Settings::from_json(&json.to_string()).unwrap()
}

pub fn run(old: &Value, new: &Value, config: Value, objects: Option<&[Value]>) -> CrdReport {
    let (old, new) = (old.to_string(), new.to_string());
    let (old, new) = (Crd::parse(&old).unwrap(), Crd::parse(&new).unwrap());
    let texts: Option<Vec<String>> = objects.map(|objects| objects.iter().map(Value::to_string).collect());
    let texts: Option<Vec<&str>> = texts.as_ref().map(|texts| texts.iter().map(String::as_str).collect());
    let objects = texts.as_deref().map_or(Objects::Unknown, Objects::Given);
    judge(Change::Update { old: &old, new: &new }, &settings(config), objects, Mode::Review)
}

pub fn update(old: &Value, new: &Value) -> CrdReport {
    run(old, new, json!({}), None)
}

/// Each finding as `level rule version path`.
pub fn lines(report: &CrdReport) -> Vec<String> {
    let line = |finding: &crd_guard_core::Finding| {
        let level = if finding.level == Level::Deny { "deny" } else { "warn" };
        let path = finding.path.as_ref().map(ToString::to_string);
        let parts = [Some(level.into()), Some(finding.rule.id().into()), finding.version.clone(), path];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    };
    report.findings.iter().map(line).collect()
}

pub fn found(old: &Value, new: &Value) -> Vec<String> {
    lines(&update(old, new))
}

pub fn message(old: &Value, new: &Value) -> String {
    Vec::from_iter(update(old, new).findings.iter().map(|finding| finding.message())).join("\n")
}
