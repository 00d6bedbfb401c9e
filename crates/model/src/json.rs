//! Reading JSON as Go does, and reporting a failure without quoting the input.

use serde::{Deserialize, Deserializer};

use crate::quote;

/// Names the key and what it should hold. It never repeats a value, which may be someone's data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

impl ParseError {
    pub fn new(error: &serde_json::Error, json: &str) -> Self {
        let full = error.to_string();
        let reason = full.rsplit_once(" at line ").map_or(full.as_str(), |(reason, _)| reason);
        Self(match (expectation(reason), key_before(json, error.line(), error.column())) {
            _ if !error.is_data() => format!("not valid JSON: {full}"),
            (Some(expected), Some(key)) => format!("`{}` should be {expected}", quote::brief(key, 64)),
            (Some(expected), None) => format!("expected {expected}"),
            (None, _) => quote::brief(reason, 128),
        })
    }
}

/// What serde's complaint says was expected, in the words of someone who writes YAML.
pub fn expectation(complaint: &str) -> Option<&str> {
    Some(match complaint.rsplit_once(", expected ")?.1 {
        "a sequence" => "a list",
        "f64" => "a number",
        "string or map" => "a string",
        expected if expected.starts_with("struct ") => "a map",
        expected => expected,
    })
}

fn key_before(json: &str, line: usize, column: usize) -> Option<&str> {
    let line = json.lines().nth(line.checked_sub(1)?)?;
    let (before, _) = line.get(..line.floor_char_boundary(column))?.rsplit_once("\":")?;
    let key = before.rsplit_once('"')?.1;
    key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./".contains(letter)).then_some(key)
}

/// Go reads null as the zero value, and the mutating phase does send nulls.
pub fn or_default<'a, T: Deserialize<'a> + Default, D: Deserializer<'a>>(reader: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(reader)?.unwrap_or_default())
}
