//! Finds whole lessons, ordered by how well they match.

use std::collections::HashMap;
use std::collections::HashSet;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code::CodeCheck;
use super::usage;
use crate::error::Result;
use crate::markdown::document::Document;
use crate::markdown::lessons::{Lesson, latest_of};
use crate::notes::search::SearchRequest;
use crate::search::scan::Pattern;
use crate::search::similarity::unindexed;
use crate::search::{AnnotatedLesson, Filter};
use crate::text::citation;
use crate::trackers::LessonUsage;
use crate::vault::catalog::Entry;
use crate::vault::{self, Project, Section, holds_lessons, is_under};
use crate::workspace::Call;

/// A lesson that matches less than this, next to the best match, is not offered however often it was needed.
const WEAKEST_MATCH: f32 = 0.3;

/// What the most used lesson gains on one that was never needed, so that use decides near ties only.
const USE_BONUS: f64 = 0.02;

/// What is left of the score of a retired lesson that has no successor to stand under.
const WITHOUT_SUCCESSOR: f64 = 0.5;

/// An order that a caller can ask for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

/// Whether a search in one project finds what holds in all of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LessonScope {
    /// It finds only what passes its filters.
    AsFiltered,
    /// It finds `_meta`'s lessons and standing rules too.
    WithMeta,
}

/// The lessons that a search found.
pub struct FoundLessons<'a> {
    /// What they are ordered by, if the caller chose.
    pub rank_by: Option<RankBy>,
    /// How many match in all.
    pub total: usize,
    /// The best of them, best first.
    pub best: Vec<FoundLesson<'a>>,
    /// How many come before these.
    pub skipped: usize,
    /// How many were asked for.
    pub limit: usize,
}

/// One lesson.
#[derive(Clone)]
pub struct FoundLesson<'a> {
    /// The note that it is in.
    pub note: Entry<'a>,
    /// The lesson, and what speaks against it.
    pub judged: AnnotatedLesson,
    /// How often it has been needed.
    pub standing: LessonUsage,
    /// How well it matches, where the best by words has 1.
    matched: f32,
    date: Option<Date>,
    /// Where the lesson starts that holds in its place now.
    latest_start: Option<usize>,
}

impl<'a> FoundLesson<'a> {
    /// Its heading, and where it is in its note.
    pub fn lesson(&self) -> &Lesson {
        &self.judged.lesson
    }

    /// Its whole text, heading included.
    pub fn text(&self) -> &'a str {
        &self.note.text()[self.lesson().range.clone()]
    }

    fn score(&self, rank_by: Option<RankBy>) -> f64 {
        let (matched, LessonUsage { reinforcements, confidence }) = (f64::from(self.matched), self.standing);
        match rank_by {
            None if self.judged.retired.is_some() && self.latest_start.is_none() => {
                matched * WITHOUT_SUCCESSOR
            }
            None => matched * (1.0 + USE_BONUS * (1.0 - 1.0 / (1.0 + reinforcements.max(0) as f64))),
            Some(RankBy::Bm25) => matched,
            Some(RankBy::Reinforcements) => reinforcements as f64,
            Some(RankBy::Confidence) => confidence,
            Some(RankBy::Hybrid) => 0.7 * matched + 0.3 * confidence,
        }
    }
}

/// The lessons that match, from the notes of lessons within reach.
pub fn find<'a>(
    call: &'a Call,
    search: &SearchRequest,
    rank_by: Option<RankBy>,
    reach: LessonScope,
) -> Result<FoundLessons<'a>> {
    let (pattern, filter) = (search.pattern()?, search.filter(call)?);
    let mut found = passing(call, &filter)?;
    if let Some(meta) = call.view()?.meta_project().filter(|_| reach == LessonScope::WithMeta) {
        let in_meta = Filter { folders: vec![meta.folder.clone()], ..filter };
        found.retain(|found| !is_under(found.note.path(), &meta.folder));
        found.extend(passing(call, &in_meta)?);
        if rank_by.is_none() {
            found.extend(standing_rules(call, &meta, &in_meta)?);
        }
    }
    call.deadline.check()?;
    let successors = successors_among(&found);
    if let Some(pattern) = pattern {
        found.retain(|lesson| pattern.is_in(lesson.text()));
    } else if let Some(words) = search.query {
        keep_matching(&mut found, words, &call.paths_meant(words), rank_by)?;
    }
    found.sort_by(|a, b| {
        let by_score = b.score(rank_by).total_cmp(&a.score(rank_by));
        by_score.then(b.matched.total_cmp(&a.matched)).then(b.date.cmp(&a.date))
    });
    let found = under_successors(found, &successors);
    let total = found.len();
    let mut found = search.paging.of(found, total)?;
    let code = CodeCheck::brief(call);
    for own in &mut found {
        own.judged.code = code.changes(own.note.path(), own.lesson());
    }
    Ok(FoundLessons { rank_by, total, best: found, skipped: search.paging.skip, limit: search.paging.limit })
}

