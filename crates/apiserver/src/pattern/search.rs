//! Finds the shortest string that meets a query, by breadth-first search over the product of its automata.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crd_guard_model::budget::{Budget, Undecided};

use super::alphabet::successor;
use super::automaton::{Automaton, State};

/// Conditions on a string. Lengths count characters.
#[derive(Clone, Debug, Default)]
pub struct StringQuery<'a> {
    pub matching: Vec<&'a str>,
    pub not_matching: Vec<&'a str>,
    pub none_of: Vec<&'a str>,
    pub min_length: u64,
    pub max_length: Option<u64>,
}

/// The characters to try first, in this order.
const READABLE: &str =
    "abcdefghijklmnopqrstuvwxyz0123456789-ABCDEFGHIJKLMNOPQRSTUVWXYZ._/:@+*=#,;~!?%^&|$()[]{}<> '\"`\\é";

/// An automaton, and whether the string must match it or must not.
pub(super) type Constraint = (Rc<Automaton>, bool);

/// One of the characters that the query can tell apart, with its byte in each automaton.
struct Letter {
    character: char,
    symbols: Vec<u8>,
}

/// All that matters about a prefix.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    states: Vec<State>,
    /// The excluded strings that start with the prefix, as their index range, and the prefix's length in bytes.
    excluded: Option<(usize, usize, usize)>,
}

struct Vertex {
    /// The vertex and character by which the search first came here.
    parent: Option<(usize, char)>,
    depth: u64,
    accepting: bool,
    /// The most readable character for each successor.
    edges: Vec<(char, usize)>,
}

pub(super) fn shortest(
    constraints: &[Constraint],
    query: &StringQuery,
    budget: &Budget,
) -> Result<Option<String>, Undecided> {
    let max_length = query.max_length.unwrap_or(u64::MAX);
    budget.spend(query.none_of.iter().map(|text| 6 + text.len() as u64 / 4).sum())?;
    let mut excluded = query.none_of.clone();
    excluded.sort_unstable();
    let product = Product { constraints, excluded: &excluded, budget };
    let letters = product.letters()?;

    let start = product.start()?;
    let mut graph = vec![Vertex { parent: None, depth: 0, accepting: product.accepts(&start)?, edges: Vec::new() }];
    let mut positions = vec![start.clone()];
    let mut known = HashMap::from([(start, 0)]);
    // Once a string is found too short, the answer may pass a vertex twice, which this search never does.
    let mut too_short = false;
    let mut current = 0;
    while let Some((&Vertex { depth, accepting, .. }, position)) = graph.get(current).zip(positions.get(current)) {
        too_short |= accepting && depth < query.min_length;
        if accepting && (!too_short || depth == query.min_length) {
            return Ok(Some(spell(&graph, current)));
        }
        let (position, mut edges) = (position.clone(), Vec::new());
        for letter in letters.iter().filter(|_| depth < max_length) {
            let Some(next) = product.step(&position, letter)? else { continue };
            let target = match known.get(&next) {
                Some(&target) => target,
                None => {
                    budget.spend(20)?;
                    let (parent, accepting) = (Some((current, letter.character)), product.accepts(&next)?);
                    graph.push(Vertex { parent, depth: depth + 1, accepting, edges: Vec::new() });
                    positions.push(next.clone());
                    *known.entry(next).or_insert(graph.len() - 1)
                }
            };
            if edges.iter().all(|&(_, other)| other != target) {
                edges.push((letter.character, target));
            }
        }
        if let Some(vertex) = graph.get_mut(current) {
            vertex.edges = edges;
        }
        current += 1;
    }
    if too_short { long_enough(&graph, query.min_length, max_length, budget) } else { Ok(None) }
}

fn spell(graph: &[Vertex], end: usize) -> String {
    let parent = |vertex: usize| graph.get(vertex)?.parent;
    let backwards: Vec<_> = std::iter::successors(parent(end), |&(vertex, _)| parent(vertex)).collect();
    backwards.iter().rev().map(|&(_, character)| character).collect()
}

