//! The forms of a report. Text from a CRD stays text in each.

mod fold;
mod github;
mod markdown;
mod sarif;
mod summary;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use crd_guard_core::{Level, Verdict, quote};
use crd_guard_input::{Location, Review};

use crate::input::files::STDIN_NAME;

const NOTES_SHOWN: usize = 20;

pub const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The form of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Show every finding in full, even the repeats of one edit
    #[arg(long)]
    no_fold: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a terminal or a log
    Text,
    /// For scripts
    Json,
    /// For a pull request comment
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// What a review was made from.
#[derive(Default)]
pub struct Basis {
    pub cluster: Option<String>,
    /// The flags that chose the cluster.
    pub cluster_flags: String,
    pub revision: Option<String>,
    pub objects_given: bool,
}

impl Basis {
    /// The file as a code host knows it.
    fn path_of<'a>(&self, location: &'a Location) -> Option<&'a str> {
        let earlier =
            self.revision.as_ref().and_then(|revision| location.file.strip_prefix(revision)?.strip_prefix(':'));
        Some(earlier.unwrap_or(&location.file)).filter(|file| *file != STDIN_NAME)
    }
}

impl OutputArgs {
    /// Prints the review, and gives its exit status.
    pub fn report(&self, review: &Review<'_>, basis: &Basis) -> Result<ExitCode> {
        review.notes.iter().take(NOTES_SHOWN).for_each(note);
        if review.notes.len() > NOTES_SHOWN {
            note(format!("and {} more notes", review.notes.len() - NOTES_SHOWN));
        }
        let sections = || fold::sections(review, !self.no_fold);
        let report = match self.output {
            Format::Text => text::render(&sections(), &summary::of(review, basis))?,
            Format::Json => serde_json::to_string_pretty(&review.report)? + "\n",
            Format::Markdown => markdown::render(&sections(), &summary::of(review, basis))?,
            Format::Sarif => sarif::render(review, basis)?,
            Format::Github => github::render(&sections(), &summary::of(review, basis), basis)?,
        };
        print(&inert(&report))?;
        Ok(ExitCode::from(u8::from(review.report.verdict() == Verdict::Deny)))
    }
}

/// Colour reaches only a terminal that wants it. A reader that leaves early, as `head` does, changes no verdict.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn word(level: Level) -> &'static str {
    if level == Level::Deny { "deny" } else { "warn" }
}

pub fn error(error: &anyhow::Error) {
    tell("error", RED.bold(), &format!("{error:#}"));
}

pub fn note(note: impl ToString) {
    tell("note", BOLD, &note.to_string());
}

fn tell(label: &str, style: Style, message: &str) {
    // If standard error is closed, there is nowhere to say so.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", inert(&quote::text(message)));
}

/// A GitHub runner takes `##[` anywhere in a line of its log for the start of a command. The escape is JSON's.
pub fn inert(text: &str) -> String {
    text.replace("##[", r"#\u0023[")
}
