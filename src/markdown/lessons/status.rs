//! Parses the line that retires a lesson: `**Status:** superseded by "Title" on 2026-05-02`.

use crate::markdown::parse::status_words::{retiring_word, status_value};

const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

/// Why a lesson is retired.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct LessonStatus {
    /// The canonical status word, such as `superseded` or `retracted`.
    pub word: String,
    /// The title of the lesson that replaced this one.
    pub successor: Option<String>,
    /// Whether the word may describe a lesson's subject and not the lesson, as in `Avoid utcnow (deprecated)`.
    pub is_ambiguous: bool,
}

impl LessonStatus {
    /// Parses a `Status:` line that retires a lesson. `None` for any other line or status.
    pub fn parse_line(line: &str) -> Option<Self> {
        Self::parse_value(status_value(line)?)
    }

    /// Parses a status such as `superseded by "Title"`. `None` if it does not retire a lesson.
    pub fn parse_value(value: &str) -> Option<Self> {
        let word = retiring_word(value)?;
        let successor = match value.split_once(" by ") {
            // What follows `retracted` is a free-form reason, in which `by` names no successor.
            Some((_, rest)) if word != "retracted" => {
                Some(parse_title(rest)).filter(|title| !title.is_empty())
            }
            _ => None,
        };
        Some(Self { word: word.to_owned(), successor, is_ambiguous: word == "reverted" })
    }
}

/// The lesson title that `text` starts with: in quotes, as a wikilink to its heading, or bare and perhaps followed by
/// `on <date>`.
fn parse_title(text: &str) -> String {
    let text = text.trim();
    let title = if let Some((quoted, _)) = text.strip_prefix(QUOTES).and_then(|rest| rest.rsplit_once(QUOTES))
    {
        quoted
    } else if let Some((link, _)) = text.strip_prefix("[[").and_then(|rest| rest.rsplit_once("]]")) {
        let target = link.split('|').next().unwrap_or(link);
        target.split_once('#').map_or(target, |(_, heading)| heading)
    } else {
        let without_date = match text.rsplit_once(" on ") {
            Some((title, date)) if date.starts_with(|c: char| c.is_ascii_digit()) => title,
            _ => text,
        };
        without_date.trim_matches(['\'', '‘', '’', '.'])
    };
    title.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_read_as_people_type_it() {
        for line in [
            "**Status:** superseded by \"Rely on \"it\"\" on 2026-05-02",
            "- **status**: Superceded by “Rely on \"it\"”.",
            "Status: replaced by Rely on \"it\" on 2026-05-02",
            "**Status:** superseded by [[#Rely on \"it\"]]",
        ] {
            let status = LessonStatus::parse_line(line).unwrap();
            assert_eq!(
                (status.word.as_str(), status.successor.as_deref()),
                ("superseded", Some("Rely on \"it\""))
            );
        }
        assert!(
            LessonStatus::parse_line("**Status:** retracted: caused by a typo").unwrap().successor.is_none()
        );
        assert!(LessonStatus::parse_line("**Status:** active, not superseded").is_none());
    }
}
