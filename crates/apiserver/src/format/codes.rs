//! Identifiers and codes of a fixed layout.

use crate::text::is_hex;

/// The 32 hex digits of a UUID, in which each hyphen is optional.
fn uuid_digits(text: &str) -> Option<Vec<u8>> {
    let (mut digits, mut rest) = (Vec::with_capacity(32), text);
    for width in [8, 4, 4, 4, 12] {
        if !digits.is_empty() {
            rest = rest.strip_prefix('-').unwrap_or(rest);
        }
        let (group, after) = rest.split_at_checked(width).filter(|(group, _)| is_hex(group))?;
        digits.extend(group.bytes());
        rest = after;
    }
    rest.is_empty().then_some(digits)
}

pub(super) fn is_uuid(text: &str, version: Option<u8>) -> bool {
    uuid_digits(text).is_some_and(|digits| {
        let has_variant = digits.get(16).is_some_and(|digit| b"89abAB".contains(digit));
        version.is_none_or(|version| digits.get(12) == Some(&(b'0' + version)) && (version == 3 || has_variant))
    })
}

/// The values of an ISBN's digits. `X` is ten.
fn isbn_digits(text: &str) -> Option<Vec<u32>> {
    let significant = text.chars().filter(|&c| c != '-' && !c.is_ascii_whitespace());
    significant.map(|c| if c == 'X' { Some(10) } else { c.to_digit(10) }).collect()
}

pub(super) fn is_isbn10(text: &str) -> bool {
    isbn_digits(text).is_some_and(|digits| {
        digits.len() == 10
            && digits.iter().take(9).all(|&digit| digit < 10)
            && digits.iter().zip(1..).map(|(digit, weight)| digit * weight).sum::<u32>() % 11 == 0
    })
}

pub(super) fn is_isbn13(text: &str) -> bool {
    isbn_digits(text).is_some_and(|digits| {
        digits.len() == 13
            && digits.iter().all(|&digit| digit < 10)
            && digits.iter().zip([1, 3].iter().cycle()).map(|(digit, weight)| digit * weight).sum::<u32>() % 10 == 0
    })
}

/// Characters other than digits are ignored.
pub(super) fn is_credit_card(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().filter_map(|c| c.to_digit(10)).collect();
    let has_issuer = matches!(
        (digits.as_slice(), digits.len()),
        ([4, ..], 13 | 16)
            | ([5, 1..=5, ..] | [6, 0, 1, 1, ..] | [6, 5, ..] | [3, 5, ..], 16)
            | ([3, 4 | 7, ..] | [2, 1, 3, 1, ..] | [1, 8, 0, 0, ..], 15)
            | ([3, 0, 0..=5, ..] | [3, 6 | 8, ..], 14)
    );
    let luhn = digits.iter().rev().zip([1, 2].iter().cycle()).map(|(digit, weight)| digit * weight);
    has_issuer && luhn.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}

pub(super) fn is_ssn(text: &str) -> bool {
    let fits = |(index, b): (usize, u8)| if index == 3 || index == 6 { b"- ".contains(&b) } else { b.is_ascii_digit() };
    text.len() == 11 && text.bytes().enumerate().all(fits)
}

pub(super) fn is_hex_color(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    matches!(digits.len(), 3 | 6) && is_hex(digits)
}

pub(super) fn is_rgb_color(text: &str) -> bool {
    let is_channel = |text: &str| text.parse::<u8>().is_ok_and(|value| value.to_string() == text);
    let channels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    channels.is_some_and(|list| list.split(',').count() == 3 && list.split(',').all(|c| is_channel(c.trim_ascii())))
}
