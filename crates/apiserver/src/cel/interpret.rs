//! Evaluates an expression, one step for each node.
//!
//! The cel crate's interpreter is not used: it has no cost limit, needs the whole object converted first, and knows
//! neither list types nor Go's patterns.

use super::compare::equal;
use super::expr::{Access, Expr, Field, Function, Loop, Op};
use super::library::{self, sorted_by_keys};
use super::value::{Eval, Stop, Text, Val};
use crate::context::Context;

pub(super) struct Interpreter<'a> {
    /// `None` is a value that does not fit its schema, which is an error only once it is read.
    pub variables: Vec<Option<Val<'a>>>,
    pub context: &'a Context,
}

/// Collects the operands of `&&` or `||`, where one decisive operand outweighs errors in the others.
struct Junction {
    decisive: bool,
    failed: bool,
}

impl Junction {
    fn is_decided_by(&mut self, operand: Result<bool, Stop>) -> Result<bool, Stop> {
        match operand {
            Err(Stop::Error) => self.failed = true,
            operand => return Ok(operand? == self.decisive),
        }
        Ok(false)
    }

    fn undecided(self) -> Eval<'static> {
        if self.failed { Err(Stop::Error) } else { Ok(Val::Bool(!self.decisive)) }
    }
}

fn absorbed<T>(result: Result<T, Stop>) -> Result<Option<T>, Stop> {
    if matches!(result, Err(Stop::Error)) { Ok(None) } else { result.map(Some) }
}

impl<'a> Interpreter<'a> {
    pub(super) fn truth(&mut self, expr: &'a Expr) -> Result<bool, Stop> {
        if let Val::Bool(value) = self.eval(expr)? { Ok(value) } else { Err(Stop::Error) }
    }

    fn eval(&mut self, expr: &'a Expr) -> Eval<'a> {
        self.context.budget.spend(2)?;
        match (&expr.op, expr.args.as_slice()) {
            (Op::Constant(constant), _) => Ok(constant.into()),
            (Op::Variable(index), _) => self.variables.get(*index).cloned().flatten().ok_or(Stop::Error),
            (Op::Select(field, access), [operand]) => self.select(operand, field, *access),
            (Op::And | Op::Or, operands) => self.junction(expr.op == Op::Or, operands),
            (Op::If, [condition, then, otherwise]) => {
                let branch = if self.truth(condition)? { then } else { otherwise };
                self.eval(branch)
            }
            (Op::List(optional), items) => self.list(optional, items),
            (Op::Map(optional), entries) => self.map(optional, entries),
            (Op::Loop(kind, variables), [range, condition, result]) => {
                let outer = self.variables.len();
                let value = self.run_loop(*kind, *variables == 2, range, condition, result);
                self.variables.truncate(outer);
                value
            }
            (Op::Call(function), args) => self.call(*function, args),
            _ => Err(Stop::Error),
        }
    }

    fn select(&mut self, operand: &'a Expr, field: &'a Field, access: Access) -> Eval<'a> {
        let operand = self.eval(operand)?;
        let (target, chained) = match &operand {
            Val::Optional(inner) => (inner.as_deref(), true),
            other => (Some(other), false),
        };
        let optional = chained || access == Access::Optional;
        let found = match target {
            Some(Val::Map(map)) => {
                let name = if map.is_object() { &field.unescaped } else { &field.written };
                map.get(&Val::Text(Text::Stored(name)), &self.context.budget)?
            }
            _ if optional || access == Access::Presence => None,
            _ => return Err(Stop::Error),
        };
        match access {
            Access::Presence => Ok(Val::Bool(found.is_some())),
            _ if optional => Val::optional(found),
            _ => found.ok_or(Stop::Error),
        }
    }

