//! The CEL rules of real releases, on their example objects and on variations that reach every rule.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use crd_guard_core::context::Context;
use crd_guard_core::format::Format;
use crd_guard_core::pattern::StringQuery;
use crd_guard_core::schema::{CelRule, Node, Type};
use crd_guard_core::{Crd, FaultKind, Validator, cel};
use crd_guard_corpus::Corpus;
use crd_guard_e2e::{Cluster, objects_path};
use serde_json::{Value, json};

use super::{Dice, causes};

const VARIATIONS_PER_RULE: usize = 24;

/// Makes each rule's message its number in `rules`, and drops the prose.
fn number_rules(schema: &mut Value, rules: &mut Vec<String>) {
    let Value::Object(keywords) = schema else { return };
    keywords.remove("description");
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("x-kubernetes-validations", Value::Array(entries)) => entries.iter_mut().for_each(|entry| {
                let text = entry["rule"].as_str().unwrap().to_owned();
                let number = rules.iter().position(|known| *known == text).unwrap_or(rules.len());
                rules.extend((number == rules.len()).then_some(text));
                entry["message"] = json!(format!("<{number}>"));
                entry.as_object_mut().unwrap().remove("messageExpression");
            }),
            ("properties", Value::Object(children)) => {
                children.values_mut().for_each(|child| number_rules(child, rules))
            }
            ("items" | "additionalProperties", child) => number_rules(child, rules),
            _ => {}
        }
    }
}

/// The property names that lead to the first node with that rule. Lists and maps are passed through.
fn route<'n>(node: &'n Node<'n>, rule: &str) -> Option<(Vec<&'n str>, &'n Node<'n>)> {
    if node.keywords().rules.iter().any(|known| known.rule == rule) {
        return Some((Vec::new(), node));
    }
    let through = |(name, child): &'n (std::borrow::Cow<str>, Node)| {
        route(child, rule).map(|(rest, end)| ([vec![&**name], rest].concat(), end))
    };
    node.properties.iter().find_map(through).or_else(|| route(node.items.as_deref().or(node.values())?, rule))
}

/// Makes values that meet the schema's plain keywords, out of what one rule mentions.
struct Variations<'a> {
    dice: &'a mut Dice,
    context: &'a Context,
    fields: BTreeSet<String>,
    texts: Vec<String>,
}

impl Variations<'_> {
    /// Keeps what `base` has beside the route, and draws a new value at its end.
    fn along(&mut self, node: &Node, route: &[&str], base: Option<&Value>) -> Value {
        let Some((name, rest)) = route.split_first() else { return self.draw(node, true) };
        if let Some(items) = &node.items {
            return json!([self.along(items, route, base.and_then(|list| list.get(0)))]);
        }
        if let Some(values) = node.values() {
            return json!({"a": self.along(values, route, None)});
        }
        let mut object = base.cloned().unwrap_or_else(|| self.draw(node, false));
        object[name] = self.along(node.property(name).unwrap(), rest, base.and_then(|base| base.get(name)));
        object
    }

    fn draw(&mut self, node: &Node, rich: bool) -> Value {
        let keywords = node.keywords();
        if let Some(choices) = &keywords.choices {
            return self.dice.pick(choices.values().unwrap()).clone();
        }
        let mut object = json!({});
        match node.declared_type {
            Some(Type::String) => return json!(self.text(node)),
            Some(Type::Boolean) => return json!(self.dice.below(2) == 0),
            Some(Type::Array) => {
                let count = (self.dice.below(4) as u64).clamp(keywords.item_count.min, keywords.item_count.max);
                let first = self.draw(node.items.as_ref().unwrap(), rich);
                let item = |_| {
                    if self.dice.below(2) == 0 { first.clone() } else { self.draw(node.items.as_ref().unwrap(), rich) }
                };
                return (0..count).map(item).collect();
            }
            Some(Type::Object) => {}
            None if !node.int_or_string => {}
            _ => return json!(keywords.minimum.unwrap_or(0.0) as i64 + self.dice.below(3) as i64),
        }
        for (name, child) in &node.properties {
            if node.requires(name) || rich && self.fields.contains(&**name) && self.dice.below(3) > 0 {
                object[&**name] = self.draw(child, rich);
            }
        }
        if let Some(values) = node.values() {
            object[self.dice.pick(&self.texts).clone()] = self.draw(values, rich);
        }
        object
    }

    fn text(&mut self, node: &Node) -> String {
        let (keywords, Context { patterns, budget, .. }) = (node.keywords(), self.context);
        if let Some(format) = keywords.format.as_deref().and_then(Format::named) {
            return self.dice.pick(format.samples()).to_string();
        }
        let pattern = keywords.pattern.as_deref().unwrap_or_default();
        let query = StringQuery { matching: vec![pattern], min_length: keywords.length.min, ..StringQuery::default() };
        let shortest = patterns.shortest(&query, budget).unwrap();
        let fits = |text: &&String| {
            keywords.length.contains(text.len() as u64) && patterns.is_match(pattern, text, budget) == Ok(true)
        };
        self.dice.pick(&self.texts.iter().filter(fits).chain(&shortest).collect::<Vec<_>>()).to_string()
    }
}

