//! Turns a rule into a term. Variables are replaced by what they stand for, and each idea gets one spelling.

use std::rc::Rc;

use crd_guard_apiserver::cel::expr::{Access, Constant, Expr, Field, Function, Loop, Op};
use crd_guard_apiserver::cel::typing::Kind;
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::CelRule;

use super::term::{ERROR, FALSE, Form, Id, Made, TRUE, Terms};

/// Whose rule it is. The new rules see the value after the new schema has typed and defaulted it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Old,
    New,
}

/// The writes to reason about.
#[derive(Clone, Copy)]
pub(super) enum Write {
    Any,
    /// An update that leaves this value as it is.
    Unchanged,
}

impl Terms<'_> {
    pub(super) fn rule(&mut self, rule: &CelRule, side: Side, subject: Id, write: Write) -> Made {
        let program = self.context.programs.get(&rule.rule, &self.context.budget)?;
        let (updating, previous) = match write {
            Write::Any => (self.make(Form::Updating, &[])?, self.make(Form::Previous, &[])?),
            Write::Unchanged => (TRUE, subject),
        };
        let mut lowering = Lowering { terms: self, side, variables: Vec::new() };
        let (subject, mut previous) = (lowering.typed(subject)?, lowering.typed(previous)?);
        if rule.optional_old_self {
            previous = lowering.terms.make(Form::Optional, &[updating, previous])?;
        }
        lowering.variables = vec![subject, previous];
        let term = lowering.expr(&program.expr)?;
        if program.transition && !rule.optional_old_self {
            self.make(Form::If, &[updating, term, TRUE])
        } else {
            Ok(term)
        }
    }

    /// An old rule. One that is not understood can be left out, as that only weakens what is assumed.
    pub(super) fn assumption(&mut self, rule: &CelRule, subject: Id, write: Write) -> Result<Option<Id>, Undecided> {
        match self.rule(rule, Side::Old, subject, write) {
            Err(Undecided::Unsupported(_)) => Ok(None),
            term => term.map(Some),
        }
    }
}

struct Lowering<'t, 'a> {
    terms: &'t mut Terms<'a>,
    side: Side,
    variables: Vec<Id>,
}

/// A loop's condition and result.
type Body<'e> = [&'e Expr; 2];

impl Lowering<'_, '_> {
    fn expr(&mut self, expr: &Expr) -> Made {
        if let (&Op::Loop(kind, count), [range, condition, result]) = (&expr.op, expr.args.as_slice()) {
            let range = self.expr(range)?;
            return self.looped(kind, count == 2, range, [condition, result]);
        }
        let mut args = Vec::new();
        for arg in &expr.args {
            args.push(self.expr(arg)?);
        }
        self.apply(&expr.op, &args)
    }

    fn apply(&mut self, op: &Op, args: &[Id]) -> Made {
        match (op, args) {
            (Op::Constant(constant), _) => self.terms.constant(constant.clone()),
            (Op::Variable(index), _) => Ok(self.variables.get(*index).copied().unwrap_or(ERROR)),
            (Op::Select(field, access), &[parent]) => self.select(parent, field, *access),
            (Op::And, _) => self.terms.make(Form::And, args),
            (Op::Or, _) => self.terms.or(args),
            (Op::If, _) => self.terms.make(Form::If, args),
            (Op::List(optional), _) => self.terms.make(Form::List(optional.clone()), args),
            (Op::Map(optional), _) => self.terms.make(Form::Map(optional.clone()), args),
            (Op::Call(function), _) => self.call(*function, args),
            _ => Ok(ERROR),
        }
    }

    fn typed(&mut self, origin: Id) -> Made {
        if self.side == Side::New && self.terms.get(origin).origin.is_retyped() {
            return self.terms.make(Form::Retyped, &[origin]);
        }
        Ok(origin)
    }

    /// Whether an optional is present, and its value.
    fn optional(&self, id: Id) -> Option<[Id; 2]> {
        let term = self.terms.get(id);
        term.args.as_slice().try_into().ok().filter(|_| term.form == Form::Optional)
    }

