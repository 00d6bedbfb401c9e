use crd_guard_cluster::Cluster;
use crd_guard_input::{Location, RENDERED};

use crate::input::files::STDIN_NAME;

/// What a review was made from.
pub struct ReportContext<'a> {
    pub cluster: Option<&'a Cluster>,
    pub revisions: Vec<&'a str>,
    pub objects_given: bool,
}

impl ReportContext<'_> {
    /// The file as a code host knows it.
    pub fn path_of<'a>(&self, location: &'a Location) -> Option<&'a str> {
        let earlier =
            self.revisions.iter().find_map(|revision| location.file.strip_prefix(revision)?.strip_prefix(':'));
        Some(earlier.unwrap_or(&location.file)).filter(|file| *file != STDIN_NAME && !file.ends_with(RENDERED))
    }
}
