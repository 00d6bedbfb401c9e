//! Lists a resource without ever holding more than a page of it.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::client::Cluster;
use crate::error::ApiError;
use crate::resource::{ObjectName, Resource};

const RESTARTS_WITHOUT_PROGRESS: u32 = 5;

struct Pages<'a> {
    cluster: &'a Cluster,
    resource: &'a Resource,
    continue_token: Option<String>,
    finished: bool,
    position: ListPosition,
}

pub struct Page {
    pub items: Vec<Box<RawValue>>,
    /// How many objects this page and the later ones hold, as far as the server says.
    pub remaining: u64,
}

#[derive(Deserialize)]
struct List {
    metadata: ListMetadata,
    /// Required, so that some other server's `{}` is not taken for an empty list.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListMetadata {
    r#continue: Option<String>,
    remaining_item_count: Option<u64>,
}

impl Cluster {
    /// Lists all namespaces. Each object that exists throughout the listing comes exactly once. An error ends it.
    pub fn pages<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = Result<Page, ApiError>> {
        let mut pages =
            Pages { cluster: self, resource, continue_token: None, finished: false, position: ListPosition::default() };
        std::iter::from_fn(move || (!pages.finished).then(|| pages.fetch().inspect_err(|_| pages.finished = true)))
    }
}

impl Pages<'_> {
    fn fetch(&mut self) -> Result<Page, ApiError> {
        let List { metadata, items } = loop {
            let request = self.resource.list(self.continue_token.clone());
            match self.cluster.send(request) {
                Ok(response) => break response.json()?,
                // etcd has compacted the snapshot away. The refusal usually brings a token that goes on in a new one.
                Err(error) if error.code() == Some(410) && self.continue_token.is_some() => {
                    let offered = error.status().and_then(|status| status.metadata.as_ref()?.continue_.clone());
                    self.continue_token = offered.filter(|token| !token.is_empty());
                    if !self.position.restart(self.continue_token.is_none()) {
                        return Err(error);
                    }
                }
                Err(error) => return Err(error),
            }
        };
        self.continue_token = metadata.r#continue.filter(|token| !token.is_empty());
        self.finished = self.continue_token.is_none();

        let mut unseen = Vec::new();
        for item in items.unwrap_or_default() {
            if self.position.advance(key_of(&item)?) {
                unseen.push(item);
            }
        }
        let later = metadata.remaining_item_count.filter(|_| !self.finished).unwrap_or(0);
        Ok(Page { remaining: later.saturating_add(unseen.len() as u64), items: unseen })
    }
}

fn key_of(item: &RawValue) -> Result<String, ApiError> {
    #[derive(Deserialize)]
    struct Named {
        metadata: ObjectName,
    }
    Ok(serde_json::from_str::<Named>(item.get())?.metadata.key())
}

/// How far a listing has come. Lists are ordered by key, so one key is enough to skip what a restart repeats.
#[derive(Default)]
struct ListPosition {
    last_key: String,
    out_of_order: bool,
    repeating: bool,
    restarts: u32,
}

impl ListPosition {
    /// Whether the object is new to this listing.
    fn advance(&mut self, key: String) -> bool {
        let ascends = key > self.last_key;
        if self.repeating && !ascends {
            return false;
        }
        *self = Self { last_key: key, out_of_order: self.out_of_order || !ascends, repeating: false, restarts: 0 };
        true
    }

    /// Whether the listing can go on without missing an object, or looping for ever.
    fn restart(&mut self, from_the_top: bool) -> bool {
        self.restarts += 1;
        self.repeating |= from_the_top;
        self.restarts <= RESTARTS_WITHOUT_PROGRESS && !(from_the_top && self.out_of_order)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unseen<'a>(position: &mut ListPosition, keys: &[&'a str]) -> Vec<&'a str> {
        keys.iter().copied().filter(|key| position.advance((*key).to_owned())).collect()
    }

    #[test]
    fn a_restart_repeats_nothing_even_if_the_last_object_was_deleted() {
        let mut position = ListPosition::default();
        assert_eq!(unseen(&mut position, &["a-b/z", "a/a", "a/b"]), ["a-b/z", "a/a", "a/b"]);
        assert!(position.restart(true));
        assert_eq!(unseen(&mut position, &["a-b/z", "a/a", "a/c"]), ["a/c"]);
    }

    #[test]
    fn an_unordered_list_is_read_whole_but_cannot_be_restarted() {
        let mut position = ListPosition::default();
        assert_eq!(unseen(&mut position, &["b", "a"]), ["b", "a"]);
        assert!(position.restart(false));
        assert!(!position.restart(true));
    }

    #[test]
    fn restarts_that_get_nowhere_end() {
        let mut position = ListPosition::default();
        assert_eq!((0..100).take_while(|_| position.restart(true)).count(), RESTARTS_WITHOUT_PROGRESS as usize);
    }

    #[test]
    fn an_answer_without_items_is_not_an_empty_list() {
        assert!(serde_json::from_str::<List>(r#"{"metadata": {}}"#).is_err());
        assert!(serde_json::from_str::<List>(r#"{"metadata": {}, "items": null}"#).is_ok());
    }
}