/// Every lesson that passes `filter`.
fn passing<'a>(call: &'a Call, filter: &Filter) -> Result<Vec<FoundLesson<'a>>> {
    let mut found = Vec::new();
    for note in call.view()?.notes_under("")? {
        if !holds_lessons(note.path()) || !filter.allows_whole(note) {
            continue;
        }
        let (lessons, standings) = (note.lessons(), usage::in_note(call, note.path()));

        for (index, lesson) in lessons.iter().enumerate() {
            if filter.allows_lesson(note, Some(lesson)) {
                found.push(FoundLesson {
                    note,
                    judged: AnnotatedLesson::of(&lessons, index),
                    standing: standings.get(&lesson.heading).copied().unwrap_or_default(),
                    matched: 1.0,
                    date: lesson.date(),
                    latest_start: latest_of(&lessons, index).map(|latest| lessons[latest].range.start),
                });
            }
        }
    }
    Ok(found)
}

/// Each paragraph and list item of `_meta`'s context, as a lesson without a heading.
fn standing_rules<'a>(call: &'a Call, meta: &Project, filter: &Filter) -> Result<Vec<FoundLesson<'a>>> {
    let view = call.view()?;
    let context = view.note(view.section(meta, Section::Context)?.as_str())?;
    let Some(note) = context.filter(|note| filter.allows(*note)) else { return Ok(Vec::new()) };
    let Document { passages, body_start, .. } = note.document();
    let mut rules = Vec::new();
    for passage in
        passages.into_iter().filter(|passage| !passage.is_heading && passage.range.start >= body_start)
    {
        let judged = AnnotatedLesson::of(&[Lesson { range: passage.range, ..Lesson::default() }], 0);
        rules.push(FoundLesson {
            note,
            judged,
            standing: LessonUsage::default(),
            matched: 1.0,
            date: None,
            latest_start: None,
        });
    }
    Ok(rules)
}

/// Those of `all` that hold in another one's place, by their note and their start in it.
fn successors_among<'a>(all: &[FoundLesson<'a>]) -> HashMap<(&'a str, usize), FoundLesson<'a>> {
    let wanted: HashSet<_> =
        all.iter().filter_map(|found| Some((found.note.path(), found.latest_start?))).collect();
    let placed = all.iter().map(|found| ((found.note.path(), found.lesson().range.start), found));
    placed.filter(|(place, _)| wanted.contains(place)).map(|(place, found)| (place, found.clone())).collect()
}

/// `found` in the same order, but with each retired lesson's successor before it, whether that matches or not.
fn under_successors<'a>(
    found: Vec<FoundLesson<'a>>,
    successors: &HashMap<(&'a str, usize), FoundLesson<'a>>,
) -> Vec<FoundLesson<'a>> {
    let (mut ordered, mut placed) = (Vec::new(), HashSet::new());
    for own in found {
        let successor = own.latest_start.and_then(|start| successors.get(&(own.note.path(), start)));
        for next in successor.cloned().into_iter().chain([own]) {
            if placed.insert((next.note.path(), next.lesson().range.start)) {
                ordered.push(next);
            }
        }
    }
    ordered
}

/// Notes how well each lesson matches `words`, and drops the weak ones unless they hold those very words.
fn keep_matching(
    found: &mut Vec<FoundLesson>,
    words: &str,
    paths: &[String],
    rank_by: Option<RankBy>,
) -> Result<()> {
    let literal = Pattern::literal(words)?;

    let is_only_a_path = citation::paths_in(words) == [words.trim()]
        && words.contains('/')
        && vault::file_name(words).contains('.');
    // A title states the lesson, so it counts twice.
    let scored_text = |found: &FoundLesson| match rank_by {
        None => format!("{}\n{}", found.lesson().title(), found.text()),
        Some(_) => found.text().to_owned(),
    };
    let all_texts: Vec<_> = found.iter().map(scored_text).collect();
    let all_texts: Vec<_> = all_texts.iter().map(String::as_str).collect();
    for (lesson, relevance) in found.iter_mut().zip(unindexed::relevance(words, &all_texts)) {
        lesson.matched = if literal.is_in(lesson.text()) { relevance.max(WEAKEST_MATCH) } else { relevance };
        let is_cited = lesson.lesson().cites_any(paths);
        match rank_by {
            None if is_cited || lesson.lesson().is_titled(words) => lesson.matched += 1.0,
            // Every other path has a `src` or a `py` too.
            None if is_only_a_path
                && !lesson.text().contains(vault::file_name(paths[0].trim_end_matches('/'))) =>
            {
                lesson.matched = 0.0
            }
            Some(_) if is_cited => lesson.matched = 1.0,
            _ => {}
        }
    }
    found.retain(|lesson| lesson.matched >= WEAKEST_MATCH);
    Ok(())
}
