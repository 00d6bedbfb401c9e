//! Properties that hold for any schema and any single edit of it.

use std::cell::Cell;

use crd_guard_core::{Crd, Finding, Rule, ValidatedObject, Validator, predict};
use proptest::prelude::{TestCaseError, any, prop_assert, prop_assert_eq};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::generate::Dice;
use crate::support::{lines, run, update};
use crate::widgets::{widget, with_spec};

struct Case {
    dice: Dice,
    old: Value,
    new: Value,
}

/// `law` returns how many times it had something to check. Too few would mean that it cannot fail.
fn holds(least_checks: usize, law: impl Fn(&mut Case) -> Result<usize, TestCaseError>) {
    let mut config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    config.cases = config.cases.max(1000);
    let checks = Cell::new(0);
    let result = TestRunner::new(config).run(&any::<u64>(), |seed| {
        let mut dice = Dice(seed);
        let old = dice.object_schema(2);
        let mut new = old.clone();
        dice.edit(&mut new);
        let mut case = Case { dice, old, new };
        let count = law(&mut case)
            .map_err(|error| TestCaseError::fail(format!("{error}\nold {}\nnew {}", case.old, case.new)))?;
        checks.set(checks.get() + count);
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(checks.get() >= least_checks, "only {} checks", checks.get());
}

impl Case {
    fn crds(&self) -> (Value, Value) {
        (with_spec(self.old.clone()), with_spec(self.new.clone()))
    }

    /// Objects as the old CRD would store them.
    fn stored(&mut self, tries: usize) -> Vec<Value> {
        let objects: Vec<_> =
            (0..tries).map(|index| widget(&format!("w{index:02}"), self.dice.value(&self.old, 30))).collect();
        treat(&self.crds().0, &objects)
            .into_iter()
            .filter(ValidatedObject::is_valid)
            .map(|treated| treated.object)
            .collect()
    }
}

fn treat(crd: &Value, objects: &[Value]) -> Vec<ValidatedObject> {
    let json = crd.to_string();
    let crd = Crd::parse(&json).unwrap();
    let validator = Validator::new(&crd);
    objects.iter().map(|object| validator.treat("v1", object).unwrap()).collect()
}

fn is_kept(treated: &ValidatedObject) -> bool {
    treated.is_valid() && treated.pruned.is_empty()
}

#[test]
fn a_schema_against_itself_is_silent() {
    holds(1000, |case| {
        // The title defeats the fast path for equal text.
        let titled = crate::widgets::set(case.new.clone(), "/title", "t".into());
        prop_assert_eq!(update(&with_spec(case.new.clone()), &with_spec(titled)).findings, []);
        Ok(1)
    });
}

#[test]
fn a_silent_verdict_survives_sampled_objects() {
    holds(2000, |case| {
        let (old, new) = case.crds();
        if !update(&old, &new).findings.is_empty() {
            return Ok(0);
        }
        let stored = case.stored(40);
        for (object, treated) in stored.iter().zip(treat(&new, &stored)) {
            prop_assert!(is_kept(&treated), "{object}: {treated:?}");
        }
        Ok(stored.len())
    });
}

#[test]
fn witnesses_replay() {
    holds(250, |case| {
        let (old, new) = case.crds();
        let witnesses: Vec<Value> =
            update(&old, &new).findings.into_iter().filter_map(|finding| finding.witness).collect();
        for ((witness, before), after) in witnesses.iter().zip(treat(&old, &witnesses)).zip(treat(&new, &witnesses)) {
            prop_assert!(is_kept(&before) && !is_kept(&after), "{witness}");
        }
        Ok(witnesses.len())
    });
}

/// Findings read only parts of objects. `predict` reads them whole.
#[test]
fn the_affected_objects_are_those_that_are_not_kept() {
    holds(500, |case| {
        let ((old, new), stored) = (case.crds(), case.stored(16));
        let report = run(&old, &new, json!({}), Some(&stored));
        let is_vague = |rule| matches!(rule, Rule::DefaultChanged | Rule::Unchecked);
        let loses_default = |finding: &Finding| finding.affected.as_ref().is_some_and(|it| it.only_default > 0);
        if report.findings.iter().any(|finding| is_vague(finding.rule) || loses_default(finding)) {
            return Ok(0);
        }
        let named = report.findings.iter().flat_map(|finding| &finding.affected).flat_map(|affected| &affected.names);
        let named: Vec<_> = named.collect();
        let (old, new) = (old.to_string(), new.to_string());
        for object in &stored {
            let impact = predict(&Crd::parse(&old).unwrap(), &Crd::parse(&new).unwrap(), object).unwrap();
            let is_named = named.contains(&&format!("shop/{}", object["metadata"]["name"].as_str().unwrap()));
            prop_assert_eq!(is_named, !impact.kept(), "{} {:?} {:?}", object, impact, lines(&report));
        }
        Ok(named.len())
    });
}

/// The schema in JSON Schema draft 4, or None where the two differ in meaning.
fn as_draft4(schema: &Value) -> Option<Value> {
    let mut schema = schema.as_object()?.clone();
    let is_nullable = schema.remove("nullable").is_some();
    schema.remove("format").map_or(Some(()), |format| (format == "unheard-of").then_some(()))?;
    if schema.remove("x-kubernetes-int-or-string").is_some() {
        schema.insert("type".into(), json!(["integer", "string"]));
    }
    if schema.remove("x-kubernetes-list-type").is_some() {
        schema.insert("uniqueItems".into(), true.into());
    }
    for (keyword, value) in &mut schema {
        match keyword.as_str() {
            "items" | "additionalProperties" => *value = as_draft4(value)?,
            "properties" => value
                .as_object_mut()?
                .values_mut()
                .try_for_each(|child| as_draft4(child).map(|draft| *child = draft))?,
            _ => {}
        }
    }
    Some(if is_nullable && !schema.contains_key("enum") {
        json!({"anyOf": [{"type": "null"}, schema]})
    } else {
        schema.into()
    })
}

#[test]
fn the_jsonschema_crate_agrees_with_the_validator() {
    holds(5000, |case| {
        let Some(draft) = as_draft4(&case.old) else { return Ok(0) };
        let second_opinion = jsonschema::draft4::new(&draft).unwrap();
        let objects: Vec<_> = (0..10).map(|_| widget("w", case.dice.value(&case.old, 12))).collect();
        for treated in treat(&case.crds().0, &objects) {
            let agrees = |spec| second_opinion.is_valid(spec) == treated.is_valid();
            prop_assert!(treated.object.get("spec").is_none_or(agrees), "{treated:?}");
        }
        Ok(objects.len())
    });
}
