use std::path::Path;
use std::time::Duration;

use crate::outcome::StopReason;
use crate::preflight_report::PreflightReport;
use crate::rewrite::RewriteReport;

/// What a migration reports as it goes, in this order.
pub enum Event<'a, 'crd> {
    Started,
    /// For every API server to learn of the CRD's last change.
    Waiting(Duration),
    Checked(&'a PreflightReport<'crd>),
    /// The last event without `apply`.
    Planned(&'a PreflightReport<'crd>),
    BackedUp(&'a Path),
    Rewritten {
        report: &'a RewriteReport,
        backup: Option<&'a Path>,
    },
    Trimmed {
        warnings: &'a [String],
    },
    Stopped(&'a StopReason),
}
