//! CEL values. Stored lists and objects are borrowed, and typed by their schema only as a rule reads them.

use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::schema::Node;
use serde_json::Value;

use super::expr::Constant;
use super::typing::Kind;
use crate::format::url::Url;
use crate::format::{base64, time};

/// Comparing and dropping a value recurse.
const MAX_NESTING: u8 = 64;

/// Why an expression has no value.
#[derive(Debug)]
pub enum Stop {
    /// What the API server reports as an evaluation error. `&&`, `||`, `all` and `exists` can absorb it.
    Error,
    Undecided(Undecided),
}

impl From<Undecided> for Stop {
    fn from(reason: Undecided) -> Self {
        Stop::Undecided(reason)
    }
}

pub fn unsupported(what: &str) -> Stop {
    Stop::Undecided(Undecided::Unsupported(format!("a CEL rule with {what}")))
}

pub type Eval<'a> = Result<Val<'a>, Stop>;

#[derive(Clone)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text<'a>),
    Bytes(Rc<[u8]>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Rc<Timestamp>),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    Url(Rc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Quantity(Rc<Quantity>),
    Semver(Rc<semver::Version>),
    Format(&'static str),
    Untyped(&'a Value),
}

/// Nanoseconds since 1970, and the offset of the zone that it was written in.
pub struct Timestamp {
    pub time: i128,
    pub offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Cidr {
    pub address: IpAddr,
    pub length: u8,
}

#[derive(Clone, Copy)]
pub struct Quantity {
    pub nanos: i128,
    /// Kubernetes goes by the spelling: `1k` is an integer to it, but `1000m`, `1.0` and `1.5Gi` are not.
    pub whole: bool,
}

#[derive(Clone)]
pub enum Text<'a> {
    Stored(&'a str),
    Built(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Stored(text) => text,
            Text::Built(text) => text,
        }
    }
}

#[derive(Clone)]
pub enum List<'a> {
    Stored(&'a [Value], &'a Node<'a>),
    /// A concatenation keeps the schema of its left side, whose list type decides equality.
    Built {
        items: Rc<Vec<Val<'a>>>,
        node: Option<&'a Node<'a>>,
        nesting: u8,
    },
}

#[derive(Clone)]
pub enum Map<'a> {
    Stored { fields: &'a serde_json::Map<String, Value>, node: &'a Node<'a>, resource_root: bool },
    Built { entries: Rc<Vec<(Val<'a>, Val<'a>)>>, nesting: u8 },
}

impl<'a> Val<'a> {
    pub fn stored(value: &'a Value, node: &'a Node<'a>, resource_root: bool) -> Eval<'a> {
        let typed = match (Kind::of(node), value) {
            (_, Value::Null) => node.nullable.then_some(Val::Null),
            (Kind::Object | Kind::Map, Value::Object(fields)) => {
                Some(Val::Map(Map::Stored { fields, node, resource_root }))
            }
            (Kind::List, Value::Array(items)) => Some(Val::List(List::Stored(items, node))),
            (Kind::Text | Kind::IntOrText, Value::String(text)) => Some(Val::Text(Text::Stored(text))),
            (Kind::Bytes, Value::String(text)) => base64::decode_for_cel(text).map(|bytes| Val::Bytes(bytes.into())),
            (Kind::Duration, Value::String(text)) => time::parse_duration(text).map(Val::Duration),
            (Kind::Date, Value::String(text)) => time::parse_date(text).map(|time| Val::timestamp(time, 0)),
            (Kind::DateTime, Value::String(text)) => {
                time::parse_timestamp(text).map(|(time, offset)| Val::timestamp(time, offset))
            }
            // Storage writes 1.0 as 1.
            (Kind::Int | Kind::IntOrText, Value::Number(number)) => {
                let whole = || number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < i64::MAX as f64);
                number.as_i64().or_else(|| Some(whole()? as i64)).map(Val::Int)
            }
            (Kind::Double, Value::Number(number)) => number.as_f64().map(Val::Double),
            (Kind::Bool, Value::Bool(value)) => Some(Val::Bool(*value)),
            (Kind::Untyped, _) => Some(Val::Untyped(value)),
            _ => None,
        };
        typed.ok_or(Stop::Error)
    }

    /// The value as JSON has it, with no schema to say what is a duration, a set or an escaped name.
    pub(super) fn untyped(value: &'a Value, budget: &Budget) -> Eval<'a> {
        budget.spend(4)?;
        let untyped = |value| Self::untyped(value, budget);
        match value {
            Value::Null => Ok(Val::Null),
            Value::Bool(flag) => Ok(Val::Bool(*flag)),
            Value::Number(number) => {
                number.as_i64().map(Val::Int).or(number.as_f64().map(Val::Double)).ok_or(Stop::Error)
            }
            Value::String(text) => Ok(Val::Text(Text::Stored(text))),
            Value::Array(items) => Self::list(items.iter().map(untyped).collect::<Result<_, _>>()?),
            Value::Object(fields) => {
                let entries = fields.iter().map(|(name, field)| Ok((Val::Text(Text::Stored(name)), untyped(field)?)));
                Self::map(entries.collect::<Result<_, Stop>>()?)
            }
        }
    }

    pub fn text(text: &str) -> Self {
        Val::Text(Text::Built(text.into()))
    }

    pub fn count(count: usize) -> Self {
        Val::Int(count as i64)
    }

    pub fn timestamp(time: i128, offset: i64) -> Self {
        Val::Timestamp(Rc::new(Timestamp { time, offset }))
    }

    pub fn optional(value: Option<Self>) -> Eval<'a> {
        enclosing(&value)?;
        Ok(Val::Optional(value.map(Rc::new)))
    }

    pub fn list(items: Vec<Self>) -> Eval<'a> {
        Self::list_like(None, items)
    }

    pub fn list_like(node: Option<&'a Node<'a>>, items: Vec<Self>) -> Eval<'a> {
        Ok(Val::List(List::Built { nesting: enclosing(&items)?, items: items.into(), node }))
    }

    pub fn texts<'t>(texts: impl IntoIterator<Item = &'t str>) -> Eval<'a> {
        Self::list(texts.into_iter().map(Val::text).collect())
    }

    pub fn map(entries: Vec<(Self, Self)>) -> Eval<'a> {
        let nesting = enclosing(entries.iter().flat_map(|(key, value)| [key, value]))?;
        Ok(Val::Map(Map::Built { entries: entries.into(), nesting }))
    }

    fn nesting(&self) -> u8 {
        match self {
            Val::List(List::Built { nesting, .. }) | Val::Map(Map::Built { nesting, .. }) => *nesting,
            Val::Optional(Some(inner)) => 1 + inner.nesting(),
            _ => 0,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::Text(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::Duration(_) => "google.protobuf.Duration",
            Val::Timestamp(_) => "google.protobuf.Timestamp",
            Val::List(_) => "list",
            Val::Map(_) => "map",
            Val::Optional(_) => "optional_type",
            Val::Type(_) => "type",
            Val::Url(_) => "kubernetes.URL",
            Val::Ip(_) => "net.IP",
            Val::Cidr(_) => "net.CIDR",
            Val::Quantity(_) => "kubernetes.Quantity",
            Val::Semver(_) => "kubernetes.Semver",
            Val::Format(_) => "kubernetes.NamedFormat",
            Val::Untyped(_) => "unknown",
        }
    }

    pub fn to_constant(&self) -> Option<Constant> {
        Some(match self {
            Val::Null => Constant::Null,
            Val::Bool(value) => Constant::Bool(*value),
            Val::Int(value) => Constant::Int(*value),
            Val::Uint(value) => Constant::Uint(*value),
            Val::Double(value) => Constant::Double(value.to_bits()),
            Val::Text(text) => Constant::Text(Rc::from(&**text)),
            Val::Bytes(bytes) => Constant::Bytes(Rc::clone(bytes)),
            Val::Duration(value) => Constant::Duration(*value),
            Val::Type(name) => Constant::Type(name),
            _ => return None,
        })
    }
}

