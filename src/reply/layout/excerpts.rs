//! Chooses the passages that a reply has room for, and lays a hit out.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use serde::Serialize;

use super::audience::Audience;
use super::caveats;
use super::page::{PAGE_CHARS, counted};
use crate::markdown::document::passages::heading_text;
use crate::search::{Excerpt, Hit};
use crate::text::lines;

/// The most lines of a search's reply, unless its caller says otherwise.
pub const USUAL_LINES: usize = 500;
/// How many of the top hits show a passage whatever it is worth.
const ALWAYS_EXPLAINED: usize = 3;
/// The share of the best passage's worth below which a hit gets no second passage.
const ASIDE: f32 = 0.15;

/// A note in a reply.
#[derive(Serialize)]
pub struct ShownHit {
    /// From the vault's root.
    pub path: String,
    /// On a line of its own, so that its path stays the last thing on the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// When it changed, what it was chosen by, or a status that warns against relying on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// In the note's order, but lessons best first and retired ones last.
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
pub struct ReplyBudget {
    /// Line endings count too.
    pub characters: usize,
    /// Lines.
    pub lines: usize,
}

impl ReplyBudget {
    /// A whole reply of at most `max_lines`, less its first and last line. With 0, lines are not limited.
    pub fn of_reply(max_lines: usize) -> Self {
        let lines = if max_lines == 0 { usize::MAX } else { max_lines.saturating_sub(2).max(1) };
        Self { characters: PAGE_CHARS, lines }
    }

    /// Whether its caller has asked for every line.
    pub fn is_lifted(self) -> bool {
        self.lines > USUAL_LINES
    }

    /// Takes the room for `text` and a line ending, if there is that much.
    pub fn take(&mut self, text: &str) -> bool {
        self.take_leaving(text, 0)
    }

    fn take_leaving(&mut self, text: &str, spare: usize) -> bool {
        let (characters, lines) = (text.chars().count() + 1, text.lines().count());
        if characters + spare > self.characters || lines > self.lines {
            return false;
        }
        self.characters -= characters;
        self.lines -= lines;
        true
    }
}

/// Adds to each of `shown` the passages of its hit that fit in `aim` characters, the best of all hits first. Some are
/// shown as long as there is `room` at all: the first of each literal hit, and of the top ranked ones.
pub fn fill(shown: &mut [ShownHit], hits: &[Hit], aim: usize, mut room: ReplyBudget, audience: Audience) {
    let (hits, beyond_aim) = (&hits[..shown.len()], room.characters.saturating_sub(aim));
    for (shown, hit) in shown.iter_mut().zip(hits) {
        if hit.matches > 1 && room.take(&more_matches_notice(hit.matches, audience)) {
            shown.more_matches = hit.matches;
        }
    }
    let offers = best_first(hits);
    let least_for_second = ASIDE * offers.iter().map(|offer| offer.excerpt.worth).fold(0.0, f32::max);
    let mut seen = HashSet::new();
    for Offer { rank, excerpt, is_best, is_owed } in offers {
        let (text, is_literal) = (hits[rank].note.text(), hits[rank].matches > 0);
        let passage = text[excerpt.range.clone()].trim();
        // A note's other passages would mislead without its best one.
        let lacks_best = !is_best && shown[rank].passages.is_empty();
        let adds_little =
            !is_best && !is_literal && (excerpt.worth < least_for_second || seen.contains(passage));
        let spare = if is_owed { 0 } else { beyond_aim };
        // A table's row gets shorter when it is shown, and nothing else does.
        let may_fit = passage.starts_with('|') || passage.chars().count() + spare <= room.characters;
        if !lacks_best && !adds_little && may_fit {
            shown[rank].add_if_it_fits(text, excerpt, &mut room, spare);
            seen.insert(passage);
        }
    }
    for hit in shown {
        hit.put_passages_in_order();
    }
}

/// An excerpt that asks for room.
struct Offer<'a> {
    /// That of its hit.
    rank: usize,
    excerpt: &'a Excerpt,
    /// Whether it is the best of its note.
    is_best: bool,
    /// Whether it is shown whatever it is worth.
    is_owed: bool,
}

/// Every excerpt. None comes before the best of its own note.
fn best_first<'a>(hits: &'a [Hit]) -> Vec<Offer<'a>> {
    let mut offers = Vec::new();
    for (rank, hit) in hits.iter().enumerate() {
        let mut excerpts: Vec<_> = hit.excerpts.iter().collect();
        excerpts.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        for (nth, excerpt) in excerpts.into_iter().enumerate() {
            let is_owed = nth == 0 && (rank < ALWAYS_EXPLAINED || hit.matches > 0);
            offers.push(Offer { rank, excerpt, is_best: nth == 0, is_owed });
        }
    }
    offers.sort_by(|a, b| b.is_owed.cmp(&a.is_owed).then(b.excerpt.worth.total_cmp(&a.excerpt.worth)));
    offers
}

impl ShownHit {
    /// The note at `path`, with no passages yet.
    pub fn of(path: &str) -> Self {
        Self { path: path.to_owned(), date: None, remark: None, passages: Vec::new(), more_matches: 0 }
    }

    /// Its lines in a reply.
    pub fn text(&self, audience: Audience) -> String {
        let mut text = format!("### {}", self.path);
        if let Some(remark) = &self.remark {
            text += &format!(" ({remark})");
        }
        if let Some(date) = &self.date {
            text += &format!("\n{date}");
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

    /// Passages are added best first. Lessons keep that order, and all else takes the note's.
    fn put_passages_in_order(&mut self) {
        let mut lessons = HashMap::new();
        for (rank, passage) in self.passages.iter().enumerate() {
            lessons.entry(passage.current_lesson.clone()).or_insert(rank);
        }
        self.passages
            .sort_by_key(|passage| (passage.is_retired, lessons[&passage.current_lesson], passage.line));
    }

    /// `spare` characters of `room` must be left.
    fn add_if_it_fits(&mut self, text: &str, excerpt: &Excerpt, room: &mut ReplyBudget, spare: usize) {
        let lesson = excerpt.lesson.as_ref();
        let passage = ShownPassage {
            line: excerpt.line,
            heading: excerpt.heading.clone().map(|line| lines::shorten(heading_text(&text[line]), 100)),
            text: squeeze_table(&lines::with_ending(text[excerpt.range.clone()].trim(), "\n")),
            remark: lesson.and_then(caveats::of_lesson),
            current_lesson: lesson.filter(|own| own.retired.is_none()).map(|own| own.lesson.heading.clone()),
            is_retired: lesson.is_some_and(|own| own.retired.is_some()),
        };
        let needed = match passage.title() {
            Some(title) if self.passages.iter().all(|other| other.title().as_ref() != Some(&title)) => {
                format!("{title}\n{passage}")
            }
            _ => passage.to_string(),
        };
        if !room.take_leaving(&needed, spare) {
            return;
        }
        if let Some((line, row)) = table_header(text, excerpt)
            && self.passages.iter().all(|other| other.line != line)
        {
            let header =
                ShownPassage { line, text: lines::shorten(&squeeze_table(row), 200), ..passage.clone() };
            if room.take_leaving(&header.to_string(), spare) {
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
