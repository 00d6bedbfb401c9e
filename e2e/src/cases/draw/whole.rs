//! Draws a whole case from its seed.

use serde_json::{Value, json};

use super::crd_edits::{
    CRD_EDITS, CrdEdit, Draft, VERSION_NAMES, add_column, add_selectable_field, set_scale, webhook, weighted,
};
use super::dice::Dice;
use super::keywords::RULES;
use super::schema_edits::{SCHEMA_EDITS, SchemaEdit, when};
use super::site::Site;
use super::{rules, schemas, values};
use crate::cases::case::{Case, Edit, GROUP, Object, name, remove, schema, schema_mut, served, versions, versions_mut};
use crate::crd::crd;

#[derive(Clone, Copy)]
enum Kind {
    Schema(SchemaEdit),
    Crd(CrdEdit),
}

fn kinds() -> Vec<(&'static str, usize, Kind)> {
    let in_schema = SCHEMA_EDITS.iter().map(|&(name, weight, edit)| (name, weight, Kind::Schema(edit)));
    in_schema.chain(CRD_EDITS.iter().map(|&(name, weight, edit)| (name, weight, Kind::Crd(edit)))).collect()
}

/// The name of every kind of edit.
pub fn edit_kinds() -> Vec<&'static str> {
    kinds().into_iter().map(|(name, ..)| name).collect()
}

/// The kinds of edit are drawn first, and then CRDs until one can take them. So a kind that few CRDs can take still
/// gets its share. None if two kinds do not go together.
pub fn draw(seed: u64) -> Option<Case> {
    let dice = &mut Dice::new(seed);
    let count = if dice.percent(35) { 2 } else { 1 };
    let edits = (0..count).map(|_| weighted(dice, &kinds())).collect::<Option<Vec<_>>>()?;
    (0..300).find_map(|_| attempt(dice, seed, &edits))
}

fn attempt(dice: &mut Dice, seed: u64, kinds: &[(&str, Kind)]) -> Option<Case> {
    let mut root = schemas::root(dice);
    let ranges = dice.percent(22).then(|| rules::add_range(dice, &mut root));
    let old = old_crd(dice, root)?;
    let first = if dice.percent(45) { Some(first_crd(dice, &old)?) } else { None };

    let mut objects = Vec::new();
    for name in ["one", "two", "three"].into_iter().take(dice.pick([1, 1, 2, 2, 3])) {
        let earlier = first.as_ref().filter(|_| objects.is_empty() || dice.percent(50));
        let mut manifest = manifest(dice, earlier.unwrap_or(&old), name)?;
        if let Some(ranges) = &ranges {
            manifest.get_mut("spec")?.as_object_mut()?.insert("range".into(), dice.one_of(ranges.clone()));
        }
        objects.push(Object { manifest, under_first: earlier.is_some(), by_apply: dice.percent(40) });
    }

    let storage = first.iter().chain([&old]).flat_map(versions).filter(|version| version["storage"] == true);
    let mut draft = Draft {
        crd: old.clone(),
        objects: objects.iter().map(|object| object.manifest.clone()).collect(),
        stored: storage.map(|version| name(version).into()).collect(),
    };
    let mut edits = Vec::new();
    for (name, kind) in kinds {
        let before = draft.crd.clone();
        let place = match kind {
            Kind::Schema(edit) => draft.edit_schemas(dice, *edit)?,
            Kind::Crd(edit) => edit(dice, &mut draft)?,
        };
        when(draft.crd != before)?;
        edits.push(Edit { kind: name.to_string(), place });
    }
    (draft.serves_any() && draft.crd != old).then_some(Case { seed, first, old, new: draft.crd, objects, edits })
}

fn draft_of(crd: Value) -> Draft {
    Draft { crd, objects: Vec::new(), stored: Vec::new() }
}

fn old_crd(dice: &mut Dice, root: Value) -> Option<Value> {
    let mut version = json!({"name": dice.pick(VERSION_NAMES), "served": true, "storage": true});
    if root["properties"]["status"].is_object() && dice.percent(70) {
        version["subresources"]["status"] = json!({});
    }
    *schema_mut(&mut version) = root;
    let extras: [fn(&mut Dice, &mut Value) -> Option<()>; 3] =
        [|dice, version| set_scale(dice, version, false), add_selectable_field, add_column];
    for extra in extras {
        if dice.percent(6) {
            extra(dice, &mut version);
        }
    }

    let mut draft = draft_of(crd(GROUP, &[version]));
    for _ in 0..dice.pick([0, 0, 0, 1, 1, 1, 2]) {
        if dice.percent(45) {
            draft.add_differing_version(dice)?;
        } else {
            draft.add_version(dice)?;
        }
    }
    if dice.percent(40) {
        draft.switch_storage(dice);
    }
    for version in versions_mut(&mut draft.crd) {
        version["served"] = json!(dice.percent(if version["storage"] == true { 95 } else { 75 }));
    }
    if versions(&draft.crd).len() > 1 && dice.percent(18) {
        draft.crd["spec"]["conversion"] = webhook();
    }
    if dice.percent(10) {
        draft.crd["spec"]["scope"] = json!("Cluster");
    }
    if dice.percent(25) {
        draft.crd["spec"]["names"]["shortNames"] = json!(["widgeta"]);
        draft.crd["spec"]["names"]["categories"] = json!(["tools"]);
    }
    draft.serves_any().then_some(draft.crd)
}

/// The release before `old`: it stored another version, had no defaults and rules yet, or differed by some edit.
fn first_crd(dice: &mut Dice, old: &Value) -> Option<Value> {
    let mut draft = draft_of(old.clone());
    if dice.percent(75) && draft.switch_storage(dice).is_some() && dice.percent(50) {
        draft.crd["spec"]["versions"].as_array_mut()?.retain(|version| version["storage"] == true);
    }
    versions_mut(&mut draft.crd).for_each(|version| version["served"] = json!(true));
    if dice.percent(55) {
        for root in versions_mut(&mut draft.crd).map(schema_mut) {
            for site in Site::all(root, Vec::new()) {
                let node = root.pointer_mut(&site.pointer)?;
                remove(node, "default");
                remove(node, RULES);
            }
        }
    }
    if dice.percent(20) {
        let (_, edit) = weighted(dice, SCHEMA_EDITS)?;
        draft.edit_schemas(dice, edit);
    }
    (draft.crd != *old).then_some(draft.crd)
}

fn manifest(dice: &mut Dice, crd: &Value, object: &str) -> Option<Value> {
    let version = dice.choose(served(crd))?;
    let root = schema(version);
    let mut manifest = values::not_null(dice, root);
    if let Some(spec) = root["properties"].get("spec").filter(|_| manifest.get("spec").is_none() && dice.percent(90)) {
        manifest["spec"] = values::not_null(dice, spec);
    }
    manifest["apiVersion"] = json!(format!("{GROUP}/{}", name(version)));
    manifest["kind"] = json!("Widget");
    manifest["metadata"] = json!({"name": object, "finalizers": ["example.com/hold"]});
    if crd["spec"]["scope"] == "Namespaced" {
        manifest["metadata"]["namespace"] = json!("default");
    }
    Some(manifest)
}
