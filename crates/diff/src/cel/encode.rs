//! Builds a formula that must be satisfiable if a term can be true, false or an error.
//!
//! Each gate is a necessary condition, not an equivalent, so none is ever negated: the opposite is encoded on its own.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crd_guard_apiserver::cel::expr::{Function, Loop};
use crd_guard_apiserver::cel::is_transition;
use crd_guard_apiserver::cel::typing::{Kind, unescape};
use crd_guard_model::budget::Undecided;

use super::bounds::number;
use super::lower::Write;
use super::solver::{Atom, Formula, Gate};
use super::term::{ERROR, FALSE, Form, Id, TRUE, Terms};

#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// The term is false or an error.
    Rejects,
    Errs,
}

/// `false` proves that the claim about `goal` holds for no value that meets the old schema and the given terms.
pub(super) fn is_possible(terms: &mut Terms, claim: Claim, goal: Id, given: &[Id]) -> Result<bool, Undecided> {
    let want = match claim {
        Claim::Rejects => Want::IsOrErrs(false),
        Claim::Errs => Want::Errs(true),
    };
    // "For all" is applied to the elements that some "exists" has named. A first pass finds those.
    let mut first = Encoder::new(terms, BTreeMap::new());
    let root = first.encode(goal, want, given)?;
    let (formula, root) = if first.witnesses.is_empty() {
        (first.formula, root)
    } else {
        let witnesses = first.witnesses;
        let mut second = Encoder::new(terms, witnesses);
        let root = second.encode(goal, want, given)?;
        (second.formula, root)
    };
    formula.is_satisfiable(root, terms)
}

/// An outcome, or a pair of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Want {
    Is(bool),
    IsOrErrs(bool),
    Errs(bool),
}

impl Want {
    fn with(self, value: bool) -> Self {
        match self {
            Want::Is(_) => Want::Is(value),
            Want::IsOrErrs(_) => Want::IsOrErrs(value),
            Want::Errs(_) => self,
        }
    }

    fn admits_error(self) -> bool {
        matches!(self, Want::IsOrErrs(_) | Want::Errs(true))
    }

    fn tag(self) -> u8 {
        match self {
            Want::Is(value) => u8::from(value),
            Want::IsOrErrs(value) => 2 + u8::from(value),
            Want::Errs(value) => 4 + u8::from(value),
        }
    }
}

type Encoded = Result<Gate, Undecided>;

struct Encoder<'t, 'a> {
    terms: &'t mut Terms<'a>,
    formula: Formula,
    known: BTreeMap<(Id, Want), Gate>,
    /// For each range.
    witnesses: BTreeMap<Id, BTreeSet<Id>>,
    mentioned: BTreeSet<Id>,
    /// Mentioned terms whose facts have yet to be added.
    pending: Vec<(Id, bool)>,
    /// A witness named in an instance of "for all" gets no instances of its own, or their number would explode.
    under_for_all: bool,
}

impl<'t, 'a> Encoder<'t, 'a> {
    fn new(terms: &'t mut Terms<'a>, witnesses: BTreeMap<Id, BTreeSet<Id>>) -> Self {
        Self {
            terms,
            witnesses,
            formula: Formula::new(),
            known: BTreeMap::new(),
            mentioned: BTreeSet::new(),
            pending: Vec::new(),
            under_for_all: false,
        }
    }

    fn encode(&mut self, goal: Id, want: Want, given: &[Id]) -> Encoded {
        let mut parts = vec![self.when(goal, want)?];
        if parts != [Gate::FALSE] {
            parts.extend(self.each(given, Want::Is(true))?);
        }
        while let Some((id, under_for_all)) = self.pending.pop() {
            self.under_for_all = under_for_all;
            parts.extend([self.schema_facts(id)?, self.filter_facts(id)?]);
        }
        Ok(self.formula.all(parts))
    }

    fn each(&mut self, ids: &[Id], want: Want) -> Result<Vec<Gate>, Undecided> {
        let mut gates = Vec::new();
        for &id in ids {
            gates.push(self.when(id, want)?);
        }
        Ok(gates)
    }

