//! Searches the notes: picks the method, and applies the filters.

use std::cmp::Reverse;

use jiff::civil::Date;

use super::path_limits;
use crate::clock::{self, DAY};
use crate::error::{Error, Hint, Result};
use crate::query::{Cell, EvaluationContext, LikelyMistake, Paging, Row, Table, TableQuery};
use crate::search::scan::Pattern;
use crate::search::{self, AllowedParts, Filter, Hit, SearchResults};
use crate::vault;
use crate::vault::catalog::Entry;
use crate::workspace::{Call, View};

/// More would not fit in a reply.
const MAX_LESSONS_SHOWN: usize = 40;

/// A search for notes or for lessons.
#[derive(Default)]
pub struct SearchRequest<'a> {
    /// Without one, everything that passes the filters is found.
    pub query: Option<&'a str>,
    /// How the query is read.
    pub mode: SearchMode,
    /// Only in the project of this name.
    pub project: Option<&'a str>,
    /// Only in the scope of this name.
    pub scope: Option<&'a str>,
    /// Only notes of one of these types, separated by commas.
    pub types: Option<&'a str>,
    /// Only notes with one of these statuses, separated by commas.
    pub statuses: Option<&'a str>,
    /// Only notes with all of these tags, separated by commas.
    pub tags: Option<&'a str>,
    /// Only notes that changed in so many days; 0 for any.
    pub since_days: u32,
    /// Only in these folders and globs.
    pub paths: Option<&'a str>,
    /// A condition on the notes, an order, and columns.
    pub question: Option<&'a TableQuery>,
    /// Which of the hits are wanted.
    pub paging: Paging,
}

/// How a caller wants its query read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SearchMode {
    /// As literal text if some note has it, else by relevance.
    #[default]
    Auto,
    /// By relevance.
    Ranked,
    /// As literal text.
    Literal,
    /// As a regular expression.
    Regex,
}

/// How the hits were found.
#[derive(Clone, Copy)]
pub enum MatchMethod {
    /// By the filters alone.
    Filter,
    /// By a regular expression.
    Regex,
    /// By literal text.
    Literal,
    /// By literal text of several words that few notes have, so a ranked search would find more.
    FewLiteral,
    /// By relevance.
    Ranked,
    /// By relevance, since no note has the literal text.
    NoLiteralSoRanked,
    /// By the words of another note.
    Similar,
}

/// The notes that a search found.
pub struct FoundNotes<'a> {
    /// How.
    pub method: MatchMethod,
    /// The hits, newest first if the filter asks for recent notes.
    pub found: SearchResults<'a>,
    /// What they all pass.
    pub filter: Filter,
    /// How many hits come before these.
    pub skipped: usize,
    /// Whether they are in an order that the caller chose.
    pub is_sorted: bool,
    /// The date of each hit, unless they are in a table.
    pub dates: Vec<Date>,
    /// For each hit, the values that it was chosen and sorted by.
    pub reasons: Vec<Vec<(String, Cell)>>,
    /// Set if columns were asked for. It has a row for each hit.
    pub table: Option<Table>,
    /// How many PDFs are not searched yet.
    pub unread_pdfs: usize,
    /// How many notes in its folders the ignore rules hide. They are counted only if something was not found.
    pub excluded: usize,
    /// What the question may have got wrong.
    pub slips: Vec<LikelyMistake>,
}

