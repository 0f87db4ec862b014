//! Detects that the content of a deleted or emptied file has moved into a private file.
//!
//! Git sees a move only within one commit, and not at all before it is committed, so the text is compared too.
//!
//! The line hashes here differ from those of `text/footprint.rs`, `vault/write/commit_check.rs` and
//! `workspace/session/reads.rs`, which follow one note's lines through its edits. These measure how much text two
//! different files share, so they ignore order, indentation and repeats, weigh lines by length, and are never stored.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::rules::PrivateRules;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::platform::files;
use crate::text::{fold_name, lines};
use crate::vault::{Note, file_name, is_note_name};

/// Compares files with the private files, which are read on first use.
pub struct MovedTextDetector<'a> {
    rules: &'a PrivateRules,
    deadline: &'a Deadline,
    index: OnceCell<PrivateFileIndex>,
}

/// The names, lines and sizes of all private files.
#[derive(Default)]
struct PrivateFileIndex {
    /// The folded file names.
    names: HashSet<String>,
    /// For the hash of each line, the numbers of the files that contain the line.
    files_by_line: HashMap<u64, Vec<usize>>,
    files_by_size: HashMap<u64, Vec<PathBuf>>,
}

impl<'a> MovedTextDetector<'a> {
    /// Creates a detector without reading any file.
    pub fn new(rules: &'a PrivateRules, deadline: &'a Deadline) -> Self {
        Self { rules, deadline, index: OnceCell::new() }
    }

    /// Whether the deleted file at `path` lives on as a private file: one private file has at least half of its text
    /// or, for a binary attachment, all of its bytes. For an attachment or a blank note, a private file of the same
    /// name is enough.
    pub fn has_moved_to_private(
        &self,
        path: &str,
        read_last_version: impl FnOnce() -> Result<Option<Note>>,
    ) -> Result<bool> {
        let index = self.index()?;
        let has_private_name = index.names.contains(&fold_name(file_name(path)));
        let is_attachment = !is_note_name(path);
        if has_private_name && is_attachment {
            return Ok(true);
        }
        let Some(last_version) = read_last_version()? else { return Ok(false) };
        if is_attachment && last_version.utf8().is_none() {
            return self.has_private_copy(&last_version);
        }
        let lines = line_lengths(&last_version);
        if lines.is_empty() {
            return Ok(has_private_name);
        }
        let total_bytes: usize = lines.values().sum();
        Ok(2 * index.most_shared_bytes(&lines) >= total_bytes)
    }

    /// Whether the edit from `old` to `stub`, the text that is left, moved at least half of the file's text into one
    /// private file. For a binary `old`, an exact private copy counts too. False if either version is missing.
    pub fn has_left_stub(&self, old: Option<Note>, stub: Option<Note>) -> Result<bool> {
        let (Some(old), Some(stub)) = (old, stub) else { return Ok(false) };
        let Some(removed) = removed_text_if_half(&old, &stub) else { return Ok(false) };
        let is_binary = old.utf8().is_none();
        if is_binary && self.has_private_copy(&old)? {
            return Ok(true);
        }
        Ok(2 * self.index()?.most_shared_bytes(&removed.lines) >= removed.original_bytes)
    }

    /// Whether some private file has exactly the bytes of `file`.
    fn has_private_copy(&self, file: &Note) -> Result<bool> {
        let size = file.bytes.len() as u64;
        let Some(candidates) = self.index()?.files_by_size.get(&size) else { return Ok(false) };
        Ok(candidates.iter().any(|path| fs::read(path).is_ok_and(|bytes| bytes == file.bytes)))
    }

    /// The index of the private files, built on first use.
    fn index(&self) -> Result<&PrivateFileIndex> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let mut index = PrivateFileIndex::default();
        for (file_number, path) in self.rules.private_files().iter().enumerate() {
            self.deadline.check()?;
            index.names.insert(fold_name(file_name(path)));
            let file = self.rules.root.join(path);
            let size = file.metadata().map_or(0, |metadata| metadata.len());
            index.files_by_size.entry(size).or_default().push(file.clone());
            let is_text = is_note_name(path) || !files::is_binary(&file);
            if is_text && let Ok((note, _)) = Note::read_file(&file) {
                for line_hash in line_lengths(&note).into_keys() {
                    index.files_by_line.entry(line_hash).or_default().push(file_number);
                }
            }
        }
        Ok(self.index.get_or_init(|| index))
    }
}

impl PrivateFileIndex {
    /// The most bytes of `lines` that any single private file contains. `lines` maps each line's hash to its length.
    fn most_shared_bytes(&self, lines: &HashMap<u64, usize>) -> usize {
        let mut shared_bytes_by_file = HashMap::<usize, usize>::new();
        for (line_hash, length) in lines {
            for file_number in self.files_by_line.get(line_hash).into_iter().flatten() {
                *shared_bytes_by_file.entry(*file_number).or_default() += length;
            }
        }
        shared_bytes_by_file.into_values().max().unwrap_or(0)
    }
}

/// The text that an edit removed from a file.
pub struct RemovedText {
    /// The length of each removed line, by its hash.
    lines: HashMap<u64, usize>,
    /// The length of all distinct lines before the edit; at least 1.
    original_bytes: usize,
}

/// The lines of `old` that `new` lacks, or `None` if they are less than half of the text of `old`.
pub fn removed_text_if_half(old: &Note, new: &Note) -> Option<RemovedText> {
    // An append removes nothing, so the lines need not be hashed.
    if new.bytes.starts_with(&old.bytes) {
        return None;
    }
    let mut lines = line_lengths(old);
    let original_bytes = lines.values().sum::<usize>().max(1);
    let new_lines = line_lengths(new);
    lines.retain(|line_hash, _| !new_lines.contains_key(line_hash));
    let removed_bytes: usize = lines.values().sum();
    if 2 * removed_bytes >= original_bytes { Some(RemovedText { lines, original_bytes }) } else { None }
}

/// Maps the hash of each distinct, trimmed, non-blank line of `note` to that line's length.
fn line_lengths(note: &Note) -> HashMap<u64, usize> {
    let text = note.text();
    let non_blank = lines::of(&text).map(|line| line.text.trim()).filter(|line| !line.is_empty());
    non_blank.map(|line| (xxh3_64(line.as_bytes()), line.len())).collect()
}
