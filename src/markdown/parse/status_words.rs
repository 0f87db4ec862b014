//! Recognizes the status words that retire a lesson or a note, and the `Status:` lines that carry them.

/// Each spelling of a retiring status, with its canonical word.
const RETIRING_WORDS: [(&str, &str); 8] = [
    ("superseded", "superseded"),
    ("superceded", "superseded"),
    ("replaced by", "superseded"),
    ("retracted", "retracted"),
    ("deprecated", "deprecated"),
    ("archived", "archived"),
    ("obsolete", "obsolete"),
    ("rejected", "rejected"),
];

/// Why a lesson or a note is retired, and what replaced it.
#[derive(Clone, Debug)]
pub struct Retirement {
    /// The canonical status word, such as `superseded` or `deprecated`.
    pub word: String,
    /// The direct replacement: a lesson's title, or a note's path or name.
    pub successor: Option<String>,
    /// The current replacement, if the successor has been replaced too.
    pub latest: Option<String>,
    /// Whether only the successor declares the retirement, and the retired note itself does not.
    pub is_declared_by_successor: bool,
}

/// The canonical retiring word that `status` starts with, ignoring case and leading punctuation. `None` for any other
/// status.
pub fn retiring_word(status: &str) -> Option<&'static str> {
    let status = status.trim_start_matches(|c: char| !c.is_alphanumeric());
    let begins_with = |spelling: &str| {
        status.get(..spelling.len()).is_some_and(|start| start.eq_ignore_ascii_case(spelling))
    };
    RETIRING_WORDS.iter().find(|(spelling, _)| begins_with(spelling)).map(|(_, word)| *word)
}

/// The value of a `Label: value` line with this `label`, in any case. The label may be bold or in a list item.
pub fn labelled_value<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim_start_matches([' ', '\t', '-', '+', '*', '_']);
    let (prefix, rest) = line.split_at_checked(label.len())?;
    if !prefix.eq_ignore_ascii_case(label) {
        return None;
    }
    let value = rest.trim_start_matches(['*', '_']).strip_prefix(':')?;
    Some(value.trim_start_matches(['*', '_']).trim())
}

/// The value of a line such as `**Label:** value` with this `label`, in any case and perhaps in a list item. The label
/// must be bold, since a pasted `Error: 3` is no field.
pub fn field_value<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim_start_matches([' ', '\t', '-', '+']).trim_start_matches("* ");
    let (name, rest) = line.strip_prefix("**")?.split_at_checked(label.len())?;
    let value = rest.strip_prefix(":**").or(rest.strip_prefix("**:"))?;
    if name.eq_ignore_ascii_case(label) { Some(value.trim()) } else { None }
}

/// The second cell of the two-cell table row `line`, if its first cell is `label`.
pub fn labelled_cell<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (first, second) = line.trim().strip_prefix('|')?.trim_end_matches('|').split_once('|')?;
    let is_labelled = first.trim_matches([' ', '*', '_', ':']).eq_ignore_ascii_case(label);
    if is_labelled && !second.contains('|') { Some(second.trim()) } else { None }
}

/// Every spelling of a retiring status.
pub fn retiring_words() -> impl Iterator<Item = &'static str> {
    RETIRING_WORDS.iter().map(|(spelling, _)| *spelling)
}
