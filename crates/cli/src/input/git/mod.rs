//! The CRDs of a repository, at two revisions.

mod checkout;
mod command;
pub mod compare;
mod discover;
pub mod range;
