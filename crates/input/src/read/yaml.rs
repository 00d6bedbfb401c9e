//! A stream of YAML documents.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError};

use super::limits::{MAX_ALIAS_BYTES, MAX_DEPTH, Values, too_deep};
use super::scalar;
use crate::error::Error;
use crate::node::{Node, Value};
use crate::source::Source;

pub(super) const TAB: &str = "invalid YAML: tab in the indentation; replace it with spaces";

pub(super) fn roots(source: &Source) -> Result<Vec<Node>, Error> {
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    let mut builder = Builder::default();
    let text = source.text();
    // Files joined with `---` keep their byte order marks. kubectl allows those; the parser, only at its start.
    let ends = text.match_indices("\n\u{feff}").map(|(at, _)| at + 1).chain([text.len()]);
    let mut start = 0;
    for end in ends {
        let file = text.get(start..end).unwrap_or_default();
        let offset_of = |marker: &Marker| start + marker.byte_offset().unwrap_or(marker.index());
        let mut parser = Parser::new_from_str_with_options(file, options.clone());
        while let Some(event) = parser.next_event() {
            let (event, span) = event.map_err(|error| describe(source, offset_of(error.marker()), &error))?;
            let offset = offset_of(&span.start);
            builder.accept(event, offset).map_err(|cause| source.error(offset, cause))?;
        }
        start = end;
    }
    Ok(builder.roots)
}

fn describe(source: &Source, offset: usize, error: &ScanError) -> Error {
    let line = source.locate(offset).line;
    let tab_line = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return source.error(offset, too_deep()),
        // The parser points at the value before the tab, which it was still reading.
        ErrorKind::TabInPlainScalar => next_tab_indented(source, line),
        ErrorKind::TabInBlockIndentation
        | ErrorKind::TabAtBlockScalarStart
        | ErrorKind::TabInIndentation
        | ErrorKind::MappingValueNotAllowed => source.line(line).and_then(spaces_before_tab).map(|_| line),
        _ => None,
    };
    match tab_line {
        Some(line) => Error { line: Some(line), ..Error::in_file(source.name(), TAB) },
        None => source.error(offset, format!("invalid YAML: {}", error.info())),
    }
}

/// A tab further in than the value's key is part of the value.
fn next_tab_indented(source: &Source, value_line: usize) -> Option<usize> {
    let indent = source.line(value_line)?.find(|letter| !matches!(letter, ' ' | '-'))?;
    let mut lines = (value_line + 1..).map_while(|number| Some((number, source.line(number)?)));
    lines.find(|(_, line)| spaces_before_tab(line).is_some_and(|spaces| spaces <= indent)).map(|(number, _)| number)
}

/// None unless a tab indents the line. A blank line or a comment may have one.
fn spaces_before_tab(line: &str) -> Option<usize> {
    let content = line.find(|letter| !matches!(letter, ' ' | '\t'))?;
    let (indentation, rest) = line.split_at_checked(content)?;
    indentation.find('\t').filter(|_| !rest.starts_with('#'))
}

#[derive(Default)]
struct Builder {
    roots: Vec<Node>,
    open: Vec<OpenCollection>,
    /// Those of every open mapping. A mapping that ends takes its own, and so is allocated once.
    members: Vec<(String, Node)>,
    anchors: HashMap<usize, Anchored>,
    copied_bytes: usize,
    values: Values,
}

struct OpenCollection {
    offset: usize,
    anchor: usize,
    content: Content,
}

enum Content {
    Sequence(Vec<Node>),
    Mapping { first_member: usize, key: Option<Key>, merged: bool },
}

enum Key {
    Name(String, usize),
    Merge,
}

struct Anchored {
    node: Node,
    bytes: usize,
    height: usize,
}

