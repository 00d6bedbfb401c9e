//! The meaning of a YAML scalar to kubectl, which follows neither YAML 1.1 nor 1.2 exactly.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use granit_parser::{ScalarStyle, Tag};

use crate::node::Value;

pub(super) fn resolve(text: String, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let Some(tag) = tag else {
        let typed = if matches!(style, ScalarStyle::Plain { .. }) { plain(&text)? } else { None };
        return Ok(typed.unwrap_or(Value::String(text)));
    };
    if tag.suffix_in_namespace("tag:yaml.org,2002:").is_some_and(|name| name == "binary") {
        let bytes = STANDARD.decode(text.replace(['\n', '\r'], "")).map_err(|_| "`!!binary` needs base64")?;
        return Ok(Value::String(String::from_utf8_lossy(&bytes).into_owned()));
    }
    let Some(name @ ("null" | "bool" | "int" | "float")) = tag.core_suffix() else {
        return Ok(Value::String(text));
    };
    match (name, plain(&text)?) {
        ("null", Some(value @ Value::Null))
        | ("bool", Some(value @ Value::Bool(_)))
        | ("int" | "float", Some(value @ Value::Number(_))) => Ok(value),
        _ => Err(format!("`{text}` is not a `!!{name}`")),
    }
}

/// JSON keys are strings, so `on: 1` has the key `true`.
pub(super) fn key(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(value) => Ok(value.to_string()),
        Value::Number(number) => Ok(match number.as_f64() {
            Some(float) if number.is_f64() => (float as f32).to_string(),
            _ => number.to_string(),
        }),
        other => Err(format!("{} cannot be a key", other.type_name())),
    }
}

/// `None` for a string.
fn plain(text: &str) -> Result<Option<Value>, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::Bool(false))
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => return Err(format!("`{text}` has no JSON form; quote it if it is text")),
        _ if text.starts_with("._") => None,
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            number(&text.replace('_', ""))
        }
        _ => None,
    })
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(magnitude) if !digits.starts_with('+') => {
            let whole = if text.starts_with('-') { -i128::from(magnitude) } else { i128::from(magnitude) };
            i64::try_from(whole).map_or_else(|_| Value::float(whole as f64), |whole| Some(Value::Number(whole.into())))
        }
        // Rust also reads `inf` and `nan`, which `float` turns down, so they stay strings.
        _ => Value::float(text.parse().ok()?),
    }
}
