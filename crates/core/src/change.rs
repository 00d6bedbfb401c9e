//! What is judged, and for whom.

use crd_guard_model::crd::Crd;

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

    pub(crate) fn outcome(self) -> &'a Crd<'a> {
        match self {
            Self::Update { new, .. } | Self::StatusUpdate { new, .. } => new,
            _ => self.subject(),
        }
    }
}
