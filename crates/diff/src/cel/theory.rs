//! Whether one value can pass a set of tests against constants, within what its old schema allows.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crd_guard_apiserver::cel::expr::{Constant, Function};
use crd_guard_apiserver::cel::typing::Kind;
use crd_guard_apiserver::format::Format;
use crd_guard_apiserver::pattern::StringQuery;
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::Node;
use serde_json::Value;

use super::bounds::{Bounds, number};
use super::term::{Form, Id, Terms};

/// A question about patterns that takes more is answered with "possibly".
const PATTERN_STEPS: u64 = 200_000;

enum Test {
    OneOf(BTreeSet<Constant>),
    Below(f64),
    Above(f64),
    Matches(Rc<str>),
}

struct Condition {
    subject: Id,
    of_size: bool,
    test: Test,
}

/// An atom's number, and the value chosen for it.
type Choice = (usize, bool);

pub(super) struct Theory<'t, 'a> {
    terms: &'t Terms<'a>,
    /// By atom.
    conditions: BTreeMap<usize, Condition>,
    answers: BTreeMap<(Id, Vec<Choice>), bool>,
}

impl<'t, 'a> Theory<'t, 'a> {
    pub(super) fn new(terms: &'t Terms<'a>, atoms: impl Iterator<Item = (usize, Id)>) -> Self {
        let conditions = atoms.filter_map(|(atom, id)| Some((atom, Condition::of(terms, id)?))).collect();
        Self { terms, conditions, answers: BTreeMap::new() }
    }

    /// Checks the choice just made for an atom against the others on the same value. Gives the atoms that clash.
    pub(super) fn conflict(&mut self, atom: usize, chosen: &[Option<bool>]) -> Result<Option<Vec<usize>>, Undecided> {
        let Some(&Condition { subject, .. }) = self.conditions.get(&atom) else { return Ok(None) };
        self.terms.context.budget.spend(16 + self.conditions.len() as u64 / 2)?;
        let related = self.conditions.iter().filter(|(_, condition)| condition.subject == subject);
        let choices: Vec<Choice> = related.filter_map(|(&atom, _)| Some((atom, (*chosen.get(atom)?)?))).collect();
        // A schema that no value meets rules out the field, not the object, so it proves nothing here.
        let conflicting = !self.is_consistent(subject, choices.clone())? && self.is_consistent(subject, Vec::new())?;
        Ok(conflicting.then(|| choices.into_iter().map(|(atom, _)| atom).collect()))
    }

    fn is_consistent(&mut self, subject: Id, choices: Vec<Choice>) -> Result<bool, Undecided> {
        let key = (subject, choices);
        if let Some(&answer) = self.answers.get(&key) {
            return Ok(answer);
        }
        let answer = self.has_value(subject, &key.1)?;
        Ok(*self.answers.entry(key).or_insert(answer))
    }

    fn has_value(&self, subject: Id, choices: &[Choice]) -> Result<bool, Undecided> {
        let (terms, budget) = (self.terms, &self.terms.context.budget);
        let old = terms.get(subject).origin.old;
        let mut value = Domain::new(terms.bounds(subject), terms.is_whole(subject), old.and_then(enumerated));
        let mut size = Domain::new(terms.size_bounds(subject), true, None);
        let mut query = StringQuery::default();
        if let Some(keywords) = old.filter(|old| Kind::of(old) == Kind::Text).map(Node::keywords) {
            let shape = keywords.format.as_deref().and_then(Format::named).and_then(Format::shape);
            query.matching.extend(keywords.pattern.as_deref().into_iter().chain(shape));
        }
        for (condition, holds) in
            choices.iter().filter_map(|&(atom, holds)| self.conditions.get(&atom).zip(Some(holds)))
        {
            let listed = if let Test::OneOf(values) = &condition.test { values.len() as u64 } else { 0 };
            budget.spend(8 + 8 * (value.len() + listed))?;
            match &condition.test {
                Test::Matches(pattern) if holds => query.matching.push(&**pattern),
                Test::Matches(pattern) => query.not_matching.push(&**pattern),
                test if condition.of_size => size.restrict(test, holds),
                test => value.restrict(test, holds),
            }
        }
        let Some(lengths) = size.extent() else { return Ok(false) };

        let patterns = &terms.context.patterns;
        if let Some(allowed) = &value.allowed {
            let can =
                |pattern: &&str, text: &str, wanted: bool| patterns.is_match(pattern, text, budget) != Ok(!wanted);
            let fits = |text: &str| {
                size.admits(&numeric(text.chars().count() as f64))
                    && query.matching.iter().all(|pattern| can(pattern, text, true))
                    && query.not_matching.iter().all(|pattern| can(pattern, text, false))
            };
            return Ok(allowed.iter().any(|choice| value.admits(choice) && as_text(choice).is_none_or(fits)));
        }
        if value.extent().is_none() {
            return Ok(false);
        }
        if query.matching.is_empty() && query.not_matching.is_empty() && lengths.high > 0.0 {
            return Ok(true);
        }
        query.none_of = value.excluded.iter().filter_map(as_text).collect();
        (query.min_length, query.max_length) = (lengths.low as u64, Some(lengths.high as u64));
        Ok(budget.portion(PATTERN_STEPS, || patterns.shortest(&query, budget)) != Ok(None))
    }
}

