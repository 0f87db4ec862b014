//! Searches for whole lessons, and ranks them by relevance and usage.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code::CodeCheck;
use super::usage;
use crate::error::Result;
use crate::markdown::document::Document;
use crate::markdown::lessons::{Lesson, latest_successor_of};
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::{self, Memory, Selection};
use crate::notes::search::SearchRequest;
use crate::search::scan::Pattern;
use crate::search::similarity::unindexed;
use crate::search::{AnnotatedLesson, Filter};
use crate::secrets;
use crate::text::{citation, fold_name, lines};
use crate::trackers::LessonUsage;
use crate::vault::catalog::Entry;
use crate::vault::{self, IMPORTED_FOLDER, Project, Section, holds_lessons, is_under};
use crate::workspace::Call;

/// A lesson with a lower relevance, relative to the best match, is dropped however often it has been used.
const MIN_RELEVANCE: f32 = 0.3;

/// The most that usage can add to a score, as a share of it. It is small, so that usage only decides near ties.
const MAX_USAGE_BONUS: f64 = 0.02;

/// Scales the score of a retired lesson that has no successor to be listed under.
const RETIRED_WITHOUT_SUCCESSOR_FACTOR: f64 = 0.5;

/// The weights of relevance and confidence in [`RankBy::Hybrid`].
const HYBRID_RELEVANCE_WEIGHT: f64 = 0.7;
const HYBRID_CONFIDENCE_WEIGHT: f64 = 0.3;

/// Identifies a lesson by the path of its file and the offset at which it starts.
type LessonLocation = (String, usize);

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

/// Whether a search in one project also covers `_meta`, whose lessons hold in every project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LessonScope {
    /// Only the lessons that pass the search's filters.
    AsFiltered,
    /// Also the lessons and standing rules of `_meta`, and all other memories that hold in the project.
    WithMeta,
}

/// The lessons that a search found.
pub struct FoundLessons<'a> {
    /// The order that the caller chose, if any.
    pub rank_by: Option<RankBy>,
    /// How many lessons match, on all pages.
    pub total: usize,
    /// The requested page of matches, best first.
    pub lessons: Vec<FoundLesson<'a>>,
    /// How many matches come before this page.
    pub skipped: usize,
    /// The page size that was asked for.
    pub limit: usize,
}

/// One lesson in a search result.
#[derive(Clone)]
pub struct FoundLesson<'a> {
    /// The file that contains the lesson.
    pub file: LessonFile<'a>,
    /// The lesson, with its retirement and the changes to the code that it cites.
    pub annotated: AnnotatedLesson,
    /// Set if this is not in a lessons note of the vault. Its excerpt then stands in for the lesson.
    pub memory: Option<Memory>,
    /// The text to show in place of the stored one, quoted and with its keys masked, if the lesson is outside the vault.
    pub masked_text: Option<String>,
    /// How often the lesson has been used.
    pub usage: LessonUsage,
    /// How well the lesson matches the query. The best match by words has 1.
    relevance: f32,
    date: Option<Date>,
    /// For a superseded lesson, the offset of its latest successor in the same note.
    successor_start: Option<usize>,
}

/// The file that a found lesson is in.
#[derive(Clone)]
pub enum LessonFile<'a> {
    /// A note of the vault.
    Note(Entry<'a>),
    /// A file outside the vault.
    Outside { path: String, text: Arc<str> },
}

impl LessonFile<'_> {
    /// The file's path, in the vault or in its own folder.
    pub fn path(&self) -> &str {
        match self {
            Self::Note(note) => note.path(),
            Self::Outside { path, .. } => path,
        }
    }

    /// The file's whole text.
    pub fn text(&self) -> &str {
        match self {
            Self::Note(note) => note.text(),
            Self::Outside { text, .. } => text,
        }
    }
}

impl<'a> FoundLesson<'a> {
    /// The `range` of `file` as a lesson that has no heading, date or usage.
    fn without_heading(file: LessonFile<'a>, range: Range<usize>) -> Self {
        Self {
            masked_text: None,
            file,
            annotated: AnnotatedLesson::new(&[Lesson { range, ..Lesson::default() }], 0),
            memory: None,
            usage: LessonUsage::default(),
            relevance: 1.0,
            date: None,
            successor_start: None,
        }
    }

