//! Words for the columns of the rule table.

use std::fmt;

use crate::rule::{Harm, ObjectEffect};

impl fmt::Display for Harm {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Refused => "The API server refuses it",
            Self::DataLost => "Data is lost",
            Self::ObjectsBroken => "Stored objects break",
            Self::WritesRejected => "Writes are rejected",
            Self::ClientsBroken => "Clients break",
            Self::Unknown => "Not known",
            Self::UpgradeBlocked => "A later upgrade is blocked",
            Self::NotInstalled => "The CRD is not installed",
        })
    }
}

impl fmt::Display for ObjectEffect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::None => "no effect",
            Self::Lifts => "a denial only if one is harmed",
            Self::Raises => "a denial if one is harmed",
            Self::Needed => "needed",
        })
    }
}
