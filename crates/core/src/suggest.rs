//! "Did you mean", for a misspelt key or rule.

pub fn nearest<'k>(given: &str, known: impl Iterator<Item = &'k str>) -> &'k str {
    let given: String = given.chars().take(64).collect::<String>().to_lowercase();
    let likeness = |word: &str| {
        let word = word.to_lowercase();
        strsim::normalized_damerau_levenshtein(&given, &word) + strsim::sorensen_dice(&given, &word)
    };
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
