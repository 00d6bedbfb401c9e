//! CEL validation rules: running them as the API server does, and deciding whether a change tightens them.

mod compare;
mod expr;
mod hints;
mod interpret;
mod library;
mod nesting;
mod parse;
mod proof;
mod typing;
mod value;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use expr::{Expr, OLD_SELF};
pub use hints::{Hints, hints};
use interpret::Interpreter;
pub use proof::FreezeRisk;
pub(crate) use proof::{rules_imply_keyword, rules_require, tightened};
use serde_json::Value;
use value::{Stop, Val};

use crate::budget::{Budget, Undecided};
use crate::context::Context;
use crate::schema::{CelRule, Node};

/// The most that one rule may cost on one value.
const RULE_STEPS: u64 = 3_000_000;

/// Parses rules when first needed, and keeps them.
#[derive(Default)]
pub struct Programs {
    parsed: RefCell<BTreeMap<Box<str>, Parsed>>,
}

type Parsed = Result<Rc<Program>, Undecided>;

struct Program {
    expr: Expr,
    transition: bool,
}

impl Programs {
    fn get(&self, source: &str, budget: &Budget) -> Parsed {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Pass,
    Fail,
    /// Unlike a plain failure, an error is never excused by ratcheting.
    Error,
}

/// Whether the rule mentions `oldSelf`. It fails for a rule that cannot be evaluated on any value.
pub fn is_transition(rule: &CelRule, context: &Context) -> Result<bool, Undecided> {
    Ok(context.programs.get(&rule.rule, &context.budget)?.transition)
}

/// Runs one of `node`'s rules on a pruned and defaulted value.
pub fn evaluate(
    rule: &CelRule,
    node: &Node,
    resource_root: bool,
    value: &Value,
    old_self: Option<&Value>,
    context: &Context,
) -> Result<Outcome, Undecided> {
    if value.is_null() || rule.rule.trim().is_empty() {
        return Ok(Outcome::Pass);
    }
    let program = context.programs.get(&rule.rule, &context.budget)?;
    let old_self = old_self.filter(|old| program.transition && !old.is_null());
    if program.transition && old_self.is_none() && !rule.optional_old_self {
        return Ok(Outcome::Pass);
    }
    let typed = |value| Val::stored(value, node, resource_root);
    let old_self = match old_self.map(typed).transpose() {
        Ok(old) if rule.optional_old_self => Val::optional(old).ok(),
        old => old.ok().flatten(),
    };
    let mut interpreter = Interpreter { variables: vec![typed(value).ok(), old_self], context };
    match context.budget.portion(RULE_STEPS, || interpreter.truth(&program.expr)) {
        Ok(true) => Ok(Outcome::Pass),
        Ok(false) => Ok(Outcome::Fail),
        Err(Stop::Error) => Ok(Outcome::Error),
        Err(Stop::Undecided(reason)) => Err(reason),
    }
}

#[cfg(test)]
mod tests;
