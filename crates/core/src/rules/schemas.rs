//! Decides which schemas to compare, and which rule each difference falls under.

use std::collections::{BTreeMap, BTreeSet};

use super::{Rule, divergence};
use crate::budget::Undecided;
use crate::compare::{Comparison, Difference, Edit, Scope, compare};
use crate::context::Context;
use crate::finding::{Detail, Finding, Level};
use crate::path::Path;
use crate::update::{Root, Side, Update};

/// Objects held in the old CRD's version `from` meet the new CRD's version `to`.
#[derive(Clone, Copy)]
struct Meeting<'a> {
    from: &'a str,
    to: &'a str,
}

/// Remembers comparisons, as versions often share their schemas.
pub struct Comparisons<'c> {
    pub context: &'c Context,
    scope: Scope,
    known: BTreeMap<(usize, usize), Comparison>,
}

impl<'c> Comparisons<'c> {
    pub fn new(scope: Scope, context: &'c Context) -> Self {
        Self { context, scope, known: BTreeMap::new() }
    }

    pub fn of(&mut self, old: &Root, new: &Root) -> &Comparison {
        let key = (old.identity(), new.identity());
        let is_known = self.known.contains_key(&key);
        let comparison =
            self.known.entry(key).or_insert_with(|| compare(old.place(), new.place(), self.scope, self.context));
        if is_known && self.context.budget.spend(comparison.reporting_steps).is_err() {
            *comparison = Comparison { is_cut_short: true, ..Comparison::default() };
        }
        comparison
    }
}

pub fn on_update(update: &Update, context: &Context) -> Vec<Finding> {
    let mut meetings = meetings(update);
    let mut findings = Vec::new();
    let mut stopped_in = None;
    // All that can lose data is found before any step goes to patterns and CEL.
    for scope in [Scope::Shape, Scope::Constraints] {
        let mut comparisons = Comparisons::new(scope, context);
        meetings.retain(|meeting| {
            match meet(update, *meeting, &mut comparisons, &mut findings) {
                Ok(()) => return true,
                Err(Undecided::Budget) => stopped_in = stopped_in.or(Some(meeting.to)),
                Err(reason) => findings.push(Finding::unchecked("the schema", reason).in_version(meeting.to)),
            }
            false
        });
    }
    if let Some(version) = stopped_in {
        findings.push(Finding::unchecked("the rest of the schemas", Undecided::Budget).in_version(version));
    } else if let Err(Undecided::Budget) = divergence::find(update, context, &mut findings) {
        findings.push(Finding::unchecked("whether the served versions diverge", Undecided::Budget));
    }
    findings
}

fn meetings<'a>(update: &Update<'a>) -> Vec<Meeting<'a>> {
    let mut meetings = Vec::new();
    for old in &update.old.spec.versions {
        let name = old.name.as_str();
        let Some(new) = update.version(Side::New, name) else { continue };
        let is_in_use = (old.served && new.served) || update.stored.contains(name);
        if is_in_use && !old.has_same_schema_text(new) {
            meetings.push(Meeting { from: name, to: name });
        }
    }
    // If the budget runs out, it should not be on the version that holds the data.
    meetings.sort_by_key(|meeting| !update.stored.contains(meeting.from));
    let unconverted = update.storage_switch().filter(|_| !update.new.converts_by_webhook());
    meetings.extend(unconverted.map(|(from, to)| Meeting { from, to }));
    meetings
}

fn meet(
    update: &Update,
    meeting: Meeting,
    comparisons: &mut Comparisons,
    findings: &mut Vec<Finding>,
) -> Result<(), Undecided> {
    let Meeting { from, to } = meeting;
    let context = comparisons.context;
    let (old, new) = (update.root(Side::Old, from, context)?, update.root(Side::New, to, context)?);
    let only_stored = match Vec::from_iter(update.stored.iter().take(2)).as_slice() {
        [only] if **only != from && !update.old.converts_by_webhook() => update.root(Side::Old, only, context).ok(),
        _ => None,
    };
    // Unconverted, a field that the storage version lacks never reached etcd.
    let was_never_stored =
        |path: &Path| only_stored.as_ref().is_some_and(|storage| storage.place().reach(path.segments()).is_none());
    let already_said: BTreeSet<(Rule, &Path)> = (findings.iter().take_while(|_| from != to))
        .filter(|finding| finding.version.as_deref() == Some(to))
        .filter_map(|finding| Some((finding.rule, finding.path.as_ref()?)))
        .collect();

    let comparison = comparisons.of(&old, &new);
    let is_news = |Difference { path, edit }: &&Difference| {
        let rule = rule_for(edit);
        (update.serves(Side::New, to) || !only_validates(edit))
            && !already_said.contains(&(rule, path))
            && (rule != Rule::FieldPruned || !was_never_stored(path))
    };
    let news: Vec<Finding> =
        comparison.differences.iter().filter(is_news).map(|found| finding(found, meeting)).collect();
    findings.extend(news);
    if comparison.is_cut_short { Err(Undecided::Budget) } else { Ok(()) }
}

/// A write is validated by the version that it is sent through alone. A stored one still prunes and defaults.
fn only_validates(edit: &Edit) -> bool {
    match edit {
        Edit::Required | Edit::RulesAdded(_) => true,
        Edit::Narrowed(limits) => limits.iter().all(|limit| limit.keyword != "nullable"),
        _ => false,
    }
}

pub fn rule_for(edit: &Edit) -> Rule {
    match edit {
        Edit::Dropped | Edit::Closed => Rule::FieldPruned,
        Edit::Retyped { .. } => Rule::TypeChanged,
        Edit::Typed(_) => Rule::FieldTyped,
        Edit::Required => Rule::RequiredAdded,
        Edit::Narrowed(_) => Rule::ValidationTightened,
        Edit::RulesAdded(_) => Rule::CelTightened,
        Edit::Default { .. } => Rule::DefaultChanged,
        Edit::Merge { .. } => Rule::MergeStrategyChanged,
        Edit::Undecided { .. } => Rule::Unchecked,
    }
}

fn finding(Difference { path, edit }: &Difference, Meeting { from, to }: Meeting) -> Finding {
    let rule = match rule_for(edit) {
        Rule::FieldPruned | Rule::TypeChanged if from != to => Rule::StorageDropsFields,
        rule => rule,
    };
    let detail = Detail::Schema { edit: edit.clone(), stored_as: (from != to).then(|| from.into()) };
    let finding = Finding { path: Some(path.clone()), ..Finding::new(rule, detail).in_version(to) };
    // A controller writes its status again.
    if rule == Rule::FieldPruned && path.is_under_status() {
        Finding { level: Level::Warn, ..finding }
    } else {
        finding
    }
}
