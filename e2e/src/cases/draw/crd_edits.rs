//! Edits to a whole CRD: the kinds outside its schemas, and where a schema edit lands.

use serde_json::{Value, json};

use super::dice::Dice;
use super::keywords::{push, type_of};
use super::schema_edits::{SCHEMA_EDITS, SchemaEdit, when};
use super::site::Site;
use crate::cases::case::{
    WEBHOOK_CA, WEBHOOK_URL, entries, has_status, name, remove, schema, schema_mut, served, versions, versions_mut,
};

pub const VERSION_NAMES: [&str; 4] = ["v1alpha1", "v1beta1", "v1", "v2"];

/// A CRD that is being edited.
pub struct Draft {
    pub crd: Value,
    pub objects: Vec<Value>,
    /// Versions that must stay listed.
    pub stored: Vec<String>,
}

/// Gives the place that it changed, or None where the edit makes no sense.
pub type CrdEdit = fn(&mut Dice, &mut Draft) -> Option<String>;

/// Each with its name and its weight.
pub const CRD_EDITS: &[(&str, usize, CrdEdit)] = &[
    ("version-added", 2, |dice, draft| draft.add_version(dice)),
    ("version-added-differing", 14, |dice, draft| draft.add_differing_version(dice).map(|(_, place)| place)),
    ("version-added-as-storage", 2, |dice, draft| draft.add_version(dice).map(|added| draft.store(added))),
    ("version-added-differing-as-storage", 6, |dice, draft| {
        draft.add_differing_version(dice).map(|(added, place)| format!("{}, {place}", draft.store(added)))
    }),
    ("version-removed", 4, |dice, draft| draft.remove_version(dice)),
    ("version-served", 4, |dice, draft| draft.one_version(dice, |it| set(it, "served", json!(true)))),
    ("version-unserved", 2, |dice, draft| draft.one_version(dice, |it| set(it, "served", json!(false)))),
    ("version-deprecated", 1, |dice, draft| draft.one_version(dice, deprecate)),
    ("versions-reordered", 1, |_, draft| draft.spec("versions", |list| list.as_array_mut().map(|list| list.reverse()))),
    ("storage-switched", 8, |dice, draft| draft.switch_storage(dice)),
    ("webhook-added", 3, |_, draft| draft.spec("conversion", |it| it.is_null().then(|| *it = webhook()))),
    ("webhook-dropped", 3, |_, draft| remove(&mut draft.crd["spec"], "conversion").map(|_| "conversion".into())),
    ("ca-bundle-dropped", 1, |_, draft| {
        draft.spec("conversion", |it| remove(it.pointer_mut("/webhook/clientConfig")?, "caBundle").map(drop))
    }),
    ("review-versions-changed", 1, |_, draft| {
        draft.spec("conversion", |it| set(it.get_mut("webhook")?, "conversionReviewVersions", json!(["v1beta1", "v1"])))
    }),
    ("implied-value-stated", 1, |dice, draft| {
        let (key, value) =
            dice.choose([("conversion", json!({"strategy": "None"})), ("preserveUnknownFields", json!(false))])?;
        draft.spec(key, |it| it.is_null().then(|| *it = value))
    }),
    ("status-added", 3, |dice, draft| {
        draft.some_versions(dice, |_, it| set(&mut it["subresources"], "status", json!({})))
    }),
    ("status-removed", 3, |dice, draft| draft.some_versions(dice, |_, it| remove_subresource(it, "status"))),
    ("scale-added", 6, |dice, draft| draft.some_versions(dice, |dice, it| set_scale(dice, it, false))),
    ("scale-repointed", 3, |dice, draft| draft.some_versions(dice, |dice, it| set_scale(dice, it, true))),
    ("scale-removed", 1, |dice, draft| draft.some_versions(dice, |_, it| remove_subresource(it, "scale"))),
    ("selectable-field-added", 1, |dice, draft| draft.some_versions(dice, add_selectable_field)),
    ("selectable-field-removed", 1, |dice, draft| {
        draft.some_versions(dice, |_, it| remove(it, "selectableFields").map(drop))
    }),
    ("printer-column-added", 1, |dice, draft| draft.some_versions(dice, add_column)),
    ("printer-column-removed", 1, |dice, draft| {
        draft.some_versions(dice, |_, it| remove(it, "additionalPrinterColumns").map(drop))
    }),
    ("names-changed", 2, |dice, draft| draft.spec("names", |names| rename(dice, names))),
    ("annotated", 1, |_, draft| {
        set(&mut draft.crd["metadata"], "annotations", json!({"a": "b"})).map(|()| "metadata".into())
    }),
];

