//! Writes and reads the comment that ends an imported note. The comment names the note's source, and has digests that
//! show whether the note or the source has been edited since.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::text::lines;

const OPEN: &str = "<!-- imported from ";
const CLOSE: &str = " -->";
/// The characters that are percent-encoded in a source's name, since they could close the comment or open a link, a tag
/// or a formula.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'<').add(b'>').add(b'[').add(b'#').add(b'$').add(b'`');

/// The parsed import comment of a note.
pub struct ImportMark {
    /// The name of the file that the note is a copy of.
    pub source: String,
    /// The digest of the source file's text at the time of the import.
    source_digest: String,
    /// The digest of the note's text as the import wrote it.
    imported_digest: String,
    /// The digest of the note's current text, without the comment.
    current_digest: String,
}

impl ImportMark {
    /// Parses the last import comment in `note`, which may be followed by more text. `None` if there is no such comment
    /// or it is malformed.
    pub fn parse(note: &str) -> Option<Self> {
        let line = lines::starting_at(note, note.rfind(OPEN)?);
        let content = line.text.trim_end().strip_prefix(OPEN)?.strip_suffix(CLOSE)?;
        let (source, digests) = content.rsplit_once(", ")?;
        let (source_digest, imported_digest) = digests.split_once(' ')?;
        Some(Self {
            source: percent_decode_str(source).decode_utf8_lossy().into_owned(),
            source_digest: source_digest.to_owned(),
            imported_digest: imported_digest.to_owned(),
            current_digest: digest_of(&lines::splice(note, line.start..line.end, "")),
        })
    }

    /// Whether the source file had the text `original` when it was imported.
    pub fn was_made_from(&self, original: &str) -> bool {
        self.source_digest == digest_of(original)
    }

    /// Whether the note has been edited since its import.
    pub fn is_edited(&self) -> bool {
        self.current_digest != self.imported_digest
    }

    /// Whether overwriting the note with `text` would lose nothing: the note is unedited since its import, or already
    /// equals `text`.
    pub fn is_safe_to_replace_with(&self, text: &str) -> bool {
        !self.is_edited() || self.current_digest == digest_of(text)
    }
}

/// `text` with an import comment appended. `source` is the source file's name, and `original` is that file's text.
pub fn append_mark(text: &str, source: &str, original: &str) -> String {
    let ending = lines::dominant_ending(text);
    let gap = ending.repeat(if lines::ends_at_line_start(text) { 1 } else { 2 });
    format!(
        "{text}{gap}{OPEN}{}, {} {}{CLOSE}{ending}",
        utf8_percent_encode(source, ESCAPED),
        digest_of(original),
        digest_of(text)
    )
}

/// A hexadecimal hash of `text` that ignores line endings and trailing whitespace, since git and editors change those
/// by themselves.
fn digest_of(text: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(lines::with_ending(text, "\n").trim_end().as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_read_back_and_stays_inside_the_comment() {
        let source = "a --> [[b]], 100%\n/é.md";
        let note = append_mark("Text", source, "");
        assert!(note.starts_with("Text\n\n<!--") && note.matches("-->").count() == 1 && !note.contains("[["));
        assert_eq!(ImportMark::parse(&note).unwrap().source, source);
    }

    #[test]
    fn an_edit_on_either_side_of_the_comment_shows_but_other_line_endings_do_not() {
        let note = append_mark("One\nTwo\n", "a.md", "");
        let may_give_way = |note: &str| ImportMark::parse(note).unwrap().is_safe_to_replace_with("New");
        assert!(
            may_give_way(&note) && may_give_way(&note.replace('\n', "\r\n")) && may_give_way(note.trim())
        );
        assert!(!may_give_way(&note.replace("Two", "2")) && !may_give_way(&format!("{note}More\n")));
        assert!(may_give_way(&note.replace("One\nTwo", "New")));
    }
}
