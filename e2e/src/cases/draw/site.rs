//! The places of a schema, each with the values that objects hold there.

use serde_json::Value;

use super::dice::Dice;
use super::keywords::{LIST_TYPE, VALUES, type_of};
use crate::cases::case::{entries, items};

#[derive(Clone, Default)]
pub struct Site {
    /// A JSON pointer into the schema.
    pub pointer: String,
    /// As in `.spec.a[*]`.
    pub path: String,
    pub node: Value,
    pub held: Vec<Value>,
    /// Below a list without keys, the API server refuses `oldSelf`.
    pub is_uncorrelated: bool,
}

impl Site {
    pub fn all(root: &Value, objects: Vec<Value>) -> Vec<Self> {
        let mut pending = vec![Self { node: root.clone(), held: objects, ..Self::default() }];
        let mut sites = Vec::new();
        while let Some(site) = pending.pop() {
            pending.extend(site.children());
            sites.push(site);
        }
        sites
    }

    fn children(&self) -> Vec<Self> {
        let child = |keyword: &str, step: &str, held: Vec<&Value>| {
            Some(Self {
                pointer: format!("{}/{keyword}", self.pointer),
                path: format!("{}{step}", self.path),
                node: self.node.pointer(&format!("/{keyword}")).filter(|node| node.is_object())?.clone(),
                held: held.into_iter().cloned().collect(),
                is_uncorrelated: self.is_uncorrelated || keyword == "items" && self.node[LIST_TYPE] != "map",
            })
        };
        let fields = self.fields().into_iter().map(|name| {
            let held = self.held.iter().filter_map(|value| value.get(&name)).collect();
            child(&format!("properties/{name}"), &format!(".{name}"), held)
        });
        let items = child("items", "[*]", self.held.iter().flat_map(items).collect());
        let values = child(VALUES, ".*", self.held.iter().flat_map(entries).map(|(_, value)| value).collect());
        fields.chain([items, values]).flatten().collect()
    }

    /// The declared fields, without the root's `metadata`, of which a schema may say next to nothing.
    pub fn fields(&self) -> Vec<String> {
        let names = entries(&self.node["properties"]).map(|(name, _)| name.clone());
        names.filter(|name| !self.is_root() || name != "metadata").collect()
    }

    /// A key that an object holds here, and that the schema does not name.
    pub fn undeclared_key(&self, dice: &mut Dice) -> Option<String> {
        let keys = self.held.iter().flat_map(entries).map(|(key, _)| key);
        let is_free = |key: &&String| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata");
        dice.choose(keys.filter(is_free).filter(|key| self.node["properties"].get(key).is_none())).cloned()
    }

    pub fn is_root(&self) -> bool {
        self.pointer.is_empty()
    }

    pub fn is_field(&self) -> bool {
        !self.is_root() && !self.path.ends_with([']', '*'])
    }

    pub fn is(&self, types: &[&str]) -> bool {
        types.contains(&type_of(&self.node))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.node.get(keyword).is_some()
    }

    /// A whole number at or next to a held number, or to the length of a held value.
    pub fn size_nearby(&self, dice: &mut Dice) -> i64 {
        let size = |value: &Value| match value {
            Value::String(text) => Some(text.chars().count() as i64),
            Value::Array(list) => Some(list.len() as i64),
            Value::Object(fields) => Some(fields.len() as i64),
            _ => value.as_f64().map(|number| number as i64),
        };
        dice.pick(self.held.iter().filter_map(size)) + dice.pick([-1, -1, 0, 0, 1, 1, 5])
    }
}