impl Builder {
    fn accept(&mut self, event: Event<'_>, offset: usize) -> Result<(), String> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if let Some(OpenCollection { content: Content::Mapping { key: key @ None, .. }, .. }) =
                    self.open.last_mut()
                    && value == "<<"
                    && matches!(style, ScalarStyle::Plain { .. })
                {
                    *key = Some(Key::Merge);
                    return Ok(());
                }
                let value = scalar::resolve(value.into_owned(), style, tag.as_deref())?;
                self.finish(Node::new(offset, value), anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(offset, anchor_id, Content::Sequence(Vec::new())),
            Event::MappingStart { anchor_id, .. } => self.start(
                offset,
                anchor_id,
                Content::Mapping { first_member: self.members.len(), key: None, merged: false },
            ),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(OpenCollection { offset, anchor, content }) = self.open.pop() else { return Ok(()) };
                let value = content.into_value(&mut self.members);
                self.finish(Node::new(offset, value), anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).ok_or("an alias refers to a value that contains it")?;
                if self.open.len() + anchored.height > MAX_DEPTH {
                    return Err(too_deep());
                }
                charge(&mut self.copied_bytes, anchored.bytes)?;
                self.finish(Node { offset, ..anchored.node.clone() }, 0)
            }
            Event::DocumentEnd { .. } => {
                self.anchors.clear();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, offset: usize, anchor: usize, content: Content) -> Result<(), String> {
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep());
        }
        self.open.push(OpenCollection { offset, anchor, content });
        Ok(())
    }

    /// Hands a complete node to its parent. The parser numbers anchors from 1.
    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        self.values.add()?;
        if anchor != 0 {
            let (bytes, height) = measure(&node);
            charge(&mut self.copied_bytes, bytes)?;
            self.anchors.insert(anchor, Anchored { node: node.clone(), bytes, height });
        }
        match self.open.last_mut().map(|open| &mut open.content) {
            None => self.roots.push(node),
            Some(Content::Sequence(items)) => items.push(node),
            Some(Content::Mapping { key, merged, .. }) => match key.take() {
                None => *key = Some(Key::Name(scalar::key(node.value)?, node.offset)),
                Some(Key::Name(name, offset)) => self.members.push((name, Node { offset, ..node })),
                Some(Key::Merge) => {
                    *merged = true;
                    merge(&mut self.members, node)?;
                }
            },
        }
        Ok(())
    }
}

impl Content {
    fn into_value(self, members: &mut Vec<(String, Node)>) -> Value {
        match self {
            Self::Sequence(items) => Value::Array(items),
            Self::Mapping { first_member, merged, .. } => {
                let mut object = Value::object(members.drain(first_member..).collect());
                // Overriding a merged key is the point of a merge, not a slip.
                if let (true, Value::Object(members)) = (merged, &mut object) {
                    members.iter_mut().for_each(|(_, member)| member.repeated = false);
                }
                object
            }
        }
    }
}

/// In kubectl a merge overrides the keys written before it, and the first map of a list overrides the others.
fn merge(members: &mut Vec<(String, Node)>, node: Node) -> Result<(), String> {
    let maps = match node.value {
        Value::Array(maps) => maps,
        _ => vec![node],
    };
    for map in maps.into_iter().rev() {
        let Value::Object(merged) = map.value else { return Err("`<<` needs a map or a list of maps".into()) };
        members.extend(merged);
    }
    Ok(())
}

fn charge(spent: &mut usize, bytes: usize) -> Result<(), String> {
    *spent += bytes;
    if *spent > MAX_ALIAS_BYTES {
        return Err(format!("aliases expand beyond the limit of {} MiB", MAX_ALIAS_BYTES >> 20));
    }
    Ok(())
}

/// The memory that a copy takes, the same on every platform, and its levels of nesting.
fn measure(node: &Node) -> (usize, usize) {
    const NODE_BYTES: usize = 64;
    let add = |(bytes, height): (usize, usize), key: &str, child| {
        let (child_bytes, child_height) = measure(child);
        (bytes + key.len() + child_bytes, height.max(child_height + 1))
    };
    match &node.value {
        Value::String(text) => (NODE_BYTES + text.len(), 0),
        Value::Array(items) => items.iter().fold((NODE_BYTES, 1), |sum, item| add(sum, "", item)),
        Value::Object(members) => members.iter().fold((NODE_BYTES, 1), |sum, (key, member)| add(sum, key, member)),
        Value::Null | Value::Bool(_) | Value::Number(_) => (NODE_BYTES, 0),
    }
}
