//! The `format` library: Kubernetes' rules for names and labels.

use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Stop, Val};
use crate::format::Format;
use crate::names::{is_dns_label, is_dns1035_label, is_label_value, is_qualified_name, is_subdomain};

const FORMATS: [&str; 13] = [
    "dns1123Label",
    "dns1123LabelPrefix",
    "dns1123Subdomain",
    "dns1123SubdomainPrefix",
    "dns1035Label",
    "dns1035LabelPrefix",
    "qualifiedName",
    "labelValue",
    "uri",
    "uuid",
    "byte",
    "date",
    "datetime",
];

pub fn named_format(name: &str) -> Option<&'static str> {
    FORMATS.into_iter().find(|known| *known == name)
}

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    match (function, args) {
        (NamedFormat, [Val::Text(name)]) => Val::optional(named_format(name).map(Val::Format)),
        (Validate, [Val::Format(name), Val::Text(text)]) if accepts(name, text) => Val::optional(None),
        // Rules ask whether there is a complaint. Its wording differs between versions of the API server.
        (Validate, [Val::Format(_), Val::Text(_)]) => Val::optional(Some(Val::texts(["invalid value"])?)),
        _ => Err(Stop::Error),
    }
}

fn accepts(name: &str, text: &str) -> bool {
    if let Some(whole) = name.strip_suffix("Prefix") {
        // Kubernetes masks a final hyphen together with the byte before it.
        let stem = text.strip_suffix('-').and_then(|stem| stem.get(..stem.len().checked_sub(1)?));
        return stem.map_or_else(|| accepts(whole, text), |stem| accepts(whole, &format!("{stem}a")));
    }
    match name {
        "dns1123Label" => is_dns_label(text),
        "dns1123Subdomain" => is_subdomain(text),
        "dns1035Label" => is_dns1035_label(text),
        "labelValue" => is_label_value(text),
        "qualifiedName" => is_qualified_name(text),
        _ => Format::named(name).is_some_and(|format| format.accepts(text)),
    }
}
