//! Nearly all of a CRD's text is its schemas. An outline is the rest, which is cheap to read as often as needed.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::Reader;

/// The keys that lead to a schema, level by level. Where there are none, each item of a list is entered.
type Route = [&'static [&'static str]];

const FROM_PAYLOAD: &Route =
    &[&["request"], &["object", "oldObject"], &["spec"], &["versions"], &[], &["schema"], &["openAPIV3Schema"]];
const FROM_SPEC: &Route = FROM_PAYLOAD.split_at(3).1;

const PLACEHOLDER: &str = "{}";
/// Versions often share a schema, and an update often leaves it alone. So each is first compared with this many.
const RECENT: usize = 16;

/// JSON with `{}` in place of each schema. Text that is not valid JSON is its own outline.
pub struct Outline<'a> {
    text: Cow<'a, str>,
    /// With the position of each one's placeholder, in order. Equal schemas mostly have the same address.
    schemas: Vec<(usize, &'a str)>,
}

impl<'a> Outline<'a> {
    /// For Kubewarden's payload, which holds the admission request.
    pub fn of_payload(json: &'a str) -> Self {
        Self::new(json, FROM_PAYLOAD)
    }

    pub fn of_spec(json: &'a str) -> Self {
        Self::new(json, FROM_SPEC)
    }

    fn new(json: &'a str, route: &Route) -> Self {
        let (mut reader, mut cutter) = (Reader::new(json), Cutter::default());
        let end = cutter.follow(route, &mut reader).filter(|()| reader.peek().is_none());
        match end.and_then(|()| reader.since(cutter.copied)) {
            Some(end) if !cutter.schemas.is_empty() => {
                Self { text: (cutter.text + end).into(), schemas: cutter.schemas }
            }
            _ => Self { text: json.into(), schemas: Vec::new() },
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The schemas that were cut from `part`, a slice of [`Self::text`], with their positions in it.
    pub fn schemas_in(&self, part: &str) -> impl Iterator<Item = (usize, &'a str)> + use<'_, 'a> {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        let (first, end) = (self.schemas.partition_point(|(at, _)| *at < start), start.saturating_add(part.len()));
        let within = self.schemas.iter().skip(first).take_while(move |(at, _)| *at < end);
        within.map(move |(at, schema)| (at - start, *schema))
    }

    /// Where the whole JSON has the text that `part`, a slice of [`Self::text`], stands for.
    pub fn range_of(&self, part: &str) -> Range<usize> {
        let in_whole = |position: usize| {
            let before = self.schemas.iter().take_while(|(at, _)| *at < position);
            before.fold(position, |position, (_, schema)| position + schema.len() - PLACEHOLDER.len())
        };
        let start = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        in_whole(start)..in_whole(start + part.len())
    }

    /// The pieces of the text that `part`, a slice of [`Self::text`], stands for.
    pub fn restored<'p>(&'p self, part: &'p str) -> Vec<&'p str> {
        let (mut pieces, mut copied) = (Vec::new(), 0);
        for (at, schema) in self.schemas_in(part) {
            pieces.extend(part.get(copied..at).into_iter().chain([schema]));
            copied = at + PLACEHOLDER.len();
        }
        pieces.extend(part.get(copied..));
        pieces
    }
}

#[derive(Default)]
struct Cutter<'a> {
    text: String,
    /// How much of the input `text` stands for.
    copied: usize,
    schemas: Vec<(usize, &'a str)>,
    distinct: Vec<&'a str>,
}

impl<'a> Cutter<'a> {
    fn follow(&mut self, route: &Route, reader: &mut Reader<'a>) -> Option<()> {
        match (route, reader.peek()?) {
            ([], b'{') => self.cut(reader),
            ([[], below @ ..], b'[') => reader.items(|reader| self.follow(below, reader)),
            ([keys, below @ ..], b'{') => {
                reader.members(
                    |reader, key| {
                        if keys.contains(&key.as_ref()) { self.follow(below, reader) } else { reader.pass() }
                    },
                )
            }
            _ => reader.pass(),
        }
    }

    fn cut(&mut self, reader: &mut Reader<'a>) -> Option<()> {
        self.text.push_str(reader.since(self.copied)?);
        let schema = match self.distinct.iter().rev().take(RECENT).find(|known| reader.skip_if_it_is(known)) {
            Some(known) => *known,
            None => reader.skip().inspect(|schema| self.distinct.push(schema))?,
        };
        self.schemas.push((self.text.len(), schema));
        self.text.push_str(PLACEHOLDER);
        self.copied = reader.position();
        Some(())
    }
}
