//! The questions that are asked about a new rule.

use std::collections::BTreeSet;

use crd_guard_apiserver::cel::is_transition;
use crd_guard_apiserver::context::Context;
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{CelRule, Place};

use super::encode::{Claim, is_possible};
use super::lower::{Side, Write};
use super::origin::Origin;
use super::term::{Form, Id, Terms};
use crate::edit::FreezeRisk;

/// For each of the two questions about a rule.
pub(super) const PROOF_STEPS: u64 = 400_000;

/// A rule of the new schema that may reject what was valid.
#[derive(Debug, PartialEq, Eq)]
pub struct Tightened {
    /// Into the new node's rules.
    pub index: usize,
    pub verdict: Result<Option<FreezeRisk>, Undecided>,
}

/// The rules of `new` that may reject a value that `old` accepted.
pub fn tightened(old: Place, new: Place, context: &Context) -> Vec<Tightened> {
    let (old_rules, new_rules) = (&old.node.keywords().rules, &new.node.keywords().rules);
    if old_rules == new_rules {
        return Vec::new();
    }
    let kept: BTreeSet<_> = old_rules.iter().map(|rule| (&rule.rule, rule.optional_old_self)).collect();
    let mut proof = Proof::new(old, new, context);

    let mut found = Vec::new();
    for (index, rule) in new_rules.iter().enumerate() {
        if kept.contains(&(&rule.rule, rule.optional_old_self)) || rule.rule.trim().is_empty() {
            continue;
        }
        let verdict = proof.judge(rule, new.is_root);
        found.extend(verdict.transpose().map(|verdict| Tightened { index, verdict }));
    }
    found
}

pub(super) struct Proof<'a> {
    terms: Terms<'a>,
    old_rules: &'a [CelRule<'a>],
}

impl<'a> Proof<'a> {
    pub(super) fn new(old: Place<'a>, new: Place<'a>, context: &'a Context) -> Self {
        Self { terms: Terms::new(Origin::root(old, new), context), old_rules: &old.node.keywords().rules }
    }

    /// `None` if the rule is harmless.
    fn judge(&mut self, rule: &CelRule, at_root: bool) -> Result<Option<Option<FreezeRisk>>, Undecided> {
        let budget = &self.terms.context.budget;
        let transition = is_transition(rule, self.terms.context)?;
        // A proof that gives up leaves a rule that may reject. Only the end of the whole budget is undecided.
        let rejects = budget.portion(PROOF_STEPS, || self.is_possible(Claim::Rejects, rule, Write::Any));
        if rejects == Ok(false) {
            return Ok(None);
        }
        let risk = budget.portion(PROOF_STEPS, || self.freeze_risk(rule, transition, at_root));
        budget.spend(1)?;
        Ok(Some(risk.unwrap_or(Some(if at_root { FreezeRisk::Root } else { FreezeRisk::MayError }))))
    }

    fn freeze_risk(
        &mut self,
        rule: &CelRule,
        transition: bool,
        at_root: bool,
    ) -> Result<Option<FreezeRisk>, Undecided> {
        Ok(if transition && !self.is_possible(Claim::Rejects, rule, Write::Unchanged)? {
            None
        } else if at_root {
            Some(FreezeRisk::Root)
        } else if self.is_possible(Claim::Errs, rule, Write::Unchanged)? {
            Some(FreezeRisk::MayError)
        } else {
            transition.then_some(FreezeRisk::Transition)
        })
    }

    pub(super) fn is_possible(&mut self, claim: Claim, rule: &CelRule, write: Write) -> Result<bool, Undecided> {
        let terms = &mut self.terms;
        let subject = terms.make(Form::Subject, &[])?;
        let goal = terms.rule(rule, Side::New, subject, write)?;
        // The schema alone settles most rules about new fields, and then the old rules need not even be parsed.
        let alone = terms.context.budget.portion(PROOF_STEPS / 4, || is_possible(terms, claim, goal, &[]));
        if alone == Ok(false) || self.old_rules.is_empty() && alone.is_ok() {
            return alone;
        }
        let mut given = Vec::new();
        for rule in self.old_rules {
            given.extend(terms.assumption(rule, subject, write)?);
        }
        // What is only respelt, split or merged needs no solver.
        let known: BTreeSet<Id> = given.iter().flat_map(|&rule| terms.conjuncts(rule)).collect();
        let novel: Vec<Id> = terms.conjuncts(goal).into_iter().filter(|part| !known.contains(part)).collect();
        let goal = terms.make(Form::And, &novel)?;
        is_possible(terms, claim, goal, &given)
    }
}
