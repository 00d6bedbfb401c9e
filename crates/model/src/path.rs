//! A [`Path`] names a field in a schema; a [`Location`] names one value in an object.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::quote;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Field(String),
    /// Every item of a list.
    Items,
    /// Every value of a map.
    Values,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(String),
    Index(usize),
}

/// Where a walk stands. It lives on the stack, so a path costs nothing until something is found.
#[derive(Clone, Copy)]
pub enum Cursor<'t> {
    Root,
    Field(&'t Cursor<'t>, &'t str),
    Item(&'t Cursor<'t>, usize),
    Values(&'t Cursor<'t>),
}

impl Path {
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn is_under_status(&self) -> bool {
        matches!(self.0.first(), Some(Segment::Field(name)) if name == "status")
    }

    /// Whether one of the two lies at or below the other.
    pub fn overlaps(&self, other: &[Segment]) -> bool {
        self.0.iter().zip(other).all(|pair| match pair {
            (Segment::Values, Segment::Field(_)) | (Segment::Field(_), Segment::Values) => true,
            (own, other) => own == other,
        })
    }

    /// The steps by which `location` lies below this path, if it is at or below it.
    pub fn leads_to<'l>(&self, location: &'l Location) -> Option<&'l [Step]> {
        let (above, below) = location.0.split_at_checked(self.0.len())?;
        self.agrees_with(above).then_some(below)
    }

    /// Whether `location` lies above this path.
    pub fn passes_through(&self, location: &Location) -> bool {
        location.0.len() < self.0.len() && self.agrees_with(&location.0)
    }

    fn agrees_with(&self, steps: &[Step]) -> bool {
        // Paths mostly differ at their ends.
        self.0.iter().zip(steps).rev().all(|pair| match pair {
            (Segment::Field(expected), Step::Field(name)) => expected == name,
            (Segment::Values, Step::Field(_)) | (Segment::Items, Step::Index(_)) => true,
            _ => false,
        })
    }
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(Vec::from_iter(segments))
    }
}

impl FromIterator<Step> for Location {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(Vec::from_iter(steps))
    }
}

impl Step {
    pub fn of<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Field(name) => value.get(name),
            Self::Index(index) => value.get(index),
        }
    }

    /// The value that `steps` lead to.
    pub fn find<'v>(steps: &[Self], value: &'v Value) -> Option<&'v Value> {
        steps.iter().try_fold(value, |value, step| step.of(value))
    }
}

impl Location {
    pub fn is_under_status(&self) -> bool {
        matches!(self.0.first(), Some(Step::Field(name)) if name == "status")
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }
}

impl Cursor<'_> {
    fn collect<T>(&self, convert: impl Fn(&Self) -> Option<T>) -> Vec<T> {
        let upward = std::iter::successors(Some(self), |cursor| match cursor {
            Cursor::Root => None,
            Cursor::Field(parent, _) | Cursor::Item(parent, _) | Cursor::Values(parent) => Some(*parent),
        });
        let mut parts: Vec<T> = upward.filter_map(convert).collect();
        parts.reverse();
        parts
    }

    pub fn path(&self) -> Path {
        Path(self.collect(|cursor| match cursor {
            Cursor::Root => None,
            Cursor::Field(_, name) => Some(Segment::Field((*name).into())),
            Cursor::Item(..) => Some(Segment::Items),
            Cursor::Values(_) => Some(Segment::Values),
        }))
    }

    pub fn location(&self) -> Location {
        Location(self.collect(|cursor| match cursor {
            Cursor::Root | Cursor::Values(_) => None,
            Cursor::Field(_, name) => Some(Step::Field((*name).into())),
            Cursor::Item(_, index) => Some(Step::Index(*index)),
        }))
    }

    /// The steps that it takes to turn this cursor into a path, and later to print it.
    pub fn cost(&self) -> u64 {
        match self {
            Cursor::Root => 0,
            Cursor::Field(parent, name) => parent.cost() + 8 + name.len() as u64 / 2,
            Cursor::Item(parent, _) | Cursor::Values(parent) => parent.cost() + 2,
        }
    }
}

fn write_field(out: &mut fmt::Formatter, name: &str) -> fmt::Result {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-$".contains(letter);
    if !name.is_empty() && name.chars().all(is_plain) {
        write!(out, ".{name}")
    } else {
        write!(out, "[\"{}\"]", quote::text(&name.replace('\\', r"\\").replace('"', "\\\"")))
    }
}

/// Users store this form in waivers, and tokens hash it, so it never changes.
impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return out.write_str(".");
        }
        self.0.iter().try_for_each(|segment| match segment {
            Segment::Field(name) => write_field(out, name),
            Segment::Items => out.write_str("[*]"),
            Segment::Values => out.write_str(".*"),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return out.write_str(".");
        }
        self.0.iter().try_for_each(|step| match step {
            Step::Field(name) => write_field(out, name),
            Step::Index(index) => write!(out, "[{index}]"),
        })
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
