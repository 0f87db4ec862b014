//! Finds the transcripts of the sessions that ran in given folders.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::file::{Transcript, TranscriptFormat, gemini_project_root};
use super::record::ReaderState;
use crate::clients::{claude, codex, gemini};
use crate::platform::files;

/// Claude Code cuts the name of a project's folder to this length, and adds a hash.
const MAX_CLAUDE_NAME_BYTES: usize = 200;
/// Codex has folders for the year, the month and the day.
const CODEX_FOLDER_LEVELS: usize = 3;

/// The transcripts that were written within `max_age`, of sessions that started in or below one of `roots`. Claude Code's
/// folder names are ambiguous, so a few may be of other sessions.
pub fn find_transcripts(roots: &[PathBuf], max_age: Duration) -> Vec<Transcript> {
    let is_below_root = |folder: &str| {
        let folder = files::canonical_as_far_as_exists(Path::new(folder));
        roots.iter().any(|root| folder.starts_with(root))
    };
    let mut paths = Vec::new();
    for project in files::children(&claude::profile().folder.join("projects")) {
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        if roots.iter().any(|root| may_be_claude_folder_below(&name, root)) {
            paths.extend(files::children(&project));
        }
    }
    for project in files::children(&gemini::profile().folder.join("tmp")) {
        if gemini_project_root(&project).is_some_and(|folder| is_below_root(&folder)) {
            add_files(&project.join("chats"), 1, &mut paths);
        }
    }
    for name in ["sessions", "archived_sessions"] {
        add_files(&codex::profile().folder.join(name), CODEX_FOLDER_LEVELS, &mut paths);
    }
    paths.sort();

    let mut transcripts = Vec::new();
    for transcript in paths.iter().filter_map(|path| Transcript::at(path)) {
        if files::age(&transcript.path) > max_age {
            continue;
        }
        // Codex keeps the sessions of all folders together.
        if transcript.format != TranscriptFormat::Codex
            || start_folder(&transcript).is_some_and(|folder| is_below_root(&folder))
        {
            transcripts.extend(transcript.of_subagents());
            transcripts.push(transcript);
        }
    }
    transcripts
}

/// Whether `name` may be that of Claude Code's folder for the sessions in `root`, or in a folder below it.
fn may_be_claude_folder_below(name: &str, root: &Path) -> bool {
    let root_name = claude::project_folder_name(root);
    // The name is ASCII, so it can be cut anywhere.
    let known_part = &root_name[..root_name.len().min(MAX_CLAUDE_NAME_BYTES)];
    let Some((start, rest)) = name.split_at_checked(known_part.len()) else { return false };
    // Windows gives a drive's letter in either case.
    start.eq_ignore_ascii_case(known_part) && (rest.is_empty() || rest.starts_with('-'))
}

/// Adds to `paths` the files in `folder`, and in its subfolders down to `levels` below it.
fn add_files(folder: &Path, levels: usize, paths: &mut Vec<PathBuf>) {
    for child in files::children(folder) {
        if !child.is_dir() {
            paths.push(child);
        } else if levels > 0 {
            add_files(&child, levels - 1, paths);
        }
    }
}

/// The working folder that the first line of `transcript` gives.
fn start_folder(transcript: &Transcript) -> Option<String> {
    let mut reader = transcript.open(0, ReaderState::default()).ok()?;
    reader.next_records().ok()?;
    Some(reader.state.folder).filter(|folder| !folder.is_empty())
}
