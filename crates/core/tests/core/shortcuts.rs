//! Each quick way of reading agrees with the plain one.

use crd_guard_core::context::Context;
use crd_guard_core::json::cross_check;
use crd_guard_core::schema::Node;
use crd_guard_core::{Crd, FaultKind, Outline, Rule, Validator};
use crd_guard_diff::effect::RouteChange;
use crd_guard_diff::untouched::is_untouched;
use crd_guard_diff::update::{Side, Update};
use serde_json::{Value, json};

use crate::generate::Dice;
use crate::support::run;
use crate::widgets::{crd, legacy, object_of, set, version, widget, with_spec};

#[rustfmt::skip]
const PIECES: [&str; 36] = [
    "{", "}", "[", "]", ",", ":", "\"", "\\", " ", "\n", "\t", "\u{1}", "\u{1f}", "\u{7f}", "é", "😀", "0", "1", "-", "+", ".", "e",
    "E", "1e999", "18446744073709551616", "true", "fals", "null", r"\u00e9", r"\ud83d", r"\ud83d\ude00", r"\u12", r"\n", r"\x",
    r#"\""#, "sixteen plain letters",
];

/// Inserts or replaces a few pieces, or cuts the text short.
fn spoiled(dice: &mut Dice, mut text: String) -> String {
    for _ in 0..dice.below(3) {
        let start = text.floor_char_boundary(dice.below(text.len() + 1));
        let end = if dice.one_in(20) { text.len() } else { text.ceil_char_boundary(start + dice.below(2)) };
        text.replace_range(start..end, dice.pick(&PIECES));
    }
    text
}

#[test]
fn the_reader_accepts_and_reads_what_serde_json_does() {
    let (mut dice, mut valid) = (Dice(1), 0);
    for _ in 0..40_000 {
        let pieces: String = (0..dice.below(6)).map(|_| dice.pick(&PIECES)).collect();
        let text = match dice.below(5) {
            0 => pieces,
            1 => format!("[\"{pieces}\",-10.5e+3,0,{{\"{pieces}\":[]}}]"),
            2 => format!("{:#}", dice.schema(1)),
            _ => json!([dice.schema(1), pieces]).to_string(),
        };
        let text = spoiled(&mut dice, text);
        assert_eq!(cross_check(&text), Ok(()), "{text}");
        valid += usize::from(text.parse::<Value>().is_ok());
    }
    assert!((10_000..30_000).contains(&valid), "{valid} were valid");
    for levels in [127, 128, 100_000] {
        assert_eq!(cross_check(&("[{\"a\":".repeat(levels / 2) + "[]" + &"}]".repeat(levels / 2))), Ok(()));
    }
}

