//! Text to trees, by kubectl's rules for JSON and YAML.

mod json;
pub(crate) mod limits;
mod scalar;
mod yaml;

use crate::error::Error;
use crate::node::Node;
use crate::source::Source;

pub(crate) const UNRENDERED: &str =
    "an unrendered template; check the chart, or the output of `helm template --include-crds`, instead";

/// The root of each document.
pub(crate) fn roots(source: &Source) -> Result<Vec<Node>, Error> {
    if source.text().trim_start().starts_with(['{', '[']) {
        json_or_yaml_roots(source)
    } else {
        yaml::roots(source).map_err(|error| diagnose(source, error))
    }
}

/// Like kubectl, tries YAML after JSON: flow style starts the same way, and JSON documents may be joined with `---`.
pub(crate) fn json_or_yaml_roots(source: &Source) -> Result<Vec<Node>, Error> {
    let values = limits::Values::default();
    json::roots(source, &values).or_else(|json_error| {
        if values.are_too_many() {
            return Err(json_error);
        }
        yaml::roots(source).map_err(|yaml_error| {
            let inside = source.text().trim_start().strip_prefix(['{', '[']).unwrap_or_default();
            let meant_as_json = inside.trim_start().starts_with('"') && json_error.line >= yaml_error.line;
            diagnose(source, if meant_as_json { json_error } else { yaml_error })
        })
    })
}

/// Names the usual reasons why a file is not YAML, which the parser's own words would not suggest.
fn diagnose(source: &Source, error: Error) -> Error {
    let Some(at) = error.line else { return error };
    // A parser may notice a stray line only when it meets the next one.
    let first = if error.cause == yaml::TAB { at } else { at.saturating_sub(1) };
    let cause = (first..=at).rev().find_map(|number| {
        let line = source.line(number)?.trim_start();
        let action = |open| line.starts_with(open) || line.contains(&format!(" {open}"));
        if action("{{") || action("{%") {
            Some((number, UNRENDERED))
        } else if line.starts_with("<<<<<<<") {
            Some((number, "an unresolved merge conflict"))
        } else if line.starts_with("```") {
            Some((number, "a Markdown code fence; remove it"))
        } else if source.line(number)?.contains('\u{a0}') {
            Some((number, "a no-break space, as in text copied from a web page; replace it with a plain one"))
        } else if line.starts_with("//") {
            Some((number, "a `//` comment, which neither JSON nor YAML has"))
        } else {
            None
        }
    });
    match cause {
        Some((line, cause)) => Error { line: Some(line), cause: format!("{cause} ({})", error.cause), ..error },
        None => error,
    }
}
