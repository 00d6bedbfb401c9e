use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{CelRule, Node};
use hostile::{NESTINGS, on_small_stack};
use serde_json::{Value, json};

use super::*;
use crate::context::Context;

#[path = "testdata/hostile.rs"]
mod hostile;

const REQUEST_STEPS: u64 = 12_000_000;

fn rule(text: &str) -> CelRule<'_> {
    CelRule { rule: text.into(), optional_old_self: false }
}

fn on_sample(text: &str) -> Result<Outcome, Undecided> {
    let schema = Node::parse(include_str!("testdata/schema.json")).unwrap();
    let object = serde_json::from_str(include_str!("testdata/object.json")).unwrap();
    evaluate(&rule(text), &schema, true, &object, None, &Context::new(REQUEST_STEPS))
}

#[test]
fn rules_give_the_recorded_outcomes() {
    let cases = include_str!("testdata/rules.txt").lines().filter(|line| !line.starts_with('#'));
    let wrong: Vec<_> = cases
        .filter_map(|line| line.split_once(' '))
        .map(|(expected, text)| (expected, text, format!("{:?}", on_sample(text))))
        .filter(|(expected, _, outcome)| outcome.to_lowercase() != format!("ok({expected})"))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Kubernetes 1.34 runs these in stored CRDs only, so they are not among the recorded ones.
#[test]
fn the_newer_list_functions_work() {
    for text in [
        "self.numbers.sort() == [1, 1, 2, 3] && self.numbers.distinct() == [3, 1, 2] && self.tags.reverse() == ['b', 'a']",
        "self.numbers.sortBy(n, -n) == [3, 2, 1, 1] && self.numbers.slice(1, 3) == [1, 2] && lists.range(2) == [0, 1]",
        "[[1], [2, 3]].flatten() == [1, 2, 3] && [[[1]]].flatten(2) == [1]",
    ] {
        assert_eq!(on_sample(text), Ok(Outcome::Pass), "{text}");
    }
}

#[test]
fn transition_rules_need_an_old_value_unless_it_is_optional() {
    let (node, context) = (Node::parse(r#"{"type": "integer"}"#).unwrap(), Context::new(REQUEST_STEPS));
    let run =
        |rule: &CelRule, old: Option<Value>| evaluate(rule, &node, false, &json!(2), old.as_ref(), &context).unwrap();
    let plain = rule("self > oldSelf");
    assert_eq!(
        [None, Some(json!(1)), Some(json!(2))].map(|old| run(&plain, old)),
        [Outcome::Pass, Outcome::Pass, Outcome::Fail]
    );
    let optional = CelRule { optional_old_self: true, ..rule("oldSelf.hasValue() && self > oldSelf.value()") };
    assert_eq!([None, Some(json!(1))].map(|old| run(&optional, old)), [Outcome::Fail, Outcome::Pass]);
    assert_eq!(run(&rule("[1].all(oldSelf, oldSelf > self)"), None), Outcome::Fail);
}

#[test]
fn what_is_not_known_is_never_a_verdict() {
    for text in [
        "true || self.text.shout()",
        "math.abs(1) == 1",
        "request.user == ''",
        "self.",
        "self.since.getHours('Asia/Tokyo') > 0",
    ] {
        assert!(matches!(on_sample(text), Err(Undecided::Unsupported(_))), "{text}");
    }
}

#[test]
fn runaway_rules_end_with_the_budget() {
    let nested = format!("{}true{}", "self.numbers.all(n, ".repeat(20), ")".repeat(20));
    let doubled = |start| format!("[{start}]{}.size() > 0", ".map(x, x + x)".repeat(60));
    let shared = format!("[1]{}.all(x, x == x)", ".map(x, [x, x])".repeat(50));
    for text in [nested, doubled("'a'"), doubled("[1]"), shared, "lists.range(9223372036854775807).size() > 0".into()] {
        assert_eq!(on_sample(&text), Err(Undecided::Budget), "{text}");
    }
}

/// Each is given the number of levels to nest.

#[test]
fn no_nesting_overflows_the_stack() {
    on_small_stack(|| {
        for nest in NESTINGS {
            (0..=128).step_by(4).for_each(|levels| drop(on_sample(&nest(levels))));
            assert!(matches!(on_sample(&nest(20_000)), Err(Undecided::Unsupported(_))), "{}", nest(2));
        }
    });
}

#[test]
fn long_flat_rules_are_not_deep() {
    assert_eq!(on_sample(&vec!["self.text != '((('"; 3000].join(" && ")), Ok(Outcome::Pass));
}

#[test]
fn a_rule_reads_only_what_it_needs() {
    let schema = Node::parse(include_str!("testdata/schema.json")).unwrap();
    let object = json!({"count": 1, "numbers": vec![0; 100_000]});
    let (rule, context) = (rule("self.count <= size(self.numbers)"), Context::new(250_000));
    for _ in 0..10_000 {
        assert_eq!(evaluate(&rule, &schema, true, &object, None, &context), Ok(Outcome::Pass));
    }
}

#[test]
fn hints_follow_loop_variables_and_unescape_names() {
    let text =
        "self.ports.filter(p, has(p.x__dash__y)).all(q, q.name.matches('^a') && q.port != 80) || oldSelf.mode == 'Off'";
    let context = Context::new(REQUEST_STEPS);
    let hints = hints(&rule(text), &context);
    let fields: Vec<_> = hints.fields.iter().map(|path| path.join(".")).collect();
    assert_eq!(fields, ["ports", "ports.x-y", "ports.name", "ports.port", "mode"]);
    assert_eq!(hints.literals, [json!("^a"), json!(80), json!("Off")]);
    assert_eq!((hints.patterns, is_transition(&rule(text), &context).unwrap()), (vec!["^a".to_owned()], true));
}
