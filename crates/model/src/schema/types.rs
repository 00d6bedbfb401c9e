use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

/// A set of JSON types. Null is not one: `nullable` governs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const OBJECT: Self = Self(1);
    pub const ARRAY: Self = Self(2);
    pub const STRING: Self = Self(4);
    pub const INTEGER: Self = Self(8);
    /// Numbers that are not whole.
    pub const FRACTION: Self = Self(16);
    pub const NUMBER: Self = Self(8 | 16);
    pub const BOOLEAN: Self = Self(32);
    pub const ALL: Self = Self(63);

    pub fn of(value: &Value) -> Self {
        /// Up to here a float holds every integer, and the API server takes 1.0 for 1.
        const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;
        let is_whole = |number: f64| number.fract() == 0.0 && number.abs() <= LARGEST_EXACT;
        match value {
            Value::Null => Self::NONE,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_i64() || number.as_f64().is_some_and(is_whole) => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn overlaps(self, other: Self) -> bool {
        !(self & other).is_empty()
    }
}

impl From<Type> for Types {
    fn from(declared: Type) -> Self {
        match declared {
            Type::Object => Self::OBJECT,
            Type::Array => Self::ARRAY,
            Type::String => Self::STRING,
            Type::Integer => Self::INTEGER,
            Type::Number => Self::NUMBER,
            Type::Boolean => Self::BOOLEAN,
        }
    }
}

impl BitOr for Types {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Types {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match *self {
            Self::OBJECT => "object",
            Self::ARRAY => "array",
            Self::STRING => "string",
            Self::INTEGER => "integer",
            Self::NUMBER | Self::FRACTION => "number",
            Self::BOOLEAN => "boolean",
            other if other == Self::INTEGER | Self::STRING => "int-or-string",
            _ => "any type",
        })
    }
}
