//! What a rule mentions, to guide the search for an object that it rejects.

use crd_guard_model::schema::CelRule;
use serde_json::Value;

use super::expr::{Constant, Expr, Function, Loop, Op};
use crate::context::Context;

#[derive(Debug, Default, PartialEq)]
pub struct Hints {
    /// Property paths below `self`, with their prefixes. Lists and maps are passed through.
    pub fields: Vec<Vec<String>>,
    pub literals: Vec<Value>,
    pub patterns: Vec<String>,
}

/// More of one kind would not help the search, and would make removing duplicates slow.
const MAX_HINTS: usize = 256;

/// Empty for a rule that cannot be parsed.
pub fn hints(rule: &CelRule, context: &Context) -> Hints {
    let Ok(program) = context.programs.get(&rule.rule, &context.budget) else { return Hints::default() };
    let mut hints = Hints::default();
    if context.budget.spend(4 * rule.rule.len() as u64).is_ok() {
        hints.visit(&program.expr, &mut vec![Some(Vec::new()); 2]);
    }
    hints
}

fn note<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_HINTS && !list.contains(&item) {
        list.push(item);
    }
}

type Path = Option<Vec<String>>;

impl Hints {
    /// Gives the path that the expression's value comes from, if there is one.
    fn visit(&mut self, expr: &Expr, variables: &mut Vec<Path>) -> Path {
        if let (&Op::Loop(kind, count), [range, condition, result]) = (&expr.op, expr.args.as_slice()) {
            let (range, outer) = (self.visit(range, variables), variables.len());
            variables.resize(outer + count - 1, None);
            variables.push(range.clone());
            self.visit(condition, variables);
            let result = self.visit(result, variables);
            variables.truncate(outer);
            return if kind == Loop::SortBy { range } else { result };
        }
        let paths: Vec<Path> = expr.args.iter().map(|arg| self.visit(arg, variables)).collect();
        let text = |index: usize| match expr.args.get(index).map(|arg| &arg.op) {
            Some(Op::Constant(Constant::Text(text))) => Some(text.to_string()),
            _ => None,
        };
        let first = paths.first().cloned().flatten();
        match &expr.op {
            Op::Variable(index) => return variables.get(*index).cloned().flatten(),
            Op::Select(field, _) => return self.below(first, field.unescaped.to_string()),
            Op::Call(Function::Index | Function::OptionalIndex) => {
                return text(1).map_or(first.clone(), |key| self.below(first, key));
            }
            Op::Call(Function::ValueOf | Function::OrValue | Function::OrOptional | Function::Dyn | Function::Plus) => {
                return first;
            }
            Op::Call(Function::Matches | Function::Find | Function::FindAll) => note(&mut self.patterns, text(1)?),
            Op::Constant(Constant::Text(text)) => note(&mut self.literals, Value::from(&**text)),
            Op::Constant(Constant::Int(number)) => note(&mut self.literals, Value::from(*number)),
            Op::Constant(Constant::Uint(number)) => note(&mut self.literals, Value::from(*number)),
            Op::Constant(Constant::Double(bits)) => note(&mut self.literals, Value::from(f64::from_bits(*bits))),
            _ => {}
        }
        None
    }

    fn below(&mut self, parent: Path, name: String) -> Path {
        let mut path = parent.filter(|path| path.len() < MAX_HINTS)?;
        path.push(name);
        note(&mut self.fields, path.clone());
        Some(path)
    }
}
