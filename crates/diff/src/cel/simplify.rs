//! Rewrites a term into its normal form. Each rewrite keeps the value, and keeps an error an error.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use crd_guard_apiserver::cel::expr::{Constant, Function, Loop};
use crd_guard_apiserver::cel::library;
use crd_guard_apiserver::cel::typing::Kind;
use crd_guard_apiserver::cel::value::{Stop, Val};
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::ListType;
use serde_json::Value;

use super::term::{ERROR, FALSE, Form, Id, Made, TRUE, Term, Terms};

/// `None` if the term is in normal form already.
type Simpler = Result<Option<Id>, Undecided>;

impl Terms<'_> {
    pub(super) fn simplify(&mut self, form: &Form, args: &[Id]) -> Simpler {
        match (form, args) {
            (Form::And, _) => self.conjunction(args).map(Some),
            (Form::If, &[condition, then, otherwise]) => self.conditional(condition, then, otherwise),
            (Form::Optional | Form::Call(Function::OrValue | Function::OrOptional), _) => Ok(None),
            (Form::Loop(Loop::All), &[range, _, TRUE, _]) => self.defined(range).map(Some),
            (Form::Loop(_) | Form::Passing, _) => Ok(None),
            _ if args.contains(&ERROR) => Ok(Some(ERROR)),
            _ => match self.lifted(form, args)? {
                None => self.simplify_strict(form, args),
                lifted => Ok(lifted),
            },
        }
    }

    fn simplify_strict(&mut self, form: &Form, args: &[Id]) -> Simpler {
        let first = self.get(args.first().copied().unwrap_or(ERROR));
        Ok(Some(match (form, args) {
            (Form::Not, [TRUE]) => FALSE,
            (Form::Not, [FALSE]) => TRUE,
            (Form::Not, _) if first.form == Form::Not => return Ok(first.args.first().copied()),
            (Form::Defined, _) if first.total => TRUE,
            (Form::Has(name), &[parent]) if let Some(known) = first.origin.has(name) => self.known(parent, known)?,
            (Form::Field(name), _) if first.origin.has(name) == Some(false) => ERROR,
            (Form::Field(_) | Form::Default(_), &[parent]) => return self.default_value(form, parent),
            (Form::Equal, &[a, b]) => self.equality(a, b)?,
            (Form::Less, &[a, b]) if a == b => self.known(a, false)?,
            (Form::Less, _) => return self.folded(Function::Less, args),
            (Form::OneOf(values), &[value]) => return self.membership(value, values),
            (Form::Matches(pattern), &[text]) => return self.match_of_suffix(pattern, text),
            (Form::Count, _) => self.count(args)?,
            (Form::Call(function), _) => match self.folded(*function, args)? {
                None => return self.simplify_call(*function, args),
                Some(constant) => constant,
            },
            _ => return Ok(None),
        }))
    }

    fn simplify_call(&mut self, function: Function, args: &[Id]) -> Simpler {
        use Function::*;
        let last = self.get(args.last().copied().unwrap_or(ERROR));
        Ok(Some(match (function, args, &last.form) {
            (Matches | StartsWith | EndsWith | Contains, &[text, _], Form::Constant(Constant::Text(part))) => {
                let pattern = match function {
                    Matches => part.to_string(),
                    StartsWith => format!("^{}", regex_syntax::escape(part)),
                    EndsWith => format!("{}$", regex_syntax::escape(part)),
                    _ => regex_syntax::escape(part),
                };
                self.make(Form::Matches(pattern.into()), &[text])?
            }
            (In, &[value, _], Form::List(_)) => {
                let values = last.args.iter().map(|&item| self.constant_of(item)).collect::<Option<Vec<_>>>();
                let Some(mut values) = values else { return Ok(None) };
                self.context.budget.spend(8 * values.len() as u64)?;
                values.sort();
                values.dedup();
                self.make(Form::OneOf(values.into()), &[value])?
            }
            (In, &[key, map], _) if self.is_key_of(key, map) && self.kind(map) == Some(Kind::Map) => {
                self.defined(map)?
            }
            (Size, &[list], _) => return self.size(list, &last),
            (Plus, &[a, b], _) => match self.counted(a).zip(self.counted(b)) {
                Some((a, b)) => self.make(Form::Count, &[a, b].concat())?,
                None if last.form == Form::Constant(Constant::Int(0)) && self.is_whole(a) => a,
                None => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    /// A pattern for `x.substring(n)` becomes one for `x`, about which the schema knows more.
    fn match_of_suffix(&mut self, pattern: &str, text: Id) -> Simpler {
        let term = self.get(text);
        let (Form::Call(Function::Substring), &[whole, start]) = (&term.form, term.args.as_slice()) else {
            return Ok(None);
        };
        let Some(Constant::Int(start @ 0..=64)) = self.constant_of(start) else { return Ok(None) };
        // The rest must not look at the start of the text, nor escape the anchor.
        let is_plain = |rest: &&str| {
            !rest.starts_with(['*', '+', '?', '{'])
                && !["^", "|", r"\A", r"\b", r"\B", "(?"].iter().any(|s| rest.contains(s))
        };
        let Some(rest) = pattern.strip_prefix('^').filter(is_plain) else { return Ok(None) };
        let matches = self.make(Form::Matches(format!("^(?s:.{{{start}}}){rest}").into()), &[whole])?;
        self.after(text, matches).map(Some)
    }

    /// A constant, unless `id` is an error.
    fn known(&mut self, id: Id, value: bool) -> Made {
        let defined = self.defined(id)?;
        if value { Ok(defined) } else { self.not(defined) }
    }

    fn conjunction(&mut self, args: &[Id]) -> Made {
        let mut parts: Vec<Id> =
            args.iter().flat_map(|&arg| self.conjuncts(arg)).filter(|&part| part != TRUE).collect();
        self.context.budget.spend(parts.len() as u64)?;
        parts.sort_unstable();
        parts.dedup();
        match parts.as_slice() {
            [] => Ok(TRUE),
            [FALSE, ..] => Ok(FALSE),
            [only] => Ok(*only),
            _ => self.store(Form::And, parts),
        }
    }

    fn conditional(&mut self, condition: Id, then: Id, otherwise: Id) -> Simpler {
        let test = self.get(condition);
        Ok(Some(match (condition, then, otherwise, test.args.as_slice()) {
            (TRUE, ..) => then,
            (FALSE, ..) => otherwise,
            (ERROR, ..) | (_, TRUE, FALSE, _) => condition,
            (_, FALSE, TRUE, _) => self.not(condition)?,
            (.., &[negated]) if test.form == Form::Not => self.make(Form::If, &[negated, otherwise, then])?,
            _ if then == otherwise && test.total => then,
            _ => match (self.constant_of(then), self.constant_of(otherwise)) {
                (Some(Constant::Int(1)), Some(Constant::Int(0))) => self.make(Form::Count, &[condition])?,
                (Some(Constant::Int(0)), Some(Constant::Int(1))) => {
                    self.not(condition).and_then(|not| self.make(Form::Count, &[not]))?
                }
                _ => return Ok(None),
            },
        }))
    }

    /// Moves a test on a conditional into its branches.
    fn lifted(&mut self, form: &Form, args: &[Id]) -> Simpler {
        let is_test =
            matches!(form, Form::Equal | Form::Less | Form::OneOf(_) | Form::Matches(_) | Form::Call(Function::Size));
        let conditional = args.iter().filter(|_| is_test).find(|&&arg| self.get(arg).form == Form::If);
        let Some((&id, &[condition, then, otherwise])) =
            conditional.zip(conditional.map(|&id| self.get(id).args.clone()).as_deref())
        else {
            return Ok(None);
        };
        let with = |branch| args.iter().map(|&arg| if arg == id { branch } else { arg }).collect::<Vec<_>>();
        let branches = [condition, self.make(form.clone(), &with(then))?, self.make(form.clone(), &with(otherwise))?];
        self.make(Form::If, &branches).map(Some)
    }

    fn folded(&mut self, function: Function, args: &[Id]) -> Simpler {
        let values: Option<Vec<Val>> = args.iter().map(|&arg| self.constant_of(arg).as_ref().map(Val::from)).collect();
        match values.map(|values| library::call(function, &values, &self.context.patterns, &self.context.budget)) {
            Some(Ok(value)) => value.to_constant().map(|constant| self.constant(constant)).transpose(),
            Some(Err(Stop::Error)) => Ok(Some(ERROR)),
            Some(Err(Stop::Undecided(reason))) => Err(reason),
            None => Ok(None),
        }
    }

    fn default_value(&mut self, form: &Form, parent: Id) -> Simpler {
        let origin = self.origin(form, &[parent]);
        let value = origin
            .literal
            .zip(origin.new)
            .and_then(|(value, node)| Val::stored(value, node, false).ok()?.to_constant());
        let Some(constant) = value else { return Ok(None) };
        let constant = self.constant(constant)?;
        self.after(parent, constant).map(Some)
    }

    fn equality(&mut self, a: Id, b: Id) -> Made {
        let (left, right) = (self.get(a), self.get(b));
        let list_type = |term: &Term| term.origin.new.map_or(ListType::Atomic, |node| node.list_type);
        match ((&left.form, left.args.as_slice()), (&right.form, right.args.as_slice())) {
            _ if a == b => self.defined(a),
            (_, (Form::Constant(constant), _)) => self.make(Form::OneOf([constant.clone()].into()), &[a]),
            ((Form::Constant(constant), _), _) => self.make(Form::OneOf([constant.clone()].into()), &[b]),
            ((Form::Optional, &[has_a, a]), (Form::Optional, &[has_b, b])) => {
                let equal = self.make(Form::Equal, &[a, b])?;
                let args = [has_a, self.make(Form::If, &[has_b, equal, FALSE])?, self.not(has_b)?];
                self.make(Form::If, &args)
            }
            _ if self.is_boolean(a) && self.is_boolean(b) => {
                let args = [a.min(b), a.max(b), self.not(a.max(b))?];
                self.make(Form::If, &args)
            }
            // The left side decides whether order counts.
            _ if list_type(&left) != list_type(&right) => self.store(Form::Equal, vec![a, b]),
            _ => self.store(Form::Equal, vec![a.min(b), a.max(b)]),
        }
    }

    fn is_boolean(&self, id: Id) -> bool {
        self.kind(id) == Some(Kind::Bool) && !self.get(id).origin.nullable
    }

    fn membership(&mut self, value: Id, values: &Rc<[Constant]>) -> Simpler {
        let term = self.get(value);
        let is_type_of_int_or_text = term.form == Form::Call(Function::TypeOf)
            && term.args.iter().all(|&arg| self.kind(arg) == Some(Kind::IntOrText) && !self.get(arg).origin.nullable);
        Ok(Some(match (&term.form, &**values) {
            (_, []) => self.known(value, false)?,
            (Form::Constant(constant), _) => {
                let list = Val::list(values.iter().map(Val::from).collect());
                match list.and_then(|list| {
                    library::call(Function::In, &[constant.into(), list], &self.context.patterns, &self.context.budget)
                }) {
                    Ok(Val::Bool(found)) => self.known(value, found)?,
                    _ => return Ok(None),
                }
            }
            (_, [Constant::Bool(true)]) if self.is_boolean(value) => value,
            (_, [Constant::Bool(false)]) if self.is_boolean(value) => self.not(value)?,
            (_, [Constant::Type("int")]) if is_type_of_int_or_text => {
                let is_text = self.make(Form::OneOf([Constant::Type("string")].into()), &[value])?;
                self.not(is_text)?
            }
            _ => {
                let choices = term
                    .origin
                    .old
                    .filter(|old| Kind::of(old) == Kind::Text)
                    .and_then(|old| old.keywords().choices.as_ref());
                let Some(choices) = choices else { return Ok(None) };
                self.context.budget.spend(16 * values.len() as u64)?;
                let is_new = |value: &&Constant| matches!(value, Constant::Text(text) if choices.contains(&Value::from(&**text)) == Ok(false));
                if !values.iter().any(|value| is_new(&value)) {
                    return Ok(None);
                }
                self.make(Form::OneOf(values.iter().filter(|value| !is_new(value)).cloned().collect()), &[value])?
            }
        }))
    }

    /// The conditions that a number counts.
    fn counted(&self, id: Id) -> Option<Vec<Id>> {
        let term = self.get(id);
        match term.form {
            Form::Count => Some(term.args.clone()),
            Form::Constant(Constant::Int(count @ 0..=16)) => Some(vec![TRUE; count as usize]),
            _ => None,
        }
    }

    fn count(&mut self, conditions: &[Id]) -> Made {
        let mut open: Vec<Id> = conditions.iter().copied().filter(|&condition| condition != FALSE).collect();
        open.sort_unstable();
        if open.iter().all(|&condition| condition == TRUE) {
            self.constant(Constant::Int(open.len() as i64))
        } else {
            self.store(Form::Count, open)
        }
    }

    fn size(&mut self, id: Id, list: &Term) -> Simpler {
        Ok(Some(match (&list.form, list.args.as_slice(), list.origin.literal) {
            (.., Some(Value::Array(items))) => {
                let size = self.constant(Constant::Int(items.len() as i64))?;
                self.after(id, size)?
            }
            (Form::List(optional), items, _) => {
                let mut present = Vec::new();
                for (&item, &optional) in items.iter().zip(optional) {
                    let term = self.get(item);
                    present.push(match (&term.form, term.args.first()) {
                        _ if !optional => self.defined(item)?,
                        (Form::Optional, Some(&present)) => present,
                        _ => self.call(Function::HasValue, &[item])?,
                    });
                }
                self.make(Form::Count, &present)?
            }
            (Form::Loop(Loop::Collect), &[range, key, condition, _], _) => {
                let size = match self.without_guards(condition)? {
                    FALSE => self.constant(Constant::Int(0))?,
                    TRUE => self.call(Function::Size, &[range])?,
                    condition if self.selects_one(range, key, condition)? => self.constant(Constant::Int(1))?,
                    condition => {
                        let passing = self.make(Form::Passing, &[range, key, condition])?;
                        self.call(Function::Size, &[passing])?
                    }
                };
                self.after(id, size)?
            }
            _ => return Ok(None),
        }))
    }

    /// A condition that is true in the same cases, though it may be an error where this one is false: `has(x.f)` is
    /// dropped beside a test that reads `x.f`.
    fn without_guards(&mut self, condition: Id) -> Made {
        let (mut parts, mut implied) = (self.conjuncts(condition), BTreeSet::new());
        let mut pending = parts.clone();
        while let Some(id) = pending.pop() {
            self.context.budget.spend(4)?;
            let term = self.get(id);
            let is_strict =
                matches!(term.form, Form::Not | Form::Equal | Form::Less | Form::OneOf(_) | Form::Matches(_));
            if is_strict || matches!(term.form, Form::Field(_) | Form::Has(_)) {
                implied.insert(term.precondition);
                pending.extend(&term.args);
            }
        }
        parts.retain(|&part| !(matches!(self.get(part).form, Form::Has(_)) && implied.contains(&part)));
        self.make(Form::And, &parts)
    }

    pub(super) fn is_key_of(&self, key: Id, range: Id) -> bool {
        let key = self.get(key);
        matches!(key.form, Form::Key(_) | Form::Witness(..)) && key.args == [range]
    }

    /// Whether the condition compares each item of a set or keyed list with one of its own items, by all that
    /// identifies them.
    fn selects_one(&mut self, range: Id, key: Id, condition: Id) -> Result<bool, Undecided> {
        let Some(list) = self.get(range).origin.old.filter(|old| old.list_type != ListType::Atomic) else {
            return Ok(false);
        };
        let Form::Key(depth) = self.get(key).form else { return Ok(false) };
        let item = self.call(Function::Index, &[range, key])?;
        for outer in 0..depth {
            let outer = self.make(Form::Key(outer), &[range])?;
            let pair = [item, self.call(Function::Index, &[range, outer])?];
            let mut same = Vec::new();
            for name in &list.keywords().list_map_keys {
                let [a, b] = pair.map(|item| self.make(Form::Field(Rc::from(&**name)), &[item]));
                same.push(self.make(Form::Equal, &[a?, b?])?);
            }
            let same = if list.list_type == ListType::Set {
                self.make(Form::Equal, &pair)?
            } else {
                self.make(Form::And, &same)?
            };
            let identity_is_exact = |name: &Cow<str>| {
                let item = self.get(item).origin;
                item.has(name) == Some(true)
                    && matches!(item.field(name).kind(), Some(Kind::Text | Kind::Int | Kind::IntOrText))
            };
            let exact = match list.list_type {
                ListType::Set => matches!(self.kind(item), Some(Kind::Text | Kind::Int)),
                _ => list.keywords().list_map_keys.iter().all(identity_is_exact),
            };
            if exact && same == condition {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