    fn when(&mut self, id: Id, want: Want) -> Encoded {
        self.terms.context.budget.spend(8)?;
        if let Some(&gate) = self.known.get(&(id, want)) {
            return Ok(gate);
        }
        let term = self.terms.get(id);
        let gate = match (&term.form, term.args.as_slice(), want) {
            (Form::Error, ..) => Gate::of(want.admits_error()),
            (.., Want::Errs(errs)) if term.total => Gate::of(!errs),
            (Form::Not, &[operand], Want::Is(value) | Want::IsOrErrs(value)) => {
                self.when(operand, want.with(!value))?
            }
            (Form::Not | Form::Optional, &[operand, ..], Want::Errs(_)) => self.when(operand, want)?,
            (Form::If, &[condition, then, otherwise], _) => self.conditional(condition, [then, otherwise], want)?,
            (Form::And | Form::Loop(Loop::All), _, Want::Errs(errs)) => self.neither_or_either(id, errs)?,
            (Form::And, operands, Want::Is(value) | Want::IsOrErrs(value)) => {
                let gates = self.each(operands, want)?;
                self.formula.all_if(value, gates)
            }
            (Form::Loop(_), &[range, key, condition, result], _) => {
                self.looped(id, [range, key, condition, result], want)?
            }
            (Form::Passing, &[range, ..], Want::Errs(_)) => self.when(range, want)?,
            (_, args, Want::Errs(errs)) => self.strict_failure(args, term.precondition, errs)?,
            (.., Want::Is(value) | Want::IsOrErrs(value)) => {
                let truth = self.truth(id, value)?;
                self.unless_error(id, want, truth)?
            }
        };
        Ok(*self.known.entry((id, want)).or_insert(gate))
    }

    /// `gate` describes a term that is an error if `operand` is.
    fn unless_error(&mut self, operand: Id, want: Want, gate: Gate) -> Encoded {
        let error = self.when(operand, Want::Errs(want.admits_error()))?;
        Ok(self.formula.all_if(!want.admits_error(), vec![error, gate]))
    }

    fn conditional(&mut self, condition: Id, branches: [Id; 2], want: Want) -> Encoded {
        let mut cases = Vec::new();
        for (taken, branch) in [true, false].into_iter().zip(branches) {
            let both = vec![self.when(condition, Want::Is(taken))?, self.when(branch, want)?];
            cases.push(self.formula.all(both));
        }
        if want.admits_error() {
            cases.push(self.when(condition, Want::Errs(true))?);
        }
        Ok(self.formula.any(cases))
    }

    /// A condition is an error when it is neither true nor false.
    fn neither_or_either(&mut self, id: Id, errs: bool) -> Encoded {
        let want = if errs { Want::IsOrErrs } else { Want::Is };
        let gates = vec![self.when(id, want(true))?, self.when(id, want(false))?];
        Ok(self.formula.all_if(errs, gates))
    }

    fn strict_failure(&mut self, args: &[Id], precondition: Id, errs: bool) -> Encoded {
        let mut gates = self.each(args, Want::Errs(errs))?;
        gates.push(self.when(precondition, if errs { Want::IsOrErrs(false) } else { Want::Is(true) })?);
        Ok(self.formula.all_if(!errs, gates))
    }

    /// Atoms for the loop as a whole let equal loops agree even where the reasoning about elements falls short.
    fn looped(&mut self, id: Id, [range, key, condition, result]: [Id; 4], want: Want) -> Encoded {
        let (whole, elements) = match want {
            Want::Errs(errs) => {
                let step = self.terms.make(Form::If, &[condition, result, TRUE])?;
                (self.formula.literal(Atom::Errs(id), errs), self.quantify(!errs, id, [range, key, step], want)?)
            }
            Want::Is(value) | Want::IsOrErrs(value) if self.terms.get(id).form == Form::Loop(Loop::All) => {
                let mut whole = vec![self.formula.literal(Atom::Is(id, !value), false)];
                whole.extend((!want.admits_error()).then(|| self.formula.literal(Atom::Is(id, value), true)));
                (self.formula.all(whole), self.quantify(value, id, [range, key, condition], want)?)
            }
            _ => return Ok(Gate::TRUE),
        };
        let elements = self.unless_error(range, want, elements)?;
        Ok(self.formula.all(vec![whole, elements]))
    }

