//! Reads one piece of a dump, and makes sure that it means what it meant in its file.

use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::document::Document;
use crate::dumped::Dumped;
use crate::error::Error;
use crate::read;
use crate::source::Source;

pub struct Piece {
    pub(super) name: Arc<str>,
    pub(super) text: String,
    pub(super) first_line: usize,
    pub(super) is_json: bool,
    pub(super) part: Part,
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    File,
    /// The first of them may have lost items to earlier pieces.
    Documents(Option<Gap>),
    /// As a bare list. Whether they are a List's shows only in a later piece, since its `kind` follows them.
    Items,
}

/// Where items were taken out. Lines count from the start of the piece.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// Of `items:` in YAML.
    pub key_line: Option<usize>,
    pub line: usize,
    pub lines: usize,
}

#[derive(Debug)]
pub enum Refusal {
    /// The file is at fault.
    Final(Error),
    /// The file may be sound, though not in pieces: an alias may refer to another item, for example. Drop what its
    /// pieces gave, and read it whole.
    InPieces(Error),
}

impl Piece {
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn read(&self) -> Result<Dumped, Refusal> {
        match self.read_alone() {
            Ok(mut dumped) => {
                dumped.kinds.renumber(|line| self.line_in_file(line));
                Ok(dumped)
            }
            Err(mut refusal) => {
                let (Refusal::Final(error) | Refusal::InPieces(error)) = &mut refusal;
                error.line = error.line.map(|line| self.line_in_file(line));
                Err(refusal)
            }
        }
    }

    fn read_alone(&self) -> Result<Dumped, Refusal> {
        let source = Source::decode(&self.name, self.text.as_bytes()).map_err(Refusal::Final)?;
        // A piece of JSON may start with `null`, which jq writes for a missing value. That does not make it YAML.
        let roots = if self.is_json { read::json_or_yaml_roots(&source) } else { read::roots(&source) };
        let documents = roots.map(|roots| Document::with_roots(&source, roots));
        let gap = match self.part {
            Part::File => return documents.and_then(Dumped::of).map_err(Refusal::Final),
            Part::Documents(gap) => gap,
            Part::Items => None,
        };
        let is_items = matches!(self.part, Part::Items);
        let irregular = || {
            let cause = "not laid out as by `kubectl get -o yaml` or `-o json`, so it cannot be read in pieces";
            Refusal::InPieces(source.error(0, cause))
        };
        // What starts as JSON may be YAML, whose quotes and comments the cuts have not allowed for.
        let mut values = serde_json::Deserializer::from_str(&self.text).into_iter::<IgnoredAny>();
        let documents = match (self.is_json.then(|| values.find_map(Result::err)).flatten(), documents) {
            (Some(fault), Err(error)) if fault.is_eof() && !is_items => return Err(Refusal::Final(error)),
            (Some(_), documents) => return Err(documents.map_or_else(Refusal::InPieces, |_| irregular())),
            // An alias or a directive may have been parted from what it belongs to.
            (None, Err(error)) if is_items || self.text.contains(['*', '%']) => {
                return Err(Refusal::InPieces(error));
            }
            (None, documents) => documents.map_err(Refusal::Final)?,
        };
        let is_regular = match (documents.as_slice(), gap) {
            ([list], None) if is_items => !list.root.items_at(&[]).is_empty(),
            ([first, ..], Some(gap)) => has_lost_items(first, gap, self.is_json),
            _ => !is_items && gap.is_none(),
        };
        // A dump that was cut short has no `kind`, and one that is refused whole is refused here too.
        let dumped = Dumped::of(documents).map_err(if is_items { Refusal::InPieces } else { Refusal::Final })?;
        if is_regular { Ok(dumped) } else { Err(irregular()) }
    }

    fn line_in_file(&self, line: usize) -> usize {
        let skipped = match self.part {
            Part::Documents(Some(gap)) if line >= gap.line => gap.lines,
            _ => 0,
        };
        self.first_line + skipped + line.saturating_sub(1)
    }
}

/// Whether the items that were taken out of `document` are its objects.
fn has_lost_items(document: &Document, gap: Gap, is_json: bool) -> bool {
    let Some(items) = document.root.get("items") else {
        return gap.key_line.is_none() && !document.root.items_at(&[]).is_empty();
    };
    document.is_list() && !items.repeated && (is_json || gap.key_line == Some(document.locate(["items"]).line))
}
