//! The words which say that a lesson or a note no longer holds.

/// Each way of writing it, and the word that stands for that.
const RETIRING: [(&str, &str); 8] = [
    ("superseded", "superseded"),
    ("superceded", "superseded"),
    ("replaced by", "superseded"),
    ("retracted", "retracted"),
    ("deprecated", "deprecated"),
    ("archived", "archived"),
    ("obsolete", "obsolete"),
    ("rejected", "rejected"),
];

/// A lesson or a note that no longer holds.
#[derive(Clone, Debug)]
pub struct Retirement {
    /// Such as `superseded` or `deprecated`.
    pub word: String,
    /// What took its place: a lesson's title, or a note's path or name.
    pub successor: Option<String>,
    /// What holds now, if the successor has been replaced too.
    pub latest: Option<String>,
    /// Whether only its successor says so.
    pub is_claimed: bool,
}

/// The word that `status` begins with, if it says that something no longer holds.
pub fn retiring_word(status: &str) -> Option<&'static str> {
    let status = status.trim_start_matches(|c: char| !c.is_alphanumeric());
    let begins_with =
        |written: &str| status.get(..written.len()).is_some_and(|start| start.eq_ignore_ascii_case(written));
    RETIRING.iter().find(|(written, _)| begins_with(written)).map(|(_, word)| *word)
}

/// What follows `label` and a colon at the start of `line`, in bold or in a list too.
pub fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim_start_matches([' ', '\t', '-', '+', '*', '_']);
    let rest = line.get(label.len()..).filter(|_| line[..label.len()].eq_ignore_ascii_case(label))?;
    let value = rest.trim_start_matches(['*', '_']).strip_prefix(':')?;
    Some(value.trim_start_matches(['*', '_']).trim())
}

/// The second cell of a table's row of two, whose first is `label`.
pub fn in_row<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (first, second) = line.trim().strip_prefix('|')?.trim_end_matches('|').split_once('|')?;
    let is_labelled = first.trim_matches([' ', '*', '_', ':']).eq_ignore_ascii_case(label);
    (is_labelled && !second.contains('|')).then(|| second.trim())
}

/// Each way of writing that something no longer holds.
pub fn retiring_words() -> impl Iterator<Item = &'static str> {
    RETIRING.iter().map(|(written, _)| *written)
}
