//! Recognizes the status words that retire a lesson or a note, and the `Status:` lines that carry them.

/// The start of each spelling of a retiring status, with its canonical word.
const RETIRING_WORDS: [(&str, &str); 34] = [
    ("superseded", "superseded"),
    ("superceded", "superseded"),
    ("replaced", "superseded"),
    ("retracted", "retracted"),
    ("deprecated", "deprecated"),
    ("archived", "archived"),
    ("obsolet", "obsolete"),
    ("rejected", "rejected"),
    ("reverted", "reverted"),
    ("reversed", "reverted"),
    ("withdrawn", "withdrawn"),
    ("retired", "retired"),
    ("abandoned", "withdrawn"),
    ("reemplazad", "superseded"),
    ("sustituid", "superseded"),
    ("rechazad", "rejected"),
    ("remplacé", "superseded"),
    ("ersetzt", "superseded"),
    ("abgelöst", "superseded"),
    ("veraltet", "deprecated"),
    ("abgelehnt", "rejected"),
    ("verworfen", "rejected"),
    ("obsolète", "obsolete"),
    ("rejeté", "rejected"),
    ("substituíd", "superseded"),
    ("rejeitad", "rejected"),
    ("Заменен", "superseded"),
    ("Устарел", "deprecated"),
    ("已废弃", "deprecated"),
    ("已取代", "superseded"),
    ("廃止", "deprecated"),
    ("却下", "rejected"),
    ("폐기", "deprecated"),
    ("대체", "superseded"),
];
/// The label of a status in several languages.
const STATUS_LABELS: [&str; 8] =
    ["Status", "Estado", "Statut", "Статус", "状态", "状態", "ステータス", "상태"];
/// The words with which a status limits itself to a part of a decision.
const PARTIAL_WORDS: [&str; 7] =
    ["in part", "partially", "partly", "(partial)", "parcialmente", "partiellement", "teilweise"];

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
/// status, and for one like `Superseded in part`.
pub fn retiring_word(status: &str) -> Option<&'static str> {
    let word = leading_retiring_word(status)?;
    if is_partial(status) { None } else { Some(word) }
}

/// Whether `status` retires only a part of its note, as `Partially superseded by ADR 7` does.
pub fn retires_in_part(status: &str) -> bool {
    is_partial(status) && status.split_whitespace().take(4).any(|word| leading_retiring_word(word).is_some())
}

/// Whether the first sentence of `status` has a word such as `partially`.
pub fn is_partial(status: &str) -> bool {
    let sentence = status.split(". ").next().unwrap_or_default().to_lowercase();
    PARTIAL_WORDS.iter().any(|word| {
        sentence
            .match_indices(word)
            .any(|(start, _)| !sentence[start + word.len()..].starts_with(char::is_alphabetic))
    })
}

fn leading_retiring_word(status: &str) -> Option<&'static str> {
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
    let value = rest.trim_start_matches(['*', '_']).strip_prefix([':', '：'])?;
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

/// The value of a `Status:` line, which may be quoted, or follow other fields as in `Date: … | Status: …`.
pub fn status_value(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '>']);
    let value_in = |field| STATUS_LABELS.iter().find_map(|label| labelled_value(field, label));
    if let Some(value) = value_in(line) {
        return Some(value);
    }
    if line.starts_with('|') { None } else { line.split(['|', '·']).skip(1).find_map(value_in) }
}

/// Whether `text` is the word `Status` with nothing but markup, a number or a symbol around it.
pub fn is_status_label(text: &str) -> bool {
    let word = text.trim_matches(|c: char| !c.is_alphabetic());
    STATUS_LABELS.iter().any(|label| word.eq_ignore_ascii_case(label))
}

/// The trimmed cells of the table row `line`. Empty if it is no row.
pub fn table_cells(line: &str) -> Vec<&str> {
    let Some(row) = line.trim().strip_prefix('|') else { return Vec::new() };
    let mut cells = Vec::new();
    let mut start = 0;
    for (end, _) in row.match_indices('|').filter(|(end, _)| !row[..*end].ends_with('\\')) {
        cells.push(row[start..end].trim());
        start = end + 1;
    }
    if start < row.len() {
        cells.push(row[start..].trim());
    }
    cells
}

/// Every spelling of a retiring status.
pub fn retiring_words() -> impl Iterator<Item = &'static str> {
    RETIRING_WORDS.iter().map(|(spelling, _)| *spelling)
}
