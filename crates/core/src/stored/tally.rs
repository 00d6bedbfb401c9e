use std::collections::BTreeSet;

use crate::finding::{Affected, Finding};
use crate::quote;

const NAMES_KEPT: usize = 20;

/// What one finding means for one object. Later is worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// The object shows no `managedFields`.
    Unmanaged,
    /// The object is in another version, and only a webhook could convert it.
    Unconverted,
    /// The object was read through a version that does not show the part in question.
    Hidden,
    Undecided,
    Affected,
    Harmed,
}

#[derive(Default)]
pub struct Tally {
    affected: Affected,
    /// The smallest names, so that the order of the list does not show in a message.
    names: BTreeSet<String>,
    unmanaged: usize,
    unconverted: usize,
    hidden: usize,
    undecided: usize,
}

impl Tally {
    pub fn add(&mut self, namespace: &str, name: &str, outcome: Outcome) {
        match outcome {
            Outcome::Unmanaged => self.unmanaged += 1,
            Outcome::Unconverted => self.unconverted += 1,
            Outcome::Hidden => self.hidden += 1,
            Outcome::Undecided => self.undecided += 1,
            Outcome::Affected | Outcome::Harmed => {
                self.affected.count += 1;
                self.affected.harmed += usize::from(outcome == Outcome::Harmed);
                let name = if name.is_empty() { "(unnamed)" } else { name };
                self.names.insert(if namespace.is_empty() { name.into() } else { [namespace, name].join("/") });
                if self.names.len() > NAMES_KEPT {
                    self.names.pop_last();
                }
            }
        }
    }

    pub fn out_of(mut self, total: usize, saw_all: bool) -> Self {
        self.affected.total = total;
        self.affected.is_complete = saw_all && self.unconverted + self.hidden + self.undecided == 0;
        self
    }

    /// Says so if some objects could not be judged for `finding`.
    pub fn doubt(&self, finding: &Finding) -> Option<Finding> {
        let holder = finding.meeting().map(|(from, _)| quote::brief(from, 63)).unwrap_or_default();
        let export = format!("they were exported through a version that hides this; export them through {holder}");
        let (count, reason) = if self.unconverted > 0 {
            (self.unconverted, "only the conversion webhook knows their form in this version")
        } else if self.hidden > 0 {
            (self.hidden, export.as_str())
        } else if self.undecided > 0 {
            (self.undecided, "a rule or pattern here cannot be evaluated, or takes too long")
        } else if self.unmanaged > 0 && self.unmanaged == self.affected.total {
            (self.unmanaged, "they show no managedFields; export them with `kubectl get --show-managed-fields`")
        } else {
            return None;
        };
        let gap = Finding::unchecked(format!("{count} of {} stored objects", self.affected.total), reason);
        Some(Finding {
            version: finding.version.clone(),
            path: finding.path.clone().filter(|_| self.unconverted == 0),
            ..gap
        })
    }

    /// None unless the count says something: that some are affected, or that none is.
    pub fn into_affected(self, kind: &str, is_cached: bool) -> Option<Affected> {
        let names = self.names.into_iter().collect();
        let affected = Affected { names, is_cached, kind: quote::brief(kind, 63), ..self.affected };
        (affected.count > 0 || affected.is_complete).then_some(affected)
    }
}
