//! Asks the shared model of the API server whether data fits a schema. Limits and CEL rules do not count: they prune
//! nothing, and a stored object may be older than they are.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::{FaultKind, validate};
use crd_guard_diff::compare::{Scope, compare};
use crd_guard_diff::edit::{Difference, Edit};
use crd_guard_model::budget::Undecided;
use crd_guard_model::path::{Segment, Step};
use crd_guard_model::schema::{Node, Place, Types};
use serde_json::Value;

use crate::object_diff::Paths;

/// Where an object stored as `from` can hold something that `to` prunes, or gives another type.
pub fn fields_at_risk(from: &Node, to: &Node) -> Paths {
    // With no limit on its steps, the comparison is never cut short.
    let found = compare(Place::root(from, false), Place::root(to, false), Scope::Storage, &Context::new(u64::MAX));
    let name = |Difference { path, edit }: &Difference| {
        let unknown_fields = (*edit == Edit::Closed).then_some(&Segment::Values);
        let segments = path.segments().iter().chain(unknown_fields).map(|segment| match segment {
            Segment::Field(name) => format!(".{name}"),
            Segment::Items => "[*]".into(),
            Segment::Values => ".*".into(),
        });
        segments.collect()
    };
    found.differences.iter().map(name).collect()
}

/// The values whose type field management cannot read under the schema.
pub fn wrong_types(object: &Value, schema: &Node, context: &Context) -> Result<Paths, Undecided> {
    let root = Place::root(schema, false);
    // It takes a null anywhere, and has one type for all numbers.
    let is_harmless = |steps: &[Step]| {
        let value = steps.iter().try_fold(object, |value, step| match step {
            Step::Field(name) => value.get(name),
            Step::Index(index) => value.get(index),
        });
        let takes_numbers = root.follow(steps).is_some_and(|place| place.node.types().overlaps(Types::NUMBER));
        value.is_some_and(|value| value.is_null() || (value.is_number() && takes_numbers))
    };
    let name = |step: &Step| if let Step::Field(name) = step { format!(".{name}") } else { "[*]".into() };
    let mut faults = validate(root, object, None, &|_| false, context)?.faults;
    faults.retain(|fault| fault.kind == FaultKind::Type && !is_harmless(fault.at.steps()));
    Ok(faults.iter().map(|fault| fault.at.steps().iter().map(name).collect()).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn between(from: &Value, to: &Value) -> Vec<String> {
        let [from, to] = [from, to].map(|field| json!({"type": "object", "properties": {"a": field}}).to_string());
        Vec::from_iter(fields_at_risk(&Node::parse(&from).unwrap(), &Node::parse(&to).unwrap()))
    }

    #[test]
    fn finds_each_way_to_hold_more_and_never_the_reverse() {
        let (text, empty) = (json!({"type": "string"}), json!({"type": "object"}));
        let with_b = json!({"type": "object", "properties": {"b": text}});
        let list_of = |items| json!({"type": "array", "items": items});
        let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        for (wide, narrow, expected) in [
            (&with_b, &empty, ".a.b"),
            (&list_of(&with_b), &list_of(&empty), ".a[*].b"),
            (&free, &empty, ".a.*"),
            (&json!({"type": "object", "additionalProperties": text}), &with_b, ".a.*"),
            (&json!({"type": "object", "x-kubernetes-embedded-resource": true}), &empty, ".a.metadata"),
            (&json!({"type": "number"}), &json!({"type": "integer"}), ".a"),
            (&json!({"type": "string", "nullable": true}), &text, ".a"),
            (&json!({"type": "number", "enum": [1]}), &json!({"type": "integer"}), ".a"),
            (&json!({"x-kubernetes-preserve-unknown-fields": true}), &list_of(&free), ".a"),
        ] {
            assert_eq!(between(wide, narrow), [expected]);
            assert!(between(narrow, wide).is_empty() && between(wide, wide).is_empty(), "{wide}");
        }
    }

    #[test]
    fn a_bare_metadata_property_does_not_keep_what_an_embedded_resource_held() {
        let plain = json!({"type": "object", "properties": {"metadata": {"type": "object"}}});
        let mut embedded = plain.clone();
        embedded["x-kubernetes-embedded-resource"] = json!(true);
        assert_eq!(between(&embedded, &plain), [".a.metadata"]);
    }

    #[test]
    fn validation_prunes_nothing() {
        let strict = json!({"type": "string", "pattern": "^a", "x-kubernetes-validations": [{"rule": "self != 'a'"}]});
        assert!(between(&json!({"type": "string"}), &strict).is_empty());
    }

    #[test]
    fn finds_values_of_the_wrong_type() {
        let schema = json!({"type": "object", "properties": {
            "size": {"type": "integer"},
            "ratio": {"type": "integer"},
            "port": {"x-kubernetes-int-or-string": true},
            "tags": {"type": "array", "items": {"type": "string"}},
            "limits": {"type": "object", "additionalProperties": {"type": "boolean"}},
        }})
        .to_string();
        let value =
            json!({"size": "3", "ratio": 1.5, "port": 80, "tags": ["a", 1, null], "limits": {"cpu": {}}, "other": 1});
        let found = wrong_types(&value, &Node::parse(&schema).unwrap(), &Context::new(u64::MAX)).unwrap();
        assert_eq!(Vec::from_iter(found), [".limits.cpu", ".size", ".tags[*]"]);
    }
}
