//! Small tests on ASCII text, which formats, patterns and CEL share.

/// Splits off the leading ASCII digits.
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at_checked(text.bytes().take_while(u8::is_ascii_digit).count()).unwrap_or_default()
}

pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_hexdigit())
}
