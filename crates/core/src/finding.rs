//! A finding is data. Only `render` makes sentences of it.

use serde::Serialize;
use serde_json::Value;

use crate::compare::Edit;
use crate::path::{Path, Segment};
use crate::rules::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Warn,
    Deny,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: Rule,
    pub level: Level,
    pub version: Option<String>,
    pub path: Option<Path>,
    /// An object that the old CRD keeps and the new one rejects or prunes.
    pub witness: Option<Value>,
    /// For a transition rule, the stored object that `witness` updates.
    pub witness_before: Option<Value>,
    pub affected: Option<Affected>,
    pub waived: Option<Waived>,
    pub(crate) detail: Detail,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Affected {
    pub count: usize,
    pub total: usize,
    /// The first few, sorted, as `namespace/name`.
    pub names: Vec<String>,
    /// How many of `count` are hurt badly enough to raise a warning to a denial.
    #[serde(skip)]
    pub(crate) harmed: usize,
    /// False if some objects were not seen, or could not be judged.
    #[serde(skip)]
    pub(crate) is_complete: bool,
    /// Kubewarden answers a list from a cache, and does not say how old it is.
    #[serde(skip)]
    pub(crate) is_cached: bool,
    #[serde(skip)]
    pub(crate) kind: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "by", rename_all = "lowercase")]
pub enum Waived {
    Settings { reason: String },
    Annotation { token: String },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Detail {
    /// `is_ready`: the successor is the storage version already.
    StoredVersionRemoved {
        successor: String,
        is_ready: bool,
        is_downgrade: bool,
    },
    Defaults {
        count: usize,
    },
    PreserveUnknown(PreserveCause),
    Identity {
        field: &'static str,
        before: String,
        after: String,
    },
    Deleted {
        uid: String,
    },
    Trimmed {
        is_storage: bool,
    },
    Downgraded {
        highest: String,
    },
    /// `may_be_stored`: the old CRD is a manifest, which does not tell what a cluster once stored.
    VersionRemoved {
        is_removed: bool,
        was_served: bool,
        may_be_stored: bool,
    },
    StorageChanged {
        from: String,
        stored: Vec<String>,
        ends_rollback: bool,
    },
    /// `serves_another`: clients can still use a version other than the storage version.
    WebhookDropped {
        stored: Vec<String>,
        serves_another: bool,
    },
    CaBundleDropped,
    Subresource(SubresourceEdit),
    PruningEnabled,
    /// `stored_as`: the old storage version, when its objects meet the finding's version unconverted.
    Schema {
        edit: Edit,
        stored_as: Option<String>,
    },
    /// What version `holder` keeps meets the finding's version.
    Diverges {
        holder: String,
        into_storage: bool,
        edit: Edit,
    },
    ManagedFields,
    Unchecked {
        subject: String,
        reason: String,
    },
    MigrationPending {
        stored: Vec<String>,
        storage: String,
    },
    PruningOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PreserveCause {
    Created,
    TurnedOn,
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SubresourceEdit {
    StatusAdded,
    StatusRemoved,
    ScaleRemoved,
    ScaleRepointed,
}

impl Finding {
    pub(crate) fn new(rule: Rule, detail: Detail) -> Self {
        let level = rule.info().level;
        Self {
            rule,
            level,
            version: None,
            path: None,
            witness: None,
            witness_before: None,
            affected: None,
            waived: None,
            detail,
        }
    }

    pub(crate) fn unchecked(subject: impl Into<String>, reason: impl ToString) -> Self {
        Self::new(Rule::Unchecked, Detail::Unchecked { subject: subject.into(), reason: reason.to_string() })
    }

    pub(crate) fn in_version(self, version: &str) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// The change to a schema that this finding reports, if it reports one.
    pub(crate) fn edit(&self) -> Option<&Edit> {
        if let Detail::Schema { edit, .. } = &self.detail { Some(edit) } else { None }
    }

    /// The part of an object that decides whether this finding touches it.
    pub(crate) fn extent(&self) -> &[Segment] {
        let path = self.path.as_ref().map_or(&[][..], Path::segments);
        self.edit().and_then(Edit::readers).and_then(|readers| path.get(..readers.depth)).unwrap_or(path)
    }

    /// The old CRD's version whose objects this finding is about, and the new CRD's version that they meet.
    pub(crate) fn meeting(&self) -> Option<(&str, &str)> {
        let Detail::Schema { stored_as, .. } = &self.detail else { return None };
        let version = self.version.as_deref()?;
        Some((stored_as.as_deref().unwrap_or(version), version))
    }
}
