use anyhow::Result;
use crd_guard_core::budget::Budget;
use crd_guard_core::pattern::{Patterns, StringQuery};
use crd_guard_e2e::CRDS;
use serde_json::{Value, json};

use super::{Dice, causes};
use crate::widgets::Widgets;

/// Where Go's syntax differs from Rust's, and enough else to make patterns of it.
const PIECES: &str = r"a b k é - . ^ $ | * + ? *? {2} {1,} {,2} {01} { } ( ) (a|b) (?: (?i) (?s) (?m) (?i:k) (?P<n>a)
    [ [ [^ ] ] a-z && ~~ -- [:alpha:] [:^space:] [[:word:]] [\w-.] []a] [^\D] \d \D \s \S \w \W \b \B \A \z \Z \n \v \< \_
    \Q \E \Q.\E \101 \0 \1 \x41 \x{e9} \pL \PL \p{Lu} \p{^Ll} \p{Greek} \pC \p{Any} \\";
const CHARACTERS: &str = "aabbkKAzé\u{212a}α0٣_-.&~<[]{},: \n\x0b\0";

#[test]
fn patterns_match_what_the_server_matches() -> Result<()> {
    let (widgets, mut dice) = (Widgets::shared("patterns")?, Dice::new());
    let (compiled, budget) = (Patterns::default(), Budget::new(u64::MAX));
    let (pieces, characters): (Vec<_>, Vec<_>) = (PIECES.split_whitespace().collect(), CHARACTERS.chars().collect());
    let mut patterns: Vec<(String, String)> = (0..900)
        .map(|n| {
            let body: String = (0..=dice.below(5)).map(|_| *dice.pick(&pieces)).collect();
            (format!("p{n}"), if n % 2 == 0 { format!("^{body}$") } else { body })
        })
        .collect();
    let crd = |patterns: &[(String, String)]| {
        let list = |pattern| json!({"type": "array", "items": {"type": "string", "pattern": pattern}});
        widgets.v1(Value::from_iter(patterns.iter().map(|(field, pattern)| (field, list(pattern)))))
    };

    let mut wrong = Vec::new();
    let refusals = causes(&widgets.cluster.api.post(&format!("{CRDS}?dryRun=All"), &crd(&patterns))?);
    patterns.retain(|(field, pattern)| {
        let valid = refusals.iter().all(|cause| !cause.field.contains(&format!("[{field}]")));
        if valid != compiled.is_match(pattern, "", &budget).is_ok() {
            wrong.push(format!("the server says {valid} to the syntax of {pattern}"));
        }
        valid
    });
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    widgets.cluster.install(&crd(&patterns))?;

    let (mut asked, mut matching) = (0, 0);
    for (field, pattern) in &patterns {
        let mut texts: Vec<String> =
            (0..24).map(|_| (0..dice.below(4)).map(|_| dice.pick(&characters)).collect()).collect();
        for min_length in [0, 3] {
            let query = StringQuery { min_length, ..StringQuery::default() };
            texts.extend(compiled.shortest(&StringQuery { matching: vec![pattern], ..query.clone() }, &budget)?);
            texts.extend(compiled.shortest(&StringQuery { not_matching: vec![pattern], ..query }, &budget)?);
        }
        for (text, accepted) in texts.iter().zip(widgets.accepted(field, &texts)?) {
            (asked, matching) = (asked + 1, matching + usize::from(accepted));
            if compiled.is_match(pattern, text, &budget)? != accepted {
                wrong.push(format!("{pattern}: the server says {accepted} to {text:?}"));
            }
        }
    }
    let (valid, invalid) = (patterns.len(), refusals.len());
    eprintln!(
        "patterns: {valid} valid and {invalid} not; {asked} texts, {matching} matching, {} disagreements",
        wrong.len()
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