    fn title(&self) -> &str {
        self.memory.as_ref().map_or(&self.lesson().title, |memory| &memory.title)
    }

    /// The text that a query is compared with, which for a decision is more than its excerpt.
    fn searched_text(&self) -> &str {
        self.memory.as_ref().map_or(self.text(), |memory| &self.file.text()[memory.range.clone()])
    }

    /// The parsed lesson, with its heading and its range in the note.
    pub fn lesson(&self) -> &Lesson {
        &self.annotated.lesson
    }

    /// The lesson's whole text, heading included.
    pub fn text(&self) -> &str {
        &self.file.text()[self.lesson().range.clone()]
    }

    fn location(&self) -> LessonLocation {
        (self.file.path().to_owned(), self.lesson().range.start)
    }

    /// The location of the latest lesson that supersedes this lesson, if any does.
    fn successor_location(&self) -> Option<LessonLocation> {
        Some((self.file.path().to_owned(), self.successor_start?))
    }

    /// The value to sort by, highest first. Without `rank_by` it is the relevance, lowered for a retired lesson that
    /// has no successor, and otherwise raised slightly by usage.
    fn score(&self, rank_by: Option<RankBy>) -> f64 {
        let relevance = f64::from(self.relevance);
        let LessonUsage { reinforcements, confidence } = self.usage;
        match rank_by {
            None if self.annotated.retired.is_some() && self.successor_start.is_none() => {
                relevance * RETIRED_WITHOUT_SUCCESSOR_FACTOR
            }
            None => {
                // This is 0 for an unused lesson, and approaches 1.
                let saturated_usage = 1.0 - 1.0 / (1.0 + reinforcements.max(0) as f64);
                relevance * (1.0 + MAX_USAGE_BONUS * saturated_usage)
            }
            Some(RankBy::Bm25) => relevance,
            Some(RankBy::Reinforcements) => reinforcements as f64,
            Some(RankBy::Confidence) => confidence,
            Some(RankBy::Hybrid) => {
                HYBRID_RELEVANCE_WEIGHT * relevance + HYBRID_CONFIDENCE_WEIGHT * confidence
            }
        }
    }
}

/// Finds the lessons in `scope` that match `search`, and returns the requested page of them, best first. A superseded
/// lesson is preceded by its successor, and each lesson is annotated with the changes to the code that it cites.
pub fn find<'a>(
    call: &'a Call,
    search: &SearchRequest,
    rank_by: Option<RankBy>,
    scope: LessonScope,
) -> Result<FoundLessons<'a>> {
    let pattern = search.pattern()?;
    let filter = search.filter(call)?;
    let mut candidates = lessons_passing_filter(call, &filter)?;
    if let Some(meta) = call.view()?.meta_project()
        && scope == LessonScope::WithMeta
    {
        let meta_filter = Filter { folders: vec![meta.folder.clone()], ..filter };
        // The first filter may have covered `_meta` too, and its lessons must not be listed twice.
        candidates.retain(|found| !is_under(found.file.path(), &meta.folder));
        candidates.extend(lessons_passing_filter(call, &meta_filter)?);
        if rank_by.is_none() {
            candidates.extend(standing_rules(call, &meta, &meta_filter)?);
        }
    }
    if scope == LessonScope::WithMeta && rank_by.is_none() {
        add_other_memories(call, search, &mut candidates)?;
    }
    call.deadline.check()?;

    // Successors are collected before matching, since they are listed even if they do not match.
    let successors = successors_by_location(&candidates);
    if let Some(pattern) = pattern {
        candidates.retain(|found| pattern.is_match(found.text()));
    } else if let Some(query) = search.query {
        retain_relevant(&mut candidates, query, &call.cited_and_former_paths(query), rank_by)?;
    }
    candidates.sort_by(|a, b| {
        let by_score = b.score(rank_by).total_cmp(&a.score(rank_by));
        by_score.then(b.relevance.total_cmp(&a.relevance)).then(b.date.cmp(&a.date))
    });
    let ranked = with_successors_first(candidates, &successors);

    let total = ranked.len();
    let mut lessons = search.paging.take_page(ranked, total)?;
    let code_check = CodeCheck::with_short_timeout(call);
    for found in &mut lessons {
        found.annotated.code_changes = code_check.changes(found.file.path(), found.lesson());
        if matches!(found.file, LessonFile::Outside { .. }) {
            let keys = call.caller.secrets.secrets_to_mask(found.text());
            found.masked_text = Some(lines::quoted(&secrets::mask(found.text(), &keys)));
        }
    }
    Ok(FoundLessons { rank_by, total, lessons, skipped: search.paging.skip, limit: search.paging.limit })
}

