use anyhow::Result;
use crd_guard_e2e::objects_path;
use serde_json::{Value, json};

use super::causes;
use crate::widgets::Widgets;

/// The core's unit tests hold its interpreter to the same files.
#[test]
fn the_server_gives_the_recorded_cel_outcomes() -> Result<()> {
    let mut schema: Value =
        serde_json::from_str(include_str!("../../../../crates/apiserver/src/cel/testdata/schema.json"))?;
    let object: Value =
        serde_json::from_str(include_str!("../../../../crates/apiserver/src/cel/testdata/object.json"))?;
    let lines = include_str!("../../../../crates/apiserver/src/cel/testdata/rules.txt").lines();
    let cases: Vec<_> = lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' ')).collect();

    let rule = |(index, (_, rule)): (usize, &(&str, &str))| json!({"rule": rule, "message": format!("<{index}>")});
    schema["x-kubernetes-validations"] = cases.iter().enumerate().map(rule).collect();
    let widgets = Widgets::shared("cel")?;
    let mut crd = widgets.v1(json!({}));
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    widgets.cluster.install(&crd)?;
    let causes = causes(&widgets.cluster.api.post(&objects_path(&crd, "v1")?, &object)?);

    let mut wrong = Vec::new();
    for (index, (expected, rule)) in cases.iter().enumerate() {
        let tag = format!("<{index}>");
        let message = causes.iter().map(|cause| &cause.message).find(|message| message.ends_with(&tag));
        let outcome = message.map_or("pass", |message| if message.contains(" rule: <") { "error" } else { "fail" });
        if outcome != *expected {
            wrong.push(format!("{rule}: {outcome}, not {expected}: {message:?}"));
        }
    }
    eprintln!("CEL: {} rules, {} disagreements", cases.len(), wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
