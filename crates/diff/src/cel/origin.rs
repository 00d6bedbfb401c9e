//! What the two schemas say about the part of the value that a term reads.

use crd_guard_apiserver::cel::typing::{Kind, member};
use crd_guard_model::schema::{Additional, Node, Place, RESOURCE_FIELDS};
use serde_json::Value;

#[derive(Clone, Copy, Default)]
pub(super) struct Origin<'a> {
    /// The schema that the value is known to meet.
    pub old: Option<&'a Node<'a>>,
    pub new: Option<&'a Node<'a>>,
    /// The value, where it is a default of the new schema.
    pub literal: Option<&'a Value>,
    /// Only a list's item or a map's value can be null: a null property counts as absent.
    pub nullable: bool,
    pub resource_root: bool,
    /// Fields that the API server always sets.
    pub implied: &'static [&'static str],
    /// The items of a list that preserves unknown fields do so too.
    pub in_preserving_list: bool,
    /// The old CRD's `spec.preserveUnknownFields`.
    pub pruning_off: bool,
}

impl<'a> Origin<'a> {
    pub(super) fn root(old: Place<'a>, new: Place<'a>) -> Self {
        Self {
            old: Some(old.node),
            new: Some(new.node),
            resource_root: old.is_root,
            implied: if old.is_root { &RESOURCE_FIELDS } else { &[] },
            in_preserving_list: old.marked,
            pruning_off: old.pruning_off,
            ..Self::default()
        }
    }

    fn child(&self, pick: impl Fn(&'a Node<'a>) -> Option<&'a Node<'a>>) -> Self {
        let (old, new) = (self.old.and_then(&pick), self.new.and_then(&pick));
        Self { old, new, pruning_off: self.pruning_off, ..Self::default() }
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        self.old.or(self.new).map(Kind::of)
    }

    /// Whether the new rules see another type here than the old ones did.
    pub(super) fn is_retyped(&self) -> bool {
        let kinds = self.old.map(Kind::of).zip(self.new.map(Kind::of));
        kinds.is_some_and(|(old, new)| old != new && !matches!((old, new), (Kind::Int | Kind::Text, Kind::IntOrText)))
    }

    pub(super) fn field(&self, name: &str) -> Self {
        let implied: &[&str] = if self.implied.contains(&name) && name == "metadata" { &["name"] } else { &[] };
        let origin = Self { implied, ..self.child(|node| member(node, self.resource_root, name)) };
        if self.kind() == Some(Kind::Map) { origin.allowing_null() } else { origin }
    }

    pub(super) fn element(&self) -> Self {
        let in_preserving_list = self.kind() == Some(Kind::List) && self.preserves_unknown();
        Self { in_preserving_list, ..self.child(|node| node.items.as_deref().or(node.values())) }.allowing_null()
    }

    /// A null meets none of its schema's other keywords.
    fn allowing_null(self) -> Self {
        if self.old.is_some_and(|old| old.nullable) { Self { old: None, nullable: true, ..self } } else { self }
    }

    fn preserves_unknown(&self) -> bool {
        self.in_preserving_list
            || self.old.is_some_and(|old| old.preserves_unknown || old.additional == Additional::Allowed)
    }

    /// `Some` if every value has the field, or none does.
    pub(super) fn has(&self, name: &str) -> Option<bool> {
        if let Some(literal) = self.literal {
            return Some(literal.get(name).is_some_and(|value| !value.is_null()));
        }
        let (old, field) = (self.old?, self.field(name));
        if self.implied.contains(&name) || old.embedded_resource && matches!(name, "apiVersion" | "kind") {
            return Some(true);
        }
        match member(old, self.resource_root, name) {
            None => (!self.preserves_unknown() && !self.pruning_off).then_some(false),
            Some(child) => {
                let defaulted =
                    old.property(name).is_some_and(Node::has_default) && field.new.is_none_or(Node::has_default);
                (!child.nullable && (old.requires(name) || defaulted)).then_some(true)
            }
        }
    }

    /// The value that the new schema alone gives the field when it is absent.
    pub(super) fn new_default(&self, name: &str) -> Option<&'a Value> {
        let default = self.new?.property(name)?.keywords().default.as_ref()?;
        let had_one = self.old.and_then(|old| old.property(name)).is_some_and(Node::has_default);
        default.value().ok().filter(|value| !had_one && !value.is_null())
    }
}