impl Condition {
    fn of(terms: &Terms, id: Id) -> Option<Self> {
        let term = terms.get(id);
        let limit = |id| number(&terms.constant_of(id)?);
        let (subject, test) = match (&term.form, term.args.as_slice()) {
            (Form::OneOf(values), &[subject]) => {
                (subject, Test::OneOf(values.iter().map(comparable).collect::<Option<_>>()?))
            }
            (Form::Matches(pattern), &[subject]) => (subject, Test::Matches(Rc::clone(pattern))),
            (Form::Less, &[subject, high]) if let Some(high) = limit(high) => (subject, Test::Below(high)),
            (Form::Less, &[low, subject]) => (subject, Test::Above(limit(low)?)),
            _ => return None,
        };
        let operand = terms.get(subject);
        Some(match (&operand.form, operand.args.as_slice()) {
            (Form::Call(Function::Size), &[subject]) => Self { subject, of_size: true, test },
            _ => Self { subject, of_size: false, test },
        })
    }
}

fn numeric(value: f64) -> Constant {
    Constant::Double((value + 0.0).to_bits())
}

/// Gives equal numbers one spelling. `None` for a number too large for that.
fn comparable(constant: &Constant) -> Option<Constant> {
    match constant {
        Constant::Int(_) | Constant::Uint(_) | Constant::Double(_) | Constant::Duration(_) => {
            number(constant).map(numeric)
        }
        _ => Some(constant.clone()),
    }
}

fn as_text(constant: &Constant) -> Option<&str> {
    if let Constant::Text(text) = constant { Some(text) } else { None }
}

fn enumerated(node: &Node) -> Option<BTreeSet<Constant>> {
    let is_plain = matches!(Kind::of(node), Kind::Text | Kind::Int | Kind::Double | Kind::IntOrText);
    let values = node.keywords().choices.as_ref().filter(|_| is_plain)?.values().ok()?;
    let constant = |value: &Value| match value {
        Value::String(text) => Some(Constant::Text(text.as_str().into())),
        _ => comparable(&numeric(value.as_f64()?)),
    };
    values.iter().filter(|value| !value.is_null()).map(constant).collect()
}

/// The values still open to a number or a string.
struct Domain {
    bounds: Bounds,
    whole: bool,
    allowed: Option<BTreeSet<Constant>>,
    excluded: BTreeSet<Constant>,
}

impl Domain {
    fn new(bounds: Bounds, whole: bool, allowed: Option<BTreeSet<Constant>>) -> Self {
        Self { bounds, whole, allowed, excluded: BTreeSet::new() }
    }

    fn len(&self) -> u64 {
        self.allowed.as_ref().map_or(0, |allowed| allowed.len() as u64)
    }

    fn restrict(&mut self, test: &Test, holds: bool) {
        let Bounds { low, high } = &mut self.bounds;
        match (test, holds) {
            (Test::Below(limit), true) => *high = high.min(limit.next_down()),
            (Test::Below(limit), false) => *low = low.max(*limit),
            (Test::Above(limit), true) => *low = low.max(limit.next_up()),
            (Test::Above(limit), false) => *high = high.min(*limit),
            (Test::OneOf(values), true) => {
                self.allowed = Some(self.allowed.as_ref().map_or(values.clone(), |allowed| allowed & values))
            }
            (Test::OneOf(values), false) => self.excluded.extend(values.iter().cloned()),
            (Test::Matches(_), _) => {}
        }
    }

    fn admits(&self, constant: &Constant) -> bool {
        let in_bounds = |n: f64| (self.bounds.low..=self.bounds.high).contains(&n) && (!self.whole || n.fract() == 0.0);
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(constant))
            && !self.excluded.contains(constant)
            && number(constant).is_none_or(in_bounds)
    }

    /// The least and the greatest number that it admits.
    fn extent(&self) -> Option<Bounds> {
        if let Some(allowed) = &self.allowed {
            let numbers = || allowed.iter().filter(|choice| self.admits(choice)).filter_map(number);
            return Some(Bounds { low: numbers().reduce(f64::min)?, high: numbers().reduce(f64::max)? });
        }
        let Bounds { mut low, mut high } = self.bounds;
        if self.whole {
            (low, high) = (low.ceil(), high.floor());
        }
        while self.excluded.contains(&numeric(low)) {
            low = if self.whole { low + 1.0 } else { low.next_up() };
        }
        while self.excluded.contains(&numeric(high)) {
            high = if self.whole { high - 1.0 } else { high.next_down() };
        }
        (low <= high).then_some(Bounds { low, high })
    }
}
