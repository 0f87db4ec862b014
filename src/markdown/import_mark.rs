//! The comment that ends an imported note. It says where the note came from, and tells whether it has been edited.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::text::lines;

const OPEN: &str = "<!-- imported from ";
const CLOSE: &str = " -->";
/// What could close the comment, or open a link, a tag or a formula.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'<').add(b'>').add(b'[').add(b'#').add(b'$').add(b'`');

/// What the comment of a note says.
pub struct ImportMark {
    /// The name of the file that the note is a copy of.
    pub source: String,
    /// The digest of the original's text.
    original: String,
    /// Of the text that was made of it.
    digest: String,
    /// Of the note's text now, without the comment.
    digest_now: String,
}

impl ImportMark {
    /// The last one in `note`. Text may have been added after it.
    pub fn of(note: &str) -> Option<Self> {
        let line = lines::starting_at(note, note.rfind(OPEN)?);
        let (source, digests) =
            line.text.trim_end().strip_prefix(OPEN)?.strip_suffix(CLOSE)?.rsplit_once(", ")?;
        let (original, digest) = digests.split_once(' ')?;
        Some(Self {
            original: original.to_owned(),
            source: percent_decode_str(source).decode_utf8_lossy().into_owned(),
            digest: digest.to_owned(),
            digest_now: digest_of(&lines::splice(note, line.start..line.end, "")),
        })
    }

    /// Whether the original had this text when it was imported.
    pub fn was_made_from(&self, original: &str) -> bool {
        self.original == digest_of(original)
    }

    /// Whether an import of `text` would lose nothing: the note is as it was imported, or says the same as `text`.
    pub fn may_give_way_to(&self, text: &str) -> bool {
        self.digest_now == self.digest || self.digest_now == digest_of(text)
    }
}

/// `text` with the comment that marks it as a copy of `source`, which says `original`.
pub fn marked(text: &str, source: &str, original: &str) -> String {
    let ending = lines::ending_of(text);
    let gap = ending.repeat(if lines::is_ended(text) { 1 } else { 2 });
    format!(
        "{text}{gap}{OPEN}{}, {} {}{CLOSE}{ending}",
        utf8_percent_encode(source, ESCAPED),
        digest_of(original),
        digest_of(text)
    )
}

/// Git and editors change line endings and final blank lines by themselves, so those are no edit.
fn digest_of(text: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(lines::with_ending(text, "\n").trim_end().as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_read_back_and_stays_inside_the_comment() {
        let source = "a --> [[b]], 100%\n/é.md";
        let note = marked("Text", source, "");
        assert!(note.starts_with("Text\n\n<!--") && note.matches("-->").count() == 1 && !note.contains("[["));
        assert_eq!(ImportMark::of(&note).unwrap().source, source);
    }

    #[test]
    fn an_edit_on_either_side_of_the_comment_shows_but_other_line_endings_do_not() {
        let note = marked("One\nTwo\n", "a.md", "");
        let may_give_way = |note: &str| ImportMark::of(note).unwrap().may_give_way_to("New");
        assert!(
            may_give_way(&note) && may_give_way(&note.replace('\n', "\r\n")) && may_give_way(note.trim())
        );
        assert!(!may_give_way(&note.replace("Two", "2")) && !may_give_way(&format!("{note}More\n")));
        assert!(may_give_way(&note.replace("One\nTwo", "New")));
    }
}
