//! What the two schemas say about the part of the value that a term reads.

use serde_json::Value;

use super::term::{Form, Id, Terms};
use crate::cel::expr::Function;
use crate::cel::typing::{Kind, member};
use crate::schema::{Additional, Node};

#[derive(Clone, Copy, Default)]
pub(super) struct Place<'a> {
    /// The schema that the value is known to meet.
    pub old: Option<&'a Node<'a>>,
    pub new: Option<&'a Node<'a>>,
    /// The value, where it is a default of the new schema.
    pub literal: Option<&'a Value>,
    /// Only a list's item or a map's value can be null: a null property counts as absent.
    pub nullable: bool,
    resource_root: bool,
    /// Fields that the API server always sets.
    implied: &'static [&'static str],
    /// The items of a list that preserves unknown fields do so too.
    in_preserving_list: bool,
}

impl<'a> Place<'a> {
    pub(super) fn root(old: &'a Node<'a>, new: &'a Node<'a>, resource_root: bool) -> Self {
        let implied: &[&str] =
            if resource_root && !old.embedded_resource { &["apiVersion", "kind", "metadata"] } else { &[] };
        Self { old: Some(old), new: Some(new), resource_root, implied, ..Self::default() }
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
        let child = |parent: Option<&'a Node<'a>>| member(parent?, self.resource_root, name);
        let implied: &[&str] = if self.implied.contains(&name) && name == "metadata" { &["name"] } else { &[] };
        let place = Self { old: child(self.old), new: child(self.new), implied, ..Self::default() };
        if self.kind() == Some(Kind::Map) { place.allowing_null() } else { place }
    }

    fn element(&self) -> Self {
        let child = |parent: Option<&'a Node<'a>>| parent.and_then(|node| node.items.as_deref().or(node.values()));
        let in_preserving_list = self.kind() == Some(Kind::List) && self.preserves_unknown();
        Self { old: child(self.old), new: child(self.new), in_preserving_list, ..Self::default() }.allowing_null()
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
            None => (!self.preserves_unknown()).then_some(false),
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

impl<'a> Terms<'a> {
    pub(super) fn place(&self, form: &Form, args: &[Id]) -> Place<'a> {
        let parent = args.first().map(|&parent| self.get(parent).place).unwrap_or_default();
        match form {
            Form::Subject | Form::Previous => self.root,
            Form::Field(name) => {
                Place { literal: parent.literal.and_then(|value| value.get(&**name)), ..parent.field(name) }
            }
            Form::Default(name) => {
                Place { new: parent.field(name).new, literal: parent.new_default(name), ..Place::default() }
            }
            Form::Retyped => Place { old: None, ..parent },
            Form::Call(Function::Index) => parent.element(),
            _ => Place::default(),
        }
    }
}
