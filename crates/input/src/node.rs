//! A JSON value that remembers where each part was written.

use serde::{Serialize, Serializer};
use serde_json::Number;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Byte offset in the source. For a member of an object, that of its key.
    pub offset: usize,
    /// The key was written twice, and this is the value that counts.
    pub repeated: bool,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Node>),
    /// Sorted by key, each key once.
    Object(Vec<(String, Node)>),
}

impl Value {
    /// Of members with the same key, the last one wins.
    pub fn object(mut members: Vec<(String, Node)>) -> Self {
        members.sort_by(|a, b| a.0.cmp(&b.0));
        members.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                std::mem::swap(later, kept);
                kept.1.repeated = true;
            }
            same
        });
        members.shrink_to_fit();
        Self::Object(members)
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::String(text.into())
    }

    /// Go writes a whole float without a fraction, so the API server receives `1.0` as an integer.
    pub fn float(number: f64) -> Option<Self> {
        let whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
        if whole { Some((number as i64).into()) } else { Number::from_f64(number) }.map(Self::Number)
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "a list",
            Self::Object(_) => "a map",
        }
    }
}

impl Node {
    pub fn new(offset: usize, value: Value) -> Self {
        Self { offset, repeated: false, value }
    }

    pub fn object<const N: usize>(offset: usize, members: [(&str, Value); N]) -> Self {
        let members = members.into_iter().map(|(key, value)| (key.to_owned(), Self::new(offset, value)));
        Self::new(offset, Value::object(members.collect()))
    }

    pub fn members(&self) -> &[(String, Node)] {
        match &self.value {
            Value::Object(members) => members,
            _ => &[],
        }
    }

    /// Empty unless there is a list at `path`.
    pub fn items_at(&self, path: &[&str]) -> &[Node] {
        match self.at(path).map(|node| &node.value) {
            Some(Value::Array(items)) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self, key: &str) -> &mut [Node] {
        match self.get_mut(key).map(|node| &mut node.value) {
            Some(Value::Array(items)) => items,
            _ => &mut [],
        }
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        self.members().binary_search_by(|(name, _)| name.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.members().get(self.search(key).ok()?).map(|(_, node)| node)
    }

    /// A member, or an item by its index in decimal.
    pub fn child(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => self.get(key),
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        match (self.search(key), &mut self.value) {
            (Ok(index), Value::Object(members)) => members.get_mut(index).map(|(_, node)| node),
            _ => None,
        }
    }

    pub fn at_mut(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text_at(&self, path: &[&str]) -> Option<&str> {
        match &self.at(path)?.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// Does nothing unless this is an object.
    pub fn insert(&mut self, key: &str, node: Node) {
        self.remove(key);
        if let (Err(index), Value::Object(members)) = (self.search(key), &mut self.value) {
            members.insert(index, (key.to_owned(), node));
        }
    }

    /// Sets a member that the source does not have, unless the source has it.
    pub fn or_insert(&mut self, key: &str, value: Value) {
        if self.get(key).is_none() {
            self.insert(key, Node::new(self.offset, value));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        match (self.search(key), &mut self.value) {
            (Ok(index), Value::Object(members)) => Some(members.remove(index).1),
            _ => None,
        }
    }

    /// Compact JSON with sorted keys, as Kubewarden hands it to a policy.
    pub fn json(&self) -> String {
        // Keys are strings and numbers are finite, so this cannot fail.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// [`Self::json`], less the members at `paths`.
    pub fn json_without(&self, paths: &[&[&str]]) -> String {
        serde_json::to_string(&Without { node: self, paths: paths.to_vec() }).unwrap_or_default()
    }
}

/// Saves a copy of the tree.
struct Without<'a> {
    node: &'a Node,
    paths: Vec<&'a [&'a str]>,
}

impl Serialize for Without<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.paths.is_empty() || self.node.members().is_empty() {
            return self.node.serialize(serializer);
        }
        serializer.collect_map(self.node.members().iter().filter_map(|(key, node)| {
            let paths = Vec::from_iter(self.paths.iter().filter_map(|path| path.strip_prefix(&[key.as_str()])));
            paths.iter().all(|below| !below.is_empty()).then_some((key, Without { node, paths }))
        }))
    }
}

/// Equal values, wherever they were written.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Number(number) => number.serialize(serializer),
            Value::String(text) => serializer.serialize_str(text),
            Value::Array(items) => serializer.collect_seq(items),
            Value::Object(members) => serializer.collect_map(members.iter().map(|(key, node)| (key, node))),
        }
    }
}
