//! With conversion None, an export shows only what its own version declares. Absence from it then proves nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crd_guard_apiserver::context::Context;
use crd_guard_diff::compare::{Scope, compare};
use crd_guard_diff::edit::Edit;
use crd_guard_diff::update::{Side, Update};
use crd_guard_model::budget::Undecided;
use crd_guard_model::path::Path;

use crate::finding::Finding;

/// What the old CRD's other versions hide of the objects held in one of them.
pub struct HiddenFields<'v, 'a> {
    update: &'v Update<'a>,
    holder: &'v str,
    hidden: RefCell<BTreeMap<&'a str, Rc<[Path]>>>,
}

impl<'v, 'a> HiddenFields<'v, 'a> {
    pub fn new(update: &'v Update<'a>, holder: &'v str) -> Self {
        Self { update, holder, hidden: RefCell::default() }
    }

    /// Whether an object read through `view` may lack some of what `finding` is about.
    pub fn hides(&self, view: &str, finding: &Finding, context: &Context) -> Result<bool, Undecided> {
        let is_only_stored = self.update.stored.len() == 1 && self.update.stored.contains(view);
        let other = self.update.version(Side::Old, view).filter(|_| view != self.holder && !is_only_stored);
        let Some(other) = other else { return Ok(false) };
        let hidden = self.hidden_by(&other.name, context)?;
        context.budget.spend(hidden.len() as u64)?;
        let subject = finding.extent();
        Ok(hidden.iter().any(|path| path.overlaps(subject)))
    }

    fn hidden_by(&self, view: &'a str, context: &Context) -> Result<Rc<[Path]>, Undecided> {
        if let Some(known) = self.hidden.borrow().get(view) {
            return Ok(Rc::clone(known));
        }
        let root = |name| self.update.schema(Side::Old, name, context);
        let comparison = compare(root(self.holder)?.place(), root(view)?.place(), Scope::Shape, context);
        if comparison.is_cut_short {
            return Err(Undecided::Budget);
        }
        let losses = comparison.differences.into_iter().filter(|difference| difference.edit != Edit::Required);
        let hidden: Rc<[Path]> = losses.map(|difference| difference.path).collect();
        self.hidden.borrow_mut().insert(view, Rc::clone(&hidden));
        Ok(hidden)
    }
}
