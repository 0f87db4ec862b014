//! Reads the lessons and decisions in the notes of a project, and caches them by the notes' stamps.

use std::collections::{HashMap, HashSet};
use std::slice;

use super::conventions::{self, Selection, SourceKind};
use super::entries::{SourceText, parse_files};
use super::memory::{FileEntries, Location, Memory, MemoryEntry, sort_newest_first};
use crate::error::Result;
use crate::logging::LogError;
use crate::markdown::parse::status_words::retiring_words;
use crate::vault::{NotePath, Project, Section, derived, file_name, folder_of, holds_lessons};
use crate::workspace::View;

/// Only an unmarked note with one of these words, or with a retiring one, can be a memory or retire one. Others are not
/// parsed.
const KEYWORDS: [&str; 7] = ["decision", "adr", "# status", "supersede", "supercede", "lesson", "feedback"];
/// The most notes that are read while a prompt waits, apart from the lessons notes. Unmarked ones are read last.
const MAX_NOTES: usize = 1000;
/// A longer note is not a record of one decision, and would delay every prompt.
const MAX_SINGLE_ENTRY_BYTES: usize = 200_000;

/// `project`, if there is one, and then `_meta`, whose memories hold in every project.
pub fn with_meta(view: &View, project: Option<&Project>) -> Vec<Project> {
    let meta = view.meta_project().filter(|meta| Some(meta) != project);
    project.cloned().into_iter().chain(meta).collect()
}

/// The memories of `projects`, with the retired ones: those of the lessons notes, newest first, and then the others.
/// Unreadable notes are skipped.
pub(super) fn memories_in(view: &View, projects: &[Project], selection: Selection) -> Result<Vec<Memory>> {
    let notes = project_notes(view, projects)?;
    let mut memories = Vec::new();
    for (path, _) in notes.iter().filter(|(path, _)| holds_lessons(path.as_str())) {
        memories.extend(lessons_in_note(view, path));
    }
    sort_newest_first(&mut memories);

    let others = other_notes(notes, selection);
    if others.is_empty() {
        return Ok(memories);
    }
    let paths: Vec<_> = others.iter().map(|(path, _)| path.clone()).collect();
    let folders: Vec<_> = projects.iter().map(|project| &project.folder).collect();
    let files = view.cached(("other notes", selection, folders), derived::version_of(&paths), || {
        let mut files = parse_notes(view, &others);
        files.retain(|file| !file.entries.is_empty());
        Some(files)
    });
    let by_name: HashMap<_, _> = paths.iter().map(|path| (path.as_str(), path)).collect();
    for file in files.unwrap_or_default() {
        if let Some(path) = by_name.get(file.path.as_str()) {
            memories.extend(file.into_memories(Location::Note((*path).clone())));
        }
    }
    Ok(memories)
}

/// The paths of the notes of `project` that are retired, by their own status or because another of them supersedes them.
pub fn retired_in(view: &View, project: &Project) -> Result<HashSet<String>> {
    let notes = other_notes(project_notes(view, slice::from_ref(project))?, Selection::All);
    Ok(parse_notes(view, &notes).into_iter().filter(|file| file.is_retired).map(|file| file.path).collect())
}

/// The lessons in the lessons note at `path`, with the retired ones.
pub(super) fn lessons_in_note(view: &View, path: &NotePath) -> Vec<Memory> {
    cached_lessons(view, path, "lessons", |_| true)
}

/// The current rules in the lessons note at `path`, newest first. They are cached apart from the other lessons, since
/// they are read before every command.
pub fn rules_in(view: &View, path: &NotePath) -> Vec<Memory> {
    let mut rules = cached_lessons(view, path, "rules", MemoryEntry::is_current_rule);
    sort_newest_first(&mut rules);
    rules
}

