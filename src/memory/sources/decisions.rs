//! Finds the decisions among a project's notes: ADRs, the entries of a log, and notes that are one lesson.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::memory::{Memory, MemoryEntry, MemoryKind, NoteEntries};
use crate::logging::LogError;
use crate::markdown::document::Document;
use crate::markdown::document::note_status::is_adr;
use crate::markdown::parse::outline::{Heading, Syntax};
use crate::markdown::parse::status_words::{labelled_value, retiring_word, retiring_words};
use crate::markdown::visible_lines;
use crate::text::lines;
use crate::vault::catalog::{NOT_IN_FORCE, SuccessionClaims, Successions};
use crate::vault::{NotePath, Project, Section, derived, file_name, folder_of, stem};
use crate::workspace::View;

/// Every note in a decisions folder is a decision, except for those whose names end in one of these words.
const NON_DECISION_SUFFIXES: [&str; 3] = ["readme", "index", "template"];
/// The `type` values of a note that is one lesson. Claude Code's own memories use `feedback`.
const LESSON_TYPES: [&str; 2] = ["lesson", "feedback"];
/// Outside decision folders and logs, only a note with one of these can be a decision or retire one. Other notes are
/// not parsed, unless they may be retired themselves.
const KEYWORDS: [&str; 7] = ["decision", "adr", "# status", "supersede", "supercede", "lesson", "feedback"];
/// The most notes that are read while a prompt waits. Decision folders and logs are read first.
const MAX_NOTES: usize = 1000;
/// A longer note is not a record of one decision, and would delay every prompt.
const MAX_NOTE_BYTES: usize = 200_000;

/// A note that may hold decisions, or may be retired.
struct ParsedNote<'a> {
    path: &'a NotePath,
    text: String,
    document: Document,
    is_adr: bool,
}

/// The decisions and single-lesson notes among `notes`, which are those of `projects`. A decision log gives one memory
/// for each entry.
pub fn decisions_among(view: &View, projects: &[Project], notes: &[NotePath]) -> Vec<Memory> {
    let candidates = likely_decisions(notes);
    let folders: Vec<_> = projects.iter().map(|project| &project.folder).collect();
    let version = derived::version_of(&candidates);
    let parsed = view.cached(("decisions", folders), version, || Some(parse_entries(view, &candidates)));
    let by_name: HashMap<_, _> = candidates.iter().map(|path| (path.as_str(), path)).collect();
    let mut memories = Vec::new();
    for note in parsed.unwrap_or_default() {
        if let Some(path) = by_name.get(note.path.as_str()) {
            memories.extend(note.into_memories(path));
        }
    }
    memories
}

/// The entries of each of `notes` that has any.
fn parse_entries(view: &View, notes: &[NotePath]) -> Vec<NoteEntries> {
    let parsed_notes: Vec<_> = notes.iter().filter_map(|path| parse_if_relevant(view, path)).collect();
    let retired = retired_paths(&parsed_notes);
    let mut entries_by_note = Vec::new();
    for note in &parsed_notes {
        let mut entries =
            if is_decision_log(note.path) { note.log_entries() } else { Vec::from_iter(note.as_one_entry()) };
        for entry in &mut entries {
            entry.is_retired |= retired.contains(note.path.as_str());
        }
        if !entries.is_empty() {
            entries_by_note.push(NoteEntries::new(note.path, &note.text, entries));
        }
    }
    entries_by_note
}

/// The paths of those `notes` that are retired, by their own status or because another of the `notes` supersedes them.
pub fn retired_among(view: &View, notes: &[NotePath]) -> HashSet<String> {
    let candidates = likely_decisions(notes);
    let parsed_notes: Vec<_> = candidates.iter().filter_map(|path| parse_if_relevant(view, path)).collect();
    retired_paths(&parsed_notes).into_iter().map(str::to_owned).collect()
}

