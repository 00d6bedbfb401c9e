use crd_guard_model::budget::Budget;

use super::*;
use crate::pattern::Patterns;

#[test]
fn names_are_normalised_as_the_server_does() {
    assert_eq!(Format::named("datetime"), Format::named("date-time"));
    assert_eq!(Format::named("ip-v4").map(Format::name), Some("ipv4"));
    for ignored in ["", "int32", "url", "IPv4", "date_time"] {
        assert_eq!(Format::named(ignored), None);
    }
}

#[test]
fn samples_are_valid_and_shortest_first() {
    for format in Format::all() {
        assert!(format.samples().iter().all(|sample| format.accepts(sample)), "{format:?}");
        assert!(format.samples().is_sorted_by_key(|sample| sample.chars().count()), "{format:?}");
    }
}

/// Every sample with one character dropped, replaced or inserted.
fn near_misses(format: Format) -> Vec<String> {
    let mut texts = Vec::new();
    for sample in format.samples() {
        for (index, _) in sample.char_indices().take(40).chain([(sample.len(), ' ')]) {
            let (before, after) = sample.split_at(index);
            let rest: String = after.chars().skip(1).collect();
            for new in ["", "0", "a", "T", "-", ".", ":", " ", "é", "\n"] {
                texts.extend([format!("{before}{new}{after}"), format!("{before}{new}{rest}")]);
            }
        }
    }
    texts
}

#[test]
fn shapes_and_implications_hold_for_every_valid_value() {
    let (patterns, budget) = (Patterns::default(), Budget::new(u64::MAX));
    for format in Format::all() {
        let wider: Vec<_> = Format::all().filter(|&other| format.implies(other)).collect();
        for text in near_misses(format).iter().filter(|text| format.accepts(text)) {
            assert_eq!(patterns.is_match(format.shape().unwrap_or(""), text, &budget), Ok(true), "{format:?} {text:?}");
            assert!(wider.iter().all(|other| other.accepts(text)), "{format:?} {text:?}");
        }
    }
}

#[test]
fn the_servers_quirks_are_kept() {
    // A format, a value that it accepts, and one that it does not.
    let cases = [
        ("date", "2024-02-29", "2023-02-29"),
        ("date-time", "2024-01-02T03:04:05,1+99:99", "2024-01-02T03:04:05"),
        ("date-time", "2024-01-02T03:04:05Zthen", "2024-01-02T24:00:00Z"),
        ("duration", "about 3 days or so", "3 years"),
        ("byte", "YQ==", ""),
        ("uri", "a:b c", "example.com/a"),
        ("uri", "http://a/?%", "http://a/%"),
        ("email", "team: a@b;", "a..b@c"),
        ("hostname", "a-b", "ab-c"),
        ("hostname", "ab-c.de", "a.b1"),
        ("ipv4", "001.2.3.4", "1.2.3.256"),
        ("ipv6", "::1.2.3.4", "fe80::1%eth0"),
        ("cidr", "1.2.3.4/032", "1.2.3.4/33"),
        ("mac", "0000.5e00.5301", "00:00-5e:00:53:01"),
        ("uuid4", "123e4567e89b-42d3-a456426614174000", "123e4567-e89b-42d3-c456-426614174000"),
        ("isbn10", "0 321 75104 3", "0321751044"),
        ("creditcard", "no. 4111111111111111", "4111111111111112"),
        ("rgbcolor", "rgb( 0 ,1,255)", "rgb(00,1,255)"),
    ];
    for (name, good, bad) in cases {
        let format = Format::named(name).unwrap();
        assert_eq!((format.accepts(good), format.accepts(bad)), (true, false), "{name} {good}");
    }
}

#[test]
fn the_calendar_runs_both_ways() {
    assert_eq!(time::parse_date("1970-01-02"), Some(time::DAY.into()));
    for day in (-719_162..2_932_896).step_by(97) {
        let date = time::Date::of_day(day);
        let text = format!("{:04}-{:02}-{:02}", date.year, date.month + 1, date.day_of_month + 1);
        assert_eq!(time::parse_date(&text), Some(i128::from(day) * i128::from(time::DAY)), "{text}");
    }
}
