//! Where CRDs and objects come from.

pub mod files;
pub mod git;
pub mod live;
