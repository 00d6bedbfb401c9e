//! Reduces a case, and runs it again after each cut.

use anyhow::Result;
use serde_json::Value;

use super::case::{
    Case, GROUP, Record, entries, items, name, remove, schema, schema_mut, served, versions, versions_mut,
};
use super::record::run;
use super::server::Server;

/// Cuts that are tried at once, each on its own. Those after the first that works are wasted.
const BATCH: usize = 4;

/// A case from which nothing more can be cut while `is_wanted` holds.
pub fn shrink(server: &Server, mut record: Record, is_wanted: impl Fn(&Record) -> Result<bool>) -> Result<Record> {
    let (mut next, mut has_shrunk) = (0, false);
    loop {
        let batch: Vec<Case> = smaller(&record.case).into_iter().skip(next).take(BATCH).collect();
        if batch.is_empty() && !has_shrunk {
            return Ok(record);
        } else if batch.is_empty() {
            (next, has_shrunk) = (0, false);
            continue;
        }
        for outcome in run(server, &batch)? {
            match outcome {
                Ok(reduced) if is_wanted(&reduced)? => {
                    (record, has_shrunk) = (reduced, true);
                    break;
                }
                _ => next += 1,
            }
        }
    }
}

/// Every case that is one cut smaller, the large cuts first.
fn smaller(case: &Case) -> Vec<Case> {
    let mut found: Vec<Case> = Vec::new();
    let mut cut = |change: &dyn Fn(&mut Case)| {
        let mut reduced = case.clone();
        change(&mut reduced);
        let is_whole =
            !reduced.objects.is_empty() && served(&reduced.old).next().is_some() && reduced.old != reduced.new;
        if is_whole && reduced != *case && !found.contains(&reduced) {
            found.push(reduced);
        }
    };
    for object in &case.objects {
        cut(&|case| case.objects.retain(|other| other != object));
    }
    cut(&|case| {
        case.first = None;
        case.objects.iter_mut().for_each(|object| object.under_first = false);
    });
    cut(&|case| case.objects.iter_mut().for_each(|object| object.by_apply = false));
    for version in [&case.old, &case.new].into_iter().flat_map(versions) {
        cut(&|case| drop_version(case, name(version)));
    }
    for pointer in differences(&case.old, &case.new, String::new()) {
        cut(&|case| undo(case, &pointer));
    }
    for (parent, key) in [("/spec", "conversion"), ("/spec/names", "shortNames"), ("/spec/names", "categories")] {
        cut(&|case| case.crds_mut().for_each(|crd| remove_at(crd, parent, key)));
    }
    let extras =
        [("", "subresources"), ("/subresources", "scale"), ("", "selectableFields"), ("", "additionalPrinterColumns")];
    for (parent, key) in extras {
        cut(&|case| case.crds_mut().flat_map(versions_mut).for_each(|version| remove_at(version, parent, key)));
    }
    let schemas = case.first.iter().chain([&case.old, &case.new]).flat_map(versions).map(schema);
    let mut keywords: Vec<_> = schemas.flat_map(|root| members(root, "")).collect();
    keywords.retain(|(_, key)| !["type", "properties", "items", "rule"].contains(&key.as_str()));
    keywords.sort_by_key(|(parent, key)| (parent.matches('/').count(), parent.clone(), key.clone()));
    keywords.dedup();
    for (parent, key) in keywords {
        cut(&|case| drop_from_schemas(case, &parent, &key));
    }
    for (index, object) in case.objects.iter().enumerate() {
        let is_content = |(parent, key): &(String, String)| {
            let pointer = format!("{parent}/{key}");
            !["/apiVersion", "/kind", "/metadata"].iter().any(|identity| pointer.starts_with(identity))
        };
        for (parent, key) in members(&object.manifest, "").into_iter().filter(is_content) {
            cut(&|case| {
                case.objects.get_mut(index).into_iter().for_each(|it| remove_at(&mut it.manifest, &parent, &key))
            });
        }
    }
    found
}

/// Every field and item at any depth, as its parent's pointer and its key.
fn members(value: &Value, pointer: &str) -> Vec<(String, String)> {
    let fields = entries(value).map(|(key, field)| (key.clone(), field));
    let children = fields.chain(items(value).iter().enumerate().map(|(index, item)| (index.to_string(), item)));
    let with_descendants = |(key, child): (String, &Value)| {
        let below = members(child, &format!("{pointer}/{key}"));
        std::iter::once((pointer.to_owned(), key)).chain(below)
    };
    children.flat_map(with_descendants).collect()
}

fn remove_at(value: &mut Value, parent: &str, key: &str) {
    match (value.pointer_mut(parent), key.parse::<usize>()) {
        (Some(Value::Array(list)), Ok(index)) if index < list.len() => drop(list.remove(index)),
        (Some(object), _) => drop(remove(object, key)),
        (None, _) => {}
    }
}

fn drop_version(case: &mut Case, dropped: &str) {
    for listed in case.crds_mut().filter_map(|crd| crd["spec"]["versions"].as_array_mut()) {
        listed.retain(|version| name(version) != dropped);
        if let Some(first) = listed.iter().all(|it| it["storage"] != true).then(|| listed.first_mut()).flatten() {
            first["storage"] = true.into();
        }
    }
    let heir = served(&case.old).next().map(name).unwrap_or_default();
    for object in case.objects.iter_mut().filter(|object| object.version() == dropped) {
        object.manifest["apiVersion"] = format!("{GROUP}/{heir}").into();
    }
}

/// A keyword, or a property with its entry in `required`. The API server then prunes it from the objects.
fn drop_from_schemas(case: &mut Case, parent: &str, key: &str) {
    for root in case.crds_mut().flat_map(versions_mut).map(schema_mut) {
        remove_at(root, parent, key);
        let required =
            parent.strip_suffix("/properties").and_then(|node| root.pointer_mut(&format!("{node}/required")));
        if let Some(Value::Array(required)) = required {
            required.retain(|entry| entry != key);
        }
    }
}

/// The pointers at which the CRDs differ. Versions are paired by position, as far as their names agree.
fn differences(old: &Value, new: &Value, pointer: String) -> Vec<String> {
    let keys: Vec<String> = match (old, new) {
        _ if old == new => return Vec::new(),
        (Value::Object(old), Value::Object(new)) => {
            old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))).cloned().collect()
        }
        (Value::Array(old), Value::Array(new)) if pointer == "/spec/versions" => {
            (0..old.iter().zip(new).take_while(|(old, new)| name(old) == name(new)).count())
                .map(|index| index.to_string())
                .collect()
        }
        _ => Vec::new(),
    };
    let below = keys.into_iter().flat_map(|key| {
        let [old, new] = [old, new].map(|value| value.pointer(&format!("/{key}")).unwrap_or(&Value::Null));
        differences(old, new, format!("{pointer}/{key}"))
    });
    std::iter::once(pointer.clone()).chain(below).collect()
}

/// Makes the new CRD like the old one there.
fn undo(case: &mut Case, pointer: &str) {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return };
    match (case.old.pointer(pointer), case.new.pointer_mut(pointer)) {
        (Some(old), Some(new)) => *new = old.clone(),
        (Some(old), None) => case.new.pointer_mut(parent).into_iter().for_each(|object| object[key] = old.clone()),
        (None, _) => remove_at(&mut case.new, parent, key),
    }
}
