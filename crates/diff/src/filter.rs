//! Reads only the parts of an object that matter. Skipping text is many times faster than building it.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::{Segment, Step};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Steps to build, copy and free one JSON value.
const VALUE_STEPS: u64 = 10;

#[derive(Clone, Default)]
pub struct FieldFilter {
    is_whole: bool,
    fields: BTreeMap<String, FieldFilter>,
    items: Option<Box<FieldFilter>>,
}

impl FieldFilter {
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn is_empty(&self) -> bool {
        !self.is_whole && self.fields.is_empty()
    }

    /// Whether the value at `steps` is read with all that is in it.
    pub fn covers(&self, steps: &[Step]) -> bool {
        let Some((step, rest)) = steps.split_first().filter(|_| !self.is_whole) else { return self.is_whole };
        let part = if let Step::Field(name) = step { self.fields.get(name) } else { self.items.as_deref() };
        part.is_some_and(|part| part.covers(rest))
    }

    pub fn include_fields(&mut self, names: &[&str]) {
        self.include(&Vec::from_iter(names.iter().map(|name| Segment::Field((*name).into()))));
    }

    pub fn include(&mut self, path: &[Segment]) {
        match path.split_first() {
            Some((Segment::Field(name), rest)) => self.fields.entry(name.clone()).or_default().include(rest),
            Some((Segment::Items, rest)) => self.items.get_or_insert_default().include(rest),
            Some((Segment::Values, _)) | None => self.is_whole = true,
        }
    }

    pub fn read(&self, json: &str, budget: &Budget) -> Result<Value, Undecided> {
        budget.spend(32 + json.len() as u64 / 8)?;
        let left = Cell::new(budget.left() / VALUE_STEPS);
        let allowed = left.get();
        let read = Reading { filter: self, left: &left }.deserialize(&mut serde_json::Deserializer::from_str(json));
        budget.spend((allowed - left.get()) * VALUE_STEPS)?;
        match read {
            Ok(object) if object.is_object() => Ok(object),
            Err(_) if left.get() == 0 => Err(Undecided::Budget),
            // The parser's own words could quote a stored value.
            _ => Err(Undecided::Unsupported("an object is nested too deeply, or is not a JSON object".into())),
        }
    }
}

#[derive(Clone, Copy)]
struct Reading<'r> {
    filter: &'r FieldFilter,
    /// How many more values the budget pays for.
    left: &'r Cell<u64>,
}

impl<'r> Reading<'r> {
    fn part(self, part: Option<&'r FieldFilter>) -> Option<Self> {
        if self.filter.is_whole { Some(self) } else { part.map(|filter| Self { filter, ..self }) }
    }
}

impl<'a> DeserializeSeed<'a> for Reading<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'a>>(self, reader: D) -> Result<Value, D::Error> {
        self.left.set(self.left.get().checked_sub(1).ok_or_else(|| serde::de::Error::custom(Undecided::Budget))?);
        reader.deserialize_any(self)
    }
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Visitor<'a> for Reading<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Value, M::Error> {
        let mut fields = Map::new();
        while let Some(Name(name)) = map.next_key()? {
            match self.part(self.filter.fields.get(name.as_ref())) {
                Some(part) => drop(fields.insert(name.into_owned(), map.next_value_seed(part)?)),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Value::Object(fields))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut list: S) -> Result<Value, S::Error> {
        let mut items = Vec::new();
        match self.part(self.filter.items.as_deref()) {
            Some(part) => {
                while let Some(item) = list.next_element_seed(part)? {
                    items.push(item);
                }
            }
            None => while list.next_element::<IgnoredAny>()?.is_some() {},
        }
        Ok(Value::Array(items))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }
}
