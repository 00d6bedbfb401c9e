//! Waiver tokens. Users store them in annotations, so the input of a version never changes: every word of it is spelt
//! out here, and none comes from a message or from the order of an enum.
//!
//! Version 1 is `w` and the first 8 bytes, in hex, of a SHA-256 over the CRD's name and then the sorted inputs of the
//! findings. Each string is preceded by its length, as 8 bytes in little-endian order.

use crd_guard_diff::edit::{Edit, Example, Limit, Strategy};
use crd_guard_model::quote;
use crd_guard_model::schema::Types;
use sha2::{Digest, Sha256};

use crate::detail::{Detail, SubresourceEdit};
use crate::finding::Finding;

pub fn v1<'f>(crd: &str, findings: impl IntoIterator<Item = &'f Finding>) -> String {
    let mut inputs = Vec::from_iter(findings.into_iter().map(v1_input));
    inputs.sort_unstable();
    let mut hash = Sha256::new();
    for part in [crd].into_iter().chain(inputs.iter().flatten().map(String::as_str)) {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    // The prefix keeps YAML from reading a token as a number.
    format!("w{:.16x}", hash.finalize())
}

/// The rule's id, the version, the path, and what tells this change from another one there.
fn v1_input(finding: &Finding) -> Vec<String> {
    let path = finding.path.as_ref().map(ToString::to_string);
    let place = [finding.rule.id().into(), finding.version.clone().unwrap_or_default(), path.unwrap_or_default()];
    let change = match &finding.detail {
        Detail::Field { field, before, after } => {
            vec![(*field).into(), before.clone().unwrap_or_default(), after.clone().unwrap_or_default()]
        }
        Detail::Deleted { uid } => vec![uid.clone()],
        Detail::Downgraded { highest } => vec![highest.clone()],
        Detail::VersionRemoved { is_removed, .. } => vec![if *is_removed { "true" } else { "false" }.into()],
        Detail::WebhookDropped { stored, .. } => stored.clone(),
        Detail::Subresource(SubresourceEdit::StatusAdded) => vec!["0".into()],
        Detail::Subresource(SubresourceEdit::StatusRemoved) => vec!["1".into()],
        Detail::Subresource(SubresourceEdit::ScaleRemoved) => vec!["2".into()],
        Detail::Subresource(SubresourceEdit::ScaleRepointed) => vec!["3".into()],
        Detail::Schema { edit, .. } | Detail::Diverges { edit, .. } => v1_edit(edit),
        _ => Vec::new(),
    };
    place.into_iter().chain(change).collect()
}

fn v1_edit(edit: &Edit) -> Vec<String> {
    match edit {
        Edit::Dropped | Edit::Required | Edit::Undecided { .. } => Vec::new(),
        Edit::Closed => vec!["unknown fields".into()],
        Edit::Retyped { after, .. } | Edit::Typed(after) => vec![v1_types(*after).into()],
        Edit::Narrowed(limits) => limits.iter().map(v1_limit).collect(),
        Edit::RulesAdded(rules) => rules.iter().map(|rule| rule.text.clone()).collect(),
        Edit::Default { after, .. } => after.iter().cloned().collect(),
        Edit::Merge { after: Strategy::Atomic, .. } => vec!["atomic".into()],
        Edit::Merge { after: Strategy::Granular, .. } => vec!["granular".into()],
        Edit::Merge { after: Strategy::Set, .. } => vec!["a set".into()],
        Edit::Merge { after: Strategy::Keyed(keys), .. } => {
            vec![format!("a map keyed by {}", Vec::from_iter(keys.iter().map(|key| quote::brief(key, 63))).join(", "))]
        }
    }
}

fn v1_limit(Limit { keyword, value, is_exclusive, rejects }: &Limit) -> String {
    match (value, rejects) {
        (Some(value), _) => format!("{keyword}={value}{}", if *is_exclusive { ", exclusive" } else { "" }),
        (None, Example::Values(values, count)) if *keyword == "enum" => {
            format!("enum-{count}{}", serde_json::Value::from(values.as_slice()))
        }
        (None, _) => (*keyword).into(),
    }
}

fn v1_types(types: Types) -> &'static str {
    match types {
        Types::OBJECT => "object",
        Types::ARRAY => "array",
        Types::STRING => "string",
        Types::INTEGER => "integer",
        Types::NUMBER | Types::FRACTION => "number",
        Types::BOOLEAN => "boolean",
        other if other == Types::INTEGER | Types::STRING => "int-or-string",
        _ => "any type",
    }
}
