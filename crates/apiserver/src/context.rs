use crd_guard_model::budget::Budget;

use crate::cel::program::Programs;
use crate::pattern::Patterns;

/// What one judgement shares: its budget, and the patterns and CEL rules compiled so far.
pub struct Context {
    pub budget: Budget,
    pub patterns: Patterns,
    pub programs: Programs,
}

impl Context {
    pub fn new(steps: u64) -> Self {
        Self { budget: Budget::new(steps), patterns: Patterns::default(), programs: Programs::default() }
    }
}
