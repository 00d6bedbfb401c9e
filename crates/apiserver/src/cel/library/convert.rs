//! Conversions between types, and optional values.

use super::calendar::{checked_timestamp, format_timestamp};
use crate::cel::compare::as_double;
use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Map, Stop, Val};
use crate::format::time::{SECOND, parse_go_duration, parse_timestamp};

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    match (function, args) {
        (OptionalNone, []) => Val::optional(None),
        (OptionalOf, [value]) => Val::optional(Some(value.clone())),
        (OptionalOfNonZero, [value]) => Val::optional((!is_zero(value)).then(|| value.clone())),
        (HasValue, [Val::Optional(inner)]) => Ok(Val::Bool(inner.is_some())),
        (ValueOf, [Val::Optional(Some(inner))]) => Ok(Val::clone(inner)),
        (_, [value]) => convert(function, value).ok_or(Stop::Error),
        _ => Err(Stop::Error),
    }
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Duration(0) => true,
        Val::Text(text) => text.is_empty(),
        Val::Bytes(bytes) => bytes.is_empty(),
        // The API server's own lists and maps are never zero.
        Val::List(list) => list.len() == 0 && list.node().is_none(),
        Val::Map(Map::Built { entries, .. }) => entries.is_empty(),
        _ => as_double(value) == Some(0.0),
    }
}

fn convert<'a>(function: Function, value: &Val<'a>) -> Option<Val<'a>> {
    Some(match (function, value) {
        (Dyn, _)
        | (ToBool, Val::Bool(_))
        | (ToInt, Val::Int(_))
        | (ToUint, Val::Uint(_))
        | (ToText, Val::Text(_))
        | (ToBytes, Val::Bytes(_))
        | (ToDuration, Val::Duration(_))
        | (ToTimestamp, Val::Timestamp(_)) => value.clone(),
        (TypeOf, _) => Val::Type(value.type_name()),
        (ToBool, Val::Text(text)) => Val::Bool(match &**text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => true,
            "0" | "f" | "F" | "false" | "False" | "FALSE" => false,
            _ => return None,
        }),
        (ToInt, &Val::Uint(value)) => Val::Int(value.try_into().ok()?),
        (ToInt, &Val::Double(value)) if value.abs() < i64::MAX as f64 => Val::Int(value as i64),
        (ToInt, Val::Text(text)) => Val::Int(text.parse().ok()?),
        (ToInt, &Val::Duration(value)) => Val::Int(value),
        (ToInt, Val::Timestamp(at)) => Val::Int(at.time.div_euclid(SECOND.into()) as i64),
        (ToUint, &Val::Int(value)) => Val::Uint(value.try_into().ok()?),
        (ToUint, &Val::Double(value)) if (0.0..u64::MAX as f64).contains(&value) => Val::Uint(value as u64),
        (ToUint, Val::Text(text)) if !text.starts_with('+') => Val::Uint(text.parse().ok()?),
        // Go refuses a number too large for a double, where Rust gives infinity.
        (ToDouble, Val::Text(text)) => Val::Double(
            text.parse().ok().filter(|n: &f64| n.is_finite() || !text.contains(|c: char| c.is_ascii_digit()))?,
        ),
        (ToDouble, _) => Val::Double(as_double(value)?),
        (ToText, _) => Val::text(&to_text(value)?),
        (ToBytes, Val::Text(text)) => Val::Bytes(text.as_bytes().into()),
        (ToDuration, Val::Text(text)) => Val::Duration(parse_go_duration(text)?),
        (ToTimestamp, Val::Text(text)) => {
            parse_timestamp(text).and_then(|(time, zone)| checked_timestamp(time, zone))?
        }
        (ToTimestamp, &Val::Int(seconds)) => checked_timestamp(i128::from(seconds) * i128::from(SECOND), 0)?,
        _ => return None,
    })
}

pub(super) fn to_text(value: &Val) -> Option<String> {
    Some(match value {
        Val::Text(text) => text.to_string(),
        Val::Bool(value) => value.to_string(),
        Val::Int(value) => value.to_string(),
        Val::Uint(value) => value.to_string(),
        Val::Double(value) => format_double(*value),
        Val::Bytes(bytes) => str::from_utf8(bytes).ok()?.to_owned(),
        Val::Duration(value) => format!("{}s", (value / SECOND) as f64 + (value % SECOND) as f64 / SECOND as f64),
        Val::Timestamp(at) => format_timestamp(at),
        Val::Ip(address) => address.to_string(),
        Val::Cidr(cidr) => format!("{}/{}", cidr.address, cidr.length),
        _ => return None,
    })
}

/// Go's `%g`.
fn format_double(value: f64) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        None if value.is_infinite() => if value > 0.0 { "+Inf" } else { "-Inf" }.to_owned(),
        _ => value.to_string(),
    }
}
