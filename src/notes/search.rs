//! Searches the notes: builds the filter, chooses the search method, and sorts and pages the hits.

use std::cmp::Reverse;

use jiff::civil::Date;

use super::path_filter;
use crate::clock::{self, DAY};
use crate::error::{Error, Hint, Result};
use crate::query::{Cell, EvaluationContext, LikelyMistake, Paging, Row, Table, TableQuery};
use crate::search::scan::Pattern;
use crate::search::{self, AllowedParts, Filter, Hit, Paths, SearchResults};
use crate::text::fold_name;
use crate::vault;
use crate::vault::catalog::Entry;
use crate::workspace::{Call, View};

/// The most lessons shown for one note. More would not fit in a reply.
const MAX_LESSONS_SHOWN: usize = 40;

/// A search for notes or for lessons.
#[derive(Default)]
pub struct SearchRequest<'a> {
    /// The search text. Without it, every note that passes the filters is a hit.
    pub query: Option<&'a str>,
    /// How the query is interpreted.
    pub mode: SearchMode,
    /// Only notes in the project of this name.
    pub project: Option<&'a str>,
    /// Only notes in the scope of this name.
    pub scope: Option<&'a str>,
    /// Only notes of one of these types, separated by commas.
    pub types: Option<&'a str>,
    /// Only notes with one of these statuses, separated by commas.
    pub statuses: Option<&'a str>,
    /// Only notes with all of these tags, separated by commas.
    pub tags: Option<&'a str>,
    /// Only notes that changed in the last so many days; 0 for no limit.
    pub since_days: u32,
    /// Only notes in these comma-separated folders and globs.
    pub paths: Option<&'a str>,
    /// The `where` condition, sort keys and columns.
    pub table_query: Option<&'a TableQuery>,
    /// Which page of the hits to return.
    pub paging: Paging,
}

/// How the caller wants the query interpreted.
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
    /// By the distinctive terms of another note.
    Similar,
}

/// The notes that a search found.
pub struct FoundNotes<'a> {
    /// How the hits were found.
    pub method: MatchMethod,
    /// The hits, newest first if the filter asks for recent notes.
    pub results: SearchResults<'a>,
    /// The filter that all hits pass.
    pub filter: Filter,
    /// How many hits precede this page.
    pub skipped: usize,
    /// Whether the hits are sorted by the caller's sort keys.
    pub is_sorted: bool,
    /// The date of each hit; empty if the hits are shown as a table.
    pub dates: Vec<Date>,
    /// For each hit, the named values that it was selected and sorted by.
    pub reasons: Vec<Vec<(String, Cell)>>,
    /// The table with a row for each hit, if columns were requested.
    pub table: Option<Table>,
    /// How many PDFs were not searched because their text has not been extracted yet.
    pub unread_pdfs: usize,
    /// How many notes in the searched folders the ignore rules hide. Counted only if there is no hit or a query word is
    /// unknown.
    pub excluded: usize,
    /// The likely mistakes in the `where` condition, sort keys and columns.
    pub likely_mistakes: Vec<LikelyMistake>,
    /// The notes that the condition or a total left out because it could not use their values.
    pub unjudged_paths: Vec<String>,
    /// Whether the caller's checkout has lessons or decisions, which no search of notes covers. Set only if there is no hit.
    pub has_repository_sources: bool,
}

impl<'r> SearchRequest<'r> {
    /// Checks the query's length, and compiles it in literal or regex mode. `None` in other modes and without a query.
    pub fn pattern(&self) -> Result<Option<Pattern>> {
        let Some(query) = self.query else { return Ok(None) };
        match self.mode {
            SearchMode::Regex | SearchMode::Literal => search::check_pattern_length(query)?,
            SearchMode::Auto | SearchMode::Ranked => search::check_query_length(query)?,
        }
        match self.mode {
            SearchMode::Regex => Pattern::regex(query).map(Some),
            SearchMode::Literal => Pattern::literal(query).map(Some),
            SearchMode::Auto | SearchMode::Ranked => Ok(None),
        }
    }

    /// Builds the filter from all arguments. The `where` condition is evaluated here, for each note that passes the
    /// others.
    pub fn filter(&self, call: &Call) -> Result<Filter> {
        let view = call.view()?;
        self.with_condition(view, &EvaluationContext::new(view)?, self.filter_without_condition(call)?)
    }

