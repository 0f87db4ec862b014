//! Spends a reply's characters on the passages most likely to answer, and lays the hits out.

use std::collections::HashSet;
use std::fmt::{self, Display};

use serde::Serialize;

use crate::markdown::passages::heading_text;
use crate::search::{Excerpt, Hit};
use crate::text::lines;

/// How many of the top hits show a passage whatever it is worth.
const ALWAYS_EXPLAINED: usize = 3;
/// The share of the best passage's worth below which a hit gets no second passage.
const ASIDE: f32 = 0.15;

/// A note in a reply.
#[derive(Serialize)]
pub struct ShownHit {
    pub path: String,
    /// Its date, or a status that warns against relying on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    pub passages: Vec<ShownPassage>,
    /// Matches of a literal text or a regex that no passage shows.
    pub more_matches: usize,
}

#[derive(Serialize)]
pub struct ShownPassage {
    pub line: usize,
    pub heading: Option<String>,
    pub text: String,
}

/// What a reply may still hold.
#[derive(Clone, Copy)]
pub struct Room {
    pub characters: usize,
    pub lines: usize,
}

impl Room {
    /// Takes the room for `text` and a line ending, if there is that much.
    pub fn take(&mut self, text: &str) -> bool {
        let left = self
            .characters
            .checked_sub(text.chars().count() + 1)
            .zip(self.lines.checked_sub(text.lines().count()));
        left.map(|(characters, lines)| *self = Self { characters, lines }).is_some()
    }
}

/// Adds to each of `shown` the passages of its hit that fit, the worthiest of all hits first.
pub fn fill(shown: &mut [ShownHit], hits: &[Hit], mut room: Room) {
    let mut offers: Vec<(f32, usize, &Excerpt)> = Vec::new();
    for (rank, hit) in hits.iter().enumerate().take(shown.len()) {
        for (nth, excerpt) in hit.excerpts.iter().enumerate() {
            // The top hits always show why they are there. Otherwise a long passage has to be worth its length.
            let priority = if nth == 0 && rank < ALWAYS_EXPLAINED { 10.0 } else { 1.0 };
            let brevity = (200.0 / (excerpt.range.len() as f32 + 100.0)).powf(0.1);
            offers.push((priority * excerpt.worth * brevity, rank, excerpt));
        }
    }
    for (shown, hit) in shown.iter_mut().zip(hits).filter(|(_, hit)| hit.matches > 1) {
        shown.more_matches = hit.matches * usize::from(room.take(&notice(hit.matches)));
    }
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let floor = ASIDE * offers.iter().map(|(.., excerpt)| excerpt.worth).fold(0.0, f32::max);
    let mut seen = HashSet::new();
    for (_, rank, excerpt) in offers {
        let (text, passages) = (hits[rank].note.text(), &mut shown[rank].passages);
        let is_aside = excerpt.worth < floor && !passages.is_empty();
        if is_aside
            || excerpt.range.len() > 4 * room.characters
            || !seen.insert(text[excerpt.range.clone()].trim())
        {
            continue;
        }
        let heading = excerpt.heading.clone().map(|line| lines::shorten(heading_text(&text[line]), 100));
        let passage = ShownPassage {
            line: excerpt.line,
            heading,
            text: squeeze_table(&lines::with_ending(text[excerpt.range.clone()].trim(), "\n")),
        };
        let new_heading = passage
            .heading
            .as_ref()
            .filter(|heading| !passages.iter().any(|other| other.heading.as_ref() == Some(heading)));
        if room.take(&format!(
            "{}{passage}",
            new_heading.map_or(String::new(), |heading| format!("§ {heading}\n"))
        )) {
            let header = table_header(text, excerpt)
                .filter(|header| !passages.iter().any(|shown| shown.line == header.0));
            let header = header.map(|(line, row)| ShownPassage {
                line,
                heading: passage.heading.clone(),
                text: lines::shorten(&squeeze_table(row), 200),
            });
            passages.extend(header.filter(|header| room.take(&header.to_string())));
            passages.retain(|shown| {
                shown.line != passage.line || !shown.text.starts_with('|') || !passage.text.starts_with('|')
            });
            passages.push(passage);
            shown[rank].more_matches = shown[rank].more_matches.saturating_sub(excerpt.matches);
        }
    }
    shown.iter_mut().for_each(|hit| hit.passages.sort_by_key(|passage| passage.line));
}

fn notice(more_matches: usize) -> String {
    format!("[truncated: {}; see vault_query]", super::counted(more_matches, "more match"))
}

/// The line and text of the first row of the table that `excerpt` is a later row
/// of. Cells mean little without it.
fn table_header<'a>(text: &'a str, excerpt: &Excerpt) -> Option<(usize, &'a str)> {
    let own = Some(lines::around(text, excerpt.range.start));
    let rows = std::iter::successors(own, |line| Some(lines::around(text, line.start.checked_sub(1)?)))
        .take_while(|line| line.text.starts_with('|'));
    rows.enumerate().skip(1).last().map(|(above, line)| (excerpt.line - above, line.text))
}

/// A table's padding aligns it for a person, and costs a model tokens. Patches forgive its absence.
fn squeeze_table(passage: &str) -> String {
    if passage.starts_with('|') && !passage.contains('\n') {
        lines::one_line(passage)
    } else {
        passage.to_owned()
    }
}

impl Display for ShownPassage {
    /// Later lines are indented, so that only a hit ever starts a line with `###`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "L{}: {}",
            self.line,
            self.text
                .replace(
                    ['\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'],
                    " "
                )
                .replace('\n', "\n  ")
        )
    }
}

impl Display for ShownHit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "### {}", self.path)?;
        self.remark.iter().try_for_each(|remark| write!(f, " ({remark})"))?;
        let mut current = &None;
        for passage in &self.passages {
            if let Some(heading) = passage.heading.as_ref().filter(|_| passage.heading != *current) {
                write!(f, "\n§ {heading}")?;
            }
            current = &passage.heading;
            write!(f, "\n{passage}")?;
        }
        if self.more_matches > 0 { write!(f, "\n{}", notice(self.more_matches)) } else { Ok(()) }
    }
}
