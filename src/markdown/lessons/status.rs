//! The line which says that a lesson no longer holds: `**Status:** superseded by "Title" on 2026-05-02`.

use crate::markdown::parse::status_words::{labelled, retiring_word};

const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

/// Why a lesson is retired.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct LessonStatus {
    /// Such as `superseded` or `retracted`.
    pub word: String,
    /// The title of the lesson that took its place.
    pub successor: Option<String>,
}

impl LessonStatus {
    /// What `line` says, if it retires a lesson.
    pub fn in_line(line: &str) -> Option<Self> {
        let value = labelled(line, "Status")?;
        let word = retiring_word(value)?;
        // What follows `retracted` is a reason, and may say anything.
        let after_by = value.split_once(" by ").map(|(_, rest)| rest).filter(|_| word != "retracted");
        Some(Self {
            word: word.to_owned(),
            successor: after_by.map(title_in).filter(|title| !title.is_empty()),
        })
    }
}

/// The title that `text` begins with: in quotes, as a link to its heading, or bare before a date.
fn title_in(text: &str) -> String {
    let text = text.trim();
    let quoted = text.strip_prefix(QUOTES).and_then(|rest| rest.rsplit_once(QUOTES)).map(|(title, _)| title);
    let linked = text.strip_prefix("[[").and_then(|rest| rest.rsplit_once("]]")).map(|(link, _)| {
        let target = link.split('|').next().unwrap_or(link);
        target.split_once('#').map_or(target, |(_, heading)| heading)
    });
    let bare = match text.rsplit_once(" on ") {
        Some((title, date)) if date.starts_with(|c: char| c.is_ascii_digit()) => title,
        _ => text,
    };
    quoted.or(linked).unwrap_or(bare.trim_matches(['\'', '‘', '’', '.'])).trim().to_owned()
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
            let status = LessonStatus::in_line(line).unwrap();
            assert_eq!(
                (status.word.as_str(), status.successor.as_deref()),
                ("superseded", Some("Rely on \"it\""))
            );
        }
        assert!(
            LessonStatus::in_line("**Status:** retracted: caused by a typo").unwrap().successor.is_none()
        );
        assert!(LessonStatus::in_line("**Status:** active, not superseded").is_none());
    }
}
