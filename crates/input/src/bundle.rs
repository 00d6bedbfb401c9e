use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::document::Document;
use crate::error::Error;
use crate::manifest::{GROUP, KIND, Manifest};
use crate::source::Source;

/// The CRDs of any number of sources, by name. Other kinds are passed over.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    crds: BTreeMap<String, Manifest>,
    other_kinds: usize,
    notes: Vec<Error>,
    /// When its CRDs were read from a cluster, in seconds since 1970 by that cluster's clock. Without it no rollback
    /// note counts.
    pub read_at: Option<i64>,
}

impl Bundle {
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let mut bundle = Self::default();
        bundle.add(&Source::decode(name, bytes)?)?;
        bundle.require_manifests(name)?;
        Ok(bundle)
    }

    /// An input without a single manifest is more likely a command that failed than a release without CRDs.
    pub fn require_manifests(&self, name: &str) -> Result<(), Error> {
        if self.is_empty() && self.other_kinds == 0 {
            let cause = "no CustomResourceDefinition, nor any other Kubernetes manifest";
            return Err(self.notes.first().cloned().unwrap_or_else(|| Error::in_file(name, cause)));
        }
        Ok(())
    }

    /// Adds a CRD as an API server returned it. Its findings have no source line.
    pub fn add_live(&mut self, json: &str) -> Result<(), Error> {
        for document in Document::parse(&Source::decode("a CRD of the cluster", json.as_bytes())?)? {
            self.insert(Manifest::live(document)?)?;
        }
        Ok(())
    }

    pub fn add(&mut self, source: &Source) -> Result<(), Error> {
        Document::parse(source)?.into_iter().try_for_each(|document| self.add_document(document))
    }

    /// For a file that was found in a folder rather than named. A chart's templates are not YAML, and one that
    /// never mentions a CRD is passed over with a note.
    pub fn add_found(&mut self, source: &Source) -> Result<(), Error> {
        match self.add(source) {
            Err(error) if !source.text().contains(KIND) && !source.text().contains(GROUP) => {
                self.notes.push(Error { cause: format!("skipped, as it names no CRD: {}", error.cause), ..error });
                Ok(())
            }
            result => result,
        }
    }

    fn add_document(&mut self, document: Document) -> Result<(), Error> {
        document.require_separators()?;
        for item in document.into_items() {
            if Manifest::looks_like_crd(&item) {
                self.insert(Manifest::new(item)?)?;
            } else if item.api_version().is_some() && item.kind().is_some() {
                self.other_kinds += 1;
            }
        }
        Ok(())
    }

    /// The same CRD may come twice, but not with two definitions.
    pub fn insert(&mut self, manifest: Manifest) -> Result<(), Error> {
        match self.crds.entry(manifest.name().to_owned()) {
            Entry::Vacant(entry) => {
                entry.insert(manifest);
            }
            Entry::Occupied(entry) if entry.get().defines_the_same(&manifest) => {}
            Entry::Occupied(entry) => {
                let first = entry.get().location();
                let cause = format!("{} is also defined, differently, at {}:{}", entry.key(), first.file, first.line);
                return Err(manifest.document.error(&["metadata", "name"], cause));
            }
        }
        Ok(())
    }

    /// In order of name.
    pub fn crds(&self) -> impl ExactSizeIterator<Item = &Manifest> {
        self.crds.values()
    }

    pub fn get(&self, name: &str) -> Option<&Manifest> {
        self.crds.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.crds.is_empty()
    }

    /// How many manifests were not CRDs.
    pub fn other_kinds(&self) -> usize {
        self.other_kinds
    }

    /// The files that were passed over.
    pub fn notes(&self) -> &[Error] {
        &self.notes
    }
}