#[test]
fn an_outline_gives_the_same_text_and_the_same_schemas() {
    let (mut dice, mut cut) = (Dice(2), 0);
    for _ in 0..2000 {
        let schemas = [dice.schema(1), dice.schema(1)];
        let object = crd(["v1", "v2", "v3"].map(|name| version(name, name == "v1", dice.pick(&schemas))));
        let object = if dice.one_in(2) { format!("{object:#}") } else { object.to_string() };
        let [start, end] = [r#"{"request":{"object":"#, "}}"];
        let object = spoiled(&mut dice, object);
        let payload = [start, &object, end].concat();
        let outline = Outline::of_payload(&payload);
        assert_eq!(outline.restored(outline.text()).concat(), payload);

        let outlined = outline.text().strip_prefix(start).unwrap().strip_suffix(end).unwrap();
        assert_eq!(payload.get(outline.range_of(outlined)), Some(&*object));
        let restored = Crd::parse(outlined).map(|mut crd| {
            crd.restore_schemas(&outline);
            crd
        });
        assert_eq!(format!("{restored:?}"), format!("{:?}", Crd::parse(&object)));
        cut += usize::from(outlined.len() < object.len());
    }
    assert!(cut > 700, "only {cut} had schemas cut");
}

fn assert_sharing_changes_nothing(old: &str, new: &str) {
    let [old, new] = [old, new].map(|spec| with_spec("SPEC".into()).to_string().replace("\"SPEC\"", spec));
    let (old, new) = (Crd::parse(&old).unwrap(), Crd::parse(&new).unwrap());
    let (update, context) = (Update::new(&old, &new), Context::new(u64::MAX));
    for (side, crd) in [(Side::Old, &old), (Side::New, &new)] {
        let alone = Node::parse(crd.spec.versions[0].schema_text().unwrap()).unwrap();
        assert!(*update.schema(side, "v1", &context).unwrap().place().node == alone);
    }
}

#[test]
fn shared_properties_are_those_of_a_schema_parsed_alone() {
    let mut dice = Dice(3);
    for _ in 0..500 {
        let old = dice.object_schema(3);
        let mut new = object_of(json!({"copy": old, "edited": old}));
        dice.edit(&mut new);
        assert_sharing_changes_nothing(&old.to_string(), &new.to_string());
    }
    // The same text is cut off at one depth, and not at another.
    let nested = |levels| r#"{"properties":{"a":"#.repeat(levels) + "{}" + &"}}".repeat(levels);
    for (old, new) in [(100, 126), (100, 127), (126, 127), (140, 100), (127, 126), (130, 140)] {
        assert_sharing_changes_nothing(&nested(old), &nested(new));
    }
}

#[test]
fn an_object_whose_text_looks_untouched_is_untouched() {
    let (mut dice, mut untouched, mut touched) = (Dice(4), 0, 0);
    for _ in 0..1500 {
        let before = dice.object_schema(2);
        let mut after = before.clone();
        dice.edit(&mut after);
        let old = if dice.one_in(2) { legacy(with_spec(before.clone())) } else { with_spec(before.clone()) };
        let (old, new) = (old.to_string(), with_spec(after).to_string());
        let (old, new) = (Crd::parse(&old).unwrap(), Crd::parse(&new).unwrap());
        let (update, context) = (Update::new(&old, &new), Context::new(u64::MAX));
        let route = |side| update.route(side, ["v1"; 3], &context).unwrap();
        let change = RouteChange { old: route(Side::Old), new: route(Side::New) };
        for _ in 0..10 {
            let object = widget("w", dice.value(&before, 30));
            let treated = Validator::new(&new).treat("v1", &object).unwrap();
            let is_so = Validator::new(&old).treat("v1", &object).unwrap().object == object
                && (treated.is_valid() && treated.object == object)
                && change.impacts(&object, None, &context).unwrap().is_empty();
            let looks_so =
                is_untouched(&object.to_string(), change.old.stored_as.place(), &change.new, false, &context);
            assert!(is_so || !looks_so, "{object}\n{old:?}\n{new:?}");
            (untouched, touched) = (untouched + usize::from(looks_so), touched + usize::from(!is_so));
        }
    }
    assert!(untouched > 2000 && touched > 2000, "{untouched} untouched, {touched} touched");
}

#[test]
fn a_new_rule_finds_every_object_although_only_what_it_reads_is_built() {
    let (number, text) = (json!({"type": "integer"}), json!({"type": "string"}));
    let list = |items| json!({"type": "array", "items": items});
    let item = object_of(json!({"n": number, "my-name": text, "inner": list(number.clone())}));
    let map = json!({"type": "object", "additionalProperties": number});
    let old =
        object_of(json!({"list": list(item.clone()), "one": item, "map": map, "n": {"type": "integer", "default": 2}}));
    let mut dice = Dice(5);
    let objects = Vec::from_iter((0..300).map(|index| widget(&format!("w{index}"), dice.value(&old, usize::MAX))));
    for rule in [
        "self.n != 2",
        "!has(self.one) || !has(self.one.my__dash__name)",
        "self.?one.?n.orValue(0) < 1",
        "!has(self.list) || self.list.all(x, has(x.n) && x.n < self.n)",
        "!has(self.list) || !self.list.exists_one(x, true)",
        "!has(self.map) || self.map.all(key, self.map[key] > 0)",
        "self.list.all(x, x.inner.all(y, y < 3))",
        "self.list.all(x, x != self.one)",
        "self.list.filter(x, has(x.n)).all(x, has(x.inner))",
        "self.list.map(x, has(x.n)).size() != 2",
        "self.list.all(i, x, i == 0 || has(x.n))",
        "(self.n > 2 ? self.one : self.list[0]).n > 0",
        "self.map.a > 0",
    ] {
        let new = with_spec(set(old.clone(), "/x-kubernetes-validations", json!([{"rule": rule}])));
        let json = new.to_string();
        let crd = Crd::parse(&json).unwrap();
        let validator = Validator::new(&crd);
        let fails = |object: &&Value| {
            validator.treat("v1", object).unwrap().faults.iter().any(|it| matches!(it.kind, FaultKind::Rule { .. }))
        };
        let failing = objects.iter().filter(fails).count();
        let report = run(&with_spec(old.clone()), &new, json!({}), Some(&objects));
        let finding = report.findings.iter().find(|finding| finding.rule == Rule::CelTightened).unwrap();
        assert!((1..objects.len()).contains(&failing), "{rule}: {failing}");
        assert_eq!(finding.affected.as_ref().unwrap().count, failing, "{rule}");
    }
}
