use crd_guard_apiserver::cel::{Outcome, evaluate};
use crd_guard_apiserver::context::Context;
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{Node, Place};
use hostile::{NESTINGS, on_small_stack};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::compare::{Scope, compare};
use crate::edit::FreezeRisk;

#[path = "../../../apiserver/src/cel/testdata/hostile.rs"]
mod hostile;

const REQUEST_STEPS: u64 = 12_000_000;

fn old_schema() -> Value {
    let port = json!({"type": "object", "required": ["name"], "properties": {
        "name": {"type": "string"}, "kind": {"type": "string", "enum": ["A", "B"], "default": "A"}, "port": {"type": "integer"}}});
    json!({"type": "object", "required": ["mode", "n"], "properties": {
        "mode": {"type": "string", "enum": ["A", "B"]},
        "n": {"type": "integer", "minimum": 1, "maximum": 9},
        "a": {"type": "integer"},
        "b": {"type": "integer"},
        "later": {"type": "integer"},
        "on": {"type": "boolean", "default": false},
        "name": {"type": "string", "maxLength": 8, "pattern": "^[a-z]+$"},
        "text": {"type": "string"},
        "wait": {"type": "string", "pattern": "^([0-9]{1,5}(h|m|s|ms)){1,4}$"},
        "surge": {"x-kubernetes-int-or-string": true},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "ports": {"type": "array", "maxItems": 4, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": port},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "child": {"type": "object", "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}},
            "oneOf": [{"required": ["x"]}, {"required": ["y"]}], "x-kubernetes-validations": [{"rule": "!has(self.x) || self.x > 0"}]},
    }})
}

/// Adds fields, enum values and defaults.
fn new_schema() -> Value {
    let mut schema = old_schema();
    let fields = &mut schema["properties"];
    fields["mode"]["enum"] = json!(["A", "B", "C"]);
    fields["added"] = json!({"type": "integer"});
    fields["policy"] =
        json!({"type": "object", "default": {}, "properties": {"level": {"type": "integer", "default": 3}}});
    fields["later"]["default"] = json!(2);
    fields["free"]["properties"] = json!({"x": {"type": "integer"}});
    fields["ports"]["items"]["properties"]["added"] = json!({"type": "integer"});
    fields["ports"]["items"]["properties"]["kind"]["enum"] = json!(["A", "B", "C"]);
    schema
}

/// Rules are separated by `;`. A leading `?` sets `optionalOldSelf`.
fn with_rules(mut schema: Value, rules: &str) -> String {
    let rule = |text: &str| json!({"rule": text.trim_start_matches('?'), "optionalOldSelf": text.starts_with('?')});
    schema["x-kubernetes-validations"] =
        rules.split(';').map(str::trim).filter(|text| !text.is_empty()).map(rule).collect();
    schema.to_string()
}

type Verdicts = Vec<Result<Option<FreezeRisk>, Undecided>>;

fn place<'a>(node: &'a Node<'a>, is_root: bool, pruning_off: bool) -> Place<'a> {
    let mut place = Place::root(node, pruning_off);
    place.is_root = is_root;
    place
}

fn verdicts(old: &str, new: &str, root: bool) -> Verdicts {
    let (old, new) = (Node::parse(old).unwrap(), Node::parse(new).unwrap());
    let [old, new] = [&old, &new].map(|node| place(node, root, false));
    tightened(old, new, &Context::new(REQUEST_STEPS)).into_iter().map(|found| found.verdict).collect()
}

fn change(old: &str, new: &str) -> Verdicts {
    verdicts(&with_rules(old_schema(), old), &with_rules(new_schema(), new), false)
}

