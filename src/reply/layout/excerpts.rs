//! Chooses the passages of search hits that fit in a reply's budget, and renders a hit.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use serde::Serialize;

use super::audience::Audience;
use super::caveats;
use super::page::{PAGE_CHARS, counted};
use crate::markdown::document::passages::heading_text;
use crate::search::{Excerpt, Hit};
use crate::text::lines;

/// The most lines in a search's reply, unless the caller sets another limit.
pub const DEFAULT_MAX_LINES: usize = 500;
/// This many of the top hits show their best passage whatever its score.
const TOP_HITS_WITH_PASSAGE: usize = 3;
/// A ranked hit shows a further passage only if that has this share of the best score among all passages.
const MIN_EXTRA_PASSAGE_SHARE: f32 = 0.15;

/// A note as a search's reply shows it.
#[derive(Serialize)]
pub struct ShownHit {
    /// The note's path from the vault's root.
    pub path: String,
    /// The note's date. It is rendered on a line of its own, so that the path stays at the end of the first line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// Shown after the path: the date of a change, the values that the note was chosen by, or a caveat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// In the note's order, except that lessons come best first and retired lessons last.
    pub passages: Vec<ShownPassage>,
    /// How many matches of a literal text or a regex are in no shown passage.
    pub more_matches: usize,
}

/// A passage of a note as a reply shows it.
#[derive(Clone, Default, Serialize)]
pub struct ShownPassage {
    /// The passage's first line, from 1.
    pub line: usize,
    /// The heading above the passage.
    pub heading: Option<String>,
    /// The passage, with LF line endings.
    pub text: String,
    /// A caveat about the lesson that the passage belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// The heading of the lesson that the passage belongs to, if that lesson is current.
    #[serde(skip)]
    pub current_lesson: Option<String>,
    /// Whether the passage belongs to a retired lesson.
    #[serde(skip)]
    pub is_retired: bool,
}

/// How much a reply may still hold.
#[derive(Clone, Copy)]
pub struct ReplyBudget {
    /// The characters left, counting line endings.
    pub characters: usize,
    /// The lines left.
    pub lines: usize,
}

impl ReplyBudget {
    /// The budget of a whole reply of at most `max_lines`, less two lines for its title and its closing notice. A
    /// `max_lines` of 0 means no limit on lines.
    pub fn for_reply(max_lines: usize) -> Self {
        let lines = if max_lines == 0 { usize::MAX } else { max_lines.saturating_sub(2).max(1) };
        Self { characters: PAGE_CHARS, lines }
    }

    /// Whether more lines are left than a reply has by default, which means that the caller has raised the limit.
    pub fn is_above_default(self) -> bool {
        self.lines > DEFAULT_MAX_LINES
    }

    /// Deducts `text` and a line ending from the budget. Returns false, and deducts nothing, if they do not fit.
    pub fn take(&mut self, text: &str) -> bool {
        self.take_leaving(text, 0)
    }

    /// Deducts `text` and a line ending from the budget, if at least `reserve` characters then remain. Returns whether
    /// it did.
    fn take_leaving(&mut self, text: &str, reserve: usize) -> bool {
        let characters = text.chars().count() + 1;
        let lines = text.lines().count();
        if characters + reserve > self.characters || lines > self.lines {
            return false;
        }
        self.characters -= characters;
        self.lines -= lines;
        true
    }
}

