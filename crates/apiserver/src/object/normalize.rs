//! Pruning and defaulting, which the API server applies on every read and every write.

use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::{Cursor, Location};
use crd_guard_model::schema::{Node, Place};
use serde_json::{Map, Value};

#[derive(Default)]
pub struct Changes {
    /// Includes nulls that the schema does not allow, whether dropped or replaced by a default.
    pub pruned: Vec<Location>,
    pub defaulted: Vec<Location>,
}

pub fn normalize(place: Place, value: &mut Value, budget: &Budget) -> Result<Changes, Undecided> {
    let mut pass = Pass { budget, changes: Changes::default() };
    pass.value(place, value, &Cursor::Root)?;
    Ok(pass.changes)
}

struct Pass<'b> {
    budget: &'b Budget,
    changes: Changes,
}

impl Pass<'_> {
    fn value(&mut self, place: Place, value: &mut Value, cursor: &Cursor) -> Result<(), Undecided> {
        self.budget.spend(2)?;
        if value.is_null()
            && !place.node.nullable
            && let Some(default) = self.default_of(place.node)?
        {
            *value = default;
            self.prune(cursor)?;
        }
        if !place.is_declared() && (place.keeps_unknown() || place.is_implied()) {
            return Ok(());
        }
        match value {
            Value::Object(fields) => self.fields(place, fields, cursor),
            Value::Array(items) => {
                let item_place = place.items();
                let mut items = items.iter_mut().enumerate();
                items.try_for_each(|(index, item)| self.value(item_place, item, &Cursor::Item(cursor, index)))
            }
            _ => Ok(()),
        }
    }

    fn fields(&mut self, place: Place, fields: &mut Map<String, Value>, cursor: &Cursor) -> Result<(), Undecided> {
        let mut dropped = Vec::new();
        for (name, value) in fields.iter_mut() {
            let cursor = Cursor::Field(cursor, name);
            let drops_null = |field: &Place| {
                field.is_declared() && !field.pruning_off && !field.node.nullable && !field.node.has_default()
            };
            match place.field(name).filter(|field| !(value.is_null() && drops_null(field))) {
                Some(field) => self.value(field, value, &cursor)?,
                None => {
                    self.prune(&cursor)?;
                    dropped.push(name.clone());
                }
            }
        }
        for name in dropped {
            fields.remove(&name);
        }
        self.budget.spend(place.node.properties.len() as u64 / 8)?;
        for (name, node) in &place.node.properties {
            if !node.has_default() || fields.contains_key(name.as_ref()) {
                continue;
            }
            if let (Some(mut default), Some(field)) = (self.default_of(node)?, place.field(name)) {
                let cursor = Cursor::Field(cursor, name);
                self.budget.spend(cursor.cost())?;
                self.changes.defaulted.push(cursor.location());
                self.value(field, &mut default, &cursor)?;
                fields.insert(name.to_string(), default);
            }
        }
        Ok(())
    }

    fn default_of(&self, node: &Node) -> Result<Option<Value>, Undecided> {
        let Some(default) = &node.keywords().default else { return Ok(None) };
        self.budget.spend(4 + default.text().len() as u64)?;
        default.value().cloned().map(Some)
    }

    fn prune(&mut self, cursor: &Cursor) -> Result<(), Undecided> {
        self.budget.spend(cursor.cost())?;
        self.changes.pruned.push(cursor.location());
        Ok(())
    }
}
