//! Moves `managedFields` entries off the retired versions.
//!
//! Server-side apply converts the object to every version that an entry names, and fails once one of them is gone.

use crd_guard_cluster::Resource;
use crd_guard_model::quote;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry};

use crate::field_set::{self, FieldSet};
use crate::live_crd::LiveCrd;
use crate::object_diff::Paths;

pub struct MovedEntries {
    pub entries: Vec<ManagedFieldsEntry>,
    /// Whose ownership of what could not be kept as it was.
    pub not_kept: Paths,
}

/// `None` if the entries can stay as they are.
pub fn move_to_storage_version(entries: &[ManagedFieldsEntry], crd: &LiveCrd) -> Option<MovedEntries> {
    let must_move = |entry| version_of(entry).is_some_and(|version| crd.must_move_entries_of(version));
    // A rewrite that fills in a default becomes its owner, and would conflict with the next apply that sets the field.
    let is_ours = |entry: &ManagedFieldsEntry| entry.manager.as_deref() == Some(Resource::FIELD_MANAGER);
    if !entries.iter().any(|entry| must_move(entry) || is_ours(entry)) {
        return None;
    }

    let mut moved = MovedEntries { entries: Vec::new(), not_kept: Paths::new() };
    for entry in entries.iter().filter(|entry| !is_ours(entry)) {
        let kept = if must_move(entry) { moved.translate(entry, crd) } else { Some(entry.clone()) };
        kept.into_iter().for_each(|entry| moved.add(entry));
    }
    Some(moved)
}

/// With one version and no entry to move, an object is stored as it should be.
pub fn needs_write(moved: Option<&MovedEntries>, crd: &LiveCrd) -> bool {
    moved.is_some() || !crd.other_versions.is_empty()
}

impl MovedEntries {
    fn translate(&mut self, entry: &ManagedFieldsEntry, crd: &LiveCrd) -> Option<ManagedFieldsEntry> {
        let translation = field_set::translate(fields_of(entry)?, &crd.storage.schema);
        let manager = quote::brief(entry.manager.as_deref().unwrap_or_default(), 128);
        let paths = translation.undeclared.iter().chain(&translation.reshaped);
        self.not_kept.extend(paths.map(|path| format!("{path} (manager {manager})")));
        (!translation.fields.is_empty()).then(|| ManagedFieldsEntry {
            api_version: Some(format!("{}/{}", crd.group(), crd.storage.name)),
            fields_v1: Some(FieldsV1(translation.fields.into())),
            ..entry.clone()
        })
    }

    /// A manager that updated through two versions has two entries. Of two that are alike, the server keeps only one.
    fn add(&mut self, entry: ManagedFieldsEntry) {
        fn identity(entry: &ManagedFieldsEntry) -> [&Option<String>; 4] {
            [&entry.manager, &entry.operation, &entry.api_version, &entry.subresource]
        }
        let Some(twin) = self.entries.iter_mut().find(|known| identity(known) == identity(&entry)) else {
            return self.entries.push(entry);
        };
        let mut sets = [&*twin, &entry].into_iter().filter_map(fields_of).filter(|fields| !fields.is_empty());
        let mut united = sets.next().cloned().unwrap_or_default();
        sets.for_each(|fields| field_set::unite(&mut united, fields));
        twin.fields_v1 = Some(FieldsV1(united.into()));
        twin.time = twin.time.take().max(entry.time);
    }
}

pub fn version_of(entry: &ManagedFieldsEntry) -> Option<&str> {
    entry.api_version.as_deref()?.rsplit('/').next()
}

pub fn fields_of(entry: &ManagedFieldsEntry) -> Option<&FieldSet> {
    entry.fields_v1.as_ref()?.0.as_object()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{crd, entry, version, widget};

    fn after_move(entries: &[Value]) -> Option<(Value, Vec<String>)> {
        let fields = json!({"a": {"type": "string"}, "b": {"type": "string"}});
        let versions = ["v1alpha1", "v1", "v2"].map(|name| version(name, fields.clone()));
        let json = crd(&versions, "v1", &["v1alpha1", "v1"]).to_string();
        let moved =
            move_to_storage_version(&widget("w", json!({}), entries).managed_fields, &LiveCrd::parse(&json).unwrap())?;
        Some((json!(moved.entries), moved.not_kept.into_iter().collect()))
    }

    #[test]
    fn entries_of_versions_that_stay_are_left_alone() {
        let owned = json!({"f:a": {}});
        assert_eq!(after_move(&[entry("x", "Apply", "v1", owned.clone()), entry("y", "Apply", "v2", owned)]), None);
    }

    #[test]
    fn an_entry_moves_and_says_what_it_leaves_behind() {
        let moved = after_move(&[entry("flux", "Apply", "v1alpha1", json!({"f:a": {}, "f:old": {}}))]);
        let expected = json!([entry("flux", "Apply", "v1", json!({"f:a": {}}))]);
        assert_eq!(moved, Some((expected, vec![".spec.old (manager flux)".to_owned()])));
    }

    #[test]
    fn updates_through_two_versions_become_one_entry_with_the_later_time() {
        let mut later = entry("operator", "Update", "v1", json!({"f:b": {}}));
        later["time"] = json!("2025-01-01T00:00:00Z");
        let mut of_status = entry("operator", "Update", "v1", json!({"f:a": {}}));
        of_status["subresource"] = json!("status");
        let earlier = entry("operator", "Update", "v1alpha1", json!({"f:a": {}}));

        let (entries, _) = after_move(&[earlier, later.clone(), of_status.clone()]).unwrap();
        later["fieldsV1"]["f:spec"]["f:a"] = json!({});
        assert_eq!(entries, json!([later, of_status]));
    }

    #[test]
    fn emptied_entries_and_our_own_go() {
        let ours = entry(Resource::FIELD_MANAGER, "Update", "v1", json!({"f:a": {}}));
        let of_a_removed_version = entry("x", "Update", "v0", json!({"f:old": {}}));
        assert_eq!(after_move(&[ours, of_a_removed_version]).unwrap().0, json!([]));
    }
}
