//! The module behind the web page and the npm package. Results cross as JSON, which package/types.ts describes.

mod outcome;

use crd_guard_core::{ObjectEffect, Rule, Settings};
use crd_guard_input::{Bundle, Error, ObjectSet, Source, Stored, check};
use serde_json::{Value, json};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

use outcome::Outcome;

/// The review of a change, or the problem of each input that has one.
#[wasm_bindgen]
pub fn review(old: &[u8], new: &[u8], objects: Option<Vec<u8>>, settings: &str) -> Result<String, JsError> {
    let inputs = (
        Bundle::read("old", old),
        Bundle::read("new", new),
        objects.map(|bytes| ObjectSet::read("objects", &bytes)).transpose(),
        Settings::from_json(settings).map_err(|error| Error::in_file("settings", error.to_string())),
    );
    let outcome = match inputs {
        (Ok(old), Ok(new), Ok(objects), Ok(settings)) => {
            match check(&old, &new, objects.as_ref().map_or(Stored::Unknown, Stored::Given), &settings) {
                Ok(review) => Outcome::reviewed(&review)?,
                Err(error) => Outcome::refused([error]),
            }
        }
        (old, new, objects, settings) => {
            Outcome::refused([old.err(), new.err(), objects.err(), settings.err()].into_iter().flatten())
        }
    };
    Ok(serde_json::to_string(&outcome)?)
}

/// The text of a file, as the command line decodes it.
#[wasm_bindgen]
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, JsError> {
    Ok(Source::decode(name, bytes)?.text().to_owned())
}

/// The rule table.
#[wasm_bindgen]
pub fn rules() -> String {
    let rows = Rule::ALL.iter().map(|rule| rule.info()).map(|rule| {
        json!({
            "id": rule.id,
            "level": rule.level,
            "harm": rule.harm.to_string(),
            "waivable": rule.waivable,
            "usesObjects": rule.objects != ObjectEffect::None,
            "summary": rule.summary,
            "why": rule.why,
            "fix": rule.fix,
        })
    });
    rows.collect::<Value>().to_string()
}
