//! Finds whole lessons, ordered by how well they match.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::standing;
use crate::error::Result;
use crate::markdown::lesson_format::Lesson;
use crate::notes::search::Search;
use crate::search::scan::Pattern;
use crate::search::{Filter, texts};
use crate::trackers::Standing;
use crate::vault::catalog::Entry;
use crate::vault::holds_lessons;
use crate::workspace::Call;

/// A lesson that matches less than this, next to the best match, is not offered however often it was needed.
const WEAKEST_MATCH: f32 = 0.3;

/// What the most used lesson gains on one that was never needed, so that use decides near ties only.
const USE_BONUS: f64 = 0.02;

/// An order that a caller can ask for.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RankBy {
    /// How well they match.
    Bm25,
    /// How often they have been shown.
    Reinforcements,
    /// The confidence that this has earned them.
    Confidence,
    /// Mostly the match, and partly the confidence.
    Hybrid,
}

/// The lessons that a search found.
pub struct FoundLessons<'a> {
    /// What they are ordered by, if the caller chose.
    pub rank_by: Option<RankBy>,
    /// How many match in all.
    pub total: usize,
    /// The best of them, best first.
    pub best: Vec<FoundLesson<'a>>,
    /// How many were asked for.
    pub limit: usize,
}

/// One lesson.
pub struct FoundLesson<'a> {
    /// The note that it is in.
    pub note: Entry<'a>,
    /// Its heading, and where it is in that note.
    pub lesson: Lesson,
    /// How often it has been needed.
    pub standing: Standing,
    /// How well it matches, where the best by words has 1.
    matched: f32,
    date: Option<Date>,
}

impl<'a> FoundLesson<'a> {
    /// Its whole text, heading included.
    pub fn text(&self) -> &'a str {
        &self.note.text()[self.lesson.range.clone()]
    }

    fn score(&self, rank_by: Option<RankBy>) -> f64 {
        let (matched, Standing { reinforcements, confidence }) = (f64::from(self.matched), self.standing);
        match rank_by {
            None => matched * (1.0 + USE_BONUS * (1.0 - 1.0 / (1.0 + reinforcements.max(0) as f64))),
            Some(RankBy::Bm25) => matched,
            Some(RankBy::Reinforcements) => reinforcements as f64,
            Some(RankBy::Confidence) => confidence,
            Some(RankBy::Hybrid) => 0.7 * matched + 0.3 * confidence,
        }
    }
}

/// The lessons that match, from every project's note of lessons.
pub fn find<'a>(call: &'a Call, search: &Search, rank_by: Option<RankBy>) -> Result<FoundLessons<'a>> {
    let pattern = search.pattern()?;
    let mut found = passing(call, &search.filter(call)?)?;
    call.deadline.check()?;
    if let Some(pattern) = pattern {
        found.retain(|lesson| pattern.is_in(lesson.text()));
    } else if let Some(words) = search.query {
        keep_matching(&mut found, words, rank_by)?;
    }
    found.sort_by(|a, b| {
        let by_score = b.score(rank_by).total_cmp(&a.score(rank_by));
        by_score.then(b.matched.total_cmp(&a.matched)).then(b.date.cmp(&a.date))
    });
    let total = found.len();
    found.truncate(search.limit);
    Ok(FoundLessons { rank_by, total, best: found, limit: search.limit })
}

/// Every lesson that passes `filter`. A lesson has its own tags and its note's, but not its neighbours'.
fn passing<'a>(call: &'a Call, filter: &Filter) -> Result<Vec<FoundLesson<'a>>> {
    let mut found = Vec::new();
    for note in call.view()?.notes_under("")? {
        if !holds_lessons(note.path()) || !filter.allows_apart_from_tags(note) {
            continue;
        }
        let (document, standings) = (note.document_to_the_end(), standing::in_note(call, note.path()));
        for lesson in document.lessons {
            let tags = lesson.tags.iter().chain(&document.metadata.property_tags);
            if filter.tags.is_empty() || filter.has_tags(&Vec::from_iter(tags)) {
                let standing = standings.get(&lesson.heading).copied().unwrap_or_default();
                found.push(FoundLesson { note, date: lesson.date(), lesson, standing, matched: 1.0 });
            }
        }
    }
    Ok(found)
}

/// Notes how well each lesson matches `words`, and drops the weak ones unless they hold those very words.
fn keep_matching(found: &mut Vec<FoundLesson>, words: &str, rank_by: Option<RankBy>) -> Result<()> {
    let literal = Pattern::literal(words)?;
    // A title states the lesson, so it counts twice.
    let scored_text = |found: &FoundLesson| match rank_by {
        None => format!("{}\n{}", found.lesson.title(), found.text()),
        Some(_) => found.text().to_owned(),
    };
    let all_texts: Vec<_> = found.iter().map(scored_text).collect();
    let all_texts: Vec<_> = all_texts.iter().map(String::as_str).collect();
    for (lesson, relevance) in found.iter_mut().zip(texts::relevance(words, &all_texts)) {
        lesson.matched = if literal.is_in(lesson.text()) { relevance.max(WEAKEST_MATCH) } else { relevance };
        if rank_by.is_none() && lesson.lesson.is_titled(words) {
            lesson.matched += 1.0;
        }
    }
    found.retain(|lesson| lesson.matched >= WEAKEST_MATCH);
    Ok(())
}
