//! Schemas that the API server accepts, and that server-side apply cannot work with.

use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::{Cursor, Path};
use crd_guard_model::schema::{ListType, Node, Type};

pub fn is_unappliable(node: &Node) -> bool {
    let is_composite = |item: &Node| matches!(item.declared_type, Some(Type::Object | Type::Array));
    node.list_type == ListType::Set && node.items.as_deref().is_some_and(is_composite)
}

/// The first such list in a part of the schema that is new.
pub fn first_within(node: &Node, cursor: &Cursor, budget: &Budget) -> Result<Option<Path>, Undecided> {
    budget.spend(1)?;
    if is_unappliable(node) {
        return budget.spend(cursor.cost()).map(|()| Some(cursor.path()));
    }
    let children = (node.properties.iter().map(|(name, child)| (child, Cursor::Field(cursor, name))))
        .chain(node.items.as_deref().map(|item| (item, Cursor::Item(cursor, 0))))
        .chain(node.values().map(|value| (value, Cursor::Values(cursor))));
    children.map(|(child, cursor)| first_within(child, &cursor, budget)).find_map(Result::transpose).transpose()
}
