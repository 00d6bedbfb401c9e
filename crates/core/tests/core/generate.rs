//! Random structural schemas, single edits of them, and objects that roughly follow a schema. It shares no code with
//! the core. The tests on a real API server use it too.
#![allow(dead_code, reason = "each user needs only some of these")]

use serde_json::{Map, Value, json};

/// Choices drawn from a seed, by splitmix64.
pub struct Dice(pub u64);

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const TEXTS: [&str; 12] = ["", "a", "b", "ab", "abc", "A1", "7", "é", "a-b", "2024-02-29", "10.0.0.1", "abcdefgh"];
const PATTERNS: [&str; 7] = ["^[a-z]*$", "^[a-z]+$", "b", "^a", r"^\d+$", "^.{0,2}$", "^[a-zA-Z0-9-]+$"];
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn some<T: Clone>(&mut self, options: &[T]) -> Vec<T> {
        let sure = self.below(options.len());
        options
            .iter()
            .enumerate()
            .filter(|(index, _)| *index == sure || self.one_in(3))
            .map(|(_, option)| option.clone())
            .collect()
    }

    pub fn object_schema(&mut self, depth: usize) -> Value {
        let properties: Map<_, _> =
            self.some(&NAMES).into_iter().map(|name| (name.to_owned(), self.schema(depth))).collect();
        self.constrained(json!({"type": "object", "properties": properties}))
    }

    pub fn schema(&mut self, depth: usize) -> Value {
        let bare = match self.below(if depth == 0 { 8 } else { 14 }) {
            0..=2 => json!({"type": "string"}),
            3 | 4 => json!({"type": "integer"}),
            5 => json!({"type": "number"}),
            6 => self.pick(&[json!({"type": "boolean"}), json!({PRESERVE: true})]),
            7 => json!({"x-kubernetes-int-or-string": true}),
            8 | 9 => json!({"type": "array", "items": self.schema(depth - 1)}),
            10 => json!({"type": "object", "additionalProperties": self.schema(depth - 1)}),
            _ => return self.object_schema(depth - 1),
        };
        self.constrained(bare)
    }

    fn constrained(&mut self, mut schema: Value) -> Value {
        for _ in 0..self.below(3) {
            self.constrain(&mut schema);
        }
        schema
    }

    /// Sets one keyword that suits the schema's type.
    fn constrain(&mut self, schema: &mut Value) {
        let small = self.below(4);
        let bound = self.below(7) as i64 - 2;
        let names: Vec<String> =
            schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
        let mut options = vec![("nullable", json!(true))];
        match schema["type"].as_str() {
            Some("string") => {
                let members = json!([{"pattern": self.pick(&PATTERNS)}, {"maxLength": small}]);
                options.extend([
                    ("enum", json!(self.some(&TEXTS[..7]))),
                    ("pattern", json!(self.pick(&PATTERNS))),
                    (self.pick(&["minLength", "maxLength"]), json!(small)),
                    ("format", json!(self.pick(&["date", "ipv4", "unheard-of"]))),
                    (self.pick(&["allOf", "anyOf", "oneOf"]), members),
                    ("not", json!({"enum": self.some(&TEXTS[..4])})),
                    ("default", json!("a")),
                ]);
            }
            Some("integer" | "number") => {
                let side = self.pick(&[("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")]);
                options.extend([
                    (
                        if schema[side.0].is_null() { side.0 } else { side.1 },
                        if schema[side.0].is_null() { json!(bound) } else { json!(true) },
                    ),
                    (side.0, json!(bound)),
                    ("multipleOf", json!(small + 1)),
                    ("enum", json!(self.some(&[0, 1, 2, 3]))),
                    ("anyOf", json!([{"maximum": bound}, {"minimum": small}])),
                    ("default", json!(2)),
                ]);
            }
            Some("array") => {
                options.push((self.pick(&["minItems", "maxItems"]), json!(small)));
                if matches!(schema["items"]["type"].as_str(), Some("string" | "integer"))
                    && schema["items"]["nullable"].is_null()
                {
                    options.push(("x-kubernetes-list-type", json!("set")));
                }
            }
            Some("object") if names.is_empty() => {
                options.push((self.pick(&["minProperties", "maxProperties"]), json!(small)))
            }
            Some("object") => {
                let members: Vec<_> = self.some(&names).iter().map(|name| json!({"required": [name]})).collect();
                options.extend([
                    ("required", json!(self.some(&names))),
                    ("required", json!([self.pick(&names)])),
                    (self.pick(&["minProperties", "maxProperties"]), json!(small)),
                    (self.pick(&["anyOf", "oneOf"]), json!(members)),
                    ("not", json!({"required": self.some(&names)})),
                    (PRESERVE, json!(true)),
                ]);
            }
            _ => {}
        }
        let (keyword, value) = self.pick(&options);
        schema[keyword] = value;
    }

    /// Changes one thing somewhere in `schema`.
    pub fn edit(&mut self, schema: &mut Value) {
        let names: Vec<String> =
            schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
        if !self.one_in(3) {
            if !names.is_empty() {
                let name = self.pick(&names);
                return self.edit(&mut schema["properties"][name]);
            }
            if let Some(keyword) =
                ["items", "additionalProperties"].into_iter().find(|keyword| schema[keyword].is_object())
            {
                return self.edit(&mut schema[keyword]);
            }
        }
        let structure = ["type", "properties", "items", "additionalProperties", "x-kubernetes-int-or-string"];
        let keywords = schema.as_object().unwrap().keys().filter(|keyword| !structure.contains(&keyword.as_str()));
        let keywords: Vec<String> = keywords.cloned().collect();
        match self.below(8) {
            0 => *schema = self.schema(1),
            1 if !names.is_empty() => drop(schema["properties"].as_object_mut().unwrap().remove(&self.pick(&names))),
            2 if !names.is_empty() => schema["properties"]["e"] = self.schema(1),
            3 if !keywords.is_empty() => drop(schema.as_object_mut().unwrap().remove(&self.pick(&keywords))),
            _ => self.constrain(schema),
        }
    }

    /// A value that mostly follows `schema`. About one choice in `unruly` does not.
    pub fn value(&mut self, schema: &Value, unruly: usize) -> Value {
        let anything = [json!(null), json!(1), json!(1.5), json!("a"), json!(true), json!([]), json!({"z": {"y": 1}})];
        if self.one_in(unruly) || (schema["nullable"] == true && self.one_in(4)) {
            return if schema["nullable"] == true { Value::Null } else { self.pick(&anything) };
        }
        if let Some(choices) = schema["enum"].as_array() {
            return self.pick(choices);
        }
        let number = self.below(9) as i64 - 3;
        match schema["type"].as_str() {
            Some("string") => json!(self.pick(&TEXTS)),
            Some("number") if self.one_in(2) => json!(number as f64 + 0.5),
            Some("integer" | "number") => json!(number),
            Some("boolean") => json!(self.one_in(2)),
            Some("array") => (0..self.below(4)).map(|_| self.value(&schema["items"], unruly)).collect(),
            Some("object") => Value::Object(self.fields(schema, unruly)),
            _ if schema["x-kubernetes-int-or-string"] == true => self.pick(&[json!(number), json!("50%")]),
            _ => self.pick(&anything),
        }
    }

    fn fields(&mut self, schema: &Value, unruly: usize) -> Map<String, Value> {
        let mut fields = Map::new();
        let declared = schema["properties"].as_object();
        let rarity = declared.map_or(2, |declared| 2.max(declared.len() / 2));
        for (name, child) in declared.into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
            if (is_required && !self.one_in(unruly)) || self.one_in(rarity) {
                fields.insert(name.clone(), self.value(child, unruly));
            }
        }
        if schema["additionalProperties"].is_object() || schema[PRESERVE] == true || self.one_in(unruly) {
            for name in self.some(&["a", "e", "z"]).into_iter().skip(self.below(2)) {
                if declared.is_none_or(|declared| !declared.contains_key(name)) {
                    fields.insert(name.into(), self.value(&schema["additionalProperties"], unruly));
                }
            }
        }
        fields
    }
}
