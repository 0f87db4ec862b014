//! `vault_search`: picks the mode, applies the filters, and reports the hits.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::excerpts::{self, Room, ShownHit};
use super::lesson_search::{self, LessonQuery, RankBy};
use super::tool::RunInProse;
use super::{Call, Prose, counted, recent};
use crate::error::{Error, Result};
use crate::reply::page::PAGE_CHARS;
use crate::search::scan::{self, Pattern};
use crate::search::{self, Filter, Found, Hit};
use crate::text::lines;
use crate::vault::catalog::Snapshot;

/// What a reply aims at for each hit, and for ten or fewer.
const CHARS_PER_HIT: usize = 400;
const USUAL_HITS: usize = 10;
/// More hits than this cannot fit in one reply.
const MAX_HITS: usize = 4000;

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Search {
    query: Option<String>,
    /// true: by relevance. false: literal text only. Unset: literal hits if any, else by relevance.
    ranked: Option<bool>,
    /// `query` is a regex; case is ignored.
    use_regex: bool,
    /// Only notes changed in the last N days, newest first.
    since_days: u32,
    project: Option<String>,
    /// projects, work, meta or agents, unless configured otherwise.
    scope: Option<String>,
    /// Frontmatter type, such as adr.
    type_filter: Option<String>,
    status_filter: Option<String>,
    /// A parent tag matches its children.
    tag_filter: Option<String>,
    /// Default 10.
    max_results: usize,
    /// Default 500.
    max_lines: usize,
    /// Default bm25. The others search lessons only, and return them whole.
    rank_by: RankBy,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            query: None,
            ranked: None,
            use_regex: false,
            since_days: 0,
            project: None,
            scope: None,
            type_filter: None,
            status_filter: None,
            tag_filter: None,
            max_results: USUAL_HITS,
            max_lines: 500,
            rank_by: RankBy::Bm25,
        }
    }
}

/// The hits of any search.
#[derive(Serialize)]
pub struct Results {
    /// How they were found, in words.
    #[serde(rename = "mode")]
    pub label: String,
    pub total: usize,
    pub hits: Vec<ShownHit>,
    /// What is counted.
    #[serde(skip)]
    pub noun: &'static str,
    /// How to get the rest, or what to try when there is nothing.
    #[serde(skip)]
    pub next: String,
}

impl Prose for Results {
    fn text(&self) -> String {
        if self.total == 0 {
            return format!("No matches found. {}", self.next);
        }
        let mut text = format!("{} ({})", counted(self.total, self.noun), self.label);
        text.extend(self.hits.iter().map(|hit| format!("\n{hit}")));
        if self.hits.len() < self.total {
            text += &format!("\n[truncated: {} more; {}]", self.total - self.hits.len(), self.next);
        }
        text
    }

    fn json(&self) -> Value {
        json!(self)
    }
}

impl RunInProse for Search {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        let query = self.query.as_deref().filter(|query| !query.trim().is_empty());
        query.map_or(Ok(()), search::check_length)?;
        let regex = query.filter(|_| self.use_regex).map(Pattern::regex).transpose()?;
        let project = call.project(self.project.as_deref())?;
        let scope = self.scope.as_deref().map(|scope| call.vault()?.scope(scope)).transpose()?;
        let snapshot = call.snapshot()?;
        let mut filter = Filter {
            folders: project
                .iter()
                .map(|project| project.folder.clone())
                .chain(scope.map(|scope| scope.folder.clone()))
                .collect(),
            kinds: Filter::values(self.type_filter.as_deref()),
            statuses: Filter::values(self.status_filter.as_deref()),
            tags: Filter::values(self.tag_filter.as_deref()),
            changed: None,
        };
        if self.since_days > 0 {
            filter.changed = Some(recent::changed_within(
                call,
                &snapshot,
                filter.folders.first().map_or("", String::as_str),
                self.since_days,
            )?);
        }
        let limit = if self.max_results == 0 { MAX_HITS } else { self.max_results.min(MAX_HITS) };
        let room = Room {
            characters: PAGE_CHARS,
            lines: if self.max_lines == 0 { usize::MAX } else { self.max_lines.saturating_sub(2).max(1) },
        };
        if self.rank_by != RankBy::Bm25 {
            let literal = query
                .filter(|_| self.ranked == Some(false))
                .map(|query| Pattern::literal(query, false))
                .transpose()?;
            let lessons = LessonQuery {
                words: query,
                pattern: regex.or(literal),
                filter: &filter,
                rank_by: self.rank_by,
                limit,
                limit_name: "max_results",
            };
            return lesson_search::find(call, &snapshot, &lessons, room);
        }
        let scanned = |pattern: &Pattern| scan::search(&snapshot, pattern, &filter, limit, call.deadline);
        let (label, mut found) = match (query, &regex, self.ranked) {
            (None, ..) if filter.is_open() => {
                return Err(Error::refused(
                    "Nothing to search for.",
                    "Pass `query`, `since_days` or a filter.",
                ));
            }
            (None, ..) => ("by filter", filtered(&snapshot, &filter, limit)),
            (_, Some(regex), _) => ("regex", scanned(regex)?),
            (Some(query), None, Some(false)) => ("literal", scanned(&Pattern::literal(query, false)?)?),
            (Some(query), None, Some(true)) => ("ranked", call.ranked(&snapshot, query, &filter, limit)?),
            // Quotes ask for a phrase, whether or not some note has the quotes too.
            (Some(query), None, None) if is_quoted(query) => {
                ("ranked", call.ranked(&snapshot, query, &filter, limit)?)
            }
            (Some(query), None, None) => match scanned(&Pattern::literal(query, true)?)? {
                found if (1..limit).contains(&found.total) && query.trim().contains(' ') => {
                    ("literal; ranked=true finds related ones", found)
                }
                found if found.total > 0 => ("literal", found),
                _ => ("no literal match; ranked", call.ranked(&snapshot, query, &filter, limit)?),
            },
        };
        if let Some(changed) = &filter.changed {
            found.hits.sort_by_key(|hit| std::cmp::Reverse(changed.get(hit.note.path())));
        }
        let results = self.lay_out(label, &found, &filter, room);
        reinforce_shown(call, &results);
        Ok(results)
    }
}

