//! The one entry point that the policy, the command line and the web page share.

use std::cmp::Reverse;

use crate::context::Context;
use crate::crd::Crd;
use crate::finding::{Finding, Level};
use crate::report::CrdReport;
use crate::rules;
use crate::settings::Settings;
use crate::stored::{self, Objects};
use crate::update::Update;
use crate::{levels, waive, witness};

/// Kubewarden guarantees a request one second. These steps take well under it, on schemas and objects together.
const REQUEST_STEPS: u64 = 24_000_000;
/// The same in every mode, so that the command line and the policy agree.
const SCHEMA_STEPS: u64 = 12_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    Create(&'a Crd<'a>),
    Update {
        old: &'a Crd<'a>,
        new: &'a Crd<'a>,
    },
    /// A write to the `/status` subresource.
    StatusUpdate {
        old: &'a Crd<'a>,
        new: &'a Crd<'a>,
    },
    Delete(&'a Crd<'a>),
    /// No change: what would block a later one.
    Audit(&'a Crd<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// In Kubewarden: only the work that can change the verdict, and nothing that can hang the host.
    Admission,
    /// For a person: with witnesses, and every stored object however many there are.
    Review,
}

impl<'a> Change<'a> {
    /// The CRD as it is, or as it will be if it is new.
    pub fn subject(self) -> &'a Crd<'a> {
        match self {
            Self::Create(crd) | Self::Delete(crd) | Self::Audit(crd) => crd,
            Self::Update { old, .. } | Self::StatusUpdate { old, .. } => old,
        }
    }

    fn outcome(self) -> &'a Crd<'a> {
        match self {
            Self::Update { new, .. } | Self::StatusUpdate { new, .. } => new,
            _ => self.subject(),
        }
    }
}

pub fn judge(change: Change, settings: &Settings, objects: Objects, mode: Mode) -> CrdReport {
    let name = change.subject().name().to_owned();
    if settings.excludes_crd(&name) {
        return CrdReport { name, ..CrdReport::default() };
    }
    let context = Context::new(REQUEST_STEPS);
    let update = if let Change::Update { old, new } = change { Some(Update::new(old, new)) } else { None };
    let admit = |mut findings: Vec<Finding>| {
        findings.retain(|finding| !levels::is_ignored(finding.rule, settings));
        waive::by_settings(&name, &mut findings, settings);
        findings
    };

    let mut findings = admit(context.budget.portion(SCHEMA_STEPS, || rules::apply(change, update.as_ref(), &context)));
    let inquiry = stored::Inquiry { crd: change.subject(), update: update.as_ref(), settings, mode, context: &context };
    let from_objects = admit(inquiry.run(objects, &mut findings));
    findings.extend(from_objects);

    for finding in &mut findings {
        // Kubewarden's audit scanner drops warnings, and reports only what is denied.
        if matches!(change, Change::Audit(_)) && mode == Mode::Admission {
            finding.level = Level::Deny;
        }
        finding.level = levels::settle(finding, settings);
    }
    let crds = [change.subject(), change.outcome()];
    let waiver_token = settings.annotation_waivers.then(|| waive::by_annotation(&name, &crds, &mut findings)).flatten();
    findings.sort_by(|a, b| {
        (Reverse(a.level), a.rule, &a.version, &a.path).cmp(&(Reverse(b.level), b.rule, &b.version, &b.path))
    });

    if let (Some(update), Mode::Review) = (&update, mode) {
        witness::attach(update, &mut findings, &context);
    }
    CrdReport { name, findings, waiver_token }
}
