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
mod proof;
mod restate;
mod simplify;
mod solver;
mod term;
#[cfg(test)]
mod tests;
mod theory;

pub use proof::tightened;
pub use restate::{rules_forbid, rules_imply_keyword, rules_require};
