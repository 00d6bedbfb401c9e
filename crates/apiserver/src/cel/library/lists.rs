//! List and set functions.

use std::cmp::Ordering;

use crd_guard_model::budget::Budget;

use super::operators::plus;
use super::union::{find, union};
use crate::cel::compare::{equal, order, position};
use crate::cel::expr::Function::{self, *};
use crate::cel::typing::Kind;
use crate::cel::value::{Eval, List, Stop, Val};

pub(super) fn call<'a>(function: Function, args: &[Val<'a>], budget: &Budget) -> Eval<'a> {
    let (list, rest) = match args {
        [Val::List(list), rest @ ..] => (list, rest),
        [Val::Int(count)] if function == Range => {
            budget.spend(count.unsigned_abs().saturating_mul(2))?;
            return Val::list((0..*count).map(Val::Int).collect());
        }
        _ => return Err(Stop::Error),
    };
    let mut items = list.items(budget)?;
    match (function, rest) {
        (First, []) => Val::optional(items.into_iter().next()),
        (Last, []) => Val::optional(items.pop()),
        (IndexOf, [item]) => Ok(position(list, item, budget)?.map_or(Val::Int(-1), Val::count)),
        (LastIndexOf, [item]) => {
            let from_end = find(items.iter().rev(), |known| equal(known, item, budget))?;
            Ok(from_end.map_or(Val::Int(-1), |from_end| Val::count(items.len() - 1 - from_end)))
        }
        (IsSorted, []) => {
            let neighbours = items.iter().zip(items.iter().skip(1));
            Ok(Val::Bool(find(neighbours, |(a, b)| Ok(order(a, b, budget)?.is_gt()))?.is_none()))
        }
        (Sum, []) => {
            let first = items.first().cloned().unwrap_or_else(|| zero(list));
            items.iter().skip(1).try_fold(first, |sum, item| plus(&sum, item, budget))
        }
        (Min | Max, []) => {
            let better = if function == Min { Ordering::Less } else { Ordering::Greater };
            let first = items.first().ok_or(Stop::Error)?;
            items
                .iter()
                .try_fold(first, |best, item| Ok(if order(item, best, budget)? == better { item } else { best }))
                .cloned()
        }
        (Slice, [Val::Int(start), Val::Int(end)]) => {
            let bounds = usize::try_from(*start).ok().zip(usize::try_from(*end).ok());
            Val::list(bounds.and_then(|(start, end)| items.get(start..end)).ok_or(Stop::Error)?.to_vec())
        }
        (Flatten, []) => flatten(items, 1, budget),
        (Flatten, [Val::Int(depth @ 0..)]) => flatten(items, *depth, budget),
        (Reverse, []) => Val::list(items.into_iter().rev().collect()),
        (Distinct, []) => Val::list(union(Vec::new(), items, |a, b| equal(a, b, budget), false)?),
        (Sort, []) => sorted_by_keys(items.into_iter().map(|item| (item.clone(), item)).collect(), budget),
        (Unwrap, []) => {
            let present =
                items.iter().filter_map(|item| if let Val::Optional(inner) = item { inner.as_deref() } else { None });
            Val::list(present.cloned().collect())
        }
        (SetContains, [Val::List(other)]) => Ok(Val::Bool(!any_with_membership(other, list, false, budget)?)),
        (SetIntersects, [Val::List(other)]) => Ok(Val::Bool(any_with_membership(list, other, true, budget)?)),
        (SetEquivalent, [Val::List(other)]) => Ok(Val::Bool(
            !any_with_membership(other, list, false, budget)? && !any_with_membership(list, other, false, budget)?,
        )),
        _ => Err(Stop::Error),
    }
}

/// Whether some item is, or is not, a member of the set.
fn any_with_membership<'a>(items: &List<'a>, set: &List<'a>, member: bool, budget: &Budget) -> Result<bool, Stop> {
    Ok(find(items.items(budget)?, |item| Ok(position(set, &item, budget)?.is_some() == member))?.is_some())
}

/// The sum of an empty list.
fn zero(list: &List) -> Val<'static> {
    match list.node().and_then(|node| node.items.as_deref()).map(Kind::of) {
        Some(Kind::Double) => Val::Double(0.0),
        Some(Kind::Duration) => Val::Duration(0),
        _ => Val::Int(0),
    }
}

fn flatten<'a>(mut items: Vec<Val<'a>>, mut depth: i64, budget: &Budget) -> Eval<'a> {
    while depth > 0 && items.iter().any(|item| matches!(item, Val::List(_))) {
        budget.spend(items.len() as u64)?;
        for item in std::mem::take(&mut items) {
            match item {
                Val::List(inner) => items.extend(inner.items(budget)?),
                other => items.push(other),
            }
        }
        depth -= 1;
    }
    Val::list(items)
}

/// Sorts pairs of a key and an item, and gives the items.
pub fn sorted_by_keys<'a>(pairs: Vec<(Val<'a>, Val<'a>)>, budget: &Budget) -> Eval<'a> {
    // By insertion, since a comparison can fail, and the standard sort may panic if it then goes on.
    let mut sorted: Vec<(Val, Val)> = Vec::new();
    for (key, item) in pairs {
        budget.spend(4 + sorted.len() as u64 / 16)?;
        let mut failure = None;
        let not_after = |(known, _): &(Val, Val)| {
            order(known, &key, budget).map_err(|stop| failure = Some(stop)) != Ok(Ordering::Greater)
        };
        let index = sorted.partition_point(not_after);
        failure.map_or(Ok(()), Err)?;
        sorted.insert(index, (key, item));
    }
    Val::list(sorted.into_iter().map(|(_, item)| item).collect())
}