    fn quantify(&mut self, for_all: bool, owner: Id, [range, key, body]: [Id; 3], want: Want) -> Encoded {
        let witnesses = if for_all {
            self.witnesses.get(&range).cloned().unwrap_or_default()
        } else {
            let witness = self.terms.make(Form::Witness(owner, want.tag()), &[range])?;
            if !self.under_for_all {
                self.witnesses.entry(range).or_default().insert(witness);
            }
            BTreeSet::from([witness])
        };
        let (mut instances, outside) = (Vec::new(), self.under_for_all);
        self.under_for_all |= for_all;
        for witness in witnesses {
            let body = self.terms.substitute(body, key, witness)?;
            let mut gates = vec![self.formula.literal(Atom::Exists(witness), !for_all), self.when(body, want)?];
            if !for_all {
                let not_empty = self.terms.is_larger(range, 0)?;
                gates.push(self.when(not_empty, Want::IsOrErrs(true))?);
            }
            instances.push(self.formula.all_if(!for_all, gates));
        }
        self.under_for_all = outside;
        Ok(self.formula.all(instances))
    }

    /// The value of a condition that is no error.
    fn truth(&mut self, id: Id, value: bool) -> Encoded {
        let term = self.terms.get(id);
        let is_count = |terms: &Terms, id| terms.get(id).form == Form::Count;
        let limit = |terms: &Terms, id| terms.constant_of(id).as_ref().and_then(number);
        match (&term.form, term.args.as_slice()) {
            _ if id == TRUE || id == FALSE || term.form == Form::Defined => Ok(Gate::of(value == (id != FALSE))),
            (Form::Less, &[count, b])
                if is_count(self.terms, count)
                    && let Some(b) = limit(self.terms, b) =>
            {
                self.count_reaches(count, b.ceil(), !value)
            }
            (Form::Less, &[a, count])
                if is_count(self.terms, count)
                    && let Some(a) = limit(self.terms, a) =>
            {
                self.count_reaches(count, a.floor() + 1.0, value)
            }
            (Form::OneOf(values), &[count]) if is_count(self.terms, count) => {
                let mut cases = Vec::new();
                for n in values.iter().filter_map(number) {
                    let sides = vec![
                        self.count_reaches(count, n.ceil(), value)?,
                        self.count_reaches(count, n.floor() + 1.0, !value)?,
                    ];
                    cases.push(self.formula.all_if(value, sides));
                }
                Ok(self.formula.all_if(!value, cases))
            }
            (Form::Less | Form::Equal, &[a, b])
                if [a, b].iter().all(|&side| self.terms.constant_of(side).is_none()) =>
            {
                self.comparison(id, [a, b], value)
            }
            _ => self.atom(id, value),
        }
    }

    /// Whether at least `least` of the counted conditions are true.
    fn count_reaches(&mut self, count: Id, least: f64, reaches: bool) -> Encoded {
        let gates = self.each(&self.terms.get(count).args, Want::Is(reaches))?;
        let least = least.clamp(0.0, gates.len() as f64 + 1.0) as usize;
        Ok(self.formula.at_least(if reaches { least } else { gates.len() + 1 - least }, gates))
    }

    /// Of `a < b`, `a == b` and `b < a`, no two hold. If the values have an order, one does.
    fn comparison(&mut self, id: Id, [a, b]: [Id; 2], value: bool) -> Encoded {
        let is_less = self.terms.get(id).form == Form::Less;
        let (left, right) = (self.terms.bounds(a), self.terms.bounds(b));
        if is_less && (left.high < right.low || left.low >= right.high) {
            return Ok(Gate::of(value == (left.high < right.low)));
        }
        let own = self.atom(id, value)?;
        if !is_less {
            return Ok(own);
        }
        let others = [self.terms.make(Form::Less, &[b, a])?, self.terms.make(Form::Equal, &[a, b])?];
        let others = others.map(|other| self.formula.literal(Atom::Is(other, true), !value));
        let others = self.formula.all_if(value, others.into());
        Ok(self.formula.all(vec![own, others]))
    }