impl SearchRequest<'_> {
    /// What a hit must hold, if the mode leaves no choice.
    pub fn pattern(&self) -> Result<Option<Pattern>> {
        let Some(query) = self.query else { return Ok(None) };
        match self.mode {
            SearchMode::Regex | SearchMode::Literal => search::check_length(query)?,
            SearchMode::Auto | SearchMode::Ranked => search::check_length_of_words(query)?,
        }
        match self.mode {
            SearchMode::Regex => Pattern::regex(query).map(Some),
            SearchMode::Literal => Pattern::literal(query).map(Some),
            SearchMode::Auto | SearchMode::Ranked => Ok(None),
        }
    }

    /// Its conditions, with the names in them looked up.
    pub fn filter(&self, call: &Call) -> Result<Filter> {
        let (view, mut filter) = (call.view()?, self.filter_without_question(call)?);
        if let Some(question) = self.question.filter(|question| question.has_condition()) {
            let candidates = view.entries()?.filter(|note| filter.allows_whole(*note)).collect();
            let chosen = question.select(&EvaluationContext::of(view)?, candidates, Row::from)?;
            filter.chosen = Some(chosen.into_iter().map(Entry::identity).collect());
        }
        Ok(filter)
    }

    /// The same, apart from the condition of its question.
    pub(super) fn filter_without_question(&self, call: &Call) -> Result<Filter> {
        let view = call.view()?;
        let mut filter = Filter {
            kinds: Filter::values(self.types),
            statuses: Filter::values(self.statuses),
            tags: Filter::values(self.tags),
            ..view.open_filter()?
        };
        let project = call.project(self.project)?;
        if let Some(paths) = self.paths {
            filter.paths = path_limits::parse(view, project.as_ref(), paths)?;
        }
        filter.folders.extend(project.map(|project| project.folder));
        if let Some(scope) = self.scope {
            filter.folders.push(view.scope(scope)?.folder.clone());
        }
        if self.since_days > 0 {
            let folder = filter.folders.first().map_or("", String::as_str);
            filter.changed =
                Some(view.changed_since(folder, clock::now() - i64::from(self.since_days) * DAY)?);
        }
        Ok(filter)
    }
}

/// The notes that match.
pub fn find<'a>(call: &'a Call, search: &SearchRequest) -> Result<FoundNotes<'a>> {
    let (view, filter, no_question) = (call.view()?, search.filter(call)?, TableQuery::default());
    let (question, context) = (search.question.unwrap_or(&no_question), EvaluationContext::of(view)?);
    if search.query.is_none() && filter.is_open() && !question.has_order() && question.columns.is_empty() {
        return Err(Error::refused("Nothing to search for.", Hint::GiveQuery));
    }
    let limit = if question.has_order() { usize::MAX } else { search.paging.end() };
    let (method, mut found) = matches(call, search, &filter, limit)?;
    let sorted = question
        .sorted(&context, found.hits.iter().collect(), search.paging.end(), |hit| Row::from(hit.note))?;
    found.hits = search.paging.of(sorted, found.total)?.into_iter().cloned().collect();

    let (rows, skipped) = (found.hits.iter().map(|hit| Row::from(hit.note)), search.paging.skip);
    let (reasons, table) = match question.columns.is_empty() {
        true => (rows.map(|row| question.reasons(&context, row)).collect::<Result<_>>()?, None),
        false => (Vec::new(), Some(question.table(&context, rows.collect(), skipped, found.total)?)),
    };
    let (is_sorted, mut slips) = (question.has_order(), question.unknown_properties(view, &[]));
    if found.total == 0 {
        slips.extend(question.mismatch(&context, view)?);
    }
    let unread_pdfs = if search.query.is_some() { view.unread_pdfs() } else { 0 };
    let dates =
        found.hits.iter().filter(|_| table.is_none()).map(|hit| view.date_of(hit.note).date()).collect();
    let has_miss = found.total == 0 || !found.reading.unknown.is_empty();
    let excluded =
        if has_miss { view.excluded_notes()?.filter(|path| filter.allows_path(path)).count() } else { 0 };
    Ok(FoundNotes {
        excluded,
        dates,
        unread_pdfs,
        method,
        found,
        filter,
        skipped,
        is_sorted,
        reasons,
        table,
        slips,
    })
}