    fn junction(&mut self, decisive: bool, operands: &'a [Expr]) -> Eval<'a> {
        let mut junction = Junction { decisive, failed: false };
        for operand in operands {
            if junction.is_decided_by(self.truth(operand))? {
                return Ok(Val::Bool(decisive));
            }
        }
        junction.undecided()
    }

    /// An element of a literal, which `?` leaves out if it is an empty optional.
    fn element(&mut self, expr: &'a Expr, optional: bool) -> Result<Option<Val<'a>>, Stop> {
        match self.eval(expr)? {
            Val::Optional(inner) if optional => Ok(inner.as_deref().cloned()),
            value => Ok(Some(value)),
        }
    }

    fn list(&mut self, optional: &[bool], exprs: &'a [Expr]) -> Eval<'a> {
        self.context.budget.spend(4)?;
        let mut items = Vec::with_capacity(exprs.len());
        for (expr, &optional) in exprs.iter().zip(optional) {
            items.extend(self.element(expr, optional)?);
        }
        Val::list(items)
    }

    fn map(&mut self, optional: &[bool], exprs: &'a [Expr]) -> Eval<'a> {
        self.context.budget.spend(8)?;
        let mut entries = Vec::new();
        for ([key, value], &optional) in exprs.as_chunks().0.iter().zip(optional) {
            let key = self.eval(key)?;
            if let Some(value) = self.element(value, optional)? {
                self.insert(&mut entries, key, value)?;
            }
        }
        Val::map(entries)
    }

    /// Replaces the value of an equal key, and tells whether there was one.
    fn insert(&self, entries: &mut Vec<(Val<'a>, Val<'a>)>, key: Val<'a>, value: Val<'a>) -> Result<bool, Stop> {
        for entry in entries.iter_mut() {
            if equal(&entry.0, &key, &self.context.budget)? {
                entry.1 = value;
                return Ok(true);
            }
        }
        entries.push((key, value));
        Ok(false)
    }

    fn call(&mut self, function: Function, args: &'a [Expr]) -> Eval<'a> {
        let Context { patterns, budget, .. } = self.context;
        match (function, args) {
            // The fallback is evaluated only if needed.
            (Function::OrValue | Function::OrOptional, [optional, fallback]) => match self.eval(optional)? {
                Val::Optional(None) => self.eval(fallback),
                Val::Optional(Some(value)) if function == Function::OrValue => Ok(Val::clone(&value)),
                present => Ok(present),
            },
            (_, [only]) => library::call(function, &[self.eval(only)?], patterns, budget),
            (_, [first, second]) => library::call(function, &[self.eval(first)?, self.eval(second)?], patterns, budget),
            _ => library::call(
                function,
                &args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>, _>>()?,
                patterns,
                budget,
            ),
        }
    }

    fn run_loop(&mut self, kind: Loop, two: bool, range: &'a Expr, condition: &'a Expr, result: &'a Expr) -> Eval<'a> {
        let range = self.eval(range)?;
        let (count, keys) = match &range {
            Val::List(list) => (list.len(), Vec::new()),
            Val::Map(map) => (map.len(), map.keys(&self.context.budget)?),
            Val::Optional(inner) => (inner.iter().len(), Vec::new()),
            _ => return Err(Stop::Error),
        };
        let outer = self.variables.len();
        let mut junction = Junction { decisive: kind == Loop::Exists, failed: false };
        let mut kept = Vec::new();
        for index in 0..count {
            self.variables.truncate(outer);
            let key = keys.get(index).cloned().unwrap_or(Val::count(index));
            self.bind(&range, index, &key, two)?;
            if matches!(kind, Loop::All | Loop::Exists) {
                if junction.is_decided_by(self.truth(condition))? {
                    return Ok(Val::Bool(junction.decisive));
                }
            } else if self.truth(condition)? {
                kept.push((key, self.eval(result)?));
            }
        }
        if matches!(kind, Loop::All | Loop::Exists) { junction.undecided() } else { self.gather(kind, &range, kept) }
    }

    fn bind(&mut self, range: &Val<'a>, index: usize, key: &Val<'a>, two: bool) -> Result<(), Stop> {
        let budget = &self.context.budget;
        if two {
            self.variables.push(Some(key.clone()));
        }
        self.variables.push(match range {
            Val::List(list) => absorbed(list.get(index, budget))?,
            Val::Map(map) if two => absorbed(map.get(key, budget))?.flatten(),
            Val::Optional(inner) => inner.as_deref().cloned(),
            _ => Some(key.clone()),
        });
        Ok(())
    }

    /// The value of a loop, from the key and the result of each element that met its condition.
    fn gather(&self, kind: Loop, range: &Val<'a>, mut kept: Vec<(Val<'a>, Val<'a>)>) -> Eval<'a> {
        let budget = &self.context.budget;
        budget.spend(4 + kept.len() as u64)?;
        match (kind, range) {
            (Loop::ExistsOne, _) => Ok(Val::Bool(kept.len() == 1)),
            (Loop::TransformMap, _) => Val::map(kept),
            (Loop::TransformMapEntry, _) => self.merge(kept),
            (Loop::OptMap, _) => Val::optional(kept.pop().map(|(_, result)| result)),
            (Loop::OptFlatMap, _) => Ok(kept.pop().map_or(Val::Optional(None), |(_, result)| result)),
            (Loop::SortBy, Val::List(list)) => {
                sorted_by_keys(kept.into_iter().map(|(_, key)| key).zip(list.items(budget)?).collect(), budget)
            }
            _ => Val::list(kept.into_iter().map(|(_, result)| result).collect()),
        }
    }

    fn merge(&self, maps: Vec<(Val<'a>, Val<'a>)>) -> Eval<'a> {
        let (budget, mut entries) = (&self.context.budget, Vec::new());
        for (_, map) in maps {
            let Val::Map(map) = map else { return Err(Stop::Error) };
            for key in map.keys(budget)? {
                let value = map.get(&key, budget)?.ok_or(Stop::Error)?;
                if self.insert(&mut entries, key, value)? {
                    return Err(Stop::Error);
                }
            }
        }
        Val::map(entries)
    }
}
