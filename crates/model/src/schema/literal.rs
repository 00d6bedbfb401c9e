//! JSON values inside a schema. They stay as text until needed, since equal text settles most comparisons.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::OnceLock;

use serde_json::Value;

use super::types::Types;
use crate::budget::Undecided;

#[derive(Debug)]
pub struct Literal<'a> {
    text: &'a str,
    parsed: OnceLock<Option<Value>>,
}

impl<'a> Literal<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, parsed: OnceLock::new() }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn value(&self) -> Result<&Value, Undecided> {
        let parsed = self.parsed.get_or_init(|| serde_json::from_str(self.text).ok());
        parsed.as_ref().ok_or_else(|| Undecided::Unsupported("a value in the schema is too deep or too large".into()))
    }
}

impl PartialEq for Literal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text || matches!((self.value(), other.value()), (Ok(a), Ok(b)) if same_value(a, b))
    }
}

/// The values of an `enum`.
#[derive(Debug)]
pub struct Choices<'a> {
    list: Literal<'a>,
    index: OnceLock<HashSet<String>>,
}

impl<'a> Choices<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { list: Literal::new(text), index: OnceLock::new() }
    }

    pub fn text(&self) -> &'a str {
        self.list.text()
    }

    pub fn values(&self) -> Result<&[Value], Undecided> {
        Ok(self.list.value()?.as_array().map_or(&[], Vec::as_slice))
    }

    pub fn contains(&self, value: &Value) -> Result<bool, Undecided> {
        const WORTH_AN_INDEX: usize = 16;
        let values = self.values()?;
        if values.len() < WORTH_AN_INDEX {
            return Ok(values.iter().any(|choice| same_value(choice, value)));
        }
        Ok(self.index.get_or_init(|| values.iter().map(canonical).collect()).contains(&canonical(value)))
    }

    fn includes(&self, other: &Self) -> bool {
        other.values().is_ok_and(|values| values.iter().all(|value| self.contains(value) == Ok(true)))
    }
}

impl PartialEq for Choices<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text() || (self.includes(other) && other.includes(self))
    }
}

/// Equality in which 1.0 is 1.
pub fn same_value(a: &Value, b: &Value) -> bool {
    a == b || (!a.is_string() && respelt(a) == respelt(b))
}

/// A text that two values share exactly when they are the [`same_value`].
pub fn canonical(value: &Value) -> String {
    respelt(value).to_string()
}

fn respelt(value: &Value) -> Cow<'_, Value> {
    Cow::Owned(match value {
        Value::Number(number) if number.is_f64() && Types::of(value) == Types::INTEGER => {
            Value::from(number.as_f64().unwrap_or_default() as i64)
        }
        Value::Array(items) => items.iter().map(|item| respelt(item).into_owned()).collect(),
        Value::Object(fields) => {
            let mut sorted: Vec<_> = fields.iter().collect();
            sorted.sort_by_key(|(name, _)| *name);
            sorted.into_iter().map(|(name, field)| (name.clone(), respelt(field).into_owned())).collect()
        }
        _ => return Cow::Borrowed(value),
    })
}
