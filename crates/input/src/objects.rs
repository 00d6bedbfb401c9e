use std::collections::{BTreeMap, HashSet};

use crate::{Document, Error, Source};

/// Objects that stand for everything a cluster stores. A missing object could lift a denial, so whatever may be a
/// failed or partial dump is refused.
#[derive(Clone, Debug, Default)]
pub struct ObjectSet {
    by_group_and_kind: BTreeMap<(String, String), Vec<String>>,
    uids: HashSet<String>,
}

impl ObjectSet {
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let mut objects = Self::default();
        objects.add(&Source::decode(name, bytes)?)?;
        Ok(objects)
    }

    pub fn add(&mut self, source: &Source) -> Result<(), Error> {
        let documents = Document::parse(source)?;
        if documents.is_empty() {
            let cause =
                "holds nothing; to say that no object exists, give an empty List, as `kubectl get -o yaml` does";
            return Err(Error::in_file(source.name(), cause));
        }
        for document in documents {
            if document.root.text_at(&["metadata", "continue"]).is_some_and(|token| !token.is_empty()) {
                return Err(document.error(&["metadata", "continue"], "only one page of a longer list"));
            }
            document.require_separators()?;
            document.into_items().iter().try_for_each(|object| self.insert(object))?;
        }
        Ok(())
    }

    fn insert(&mut self, object: &Document) -> Result<(), Error> {
        let (Some(api_version), Some(kind)) = (object.api_version(), object.kind()) else {
            return Err(
                object.error(&[], "not an object: it needs `apiVersion` and `kind`, as from `kubectl get -o yaml`")
            );
        };
        if (api_version, kind) == ("v1", "Status") {
            return Err(object.error(&["message"], "an error from the API server, not a list of objects"));
        }
        // Overlapping dumps hold an object twice.
        if object.root.text_at(&["metadata", "uid"]).is_none_or(|uid| self.uids.insert(format!("{kind}/{uid}"))) {
            let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
            self.by_group_and_kind.entry((group.to_owned(), kind.to_owned())).or_default().push(object.json());
        }
        Ok(())
    }

    /// As JSON, in any version.
    pub fn of(&self, group: &str, kind: &str) -> Vec<&str> {
        let objects = self.by_group_and_kind.get(&(group.to_owned(), kind.to_owned()));
        objects.into_iter().flatten().map(String::as_str).collect()
    }
}