    fn select(&mut self, parent: Id, field: &Field, access: Access) -> Made {
        use Function::{First, Last, OptionalIndex, OptionalOfNonZero, OrOptional};
        let term = self.terms.get(parent);
        let name = if self.terms.kind(parent) == Some(Kind::Map) { &field.written } else { &field.unescaped };
        let [has, value] = match (&term.form, term.args.as_slice()) {
            (Form::If, &[condition, then, otherwise]) if access != Access::Optional => {
                let args = [condition, self.select(then, field, access)?, self.select(otherwise, field, access)?];
                return self.terms.make(Form::If, &args);
            }
            (
                Form::Chained(..)
                | Form::Loop(_)
                | Form::Call(First | Last | OptionalIndex | OptionalOfNonZero | OrOptional),
                _,
            ) => {
                return self.terms.make(Form::Chained(Rc::clone(name), access == Access::Presence), &[parent]);
            }
            (Form::Optional, &[present, inner]) => {
                let has = self.select(inner, field, Access::Presence)?;
                [self.terms.make(Form::If, &[present, has, FALSE])?, self.select(inner, field, Access::Value)?]
            }
            _ if access == Access::Optional => {
                [self.select(parent, field, Access::Presence)?, self.select(parent, field, Access::Value)?]
            }
            _ => self.member(parent, name)?,
        };
        match access {
            Access::Presence => Ok(has),
            Access::Value if term.form != Form::Optional => Ok(value),
            _ => self.terms.make(Form::Optional, &[has, value]),
        }
    }

    /// Whether a field is present, and its value.
    fn member(&mut self, parent: Id, name: &Rc<str>) -> Result<[Id; 2], Undecided> {
        let has = self.terms.make(Form::Has(Rc::clone(name)), &[parent])?;
        let value = self.terms.make(Form::Field(Rc::clone(name)), &[parent])?;
        let value = self.typed(value)?;
        let origin = self.terms.get(parent).origin;
        if self.side == Side::Old || origin.new_default(name).is_none() {
            return Ok([has, value]);
        }
        let default = self.terms.make(Form::Default(Rc::clone(name)), &[parent])?;
        let (always, value) = (self.terms.defined(parent)?, self.terms.make(Form::If, &[has, value, default])?);
        // A null is not defaulted, and counts as absent.
        if origin.nullable || origin.field(name).new.is_some_and(|new| new.nullable) && origin.has(name).is_none() {
            let not_null = self.terms.make(Form::Succeeds(None), &[default, has])?;
            let present = self.terms.or(&[has, not_null])?;
            return Ok([present, self.terms.make(Form::If, &[present, value, ERROR])?]);
        }
        Ok([always, value])
    }

    fn call(&mut self, function: Function, args: &[Id]) -> Made {
        use Function::*;
        let optional = args.first().and_then(|&first| self.optional(first));
        let terms = &mut *self.terms;
        match (function, args, optional) {
            (Not, ..) => terms.make(Form::Not, args),
            (Dyn, &[value], _) => Ok(value),
            (Equal, ..) => terms.make(Form::Equal, args),
            (Less, ..) => terms.make(Form::Less, args),
            (Greater, &[a, b], _) => terms.make(Form::Less, &[b, a]),
            (NotEqual, ..) => terms.make(Form::Equal, args).and_then(|equal| terms.not(equal)),
            (GreaterOrEqual, &[a, b], _) | (LessOrEqual, &[b, a], _) => {
                terms.make(Form::Less, &[a, b]).and_then(|less| terms.not(less))
            }
            (IsGreaterThan, &[a, b], _) => terms.call(IsLessThan, &[b, a]),
            (OptionalNone, ..) => terms.make(Form::Optional, &[FALSE, ERROR]),
            (OptionalOf, &[value], _) => {
                terms.defined(value).and_then(|present| terms.make(Form::Optional, &[present, value]))
            }
            (HasValue, _, Some([present, _])) => Ok(present),
            (ValueOf, _, Some([present, value])) => terms.make(Form::If, &[present, value, ERROR]),
            (OrValue, &[_, fallback], Some([present, value])) => terms.make(Form::If, &[present, value, fallback]),
            (Index | OptionalIndex, &[container, key], _) | (In, &[key, container], _) => {
                self.look_up(function, container, key)
            }
            _ => terms.call(function, args),
        }
    }

    fn look_up(&mut self, function: Function, container: Id, key: Id) -> Made {
        let is_map = self.terms.kind(container) == Some(Kind::Map);
        let chained = self.optional(container).is_some();
        match (function, self.terms.constant_of(key)) {
            (_, Some(Constant::Text(name))) if is_map || chained && function != Function::In => {
                let access = match function {
                    Function::In => Access::Presence,
                    Function::Index => Access::Value,
                    _ => Access::Optional,
                };
                self.select(container, &Field { written: Rc::clone(&name), unescaped: name }, access)
            }
            (Function::In, _) => self.terms.call(function, &[key, container]),
            (Function::Index, _) if !chained => {
                self.terms.call(function, &[container, key]).and_then(|item| self.typed(item))
            }
            _ => self.terms.call(Function::OptionalIndex, &[container, key]),
        }
    }

