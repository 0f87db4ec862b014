//! What a search returns.

use std::ops::Range;

use crate::git::CodeChange;
use crate::markdown::lessons::{Lesson, retirement_of};
use crate::markdown::parse::status_words::Retirement;
use crate::vault::catalog::Entry;

/// What is left of the score of a retired note or lesson.
pub(in crate::search) const RETIRED: f32 = 0.5;

/// A passage worth showing.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// Its place in the note's text.
    pub range: Range<usize>,
    /// Its first line, from 1.
    pub line: usize,
    /// The line of the heading that it stands under.
    pub heading: Option<Range<usize>>,
    /// How well it answers, comparable across the hits of one search.
    pub worth: f32,
    /// How many of its note's `matches` it holds.
    pub matches: usize,
    /// The lesson that it is part of.
    pub lesson: Option<AnnotatedLesson>,
}

/// A lesson, and what speaks against relying on it.
#[derive(Clone, Debug)]
pub struct AnnotatedLesson {
    /// As it stands in its note.
    pub lesson: Lesson,
    /// Set if it no longer holds.
    pub retired: Option<Retirement>,
    /// The files that it cites and that have changed since, once the code has been looked at.
    pub code: Vec<(String, CodeChange)>,
}

impl AnnotatedLesson {
    /// The one at `index` among a note's `lessons`.
    pub fn of(lessons: &[Lesson], index: usize) -> Self {
        Self { lesson: lessons[index].clone(), retired: retirement_of(lessons, index), code: Vec::new() }
    }
}

/// A note that matches.
#[derive(Clone)]
pub struct Hit<'a> {
    /// The note.
    pub note: Entry<'a>,
    /// Its passages, best first.
    pub excerpts: Vec<Excerpt>,
    /// How many times it holds a literal text or a regex; 0 in a ranked search.
    pub matches: usize,
}

/// The outcome of a search.
#[derive(Default)]
pub struct SearchResults<'a> {
    /// The best notes, best first.
    pub hits: Vec<Hit<'a>>,
    /// How many notes match in all.
    pub total: usize,
    /// What became of the query's words.
    pub reading: QueryAdjustments,
}

/// Where a query was not taken at its word.
#[derive(Default)]
pub struct QueryAdjustments {
    /// Words that had no hit, and what was looked for instead.
    pub corrections: Vec<(String, String)>,
    /// The words that no note in reach has, as they were typed.
    pub unknown: Vec<String>,
    /// Quoted texts that no note in reach has, and whose words were tried.
    pub unmatched_phrases: Vec<String>,
}