/// Adds passages to each of `shown_hits` from the corresponding entry of `hits`, the best passages of all hits first,
/// until about `target_chars` are used. The best passage of each literal hit and of each top ranked hit is required: it
/// may exceed that target, as long as it fits in `budget`.
pub fn add_passages(
    shown_hits: &mut [ShownHit],
    hits: &[Hit],
    target_chars: usize,
    mut budget: ReplyBudget,
    audience: Audience,
) {
    let hits = &hits[..shown_hits.len()];
    let chars_beyond_target = budget.characters.saturating_sub(target_chars);
    for (shown_hit, hit) in shown_hits.iter_mut().zip(hits) {
        // The notice of further matches is paid for in advance. Each passage that is added lowers its count.
        if hit.matches > 1 && budget.take(&more_matches_notice(hit.matches, audience)) {
            shown_hit.more_matches = hit.matches;
        }
    }
    let candidates = candidates_best_first(hits);
    let best_score = candidates.iter().map(|candidate| candidate.excerpt.score).fold(0.0, f32::max);
    let min_extra_score = MIN_EXTRA_PASSAGE_SHARE * best_score;
    let mut seen_passages = HashSet::new();
    for PassageCandidate { rank, excerpt, is_best_of_note, is_required } in candidates {
        let note_text = hits[rank].note.text();
        let passage = note_text[excerpt.range.clone()].trim();
        if !is_best_of_note {
            // A note's other passages would mislead without its best one.
            let lacks_best_passage = shown_hits[rank].passages.is_empty();
            let is_literal_hit = hits[rank].matches > 0;
            let adds_little =
                !is_literal_hit && (excerpt.score < min_extra_score || seen_passages.contains(passage));
            if lacks_best_passage || adds_little {
                continue;
            }
        }
        // An optional passage must leave the part of the budget beyond the target unused.
        let reserve = if is_required { 0 } else { chars_beyond_target };
        // Only a table row gets shorter when it is rendered, so any other long passage can be skipped right away.
        let may_fit = passage.starts_with('|') || passage.chars().count() + reserve <= budget.characters;
        if may_fit {
            shown_hits[rank].add_if_it_fits(note_text, excerpt, &mut budget, reserve);
            seen_passages.insert(passage);
        }
    }
    for shown_hit in shown_hits {
        shown_hit.sort_passages();
    }
}

/// An excerpt that competes for space in the reply.
struct PassageCandidate<'a> {
    /// The index of the excerpt's hit.
    rank: usize,
    excerpt: &'a Excerpt,
    /// Whether the excerpt has the highest score in its note.
    is_best_of_note: bool,
    /// Whether the excerpt is shown whatever its score.
    is_required: bool,
}

/// The excerpts of all `hits`: the required ones first, and then by score. A note's best excerpt always comes before
/// its other excerpts.
fn candidates_best_first<'a>(hits: &'a [Hit]) -> Vec<PassageCandidate<'a>> {
    let mut candidates = Vec::new();
    for (rank, hit) in hits.iter().enumerate() {
        let mut excerpts: Vec<_> = hit.excerpts.iter().collect();
        excerpts.sort_by(|a, b| b.score.total_cmp(&a.score));
        for (index, excerpt) in excerpts.into_iter().enumerate() {
            let is_best_of_note = index == 0;
            let is_required = is_best_of_note && (rank < TOP_HITS_WITH_PASSAGE || hit.matches > 0);
            candidates.push(PassageCandidate { rank, excerpt, is_best_of_note, is_required });
        }
    }
    candidates
        .sort_by(|a, b| b.is_required.cmp(&a.is_required).then(b.excerpt.score.total_cmp(&a.excerpt.score)));
    candidates
}

impl ShownHit {
    /// A hit for the note at `path`, with no passages yet.
    pub fn new(path: &str) -> Self {
        Self { path: path.to_owned(), date: None, remark: None, passages: Vec::new(), more_matches: 0 }
    }

