//! Satisfiability of small formulas, by backtracking that jumps over the choices a conflict does not depend on.

use std::collections::{BTreeMap, BTreeSet};

use crd_guard_model::budget::Undecided;

use super::term::{Id, Terms};
use super::theory::Theory;

/// Each choice takes a stack frame.
const MAX_CHOICES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Atom {
    /// The term has that value.
    Is(Id, bool),
    Errs(Id),
    /// The witness stands for a real element.
    Exists(Id),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Gate(usize);

impl Gate {
    pub(super) const FALSE: Self = Self(0);
    pub(super) const TRUE: Self = Self(1);

    pub(super) fn of(value: bool) -> Self {
        Self(value.into())
    }
}

enum Wiring {
    /// An atom's number, and the value it must have.
    Literal(usize, bool),
    AtLeast(usize, Vec<Gate>),
}

/// A gate's inputs come before it.
pub(super) struct Formula {
    gates: Vec<Wiring>,
    atoms: BTreeMap<Atom, usize>,
}

impl Formula {
    pub(super) fn new() -> Self {
        Self { gates: vec![Wiring::AtLeast(1, Vec::new()), Wiring::AtLeast(0, Vec::new())], atoms: BTreeMap::new() }
    }

    fn add(&mut self, wiring: Wiring) -> Gate {
        self.gates.push(wiring);
        Gate(self.gates.len() - 1)
    }

    pub(super) fn literal(&mut self, atom: Atom, value: bool) -> Gate {
        let unused = self.atoms.len();
        let number = *self.atoms.entry(atom).or_insert(unused);
        self.add(Wiring::Literal(number, value))
    }

    pub(super) fn at_least(&mut self, least: usize, mut inputs: Vec<Gate>) -> Gate {
        let least = least.saturating_sub(inputs.iter().filter(|&&input| input == Gate::TRUE).count());
        inputs.retain(|&input| input > Gate::TRUE);
        match inputs.as_slice() {
            _ if least == 0 || least > inputs.len() => Gate::of(least == 0),
            [only] => *only,
            _ => self.add(Wiring::AtLeast(least, inputs)),
        }
    }

    pub(super) fn all(&mut self, inputs: Vec<Gate>) -> Gate {
        self.at_least(inputs.len(), inputs)
    }

    pub(super) fn any(&mut self, inputs: Vec<Gate>) -> Gate {
        self.at_least(1, inputs)
    }

    /// All of the inputs, or else any of them.
    pub(super) fn all_if(&mut self, all: bool, inputs: Vec<Gate>) -> Gate {
        if all { self.all(inputs) } else { self.any(inputs) }
    }

    pub(super) fn is_satisfiable(&self, root: Gate, terms: &Terms) -> Result<bool, Undecided> {
        let conditions = self.atoms.iter().filter_map(|(atom, &number)| match *atom {
            Atom::Is(id, true) => Some((number, id)),
            _ => None,
        });
        let wires = |gate: &Wiring| if let Wiring::AtLeast(_, inputs) = gate { 1 + inputs.len() } else { 1 };
        let mut search = Search {
            gates: &self.gates,
            required: vec![root],
            chosen: vec![None; self.atoms.len()],
            values: Vec::new(),
            theory: Theory::new(terms, conditions),
            pass_cost: 8 + self.gates.iter().map(wires).sum::<usize>() as u64 / 4,
            terms,
        };
        Ok(search.conflict(0)?.is_none())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Choice {
    Atom(usize),
    /// An index into the required gates.
    Alternative(usize),
}

/// Choices that cannot all stand.
type Conflict = BTreeSet<Choice>;

/// `None` if the choices so far lead to a solution.
type Found = Result<Option<Conflict>, Undecided>;

struct Search<'s, 'a> {
    gates: &'s [Wiring],
    /// The root, and the alternative being tried in each disjunction.
    required: Vec<Gate>,
    /// For each atom.
    chosen: Vec<Option<bool>>,
    /// For each gate.
    values: Vec<Option<bool>>,
    theory: Theory<'s, 'a>,
    pass_cost: u64,
    terms: &'s Terms<'a>,
}

impl Search<'_, '_> {
    fn conflict(&mut self, depth: usize) -> Found {
        self.terms.context.budget.spend(self.pass_cost)?;
        self.evaluate();
        let with_value =
            |value| self.required.iter().copied().enumerate().rfind(|&(_, gate)| self.value(gate) == value);
        if let Some((index, gate)) = with_value(Some(false)) {
            return Ok(Some(self.blame(index, vec![gate])));
        }
        let Some((index, gate)) = with_value(None) else { return Ok(None) };
        if depth > MAX_CHOICES {
            return Err(Undecided::Budget);
        }
        self.branch(index, gate, depth + 1)
    }

    /// Makes the first choice that a required gate still depends on. The new rule comes first in the root.
    fn branch(&mut self, index: usize, mut gate: Gate, depth: usize) -> Found {
        // Whether the gate reached must be true for the required one to be.
        let mut forced = true;
        loop {
            match self.gates.get(gate.0).ok_or(Undecided::Budget)? {
                &Wiring::Literal(atom, wanted) if forced => {
                    return self.try_values(atom, &[wanted], self.blame(index, Vec::new()), depth);
                }
                &Wiring::Literal(atom, wanted) => {
                    return self.try_values(atom, &[wanted, !wanted], Conflict::new(), depth);
                }
                Wiring::AtLeast(1, inputs) if forced => {
                    let (failed, open) = inputs.iter().partition(|&&input| self.value(input).is_some());
                    return self.try_alternatives(open, self.blame(index, failed), depth);
                }
                Wiring::AtLeast(least, inputs) => {
                    forced &= *least == inputs.len();
                    gate = *inputs.iter().find(|&&input| self.value(input).is_none()).ok_or(Undecided::Budget)?;
                }
            }
        }
    }

    fn try_values(&mut self, atom: usize, values: &[bool], mut causes: Conflict, depth: usize) -> Found {
        for &value in values {
            self.choose(atom, Some(value));
            let found = match self.theory.conflict(atom, &self.chosen)? {
                None => self.conflict(depth)?,
                Some(atoms) => Some(atoms.into_iter().map(Choice::Atom).collect()),
            };
            self.choose(atom, None);
            if !self.is_caused_by(Choice::Atom(atom), &found, &mut causes)? {
                return Ok(found);
            }
        }
        Ok(Some(causes))
    }

    fn try_alternatives(&mut self, alternatives: Vec<Gate>, mut causes: Conflict, depth: usize) -> Found {
        for alternative in alternatives {
            self.required.push(alternative);
            let found = self.conflict(depth)?;
            self.required.pop();
            if !self.is_caused_by(Choice::Alternative(self.required.len()), &found, &mut causes)? {
                return Ok(found);
            }
        }
        Ok(Some(causes))
    }

    /// If so, adds the conflict's other causes. If not, choosing otherwise would not help.
    fn is_caused_by(&self, choice: Choice, found: &Option<Conflict>, causes: &mut Conflict) -> Result<bool, Undecided> {
        let Some(conflict) = found.as_ref().filter(|conflict| conflict.contains(&choice)) else { return Ok(false) };
        self.terms.context.budget.spend(2 * conflict.len() as u64)?;
        causes.extend(conflict.iter().filter(|&&cause| cause != choice));
        Ok(true)
    }

    fn choose(&mut self, atom: usize, value: Option<bool>) {
        if let Some(chosen) = self.chosen.get_mut(atom) {
            *chosen = value;
        }
    }

    fn value(&self, gate: Gate) -> Option<bool> {
        *self.values.get(gate.0)?
    }

    fn evaluate(&mut self) {
        self.values.clear();
        for gate in self.gates {
            let value = match gate {
                Wiring::Literal(atom, wanted) => {
                    self.chosen.get(*atom).copied().flatten().map(|value| value == *wanted)
                }
                Wiring::AtLeast(least, inputs) => {
                    let (sure, possible) =
                        inputs.iter().map(|&input| self.value(input)).fold((0, 0), |(sure, possible), value| {
                            (sure + usize::from(value == Some(true)), possible + usize::from(value != Some(false)))
                        });
                    (sure >= *least || possible < *least).then_some(sure >= *least)
                }
            };
            self.values.push(value);
        }
    }

    /// A required gate, and enough atoms to make the given gates false.
    fn blame(&self, required: usize, mut pending: Vec<Gate>) -> Conflict {
        let (mut causes, mut seen) = (Conflict::from([Choice::Alternative(required)]), BTreeSet::new());
        while let Some(gate) = pending.pop() {
            match self.gates.get(gate.0).filter(|_| seen.insert(gate)) {
                Some(Wiring::Literal(atom, _)) => drop(causes.insert(Choice::Atom(*atom))),
                Some(Wiring::AtLeast(least, inputs)) => {
                    let failed = inputs.iter().filter(|&&input| self.value(input) == Some(false));
                    pending.extend(failed.take(inputs.len() + 1 - least));
                }
                None => {}
            }
        }
        causes
    }
}
