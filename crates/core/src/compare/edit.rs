//! The neutral changes that the walker finds. Rules decide what each one means.

use serde_json::Value;

use crate::budget::Undecided;
use crate::cel::FreezeRisk;
use crate::object::{Changes, Fault, FaultKind, Verdicts};
use crate::path::{Location, Path, Step};
use crate::schema::Types;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: Path,
    pub edit: Edit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// The field, or with a path that ends in `*` every key that is not declared, is no longer kept.
    Dropped,
    /// The object stays, but loses the fields that its schema does not name.
    Closed,
    Retyped {
        before: Types,
        after: Types,
        example: Option<Value>,
    },
    /// Anything was kept here, and now only this type is valid.
    Typed(Types),
    Required,
    Narrowed(Vec<Limit>),
    RulesAdded(Vec<AddedRule>),
    Default {
        before: Option<String>,
        after: Option<String>,
        readers: Option<Readers>,
    },
    Merge {
        before: Strategy,
        after: Strategy,
    },
    Undecided {
        subject: String,
        reason: Undecided,
    },
}

/// A keyword that rejects something which was valid.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub keyword: &'static str,
    /// The keyword's new value as text, where it has a short one.
    pub value: Option<String>,
    pub rejects: Example,
}

/// Long values are described rather than built, since the policy only mentions them.
#[derive(Clone, Debug, PartialEq)]
pub enum Example {
    /// The first few values, and how many there are in all where that is known.
    Values(Vec<Value>, usize),
    Characters(u64),
    Items(u64),
    Fields(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct AddedRule {
    pub text: String,
    pub risk: Option<FreezeRisk>,
}

/// Unchanged CEL rules that name a field which gains a default. They may fail on an object that they let pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Readers {
    /// How far below the root the outermost of them is.
    pub depth: usize,
    pub rules: Vec<String>,
}

/// How server-side apply merges a list or an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Strategy {
    Atomic,
    Granular,
    Set,
    Keyed(Vec<String>),
}

/// Something that happened to one value of an object under the new schema.
#[derive(Clone, Copy)]
pub(crate) enum Symptom<'s> {
    Pruned,
    Defaulted,
    Fault(&'s Fault),
    Undecided,
}

impl Strategy {
    /// Whether a list that was valid under `before` can hold what this counts as one item twice.
    pub(crate) fn finds_duplicates_in(&self, before: &Self) -> bool {
        match (before, self) {
            (_, Self::Atomic | Self::Granular) => false,
            (Self::Keyed(were), Self::Keyed(keys)) => !were.iter().all(|key| keys.binary_search(key).is_ok()),
            _ => true,
        }
    }
}

impl Example {
    pub(crate) fn one(value: impl Into<Value>) -> Self {
        Self::Values(vec![value.into()], 1)
    }
}

/// All that the new schema did to an object, and where.
pub(crate) fn symptoms<'s>(
    changes: &'s Changes,
    verdicts: &'s Verdicts,
) -> impl Iterator<Item = (Symptom<'s>, &'s Location)> + Clone {
    let pruned = changes.pruned.iter().map(|at| (Symptom::Pruned, at));
    let defaulted = changes.defaulted.iter().map(|at| (Symptom::Defaulted, at));
    let faults = verdicts.faults.iter().map(|fault| (Symptom::Fault(fault), &fault.at));
    pruned.chain(defaulted).chain(faults).chain(verdicts.undecided.iter().map(|(at, _)| (Symptom::Undecided, at)))
}

impl Edit {
    /// False where a count of affected objects would always be zero, and so mislead.
    pub(crate) fn shows_in_objects(&self) -> bool {
        match self {
            Self::Default { before, .. } => before.is_none(),
            Self::Undecided { .. } => false,
            _ => self.can_harm(),
        }
    }

    /// False where no stored object could make this worse than it looks.
    pub(crate) fn can_harm(&self) -> bool {
        match self {
            Self::Merge { before, after } => after.finds_duplicates_in(before),
            Self::Default { readers, .. } => readers.is_some(),
            _ => true,
        }
    }

    pub(crate) fn readers(&self) -> Option<&Readers> {
        if let Self::Default { readers, .. } = self { readers.as_ref() } else { None }
    }

    /// About how much of the CRD's text this holds.
    pub(super) fn text_length(&self) -> usize {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        match self {
            Self::Narrowed(limits) => limits.iter().map(|limit| length(&limit.value)).sum(),
            Self::RulesAdded(rules) => rules.iter().map(|rule| rule.text.len()).sum(),
            Self::Default { before, after, readers } => {
                length(before) + length(after) + readers.iter().flat_map(|of| &of.rules).map(String::len).sum::<usize>()
            }
            _ => 0,
        }
    }

    /// Whether this change at `path` causes `symptom`. It ties stored objects to findings, and confirms witnesses.
    pub(crate) fn causes(&self, path: &Path, symptom: Symptom, at: &Location) -> bool {
        let fault = if let Symptom::Fault(fault) = symptom { Some(&fault.kind) } else { None };
        if let (Some(readers), Some(FaultKind::Rule { text, .. })) = (self.readers(), fault) {
            return readers.rules.contains(text) && path.passes_through(at);
        }
        let Some(below) = path.leads_to(at) else { return false };
        match (self, symptom, fault) {
            // These silence their echoes, and so answer for them.
            (Self::Typed(_) | Self::Retyped { .. }, symptom, _) => !matches!(symptom, Symptom::Defaulted),
            (Self::Closed, Symptom::Pruned, _) => match below.split_last() {
                Some((Step::Field(_), between)) => between.iter().all(|step| matches!(step, Step::Index(_))),
                _ => false,
            },
            _ if !below.is_empty() => false,
            (Self::Narrowed(limits), Symptom::Pruned, _) | (Self::Narrowed(limits), _, Some(FaultKind::Type)) => {
                limits.iter().any(|limit| limit.keyword == "nullable")
            }
            (Self::RulesAdded(rules), _, Some(FaultKind::Rule { text, .. })) => {
                rules.iter().any(|rule| rule.text == *text)
            }
            (Self::Dropped, Symptom::Pruned, _)
            | (Self::Default { .. }, Symptom::Defaulted, _)
            | (Self::Required, _, Some(FaultKind::Required))
            | (Self::Narrowed(_), _, Some(FaultKind::Limit(_) | FaultKind::Embedded))
            | (Self::Narrowed(_) | Self::RulesAdded(_), Symptom::Undecided, _)
            | (Self::Merge { .. }, _, Some(FaultKind::Duplicate)) => true,
            _ => false,
        }
    }
}