/// The first `limit` notes that pass `filter` and match the query, the best first.
pub(super) fn matches<'a>(
    call: &'a Call,
    search: &SearchRequest,
    filter: &Filter,
    limit: usize,
) -> Result<(MatchMethod, SearchResults<'a>)> {
    let view = call.view()?;
    let (method, mut found) = match (search.query, search.pattern()?) {
        (None, _) => (MatchMethod::Filter, by_filter(view, filter, limit)?),
        (Some(_), Some(pattern)) => {
            let method =
                if search.mode == SearchMode::Regex { MatchMethod::Regex } else { MatchMethod::Literal };
            (method, view.scan(&pattern, filter, limit)?)
        }
        // Quotes ask for a phrase, whether or not some note has the quotes too.
        (Some(query), None)
            if search.mode == SearchMode::Ranked || is_quoted(query) || !search::fits_a_pattern(query) =>
        {
            (MatchMethod::Ranked, view.rank(query, filter, limit)?)
        }
        (Some(query), None) => literal_or_ranked(view, query, filter, limit)?,
    };
    if let Some(query) = search.query
        && matches!(search.mode, SearchMode::Auto | SearchMode::Ranked)
        && !is_quoted(query)
        && search::fits_a_pattern(query)
    {
        add_citing_lessons(view, &call.paths_meant(query), filter, limit, &mut found)?;
    }
    if let Some(changed) = &filter.changed {
        found.hits.sort_by_key(|hit| Reverse(changed.get(hit.note.path())));
    }
    Ok((method, found))
}

fn literal_or_ranked<'a>(
    view: &'a View,
    query: &str,
    filter: &Filter,
    limit: usize,
) -> Result<(MatchMethod, SearchResults<'a>)> {
    let found = view.scan(&Pattern::literal(query)?.or_in_names(), filter, limit)?;
    if found.total == 0 {
        return Ok((MatchMethod::NoLiteralSoRanked, view.rank(query, filter, limit)?));
    }
    let are_few = found.total < limit && query.trim().contains(' ');
    Ok((if are_few { MatchMethod::FewLiteral } else { MatchMethod::Literal }, found))
}

/// Puts the lessons first that cite one of `paths`. A glob over it has none of its words.
fn add_citing_lessons<'a>(
    view: &'a View,
    paths: &[String],
    filter: &Filter,
    limit: usize,
    found: &mut SearchResults<'a>,
) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let best_worth =
        found.hits.iter().flat_map(|hit| &hit.excerpts).map(|excerpt| excerpt.worth).fold(1.0, f32::max);
    let mut citing = Vec::new();
    for note in
        view.notes_under("")?.filter(|note| vault::holds_lessons(note.path()) && filter.allows_whole(*note))
    {
        let lessons = note.lessons();
        let is_citing = |index: &usize| {
            lessons[*index].cites_any(paths) && filter.allows_lesson(note, Some(&lessons[*index]))
        };
        let indexes: Vec<_> = (0..lessons.len()).rev().filter(is_citing).take(MAX_LESSONS_SHOWN).collect();
        if indexes.is_empty() {
            continue;
        }
        let mut hit = match found.hits.iter().position(|hit| hit.note.path() == note.path()) {
            Some(rank) => found.hits.remove(rank),
            None => Hit { note, excerpts: Vec::new(), matches: 0 },
        };
        for index in indexes {
            hit.show_lesson(&lessons, index, best_worth);
        }
        citing.push(hit);
    }
    found.hits.splice(..0, citing);
    found.total = found.total.max(found.hits.len());
    found.hits.truncate(limit);
    Ok(())
}

fn is_quoted(query: &str) -> bool {
    let inside = query.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.is_some_and(|inside| !inside.contains('"') && inside.contains(char::is_alphanumeric))
}

/// Every note that passes, newest first when that is known.
fn by_filter<'a>(view: &'a View, filter: &Filter, limit: usize) -> Result<SearchResults<'a>> {
    let mut notes: Vec<_> = view.notes_under("")?.filter(|note| filter.allows(*note)).collect();
    if let Some(changed) = &filter.changed {
        notes.sort_by_key(|note| Reverse((changed.get(note.path()), note.modified())));
    } else {
        filter.successions.put_successors_first(&mut notes, |note| note.path());
    }
    let mut hits = Vec::new();
    for note in notes.iter().copied().take(limit) {
        let mut hit = Hit { note, excerpts: Vec::new(), matches: 0 };
        // The path alone would not tell which of its lessons pass.
        if let parts @ AllowedParts::Only(_) = filter.parts_of(note) {
            let lessons = note.lessons();
            for index in (0..lessons.len())
                .filter(|index| parts.contain(lessons[*index].range.start))
                .take(MAX_LESSONS_SHOWN)
            {
                hit.show_lesson(&lessons, index, 1.0);
            }
        }
        hits.push(hit);
    }
    Ok(SearchResults { total: notes.len(), hits, ..SearchResults::default() })
}