/// Every lesson in the vault that passes `filter`, with its usage and an initial relevance of 1.
fn lessons_passing_filter<'a>(call: &'a Call, filter: &Filter) -> Result<Vec<FoundLesson<'a>>> {
    let mut found = Vec::new();
    for note in call.view()?.notes_under("")? {
        if !holds_lessons(note.path()) || !filter.meets_note_conditions(note) {
            continue;
        }
        let lessons = note.lessons();
        let usage_by_heading = usage::usage_by_heading(call, note.path());
        for (index, lesson) in lessons.iter().enumerate() {
            if filter.allows_lesson(note, Some(lesson)) {
                found.push(FoundLesson {
                    file: LessonFile::Note(note),
                    masked_text: None,
                    annotated: AnnotatedLesson::new(&lessons, index),
                    memory: None,
                    usage: usage_by_heading.get(&lesson.heading).copied().unwrap_or_default(),
                    relevance: 1.0,
                    date: lesson.date(),
                    successor_start: latest_successor_of(&lessons, index)
                        .map(|latest| lessons[latest].range.start),
                });
            }
        }
    }
    Ok(found)
}

/// Each paragraph and list item of `_meta`'s context note, as a lesson without a heading. Empty if that note is missing
/// or does not pass `filter`.
fn standing_rules<'a>(call: &'a Call, meta: &Project, filter: &Filter) -> Result<Vec<FoundLesson<'a>>> {
    let view = call.view()?;
    let context = view.note(view.section(meta, Section::Context)?.as_str())?;
    let Some(note) = context else { return Ok(Vec::new()) };
    if !filter.allows(note) {
        return Ok(Vec::new());
    }
    let Document { passages, body_start, .. } = note.document();
    let mut rules = Vec::new();
    for passage in passages {
        if passage.is_heading || passage.range.start < body_start {
            continue;
        }
        rules.push(FoundLesson::without_heading(LessonFile::Note(note), passage.range));
    }
    Ok(rules)
}

/// Adds to `candidates` the current memories that are in no lessons note, and pass the filters of `search`. They are those
/// of its project, or else of the working folder. Imported lessons whose originals are added are removed.
fn add_other_memories<'a>(
    call: &'a Call,
    search: &SearchRequest,
    candidates: &mut Vec<FoundLesson<'a>>,
) -> Result<()> {
    let view = call.view()?;
    let workplace = Workplace::of_caller(call).or_named(call.project(search.project)?);
    let mut memories = sources::memories_of(call, &workplace, Selection::All)?;
    if let Some(project) = &workplace.project {
        let imports = format!("{}/{IMPORTED_FOLDER}", project.folder);
        let offered: HashSet<_> =
            memories.iter().map(|memory| (memory.path().to_owned(), memory.range.start)).collect();
        candidates
            .retain(|found| !is_under(found.file.path(), &imports) || offered.contains(&found.location()));
    }
    memories.retain(|memory| {
        !memory.is_retired && memory.note().is_none_or(|path| !holds_lessons(path.as_str()))
    });

    let filter = Filter { folders: Vec::new(), ..search.filter(call)? };
    for memory in memories {
        let Some(text) = memory.note_text(view) else { continue };
        let file = if memory.note().is_some() {
            match view.note(memory.path())? {
                Some(note) if filter.allows(note) && *note.text() == **text => LessonFile::Note(note),
                _ => continue,
            }
        } else if filter
            .has_tags(memory.lesson().into_iter().flat_map(|lesson| &lesson.tags).map(String::as_str))
        {
            LessonFile::Outside { path: memory.path().to_owned(), text: Arc::clone(text) }
        } else {
            continue;
        };
        let range = memory.lesson().map_or(memory.excerpt.clone(), |lesson| lesson.range.clone());
        let mut found = FoundLesson::without_heading(file, range);
        found.annotated.lesson.files = memory.lesson().map(|lesson| lesson.files.clone()).unwrap_or_default();
        candidates.push(FoundLesson { memory: Some(memory), ..found });
    }
    Ok(())
}

