//! Semantic versions.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::budget::{Budget, Undecided};
use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Stop, Val};

pub(in crate::cel) struct Semver {
    release: [u64; 3],
    pre_release: Vec<Identifier>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b == b'-' || b.is_ascii_alphanumeric())
}

impl Semver {
    fn parse(text: &str) -> Option<Self> {
        let (version, build) = text.split_once('+').unwrap_or((text, "none"));
        let (release, pre_release) =
            version.split_once('-').map_or((version, None), |(release, pre)| (release, Some(pre)));
        let identifier = |part: &str| match part.bytes().all(|b| b.is_ascii_digit()) {
            true => number(part).map(Identifier::Number),
            false => is_word(part).then(|| Identifier::Word(part.to_owned())),
        };
        build.split('.').all(is_word).then_some(Self {
            release: release.split('.').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()?,
            pre_release: pre_release
                .iter()
                .flat_map(|parts| parts.split('.'))
                .map(identifier)
                .collect::<Option<_>>()?,
        })
    }

    /// Also takes a leading `v`, leading zeros, and a missing minor or patch number.
    fn parse_loosely(text: &str) -> Option<Self> {
        let without_zeros = |part: &str| match part.trim_start_matches('0') {
            _ if part.len() <= 1 => part.to_owned(),
            rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
            rest => format!("0{rest}"),
        };
        let mut parts: Vec<String> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros).collect();
        parts.resize(3, "0".to_owned());
        Self::parse(&parts.join("."))
    }

    pub(in crate::cel) fn precedence(&self, other: &Self, budget: &Budget) -> Result<Ordering, Undecided> {
        let cost = |part: &Identifier| if let Identifier::Word(word) = part { 1 + word.len() as u64 / 32 } else { 1 };
        budget.spend(self.pre_release.iter().map(cost).sum())?;
        let [a, b] = [self, other].map(|v| (v.release, v.pre_release.is_empty(), &v.pre_release));
        Ok(a.cmp(&b))
    }
}

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    let parsed = match (function, args) {
        (Major, [Val::Semver(version)]) => return Ok(Val::Int(version.release[0] as i64)),
        (Minor, [Val::Semver(version)]) => return Ok(Val::Int(version.release[1] as i64)),
        (Patch, [Val::Semver(version)]) => return Ok(Val::Int(version.release[2] as i64)),
        (_, [Val::Text(text), Val::Bool(true)]) => Semver::parse_loosely(text),
        (_, [Val::Text(text), ..]) => Semver::parse(text),
        _ => return Err(Stop::Error),
    };
    if function == IsSemver {
        Ok(Val::Bool(parsed.is_some()))
    } else {
        parsed.map(Rc::new).map(Val::Semver).ok_or(Stop::Error)
    }
}
