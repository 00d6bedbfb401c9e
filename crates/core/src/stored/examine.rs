//! Finds what the update does to one object, in every version that it may be stored in.

use std::collections::BTreeMap;
use std::rc::Rc;

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::normalize;
use crd_guard_diff::defaults::remove_unwritten;
use crd_guard_diff::effect::{Damage, Impact};
use crd_guard_diff::filter::FieldFilter;
use crd_guard_diff::untouched::is_untouched;
use crd_guard_diff::update::Side;
use crd_guard_model::budget::Undecided;
use serde_json::Value;

use super::plan::{Plan, PlannedRoute};

pub struct Examiner<'e, 'a> {
    pub plan: &'e Plan<'e, 'a>,
    context: &'e Context,
    routes: BTreeMap<&'a str, Rc<[Rc<PlannedRoute<'a>>]>>,
    /// Looking at an object's text first is wasted if the object then has to be built. That uses up credit.
    credit: usize,
}

const CREDIT_FOR_ONE_LOOK: usize = 16;

type Impacts<'a> = Vec<(Rc<PlannedRoute<'a>>, Impact)>;

#[derive(Default)]
pub struct Examined<'a> {
    pub impacts: Impacts<'a>,
    /// The object is damaged only if etcd lacks a default that the list shows.
    pub assumes_unwritten: bool,
}

impl<'e, 'a> Examiner<'e, 'a> {
    pub fn new(plan: &'e Plan<'e, 'a>, context: &'e Context) -> Self {
        Self { plan, context, routes: BTreeMap::new(), credit: 16 * CREDIT_FOR_ONE_LOOK }
    }

    /// `part` holds the changed parts of the object that `json` spells, unless all of it is changed. The rest is read
    /// only if the object may be affected.
    pub fn examine(
        &mut self,
        json: &str,
        part: &mut Value,
        view: &str,
        stored_as: &[&'a str],
    ) -> Result<Examined<'a>, Undecided> {
        let (plan, budget) = (self.plan, &self.context.budget);
        let is_current = self.is_current(part);
        let stored_as = Vec::from_iter(
            stored_as.iter().copied().filter(|stored| !is_current || plan.applies_to_current(stored, view)),
        );
        let is_affected = if plan.parts.fields.is_whole() {
            !self.is_untouched(json, &stored_as, !is_current)?
        } else {
            self.is_affected(part, &stored_as)?
        };
        if !is_affected {
            return Ok(Examined::default());
        }
        let steps_before = budget.left();
        let mut whole = FieldFilter::whole().read(json, budget)?;
        // The round trips copy and free the object several times, which takes twice as long as reading it.
        budget.spend(2 * (steps_before - budget.left()))?;
        let managers = whole
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .and_then(|metadata| metadata.remove("managedFields"));
        let owned = managers.iter().filter_map(Value::as_array).flatten().filter_map(|entry| entry.get("fieldsV1"));
        let owned = Vec::from_iter(owned);

        let (mut impacts, mut if_unwritten) = (Vec::new(), Vec::new());
        let copies = std::iter::repeat_n(whole, stored_as.len());
        for (stored, mut object) in stored_as.into_iter().zip(copies) {
            self.store(&mut object, stored)?;
            self.collect(&object, stored, false, &mut impacts)?;
            // A default that reads show may never have been written, and then follows the new CRD.
            let schema = plan.update.schema(Side::Old, stored, self.context)?;
            if !is_current
                && plan.parts.fields.is_whole()
                && remove_unwritten(schema.place(), &mut object, &owned, budget)?
            {
                self.collect(&object, stored, true, &mut if_unwritten)?;
            }
        }
        let assumes_unwritten = !if_unwritten.is_empty() && impacts.iter().all(|(_, impact)| impact.damage.is_none());
        impacts.append(&mut if_unwritten);
        Ok(Examined { impacts, assumes_unwritten })
    }

    /// Whether the object was last written under the old CRD as it is now. It is then in the storage version, and etcd
    /// holds its defaults. Both resource versions are revisions of the same etcd.
    fn is_current(&self, object: &Value) -> bool {
        let crd = &self.plan.update.old.metadata;
        let written = object
            .get("metadata")
            .and_then(|metadata| metadata.get("resourceVersion"))
            .and_then(Value::as_str)
            .and_then(|text| text.parse::<u64>().ok());
        written.is_some_and(|written| {
            crd.generation == Some(1) || crd.resource_version.parse().is_ok_and(|changed: u64| written > changed)
        })
    }

    fn is_untouched(&mut self, json: &str, stored_as: &[&'a str], may_lack_defaults: bool) -> Result<bool, Undecided> {
        self.credit = self.credit.saturating_add(1);
        let Some(after_a_miss) = self.credit.checked_sub(CREDIT_FOR_ONE_LOOK) else { return Ok(false) };
        for stored in stored_as {
            let old = self.plan.update.schema(Side::Old, stored, self.context)?;
            let (routes, context) = (self.routes(stored)?, self.context);
            if !routes.iter().all(|it| is_untouched(json, old.place(), &it.change.new, may_lack_defaults, context)) {
                self.credit = after_a_miss;
                return Ok(false);
            }
        }
        self.credit = self.credit.saturating_add(CREDIT_FOR_ONE_LOOK);
        Ok(true)
    }

    fn is_affected(&mut self, part: &mut Value, stored_as: &[&'a str]) -> Result<bool, Undecided> {
        for stored in stored_as.iter().filter(|_| !self.plan.parts.fields.is_empty()) {
            let mut copy = (stored_as.len() > 1).then(|| part.clone());
            let object = copy.as_mut().unwrap_or(part);
            self.store(object, stored)?;
            for route in self.routes(stored)?.iter() {
                if !route.change.impacts(object, Some(&self.plan.parts), self.context)?.is_empty() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn collect(
        &mut self,
        object: &Value,
        stored: &'a str,
        only_failures: bool,
        found: &mut Impacts<'a>,
    ) -> Result<(), Undecided> {
        for route in self.routes(stored)?.iter() {
            let mut impacts = route.change.impacts(object, None, self.context)?;
            if route.is_second_write {
                impacts.retain(|impact| matches!(impact.damage, Some(Damage::Frozen | Damage::StatusRejected)));
            }
            impacts.retain(|impact| !only_failures || impact.damage.is_some_and(|damage| damage != Damage::Lost));
            found.extend(impacts.into_iter().map(|impact| (Rc::clone(route), impact)));
        }
        Ok(())
    }

    /// Makes the object what a read from etcd gives, if it is stored in `version`.
    fn store(&self, object: &mut Value, version: &str) -> Result<(), Undecided> {
        let schema = self.plan.update.schema(Side::Old, version, self.context)?;
        normalize(schema.place(), object, &self.context.budget).map(drop)
    }

    fn routes(&mut self, stored: &'a str) -> Result<Rc<[Rc<PlannedRoute<'a>>]>, Undecided> {
        if !self.routes.contains_key(stored) {
            self.routes.insert(stored, self.plan.routes(stored, self.context)?.into_iter().map(Rc::new).collect());
        }
        Ok(self.routes.get(stored).cloned().unwrap_or_default())
    }
}
