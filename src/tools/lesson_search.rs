//! Finds whole lessons, ordered by how well they match and how often they have been needed.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Call;
use super::excerpts::{Room, ShownHit, ShownPassage};
use super::search::Results;
use crate::error::Result;
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::lessons::{self, Lesson};
use crate::markdown::metadata::Metadata;
use crate::markdown::outline::Outline;
use crate::search::scan::Pattern;
use crate::search::{Filter, texts};
use crate::text::lines;
use crate::trackers::Standing;
use crate::vault::catalog::{Entry, Snapshot};
use crate::vault::{self, holds_lessons};

/// A lesson that matches less than this, next to the best match, is not offered on reputation alone.
const WEAKEST_MATCH: f32 = 0.3;
const MAX_LESSON_CHARS: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RankBy {
    Bm25,
    Reinforcements,
    Confidence,
    Hybrid,
}

pub struct LessonQuery<'a> {
    pub words: Option<&'a str>,
    /// Takes the place of matching by words.
    pub pattern: Option<Pattern>,
    pub filter: &'a Filter,
    pub rank_by: RankBy,
    pub limit: usize,
    /// The argument that `limit` came from.
    pub limit_name: &'a str,
}

struct Candidate<'a> {
    note: Entry<'a>,
    lesson: Lesson,
    project: Option<String>,
    standing: Standing,
}

impl Candidate<'_> {
    fn text(&self) -> &str {
        &self.note.text()[self.lesson.range.clone()]
    }
}

/// What the trackers call the project whose lessons are at `path`.
pub fn tracker_names(call: &Call, path: &str) -> Vec<String> {
    call.vault()
        .map(|vault| vault.tracker_names(&vault.project_at(vault::folder_of(path))))
        .unwrap_or_default()
}

pub fn find(call: &Call, snapshot: &Snapshot, query: &LessonQuery, mut room: Room) -> Result<Results> {
    let notes = snapshot
        .notes()
        .filter(|note| holds_lessons(note.path()) && query.filter.allows_apart_from_tags(*note));
    let all: Vec<_> = notes.flat_map(|note| candidates(call, note, query.filter)).collect();
    call.deadline.check()?;
    let texts: Vec<_> = all.iter().map(Candidate::text).collect();
    let matches = match (&query.pattern, query.words) {
        (Some(pattern), _) => texts.iter().map(|text| f32::from(pattern.is_in(text))).collect(),
        (None, Some(words)) => {
            let literal = Pattern::literal(words, false)?;
            let by_words = texts::relevance(words, &texts).into_iter().zip(&texts);
            by_words
                .map(|(score, text)| if literal.is_in(text) { score.max(WEAKEST_MATCH) } else { score })
                .collect()
        }
        (None, None) => vec![1.0; all.len()],
    };
    let key = |(candidate, matched): &(&Candidate, f32)| {
        let Standing { reinforcements, confidence } = candidate.standing;
        let first = match query.rank_by {
            RankBy::Bm25 => f64::from(*matched),
            RankBy::Reinforcements => reinforcements as f64,
            RankBy::Confidence => confidence,
            RankBy::Hybrid => 0.7 * f64::from(*matched) + 0.3 * confidence,
        };
        (first, *matched, candidate.lesson.date())
    };
    let mut found: Vec<_> =
        all.iter().zip(matches).filter(|(_, matched)| *matched >= WEAKEST_MATCH).collect();
    found.sort_by(|a, b| {
        let (a, b) = (key(a), key(b));
        b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)).then(b.2.cmp(&a.2))
    });
    let mut hits = Vec::new();
    for (candidate, _) in found.iter().take(query.limit) {
        let hit = show(candidate);
        if !room.take(&hit.to_string()) && !hits.is_empty() {
            break;
        }
        candidate.project.iter().for_each(|project| {
            call.workspace.trackers.lessons.reinforce(project, &candidate.lesson.heading)
        });
        hits.push(hit);
    }
    let label = format!(
        "by {}",
        ["match", "reinforcements", "confidence", "match and confidence"][query.rank_by as usize]
    );
    let next = match found.len() {
        0 => "No lesson has these words; vault_search covers all notes.".to_owned(),
        _ if hits.len() < query.limit => "raise max_lines or narrow the query".to_owned(),
        _ => format!("raise {}", query.limit_name),
    };
    Ok(Results { label, total: found.len(), hits, noun: "lesson", next })
}

fn candidates<'a>(call: &Call, note: Entry<'a>, filter: &Filter) -> Vec<Candidate<'a>> {
    let (text, names) = (note.text(), tracker_names(call, note.path()));
    let standings = call.workspace.trackers.lessons.standings(&names);
    let frontmatter = Frontmatter::of(text);
    let tags_of = |text: &str| {
        let frontmatter = Frontmatter::of(text);
        Metadata::of(text, &frontmatter, &Outline::of(text, &frontmatter)).tags
    };
    // A lesson has its own tags and its note's properties, but not the tags of the lesson beside it.
    let is_tagged = |lesson: &Lesson| {
        filter.tags.is_empty()
            || filter.has_tags(
                &[tags_of(&text[lesson.range.clone()]), tags_of(&text[..frontmatter.body_start])].concat(),
            )
    };
    let candidate = |lesson: Lesson| Candidate {
        note,
        project: names.first().cloned(),
        standing: standings.get(&lesson.heading).copied().unwrap_or_default(),
        lesson,
    };
    lessons::of(text, &Outline::of(text, &frontmatter)).into_iter().filter(is_tagged).map(candidate).collect()
}

fn show(candidate: &Candidate) -> ShownHit {
    let whole = lines::with_ending(candidate.text().trim_start_matches([' ', '#']), "\n");
    let mut text = lines::shorten(&whole, MAX_LESSON_CHARS);
    if text != whole {
        text += &format!(
            "\n[truncated: {} more characters; read it with vault_query's `heading`]",
            whole.chars().count() - MAX_LESSON_CHARS
        );
    }
    let Standing { reinforcements, confidence } = candidate.standing;
    let remark =
        (reinforcements > 0).then(|| format!("reinforced {reinforcements}×, confidence {confidence:.2}"));
    let line = lines::number_at(candidate.note.text(), candidate.lesson.range.start);
    ShownHit {
        more_matches: 0,
        path: candidate.note.path().to_owned(),
        remark,
        passages: vec![ShownPassage { line, heading: None, text }],
    }
}