/// Copies of those `lessons` that are the latest successor of another lesson in the list, by their location.
fn successors_by_location<'a>(lessons: &[FoundLesson<'a>]) -> HashMap<LessonLocation, FoundLesson<'a>> {
    let successor_locations: HashSet<_> =
        lessons.iter().filter_map(FoundLesson::successor_location).collect();
    let successors = lessons.iter().filter(|lesson| successor_locations.contains(&lesson.location()));
    successors.map(|lesson| (lesson.location(), lesson.clone())).collect()
}

/// `ranked` in the same order, except that each superseded lesson's successor is moved or inserted before it.
/// No lesson is listed twice.
fn with_successors_first<'a>(
    ranked: Vec<FoundLesson<'a>>,
    successors: &HashMap<LessonLocation, FoundLesson<'a>>,
) -> Vec<FoundLesson<'a>> {
    let mut ordered = Vec::new();
    let mut listed = HashSet::new();
    for lesson in ranked {
        if let Some(location) = lesson.successor_location()
            && let Some(successor) = successors.get(&location)
            && listed.insert(location)
        {
            ordered.push(successor.clone());
        }
        if listed.insert(lesson.location()) {
            ordered.push(lesson);
        }
    }
    ordered
}

/// Sets each candidate's relevance to `query`, and drops those below [`MIN_RELEVANCE`]. A lesson gains relevance by
/// containing the query literally, or by citing one of `query_paths`, the file paths that the query refers to.
fn retain_relevant(
    candidates: &mut Vec<FoundLesson>,
    query: &str,
    query_paths: &[String],
    rank_by: Option<RankBy>,
) -> Result<()> {
    let literal = Pattern::literal(query)?;
    let query_is_file_path = citation::paths_in(query) == [query.trim()]
        && query.contains('/')
        && vault::file_name(query).contains('.');
    let text_to_score = |found: &FoundLesson| match rank_by {
        // A title states the lesson, so the default ranking counts it twice.
        None => format!("{}\n{}", found.title(), found.searched_text()),
        Some(_) => found.text().to_owned(),
    };
    let texts: Vec<_> = candidates.iter().map(text_to_score).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    for (found, relevance) in candidates.iter_mut().zip(unindexed::relevance(query, &texts)) {
        found.relevance =
            if literal.is_match(found.searched_text()) { relevance.max(MIN_RELEVANCE) } else { relevance };
        let cites_query_path = found.lesson().cites_any(query_paths);
        if rank_by.is_some() {
            if cites_query_path {
                found.relevance = 1.0;
            }
        } else if names_title(query, found.title()) {
            found.relevance += 1.0;
            // A decision that is opened by its title is given whole, and not as an excerpt.
            if let Some(memory) = &found.memory
                && !memory.range.is_empty()
            {
                found.annotated.lesson.range = memory.range.clone();
            }
        } else if cites_query_path {
            found.relevance += 1.0;
        } else if query_is_file_path {
            // Words such as `src` or `py` match many paths, so the lesson must contain the file's name.
            let file_name = vault::file_name(query_paths[0].trim_end_matches('/'));
            if !found.text().contains(file_name) {
                found.relevance = 0.0;
            }
        }
    }
    candidates.retain(|found| found.relevance >= MIN_RELEVANCE);
    Ok(())
}

/// Whether `query` is `title`, perhaps after the label that lists give to a decision.
fn names_title(query: &str, title: &str) -> bool {
    let query = fold_name(&lines::one_line(query));
    let unlabelled = query.strip_prefix("decision").and_then(|rest| rest.split_once(": "));
    let title = fold_name(title);
    query == title || unlabelled.is_some_and(|(_, rest)| rest == title)
}
