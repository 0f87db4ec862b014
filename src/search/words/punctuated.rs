//! Recognizes tokens that include punctuation, which would otherwise be split into words that mean something else.

use std::ops::Range;

const MAX_VERSION_BYTES: usize = 40;
/// The form of a date, where `0` stands for any digit.
const DATE_TEMPLATE: &[u8] = b"0000-00-00";

/// The kind of a token that includes punctuation.
#[derive(Clone, Copy)]
pub enum Punctuated {
    /// A name that needs its punctuation: `C++`, `C#` or `.NET`.
    Name,
    /// A date, such as `2026-03-15`.
    Date,
    /// A version or an IP address, such as `2.9.10`.
    Version,
}

/// If the word `text[start..end]` belongs to a punctuated token, returns the token's kind and its whole range.
pub fn token_at(text: &str, start: usize, end: usize) -> Option<(Punctuated, Range<usize>)> {
    let before = &text[..start];
    let word = &text[start..end];
    let after = &text[end..];
    if before.ends_with('.') && word.eq_ignore_ascii_case("net") {
        // `example.net` is a domain, and `ASP.NET` is not.
        let is_domain = word == "net" && before[..start - 1].ends_with(char::is_alphanumeric);
        return if is_domain { None } else { Some((Punctuated::Name, start - 1..end)) };
    }
    if !after.starts_with(['+', '#', '-', '.']) {
        return None;
    }
    // A single letter can begin a name such as `C++` or `C#`.
    if word.len() == 1 && word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        let suffix = ["++", "#"].into_iter().find(|suffix| after.starts_with(suffix))?;
        let letter_follows = after[suffix.len()..].starts_with(char::is_alphabetic);
        return if letter_follows { None } else { Some((Punctuated::Name, start..end + suffix.len())) };
    }
    // A number can begin a date or a version. The `v` of `v2.9` is left out of the token.
    let digits = word.trim_start_matches('v');
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits_start = end - digits.len();
    if starts_with_date(&text[digits_start..]) {
        return Some((Punctuated::Date, digits_start..digits_start + DATE_TEMPLATE.len()));
    }
    let length = version_length(&text[digits_start..])?;
    Some((Punctuated::Version, digits_start..digits_start + length))
}

/// The length of the dotted version, such as `2.9.10`, that `text` starts with. `None` if it starts with none.
fn version_length(text: &str) -> Option<usize> {
    let window = &text[..text.floor_char_boundary(MAX_VERSION_BYTES)];
    let digits_and_dots = window.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let version = digits_and_dots.trim_end_matches('.');
    // In `1.5GB` the last number belongs to its unit.
    let has_unit = text[version.len()..].starts_with(char::is_alphabetic);
    if !version.contains('.') || version.contains("..") || has_unit {
        return None;
    }
    Some(version.len())
}

/// Whether `text` starts with a date such as `2026-03-15` that no further digit follows.
fn starts_with_date(text: &str) -> bool {
    let fits_template =
        |(byte, expected): (u8, &u8)| byte == *expected || (byte.is_ascii_digit() && *expected == b'0');
    text.len() >= DATE_TEMPLATE.len()
        && text.bytes().zip(DATE_TEMPLATE).all(fits_template)
        && !text[DATE_TEMPLATE.len()..].starts_with(|c: char| c.is_ascii_digit())
}
