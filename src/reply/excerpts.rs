//! Chooses the passages that a reply has room for, and lays a hit out.

use std::collections::HashSet;
use std::fmt::{self, Display};

use serde::Serialize;

use super::audience::Audience;
use super::doubts;
use super::page::PAGE_CHARS;
use super::plurals::counted;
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
    /// From the vault's root.
    pub path: String,
    /// Its date, or a status that warns against relying on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// In the note's order, but those of retired lessons last.
    pub passages: Vec<ShownPassage>,
    /// Matches of a literal text or a regex that no passage shows.
    pub more_matches: usize,
}

/// A piece of a note in a reply.
#[derive(Clone, Default, Serialize)]
pub struct ShownPassage {
    /// Its first line, from 1.
    pub line: usize,
    /// The heading that it stands under.
    pub heading: Option<String>,
    /// With LF endings.
    pub text: String,
    /// What speaks against the lesson that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// The heading of that lesson, if it is current.
    #[serde(skip)]
    pub current_lesson: Option<String>,
    /// Whether that lesson is retired.
    #[serde(skip)]
    pub is_retired: bool,
}

/// What a reply may still hold.
#[derive(Clone, Copy)]
pub struct Room {
    /// Line endings count too.
    pub characters: usize,
    /// Lines.
    pub lines: usize,
}

impl Room {
    /// A whole reply of at most `max_lines`, less its first and last line. With 0, lines are not limited.
    pub fn of_reply(max_lines: usize) -> Self {
        let lines = if max_lines == 0 { usize::MAX } else { max_lines.saturating_sub(2).max(1) };
        Self { characters: PAGE_CHARS, lines }
    }

    /// Takes the room for `text` and a line ending, if there is that much.
    pub fn take(&mut self, text: &str) -> bool {
        let (characters, lines) = (text.chars().count() + 1, text.lines().count());
        if characters > self.characters || lines > self.lines {
            return false;
        }
        self.characters -= characters;
        self.lines -= lines;
        true
    }
}

/// Adds to each of `shown` the passages of its hit that fit, the best of all hits first.
pub fn fill(shown: &mut [ShownHit], hits: &[Hit], mut room: Room, audience: Audience) {
    let hits = &hits[..shown.len()];
    for (shown, hit) in shown.iter_mut().zip(hits) {
        if hit.matches > 1 && room.take(&more_matches_notice(hit.matches, audience)) {
            shown.more_matches = hit.matches;
        }
    }
    let offers = best_first(hits);
    let least_for_second = ASIDE * offers.iter().map(|(_, excerpt)| excerpt.worth).fold(0.0, f32::max);
    let mut seen = HashSet::new();
    for (rank, excerpt) in offers {
        let text = hits[rank].note.text();
        let is_aside = excerpt.worth < least_for_second && !shown[rank].passages.is_empty();
        // No character takes more than four bytes.
        let cannot_fit = excerpt.range.len() > 4 * room.characters;
        if !is_aside && !cannot_fit && seen.insert(text[excerpt.range.clone()].trim()) {
            shown[rank].add_if_it_fits(text, excerpt, &mut room);
        }
    }
    for hit in shown {
        hit.passages.sort_by_key(|passage| (passage.is_retired, passage.line));
    }
}

/// Every excerpt, with the rank of its hit.
fn best_first<'a>(hits: &'a [Hit]) -> Vec<(usize, &'a Excerpt)> {
    let mut offers = Vec::new();
    for (rank, hit) in hits.iter().enumerate() {
        for (nth, excerpt) in hit.excerpts.iter().enumerate() {
            // The top hits always show why they are there. Otherwise a long passage has to be worth its length.
            let priority = if nth == 0 && rank < ALWAYS_EXPLAINED { 10.0 } else { 1.0 };
            let brevity = (200.0 / (excerpt.range.len() as f32 + 100.0)).powf(0.1);
            offers.push((priority * excerpt.worth * brevity, rank, excerpt));
        }
    }
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    offers.into_iter().map(|(_, rank, excerpt)| (rank, excerpt)).collect()
}