/// The nesting of a container that holds these values.
fn enclosing<'v, 'a: 'v>(values: impl IntoIterator<Item = &'v Val<'a>>) -> Result<u8, Stop> {
    let nesting = 1 + values.into_iter().map(Val::nesting).max().unwrap_or(0);
    if nesting > MAX_NESTING { Err(unsupported("a too deeply nested value")) } else { Ok(nesting) }
}

impl From<&Constant> for Val<'_> {
    fn from(constant: &Constant) -> Self {
        match constant {
            Constant::Null => Val::Null,
            Constant::Bool(value) => Val::Bool(*value),
            Constant::Int(value) => Val::Int(*value),
            Constant::Uint(value) => Val::Uint(*value),
            Constant::Double(bits) => Val::Double(f64::from_bits(*bits)),
            Constant::Text(text) => Val::Text(Text::Built(Rc::clone(text))),
            Constant::Bytes(bytes) => Val::Bytes(Rc::clone(bytes)),
            Constant::Duration(value) => Val::Duration(*value),
            Constant::Type(name) => Val::Type(name),
        }
    }
}

/// Reads a stored value, paying for the strings that have to be parsed.
pub(super) fn read<'a>(value: &'a Value, node: &'a Node<'a>, budget: &Budget) -> Eval<'a> {
    let parsed = value.as_str().filter(|_| node.keywords().format.is_some());
    budget.spend(1 + parsed.map_or(0, |text| 4 + text.len() as u64 / 2))?;
    Val::stored(value, node, false)
}

impl<'a> List<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            List::Stored(items, _) => items.len(),
            List::Built { items, .. } => items.len(),
        }
    }

    pub(super) fn node(&self) -> Option<&'a Node<'a>> {
        match *self {
            List::Stored(_, node) => Some(node),
            List::Built { node, .. } => node,
        }
    }

    pub(super) fn get(&self, index: usize, budget: &Budget) -> Eval<'a> {
        match self {
            List::Stored(items, node) => {
                let (item, node) = items.get(index).zip(node.items.as_deref()).ok_or(Stop::Error)?;
                read(item, node, budget)
            }
            List::Built { items, .. } => {
                budget.spend(1)?;
                items.get(index).cloned().ok_or(Stop::Error)
            }
        }
    }

    pub(super) fn items(&self, budget: &Budget) -> Result<Vec<Val<'a>>, Stop> {
        budget.spend(2 + self.len() as u64)?;
        (0..self.len()).map(|index| self.get(index, budget)).collect()
    }
}

impl<'a> Map<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            Map::Stored { fields, .. } => fields.len(),
            Map::Built { entries, .. } => entries.len(),
        }
    }

    /// Objects have escaped names, and count a null as absent. Maps do neither.
    pub(super) fn is_object(&self) -> bool {
        matches!(self, Map::Stored { node, .. } if Kind::of(node) == Kind::Object)
    }

    pub(super) fn keys(&self, budget: &Budget) -> Result<Vec<Val<'a>>, Stop> {
        budget.spend(2 + self.len() as u64)?;
        Ok(match self {
            Map::Stored { fields, .. } => fields.keys().map(|key| Val::Text(Text::Stored(key))).collect(),
            Map::Built { entries, .. } => entries.iter().map(|(key, _)| key.clone()).collect(),
        })
    }
}