    /// Renders the hit: its path and remark, its date, its passages under their titles, and a notice of further
    /// matches.
    pub fn render(&self, audience: Audience) -> String {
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
            if title != last_title
                && let Some(title) = &title
            {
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

    /// Puts the passages, which were added best first, in display order. Those of retired lessons come last. The others
    /// are grouped by lesson, the best group first, and sorted by line within a group. Non-lesson passages form one
    /// group.
    fn sort_passages(&mut self) {
        let mut rank_by_lesson = HashMap::new();
        for (rank, passage) in self.passages.iter().enumerate() {
            rank_by_lesson.entry(passage.current_lesson.clone()).or_insert(rank);
        }
        self.passages.sort_by_key(|passage| {
            (passage.is_retired, rank_by_lesson[&passage.current_lesson], passage.line)
        });
    }

    /// Adds `excerpt` of `note_text` as a passage, if `budget` can pay for it and keep `reserve` characters. A table
    /// row brings its table's header along, if that fits too.
    fn add_if_it_fits(
        &mut self,
        note_text: &str,
        excerpt: &Excerpt,
        budget: &mut ReplyBudget,
        reserve: usize,
    ) {
        let passage = ShownPassage::from_excerpt(note_text, excerpt);
        // A title line is paid for only by the first passage that has it.
        let rendered = match passage.title() {
            Some(title) if self.passages.iter().all(|existing| existing.title().as_ref() != Some(&title)) => {
                format!("{title}\n{passage}")
            }
            _ => passage.to_string(),
        };
        if !budget.take_leaving(&rendered, reserve) {
            return;
        }
        if let Some((line, row)) = table_header(note_text, excerpt)
            && self.passages.iter().all(|existing| existing.line != line)
        {
            let header = ShownPassage {
                line,
                text: lines::shorten(&collapse_row_padding(row), 200),
                ..passage.clone()
            };
            if budget.take_leaving(&header.to_string(), reserve) {
                self.passages.push(header);
            }
        }
        // This row may have been added already, as the header of a later row.
        if passage.text.starts_with('|') {
            self.passages
                .retain(|existing| !(existing.line == passage.line && existing.text.starts_with('|')));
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

/// If `excerpt` is a later row of a table, the line number and text of the table's header row, without which the cells
/// mean little.
fn table_header<'a>(text: &'a str, excerpt: &Excerpt) -> Option<(usize, &'a str)> {
    let mut line = lines::around(text, excerpt.range.start);
    let mut rows_above = 0;
    while line.text.starts_with('|') && line.start > 0 {
        let above = lines::around(text, line.start - 1);
        if !above.text.starts_with('|') {
            break;
        }
        line = above;
        rows_above += 1;
    }
    if rows_above == 0 {
        return None;
    }
    Some((excerpt.line - rows_above, line.text))
}

/// Collapses the padding in a `passage` that is one table row, and returns any other passage unchanged. Padding aligns
/// a table for a person but costs a model tokens, and patches match without it.
fn collapse_row_padding(passage: &str) -> String {
    if passage.starts_with('|') && !passage.contains('\n') {
        lines::one_line(passage)
    } else {
        passage.to_owned()
    }
}

impl ShownPassage {
    /// The passage that shows `excerpt` of `note_text`, with its heading and its lesson's caveat.
    fn from_excerpt(note_text: &str, excerpt: &Excerpt) -> Self {
        let lesson = excerpt.lesson.as_ref();
        let current_lesson = lesson.filter(|annotated| annotated.retired.is_none());
        Self {
            line: excerpt.line,
            heading: excerpt
                .heading
                .clone()
                .map(|range| lines::shorten(heading_text(&note_text[range]), 100)),
            text: collapse_row_padding(&lines::with_ending(note_text[excerpt.range.clone()].trim(), "\n")),
            remark: lesson.and_then(caveats::of_lesson),
            current_lesson: current_lesson.map(|annotated| annotated.lesson.heading.clone()),
            is_retired: lesson.is_some_and(|annotated| annotated.retired.is_some()),
        }
    }

    /// The line above the passage, with its heading and its remark. `None` if it has neither.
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
    /// Writes the passage after its line number. Later lines are indented, so that only a hit starts a line with `###`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let other_line_breaks =
            ['\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'];
        write!(f, "L{}: {}", self.line, self.text.replace(other_line_breaks, " ").replace('\n', "\n  "))
    }
}
