use crate::error::Error;
use crate::node::{Node, Value};
use crate::read;
use crate::source::{Location, Source};

/// One document of a source, or one item of a List.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) source: Source,
    pub(crate) root: Node,
}

/// Every document in YAML or JSON bytes. Empty documents are skipped and Lists are unwrapped.
pub fn documents(name: &str, bytes: &[u8]) -> Result<Vec<Document>, Error> {
    Ok(Document::parse(&Source::decode(name, bytes)?)?.into_iter().flat_map(Document::into_items).collect())
}

impl Document {
    /// The documents that are not empty, as written: a List is one document.
    pub fn parse(source: &Source) -> Result<Vec<Self>, Error> {
        Ok(Self::with_roots(source, read::roots(source)?))
    }

    pub(crate) fn with_roots(source: &Source, roots: Vec<Node>) -> Vec<Self> {
        let roots = roots.into_iter().filter(|root| !matches!(root.value, Value::Null));
        roots.map(|root| Self { source: source.clone(), root }).collect()
    }

    /// Compact JSON with sorted keys: what kubectl would send.
    pub fn json(&self) -> String {
        self.root.json()
    }

    pub fn api_version(&self) -> Option<&str> {
        self.root.text_at(&["apiVersion"])
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version().and_then(|api_version| api_version.rsplit_once('/')).map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> Option<&str> {
        self.root.text_at(&["kind"])
    }

    pub fn name(&self) -> Option<&str> {
        self.root.text_at(&["metadata", "name"])
    }

    /// Where the member at `path` is written, or else its nearest ancestor. A list's items are named by index.
    pub fn locate<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> Location {
        self.source.locate(self.nearest(path).offset)
    }

    pub(crate) fn nearest<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> &Node {
        let mut node = &self.root;
        for key in path {
            let Some(child) = node.child(key) else { break };
            node = child;
        }
        node
    }

    /// An error at the line of the member at `path`.
    pub fn error(&self, path: &[&str], cause: impl Into<String>) -> Error {
        Error { line: Some(self.locate(path.iter().copied()).line), ..Error::in_file(self.source.name(), cause) }
    }

    /// For settings, where a key written twice would silently undo the first.
    pub fn require_unique_keys(&self) -> Result<(), Error> {
        let mut pending = vec![&self.root];
        while let Some(node) = pending.pop() {
            if let Some((key, member)) = node.members().iter().find(|(_, member)| member.repeated) {
                return Err(self.source.error(member.offset, format!("`{key}` is written twice")));
            }
            pending.extend(node.members().iter().map(|(_, member)| member).chain(node.items_at(&[])));
        }
        Ok(())
    }

    /// Of manifests joined without `---` only the last would be read, and the others would go unchecked.
    pub(crate) fn require_separators(&self) -> Result<(), Error> {
        if ["apiVersion", "kind", "metadata"].iter().all(|key| self.root.get(key).is_some_and(|node| node.repeated)) {
            return Err(self.error(&["apiVersion"], "another manifest starts here, with no `---` before it"));
        }
        Ok(())
    }

    /// A custom kind may end in List too, but its objects have names.
    pub(crate) fn is_list(&self) -> bool {
        self.kind().is_some_and(|kind| kind.ends_with("List")) && self.name().is_none_or(str::is_empty)
    }

    /// The items of a List or of a bare array. Any other document is its own only item.
    pub(crate) fn into_items(mut self) -> Vec<Self> {
        let item_kind = self.kind().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
        let api_version = self.api_version().map(str::to_owned);
        let items = if self.is_list() { self.root.remove("items") } else { None };
        let items = match (items.map(|items| items.value), &mut self.root.value) {
            (Some(Value::Array(items)), _) => items,
            (Some(Value::Null), _) => Vec::new(),
            (None, Value::Array(items)) => std::mem::take(items),
            _ => return vec![self],
        };
        let unwrap = |mut root: Node| {
            // The API leaves the type off the items of a typed list.
            if let (Some(kind), Some(api_version)) = (item_kind.clone().filter(|kind| !kind.is_empty()), &api_version) {
                root.or_insert("kind", Value::String(kind));
                root.or_insert("apiVersion", Value::String(api_version.clone()));
            }
            Self { source: self.source.clone(), root }.into_items()
        };
        items.into_iter().flat_map(unwrap).collect()
    }
}
