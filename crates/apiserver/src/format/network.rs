//! Addresses and host names.

use std::net::IpAddr;
use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use crate::pattern::{contains, rust_class};

/// An address as Go read it before 1.17, which Kubernetes keeps to: any field may have leading zeros.
pub(super) fn parse_sloppy_ip(text: &str) -> Option<IpAddr> {
    fn without_zeros(field: &str) -> &str {
        let digits = field.trim_end_matches(['.', ':']);
        let zeros = digits.bytes().take(digits.len().saturating_sub(1)).take_while(|&b| b == b'0').count();
        field.get(zeros..).unwrap_or(field)
    }
    text.split_inclusive(['.', ':']).map(without_zeros).collect::<String>().parse().ok()
}

pub(super) fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let fits = |address: IpAddr, length: u8| length <= if address.is_ipv4() { 32 } else { 128 };
    !length.starts_with('+') && parse_sloppy_ip(address).zip(length.parse().ok()).is_some_and(|(a, l)| fits(a, l))
}

pub(super) fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        text.split(separator).all(|group| group.len() == width && crate::text::is_hex(group))
            && [12, 16, 40].contains(&(text.split(separator).count() * width))
    })
}

/// The server's own idea of a host name: symbols count as letters, and a lone label has no hyphen but in second place.
pub(super) fn is_hostname(text: &str) -> bool {
    static LETTERS: LazyLock<Option<ClassUnicode>> = LazyLock::new(|| rust_class(r"\pL"));
    static SYMBOLS: LazyLock<Option<ClassUnicode>> = LazyLock::new(|| rust_class(r"\pS"));
    let within = |class: &Option<ClassUnicode>, c| class.as_ref().is_some_and(|class| contains(class, c));
    let is_letter = |c: char| if c.is_ascii() { c.is_ascii_alphabetic() } else { within(&LETTERS, c) };
    let is_plain = |c: char| c.is_ascii_digit() || is_letter(c) || c != '-' && within(&SYMBOLS, c);
    let is_label = |label: &str| {
        label.starts_with(is_plain) && label.ends_with(is_plain) && label.chars().all(|c| c == '-' || is_plain(c))
    };

    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && match text.rsplit_once('.') {
            Some((labels, top)) => {
                labels.split('.').all(is_label) && top.chars().count() > 1 && top.chars().all(is_letter)
            }
            None => text
                .strip_prefix(is_plain)
                .is_some_and(|rest| rest.strip_prefix('-').unwrap_or(rest).chars().all(is_plain)),
        }
}
