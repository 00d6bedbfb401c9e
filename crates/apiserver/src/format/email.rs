//! One mailbox as Go's `net/mail` reads it: `a@b`, `Name <a@b>`, or a group with one member.
//!
//! Each function takes the text and returns what is left after its part of the grammar.

use std::net::IpAddr;

pub(super) fn is_email(text: &str) -> bool {
    let group = || mailbox(spaces(phrase(spaces(text))?).strip_prefix(':')?).and_then(comments)?.strip_prefix(';');
    mailbox(text).or_else(group).and_then(comments) == Some("")
}

fn mailbox(text: &str) -> Option<&str> {
    address(text).or_else(|| {
        let text = spaces(text);
        let bracketed = if text.starts_with('<') { text } else { spaces(phrase(text)?) };
        address(bracketed.strip_prefix('<')?)?.strip_prefix('>')
    })
}

fn address(text: &str) -> Option<&str> {
    let text = spaces(text);
    let after_local = if text.starts_with('"') && !text.starts_with("\"\"") { quoted(text) } else { dot_atom(text) };
    let domain = spaces(after_local?.strip_prefix('@')?);
    match domain.strip_prefix('[') {
        Some(literal) => literal.split_once(']').filter(|(ip, _)| ip.parse::<IpAddr>().is_ok()).map(|(_, rest)| rest),
        None => dot_atom(domain),
    }
}

fn phrase(text: &str) -> Option<&str> {
    let word = |text| quoted(text).or_else(|| atom(text));
    let mut rest = comments(word(text)?)?;
    while let Some(after) = word(rest) {
        rest = comments(after)?;
    }
    Some(rest)
}

fn is_visible(c: char) -> bool {
    c.is_ascii_graphic() || !c.is_ascii()
}

fn atom(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c| is_visible(c) && !"()<>[]:;@\\,\"".contains(c));
    (rest.len() < text.len()).then_some(rest)
}

fn dot_atom(text: &str) -> Option<&str> {
    let rest = atom(text)?;
    text.strip_suffix(rest)?.split('.').all(|part| !part.is_empty()).then_some(rest)
}

fn quoted(text: &str) -> Option<&str> {
    let mut chars = text.strip_prefix('"')?.chars();
    loop {
        let c = match chars.next()? {
            '"' => return Some(chars.as_str()),
            '\\' => chars.next()?,
            c => c,
        };
        if !is_visible(c) && c != ' ' && c != '\t' {
            return None;
        }
    }
}

fn spaces(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

/// Spaces and comments, which nest.
fn comments(text: &str) -> Option<&str> {
    let mut rest = spaces(text);
    while let Some(comment) = rest.strip_prefix('(') {
        let (mut chars, mut depth) = (comment.chars(), 1usize);
        while depth > 0 {
            match chars.next()? {
                '\\' => drop(chars.next()),
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
        }
        rest = spaces(chars.as_str());
    }
    Some(rest)
}
