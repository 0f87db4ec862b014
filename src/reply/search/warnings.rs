//! Renders the warnings above a search's results: likely mistakes in its condition, and words that no note has.

use crate::notes::search::FoundNotes;
use crate::query::LikelyMistake;
use crate::reply::layout::page::counted;
use crate::text::lines;

const MAX_WORDS_NAMED: usize = 8;
const MAX_PHRASES_NAMED: usize = 3;

/// Renders one line for each of `mistakes`. Each line starts with a line break.
pub fn render_mistakes(mistakes: &[LikelyMistake]) -> String {
    let mut text = String::new();
    for mistake in mistakes {
        text += &format!("\n{}", lines::shorten(&lines::one_line(&describe_mistake(mistake)), 300));
    }
    text
}

fn describe_mistake(mistake: &LikelyMistake) -> String {
    match mistake {
        LikelyMistake::UnknownProperty { name, nearest: Some(nearest) } => {
            format!("No note has the property `{name}`; the nearest is `{nearest}`.")
        }
        LikelyMistake::UnknownProperty { name, nearest: None } => {
            format!("No note has the property `{name}`; text needs quotes.")
        }
        LikelyMistake::Types(left_type, right_type) => format!(
            "The condition sets a {left_type} against a {right_type}, which never fits. \
             Write a date as 2026-01-31, and a span as \"7d\"."
        ),
        LikelyMistake::OnlyTemplates(count) => {
            format!("Left out: {}. Name their folder in `path` to include them.", counted(*count, "template"))
        }
    }
}

/// Renders a line for each phrase of `search` that no hit contains, one for the words that no note has, and one for the
/// notes that ignore rules exclude. Each line starts with a line break.
pub fn render_caveats(search: &FoundNotes) -> String {
    let adjustments = &search.results.adjustments;
    let no_note = match (search.excluded, search.filter.allows_everything()) {
        (0, true) => "No note",
        (0, false) => "No note that passes the filters",
        _ => "No searched note",
    };
    let mut text = String::new();
    for phrase in adjustments.unmatched_phrases.iter().take(MAX_PHRASES_NAMED) {
        let phrase = lines::shorten(&lines::one_line(phrase), 80);
        text += &format!("\nNo hit has \"{phrase}\", so its words were tried.");
    }
    if !adjustments.unknown_words.is_empty() {
        let named: Vec<_> = adjustments
            .unknown_words
            .iter()
            .take(MAX_WORDS_NAMED)
            .map(|word| lines::shorten(word, 40))
            .collect();
        let more = if adjustments.unknown_words.len() > named.len() { ", and more" } else { "" };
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