    /// The condition and the result, with the loop's variables bound.
    fn body(&mut self, [condition, result]: Body, key: Option<Id>, item: Id) -> Result<[Id; 2], Undecided> {
        let outer = self.variables.len();
        self.variables.extend(key.into_iter().chain([item]));
        let body = [self.expr(condition)?, self.expr(result)?];
        self.variables.truncate(outer);
        Ok(body)
    }

    fn looped(&mut self, kind: Loop, two: bool, range: Id, body: Body) -> Made {
        let term = self.terms.get(range);
        let basic = matches!(kind, Loop::All | Loop::Exists | Loop::ExistsOne | Loop::Collect);
        let value = match (&term.form, term.args.as_slice()) {
            (Form::If, &[condition, then, otherwise]) => {
                let args = [condition, self.looped(kind, two, then, body)?, self.looped(kind, two, otherwise, body)?];
                return self.terms.make(Form::If, &args);
            }
            (Form::Error, _) => return Ok(ERROR),
            (Form::Optional, &[present, value]) if kind == Loop::OptMap => {
                let [_, result] = self.body(body, None, value)?;
                return self.optional_of(present, result);
            }
            (Form::List(optional), items) if basic && !two && !optional.contains(&true) => {
                self.unrolled(kind, items, body)?
            }
            // A loop over `filter` or `map` is one loop over their range.
            (Form::Loop(Loop::Collect), &[source, inner_key, filter, item]) if basic && !two => {
                let key = self.terms.make(Form::Key(self.variables.len()), &[source])?;
                let (filter, item) =
                    (self.terms.substitute(filter, inner_key, key)?, self.terms.substitute(item, inner_key, key)?);
                let [condition, result] = self.body(body, None, item)?;
                let condition =
                    self.terms.make(Form::If, &[filter, condition, if kind == Loop::All { TRUE } else { FALSE }])?;
                self.quantified(kind, [source, key, condition, result])?
            }
            _ => {
                let key = self.terms.make(Form::Key(self.variables.len()), &[range])?;
                let item = match self.terms.kind(range) {
                    Some(Kind::Map) if !two => key,
                    Some(Kind::Map | Kind::List) => self.look_up(Function::Index, range, key)?,
                    _ if two => self.look_up(Function::Index, range, key)?,
                    _ => self.terms.make(Form::Item, &[range, key])?,
                };
                let [condition, result] = self.body(body, two.then_some(key), item)?;
                return self.quantified(kind, [range, key, condition, result]);
            }
        };
        self.terms.after(range, value)
    }

    /// `optional.of(value)` if the condition holds, and `optional.none()` if not.
    fn optional_of(&mut self, condition: Id, value: Id) -> Made {
        let defined = self.terms.defined(value)?;
        let present = self.terms.make(Form::If, &[condition, defined, FALSE])?;
        self.terms.make(Form::Optional, &[present, value])
    }

    fn quantified(&mut self, kind: Loop, [range, key, condition, result]: [Id; 4]) -> Made {
        let terms = &mut *self.terms;
        match kind {
            Loop::Exists => {
                let args = [range, key, terms.not(condition)?, result];
                terms.make(Form::Loop(Loop::All), &args).and_then(|none| terms.not(none))
            }
            Loop::ExistsOne => {
                let matching = terms.make(Form::Loop(Loop::Collect), &[range, key, condition, result])?;
                let count = terms.call(Function::Size, &[matching])?;
                terms.make(Form::OneOf([Constant::Int(1)].into()), &[count])
            }
            _ => terms.make(Form::Loop(kind), &[range, key, condition, result]),
        }
    }

    /// A loop over a list literal, such as `[has(self.a), has(self.b)].filter(x, x)`.
    fn unrolled(&mut self, kind: Loop, items: &[Id], body: Body) -> Made {
        let mut parts = Vec::new();
        for &item in items {
            let [condition, result] = self.body(body, None, item)?;
            parts.push(if kind == Loop::Collect { self.optional_of(condition, result)? } else { condition });
        }
        match kind {
            Loop::All => self.terms.make(Form::And, &parts),
            Loop::Exists => self.terms.or(&parts),
            Loop::Collect => self.terms.make(Form::List(vec![true; parts.len()]), &parts),
            _ => {
                let count = self.terms.make(Form::Count, &parts)?;
                self.terms.make(Form::OneOf([Constant::Int(1)].into()), &[count])
            }
        }
    }
}
