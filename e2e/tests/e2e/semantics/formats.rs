use anyhow::Result;
use crd_guard_core::format::Format;
use serde_json::{Value, json};

use super::Dice;
use crate::widgets::Widgets;

/// Starting points that the samples do not come near, by format.
const ODD: [(&str, &[&str]); 9] = [
    ("date", &["2023-02-29", "1900-02-29", "0000-01-01"]),
    ("date-time", &["2024-01-02T23:59:60Z", "2024-01-02T03:04:05,1+99:99", "2024-01-02T03:04:05Zthen"]),
    ("duration", &["about 3 days", "1 µs", ".5s", "9223372036854775807ns", "99999999999999999999s 1s", "P1D", "1 Hr"]),
    (
        "uri",
        &[
            "*",
            "//a:b",
            "http://[::1]:80/",
            "http://[fe80::1%25en0]",
            "http://[a]",
            "http://a[::1]",
            "a://%41",
            "a://é%C3%A9",
            "a://u:p@h@i",
        ],
    ),
    (
        "email",
        &["\"a b\"@c", "a@[1.2.3.4]", "a@b (c (d))", "team: a@b;", "team:;", "\"A\" B. (c) <d@e>", "<a@b>", "é@é"],
    ),
    ("hostname", &["a-", "ab-c", "a.b1", "€.日本", "a.b."]),
    ("ipv4", &["0000001.2.3.4", "00000::1.2.3.04", "1:2:3:4:5:6:1.2.3.4"]),
    ("ipv6", &["1:2:3:4:5:6:7::", "1::3:4:5:6:7:8", "fe80::1%a", "::00001"]),
    ("cidr", &["::ffff:1.2.3.4/128", "1.2.3.4/0032", "00001::/1"]),
];

fn edited(text: &str, dice: &mut Dice) -> String {
    let alphabet: Vec<char> = "00159aAfgTXzsm-.:/@%+=,;#?[]()<>\"\\_ \t\né€".chars().collect();
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..=dice.below(2) {
        let at = dice.below(chars.len() + 1);
        let end = chars.len().min(at + dice.below(2));
        chars.splice(at..end, (dice.below(4) > 0).then(|| *dice.pick(&alphabet)));
    }
    chars.into_iter().collect()
}

#[test]
fn formats_accept_what_the_server_accepts() -> Result<()> {
    let widgets = Widgets::shared("formats")?;
    let names: Vec<_> = Format::all()
        .map(Format::name)
        .chain(["datetime", "ip-v4", "IPv4", "url", "int32", "k8s-short-name"])
        .collect();
    let list = |name| json!({"type": "array", "items": {"type": "string", "format": name}});
    widgets.cluster.install(&widgets.v1(Value::from_iter(names.iter().map(|&name| (name, list(name))))))?;

    let (mut dice, mut wrong, mut asked, mut valid) = (Dice::new(), Vec::new(), 0, 0);
    for name in names {
        let format = Format::named(name);
        let odd = ODD.iter().filter(|(known, _)| *known == name).flat_map(|(_, texts)| *texts);
        let seeds: Vec<&str> = format.map_or(&["a"][..], Format::samples).iter().chain(odd).copied().collect();
        let mut texts: Vec<String> =
            Format::all().flat_map(Format::samples).copied().chain(seeds.clone()).map(String::from).collect();
        texts.extend(seeds.iter().cycle().take(100 * seeds.len()).map(|seed| edited(seed, &mut dice)));
        texts.sort();
        texts.dedup();
        for (text, accepted) in texts.iter().zip(widgets.accepted(name, &texts)?) {
            (asked, valid) = (asked + 1, valid + usize::from(accepted));
            if format.is_none_or(|format| format.accepts(text)) != accepted {
                wrong.push(format!("{name}: the server says {accepted} to {text:?}"));
            }
        }
    }
    eprintln!("formats: {asked} values, {valid} of them valid, {} disagreements", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