    /// Limits `filter` to the notes that meet the `where` condition, if there is one.
    fn with_condition<'a>(
        &self,
        view: &'a View,
        context: &EvaluationContext<'a>,
        mut filter: Filter,
    ) -> Result<Filter>
    where
        'r: 'a,
    {
        if let Some(table_query) = self.table_query
            && table_query.has_condition()
        {
            let candidates = view.entries()?.filter(|note| filter.meets_note_conditions(*note)).collect();
            let selected = table_query.select(context, candidates, Row::from)?;
            filter.only_notes = Some(selected.into_iter().map(Entry::identity).collect());
        }
        Ok(filter)
    }

    /// The vault's template folders and files; empty if `paths` names any of them. A template has the properties and
    /// tasks of the notes that are made from it, so it would be counted as one of them.
    pub(super) fn unnamed_templates(&self, view: &View) -> Vec<Paths> {
        let included_items =
            self.paths.unwrap_or_default().split(',').filter(|item| !item.trim().starts_with('!'));
        let named_parts: Vec<_> = included_items.flat_map(|item| item.split(['/', '\\'])).collect();
        let is_named = |location: &String| {
            let name = fold_name(vault::stem(location));
            named_parts.iter().any(|part| fold_name(vault::stem(part.trim_matches([' ', '*']))) == name)
        };
        let locations = view.template_locations();
        if locations.iter().any(is_named) {
            return Vec::new();
        }
        locations.into_iter().map(Paths::At).collect()
    }

    /// Builds the filter from all arguments except the `where` condition, resolving project, scope and path names.
    pub(super) fn filter_without_condition(&self, call: &Call) -> Result<Filter> {
        let view = call.view()?;
        let mut filter = Filter {
            kinds: Filter::parse_values(self.types),
            statuses: Filter::parse_values(self.statuses),
            tags: Filter::parse_values(self.tags),
            ..view.unrestricted_filter()?
        };
        let project = call.project(self.project)?;
        if let Some(paths) = self.paths {
            filter.paths = path_filter::parse(view, project.as_ref(), paths)?;
        }
        filter.folders.extend(project.map(|project| project.folder));
        if let Some(scope) = self.scope {
            filter.folders.push(view.scope(scope)?.folder.clone());
        }
        if self.since_days > 0 {
            let folder = filter.folders.first().map_or("", String::as_str);
            let since = clock::now() - i64::from(self.since_days) * DAY;
            filter.changed = Some(view.changed_since(folder, since)?);
        }
        Ok(filter)
    }
}

/// Runs a search, and returns one page of hits with what a reply shows about them.
pub fn find<'a>(call: &'a Call, search: &SearchRequest) -> Result<FoundNotes<'a>> {
    let view = call.view()?;
    let empty_query = TableQuery::default();
    let table_query = search.table_query.unwrap_or(&empty_query);
    let context = EvaluationContext::new(view)?;
    let is_sorted = table_query.has_order();
    let wants_table = table_query.has_fields();
    let mut filter = search.filter_without_condition(call)?;
    let omits_templates = wants_table || is_sorted || table_query.has_condition();
    let templates = if omits_templates { search.unnamed_templates(view) } else { Vec::new() };
    let has_templates = !templates.is_empty();
    filter.paths.exclude.extend(templates);
    let filter = search.with_condition(view, &context, filter)?;
    if search.query.is_none() && filter.allows_everything() && !is_sorted && !wants_table {
        return Err(Error::refused("Nothing to search for.", Hint::GiveQuery));
    }

    // Sort keys and totals need every hit, not only the most relevant.
    let limit = if is_sorted || table_query.has_totals() { usize::MAX } else { search.paging.end() };
    let (method, mut found) = find_hits(call, search, &filter, limit)?;
    let all_rows: Vec<_> = found.hits.iter().map(|hit| Row::from(hit.note)).collect();
    let totals = table_query.totals(&context, &all_rows)?;
    let all_hits = found.hits.iter().collect();
    let sorted_hits =
        table_query.sorted(&context, all_hits, search.paging.end(), |hit| Row::from(hit.note))?;
    found.hits = search.paging.take_page(sorted_hits, found.total)?.into_iter().cloned().collect();

    let skipped = search.paging.skip;
    let rows = found.hits.iter().map(|hit| Row::from(hit.note));
    let mut table = None;
    let mut reasons = Vec::new();
    if wants_table {
        let rows = if table_query.columns.is_empty() { Vec::new() } else { rows.collect() };
        table = Some(Table { totals, ..table_query.table(&context, rows, skipped, found.total)? });
    } else {
        reasons = rows.map(|row| table_query.reasons(&context, row)).collect::<Result<_>>()?;
    }

    let mut mistakes = table_query.unknown_properties(view, &[]);
    if found.total == 0 {
        mistakes.extend(table_query.find_type_mismatch(&context, view)?);
    }
    if found.total == 0 && has_templates {
        let (_, with_templates) = find_hits(call, search, &search.filter(call)?, 1)?;
        if with_templates.total > 0 {
            mistakes.push(LikelyMistake::OnlyTemplates(with_templates.total));
        }
    }
    let unread_pdfs = if search.query.is_some() { view.unread_pdfs() } else { 0 };
    let dates = if wants_table {
        Vec::new()
    } else {
        found.hits.iter().map(|hit| view.date_of(hit.note).date()).collect()
    };
    // After a miss, the notes that the ignore rules hide are counted, since they may hold what the caller wants.
    let has_miss = found.total == 0 || !found.adjustments.unknown_words.is_empty();
    let excluded =
        if has_miss { view.excluded_notes()?.filter(|path| filter.allows_path(path)).count() } else { 0 };
    Ok(FoundNotes {
        has_repository_sources: false,
        method,
        results: found,
        filter,
        skipped,
        is_sorted,
        dates,
        reasons,
        table,
        unread_pdfs,
        excluded,
        likely_mistakes: mistakes,
        unjudged_paths: context.unjudged_paths(),
    })
}