/// Each line is `old rules => new rules`.
fn assert_all(table: &str, expected: &[Result<Option<FreezeRisk>, Undecided>]) {
    let cases = table.lines().filter_map(|line| line.split_once("=>"));
    let wrong: Vec<_> =
        cases.map(|(old, new)| (old, new, change(old, new))).filter(|(.., found)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn respelling_is_silent() {
    let table = "
        self.a<self.b => (self.b > self.a) // comment
        self.a > 0 && self.b > 0 => self.b > 0; self.a > 0
        self.a > 0; self.b > 0 => self.b >= 1 && 0 < self.a
        self.ports.all(x, x.port > 0) => !self.ports.exists(p, p.port <= 0)
        self.ports.all(x, x.port > 0 && x.name != '') => self.ports.all(p, p.port > 0); self.ports.all(p, size(p.name) > 0)
        self.mode == 'A' ? has(self.a) : true => self.mode != \"A\" || has(self.a)
        !(has(self.a) && has(self.b)) => (has(self.a) ? 1 : 0) + (has(self.b) ? 1 : 0) <= 1
        has(self.a) != has(self.b) => [has(self.a), has(self.b)].exists_one(x, x)
        !has(self.a) || self.a > 0 => self.?a.orValue(1) > 0
        self.text == 'x' || self.text == 'y' => self.text in ['y', 'x']
        self.on == false => !self.on
        self.labels.app == 'x' => 'app' in self.labels && self.labels['app'] == 'x'
        self == oldSelf => oldSelf == self
        self.ports.all(p, self.ports.exists_one(q, q.kind == p.kind)) => self.ports.all(a, self.ports.filter(b, a.kind == b.kind).size() == 1)";
    assert_all(table, &[]);
}

#[test]
fn loosening_is_silent() {
    let table = "
        self.a > 0 => self.a > 0 || self.on
        self.a > 0 => !has(self.a) || self.a > -5
        self.a < self.b => self.a <= self.b
        self.a == oldSelf.a => self.a >= oldSelf.a
        self.a == oldSelf.a => !has(oldSelf.a) || self.a == oldSelf.a
        self.n < 5 => ?self.n < 5 || oldSelf.hasValue() && oldSelf.value().n == self.n
        self.text in ['x'] => self.text in ['x', 'y']
        self.text.matches('^[a-z]+$') => self.text.matches('^[a-z0-9]*$')
        self.text.startsWith('https://') => self.text.matches('^https?://') && size(self.text) > 3
        duration(self.wait) >= duration('1m') => duration(self.wait) >= duration('30s')
        self.ports.all(p, p.port > 0) => self.ports.all(p, !has(p.port) || p.port > 0)
        self.ports.exists(p, p.name == 'x') => self.ports.exists(p, p.name in ['x', 'y']) && size(self.ports) > 0
        self.ports.all(p, self.ports.exists_one(q, q.port == p.port)) => self.ports.all(p, !has(p.port) || self.ports.exists_one(q, has(q.port) && q.port == p.port))
        self.ports.exists_one(p, p.name == 'x') => self.ports.exists(p, p.name == 'x')
        self.ports.filter(p, p.kind == 'A').size() <= 1 => size(self.ports.filter(q, q.kind == 'A')) <= 2";
    assert_all(table, &[]);
}

#[test]
fn rules_that_no_old_value_can_break_are_silent() {
    let table = "
        => !has(self.added) || self.added > self.a
        => self.mode == 'C' ? has(self.a) : !has(self.added)
        => (self.mode == 'C') == has(self.added)
        => self.?added.optMap(n, n > 0).orValue(true)
        => self.policy.level == 3
        => !has(self.ports) || self.ports.all(p, !has(p.added) && p.kind != 'C')
        => !has(self.ports) || self.ports.filter(p, p.kind == 'C').size() <= 1
        => !has(self.ports) || self.ports.all(p, self.ports.exists_one(q, p.name == q.name))
        => self.n > 0 && self.n + 1 <= 10 && self.mode in ['A', 'B'] && has(self.on) && has(self.later)
        => !has(self.name) || size(self.name) < 9 && !self.name.contains('/') && self.name != ''
        => !has(self.child) || has(self.child.x) != has(self.child.y) && self.child.?x.orValue(1) >= 1
        => !has(self.name) || !self.name.startsWith('x') || self.name.substring(1).matches('^[a-z]*$')
        => !has(oldSelf.added) || self.added == oldSelf.added
        [has(self.a), has(self.b)].filter(x, x).size() == 1 => [has(self.a), has(self.added), has(self.b)].filter(x, x == true).size() == 1";
    assert_all(table, &[]);
}

#[test]
fn a_tighter_rule_that_ratcheting_excuses_has_no_freeze_risk() {
    let table = "
        => self.n < 9
        => has(self.added)
        => self.mode == 'C'
        => self.policy.level < 3
        => self.later > 0
        !has(self.later) || self.on => self.on || !has(self.later)
        => !has(self.free) || !has(self.free.x)
        self.a > 0 => self.a > 1
        self.a <= self.b => self.a < self.b
        self.a > 0 || self.on => has(self.a) && self.a > 0
        => !has(self.a) || self.a > 0 || self.on
        => !has(self.wait) || duration(self.wait) > duration('1s')
        => !has(self.text) || isURL(self.text) && url(self.text).getScheme() == 'https'
        => !has(self.text) || self.text.split('/')[0].size() < 9
        => !has(self.surge) || (type(self.surge) == int ? self.surge > 0 : self.surge.endsWith('%'))
        => !has(self.ports) || self.ports.filter(p, has(p.port)).all(p, p.port > 0)
        => !has(self.ports) || size(self.ports) == 0 || self.ports[0].name == 'x'
        => !has(self.labels) || self.labels.all(key, self.labels[key] != '')
        => self == oldSelf
        => self.n >= oldSelf.n
        self.n == oldSelf.n => self.n == 1";
    assert_all(table, &[Ok(None)]);
}

#[test]
fn errors_and_transitions_can_freeze() {
    let table = "
        => self.a > 0
        => self.added == self.added
        => self.a == oldSelf.a
        => has(self.child.x)
        => !has(self.ports) || self.ports.all(p, p.port > 0)
        => !has(self.ports) || self.ports[0].name != ''
        => !has(self.text) || duration(self.text) > duration('1s')
        => !has(self.surge) || self.surge > 0";
    assert_all(table, &[Ok(Some(FreezeRisk::MayError))]);
    assert_all("=> self.n > oldSelf.n \n => oldSelf.mode == 'A'", &[Ok(Some(FreezeRisk::Transition))]);
}

#[test]
fn a_rule_on_the_whole_object_freezes_unless_it_allows_what_is_unchanged() {
    let at_root = |rule| verdicts(&with_rules(old_schema(), ""), &with_rules(old_schema(), rule), true);
    assert_eq!(at_root("size(self.metadata.name) < 64"), [Ok(Some(FreezeRisk::Root))]);
    assert_eq!(at_root("self.n == oldSelf.n"), [Ok(None)]);
    assert_eq!(at_root("has(self.metadata.name)"), []);
}

#[test]
fn a_new_type_voids_what_the_old_rule_said() {
    let (old, new) = (json!({"type": "string"}), json!({"type": "string", "format": "duration"}));
    assert_eq!(verdicts(&with_rules(old, "self == oldSelf"), &with_rules(new, "oldSelf == self"), false), [Ok(None)]);
}

#[test]
fn without_pruning_an_old_object_may_hold_a_new_field() {
    let (old, new) = (with_rules(old_schema(), ""), with_rules(new_schema(), "!has(self.child) || !has(self.added)"));
    let (old, new) = (Node::parse(&old).unwrap(), Node::parse(&new).unwrap());
    let found = |off| tightened(place(&old, false, off), place(&new, false, off), &Context::new(REQUEST_STEPS)).len();
    assert_eq!([false, true].map(found), [0, 1]);
}

#[test]
fn a_long_sum_of_guarded_sizes_is_within_the_old_limits() {
    let list = |max, items| json!({"type": "array", "maxItems": max, "items": items});
    let schema = list(16, json!({"type": "object", "properties": {"matches": list(8, json!({"type": "string"}))}}));
    let size = |n| format!("(self.size() > {n} ? (has(self[{n}].matches) ? self[{n}].matches.size() : 0) : 0)");
    let sum = (0..16).map(size).collect::<Vec<_>>().join(" + ");
    let at_most =
        |limit| verdicts(&schema.to_string(), &with_rules(schema.clone(), &format!("{sum} <= {limit}")), false);
    assert_eq!((at_most(128), at_most(127)), (vec![], vec![Ok(None)]));
}

#[test]
fn a_keyword_that_replaces_a_rule_is_silent() {
    let differences = |base: &Value, rule, keywords: Value| {
        let mut new = base.clone();
        new.as_object_mut().unwrap().extend(keywords.as_object().unwrap().clone());
        let (old, new) = (with_rules(base.clone(), rule), new.to_string());
        let (old, new, context) = (Node::parse(&old).unwrap(), Node::parse(&new).unwrap(), Context::new(REQUEST_STEPS));
        let count =
            |scope| compare(place(&old, false, false), place(&new, false, false), scope, &context).differences.len();
        count(Scope::Shape) + count(Scope::Constraints)
    };
    let (int, text) = (json!({"type": "integer"}), json!({"type": "string"}));
    let list = json!({"type": "array", "items": int});
    let object = json!({"type": "object", "properties": {"a": int, "b": int}});
    // The schema, its rule, keywords that say the same, and keywords that say more.
    let cases = [
        (&int, "self > 0", json!({"minimum": 1}), json!({"minimum": 1, "exclusiveMinimum": true})),
        (&text, "self in ['a', 'b']", json!({"enum": ["a", "b"]}), json!({"enum": ["a"]})),
        (&text, "self.startsWith('a.')", json!({"pattern": "^a\\.", "minLength": 2}), json!({"pattern": "^a\\.$"})),
        (&list, "size(self) < 4", json!({"maxItems": 3}), json!({"maxItems": 2})),
        (&object, "has(self.a) && (has(self.b) || self.a > 0)", json!({"required": ["a"]}), json!({"required": ["b"]})),
    ];
    for (base, rule, same, more) in cases {
        assert_eq!((differences(base, rule, same), differences(base, rule, more)), (0, 1), "{rule}");
    }
}

#[test]
fn only_changed_rules_are_parsed() {
    assert_eq!(change("self.shout(); self.a > 0", "self.shout(); self.a >= 0"), []);
    assert!(matches!(change("", "self.shout()")[..], [Err(Undecided::Unsupported(_))]));
}

#[test]
fn hostile_rules_end_in_an_answer() {
    on_small_stack(|| {
        for nest in NESTINGS {
            for levels in [8, 24, 40, 60, 90, 120, 5000] {
                assert!(change(&nest(levels - 2), &nest(levels)).len() <= 1);
            }
        }
        let many =
            |test: fn(usize) -> String, count, separator| (0..count).map(test).collect::<Vec<_>>().join(separator);
        assert_eq!(change("", &many(|n| format!("self.labels.k{n} == 'x'"), 2000, " || ")).len(), 1);
        let verdicts = change("", &many(|n| format!("self.a != {n}"), 20_000, ";"));
        assert_eq!((verdicts.len(), verdicts.last()), (20_000, Some(&Err(Undecided::Budget))));
    });
}

/// Some of the leaves are `stand_in`.
fn conditions(stand_in: &'static str) -> impl Strategy<Value = String> {
    let leaves = "has(self.a); has(self.b); has(self.added); has(self.later); has(self.ports); self.on; self.a > 0; self.a == 1;
        self.a < self.b; self.a == self.b; self.a >= self.b; self.later == 2; self.added > 0; self.?a.orValue(0) < 1;
        self.mode == 'A'; self.mode in ['B', 'C']; self.text == ''; size(self.text) > 1; self.text.startsWith('x');
        size(self.ports) > 1; self.ports[0].port > 0; self.ports.all(p, p.port > 0); self.ports.exists(p, !has(p.port));
        self.ports.exists_one(p, p.port == 1); self.ports.exists_one(p, has(p.port) && p.port == 1);
        self.ports.filter(p, has(p.port)).all(p, p.port > 0);
        self.ports.all(p, self.ports.exists(q, q.port > p.port) || p.port == 1); self.ports.filter(p, has(p.port)).size() < 1;
        self.ports.all(p, self.ports.exists_one(q, p.name == q.name))";
    let leaf = prop::sample::select(leaves.split(';').map(|leaf| leaf.trim().to_owned()).collect::<Vec<_>>());
    prop_oneof![3 => leaf, 1 => Just(stand_in.to_owned())].prop_recursive(3, 6, 3, |inner| {
        (0..8, inner.clone(), inner.clone(), inner).prop_map(|(shape, a, b, c)| match shape {
            0 => format!("!({a})"),
            1 => format!("({a} && {b})"),
            2 | 3 => format!("({a} || {b})"),
            4 => format!("({a} ? {b} : {c})"),
            5 => format!("(({a}) == ({b}))"),
            6 => format!("[{a}, {b}].exists_one(x, x)"),
            _ => format!("([{a}, {b}, {c}].filter(x, x).size() < 2)"),
        })
    })
}

/// Valid under the old schema, and defaulted by it.
fn objects() -> Vec<Value> {
    let port = |name, port: Option<i64>| port.map_or(json!({"name": name}), |port| json!({"name": name, "port": port}));
    let ports = json!([
        null,
        [],
        [port("x", Some(1))],
        [port("x", Some(0)), port("y", Some(1))],
        [port("x", None), port("y", Some(0))]
    ]);
    let fields = json!({"a": [null, 0, 1], "b": [null, 1], "later": [null, 1], "on": [true, false], "mode": ["A", "B"],
        "text": [null, "", "xy"], "ports": ports});
    let mut objects = vec![json!({"n": 1})];
    for (name, values) in fields.as_object().unwrap() {
        let with = |mut object: Value, value: &Value| {
            object.as_object_mut().unwrap().extend((!value.is_null()).then(|| (name.clone(), value.clone())));
            object
        };
        objects = objects
            .iter()
            .flat_map(|object| values.as_array().unwrap().iter().map(|v| with(object.clone(), v)))
            .collect();
    }
    objects
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_object_refutes_a_proof(old_rule in conditions("self.on"), new_rule in conditions("OLD")) {
        let new_rule = new_rule.replace("OLD", &old_rule);
        // Such a rule is skipped: only the new default can change its outcome, and that has a finding of its own.
        prop_assume!(old_rule != new_rule);
        let (old, new) = (with_rules(old_schema(), &old_rule), with_rules(new_schema(), &new_rule));
        let impossible: &[Outcome] = match verdicts(&old, &new, false)[..] {
            [] => &[Outcome::Fail, Outcome::Error],
            [Ok(None)] => &[Outcome::Error],
            _ => return Ok(()),
        };
        let (old, new, context) = (Node::parse(&old).unwrap(), Node::parse(&new).unwrap(), Context::new(u64::MAX));
        let run = |node: &Node, object: &Value| evaluate(&node.keywords().rules[0], node, false, object, None, &context).unwrap();
        for mut object in objects().into_iter().filter(|object| run(&old, object) == Outcome::Pass) {
            object.as_object_mut().unwrap().entry("later").or_insert(json!(2));
            prop_assert!(!impossible.contains(&run(&new, &object)), "{object}");
        }
    }
}