pub fn webhook() -> Value {
    let client = json!({"url": WEBHOOK_URL, "caBundle": WEBHOOK_CA});
    json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}})
}

pub fn weighted<T: Copy>(dice: &mut Dice, kinds: &[(&'static str, usize, T)]) -> Option<(&'static str, T)> {
    let mut lots = kinds.iter().flat_map(|&(name, weight, edit)| std::iter::repeat_n((name, edit), weight));
    lots.nth(dice.below(lots.clone().count()))
}

impl Draft {
    /// Edits one place, in one version or in all.
    pub fn edit_schemas(&mut self, dice: &mut Dice, edit: SchemaEdit) -> Option<String> {
        let version = name(dice.choose(versions(&self.crd))?).to_owned();
        let everywhere = dice.percent(55);
        self.edit_schema(dice, edit, &version, everywhere)
    }

    pub fn edit_schema(
        &mut self,
        dice: &mut Dice,
        edit: SchemaEdit,
        version: &str,
        everywhere: bool,
    ) -> Option<String> {
        let root = schema(versions(&self.crd).iter().find(|it| name(it) == version)?);
        let mut sites = dice.shuffled(Site::all(root, self.objects.clone()));
        // Mostly what objects hold, and the top levels more than their share, as ratcheting differs there.
        match dice.below(10) {
            0 => sites.sort_by_key(|site| !site.held.is_empty()),
            1 => {}
            2 => sites.sort_by_key(|site| !site.is_root()),
            3 => sites.sort_by_key(|site| site.path != ".spec"),
            _ => sites.sort_by_key(|site| site.held.is_empty()),
        }
        let (site, edited) = sites.iter().find_map(|site| {
            let mut edited = site.clone();
            edit(dice, &mut edited)?;
            (edited.node != site.node).then_some((site, edited.node))
        })?;
        let mut changed = Vec::new();
        for version in versions_mut(&mut self.crd).filter(|it| everywhere || name(it) == version) {
            if let Some(node) = schema_mut(version).pointer_mut(&site.pointer).filter(|node| **node == site.node) {
                *node = edited.clone();
                changed.push(name(version).to_owned());
            }
        }
        Some(format!("{} {}", changed.join(","), if site.is_root() { "." } else { &site.path }))
    }

    fn spec(&mut self, key: &str, edit: impl FnOnce(&mut Value) -> Option<()>) -> Option<String> {
        edit(&mut self.crd["spec"][key]).map(|()| key.into())
    }

    fn one_version(&mut self, dice: &mut Dice, edit: fn(&mut Value) -> Option<()>) -> Option<String> {
        let mut versions = dice.shuffled(versions_mut(&mut self.crd)).into_iter();
        versions.find_map(|version| edit(version).map(|()| name(version).into()))
    }

    /// Edits one version, or all of them alike.
    pub fn some_versions(&mut self, dice: &mut Dice, edit: fn(&mut Dice, &mut Value) -> Option<()>) -> Option<String> {
        let most = if dice.percent(65) { usize::MAX } else { 1 };
        let versions = dice.shuffled(versions_mut(&mut self.crd)).into_iter();
        let edited = versions.filter_map(|it| edit(&mut dice.clone(), it).map(|()| name(it).to_owned()));
        Some(edited.take(most).collect::<Vec<_>>().join(",")).filter(|names| !names.is_empty())
    }

    /// A served copy of the storage version.
    pub fn add_version(&mut self, dice: &mut Dice) -> Option<String> {
        let listed = versions(&self.crd);
        when(listed.len() < 3)?;
        let added = dice.choose(VERSION_NAMES.into_iter().filter(|free| listed.iter().all(|it| name(it) != *free)))?;
        let mut version = listed.iter().find(|it| it["storage"] == true)?.clone();
        (version["name"], version["served"], version["storage"]) = (json!(added), json!(true), json!(false));
        push(&mut self.crd["spec"]["versions"], version);
        Some(added.into())
    }

    /// Gives the version, and how it differs.
    pub fn add_differing_version(&mut self, dice: &mut Dice) -> Option<(String, String)> {
        let added = self.add_version(dice)?;
        let (kind, edit) = weighted(dice, SCHEMA_EDITS)?;
        let place = self.edit_schema(dice, edit, &added, false)?;
        Some((added, format!("{place} ({kind})")))
    }

    fn remove_version(&mut self, dice: &mut Dice) -> Option<String> {
        let is_free = |it: &&Value| it["storage"] != true && self.stored.iter().all(|stored| stored != name(it));
        let removed = name(dice.choose(versions(&self.crd).iter().filter(is_free))?).to_owned();
        self.crd["spec"]["versions"].as_array_mut()?.retain(|it| name(it) != removed);
        Some(removed)
    }

    pub fn switch_storage(&mut self, dice: &mut Dice) -> Option<String> {
        let next = name(dice.choose(versions(&self.crd).iter().filter(|it| it["storage"] != true))?).to_owned();
        Some(self.store(next))
    }

    fn store(&mut self, version: String) -> String {
        versions_mut(&mut self.crd).for_each(|it| it["storage"] = json!(name(it) == version));
        version
    }

    pub fn serves_any(&self) -> bool {
        served(&self.crd).next().is_some()
    }
}

/// None if that changes nothing.
fn set(object: &mut Value, key: &str, value: Value) -> Option<()> {
    (object[key] != value).then(|| object[key] = value)
}

fn deprecate(version: &mut Value) -> Option<()> {
    version["deprecationWarning"] = json!("use another version");
    set(version, "deprecated", json!(true))
}

fn remove_subresource(version: &mut Value, subresource: &str) -> Option<()> {
    remove(version.get_mut("subresources")?, subresource).map(drop)
}

/// The path of a field directly below `parent`, of one of the types.
fn field_path(dice: &mut Dice, version: &Value, parent: &str, types: &[&str]) -> Option<String> {
    let fields = entries(&schema(version)["properties"][parent]["properties"]);
    let fitting = fields.filter(|(_, field)| types.is_empty() || types.contains(&type_of(field)));
    dice.choose(fitting).map(|(name, _)| format!(".{parent}.{name}"))
}

pub fn set_scale(dice: &mut Dice, version: &mut Value, had_one: bool) -> Option<()> {
    when(version["subresources"]["scale"].is_object() == had_one)?;
    let mut path = |parent: &str, fitting: &str| {
        let types: &[&str] = if dice.percent(65) { &[fitting] } else { &[] };
        field_path(dice, version, parent, types).unwrap_or_else(|| format!(".{parent}.absent"))
    };
    let mut scale =
        json!({"specReplicasPath": path("spec", "integer"), "statusReplicasPath": path("status", "integer")});
    let selectors = [None, Some(path("spec", "string")), has_status(version).then(|| path("status", "string"))];
    if let Some(selector) = dice.pick(selectors) {
        scale["labelSelectorPath"] = json!(selector);
    }
    set(&mut version["subresources"], "scale", scale)
}

pub fn add_selectable_field(dice: &mut Dice, version: &mut Value) -> Option<()> {
    let path = field_path(dice, version, "spec", &["string", "integer", "boolean"])?;
    push(&mut version["selectableFields"], json!({"jsonPath": path}));
    Some(())
}

pub fn add_column(dice: &mut Dice, version: &mut Value) -> Option<()> {
    let path = field_path(dice, version, "spec", &[])?;
    let column = json!({"name": "Detail", "type": dice.pick(["string", "integer", "date"]), "jsonPath": path});
    push(&mut version["additionalPrinterColumns"], column);
    Some(())
}

/// Every name has the kind in it, which a run makes unique.
fn rename(dice: &mut Dice, names: &mut Value) -> Option<()> {
    let (key, value) = dice.choose([
        ("shortNames", json!(["widgetb"])),
        ("shortNames", json!([])),
        ("categories", json!(["all"])),
        ("categories", json!([])),
        ("singular", json!("onewidget")),
        ("listKind", json!("WidgetCollection")),
    ])?;
    set(names, key, value)
}