impl Call<'_> {
    pub(super) fn ranked<'a>(
        &self,
        snapshot: &'a Arc<Snapshot>,
        query: &str,
        filter: &Filter,
        limit: usize,
    ) -> Result<Found<'a>> {
        let collection = self.workspace.index.collection(snapshot, self.deadline)?;
        let similarity = self.workspace.meaning.similarity(
            &self.workspace.index,
            snapshot,
            &collection,
            query,
            self.deadline,
        );
        Ok(search::rank(&collection, query, filter, limit, similarity.as_ref()))
    }
}

fn is_quoted(query: &str) -> bool {
    query
        .trim()
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .is_some_and(|inside| !inside.contains('"') && inside.contains(char::is_alphanumeric))
}

/// Every note that passes, newest first when that is known.
fn filtered<'a>(snapshot: &'a Snapshot, filter: &Filter, limit: usize) -> Found<'a> {
    let mut notes: Vec<_> = snapshot.notes().filter(|note| filter.allows(*note)).collect();
    if let Some(changed) = &filter.changed {
        notes.sort_by_key(|note| std::cmp::Reverse((changed.get(note.path()), note.modified())));
    }
    Found {
        total: notes.len(),
        hits: notes
            .into_iter()
            .take(limit)
            .map(|note| Hit { note, excerpts: Vec::new(), matches: 0 })
            .collect(),
        corrections: Vec::new(),
    }
}

impl Search {
    fn lay_out(&self, label: &str, found: &Found, filter: &Filter, mut room: Room) -> Results {
        let head = |hit: &Hit| {
            let date = filter
                .changed
                .as_ref()
                .and_then(|changed| changed.get(hit.note.path()))
                .map(|time| crate::clock::local_time(*time).date().to_string());
            let status = hit.note.retired_as().map(|status| lines::shorten(&lines::one_line(status), 30));
            let remarks: Vec<_> = date.into_iter().chain(status).collect();
            ShownHit {
                more_matches: 0,
                path: hit.note.path().to_owned(),
                remark: Some(remarks.join(", ")).filter(|remark| !remark.is_empty()),
                passages: Vec::new(),
            }
        };
        let mut hits: Vec<_> =
            found.hits.iter().map(head).take_while(|hit| room.take(&hit.to_string())).collect();
        let corrected: String = found
            .corrections
            .iter()
            .take(5)
            .map(|(typed, meant)| format!("; read {typed} as {meant}"))
            .collect();
        let label = format!("{label}{corrected}{}", if self.since_days > 0 { "; newest first" } else { "" });
        let aim = CHARS_PER_HIT * hits.len().max(USUAL_HITS);
        let spent = PAGE_CHARS - room.characters + label.len() + 20;
        excerpts::fill(
            &mut hits,
            &found.hits,
            Room { characters: aim.saturating_sub(spent).min(room.characters), ..room },
        );
        let next = match found.total {
            0 if !filter.is_open() => "Try fewer filters.",
            0 if self.use_regex || self.ranked == Some(false) => {
                "ranked=true also finds other forms of the words."
            }
            0 => "Try other words.",
            _ if hits.len() == found.hits.len() => "raise max_results",
            _ if room.lines == 0 => "raise max_lines",
            _ => "narrow with `project` or a filter",
        };
        Results { label, total: found.total, hits, noun: "note", next: next.to_owned() }
    }
}

/// A passage of a lesson counts as showing it.
fn reinforce_shown(call: &Call, results: &Results) {
    for hit in &results.hits {
        let headings: HashSet<_> = hit
            .passages
            .iter()
            .filter_map(|passage| passage.heading.as_deref())
            .filter(|heading| heading.starts_with('[') && !heading.ends_with('…'))
            .collect();
        let names = (!headings.is_empty() && crate::vault::holds_lessons(&hit.path))
            .then(|| lesson_search::tracker_names(call, &hit.path));
        if let Some(project) = names.as_ref().and_then(|names| names.first()) {
            headings
                .into_iter()
                .for_each(|heading| call.workspace.trackers.lessons.reinforce(project, heading));
        }
    }
}
