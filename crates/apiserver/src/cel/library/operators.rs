//! Operators, indexing and `size`.

use crd_guard_model::budget::Budget;

use super::union::concatenate;
use crate::cel::compare::{equal, order, position};
use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Stop, Val};

pub(super) fn call<'a>(function: Function, args: &[Val<'a>], budget: &Budget) -> Eval<'a> {
    Ok(match (function, args) {
        (Not, [Val::Bool(value)]) => Val::Bool(!value),
        (Negate, [Val::Int(value)]) => Val::Int(value.checked_neg().ok_or(Stop::Error)?),
        (Negate, [Val::Double(value)]) => Val::Double(-value),
        (Equal, [a, b]) => Val::Bool(equal(a, b, budget)?),
        (NotEqual, [a, b]) => Val::Bool(!equal(a, b, budget)?),
        (Less | IsLessThan, [a, b]) => Val::Bool(order(a, b, budget)?.is_lt()),
        (LessOrEqual, [a, b]) => Val::Bool(order(a, b, budget)?.is_le()),
        (Greater | IsGreaterThan, [a, b]) => Val::Bool(order(a, b, budget)?.is_gt()),
        (GreaterOrEqual, [a, b]) => Val::Bool(order(a, b, budget)?.is_ge()),
        (CompareTo, [a, b]) => Val::Int(order(a, b, budget)? as i64),
        (In, [item, Val::List(list)]) => Val::Bool(position(list, item, budget)?.is_some()),
        (In, [key, Val::Map(map)]) => Val::Bool(map.get(key, budget)?.is_some()),
        (Index | OptionalIndex, [Val::Optional(None), _]) => Val::Optional(None),
        (Index | OptionalIndex, [Val::Optional(Some(inner)), key]) => Val::optional(look_up(inner, key, budget)?)?,
        (OptionalIndex, [container, key]) => Val::optional(look_up(container, key, budget)?)?,
        (Index, [container, key]) => look_up(container, key, budget)?.ok_or(Stop::Error)?,
        (Size, [Val::Text(text)]) => {
            budget.spend(text.len() as u64 / 32)?;
            Val::count(text.chars().count())
        }
        (Size, [Val::Bytes(bytes)]) => Val::count(bytes.len()),
        (Size, [Val::List(list)]) => Val::count(list.len()),
        (Size, [Val::Map(map)]) => Val::count(map.len()),
        (Plus, [a, b]) => plus(a, b, budget)?,
        (_, [a, b]) => arithmetic(function, a, b).ok_or(Stop::Error)?,
        _ => return Err(Stop::Error),
    })
}

fn look_up<'a>(container: &Val<'a>, key: &Val<'a>, budget: &Budget) -> Result<Option<Val<'a>>, Stop> {
    match (container, key) {
        (Val::Map(map), _) => map.get(key, budget),
        (Val::List(list), Val::Int(index)) => {
            let index = usize::try_from(*index).ok().filter(|&index| index < list.len());
            index.map(|index| list.get(index, budget)).transpose()
        }
        _ => Err(Stop::Error),
    }
}

pub(super) fn plus<'a>(a: &Val<'a>, b: &Val<'a>, budget: &Budget) -> Eval<'a> {
    // A step for every few bytes also bounds the memory that repeated doubling can take.
    let join = |a: usize, b: usize| budget.spend(4 + (a + b) as u64 / 4);
    match (a, b) {
        (Val::Text(a), Val::Text(b)) => Ok(join(a.len(), b.len()).map(|()| Val::text(&[&**a, b].concat()))?),
        (Val::Bytes(a), Val::Bytes(b)) => Ok(join(a.len(), b.len()).map(|()| Val::Bytes([&**a, b].concat().into()))?),
        (Val::List(a), Val::List(b)) => concatenate(a, b, budget),
        _ => arithmetic(Plus, a, b).ok_or(Stop::Error),
    }
}

/// `None` on overflow and division by zero.
fn arithmetic(function: Function, a: &Val, b: &Val) -> Option<Val<'static>> {
    let whole = |a: i128, b: i128| match function {
        Plus => a.checked_add(b),
        Minus => a.checked_sub(b),
        Times => a.checked_mul(b),
        Divide => a.checked_div(b),
        Modulo => a.checked_rem(b),
        _ => None,
    };
    Some(match (a, b) {
        (Val::Int(i64::MIN), Val::Int(-1)) if function == Modulo => return None,
        (&Val::Int(a), &Val::Int(b)) => Val::Int(whole(a.into(), b.into())?.try_into().ok()?),
        (&Val::Uint(a), &Val::Uint(b)) => Val::Uint(whole(a.into(), b.into())?.try_into().ok()?),
        (&Val::Duration(a), &Val::Duration(b)) => Val::Duration(whole(a.into(), b.into())?.try_into().ok()?),
        (Val::Timestamp(a), Val::Timestamp(b)) => Val::Duration(whole(a.time, b.time)?.try_into().ok()?),
        (Val::Timestamp(at), &Val::Duration(by)) | (&Val::Duration(by), Val::Timestamp(at)) => {
            super::calendar::checked_timestamp(whole(at.time, by.into())?, at.offset)?
        }
        (Val::Double(a), Val::Double(b)) => Val::Double(match function {
            Plus => a + b,
            Minus => a - b,
            Times => a * b,
            Divide => a / b,
            _ => return None,
        }),
        _ => return None,
    })
}
