//! With conversion None, a read shows only what its own version declares. Absence from it then proves nothing.

use std::collections::BTreeMap;

use crd_guard_apiserver::context::Context;
use crd_guard_diff::compare::{Scope, compare};
use crd_guard_diff::edit::Edit;
use crd_guard_diff::update::{Side, Update};
use crd_guard_model::budget::Undecided;
use crd_guard_model::path::Path;

/// What each version of the old CRD hides of the objects that are stored in others.
#[derive(Default)]
pub struct HiddenFields(BTreeMap<String, Vec<Path>>);

impl HiddenFields {
    pub fn of(
        &mut self,
        view: &str,
        stored_as: &[&str],
        update: &Update,
        context: &Context,
    ) -> Result<&[Path], Undecided> {
        if !self.0.contains_key(view) {
            let schema = |name| update.schema(Side::Old, name, context);
            let mut hidden = Vec::new();
            for stored in
                stored_as.iter().filter(|stored| **stored != view && update.version(Side::Old, view).is_some())
            {
                let comparison = compare(schema(stored)?.place(), schema(view)?.place(), Scope::Shape, context);
                if comparison.is_cut_short {
                    return Err(Undecided::Budget);
                }
                let losses = comparison.differences.into_iter().filter(|difference| difference.edit != Edit::Required);
                hidden.extend(losses.map(|difference| difference.path));
            }
            self.0.insert(view.into(), hidden);
        }
        Ok(self.0.get(view).map_or(&[], Vec::as_slice))
    }
}