/// The paths of the `parsed` notes that have a retired status, or a successor among the `parsed` notes.
fn retired_paths<'a>(parsed: &[ParsedNote<'a>]) -> HashSet<&'a str> {
    let claims = parsed
        .iter()
        .map(|note| SuccessionClaims::from_metadata(note.path.as_str(), &note.document.metadata))
        .collect();
    let paths_and_ids = parsed.iter().map(|note| (note.path.as_str(), note.document.metadata.id.as_str()));
    let successions = Successions::from_claims(claims, paths_and_ids);
    let is_retired = |note: &&ParsedNote| {
        note.document.metadata.note_status.is_retired() || successions.has_successor(note.path.as_str())
    };
    parsed.iter().filter(is_retired).map(|note| note.path.as_str()).collect()
}

/// Those `notes` that may hold decisions, which a project's section notes do not. There are at most [`MAX_NOTES`],
/// starting with those in decision folders and the decision logs.
fn likely_decisions(notes: &[NotePath]) -> Vec<NotePath> {
    let mut candidates: Vec<_> =
        notes.iter().filter(|path| Section::from_file_name(file_name(path.as_str())).is_none()).collect();
    candidates.sort_by_cached_key(|path| !is_in_decisions_folder(path) && !is_decision_log(path));
    candidates.into_iter().take(MAX_NOTES).cloned().collect()
}

/// Reads and parses the note at `path`. `None` if it is unreadable or too long, or if neither its path nor a keyword
/// suggests a decision, a lesson or a retirement.
fn parse_if_relevant<'a>(view: &View, path: &'a NotePath) -> Option<ParsedNote<'a>> {
    let note = view.read(path).ok_or_log("a note was not searched for decisions")??;
    if note.bytes.len() > MAX_NOTE_BYTES {
        return None;
    }
    let text = note.text();
    let lower_case = text.to_ascii_lowercase();
    let has_keyword =
        KEYWORDS.into_iter().chain(retiring_words()).any(|keyword| lower_case.contains(keyword));
    if !is_in_decisions_folder(path) && !is_decision_log(path) && !has_keyword {
        return None;
    }
    let syntax = Syntax::parse(&text);
    let is_adr = is_adr(&syntax.frontmatter, &syntax.outline);
    Some(ParsedNote {
        path,
        document: Document::without_links_or_passages(&text, syntax),
        text: text.into_owned(),
        is_adr,
    })
}

/// Whether the name of the note's folder contains a word such as `adr` or `decisions`.
fn is_in_decisions_folder(path: &NotePath) -> bool {
    let folder = file_name(folder_of(path.as_str())).to_lowercase();
    folder.split(['-', '_', ' ']).any(|word| ["adr", "adrs", "decision", "decisions"].contains(&word))
}

/// Whether the note has the name of a log of many decisions, such as `20-decisions.md`.
fn is_decision_log(path: &NotePath) -> bool {
    let name = stem(path.as_str()).to_lowercase();
    ["decisions", "decision-log", "decision log"]
        .contains(&name.trim_start_matches(|c: char| !c.is_alphabetic()))
}

