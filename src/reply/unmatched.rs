//! The words for what a query has and no note does.

use super::plurals::counted;
use crate::notes::search::FoundNotes;
use crate::text::lines;

const MAX_WORDS_NAMED: usize = 8;
const MAX_PHRASES_NAMED: usize = 3;

/// A line for its unknown words, for each phrase that was not kept to and for the notes that were left out, each after a line break.
pub fn caveats(search: &FoundNotes) -> String {
    let reading = &search.found.reading;
    let no_note = match (search.excluded, search.filter.is_open()) {
        (0, true) => "No note",
        (0, false) => "No note that passes the filters",
        _ => "No searched note",
    };
    let mut text = String::new();
    for phrase in reading.unmatched_phrases.iter().take(MAX_PHRASES_NAMED) {
        let phrase = lines::shorten(&lines::one_line(phrase), 80);
        text += &format!("\nNo hit has \"{phrase}\", so its words were tried.");
    }
    if !reading.unknown.is_empty() {
        let named: Vec<_> =
            reading.unknown.iter().take(MAX_WORDS_NAMED).map(|word| lines::shorten(word, 40)).collect();
        let more = if reading.unknown.len() > named.len() { ", and more" } else { "" };
        text += &format!("\n{no_note} has: {}{more}.", named.join(", "));
    }
    if search.excluded > 0 {
        let notes = counted(search.excluded, "note");
        text += &format!(
            "\nNot searched: {notes} that .hiveignore or Obsidian excludes; they can be read by path."
        );
    }
    text
}
