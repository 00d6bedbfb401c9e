//! Stored objects of about 2 KB, and updates that have to look at them.

use serde_json::{Value, json};

use crate::widgets::{legacy, object_of, set, widget, with_spec};

pub fn object(index: usize) -> Value {
    let port = |number: usize| json!({"name": format!("port-{number}"), "number": 8000 + number, "protocol": "TCP"});
    let setting =
        |number| (format!("example.com/setting-{number}"), json!(format!("a value of ordinary length, {index}")));
    let mut spec = json!({
        "image": "registry.example.com/shop/storefront:2.3.1",
        "ports": Vec::from_iter((0..12).map(port)),
        "settings": Value::from_iter((0..21).map(setting)),
    });
    if index.is_multiple_of(1000) {
        spec["old"] = "still in use".into();
    }
    widget(&format!("widget-{index}"), spec)
}

pub fn updates() -> [(&'static str, Value, Value); 3] {
    let text = || json!({"type": "string"});
    let port = object_of(
        json!({"name": {"type": "string", "pattern": "^[a-z][-a-z0-9]*$"}, "number": {"type": "integer"}, "protocol": text()}),
    );
    let pruned = object_of(json!({
        "image": text(),
        "ports": {"type": "array", "items": port},
        "settings": {"type": "object", "additionalProperties": text()},
    }));
    let spec = set(pruned.clone(), "/properties/old", text());
    let rule = json!([{"rule": "self.ports.all(port, port.number > 1024) && !has(self.old)"}]);
    [
        ("a field removed", with_spec(spec.clone()), with_spec(pruned.clone())),
        (
            "a CEL rule on all of `.spec`",
            with_spec(spec.clone()),
            with_spec(set(spec, "/x-kubernetes-validations", rule)),
        ),
        ("pruning turned on", legacy(with_spec(pruned.clone())), with_spec(pruned)),
    ]
}
