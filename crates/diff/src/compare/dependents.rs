//! The CEL rules around a field that can notice a change to it. A changed rule has a finding of its own.

use crd_guard_apiserver::cel::typing::Kind;
use crd_guard_apiserver::cel::{hints, is_transition};
use crd_guard_apiserver::context::Context;
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::path::{Path, Segment};
use crd_guard_model::schema::{CelRule, ListType, Node, Place};

use crate::edit::DependentRules;

type Found = Result<Option<DependentRules>, Undecided>;

/// Whether a rule can give another answer on the same stored value.
pub fn is_retyped(was: &Node, now: &Node) -> bool {
    match (Kind::of(was), Kind::of(now)) {
        (Kind::Untyped, _) | (Kind::Int | Kind::Text, Kind::IntOrText) => false,
        // Sets and map lists are equal whatever their order.
        (Kind::List, Kind::List) => was.list_type != ListType::Atomic && was.list_type != now.list_type,
        (before, after) => before != after,
    }
}

/// The unchanged rules above the field that name it.
pub fn naming(roots: [Place; 2], path: &Path, budget: &Budget) -> Found {
    let is_field = matches!(path.segments().last(), Some(Segment::Field(_)));
    around(roots, path, budget, |rule, is_kept, below| is_field && is_kept && names_last(rule, below) == Some(true))
}

/// The unchanged rules at or above `path` that read the value there.
pub fn reading(roots: [Place; 2], path: &Path, budget: &Budget) -> Found {
    let is_immutability = |rule: &CelRule| {
        matches!(String::from_iter(rule.rule.split_whitespace()).as_str(), "self==oldSelf" | "oldSelf==self")
    };
    around(roots, path, budget, |rule, is_kept, below| {
        is_kept && names_last(rule, below).unwrap_or(!is_immutability(rule))
    })
}

/// The transition rules of the second schema that notice a field at `path` which `self` has and `oldSelf` lacks.
pub fn comparing_with_old(roots: [Place; 2], path: &Path, context: &Context) -> Found {
    around(roots, path, &context.budget, |rule, _, below| {
        let names = Vec::from_iter(below.iter().filter_map(field_name));
        let compares_a_parent = || {
            let read = hints(rule, context).fields;
            let is_read_whole =
                |field: &Vec<String>| !read.iter().any(|other| other.len() > field.len() && other.starts_with(field));
            let is_parent = |field: &Vec<String>| field.iter().zip(&names).all(|(own, name)| own == name);
            read.is_empty() || read.iter().any(|field| is_parent(field) && is_read_whole(field))
        };
        !names.is_empty()
            && is_transition(rule, context) == Ok(true)
            && (names_last(rule, below) == Some(true) || compares_a_parent())
    })
}

fn field_name(segment: &Segment) -> Option<&str> {
    if let Segment::Field(name) = segment { Some(name) } else { None }
}

/// Whether the rule names the last field of `below`. None if there is no field.
fn names_last(rule: &CelRule, below: &[Segment]) -> Option<bool> {
    // CEL escapes the other characters.
    let words = |text| str::split(text, |letter: char| !letter.is_ascii_alphanumeric());
    let stem = words(below.iter().rev().find_map(field_name)?).next();
    Some(words(&rule.rule).any(|word| Some(word) == stem))
}

/// The new rules from the root down to `path` that `picks`, given whether each is unchanged, and the rest of the path.
fn around(
    [old, new]: [Place; 2],
    path: &Path,
    budget: &Budget,
    picks: impl Fn(&CelRule, bool, &[Segment]) -> bool,
) -> Found {
    let (mut old, mut new, mut below) = (Some(old), Some(new), path.segments());
    let mut found: Option<DependentRules> = None;
    while let Some(place) = new {
        let earlier = old.map_or(&[][..], |old| &old.node.keywords().rules);
        for rule in &place.node.keywords().rules {
            budget.spend(1 + rule.rule.len() as u64 / 8 + earlier.len() as u64 / 4)?;
            if picks(rule, earlier.contains(rule), below) {
                let depth = path.segments().len() - below.len();
                found.get_or_insert(DependentRules { depth, rules: Vec::new() }).rules.push(rule.rule.to_string());
            }
        }
        let Some((segment, rest)) = below.split_first() else { break };
        (old, new, below) = (old.and_then(|old| old.enter(segment)), place.enter(segment), rest);
    }
    Ok(found)
}
