//! What an old `oneOf`, `anyOf`, `allOf` or `not` says about which fields are present. CEL rules often replace these.

use std::rc::Rc;

use crd_guard_apiserver::cel::expr::Constant;
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{Additional, Count, Keywords, Node};

use super::term::{Form, Id, Terms};

pub(super) const MAX_NESTING: usize = 8;

impl Terms<'_> {
    /// One term for each junctor of the node; `None` for one that is about more than presence.
    pub(super) fn junctors(&mut self, node: &Node, object: Id, depth: usize) -> Result<Vec<Option<Id>>, Undecided> {
        let Keywords { all_of, any_of, one_of, not, .. } = node.keywords();
        let mut terms = Vec::new();
        for branch in all_of {
            terms.push(self.branch(branch, object, depth)?);
        }
        if !any_of.is_empty() {
            terms.push(self.branches(any_of, object, depth)?.map(|branches| self.or(&branches)).transpose()?);
        }
        if !one_of.is_empty() {
            let count =
                self.branches(one_of, object, depth)?.map(|branches| self.make(Form::Count, &branches)).transpose()?;
            terms.push(count.map(|count| self.make(Form::OneOf([Constant::Int(1)].into()), &[count])).transpose()?);
        }
        if let Some(branch) = not {
            terms.push(self.branch(branch, object, depth)?.map(|branch| self.not(branch)).transpose()?);
        }
        Ok(terms)
    }

    fn branches(&mut self, nodes: &[Node], object: Id, depth: usize) -> Result<Option<Vec<Id>>, Undecided> {
        nodes.iter().map(|node| self.branch(node, object, depth)).collect()
    }

    fn branch(&mut self, node: &Node, object: Id, depth: usize) -> Result<Option<Id>, Undecided> {
        self.context.budget.spend(8 + node.properties.len() as u64)?;
        // A null meets `required`, but fails `has`.
        let origin = self.get(object).origin;
        let never_null = |name: &str| origin.field(name).old.is_some_and(|field| !field.nullable);
        if depth > MAX_NESTING || !is_about_presence(node) || !node.required.iter().all(|name| never_null(name)) {
            return Ok(None);
        }
        let mut parts = self.junctors(node, object, depth + 1)?;
        for name in &node.required {
            parts.push(Some(self.make(Form::Has(Rc::from(&**name)), &[object])?));
        }
        parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| self.make(Form::And, &parts)).transpose()
    }
}

/// Of the keywords that can reject an object, it has only `required` and further junctors.
pub(super) fn is_about_presence(node: &Node) -> bool {
    let Keywords { choices, format, property_count, opaque, .. } = node.keywords();
    node.properties.iter().all(|(_, property)| *property == Node::default())
        && node.declared_type.is_none()
        && node.additional == Additional::Unset
        && choices.is_none()
        && format.is_none()
        && *property_count == Count::ANY
        && opaque.is_empty()
}