/// The first `limit` notes that pass `filter` and match the query, and the method that found them. The best hit is
/// first, or the newest if the filter asks for recent notes.
pub(super) fn find_hits<'a>(
    call: &'a Call,
    search: &SearchRequest,
    filter: &Filter,
    limit: usize,
) -> Result<(MatchMethod, SearchResults<'a>)> {
    let view = call.view()?;
    let (method, mut found) = match (search.query, search.pattern()?) {
        (None, _) => (MatchMethod::Filter, find_by_filter(view, filter, limit)?),
        (Some(_), Some(pattern)) => {
            let method =
                if search.mode == SearchMode::Regex { MatchMethod::Regex } else { MatchMethod::Literal };
            (method, view.scan(&pattern, filter, limit)?)
        }
        (Some(query), None) => {
            // A query in quotes is a phrase for the ranked search. A literal search would look for the quotes too.
            let may_be_literal = !is_quoted(query) && search::fits_pattern_limit(query);
            let (method, mut found) = if may_be_literal && search.mode != SearchMode::Ranked {
                literal_or_ranked(view, query, filter, limit)?
            } else {
                (MatchMethod::Ranked, view.rank(query, filter, limit)?)
            };
            if may_be_literal {
                add_citing_lessons(view, &call.cited_and_former_paths(query), filter, limit, &mut found)?;
            }
            (method, found)
        }
    };
    if let Some(change_times) = &filter.changed {
        found.hits.sort_by_key(|hit| Reverse(change_times.get(hit.note.path())));
    }
    Ok((method, found))
}

/// Searches for `query` as literal text, and falls back to a ranked search if no note contains it.
fn literal_or_ranked<'a>(
    view: &'a View,
    query: &str,
    filter: &Filter,
    limit: usize,
) -> Result<(MatchMethod, SearchResults<'a>)> {
    let found = view.scan(&Pattern::literal(query)?.including_note_names(), filter, limit)?;
    if found.total == 0 {
        return Ok((MatchMethod::NoLiteralSoRanked, view.rank(query, filter, limit)?));
    }
    let is_rare_phrase = found.total < limit && query.trim().contains(' ');
    let method = if is_rare_phrase { MatchMethod::FewLiteral } else { MatchMethod::Literal };
    Ok((method, found))
}

/// Puts the notes whose lessons cite one of the code `paths` at the front of `found`, with those lessons as excerpts. A
/// text search would miss a lesson that cites the path by a glob.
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
    let excerpts = found.hits.iter().flat_map(|hit| &hit.excerpts);
    // Citing lessons get the highest score of any excerpt, and at least 1.
    let best_score = excerpts.map(|excerpt| excerpt.score).fold(1.0, f32::max);
    let mut citing_hits = Vec::new();
    for note in view.notes_under("")? {
        if !vault::holds_lessons(note.path()) || !filter.meets_note_conditions(note) {
            continue;
        }
        let lessons = note.lessons();
        let is_citing = |index: &usize| {
            let lesson = &lessons[*index];
            lesson.cites_any(paths) && filter.allows_lesson(note, Some(lesson))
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
            hit.ensure_lesson_excerpt(&lessons, index, best_score);
        }
        citing_hits.push(hit);
    }
    found.hits.splice(..0, citing_hits);
    found.total = found.total.max(found.hits.len());
    found.hits.truncate(limit);
    Ok(())
}

/// Whether all of `query` is one phrase in double quotes.
fn is_quoted(query: &str) -> bool {
    let inside = query.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.is_some_and(|inside| !inside.contains('"') && inside.contains(char::is_alphanumeric))
}

/// The first `limit` notes that pass `filter`, for a search without a query. They are newest first if the filter asks
/// for recent notes; otherwise a note comes before the notes that it supersedes.
fn find_by_filter<'a>(view: &'a View, filter: &Filter, limit: usize) -> Result<SearchResults<'a>> {
    let mut notes: Vec<_> = view.notes_under("")?.filter(|note| filter.allows(*note)).collect();
    if let Some(changed) = &filter.changed {
        notes.sort_by_key(|note| Reverse((changed.get(note.path()), note.modified())));
    } else {
        filter.successions.put_successors_first(&mut notes, |note| note.path());
    }
    let mut hits = Vec::new();
    for note in notes.iter().copied().take(limit) {
        let mut hit = Hit { note, excerpts: Vec::new(), matches: 0 };
        // If only some of a note's lessons pass, they are shown, since the path alone would not tell which.
        if let parts @ AllowedParts::Only(_) = filter.allowed_parts(note) {
            let lessons = note.lessons();
            let allowed_indexes =
                (0..lessons.len()).filter(|index| parts.contains(lessons[*index].range.start));
            for index in allowed_indexes.take(MAX_LESSONS_SHOWN) {
                hit.ensure_lesson_excerpt(&lessons, index, 1.0);
            }
        }
        hits.push(hit);
    }
    Ok(SearchResults { total: notes.len(), hits, ..SearchResults::default() })
}