impl ParsedNote<'_> {
    /// The whole note as one memory, or `None` if it is neither a decision nor a single-lesson note.
    fn as_one_entry(&self) -> Option<MemoryEntry> {
        let kind = self.memory_kind()?;
        let title_heading = self.document.headings.first().filter(|heading| heading.level == 1);
        let (title, body_start) = match title_heading {
            Some(heading) => (heading.plain.as_str(), heading.body.start),
            None => {
                let title = self.frontmatter_value("description").unwrap_or(stem(self.path.as_str()));
                (title, self.document.body_start)
            }
        };
        let body = body_start..self.text.len();
        let excerpt = self.decision_section().unwrap_or(body.clone());
        Some(self.entry(kind, title, body, excerpt))
    }

    /// Classifies the note as a single lesson or a decision. `None` if it is neither, or is named like a README, an
    /// index or a template.
    fn memory_kind(&self) -> Option<MemoryKind> {
        let name = stem(self.path.as_str()).to_lowercase();
        if NON_DECISION_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            return None;
        }
        let metadata = &self.document.metadata;
        let mut note_types = metadata.kinds.iter().map(String::as_str).chain(self.frontmatter_value("type"));
        if note_types.any(|note_type| LESSON_TYPES.contains(&note_type)) {
            return Some(MemoryKind::LessonNote);
        }
        if !self.is_adr && !is_in_decisions_folder(self.path) {
            return None;
        }
        let pending_status =
            metadata.statuses.iter().find(|status| NOT_IN_FORCE.contains(&status.as_str())).cloned();
        Some(MemoryKind::Decision { pending_status })
    }

    /// The value on the frontmatter line for `key`, at any depth, or `None` if it has no letter or digit. The lines are
    /// read as text, since Claude Code nests some of a memory's properties and omits quotes that YAML needs.
    fn frontmatter_value(&self, key: &str) -> Option<&str> {
        let frontmatter = &self.text[..self.document.body_start];
        let value = lines::of(frontmatter).find_map(|line| labelled_value(line.text, key))?;
        let unquoted = value.trim_matches(['"', '\'']);
        if unquoted.contains(char::is_alphanumeric) { Some(unquoted) } else { None }
    }

    /// Whether `range` of the note gives a status such as "superseded", in a line labelled `Status` or in the line
    /// after a `Status` heading.
    fn has_retired_status(&self, range: Range<usize>) -> bool {
        let visible = visible_lines(&self.text[range]);
        let is_status_heading = |line: &str| {
            line.starts_with('#') && line.trim_matches(['#', ' ', ':']).eq_ignore_ascii_case("status")
        };
        let after_heading = visible.windows(2).filter(|pair| is_status_heading(pair[0])).map(|pair| pair[1]);
        let mut statuses =
            visible.iter().filter_map(|line| labelled_value(line, "Status")).chain(after_heading);
        statuses.any(|status| retiring_word(status).is_some())
    }

    /// The range of the first non-empty section with a heading such as "Decision", if there is one.
    fn decision_section(&self) -> Option<Range<usize>> {
        let is_decision_heading = |heading: &&Heading| {
            let name = heading.plain.trim_end_matches(':').to_lowercase();
            ["decision", "decisions", "decision outcome"].contains(&name.as_str())
                && self.text[heading.body.clone()].contains(char::is_alphanumeric)
        };
        Some(self.document.headings.iter().find(is_decision_heading)?.body.clone())
    }

    /// One decision for each second-level heading of a decision log, or for each third-level heading if it has none. An
    /// entry is retired by its status line, or by a heading like `~~Title~~` or `Title (superseded)`.
    fn log_entries(&self) -> Vec<MemoryEntry> {
        let headings = &self.document.headings;
        let level = if headings.iter().any(|heading| heading.level == 2) { 2 } else { 3 };
        let mut entries = Vec::new();
        for heading in headings.iter().filter(|heading| heading.level == level) {
            let kind = MemoryKind::Decision { pending_status: None };
            let mut entry = self.entry(kind, &heading.plain, heading.body.clone(), heading.body.clone());
            let is_struck_through = heading.text.starts_with("~~");
            let has_retired_suffix =
                heading.text.rsplit_once('(').is_some_and(|(_, suffix)| retiring_word(suffix).is_some());
            entry.is_retired |= is_struck_through || has_retired_suffix;
            entries.push(entry);
        }
        entries
    }

    /// Builds an entry from this note. `body` is the range that is compared with cues, and `excerpt` the range that is
    /// shown.
    fn entry(&self, kind: MemoryKind, title: &str, body: Range<usize>, excerpt: Range<usize>) -> MemoryEntry {
        // The status lines in a single ADR's body are ignored, since they may belong to options that it rejected.
        let is_single_adr = self.is_adr && !is_decision_log(self.path);
        MemoryEntry {
            kind,
            title: title.to_owned(),
            content_hash: xxh3_64(self.text[body.clone()].as_bytes()),
            range: body.clone(),
            excerpt,
            is_retired: !is_single_adr && self.has_retired_status(body),
        }
    }
}
