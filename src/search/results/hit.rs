//! The results of a search: notes, their excerpts, and the adjustments made to the query.

use std::ops::Range;

use crate::git::CodeChange;
use crate::markdown::lessons::{Lesson, retirement_of};
use crate::markdown::parse::status_words::Retirement;
use crate::vault::catalog::Entry;

/// The factor on the score of a retired note or lesson.
pub(in crate::search) const RETIRED_FACTOR: f32 = 0.5;

/// A passage of a hit that a reply may show.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The excerpt's byte range in the note's text.
    pub range: Range<usize>,
    /// The number of the excerpt's first line, counted from 1.
    pub line: usize,
    /// The byte range of the heading line above the excerpt.
    pub heading: Option<Range<usize>>,
    /// How well the excerpt answers the query. Scores are comparable across the hits of one search.
    pub score: f32,
    /// How many of the note's `matches` are in the excerpt.
    pub matches: usize,
    /// The lesson that the excerpt is part of.
    pub lesson: Option<AnnotatedLesson>,
}

/// A lesson, with any reasons not to rely on it.
#[derive(Clone, Debug)]
pub struct AnnotatedLesson {
    /// The lesson as parsed from its note.
    pub lesson: Lesson,
    /// Set if the lesson has been retired.
    pub retired: Option<Retirement>,
    /// The cited files that have changed since the lesson was written. Empty until the code has been checked.
    pub code_changes: Vec<(String, CodeChange)>,
}

impl AnnotatedLesson {
    /// Annotates `lessons[index]` with its retirement. `lessons` are all the lessons of one note.
    pub fn new(lessons: &[Lesson], index: usize) -> Self {
        Self {
            lesson: lessons[index].clone(),
            retired: retirement_of(lessons, index),
            code_changes: Vec::new(),
        }
    }
}

/// A note that matches.
#[derive(Clone)]
pub struct Hit<'a> {
    /// The note.
    pub note: Entry<'a>,
    /// The note's matching passages, best first.
    pub excerpts: Vec<Excerpt>,
    /// How many times a literal text or a regex matches in the note; 0 in a ranked search.
    pub matches: usize,
}

/// The outcome of a search.
#[derive(Default)]
pub struct SearchResults<'a> {
    /// The best notes, best first.
    pub hits: Vec<Hit<'a>>,
    /// How many notes match in all.
    pub total: usize,
    /// How the query was adjusted to the words of the notes.
    pub adjustments: QueryAdjustments,
}

/// The ways in which a search departed from the query as it was typed.
#[derive(Default)]
pub struct QueryAdjustments {
    /// Each word that had no hit, paired with the correction that was searched for instead.
    pub corrections: Vec<(String, String)>,
    /// The words that no allowed note has, as they were typed.
    pub unknown_words: Vec<String>,
    /// Quoted phrases that no allowed note has. Their words were searched for separately.
    pub unmatched_phrases: Vec<String>,
}
