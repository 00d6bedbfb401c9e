//! Generated cases on a real API server, and the checks of the judge itself. `make cases` is the long run.

use std::collections::BTreeSet;

use anyhow::Result;
use crd_guard_e2e::cases::{self, Case, Comparison, Effect, Object, Product, Record, Refused, Server, Summary};
use crd_guard_e2e::{crd, version};
use serde_json::{Value, json};

#[test]
fn verdicts_agree_with_the_api_server() -> Result<()> {
    let mut products = [(Product::Core, Summary::default()), (Product::module()?, Summary::default())];
    cases::record(1, 150, |_, outcome| match outcome {
        Ok(record) => products.iter_mut().try_for_each(|(product, summary)| {
            Comparison::of(&record, product).map(|comparison| summary.add(&record, &comparison))
        }),
        Err(error) if error.is::<Refused>() => Ok(()),
        Err(error) => Err(error),
    })?;
    let [(_, core), (_, module)] = products;
    assert!(core.harmful * 6 > core.cases, "too few cases are harmful:\n{core}");
    assert!(core.passes() && module.passes(), "The core:\n{core}\nThe module:\n{module}");
    Ok(())
}

/// A version whose `.spec` has these fields.
fn with_spec(name: &str, storage: bool, fields: Value) -> Value {
    version(name, storage, json!({"spec": {"type": "object", "properties": fields}}))
}

fn case(old: &[Value], new: &[Value], spec: Value) -> Case {
    let metadata = json!({"name": "one", "namespace": "default", "finalizers": ["example.com/hold"]});
    let manifest = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec});
    let objects = vec![Object { manifest, under_first: false, by_apply: true }];
    Case { seed: 0, first: None, old: crd("example.com", old), new: crd("example.com", new), objects, edits: vec![] }
}

fn effects(record: &Record) -> Vec<Effect> {
    cases::classify(record).iter().map(|evidence| evidence.effect).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn the_judge_sees_each_effect_and_only_what_is_new() -> Result<()> {
    use Effect::{ApplyFails, Frozen, Lost, RequiredMissing, WrongType};
    let text = json!({"type": "string"});
    let v1 = |fields: Value| with_spec("v1", true, fields);
    let both = v1(json!({"a": text, "b": text}));
    let changed = |new: Value| case(std::slice::from_ref(&both), &[new], json!({"a": "x"}));
    let with = |pointer: &str, keyword: &str, value: Value| {
        let mut new = both.clone();
        new["schema"]["openAPIV3Schema"].pointer_mut(pointer).unwrap()[keyword] = value;
        new
    };
    let frozen = with("", "x-kubernetes-validations", json!([{"rule": "self.spec.a != 'x'"}]));
    let mut frozen_before = changed(frozen.clone());
    frozen_before.first = Some(std::mem::replace(&mut frozen_before.old, frozen_before.new.clone()));
    frozen_before.objects[0].under_first = true;
    frozen_before.new["spec"]["versions"][0]["deprecated"] = json!(true);
    let defaulted = [with("/properties/spec/properties/b", "default", json!("y"))];

    let table: [(&str, Case, &[Effect]); 10] = [
        ("a held field goes", changed(v1(json!({"b": text}))), &[Lost, ApplyFails]),
        ("an unused field goes", changed(v1(json!({"a": text}))), &[]),
        ("a field at its default goes", case(&defaulted, &[v1(json!({"a": text}))], json!({"a": "x"})), &[]),
        ("a rule at the root", changed(frozen.clone()), &[Frozen, ApplyFails]),
        ("frozen already", frozen_before, &[]),
        ("a ratcheted limit", changed(with("/properties/spec/properties/a", "minLength", json!(2))), &[]),
        ("another format", changed(with("/properties/spec/properties/a", "format", json!("date"))), &[]),
        ("another type", changed(v1(json!({"a": {"type": "integer"}}))), &[ApplyFails, WrongType]),
        ("a required field", changed(with("/properties/spec", "required", json!(["b"]))), &[RequiredMissing]),
        (
            "a new version lacks a held field",
            case(
                std::slice::from_ref(&both),
                &[both.clone(), with_spec("v2", false, json!({"b": text}))],
                json!({"a": "x"}),
            ),
            &[Lost, ApplyFails],
        ),
    ];
    let server = Server::start()?;
    let outcomes = cases::run(&server, &table.each_ref().map(|(_, case, _)| case.clone()))?;
    for ((what, _, expected), outcome) in table.iter().zip(outcomes) {
        assert_eq!(effects(&outcome?), *expected, "{what}");
    }
    Ok(())
}

#[test]
fn a_case_shrinks_to_its_cause() -> Result<()> {
    let (text, limited) = (json!({"type": "string"}), json!({"type": "string", "maxLength": 9}));
    let versions = |fields: Value| [with_spec("v1", true, fields.clone()), with_spec("v2", false, fields)];
    let large = case(
        &versions(json!({"a": limited, "b": text})),
        &versions(json!({"b": limited})),
        json!({"a": "x", "b": "y"}),
    );
    let server = Server::start()?;
    let record = cases::run(&server, &[large])?.remove(0)?;
    let small = cases::shrink(&server, record, |record| Ok(effects(record).contains(&Effect::Lost)))?.case;
    assert_eq!(small.old["spec"]["versions"], json!([with_spec("v2", true, json!({"a": text}))]));
    assert_eq!(small.new["spec"]["versions"], json!([with_spec("v2", true, json!({}))]));
    assert_eq!(small.objects[0].manifest["spec"], json!({"a": "x"}));
    Ok(())
}
