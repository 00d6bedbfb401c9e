//! Compares what two versions' schemas can hold.

use crd_guard_core::schema::{Node, Place, RESOURCE_FIELDS, Types};

use crate::object_diff::Paths;

/// Where an object that is valid as `from` can hold something that `to` prunes, or gives another type.
pub fn excess(from: &Node, to: &Node) -> Paths {
    let mut paths = Paths::new();
    compare(Place::root(from, false), Some(Place::root(to, false)), "", &mut paths);
    paths
}

fn compare(from: Place, to: Option<Place>, path: &str, paths: &mut Paths) {
    let accepts = |to: &Place| (from.types() - to.types()).is_empty() && (to.node.nullable || !from.node.nullable);
    let Some(to) = to.filter(accepts) else { return paths.extend([path.to_owned()]) };
    if to.keeps_unknown() && !to.is_declared() {
        return;
    }
    if from.types().overlaps(Types::OBJECT) {
        let names: Paths =
            from.node.properties.iter().chain(&to.node.properties).map(|(name, _)| name.to_string()).collect();
        for name in names.iter().filter(|name| !(to.is_resource() && RESOURCE_FIELDS.contains(&name.as_str()))) {
            if let Some(field) = from.field(name) {
                compare(field, to.field(name), &format!("{path}.{name}"), paths);
            }
        }
        if let Some(others) = from.other_fields() {
            compare(others, to.other_fields(), &format!("{path}.*"), paths);
        }
        if from.is_resource() && !to.is_resource() && !to.keeps_unknown() {
            paths.insert(format!("{path}.metadata"));
        }
    }
    if from.types().overlaps(Types::ARRAY) && (from.is_declared() || to.is_declared()) {
        compare(from.items(), Some(to.items()), &format!("{path}[*]"), paths);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn between(from: &Value, to: &Value) -> Vec<String> {
        let [from, to] = [from, to].map(|field| json!({"type": "object", "properties": {"a": field}}).to_string());
        Vec::from_iter(excess(&Node::parse(&from).unwrap(), &Node::parse(&to).unwrap()))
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
            (&json!({"x-kubernetes-preserve-unknown-fields": true}), &list_of(&free), ".a"),
        ] {
            assert_eq!(between(wide, narrow), [expected]);
            assert!(between(narrow, wide).is_empty() && between(wide, wide).is_empty(), "{wide}");
        }
    }

    #[test]
    fn validation_prunes_nothing() {
        let strict = json!({"type": "string", "pattern": "^a", "x-kubernetes-validations": [{"rule": "self != 'a'"}]});
        assert!(between(&json!({"type": "string"}), &strict).is_empty());
    }
}
