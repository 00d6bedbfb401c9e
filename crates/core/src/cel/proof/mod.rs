//! Decides whether a new rule can reject a value that the old schema accepted.
//!
//! Rules become [terms](term) in a normal form, in which what the old schema guarantees is folded away. "The old rules
//! pass and the new one does not" is then [encoded](encode) as a formula that any such value must satisfy. If the
//! [solver] shows that nothing does, the rule is harmless. Whatever is not understood is an unconstrained variable,
//! so doubt leads to a finding and never to silence.

mod bounds;
mod encode;
mod failure;
mod junctors;
mod lower;
mod origin;
mod simplify;
mod solver;
mod term;
mod theory;

use std::collections::BTreeSet;

use encode::{Claim, is_possible};
use lower::{Side, Write};
use origin::Origin;
use term::{Form, Id, Terms};

use crate::budget::Undecided;
use crate::context::Context;
use crate::schema::{CelRule, Place};

const PROOF_STEPS: u64 = 1_000_000;

/// A rule of the new schema that may reject what was valid.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Tightened {
    /// Into the new node's rules.
    pub index: usize,
    pub verdict: Result<Option<FreezeRisk>, Undecided>,
}

/// Why ratcheting would not excuse a stored value that breaks the rule, so that every write to its object fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FreezeRisk {
    /// The rule is on the whole object, which changes with every write.
    Root,
    /// The rule can end in an error, for instance by reading an absent field.
    MayError,
    /// The rule uses `oldSelf`, and can fail though the value is unchanged.
    Transition,
}

/// The rules of `new` that may reject a value that `old` accepted.
pub(crate) fn tightened(old: Place, new: Place, context: &Context) -> Vec<Tightened> {
    let (old_rules, new_rules) = (&old.node.keywords().rules, &new.node.keywords().rules);
    if old_rules == new_rules {
        return Vec::new();
    }
    let kept: BTreeSet<_> = old_rules.iter().map(|rule| (&rule.rule, rule.optional_old_self)).collect();
    let mut proof = Proof { terms: Terms::new(Origin::root(old, new), context), old_rules };

    let mut found = Vec::new();
    for (index, rule) in new_rules.iter().enumerate() {
        if kept.contains(&(&rule.rule, rule.optional_old_self)) || rule.rule.trim().is_empty() {
            continue;
        }
        let verdict = context
            .budget
            .portion(PROOF_STEPS, || proof.can_reject(rule)?.then(|| proof.freeze_risk(rule, new.is_root)).transpose());
        found.extend(verdict.transpose().map(|verdict| Tightened { index, verdict }));
    }
    found
}

struct Proof<'a> {
    terms: Terms<'a>,
    old_rules: &'a [CelRule<'a>],
}

impl Proof<'_> {
    fn can_reject(&mut self, rule: &CelRule) -> Result<bool, Undecided> {
        let (goal, given) = self.question(rule, Write::Any)?;
        // Most changes only respell, split or merge rules, and need no solver.
        let known: BTreeSet<Id> = given.iter().flat_map(|&rule| self.terms.conjuncts(rule)).collect();
        let novel: Vec<Id> = self.terms.conjuncts(goal).into_iter().filter(|part| !known.contains(part)).collect();
        let goal = self.terms.make(Form::And, &novel)?;
        is_possible(&mut self.terms, Claim::Rejects(goal), &given)
    }

    fn freeze_risk(&mut self, rule: &CelRule, at_root: bool) -> Result<Option<FreezeRisk>, Undecided> {
        let transition = super::is_transition(rule, self.terms.context)?;
        let (goal, given) = self.question(rule, Write::Unchanged)?;
        Ok(if transition && !is_possible(&mut self.terms, Claim::Rejects(goal), &given)? {
            None
        } else if at_root {
            Some(FreezeRisk::Root)
        } else if is_possible(&mut self.terms, Claim::Errs(goal), &given)? {
            Some(FreezeRisk::MayError)
        } else {
            transition.then_some(FreezeRisk::Transition)
        })
    }

    /// The new rule and the old ones, as terms.
    fn question(&mut self, rule: &CelRule, write: Write) -> Result<(Id, Vec<Id>), Undecided> {
        let subject = self.terms.make(Form::Subject, &[])?;
        let goal = self.terms.rule(rule, Side::New, subject, write)?;
        let mut given = Vec::new();
        for rule in self.old_rules {
            given.extend(self.terms.assumption(rule, subject, write)?);
        }
        Ok((goal, given))
    }
}

#[cfg(test)]
mod tests;