impl ShownHit {
    /// The note at `path`, with no passages yet.
    pub fn of(path: &str) -> Self {
        Self { path: path.to_owned(), remark: None, passages: Vec::new(), more_matches: 0 }
    }

    /// Its lines in a reply.
    pub fn text(&self, audience: Audience) -> String {
        let mut text = format!("### {}", self.path);
        if let Some(remark) = &self.remark {
            text += &format!(" ({remark})");
        }
        let mut last_title = None;
        for passage in &self.passages {
            let title = passage.title();
            if let Some(title) = title.as_ref().filter(|_| title != last_title) {
                text += &format!("\n{title}");
            }
            last_title = title;
            text += &format!("\n{passage}");
        }
        if self.more_matches > 0 {
            text += &format!("\n{}", more_matches_notice(self.more_matches, audience));
        }
        text
    }

    fn add_if_it_fits(&mut self, text: &str, excerpt: &Excerpt, room: &mut Room) {
        let lesson = excerpt.lesson.as_ref();
        let passage = ShownPassage {
            line: excerpt.line,
            heading: excerpt.heading.clone().map(|line| lines::shorten(heading_text(&text[line]), 100)),
            text: squeeze_table(&lines::with_ending(text[excerpt.range.clone()].trim(), "\n")),
            remark: lesson.and_then(doubts::of_lesson),
            current_lesson: lesson.filter(|own| own.retired.is_none()).map(|own| own.lesson.heading.clone()),
            is_retired: lesson.is_some_and(|own| own.retired.is_some()),
        };
        let needed = match passage.title() {
            Some(title) if self.passages.iter().all(|other| other.title().as_ref() != Some(&title)) => {
                format!("{title}\n{passage}")
            }
            _ => passage.to_string(),
        };
        if !room.take(&needed) {
            return;
        }
        if let Some((line, row)) = table_header(text, excerpt)
            && self.passages.iter().all(|other| other.line != line)
        {
            let header =
                ShownPassage { line, text: lines::shorten(&squeeze_table(row), 200), ..passage.clone() };
            if room.take(&header.to_string()) {
                self.passages.push(header);
            }
        }
        // This row may be there already, as the header of a later one.
        if passage.text.starts_with('|') {
            self.passages.retain(|other| other.line != passage.line || !other.text.starts_with('|'));
        }
        self.passages.push(passage);
        self.more_matches = self.more_matches.saturating_sub(excerpt.matches);
    }
}

fn more_matches_notice(count: usize, audience: Audience) -> String {
    format!(
        "[truncated: {}; see {}]",
        counted(count, "more match"),
        audience.pick("vault_query", "hive-vault read")
    )
}

/// The line and text of the first row of the table that `excerpt` is a later row
/// of. Cells mean little without it.
fn table_header<'a>(text: &'a str, excerpt: &Excerpt) -> Option<(usize, &'a str)> {
    let (mut line, mut rows_above) = (lines::around(text, excerpt.range.start), 0);
    while line.text.starts_with('|') && line.start > 0 {
        let above = lines::around(text, line.start - 1);
        if !above.text.starts_with('|') {
            break;
        }
        line = above;
        rows_above += 1;
    }
    (rows_above > 0).then_some((excerpt.line - rows_above, line.text))
}

/// A table's padding aligns it for a person, and costs a model tokens. Patches forgive its absence.
fn squeeze_table(passage: &str) -> String {
    if passage.starts_with('|') && !passage.contains('\n') {
        lines::one_line(passage)
    } else {
        passage.to_owned()
    }
}

impl ShownPassage {
    /// The line above it, with its heading and its remark.
    fn title(&self) -> Option<String> {
        match (&self.heading, &self.remark) {
            (Some(heading), Some(remark)) => Some(format!("§ {heading} ({remark})")),
            (Some(heading), None) => Some(format!("§ {heading}")),
            (None, Some(remark)) => Some(format!("§ ({remark})")),
            (None, None) => None,
        }
    }
}

impl Display for ShownPassage {
    /// Later lines are indented, so that only a hit ever starts a line with `###`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let other_line_breaks =
            ['\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'];
        write!(f, "L{}: {}", self.line, self.text.replace(other_line_breaks, " ").replace('\n', "\n  "))
    }
}
