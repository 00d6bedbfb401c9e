use crd_guard_input::Refusal;

use crate::pieces::{assert_agreement, in_pieces, whole};

const SIZES: [(usize, usize); 4] = [(1, 1), (1, 4096), (150, 7), (400, 64)];

fn yaml(number: usize) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  uid: u{number}\nitems:\n- a\n- |+\n  - b\n  ---\n\n"
    )
}

fn json(number: usize) -> String {
    format!(r#"{{"apiVersion": "example.com/v1", "kind": "Widget", "items": ["], \"\\", {{"n": {number}}}]}}"#)
}

fn yaml_items(indentation: &str) -> String {
    let item = |number| format!("- {}", yaml(number).replace('\n', "\n  "));
    String::from_iter((0..9).map(item).flat_map(|item| {
        Vec::from_iter(item.trim_end_matches(' ').lines().map(|line| format!("{indentation}{line}\n")))
    }))
}

fn yaml_list() -> String {
    format!("apiVersion: v1\nitems:\n{}kind: List\nmetadata:\n  resourceVersion: \"\"\n", yaml_items(""))
}

fn json_items() -> String {
    Vec::from_iter((0..9).map(json)).join(",\n")
}

fn json_list() -> String {
    format!("{{\"apiVersion\": \"v1\",\n\"items\": [\n{}\n],\n\"kind\": \"List\"}}\n", json_items())
}

#[test]
fn dumps_as_people_save_them_are_cut_and_give_the_same_objects() {
    let utf16 = |text: String| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let plain = |number| yaml(number).replace("items:", "list:");
    let texts = [
        yaml_list(),
        yaml_list().replace('\n', "\r\n"),
        format!("\u{feff}# saved\n---\n{}---\n{}", yaml_list(), yaml_list()),
        format!("kind: List\napiVersion: v1\nitems:\n# all\n{}", yaml_items("    ")),
        yaml_items(""),
        Vec::from_iter((0..9).map(plain)).join("---\n"),
        json_list(),
        json_list().replace('\n', "") + &json_list(),
        format!("[{}]", json_items()),
        json_items().replace(",\n", "\n").replace("items", "list"),
        json_items().replace(",\n", "\nnull\n").replace("items", "list"),
        format!("{}null\n{}null\nnull\n", json_list(), json_list()),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(yaml_list()), utf16(json_list())]) {
        for (piece_bytes, at_a_time) in SIZES {
            let pieces = in_pieces(&bytes, piece_bytes, at_a_time).unwrap();
            assert!(pieces.iter().all(|objects| objects.len() < 9), "{}", String::from_utf8_lossy(&bytes));
            assert_eq!(Vec::from_iter(pieces.into_iter().flatten()), whole(&bytes).unwrap());
        }
    }
}

#[test]
fn what_only_looks_like_a_list_is_left_to_be_read_whole() {
    let texts = [
        yaml_list().replace("kind: List\nmetadata:", "kind: AllowList\nmetadata:\n  name: a"),
        yaml_list().replace("kind: List", "kind: List\nitems: []"),
        yaml_list().replace("uid: u0", "uid: &first u0").replace("uid: u8", "uid: *first"),
        yaml_list().replace("  kind: Widget\n", "").replace("kind: List", "kind: WidgetList"),
        json_list().replace("\"List\"", "\"List\", \"items\": []"),
        json_list().replace("\n],", "\n], # a comment"),
        format!("{}---\n{}", json_list(), json_list()),
    ];
    for text in texts {
        assert!(whole(text.as_bytes()).is_ok(), "{text}");
        assert!(matches!(in_pieces(text.as_bytes(), 1, 64), Err(Refusal::InPieces(_))), "{text}");
    }
}

#[test]
fn a_failed_dump_is_refused_at_its_own_line() {
    let texts = [
        yaml_list().replace("resourceVersion: \"\"", "continue: token"),
        yaml_list().repeat(2),
        yaml_list().replace("uid: u5", "uid: u5\n  kind: No/Kind"),
        format!("{}---\n{}---\napiVersion: v1\nkind: Status\nmessage: forbidden\n", yaml_list(), yaml_list()),
        json_list().replace("\"List\"", "\"List\",\n\"metadata\": {\"continue\": \"token\"}"),
        json_list().replace("\"kind\": \"List\"}\n", ""),
    ];
    for (text, (piece_bytes, at_a_time)) in texts.iter().flat_map(|text| SIZES.map(|sizes| (text, sizes))) {
        let Err(Refusal::Final(error) | Refusal::InPieces(error)) = in_pieces(text.as_bytes(), piece_bytes, at_a_time)
        else {
            panic!("{text}");
        };
        assert_eq!(error, whole(text.as_bytes()).unwrap_err(), "{text}");
    }
}

#[test]
fn a_dump_that_ends_anywhere_is_no_better_in_pieces() {
    for text in [yaml_list(), json_list()] {
        (0..text.len()).for_each(|length| assert_agreement(&text.as_bytes()[..length], 150, 64));
    }
}
