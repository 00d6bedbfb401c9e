//! Maps each character to one byte, so that an automaton takes one step for each character.
//!
//! Characters that a pattern cannot tell apart share a byte. Lengths then count as Kubernetes counts them, and `.` or
//! `\pL` costs one NFA state where UTF-8 would take up to hundreds.

use std::collections::BTreeMap;

use crd_guard_model::budget::{Budget, Undecided};
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, ClassUnicode, Hir, Repetition};

use super::syntax::{Tree, class_of, unsupported, word_class};

const FIRST_WIDE: char = '\u{80}';

pub(super) struct Alphabet {
    /// For each ASCII character, the lowest one that the pattern treats alike.
    ascii: [u8; 128],
    /// The first character of each run beyond ASCII, in order, with its byte, which is 128 or more.
    runs: Vec<(char, u8)>,
}

impl Alphabet {
    pub(super) fn of(tree: &Tree, budget: &Budget) -> Result<Self, Undecided> {
        // Anchors and word boundaries look at these.
        let (word, newline) = (word_class(), class_of(&[('\n', '\n')]));
        let mut classes = vec![&word, &newline];
        tree.collect_classes(&mut classes);
        let ascii = group_ascii(&classes);
        classes.retain(|class| !class.is_ascii());
        Ok(Self { ascii, runs: group_wide(&classes, budget)? })
    }

    pub(super) fn symbol(&self, c: char) -> u8 {
        self.ascii.get(c as usize).copied().unwrap_or_else(|| {
            let run = self.runs.partition_point(|&(start, _)| start <= c).saturating_sub(1);
            self.runs.get(run).map_or(0x80, |&(_, symbol)| symbol)
        })
    }

    pub(super) fn run_starts(&self) -> impl Iterator<Item = char> {
        self.runs.iter().map(|&(start, _)| start)
    }

    /// The pattern over this alphabet's bytes.
    pub(super) fn translate(&self, tree: &Tree) -> Hir {
        let all = |parts: &[Tree]| parts.iter().map(|part| self.translate(part)).collect();
        match tree {
            Tree::Class(class) => Hir::class(Class::Bytes(self.bytes_of(class))),
            Tree::Look(look) => Hir::look(*look),
            Tree::Sequence(parts) | Tree::Choice(parts) if let [only] = parts.as_slice() => self.translate(only),
            Tree::Sequence(parts) => Hir::concat(all(parts)),
            Tree::Choice(parts) => Hir::alternation(all(parts)),
            &Tree::Repeat { ref body, min, max, greedy } => {
                Hir::repetition(Repetition { min, max, greedy, sub: Box::new(self.translate(body)) })
            }
        }
    }

    fn bytes_of(&self, class: &ClassUnicode) -> ClassBytes {
        let mut ranges: Vec<_> = ascii_ranges(class).map(|(low, high)| ClassBytesRange::new(low, high)).collect();
        if !class.is_ascii() {
            let members = self.runs.iter().filter(|&&(start, _)| contains(class, start));
            ranges.extend(members.map(|&(_, symbol)| ClassBytesRange::new(symbol, symbol)));
        }
        ClassBytes::new(ranges)
    }
}

pub fn contains(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
}

pub(super) fn successor(c: char) -> Option<char> {
    (c..=char::MAX).nth(1)
}

fn ascii_ranges(class: &ClassUnicode) -> impl Iterator<Item = (u8, u8)> {
    let ascii = class.iter().take_while(|range| range.start().is_ascii());
    ascii.map(|range| (range.start() as u8, range.end().min('\x7f') as u8))
}

fn group_ascii(classes: &[&ClassUnicode]) -> [u8; 128] {
    let mut groups = vec![u128::MAX];
    for class in classes {
        let mask = ascii_ranges(class).fold(0, |mask, (low, high)| mask | u128::MAX << low & u128::MAX >> (127 - high));
        let mut split_off = Vec::new();
        for group in groups.iter_mut().filter(|group| **group & mask != 0 && **group & !mask != 0) {
            split_off.push(*group & !mask);
            *group &= mask;
        }
        groups.append(&mut split_off);
    }
    std::array::from_fn(|c| groups.iter().find(|&group| group >> c & 1 == 1).map_or(0, |g| g.trailing_zeros() as u8))
}

fn group_wide(classes: &[&ClassUnicode], budget: &Budget) -> Result<Vec<(char, u8)>, Undecided> {
    let edges = classes.iter().flat_map(|class| class.iter()).flat_map(|r| [Some(r.start()), successor(r.end())]);
    let mut starts: Vec<char> = edges.flatten().filter(|c| !c.is_ascii()).chain([FIRST_WIDE]).collect();
    starts.sort_unstable();
    starts.dedup();
    budget.spend(2 * starts.len() as u64 * (classes.len() as u64 + 4))?;

    let mut symbols = BTreeMap::new();
    let run = |start| {
        let membership: Vec<bool> = classes.iter().map(|class| contains(class, start)).collect();
        let unused = 0x80 + symbols.len();
        let symbol = u8::try_from(*symbols.entry(membership).or_insert(unused));
        Ok((start, symbol.map_err(|_| unsupported("over 128 distinct characters beyond ASCII"))?))
    };
    starts.into_iter().map(run).collect()
}
