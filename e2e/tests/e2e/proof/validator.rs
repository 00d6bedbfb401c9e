use anyhow::Result;
use crd_guard_core::schema::same_value;
use crd_guard_core::{Crd, Validator};
use crd_guard_corpus::Corpus;
use crd_guard_e2e::Cluster;
use serde_json::{Map, Value, json};

use super::generate::Dice;
use super::{holding, is_accepted, regrouped, try_create, uninstall};

#[derive(Debug, Default)]
struct Tally {
    valid: usize,
    invalid: usize,
    disagreements: Vec<String>,
}

impl Tally {
    /// Both must accept or both reject, and what they accept must come out the same after pruning and defaulting.
    fn compare(
        &mut self,
        cluster: &Cluster,
        crd: &Value,
        objects: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<()> {
        let json = crd.to_string();
        let parsed = Crd::parse(&json)?;
        let validator = Validator::new(&parsed);
        let storage = &parsed.storage_version().unwrap().name;
        for (version, mut object) in objects {
            object["apiVersion"] = format!("{}/{version}", parsed.spec.group).into();
            object["kind"] = parsed.spec.names.kind.as_str().into();
            object["metadata"] = json!({"name": "probe"});
            let mut treated = validator.treat(&version, &object)?;
            let mut response = try_create(cluster, crd, &version, &object)?;
            response.body["metadata"] = object["metadata"].clone();
            if version != *storage && response.success() {
                // The answer has been through the storage version, and was pruned but not defaulted on its way back.
                validator.prune(storage, &mut treated.object)?;
                validator.prune(&version, &mut treated.object)?;
                validator.prune(&version, &mut response.body)?;
            }
            let agrees = match response.status {
                201 => treated.is_valid() && same_value(&response.body, &treated.object),
                422 => !treated.faults.is_empty(),
                _ => false,
            };
            *if response.success() { &mut self.valid } else { &mut self.invalid } += 1;
            self.disagreements
                .extend((!agrees).then(|| format!("{object}\n  server: {}\n  core: {treated:?}", response.body)));
        }
        Ok(())
    }

    fn conclude(self, what: &str, least_valid: usize, least_invalid: usize) {
        let Self { valid, invalid, disagreements } = self;
        eprintln!("validator on {what}: {valid} valid, {invalid} invalid, {} disagreements", disagreements.len());
        assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
        assert!(valid >= least_valid && invalid >= least_invalid);
    }
}

#[test]
fn the_validator_agrees_with_the_server_on_generated_schemas() -> Result<()> {
    let (cluster, mut dice) = (Cluster::shared()?, Dice(2));
    let mut schemas = Map::new();
    while schemas.len() < 250 {
        let schema = dice.schema(2);
        if is_accepted(cluster, &schema)? {
            schemas.insert(format!("s{}", schemas.len()), schema);
        }
    }
    let crd = holding("generated-objects.example.com", &schemas);
    cluster.install(&crd)?;
    let each = schemas.iter().flat_map(|schema| [schema; 10]);
    let objects = each.map(|(name, schema)| ("v1".to_owned(), json!({"spec": {name: dice.value(schema, 12)}})));
    let mut tally = Tally::default();
    tally.compare(cluster, &crd, objects)?;
    tally.conclude("generated schemas", 1000, 500);
    Ok(())
}

#[test]
#[ignore = "needs CRD_GUARD_CORPUS"]
fn the_validator_agrees_with_the_server_on_real_crds() -> Result<()> {
    let corpus = Corpus::open()?;
    let (cluster, mut dice) = (Cluster::shared()?, Dice(3));
    let (mut on_examples, mut on_generated) = (Tally::default(), Tally::default());
    let mut installed = Vec::new();
    for project in corpus.projects()? {
        let mut examples =
            project.objects.iter().map(|json| serde_json::from_str(json)).collect::<Result<Vec<Value>, _>>()?;
        // Each example meets the newest release that serves its version.
        for (index, json) in project.releases.iter().rev().flat_map(|release| release.crds.values()).enumerate() {
            let crd = Crd::parse(json)?;
            let version_of =
                |object: &Value| object["apiVersion"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
            let own = examples
                .extract_if(.., |object| object["kind"] == crd.spec.names.kind && crd.serves(&version_of(object)));
            let own: Vec<_> = own.map(|object| (version_of(&object), object)).collect();
            if !own.is_empty() {
                let crd = regrouped(json, &format!("examples-{index}.{}.example.com", project.name));
                cluster.install(&crd)?;
                installed.push((crd, own));
            }
        }
        assert_eq!(examples, [Value::Null; 0], "no release of {} serves these", project.name);
    }
    for (crd, examples) in installed {
        on_examples.compare(cluster, &crd, examples)?;
        let storage =
            crd["spec"]["versions"].as_array().unwrap().iter().find(|version| version["storage"] == true).unwrap();
        let spec = &storage["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let objects =
            (0..20).map(|_| (storage["name"].as_str().unwrap().to_owned(), json!({"spec": dice.value(spec, 200)})));
        on_generated.compare(cluster, &crd, objects)?;
        uninstall(cluster, &crd)?;
    }
    on_examples.conclude("example objects", 1, 0);
    on_generated.conclude("objects generated for real CRDs", 1, 1);
    Ok(())
}
