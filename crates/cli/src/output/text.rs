//! For a terminal or a log. Lines are never wrapped, so that they can be searched and commands can be copied.

use std::fmt::{self, Write};

use crd_guard_core::{Level, Verdict, quote};
use crd_guard_input::Excerpt;

use super::fold::{Entry, Section, TO_WAIVE};
use super::summary::Summary;
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, level_name};

pub fn render(sections: &[Section<'_>], summary: &Summary) -> Result<String, fmt::Error> {
    let mut out = String::new();
    for section in sections {
        writeln!(out, "{BOLD}CRD {}{BOLD:#}", section.name)?;
        for entry in &section.entries {
            write_entry(&mut out, entry)?;
        }
        if let Some(command) = &section.waiver {
            writeln!(out, "  {TO_WAIVE}:\n    {command}\n")?;
        }
    }
    let style = match summary.verdict {
        Verdict::Deny => RED.bold(),
        Verdict::Warn => YELLOW.bold(),
        Verdict::Allow => GREEN.bold(),
    };
    writeln!(out, "{style}{}:{style:#} {}.", summary.headline, summary.counts)?;
    for hint in &summary.hints {
        writeln!(out, "{hint}")?;
    }
    Ok(out)
}

fn write_entry(out: &mut String, entry: &Entry<'_>) -> fmt::Result {
    let finding = entry.finding;
    let (level, style) = (level_name(finding.level), if finding.level == Level::Deny { RED } else { YELLOW }.bold());
    writeln!(out, "  {style}{level} [{}]{style:#} {}", finding.rule.id(), finding.message())?;

    let lines = [("old", &entry.place.old), (if entry.place.old.is_some() { "new" } else { "at" }, &entry.place.new)];
    let mut row = |label: &str, text: &str| writeln!(out, "    {DIM}{label:<8}{DIM:#}{text}");
    for (label, excerpt) in lines {
        if let Some(excerpt) = excerpt {
            row(label, &source_line(excerpt, entry.place.old.is_some()))?;
        }
    }
    entry.details.iter().try_for_each(|(label, text)| row(label, text))?;
    if !entry.repeats_remedy {
        for (index, line) in entry.remedy.lines().enumerate() {
            row(if index == 0 { "fix" } else { "" }, line)?;
        }
    }
    writeln!(out)
}

fn source_line(excerpt: &Excerpt, was_there: bool) -> String {
    let location = format!("{}:{}", quote::text(&excerpt.location.file), excerpt.location.line);
    match (excerpt.exact, was_there) {
        (true, _) => format!("{location}  {}", quote::text(&excerpt.text)),
        (false, true) => format!("{location}  (absent)"),
        (false, false) => location,
    }
}
