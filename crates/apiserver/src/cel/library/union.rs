//! Joining lists, which respects their list type.

use crd_guard_model::budget::Budget;
use crd_guard_model::schema::ListType;

use crate::cel::compare::equal;
use crate::cel::value::{Eval, List, Stop, Text, Val};

pub(super) fn find<T>(
    items: impl IntoIterator<Item = T>,
    test: impl Fn(T) -> Result<bool, Stop>,
) -> Result<Option<usize>, Stop> {
    for (index, item) in items.into_iter().enumerate() {
        if test(item)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub(super) fn union<'a>(
    mut items: Vec<Val<'a>>,
    added: Vec<Val<'a>>,
    same: impl Fn(&Val<'a>, &Val<'a>) -> Result<bool, Stop>,
    overwrite: bool,
) -> Result<Vec<Val<'a>>, Stop> {
    for item in added {
        match find(&items, |known| same(known, &item))?.and_then(|index| items.get_mut(index)) {
            Some(known) if overwrite => *known = item,
            Some(_) => {}
            None => items.push(item),
        }
    }
    Ok(items)
}

/// `a + b`: a union if `a` is a set, and a merge if it is a keyed list.
pub(super) fn concatenate<'a>(a: &List<'a>, b: &List<'a>, budget: &Budget) -> Eval<'a> {
    let (left, right) = (a.items(budget)?, b.items(budget)?);
    let items = match a.node() {
        Some(node) if node.list_type == ListType::Set => union(left, right, |a, b| equal(a, b, budget), false)?,
        Some(node) if node.list_type == ListType::Map => {
            let same_keys = |a: &Val<'a>, b: &Val<'a>| {
                let (Val::Map(a), Val::Map(b)) = (a, b) else { return Err(Stop::Error) };
                let differs = |name: &'a str| {
                    let key = Val::Text(Text::Stored(name));
                    let (a, b) = (a.get(&key, budget)?, b.get(&key, budget)?);
                    Ok(!equal(&a.unwrap_or(Val::Null), &b.unwrap_or(Val::Null), budget)?)
                };
                budget.spend(1)?;
                Ok(find(node.keywords().list_map_keys.iter().map(|name| &**name), differs)?.is_none())
            };
            union(left, right, same_keys, true)?
        }
        _ => [left, right].concat(),
    };
    Val::list_like(a.node(), items)
}