/// The shortest accepted walk with a length in the given range.
///
/// Layer `n` holds the vertices from which exactly `n` more characters can be accepted. The layers soon repeat, so a
/// minimum length of thousands costs little more than one of ten.
fn long_enough(graph: &[Vertex], min: u64, max: u64, budget: &Budget) -> Result<Option<String>, Undecided> {
    let holds = |layer: &[bool], vertex: usize| layer.get(vertex) == Some(&true);
    let size: u64 = graph.iter().map(|vertex| 1 + vertex.edges.len() as u64).sum();
    let mut layers: Vec<Rc<[bool]>> = Vec::new();
    let mut seen = HashMap::new();
    let mut layer: Rc<[bool]> = graph.iter().map(|vertex| vertex.accepting).collect();
    let cycle_start = loop {
        let length = layers.len() as u64;
        if let Some(&first) = seen.get(&layer) {
            break first;
        }
        budget.spend(8 + size / 12)?;
        seen.insert(Rc::clone(&layer), length);
        layers.push(Rc::clone(&layer));
        if length >= max || length >= min && holds(&layer, 0) {
            break length;
        }
        layer = graph.iter().map(|vertex| vertex.edges.iter().any(|&(_, to)| holds(&layer, to))).collect();
    };
    let count = layers.len() as u64;
    let finishes = |vertex, remaining: u64| {
        let layer =
            if remaining < count { remaining } else { cycle_start + (remaining - count) % (count - cycle_start) };
        layers.get(layer as usize).is_some_and(|layer| holds(layer, vertex))
    };

    let Some(length) = (min..=max.min(min.saturating_add(count))).find(|&length| finishes(0, length)) else {
        return Ok(None);
    };
    budget.spend(length / 2)?;
    let mut vertex = 0;
    let next_character = |remaining| {
        let &(character, to) = graph.get(vertex)?.edges.iter().find(|&&(_, to)| finishes(to, remaining))?;
        vertex = to;
        Some(character)
    };
    Ok((0..length).rev().map(next_character).collect())
}

struct Product<'q> {
    constraints: &'q [Constraint],
    /// Sorted.
    excluded: &'q [&'q str],
    budget: &'q Budget,
}

impl Product<'_> {
    fn letters(&self) -> Result<Vec<Letter>, Undecided> {
        let mut in_excluded = BTreeSet::new();
        in_excluded.extend(self.excluded.iter().flat_map(|text| text.chars()));
        let mut others: Vec<char> = ('\x01'..='\u{80}').chain(['\0']).collect();
        others.extend(self.constraints.iter().flat_map(|(automaton, _)| automaton.alphabet.run_starts()));
        others.extend(in_excluded.iter().flat_map(|&c| [Some(c), successor(c)]).flatten());
        others.sort_by_key(|&c| (c != '\n', c.is_control()));
        self.budget.spend((READABLE.len() + others.len()) as u64 * (2 + self.constraints.len() as u64))?;

        // Most characters are like an earlier one, so one key serves all lookups.
        let (mut letters, mut seen, mut key) = (Vec::new(), BTreeSet::new(), (Vec::new(), None));
        for character in READABLE.chars().chain(others) {
            key.0.clear();
            key.0.extend(self.constraints.iter().map(|(automaton, _)| automaton.alphabet.symbol(character)));
            key.1 = in_excluded.get(&character);
            if !seen.contains(&key) {
                seen.insert(key.clone());
                letters.push(Letter { character, symbols: key.0.clone() });
            }
        }
        Ok(letters)
    }

    fn start(&self) -> Result<Position, Undecided> {
        let states = self.constraints.iter().map(|(automaton, _)| automaton.start(self.budget));
        let excluded = (!self.excluded.is_empty()).then_some((0, self.excluded.len(), 0));
        Ok(Position { states: states.collect::<Result<_, _>>()?, excluded })
    }

    /// `None` if no string that goes on this way can meet the query.
    fn step(&self, from: &Position, letter: &Letter) -> Result<Option<Position>, Undecided> {
        self.budget.spend(4 + self.constraints.len() as u64)?;
        let mut states = Vec::with_capacity(from.states.len());
        for (((automaton, wanted), &state), &symbol) in self.constraints.iter().zip(&from.states).zip(&letter.symbols) {
            match (automaton.step(state, symbol, self.budget)?, wanted) {
                (State::Failed, true) | (State::Matched, false) => return Ok(None),
                (state, _) => states.push(state),
            }
        }
        Ok(Some(Position { states, excluded: from.excluded.and_then(|range| self.narrow(range, letter.character)) }))
    }

    fn narrow(&self, (low, high, prefix): (usize, usize, usize), character: char) -> Option<(usize, usize, usize)> {
        let candidates = self.excluded.get(low..high)?;
        let following = |text: &str| text.get(prefix..)?.chars().next();
        let start = candidates.partition_point(|text| following(text) < Some(character));
        let end = candidates.partition_point(|text| following(text) <= Some(character));
        (start < end).then_some((low + start, low + end, prefix + character.len_utf8()))
    }

    fn accepts(&self, position: &Position) -> Result<bool, Undecided> {
        for ((automaton, wanted), &state) in self.constraints.iter().zip(&position.states) {
            if automaton.accepts(state, self.budget)? != *wanted {
                return Ok(false);
            }
        }
        Ok(position
            .excluded
            .is_none_or(|(first, _, prefix)| self.excluded.get(first).is_none_or(|text| text.len() != prefix)))
    }
}
