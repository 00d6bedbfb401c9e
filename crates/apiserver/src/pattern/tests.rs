use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const REQUEST_STEPS: u64 = 12_000_000;
const LABEL: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";
const SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const BOUNDED_SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$";

fn is_match(pattern: &str, text: &str) -> Result<bool, Undecided> {
    Patterns::default().is_match(pattern, text, &Budget::new(REQUEST_STEPS))
}

fn shortest(query: &StringQuery) -> Option<String> {
    Patterns::default().shortest(query, &Budget::new(REQUEST_STEPS)).unwrap()
}

fn difference<'a>(old: &'a str, new: &'a str) -> StringQuery<'a> {
    StringQuery { matching: vec![old], not_matching: vec![new], ..StringQuery::default() }
}

fn at_least(min_length: u64, pattern: &str) -> StringQuery<'_> {
    StringQuery { matching: vec![pattern], min_length, ..StringQuery::default() }
}

#[test]
fn syntax_means_what_it_does_in_go() {
    // A pattern, a text that matches, and one that does not.
    let cases = [
        ("b", "abc", "ac"),
        ("^a$", "a", "a\n"),
        ("(?m)^a$", "b\na\nc", "ba"),
        (r"^\d$", "7", "٣"),
        (r"^\w$", "_", "é"),
        (r"^\s$", "\x0c", "\x0b"),
        ("^[[:space:]]$", "\x0b", "a"),
        ("^[[:^alpha:]x]$", "x", "y"),
        (r"a\b", "aé", "ab"),
        (r"é\Bé", "éé", "éaé"),
        ("^.$", "😀", "\n"),
        ("^(?s).$", "\n", "ab"),
        ("^[^a]$", "\n", "a"),
        (r"^\Qa.\E+$", "a..", "ab"),
        (r"^\101\0\x41\x{1F600}$", "A\0A😀", "A"),
        ("^a{,2}{x$", "a{,2}{x", "aa"),
        ("^a{01}$", "a{01}", "a"),
        (r"^\<a\>$", "<a>", "a"),
        ("^[a&&b]$", "&", "c"),
        ("^[[a]]$", "[]", "a"),
        ("^[+--]$", ",", "."),
        ("^[]a]$", "]", "b"),
        (r"^[\w-.]$", "-", ","),
        ("^(?i)k$", "\u{212a}", "j"),
        ("^(?i)[^k]$", "j", "K"),
        ("^(a(?i)b|c)d$", "Cd", "cD"),
        (r"^\pL\p{Greek}\P{Lu}\p{^N}$", "éαa-", "éaa-"),
        ("^(?P<a>x)(?<b>y)$", "xy", "x"),
        ("^a b#$", "a b#", "ab"),
    ];
    for (pattern, good, bad) in cases {
        assert_eq!((is_match(pattern, good), is_match(pattern, bad)), (Ok(true), Ok(false)), "{pattern}");
    }
}

#[test]
fn what_go_refuses_is_unsupported() {
    let invalid =
        r"( ) [a a** * a{2}{3} a{1001} a{2,1} (?=a) (?<!a) (?x)a (?-) \1 \Z \e \ [b-a] [a-\d] [[:x:]] \p{Nope} \xZ";
    for pattern in invalid.split(' ') {
        assert!(matches!(is_match(pattern, "a"), Err(Undecided::Unsupported(_))), "{pattern}");
    }
}

#[test]
fn finds_as_go_does() {
    let find = |pattern, text, limit| Patterns::default().find(pattern, text, limit, &Budget::new(100_000)).unwrap();
    assert_eq!(find("[0-9]+", "é12 3é4", 2), ["12", "3"]);
    assert_eq!(find("a*", "baaé", 9), ["", "aa", ""]);
    assert_eq!(find("a|ab", "ab", 9), ["a"]);
    assert_eq!(find("é+?", "éé", 9), ["é", "é"]);
}

#[test]
fn a_wider_pattern_has_no_counter_example() {
    for (old, new) in [("^[a-z]+$", "^[a-z0-9]*$"), (LABEL, SUBDOMAIN), (BOUNDED_SUBDOMAIN, SUBDOMAIN), ("^ab", "b")] {
        assert_eq!(shortest(&difference(old, new)), None, "{old}");
    }
    assert_eq!(shortest(&difference(r"^\d\d?$", "^[0-9]{1,2}$")), None);
}

#[test]
fn counter_examples_are_short_and_readable() {
    let example = |old, new| shortest(&difference(old, new)).unwrap();
    assert_eq!(example("^[a-z0-9]+$", "^[a-z]+$"), "0");
    assert_eq!(example(SUBDOMAIN, LABEL), "a.a");
    assert_eq!(example(SUBDOMAIN, BOUNDED_SUBDOMAIN), "a".repeat(64));
    assert_eq!(example("[a-z]", "^[a-z]+$"), "a0");
    assert_eq!(example(r"^\pL$", "[[:alpha:]]"), "é");
    assert_eq!(example("", "^.*$"), "\n");
}

