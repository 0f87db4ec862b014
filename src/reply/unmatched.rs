//! The words for what a query has and no note does.

use crate::notes::search::FoundNotes;
use crate::text::lines;

const MAX_WORDS_NAMED: usize = 8;
const MAX_PHRASES_NAMED: usize = 3;

/// A line for its unknown words and one for each phrase that was not kept to, each after a line break.
pub fn caveats(search: &FoundNotes) -> String {
    let reading = &search.found.reading;
    let no_note = if search.filter.is_open() { "No note" } else { "No note that passes the filters" };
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
    text
}
