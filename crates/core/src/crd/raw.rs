use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The text of a JSON value. `&RawValue` gives the same, but scans the text a second time, and schemas are nearly all
/// of a request.
#[derive(Clone, Copy, Debug)]
pub struct Raw<'a>(pub &'a str);

/// The name by which serde_json is asked for a value's text.
const REQUEST_FOR_TEXT: &str = "$serde_json::private::RawValue";

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_newtype_struct(REQUEST_FOR_TEXT, Text).map(Self)
    }
}

struct Text;

impl<'a> Visitor<'a> for Text {
    type Value = &'a str;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<&'a str, M::Error> {
        map.next_entry::<IgnoredAny, _>()?.map(|(_, text)| text).ok_or_else(|| M::Error::custom("no text"))
    }

    /// The name is not public. A serde_json that no longer knows it comes here, and is only slower.
    fn visit_newtype_struct<D: Deserializer<'a>>(self, reader: D) -> Result<&'a str, D::Error> {
        <&RawValue>::deserialize(reader).map(RawValue::get)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_what_a_raw_value_reads() {
        for json in [r#"[ {"a": [1, "\"}"]} , 2.5,"é" ]"#, r#"[{"a" 1}]"#, "[tru]", r#"["\x"]"#] {
            let fast = serde_json::from_str::<Vec<Raw>>(json).map(|list| Vec::from_iter(list.iter().map(|raw| raw.0)));
            let plain = serde_json::from_str::<Vec<&RawValue>>(json)
                .map(|list| Vec::from_iter(list.into_iter().map(RawValue::get)));
            assert_eq!(fast.ok(), plain.ok(), "{json}");
        }
    }
}
