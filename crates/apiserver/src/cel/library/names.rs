//! The `format` library: Kubernetes' rules for names and labels.

use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Stop, Val};
use crate::format::Format;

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
        "dns1035Label" => is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
        "labelValue" => text.is_empty() || is_label(text),
        "qualifiedName" => match text.split_once('/') {
            Some((prefix, name)) => is_subdomain(prefix) && is_label(name),
            None => is_label(text),
        },
        _ => Format::named(name).is_some_and(|format| format.accepts(text)),
    }
}

fn is_label(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || "-_.".contains(c))
}

/// An RFC 1123 label in lower case, of any length.
fn is_lowercase_label(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| c == '-' || is_plain(c))
}

fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lowercase_label(text)
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lowercase_label)
}
