//! Parsed rules, kept for reuse.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crd_guard_model::budget::{Budget, Undecided};

use super::expr::{Expr, OLD_SELF};
use super::parse;

/// The most that parsing one rule may cost.
const RULE_STEPS: u64 = 3_000_000;

/// Parses rules when first needed, and keeps them.
#[derive(Default)]
pub struct Programs {
    parsed: RefCell<BTreeMap<Box<str>, Parsed>>,
}

type Parsed = Result<Rc<Program>, Undecided>;

pub struct Program {
    pub expr: Expr,
    /// It mentions `oldSelf`.
    pub transition: bool,
}

impl Programs {
    pub fn get(&self, source: &str, budget: &Budget) -> Parsed {
        budget.spend(4 + source.len() as u64 / 64)?;
        if let Some(parsed) = self.parsed.borrow().get(source) {
            return parsed.clone();
        }
        let expr = budget.portion(RULE_STEPS, || parse::parse(source, budget));
        let parsed = expr.map(|expr| Rc::new(Program { transition: expr.mentions(OLD_SELF), expr }));
        if !matches!(parsed, Err(Undecided::Budget)) {
            self.parsed.borrow_mut().insert(source.into(), parsed.clone());
        }
        parsed
    }
}
