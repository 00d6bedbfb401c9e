//! Expressions over the value at one schema node. Equal terms are stored once, so they have equal ids.

use std::collections::BTreeMap;
use std::rc::Rc;

use crd_guard_apiserver::cel::expr::{Constant, Function, Loop};
use crd_guard_apiserver::cel::typing::Kind;
use crd_guard_apiserver::context::Context;
use crd_guard_model::budget::Undecided;

use super::origin::Origin;

/// Everything that walks a term recurses.
const MAX_DEPTH: usize = 96;

pub(super) type Id = usize;
pub(super) type Made = Result<Id, Undecided>;

/// An id that no term has reads as an error, so this one needs no entry.
pub(super) const ERROR: Id = usize::MAX;
pub(super) const FALSE: Id = 0;
pub(super) const TRUE: Id = 1;

/// The arguments are given in brackets. Unless stated, a term is an error if any argument is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Error,
    Constant(Constant),
    /// `self`
    Subject,
    /// `oldSelf`, which means something only if `Updating`.
    Previous,
    Updating,
    /// (range): the index or key of a loop at that depth.
    Key(usize),
    /// (range): an index or key that shows the numbered claim about that loop to be true, if any does.
    Witness(Id, u8),
    /// (range, key): a loop's variable, where it is not known whether the range is a list or a map.
    Item,
    /// (parent)
    Field(Rc<str>),
    /// (parent)
    Has(Rc<str>),
    /// (parent): what the new schema fills in for that field.
    Default(Rc<str>),
    /// (part): its value under a new type.
    Retyped,
    /// (value): true, unless the value is an error.
    Defined,
    /// (arguments): whether the function accepts them.
    Succeeds(Option<Function>),
    Not,
    /// False if any argument is, whatever errors the others give.
    And,
    /// (condition, then, otherwise): only the branch taken can be an error.
    If,
    Equal,
    Less,
    /// (value), against sorted constants.
    OneOf(Rc<[Constant]>),
    /// (text)
    Matches(Rc<str>),
    /// How many arguments are true.
    Count,
    /// (present, value): an error only if `present` is.
    Optional,
    /// (optional): a selection on an optional that is not understood.
    Chained(Rc<str>, bool),
    /// (range, key, condition, result), with the key bound.
    Loop(Loop),
    /// (range, key, condition): the elements that meet the condition. An error only if the range is.
    Passing,
    List(Vec<bool>),
    Map(Vec<bool>),
    Call(Function),
}

impl Form {
    pub(super) fn binds_key(&self) -> bool {
        matches!(self, Form::Loop(_) | Form::Passing)
    }
}

pub(super) struct Term<'a> {
    pub form: Form,
    pub args: Vec<Id>,
    pub origin: Origin<'a>,
    /// What must be true, beyond its arguments having values, for it to have one.
    pub precondition: Id,
    /// Known never to be an error.
    pub total: bool,
    depth: usize,
}

pub(super) struct Terms<'a> {
    pub context: &'a Context,
    pub(super) root: Origin<'a>,
    terms: Vec<Rc<Term<'a>>>,
    error: Rc<Term<'a>>,
    ids: BTreeMap<(Vec<Id>, Form), Id>,
}

impl<'a> Terms<'a> {
    pub(super) fn new(root: Origin<'a>, context: &'a Context) -> Self {
        let leaf = |form, total| {
            Rc::new(Term { form, args: Vec::new(), origin: Origin::default(), precondition: TRUE, total, depth: 0 })
        };
        let booleans = [false, true].map(|value| Form::Constant(Constant::Bool(value)));
        Self {
            context,
            root,
            terms: booleans.iter().map(|form| leaf(form.clone(), true)).collect(),
            error: leaf(Form::Error, false),
            ids: booleans.into_iter().map(|form| (Vec::new(), form)).zip([FALSE, TRUE]).collect(),
        }
    }

