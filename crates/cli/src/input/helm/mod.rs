//! The user's own `helm`.

pub mod chart;
pub mod flags;
pub mod release;