/// The rules that would be in force if `text` were a project's lessons note.
pub fn rules_in_text(text: &str) -> Vec<MemoryEntry> {
    let source = SourceText { path: String::new(), kind: SourceKind::LessonLog, text: text.to_owned() };
    parse_files([source])
        .into_iter()
        .flat_map(|file| file.entries)
        .filter(MemoryEntry::is_current_rule)
        .collect()
}

/// The lessons of the note at `path` that `is_wanted`, which are cached under `name`.
fn cached_lessons(
    view: &View,
    path: &NotePath,
    name: &str,
    is_wanted: fn(&MemoryEntry) -> bool,
) -> Vec<Memory> {
    let version = derived::version_of(slice::from_ref(path));
    let parsed = view.cached((name, path.as_str()), version, || {
        let mut file = parse_files(read_note(view, path, SourceKind::LessonLog)).pop()?;
        file.entries.retain(is_wanted);
        Some(file)
    });
    parsed.map(|file| file.into_memories(Location::Note(path.clone())).collect()).unwrap_or_default()
}

/// The searchable notes of `projects`, sorted and without duplicates, each with what its path says that it holds.
fn project_notes(view: &View, projects: &[Project]) -> Result<Vec<(NotePath, SourceKind)>> {
    let mut notes = Vec::new();
    for project in projects {
        // The listing omits a lessons note that is a symbolic link, so that note is added by name.
        let lessons_note = view.section(project, Section::Lessons).ok().filter(NotePath::is_file);
        for path in view.notes_on_disk(&project.folder)?.into_iter().chain(lessons_note) {
            let kind = kind_of_note(project.relative_path(path.as_str()).unwrap_or(path.as_str()));
            notes.push((path, kind));
        }
    }
    notes.sort_by(|(a, _), (b, _)| a.as_str().cmp(b.as_str()));
    notes.dedup_by(|(a, _), (b, _)| a.as_str() == b.as_str());
    Ok(notes)
}

/// What the note at `path` in its project holds. A vault has no code, so any folder with a word like `decisions` in its
/// name counts.
fn kind_of_note(path: &str) -> SourceKind {
    let folder = file_name(folder_of(path)).to_lowercase();
    let is_among_decisions =
        folder.split(['-', '_', ' ']).any(|word| ["adr", "adrs", "decision", "decisions"].contains(&word));
    match conventions::kind_of_file(path) {
        Some(kind) => kind,
        None if is_among_decisions && !conventions::is_guide(path) => SourceKind::DecisionFile,
        None => SourceKind::Unmarked,
    }
}

/// At most [`MAX_NOTES`] of the `notes` that are in `selection`, and are no section of their project.
fn other_notes(mut notes: Vec<(NotePath, SourceKind)>, selection: Selection) -> Vec<(NotePath, SourceKind)> {
    notes.retain(|(path, kind)| {
        selection.includes(*kind) && Section::from_file_name(file_name(path.as_str())).is_none()
    });
    notes.sort_by_key(|(_, kind)| *kind == SourceKind::Unmarked);
    notes.truncate(MAX_NOTES);
    notes
}

fn parse_notes(view: &View, notes: &[(NotePath, SourceKind)]) -> Vec<FileEntries> {
    parse_files(notes.iter().filter_map(|(path, kind)| read_note(view, path, *kind)))
}

/// Reads the note at `path`. `None` if it is missing, unreadable or too long, or is unmarked and has no keyword.
fn read_note(view: &View, path: &NotePath, kind: SourceKind) -> Option<SourceText> {
    let note = view.read(path).ok_or_log("a note was not searched for lessons and decisions")??;
    if !kind.is_log() && note.bytes.len() > MAX_SINGLE_ENTRY_BYTES {
        return None;
    }
    let text = note.text().into_owned();
    if kind == SourceKind::Unmarked {
        let lower_case = text.to_ascii_lowercase();
        KEYWORDS.into_iter().chain(retiring_words()).find(|keyword| lower_case.contains(keyword))?;
    }
    Some(SourceText { path: path.to_string(), kind, text })
}
