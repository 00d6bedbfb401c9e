//! How Kubernetes shows a schema to CEL.

use std::sync::LazyLock;

use crd_guard_model::schema::{Node, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Object,
    Map,
    List,
    Text,
    Bytes,
    Duration,
    Date,
    DateTime,
    Int,
    Double,
    Bool,
    IntOrText,
    /// Free-form data, which rules cannot look into.
    Untyped,
}

impl Kind {
    pub fn of(node: &Node) -> Self {
        match node.declared_type {
            _ if node.int_or_string => Kind::IntOrText,
            Some(Type::Object) if node.values().is_some() && node.properties.is_empty() => Kind::Map,
            Some(Type::Object) => Kind::Object,
            Some(Type::Array) => Kind::List,
            // Unlike validation, typing goes by the format's exact spelling.
            Some(Type::String) => match node.keywords().format.as_deref() {
                Some("byte") => Kind::Bytes,
                Some("duration") => Kind::Duration,
                Some("date") => Kind::Date,
                Some("date-time") => Kind::DateTime,
                _ => Kind::Text,
            },
            Some(Type::Integer) => Kind::Int,
            Some(Type::Number) => Kind::Double,
            Some(Type::Boolean) => Kind::Bool,
            None => Kind::Untyped,
        }
    }
}

/// What rules see of any resource, whatever its schema says.
static RESOURCE: LazyLock<Node> = LazyLock::new(|| {
    let schema = r#"{"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {
        "type": "object", "properties": {"name": {"type": "string"}, "generateName": {"type": "string"}}}}}"#;
    Node::parse(schema).unwrap_or_default()
});

/// The schema of an object's property or a map's value.
pub fn member<'a>(node: &'a Node<'a>, resource_root: bool, name: &str) -> Option<&'a Node<'a>> {
    let implied = if resource_root || node.embedded_resource { RESOURCE.property(name) } else { None };
    implied.or_else(|| node.property(name)).or_else(|| node.values())
}

/// The property that an identifier such as `x__dash__y` or `__namespace__` stands for.
pub fn unescape(identifier: &str) -> String {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var void while";
    const ESCAPES: [(&str, &str); 4] =
        [("__underscores__", "__"), ("__dot__", "."), ("__dash__", "-"), ("__slash__", "/")];

    let inner = identifier.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = inner.filter(|inner| RESERVED.split(' ').any(|word| word == *inner)) {
        return word.to_owned();
    }
    let (mut name, mut rest) = (String::new(), identifier.chars());
    loop {
        if let Some((after, plain)) =
            ESCAPES.iter().find_map(|(code, plain)| Some((rest.as_str().strip_prefix(code)?, plain)))
        {
            name.push_str(plain);
            rest = after.chars();
        } else if let Some(c) = rest.next() {
            name.push(c);
        } else {
            return name;
        }
    }
}
