//! Semantic versions.

use std::rc::Rc;

use semver::Version;

use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Stop, Val};

/// Unlike the standard, Kubernetes limits the numbers in a pre-release to 64 bits.
fn parse(text: &str) -> Option<Version> {
    let fits = |part: &str| part.parse::<u64>().is_ok() || !part.bytes().all(|b| b.is_ascii_digit());
    Version::parse(text).ok().filter(|version| version.pre.split_terminator('.').all(fits))
}

/// Also takes a leading `v`, leading zeros, and a missing minor or patch number.
fn parse_loosely(text: &str) -> Option<Version> {
    let without_zeros = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<String> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros).collect();
    parts.resize(3, "0".to_owned());
    parse(&parts.join("."))
}

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    let parsed = match (function, args) {
        (Major, [Val::Semver(version)]) => return Ok(Val::Int(version.major as i64)),
        (Minor, [Val::Semver(version)]) => return Ok(Val::Int(version.minor as i64)),
        (Patch, [Val::Semver(version)]) => return Ok(Val::Int(version.patch as i64)),
        (_, [Val::Text(text), Val::Bool(true)]) => parse_loosely(text),
        (_, [Val::Text(text), ..]) => parse(text),
        _ => return Err(Stop::Error),
    };
    if function == IsSemver {
        Ok(Val::Bool(parsed.is_some()))
    } else {
        parsed.map(Rc::new).map(Val::Semver).ok_or(Stop::Error)
    }
}
