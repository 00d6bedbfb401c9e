//! String functions. Positions count characters.

use crd_guard_model::budget::Budget;

use super::convert::to_text;
use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, List, Stop, Val, unsupported};
use crate::pattern::Patterns;

pub(super) fn call<'a>(function: Function, args: &[Val<'a>], patterns: &Patterns, budget: &Budget) -> Eval<'a> {
    budget.spend(2 + args.iter().take(if function == Matches { 1 } else { 3 }).map(length).sum::<u64>() / 4)?;
    let (text, rest) = match args {
        [Val::Text(text), rest @ ..] => (&**text, rest),
        [Val::List(list)] => return join(list, "", budget),
        [Val::List(list), Val::Text(separator)] => return join(list, separator, budget),
        _ => return Err(Stop::Error),
    };
    Ok(match (function, rest) {
        (Contains, [Val::Text(part)]) => Val::Bool(text.contains(&**part)),
        (StartsWith, [Val::Text(part)]) => Val::Bool(text.starts_with(&**part)),
        (EndsWith, [Val::Text(part)]) => Val::Bool(text.ends_with(&**part)),
        (Matches, [Val::Text(pattern)]) => Val::Bool(patterns.is_match(pattern, text, budget)?),
        (Find, [Val::Text(pattern)]) => Val::text(patterns.find(pattern, text, 1, budget)?.first().unwrap_or(&"")),
        (FindAll, [Val::Text(pattern), rest @ ..]) => Val::texts(patterns.find(pattern, text, limit(rest), budget)?)?,
        (CharAt, [Val::Int(index)]) => Val::text(&split_at(text, *index)?.1.chars().take(1).collect::<String>()),
        (IndexOf | LastIndexOf, [Val::Text(part)]) => index_of(function, text, part, None)?,
        (IndexOf | LastIndexOf, [Val::Text(part), Val::Int(from)]) => index_of(function, text, part, Some(*from))?,
        (LowerAscii, []) => Val::text(&text.to_ascii_lowercase()),
        (UpperAscii, []) => Val::text(&text.to_ascii_uppercase()),
        (Trim, []) => Val::text(text.trim()),
        (Substring, [Val::Int(start)]) => Val::text(split_at(text, *start)?.1),
        (Substring, [Val::Int(start), Val::Int(end)]) => Val::text(split_at(split_at(text, *end)?.0, *start)?.1),
        (Replace, [Val::Text(old), Val::Text(new), rest @ ..]) => {
            budget.spend(text.matches(&**old).take(limit(rest)).count() as u64 * (3 + new.len() as u64 / 4))?;
            Val::text(&text.replacen(&**old, new, limit(rest)))
        }
        (Split, [Val::Text(separator), rest @ ..]) => {
            budget.spend(4 * text.matches(&**separator).count() as u64)?;
            Val::texts(split(text, separator, limit(rest)))?
        }
        (Quote, []) => Val::text(&quote(text)),
        (Interpolate, [Val::List(values)]) => interpolate(text, values, budget)?,
        _ => return Err(Stop::Error),
    })
}

/// An optional last argument. A negative one sets no limit.
fn limit(rest: &[Val]) -> usize {
    if let [Val::Int(limit)] = rest { usize::try_from(*limit).unwrap_or(usize::MAX) } else { usize::MAX }
}

fn split_at(text: &str, position: i64) -> Result<(&str, &str), Stop> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    usize::try_from(position).ok().and_then(|n| text.split_at_checked(offsets.nth(n)?)).ok_or(Stop::Error)
}

fn index_of(function: Function, text: &str, part: &str, from: Option<i64>) -> Eval<'static> {
    let length = text.chars().count() as i64;
    let offset = match from {
        None if function == IndexOf => text.find(part),
        None => text.rfind(part),
        Some(..0) => return Err(Stop::Error),
        Some(from) if part.is_empty() => return Ok(Val::Int(from.min(length))),
        Some(from) if from >= length => None,
        Some(from) => {
            let (before, after) = split_at(text, from)?;
            if function == IndexOf {
                after.find(part).map(|offset| before.len() + offset)
            } else {
                text.get(..text.floor_char_boundary(before.len() + part.len())).and_then(|head| head.rfind(part))
            }
        }
    };
    Ok(offset.and_then(|offset| text.get(..offset)).map_or(Val::Int(-1), |head| Val::count(head.chars().count())))
}

/// Go's `SplitN`, where an empty separator splits between characters.
fn split<'t>(text: &'t str, separator: &str, limit: usize) -> Vec<&'t str> {
    if !separator.is_empty() {
        return text.splitn(limit, separator).collect();
    }
    let starts = text.char_indices().take(limit).enumerate();
    let end = |count, start, c: char| if count + 1 == limit { text.len() } else { start + c.len_utf8() };
    starts.filter_map(|(count, (start, c))| text.get(start..end(count, start, c))).collect()
}

fn join(list: &List, separator: &str, budget: &Budget) -> Eval<'static> {
    let mut parts = Vec::new();
    let items = list.items(budget)?;
    for item in &items {
        let Val::Text(text) = item else { return Err(Stop::Error) };
        budget.spend((text.len() + separator.len()) as u64 / 4)?;
        parts.push(&**text);
    }
    Ok(Val::text(&parts.join(separator)))
}

fn quote(text: &str) -> String {
    let escapes = || "\\\"\x07\x08\x0c\n\r\t\x0b".chars().zip("\\\"abfnrtv".chars());
    let escaped = text.chars().flat_map(|c| match escapes().find(|&(raw, _)| raw == c) {
        Some((_, letter)) => [Some('\\'), Some(letter)],
        None => [Some(c), None],
    });
    format!("\"{}\"", escaped.flatten().collect::<String>())
}

/// `format` is for messages, which are never evaluated here, so only the plainest use is covered.
fn interpolate(template: &str, values: &List, budget: &Budget) -> Eval<'static> {
    let (mut text, mut rest, mut used) = (String::new(), template.chars(), 0);
    while let Some(c) = rest.next() {
        let verb = if c == '%' { rest.next() } else { Some('%') };
        if verb == Some('%') {
            text.push(c);
            continue;
        }
        let value = values.get(used, budget)?;
        budget.spend(4 + length(&value) / 4)?;
        match (verb, &value) {
            (Some('s'), Val::Text(_) | Val::Bool(_)) | (Some('s' | 'd'), Val::Int(_) | Val::Uint(_)) => {
                text.extend(to_text(&value))
            }
            _ => return Err(unsupported("a `format` call beyond strings and integers")),
        }
        used += 1;
    }
    Ok(Val::text(&text))
}

pub(super) fn length(value: &Val) -> u64 {
    match value {
        Val::Text(text) => text.len() as u64,
        Val::Bytes(bytes) => bytes.len() as u64,
        Val::Url(url) => 4 * url.len() as u64,
        _ => 0,
    }
}
