//! Go patterns: matching, and the search for a string that tells two apart.

#[derive(Default)]
pub struct Patterns {}
