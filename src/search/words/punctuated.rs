//! The terms that punctuation makes, which would otherwise fall into words that mean something else.

/// One of them.
#[derive(Clone, Copy)]
pub enum Punctuated {
    /// `C++`, `C#` or `.NET`, which is no word without its marks.
    Name,
    /// A day, as `2026-03-15`.
    Date,
    /// A version or an address, as `2.9.10`.
    Version,
}

/// The one that begins with the word at `start` to `end` of `text`, and its start and end with its marks.
pub fn around(text: &str, start: usize, end: usize) -> Option<(Punctuated, usize, usize)> {
    let (before, word, after) = (&text[..start], &text[start..end], &text[end..]);
    let ends_after =
        |mark: &str| after.strip_prefix(mark).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    if before.ends_with('.') && word.eq_ignore_ascii_case("net") {
        // `example.net` is a domain, and `ASP.NET` is not.
        let is_domain = word == "net" && before[..start - 1].ends_with(char::is_alphanumeric);
        return (!is_domain).then_some((Punctuated::Name, start - 1, end));
    }
    if !after.starts_with(['+', '#', '-', '.']) {
        return None;
    }
    if word.len() == 1 && word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        let mark = ["++", "#"].into_iter().find(|mark| ends_after(mark));
        return mark.map(|mark| (Punctuated::Name, start, end + mark.len()));
    }
    let digits = word.trim_start_matches('v');
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let start = end - digits.len();
    if is_date(&text[start..]) {
        return Some((Punctuated::Date, start, start + DATE.len()));
    }
    let number = text[start..text.floor_char_boundary(start + LONGEST_VERSION)]
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?
        .trim_end_matches('.');
    // In `1.5GB` the last number belongs to its unit.
    let has_unit = text[start + number.len()..].starts_with(char::is_alphabetic);
    (number.contains('.') && !number.contains("..") && !has_unit).then_some((
        Punctuated::Version,
        start,
        start + number.len(),
    ))
}

const LONGEST_VERSION: usize = 40;
const DATE: &[u8] = b"0000-00-00";

fn is_date(text: &str) -> bool {
    let fits = |(own, wanted): (u8, &u8)| own == *wanted || (own.is_ascii_digit() && *wanted == b'0');
    text.len() >= DATE.len()
        && text.bytes().zip(DATE).all(fits)
        && !text[DATE.len()..].starts_with(|c: char| c.is_ascii_digit())
}
