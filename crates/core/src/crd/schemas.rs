use std::cell::RefCell;
use std::rc::Rc;

use super::Version;
use crate::budget::{Budget, Undecided};
use crate::schema::Node;

/// Parses each distinct schema text once. Versions often share one.
#[derive(Default)]
pub struct Schemas<'a> {
    parsed: RefCell<Vec<(&'a str, Parsed<'a>)>>,
}

type Parsed<'a> = Result<Rc<Node<'a>>, Undecided>;

/// Only a CRD with pruning off may lack a schema, and it keeps everything.
const ABSENT: &str = r#"{"type":"object"}"#;

impl<'a> Schemas<'a> {
    pub fn of(&self, version: &Version<'a>, budget: &Budget) -> Parsed<'a> {
        let text = version.schema_text().unwrap_or(ABSENT);
        let mut parsed = self.parsed.borrow_mut();
        for (known, node) in parsed.iter() {
            if std::ptr::eq(*known, text) {
                return node.clone();
            }
        }
        for (known, node) in parsed.iter().filter(|(known, _)| known.len() == text.len()) {
            budget.spend(1 + text.len() as u64 / 256)?;
            if *known == text {
                return node.clone();
            }
        }
        budget.spend(parsed.len() as u64 / 4 + text.len() as u64 / 8)?;
        let node = Node::parse(text)
            .map(Rc::new)
            .map_err(|error| Undecided::Unsupported(format!("the schema cannot be read: {error}")));
        parsed.push((text, node.clone()));
        node
    }
}
