//! What users store: settings, with their globs, dates and durations, and the rollback note.
//! The lines are the settings, two specs, the `metadata` that tells the time, and a note.
#![no_main]

use std::sync::LazyLock;

use crd_guard_core::{
    Change, Crd, Finding, Mode, Objects, Rollback, Settings, SpecChange, Waivers, WaiversByCrd, judge,
};
use crd_guard_input::{Source, settings_document};
use serde_json::{Value, json};

const CRD: &str = "widgets.example.com";
const NOW: i64 = 1_800_000_000;

/// At `.spec.ports[*]["a.b"].spec`.
static PRUNED: LazyLock<Finding> = LazyLock::new(|| {
    let object = |name: &str, field| json!({"type": "object", "properties": {name: field}});
    let [old, new] = ["spec", "other"].map(|name| {
        let items = object("a.b", object(name, json!({"type": "string"})));
        let root = object("spec", object("ports", json!({"type": "array", "items": items})));
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}});
        json!({"spec": {"versions": [version]}}).to_string()
    });
    let change = Change::Update { old: &Crd::parse(&old).unwrap(), new: &Crd::parse(&new).unwrap() };
    judge(change, &Settings::default(), Objects::Unknown, Mode::Admission).findings.remove(0)
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let lines: Vec<&str> = input.lines().collect();
    let Some(Ok(source)) = lines.first().map(|line| Source::decode("settings.yaml", line.as_bytes())) else { return };
    let Ok(Some(document)) = settings_document(&source) else { return };
    let settings = Settings::from_json(&document.json()).unwrap();
    assert_eq!(Settings::from_json(&serde_json::to_string(&settings).unwrap()).unwrap(), settings);
    waivers(&settings);
    if let [_, old, new, metadata, note] = lines.as_slice() {
        rollback(&settings, [old, new, metadata], note);
    }
});

fn waivers(settings: &Settings) {
    settings.excludes_crd(CRD);
    let named = Waivers::of(CRD, &settings.waivers).naming(&PRUNED);
    assert_eq!(named, Waivers::among(WaiversByCrd::new(&settings.waivers).naming(CRD)).naming(&PRUNED));
    for waiver in &settings.waivers {
        assert_eq!(waiver.lapse(Some(i64::MIN)), None);
        assert_eq!(waiver.lapse(Some(i64::MAX)).is_some(), waiver.expires.is_some());
    }
}

/// A change is undone by its own note, and by no other.
fn rollback(settings: &Settings, texts: [&str; 3], note: &str) -> Option<()> {
    let [old, new, metadata] = texts.map(|text| serde_json::from_str::<Value>(text).ok());
    let (old, new) = (old?, new?);
    let (forth, back) = (SpecChange::between("uid", old.clone(), new.clone())?, SpecChange::between("uid", new, old)?);
    let now = forth.time(&metadata?).unwrap_or(NOW);
    let own = forth.note(now);
    let is_on = settings.rollback_seconds().is_some();
    assert_eq!(back.rollback(&own, now, settings) == Some(Rollback::InsideWindow), is_on);
    assert_eq!(forth.rollback(&own, now, settings), None);
    let (digest, _) = own.rsplit_once(':')?;
    if back.rollback(note, now, settings).is_some() {
        // Nothing writes format 1 any more, so such a note can only be held to one direction.
        assert!(note.starts_with(digest) || note.starts_with("v1:") && forth.rollback(note, now, settings).is_none());
    }
    back.rollback(&format!("{digest}:{note}"), now, settings).map(drop)
}