#[test]
fn lengths_are_met_or_proved_impossible() {
    assert_eq!(shortest(&at_least(254, SUBDOMAIN)), Some("a".repeat(254)));
    assert_eq!(shortest(&at_least(262_145, "")).unwrap().len(), 262_145);
    let long = shortest(&at_least(4097, BOUNDED_SUBDOMAIN)).unwrap();
    assert_eq!((long.len(), is_match(BOUNDED_SUBDOMAIN, &long)), (4097, Ok(true)));
    assert_eq!(shortest(&at_least(64, LABEL)), None);
    assert_eq!(shortest(&at_least(1001, "^.{0,1000}$")), None);
    assert_eq!(shortest(&at_least(4, "^(éab)+$")).unwrap(), "éabéab");
    assert_eq!(shortest(&StringQuery { max_length: Some(5), ..at_least(4, "^(éab)+$") }), None);
    assert_eq!(shortest(&StringQuery { max_length: Some(63), ..difference(SUBDOMAIN, BOUNDED_SUBDOMAIN) }), None);
    assert_eq!(Patterns::default().shortest(&at_least(u64::MAX, "a"), &Budget::new(100_000)), Err(Undecided::Budget));
}

#[test]
fn excluded_strings_are_avoided() {
    assert_eq!(shortest(&StringQuery { none_of: vec!["", "a", "b"], ..StringQuery::default() }).unwrap(), "c");
    assert_eq!(shortest(&StringQuery { none_of: vec!["on", "off"], ..at_least(0, "^(on|off)$") }), None);
    let numbers: Vec<String> = (0..50_000).map(|n| n.to_string()).collect();
    let none_of = numbers.iter().map(String::as_str).collect();
    assert_eq!(shortest(&StringQuery { none_of, ..at_least(0, r"^\d+$") }).unwrap(), "00");
}

#[test]
fn an_exploding_automaton_costs_one_portion() {
    let (patterns, budget) = (Patterns::default(), Budget::new(REQUEST_STEPS));
    let query = difference("^[ab]*a[ab]{40}$", "^[ab]*a[ab]{40}c?$");
    assert_eq!(patterns.shortest(&query, &budget), Err(Undecided::Budget));
    assert_eq!(budget.left(), REQUEST_STEPS - QUERY_STEPS);
    assert_eq!(patterns.is_match(query.matching[0], &"a".repeat(41), &budget), Ok(true));
}

#[test]
fn thousands_of_patterns_end_with_the_budget() {
    let (patterns, budget) = (Patterns::default(), Budget::new(REQUEST_STEPS));
    let decided = |n: &u32| {
        let (old, new) = (format!("^[a-z]+-{n}$"), format!("^[a-z0-9]+-{n}$"));
        patterns.shortest(&difference(&old, &new), &budget) == Ok(None)
    };
    let count = (0..100_000).take_while(decided).count();
    assert!((2000..100_000).contains(&count), "{count}");
}

#[test]
fn nesting_and_repeats_are_bounded() {
    let nested = |depth| format!("{}a{}", "(b|c".repeat(depth), ")*".repeat(depth));
    let check = move || {
        assert_eq!(is_match(&nested(64), "a"), Ok(true));
        for pattern in [nested(5000), "((a{1000}){1000}){1000}".into(), format!("a{}", "(?i)*".repeat(5000))] {
            assert!(matches!(is_match(&pattern, "a"), Err(Undecided::Unsupported(_))));
        }
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_known_pattern_is_cheap() {
    let (patterns, budget) = (Patterns::default(), Budget::new(200_000));
    for n in 0..10_000 {
        assert_eq!(patterns.is_match(SUBDOMAIN, &format!("host-{n}.example.com"), &budget), Ok(true));
    }
}

fn patterns() -> impl Strategy<Value = String> {
    let pieces = r"a b é . [^a] \b \B ^ $ (?m) (?i) \n \w | * + ? {2} {0,2} (a|b) (ab)* ( ) [ ] \ \pL -";
    prop::collection::vec(prop::sample::select(pieces.split(' ').collect::<Vec<_>>()), 0..7).prop_map(|p| p.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn matching_finding_and_searching_agree(pattern in patterns(), text in "[abAé\n-]{0,6}") {
        prop_assert_eq!(cross_check(&pattern, &text), Ok(()));
    }

    #[test]
    fn no_shorter_counter_example_exists(old in patterns(), new in patterns(), text in "[abé\n]{1,4}") {
        if is_match(&old, &text) == Ok(true) && is_match(&new, &text) == Ok(false) {
            let found = shortest(&StringQuery { min_length: 1, ..difference(&old, &new) }).unwrap();
            prop_assert!((1..=text.chars().count()).contains(&found.chars().count()));
            prop_assert_eq!((is_match(&old, &found), is_match(&new, &found)), (Ok(true), Ok(false)));
        }
    }
}
