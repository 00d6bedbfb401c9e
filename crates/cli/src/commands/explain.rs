//! `crd-guard explain`

use std::process::ExitCode;

use anyhow::Result;
use crd_guard_core::{Level, ObjectEffect, Rule};

use crate::terminal::{self, BOLD, level_name};

#[derive(clap::Args)]
pub struct Args {
    /// A rule, as findings name it in brackets
    rule: Option<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let text = match &args.rule {
        Some(id) => page(Rule::from_id(id.trim_matches(['[', ']']))?),
        None => table(),
    };
    terminal::print(&text).map(|()| ExitCode::SUCCESS)
}

fn table() -> String {
    let width = Rule::ALL.iter().map(|rule| rule.id().len()).max().unwrap_or_default();
    let row = |rule: &Rule| {
        let level = if rule.info().only_in_strict { "off " } else { level_name(rule.info().level) };
        format!("{BOLD}{:width$}{BOLD:#}  {level}  {}\n", rule.id(), rule.info().summary)
    };
    Rule::ALL.iter().map(row).collect()
}

fn page(rule: Rule) -> String {
    let info = rule.info();
    let mut level = level_name(info.level).to_owned();
    if info.level == Level::Warn && info.strict_denies {
        level += "; deny in profile strict";
    }
    if info.only_in_strict {
        level = format!("ignore; {level} in profile strict");
    }
    let waiver = if info.waivable {
        format!(
            "In the settings: `waivers: [{{crd: NAME, rule: {rule}, reason: WHY}}]`. `version` and `path` narrow it."
        )
    } else {
        "None, because the API server refuses the change itself.".to_owned()
    };
    let rows = [
        ("When", Some(info.summary.to_owned())),
        ("Why", Some(info.why.to_owned())),
        ("Fix", Some(info.fix.to_owned())),
        ("Level", Some(level)),
        ("Objects", (info.objects != ObjectEffect::None).then(|| info.objects.to_string())),
        ("Waiver", Some(waiver)),
    ];
    let rows = rows.into_iter().filter_map(|(label, text)| Some(format!("{BOLD}{label:9}{BOLD:#}{}\n", text?)));
    format!("{BOLD}[{rule}]{BOLD:#} {}\n\n{}", info.harm, rows.collect::<String>())
}
