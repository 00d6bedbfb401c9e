//! Runs one rule on one value.

use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{CelRule, Node};
use serde_json::Value;

use super::interpret::Interpreter;
use super::value::{Stop, Val};
use crate::context::Context;

/// The API server gives up on a rule at a cost of one million, and then rejects the write. Steps only roughly follow
/// that cost, so past this many the outcome is taken as not known.
const EVALUATION_STEPS: u64 = 1_000_000;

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
    // In Kubernetes 1.34, an object loses its schema on the way out of the optional `oldSelf`.
    let old = |old| match old {
        &Value::Object(_) if rule.optional_old_self => Val::untyped(old, &context.budget),
        _ => typed(old),
    };
    let old_self = match old_self.map(old).transpose() {
        Err(Stop::Undecided(reason)) => return Err(reason),
        Ok(old) if rule.optional_old_self => Val::optional(old).ok(),
        old => old.ok().flatten(),
    };
    let mut interpreter = Interpreter { variables: vec![typed(value).ok(), old_self], context };
    match context.budget.portion(EVALUATION_STEPS, || interpreter.truth(&program.expr)) {
        Ok(true) => Ok(Outcome::Pass),
        Ok(false) => Ok(Outcome::Fail),
        Err(Stop::Error) => Ok(Outcome::Error),
        Err(Stop::Undecided(reason)) => Err(reason),
    }
}
