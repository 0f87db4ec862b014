//! Warnings above a search's results: likely mistakes in its condition, and words that no note has.

use crate::notes::search::FoundNotes;
use crate::query::LikelyMistake;
use crate::reply::layout::page::counted;
use crate::text::lines;

/// A line for each of `slips`, each after a line break.
pub fn as_lines(slips: &[LikelyMistake]) -> String {
    slips.iter().map(|slip| format!("\n{}", lines::shorten(&lines::one_line(&sentence(slip)), 300))).collect()
}

fn sentence(slip: &LikelyMistake) -> String {
    match slip {
        LikelyMistake::UnknownProperty { name, nearest: Some(nearest) } => {
            format!("No note has the property `{name}`; the nearest is `{nearest}`.")
        }
        LikelyMistake::UnknownProperty { name, nearest: None } => {
            format!("No note has the property `{name}`; text needs quotes.")
        }
        LikelyMistake::Types(one, other) => format!(
            "The condition sets a {one} against a {other}, which never fits. Write a number without quotes, \
             a date as 2026-01-31, and a span as \"7d\"."
        ),
    }
}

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
