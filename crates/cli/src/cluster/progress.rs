//! A progress bar on standard error, drawn only when that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::pages::Page;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(activity: String) -> Self {
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {human_pos}/{human_len}, {eta} left")
            .map_or_else(|_| ProgressStyle::default_bar(), |style| style.progress_chars("=> "));
        Self(ProgressBar::new(0).with_style(style).with_message(activity).with_finish(ProgressFinish::AndClear))
    }

    /// Takes the total from a page that is about to be worked through.
    pub fn begin(&self, page: &Page) {
        self.0.set_length(self.0.position() + page.items.len() as u64 + page.remaining.unwrap_or(0));
    }

    pub fn step(&self) {
        self.0.inc(1);
    }
}