fn variations(schema: &Node, rule: &str, examples: &[Value], dice: &mut Dice, context: &Context) -> Vec<Value> {
    let Some((route, node)) = route(schema, rule) else { return Vec::new() };
    let hints = cel::hints(node.keywords().rules.iter().find(|known| known.rule == rule).unwrap(), context);
    let literals = hints.literals.iter().filter_map(Value::as_str);
    let texts = literals.chain(["a", "A!", "1s", "2h", "1.2.3.4", "*.a", "a/b/c"]).map(str::to_owned).collect();
    let mut variations = Variations { dice, context, fields: hints.fields.into_iter().flatten().collect(), texts };
    // Half start from nothing, as an example may already break the schema of this release.
    let base = |n: usize| examples.get(n / 2 % examples.len().max(1)).filter(|_| n.is_multiple_of(2));
    (0..VARIATIONS_PER_RULE).map(|n| variations.along(schema, &route, base(n))).collect()
}

#[derive(Default)]
struct Tally {
    rules: Vec<String>,
    examples: usize,
    variations: usize,
    /// Objects that the server refused before it came to the rules.
    skipped: usize,
    broken: BTreeSet<usize>,
    wrong: Vec<String>,
}

impl Tally {
    /// Compares how often each rule fails and errs. Returns whether the server ran the rules.
    fn compare(&mut self, crd: &Value, validator: &Validator, version: &str, mut object: Value) -> Result<bool> {
        object["apiVersion"] = json!(format!("{}/{version}", crd["spec"]["group"].as_str().unwrap()));
        object["kind"] = crd["spec"]["names"]["kind"].clone();
        object["metadata"] = json!({"name": "probe"});
        let response = Cluster::shared()?
            .api
            .post(&format!("{}?dryRun=All&fieldValidation=Ignore", objects_path(crd, version)?), &object)?;
        let causes = causes(&response);
        if causes.iter().any(|cause| cause.message.contains("some validation rules were not checked")) {
            self.skipped += 1;
            return Ok(false);
        }
        let mut balance = BTreeMap::<(usize, bool), i32>::new();
        for message in causes.iter().map(|cause| &cause.message) {
            let number = message.strip_suffix('>').and_then(|text| text.rsplit_once('<')?.1.parse::<usize>().ok());
            number.inspect(|&number| *balance.entry((number, message.contains(" rule: <"))).or_default() += 1);
            self.broken.extend(number);
        }
        let treatment = validator.treat(version, &object)?;
        assert_eq!(treatment.undecided, []);
        for fault in treatment.faults {
            if let FaultKind::Rule { text, unratcheted } = fault.kind {
                let number = self.rules.iter().position(|rule| *rule == text).unwrap();
                *balance.entry((number, unratcheted)).or_default() -= 1;
            }
        }
        let unequal = balance.iter().filter(|(_, count)| **count != 0);
        self.wrong.extend(unequal.map(|((number, _), _)| format!("{} on {object}", self.rules[*number])));
        Ok(true)
    }
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn released_rules_give_what_the_server_gives() -> Result<()> {
    let corpus = Corpus::open()?;
    // A CRD is tried in each release that brings a rule not seen before. All are installed first, since the server
    // holds back creates on a CRD that is only seconds old.
    let (mut tally, mut installed) = (Tally::default(), Vec::new());
    for project in corpus.projects()? {
        let examples: Vec<Value> = project.objects.iter().map(|json| serde_json::from_str(json).unwrap()).collect();
        let manifests = project.releases.iter().flat_map(|release| release.crds.values());
        for json in manifests.filter(|json| json.contains("x-kubernetes-validations")) {
            let mut crd: Value = serde_json::from_str(json)?;
            let known = tally.rules.len();
            for version in crd["spec"]["versions"].as_array_mut().unwrap() {
                number_rules(&mut version["schema"]["openAPIV3Schema"], &mut tally.rules);
                // So that a create keeps the status.
                version.as_object_mut().unwrap().remove("subresources");
                version["served"] = json!(true);
            }
            if tally.rules.len() > known {
                let group = format!("rules-{known}.example.com");
                crd["metadata"] =
                    json!({"name": format!("{}.{group}", crd["spec"]["names"]["plural"].as_str().unwrap())});
                (crd["spec"]["group"], crd["spec"]["conversion"]) = (json!(group), json!({"strategy": "None"}));
                Cluster::shared()?.install(&crd)?;
                let of_kind = examples.iter().filter(|object| object["kind"] == crd["spec"]["names"]["kind"]);
                installed.push((of_kind.cloned().collect::<Vec<_>>(), known..tally.rules.len(), crd));
            }
        }
    }

    let (context, mut dice) = (Context::new(u64::MAX), Dice::new());
    for rule in &tally.rules {
        cel::is_transition(&CelRule { rule: rule.into(), optional_old_self: false }, &context)?;
    }
    for (examples, new_rules, crd) in installed {
        let text = crd.to_string();
        let parsed = Crd::parse(&text)?;
        let validator = Validator::new(&parsed);
        let mut untried = tally.rules[new_rules].to_vec();
        for version in crd["spec"]["versions"].as_array().unwrap() {
            let (name, schema) = (version["name"].as_str().unwrap(), version["schema"]["openAPIV3Schema"].to_string());
            let schema = Node::parse(&schema)?;
            for example in &examples {
                tally.examples += usize::from(tally.compare(&crd, &validator, name, example.clone())?);
            }
            for rule in untried.extract_if(.., |rule| route(&schema, rule).is_some()) {
                for object in variations(&schema, &rule, &examples, &mut dice, &context) {
                    tally.variations += usize::from(tally.compare(&crd, &validator, name, object)?);
                }
            }
        }
    }
    let Tally { rules, examples, variations, skipped, broken, wrong } = tally;
    eprintln!(
        "released CEL rules: {} parsed, {} seen to reject; {examples} example runs and {variations} variations compared, \
         {skipped} refused earlier, {} disagreements",
        rules.len(),
        broken.len(),
        wrong.len()
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(broken.len() * 4 > rules.len() * 3, "the variations reach too few rules");
    Ok(())
}
