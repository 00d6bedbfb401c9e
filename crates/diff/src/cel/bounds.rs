//! The range that the old schema leaves a number.

use crd_guard_apiserver::cel::expr::{Constant, Function};
use crd_guard_apiserver::cel::typing::Kind;

use super::term::{ERROR, Form, Id, Terms};

/// Inclusive.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

const UNBOUNDED: Bounds = Bounds { low: f64::NEG_INFINITY, high: f64::INFINITY };
/// Up to here a double holds every integer, with room to count one further.
const EXACT: u64 = 1 << 52;

/// A number or a duration, if a double holds it exactly.
pub(super) fn number(constant: &Constant) -> Option<f64> {
    let number = match *constant {
        Constant::Int(value) | Constant::Duration(value) => value as f64,
        Constant::Uint(value) => value as f64,
        // Adding zero turns -0 into 0.
        Constant::Double(bits) => f64::from_bits(bits) + 0.0,
        _ => return None,
    };
    (number.abs() <= EXACT as f64).then_some(number)
}

impl Terms<'_> {
    pub(super) fn is_whole(&self, id: Id) -> bool {
        let term = self.get(id);
        match term.form {
            Form::Count | Form::Constant(Constant::Int(_)) | Form::Call(Function::Size | Function::ToInt) => true,
            // Both operands have one type.
            Form::Call(Function::Plus | Function::Minus | Function::Times) => {
                term.args.last().is_some_and(|&arg| self.is_whole(arg))
            }
            Form::If => term.args.get(1).is_some_and(|&then| self.is_whole(then)),
            _ => term.origin.kind() == Some(Kind::Int) && !term.origin.nullable,
        }
    }

    pub(super) fn bounds(&self, id: Id) -> Bounds {
        let term = self.get(id);
        match (&term.form, term.args.as_slice()) {
            _ if self.context.budget.spend(2).is_err() => UNBOUNDED,
            (Form::Constant(constant), _) => number(constant).map_or(UNBOUNDED, |n| Bounds { low: n, high: n }),
            (Form::Count, conditions) => Bounds { low: 0.0, high: conditions.len() as f64 },
            (Form::Call(Function::Size), &[container]) => self.size_bounds(container),
            (Form::Call(Function::Plus), &[a, b]) => {
                let (a, b) = (self.bounds(a), self.bounds(b));
                exact(a.low + b.low, a.high + b.high)
            }
            (Form::If, &[_, then, ERROR]) => self.bounds(then),
            (Form::If, &[_, then, otherwise]) => {
                let (a, b) = (self.bounds(then), self.bounds(otherwise));
                Bounds { low: a.low.min(b.low), high: a.high.max(b.high) }
            }
            _ => term.origin.old.filter(|old| matches!(Kind::of(old), Kind::Int | Kind::Double)).map_or(
                UNBOUNDED,
                |old| {
                    let keywords = old.keywords();
                    let low = keywords.minimum.map(|low| if keywords.exclusive_minimum { low.next_up() } else { low });
                    let high =
                        keywords.maximum.map(|high| if keywords.exclusive_maximum { high.next_down() } else { high });
                    exact(low.unwrap_or(UNBOUNDED.low), high.unwrap_or(UNBOUNDED.high))
                },
            ),
        }
    }

    pub(super) fn size_bounds(&self, id: Id) -> Bounds {
        let term = self.get(id);
        let any = Bounds { low: 0.0, ..UNBOUNDED };
        let count = match (&term.form, term.args.as_slice(), term.origin.old.map(|old| (Kind::of(old), old.keywords())))
        {
            (Form::Passing, &[range, ..], _) => return Bounds { low: 0.0, ..self.size_bounds(range) },
            (Form::Call(Function::Split), &[_, separator], _) => {
                let gives_one = matches!(self.constant_of(separator), Some(Constant::Text(text)) if !text.is_empty());
                return Bounds { low: gives_one.into(), ..any };
            }
            (.., Some((Kind::Text, keywords))) => keywords.length,
            (.., Some((Kind::List, keywords))) => keywords.item_count,
            (.., Some((Kind::Map, keywords))) => keywords.property_count,
            _ => return any,
        };
        exact(count.min.min(EXACT) as f64, count.max as f64)
    }
}

/// Drops a bound so large that it may have been rounded.
fn exact(low: f64, high: f64) -> Bounds {
    let kept = |bound: f64, otherwise| if bound.abs() <= EXACT as f64 { bound } else { otherwise };
    Bounds { low: kept(low, UNBOUNDED.low), high: kept(high, UNBOUNDED.high) }
}