    pub(super) fn get(&self, id: Id) -> Rc<Term<'a>> {
        Rc::clone(self.terms.get(id).unwrap_or(&self.error))
    }

    pub(super) fn find(&self, form: Form, args: &[Id]) -> Option<Id> {
        self.ids.get(&(args.to_vec(), form)).copied()
    }

    pub(super) fn make(&mut self, form: Form, args: &[Id]) -> Made {
        let size = match &form {
            Form::OneOf(values) => 2 * values.len(),
            Form::Matches(text) | Form::Constant(Constant::Text(text)) => text.len() / 16,
            _ => 0,
        };
        self.context.budget.spend((16 + 2 * args.len() + size) as u64)?;
        match self.simplify(&form, args)? {
            Some(simpler) => Ok(simpler),
            None => self.store(form, args.to_vec()),
        }
    }

    pub(super) fn store(&mut self, form: Form, args: Vec<Id>) -> Made {
        let key = (args, form);
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let (args, form) = key.clone();
        let depth = 1 + args.iter().map(|&arg| self.get(arg).depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(Undecided::Unsupported("a CEL rule that is nested too deeply".into()));
        }
        self.context.budget.spend(24)?;
        let (origin, precondition) = (self.origin(&form, &args), self.precondition(&form, &args)?);
        // A loop's key stands for an element that exists, and so says nothing of the range.
        let needed = match form {
            Form::Key(_) | Form::Witness(..) => 0,
            Form::Optional | Form::Passing => 1,
            _ => args.len(),
        };
        let total = precondition == TRUE && args.iter().take(needed).all(|&arg| self.get(arg).total);
        self.terms.push(Rc::new(Term { form, args, origin, precondition, total, depth }));
        Ok(*self.ids.entry(key).or_insert(self.terms.len() - 1))
    }

    pub(super) fn origin(&self, form: &Form, args: &[Id]) -> Origin<'a> {
        let parent = args.first().map(|&parent| self.get(parent).origin).unwrap_or_default();
        match form {
            Form::Subject | Form::Previous => self.root,
            Form::Field(name) => {
                Origin { literal: parent.literal.and_then(|value| value.get(&**name)), ..parent.field(name) }
            }
            Form::Default(name) => {
                Origin { new: parent.field(name).new, literal: parent.new_default(name), ..Origin::default() }
            }
            Form::Retyped => Origin { old: None, ..parent },
            Form::Call(Function::Index) => parent.element(),
            _ => Origin::default(),
        }
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Made {
        self.make(Form::Constant(constant), &[])
    }

    pub(super) fn call(&mut self, function: Function, args: &[Id]) -> Made {
        self.make(Form::Call(function), args)
    }

    pub(super) fn not(&mut self, id: Id) -> Made {
        self.make(Form::Not, &[id])
    }

    pub(super) fn or(&mut self, operands: &[Id]) -> Made {
        let negated = operands.iter().map(|&id| self.not(id)).collect::<Result<Vec<_>, _>>()?;
        let none = self.make(Form::And, &negated)?;
        self.not(none)
    }

    pub(super) fn defined(&mut self, id: Id) -> Made {
        self.make(Form::Defined, &[id])
    }

    /// `value`, but an error if `first` is one.
    pub(super) fn after(&mut self, first: Id, value: Id) -> Made {
        let defined = self.defined(first)?;
        self.make(Form::If, &[defined, value, ERROR])
    }

    /// `size(container) > count`
    pub(super) fn is_larger(&mut self, container: Id, count: i64) -> Made {
        let args = [self.constant(Constant::Int(count))?, self.call(Function::Size, &[container])?];
        self.make(Form::Less, &args)
    }

    pub(super) fn constant_of(&self, id: Id) -> Option<Constant> {
        if let Form::Constant(constant) = &self.get(id).form { Some(constant.clone()) } else { None }
    }

    pub(super) fn kind(&self, id: Id) -> Option<Kind> {
        let term = self.get(id);
        match term.form {
            Form::List(_) | Form::Loop(Loop::Collect) | Form::Call(Function::Split | Function::FindAll) => {
                Some(Kind::List)
            }
            Form::Constant(Constant::Bool(_))
            | Form::Has(_)
            | Form::Defined
            | Form::Not
            | Form::And
            | Form::Updating => Some(Kind::Bool),
            Form::Equal | Form::Less | Form::OneOf(_) | Form::Matches(_) | Form::Loop(Loop::All) => Some(Kind::Bool),
            Form::If => term.args.get(1).and_then(|&then| self.kind(then)).filter(|&kind| kind == Kind::Bool),
            _ => term.origin.kind(),
        }
    }

    pub(super) fn conjuncts(&self, id: Id) -> Vec<Id> {
        let term = self.get(id);
        if term.form == Form::And { term.args.clone() } else { vec![id] }
    }

    /// Replaces a loop's key.
    pub(super) fn substitute(&mut self, id: Id, key: Id, by: Id) -> Made {
        self.context.budget.spend(2)?;
        let term = self.get(id);
        let rebinds = term.form.binds_key() && term.args.get(1) == Some(&key);
        // A term is always younger than its parts.
        if id <= key || rebinds || term.args.is_empty() {
            return Ok(if id == key { by } else { id });
        }
        let mut args = Vec::new();
        for &arg in &term.args {
            args.push(self.substitute(arg, key, by)?);
        }
        if args == term.args { Ok(id) } else { self.make(term.form.clone(), &args) }
    }
}
