//! Rule ids, as users write them.

use std::fmt;

use crd_guard_model::quote;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::table::Rule;
use crate::suggest::nearest;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown rule `{given}`; did you mean `{nearest}`?")]
pub struct UnknownRule {
    given: String,
    nearest: &'static str,
}

impl Rule {
    pub fn id(self) -> &'static str {
        self.info().id
    }

    pub fn from_id(id: &str) -> Result<Self, UnknownRule> {
        let ids = Self::ALL.iter().map(|rule| rule.id());
        let unknown = || UnknownRule { given: quote::brief(id, 64), nearest: nearest(id, ids) };
        Self::ALL.iter().copied().find(|rule| rule.id() == id).ok_or_else(unknown)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.id())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.id())
    }
}

impl<'a> Deserialize<'a> for Rule {
    fn deserialize<D: Deserializer<'a>>(reader: D) -> Result<Self, D::Error> {
        Self::from_id(&String::deserialize(reader)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(feature = "json-schema")]
impl schemars::JsonSchema for Rule {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Rule".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let ids: Vec<_> = Self::ALL.iter().map(|rule| rule.id()).collect();
        schemars::json_schema!({"type": "string", "enum": ids})
    }
}