    fn atom(&mut self, id: Id, value: bool) -> Encoded {
        self.mention(id)?;
        Ok(self.formula.literal(Atom::Is(id, true), value))
    }

    fn mention(&mut self, id: Id) -> Result<(), Undecided> {
        self.terms.context.budget.spend(4)?;
        if id != ERROR && self.mentioned.insert(id) {
            self.pending.push((id, self.under_for_all));
            // Inside a loop there are unbound keys.
            let term = self.terms.get(id);
            let free = if term.form.binds_key() { 1 } else { term.args.len() };
            term.args.iter().take(free).try_for_each(|&arg| self.mention(arg))?;
        }
        Ok(())
    }

    /// A part of the value, if it is there, meets the old rules and junctors of its own schema.
    fn schema_facts(&mut self, id: Id) -> Encoded {
        let Some(old) = self.terms.get(id).origin.old else { return Ok(Gate::TRUE) };
        let mut facts = if Kind::of(old) == Kind::Object { self.terms.junctors(old, id, 0)? } else { Vec::new() };
        // The subject's own rules are given already.
        let is_part = self.terms.get(id).form != Form::Subject;
        for rule in old.keywords().rules.iter().filter(|_| is_part) {
            if self.concerns_mentioned_fields(&rule.rule, id)? && is_transition(rule, self.terms.context) == Ok(false) {
                facts.push(self.terms.assumption(rule, id, Write::Unchanged)?);
            }
        }
        let facts = self.each(&facts.into_iter().flatten().collect::<Vec<_>>(), Want::Is(true))?;
        let mut cases = vec![self.formula.all(facts), self.when(id, Want::Errs(true))?];
        let mut part = self.terms.get(id);
        while let [parent, rest @ ..] = part.args.as_slice() {
            for &key in rest.iter().filter(|&&key| matches!(self.terms.get(key).form, Form::Witness(..))) {
                cases.push(self.formula.literal(Atom::Exists(key), false));
            }
            part = self.terms.get(*parent);
        }
        Ok(self.formula.any(cases))
    }

    /// A rule about other fields would hardly help the proof, and is not worth parsing.
    fn concerns_mentioned_fields(&mut self, rule: &str, object: Id) -> Result<bool, Undecided> {
        self.terms.context.budget.spend(4 + rule.len() as u64 / 8)?;
        for rest in rule.split("self.").skip(1) {
            let name = rest.trim_start_matches('?').split(|c: char| c != '_' && !c.is_alphanumeric()).next();
            let name: Rc<str> = unescape(name.unwrap_or_default()).into();
            let uses = [Form::Has(Rc::clone(&name)), Form::Field(name)].map(|form| self.terms.find(form, &[object]));
            if !uses.iter().flatten().any(|id| self.mentioned.contains(id)) {
                return Ok(self.terms.kind(object) != Some(Kind::Object));
            }
        }
        Ok(true)
    }

    /// A filtered list is empty exactly if no element meets the condition.
    fn filter_facts(&mut self, id: Id) -> Encoded {
        let size = self.terms.get(id);
        let (Form::Call(Function::Size), &[list]) = (&size.form, size.args.as_slice()) else { return Ok(Gate::TRUE) };
        let filter = self.terms.get(list);
        let (Form::Passing, &[range, key, condition]) = (&filter.form, filter.args.as_slice()) else {
            return Ok(Gate::TRUE);
        };
        let not_empty = self.terms.is_larger(list, 0)?;
        let mut cases = vec![self.when(list, Want::Errs(true))?];
        for (empty, want) in [(false, Want::Is(true)), (true, Want::IsOrErrs(false))] {
            let both = vec![
                self.when(not_empty, Want::IsOrErrs(!empty))?,
                self.quantify(empty, list, [range, key, condition], want)?,
            ];
            cases.push(self.formula.all(both));
        }
        Ok(self.formula.any(cases))
    }
}
