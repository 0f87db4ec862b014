//! Tracks what one client has read of each note, line by line, so that `replace` overwrites nothing unseen.
//!
//! Lines are stored as hashes. Unlike a footprint (`text/footprint.rs`) or a commit check (`vault/write/commit_check.rs`),
//! which describe one finished change, this has a state for every line of a note, and carries it through later edits.
//! In a note with very many lines, a block of lines takes the place of a line, which bounds the memory.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};
use xxhash_rust::xxh3::xxh3_64;

use super::per_note::PerNote;
use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::lines::{self, Line};
use crate::vault::NotePath;

/// How many bytes of its start identify a line that a reply has truncated.
const LINE_PREFIX_BYTES: usize = 24;
/// The value of [`LineState::seen`] for a line that the client knows in full.
const WHOLE_LINE: u32 = u32::MAX;
/// A note with more lines than this is tracked in blocks of lines.
const MAX_TRACKED_LINES: usize = 200_000;
/// The most lines in such a block.
const BLOCK_LINES: usize = 64;
/// After this long a diff gets coarser. That is safe, since it can only mark more lines as changed.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// How much of a line was shown.
enum Extent {
    Whole,
    Part,
}

/// What the client knows of one line of a note.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct LineState {
    hash: u64,
    /// How many bytes of the line, from its start, the client has seen or written.
    seen: u32,
    /// Whether someone else has written this line, or removed the lines after it, since the client's read.
    changed: bool,
}

/// The lines of one note that a hook's process has shown the client.
pub struct HookRead {
    /// The note's path.
    pub path: String,
    /// The hash of each of the note's lines.
    pub line_hashes: Vec<u64>,
    /// The index of each line that was shown, and how many of its bytes.
    pub shown: Vec<(usize, u32)>,
}

/// What one client has read of each note.
#[derive(Default)]
pub struct Reads {
    notes: PerNote<Vec<LineState>>,
}

impl Reads {
    /// Creates a record that is stored in `folder`, so that several processes can share it.
    pub(super) fn in_folder(folder: PathBuf) -> Self {
        Self { notes: PerNote::in_folder(folder) }
    }

    /// Records that the client was shown the bytes `range` of `text`, the note's current text.
    pub fn record_range(&self, path: &NotePath, text: &str, range: &Range<usize>) {
        self.update(path, |stored| {
            let mut states = current_states(stored, text);
            for (line, state) in tracked_lines(text).zip(&mut states) {
                if line.end <= range.start || line.start >= range.end {
                    continue;
                }
                // Only a prefix of each line is tracked, so a range that starts beyond that prefix adds one byte at
                // most, which marks the line as partly read.
                let continues_seen_prefix = range.start <= line.start + state.seen as usize;
                let shown_bytes = (range.end - line.start).min(line.text.len());
                if !continues_seen_prefix {
                    state.seen = state.seen.max(1);
                } else if shown_bytes < line.text.len() {
                    state.seen = state.seen.max(shown_bytes as u32);
                } else {
                    state.seen = WHOLE_LINE;
                    state.changed = false;
                }
            }
            // `carry_over` gives a note that someone emptied a placeholder line marked as changed. This read clears it.
            states.truncate(tracked_lines(text).count());
            Some(states)
        });
    }

    /// Records that the client was shown an extract of the note's `text` in `reply`. A line counts as read if the reply
    /// has all of it, and as partly read if the reply has its start.
    pub fn record_extract(&self, path: &NotePath, text: &str, reply: &str) {
        let reply_lines: HashSet<_> = reply.lines().map(str::trim).collect();
        let reply_prefixes: HashSet<_> = reply_lines.iter().map(|line| line_prefix(line)).collect();
        self.record_lines(path.as_str(), text, |_, line| {
            if reply_lines.contains(line) {
                Some(Extent::Whole)
            } else if reply_prefixes.contains(line_prefix(line)) {
                Some(Extent::Part)
            } else {
                None
            }
        });
    }

    /// Records that the client was shown `passages` of the note's `text`, each given with the number of its first line.
    /// A passage may start or end within a line, which then counts as partly read.
    pub fn record_passages(&self, path: &str, text: &str, passages: &[(usize, String)]) {
        let mut shown_by_number = HashMap::new();
        for (first_number, passage) in passages {
            shown_by_number.extend((*first_number..).zip(passage.split('\n')));
        }
        self.record_lines(path, text, |number, line| {
            let shown = shown_by_number.get(&number)?;
            Some(if shown.trim() == line { Extent::Whole } else { Extent::Part })
        });
    }

    /// Records how much of each non-blank line of `text` was shown. `shown_extent` gets the line's number, counted from
    /// 1, and its trimmed text, and returns `None` for a line that was not shown.
    fn record_lines(&self, path: &str, text: &str, shown_extent: impl Fn(usize, &str) -> Option<Extent>) {
        self.notes.update(path, |stored| {
            let mut states = current_states(stored, text);
            let mut numbers = 1..;
            for (block, state) in tracked_lines(text).zip(&mut states) {
                for (line, number) in lines::of(&text[block.start..block.end]).zip(&mut numbers) {
                    let trimmed = line.text.trim();
                    if trimmed.is_empty() {
                        continue;
                    }
                    match shown_extent(number, trimmed) {
                        Some(Extent::Whole) if line.text.len() == block.text.len() => state.seen = WHOLE_LINE,
                        // It is not known how much was shown, so one byte marks the line as partly read.
                        Some(_) => state.seen = state.seen.max(1),
                        None => {}
                    }
                }
            }
            Some(states)
        });
    }

    /// Removes and returns the reads that this hook process has recorded, to pass them to the client's server.
    pub fn take_hook_reads(&self) -> Vec<HookRead> {
        let mut reads = Vec::new();
        for (path, lines) in self.notes.take_in_memory() {
            let shown =
                lines.iter().map(|line| line.seen).enumerate().filter(|(_, seen)| *seen > 0).collect();
            reads.push(HookRead { path, line_hashes: lines.iter().map(|line| line.hash).collect(), shown });
        }
        reads
    }

    /// Merges in what a hook has shown the client of one note. That read must be newer than all that is recorded here.
    pub fn record_hook_read(&self, read: HookRead) {
        let HookRead { path, line_hashes, shown } = read;
        self.notes.update(&path, |stored| {
            let unread =
                line_hashes.into_iter().map(|hash| LineState { hash, seen: 0, changed: false }).collect();
            // The hook saw a newer text, so the stored states are first carried over to that text's lines.
            let mut states = match stored {
                Some(stored) => carry_over(stored, unread, ChangeAuthor::SomeoneElse),
                None => unread,
            };
            for (index, seen) in shown {
                if let Some(state) = states.get_mut(index) {
                    state.seen = state.seen.max(seen);
                    state.changed = false;
                }
            }
            Some(states)
        });
    }

    /// Whether the client has been shown any part of the note at `path`.
    pub fn has_read(&self, path: &NotePath) -> bool {
        self.notes.get(path.as_str()).is_some()
    }

    /// Records that the client changed the note's text from `old` to `new`. The lines that it wrote count as read, and
    /// no others. Does nothing if the client has never read the note.
    pub fn record_write(&self, path: &NotePath, old: &str, new: &str) {
        self.update(path, |stored| {
            let before_write = carry_over(stored?, unread_lines(old), ChangeAuthor::SomeoneElse);
            Some(carry_over(before_write, unread_lines(new), ChangeAuthor::Client))
        });
    }

    /// Moves the reads of the note at `from` to the path `to`. If `to` is `None`, the note was deleted and they are
    /// dropped.
    pub fn record_move(&self, from: &NotePath, to: Option<&NotePath>) {
        let states = self.notes.take(from.as_str());
        if let Some(to) = to {
            self.update(to, |_| states);
        }
    }

    /// Refuses to replace `range` of the note's `text` if that range has changed since the client read it, or if the
    /// client has read only part of it. A range that the client has not read at all may be replaced, unless it is the
    /// whole body. A client that has never read the note may replace anything.
    pub fn check_replace(&self, path: &NotePath, text: &str, range: &Range<usize>) -> Result<()> {
        let Some(states) = self.refresh(path, text) else { return Ok(()) };
        let RangeKnowledge { mut first_changed, first_unread, has_read_some } =
            knowledge_of_range(&states, text, range);
        let is_whole_body = range.end == text.len() && range.start <= Frontmatter::parse(text).body_start;
        // A removal is marked on the line above it, so a removal at the start of the body is marked just outside
        // `range`.
        let lines_above = tracked_lines(text).zip(&states).take_while(|(line, _)| line.end <= range.start);
        if is_whole_body
            && let Some((line, state)) = lines_above.last()
            && state.changed
        {
            first_changed.get_or_insert(line.start);
        }
        let cause = if let Some(offset) = first_changed {
            let number = lines::number_at(text, offset);
            format!("Not replaced: {path} has changed near line {number} since you read it.")
        } else if let Some(offset) = first_unread
            && (is_whole_body || has_read_some)
        {
            let number = lines::number_at(text, offset);
            format!("Not replaced: you have read only part of this text; line {number} of {path} is unread.")
        } else {
            return Ok(());
        };
        Err(Error::refused(cause, Hint::ReadBeforeReplacing))
    }

    /// Carries the note's stored line states over to its current `text`, stores them and returns them. `None` if the
    /// client has never read the note.
    fn refresh(&self, path: &NotePath, text: &str) -> Option<Vec<LineState>> {
        let mut refreshed = None;
        self.update(path, |stored| {
            refreshed = Some(carry_over(stored?, unread_lines(text), ChangeAuthor::SomeoneElse));
            refreshed.clone()
        });
        refreshed
    }

    /// Replaces the line states of the note at `path` with the result of `change`. In both the argument and the result
    /// of `change`, `None` stands for a note that the client has never read.
    fn update(&self, path: &NotePath, change: impl FnOnce(Option<Vec<LineState>>) -> Option<Vec<LineState>>) {
        self.notes.update(path.as_str(), change);
    }
}

/// Who changed a note's text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ChangeAuthor {
    Client,
    SomeoneElse,
}

/// What the client knows of a range of a note. A line is given by its offset.
#[derive(Default)]
struct RangeKnowledge {
    /// The first line that someone else has changed since the client's read.
    first_changed: Option<usize>,
    /// The first non-blank line that the client has not seen in full.
    first_unread: Option<usize>,
    /// Whether the client has seen any part of a non-blank line.
    has_read_some: bool,
}

/// Summarizes the `states` of those lines of `text` that overlap the bytes `range`.
fn knowledge_of_range(states: &[LineState], text: &str, range: &Range<usize>) -> RangeKnowledge {
    let mut knowledge = RangeKnowledge::default();
    for (line, state) in tracked_lines(text).zip(states) {
        if line.end <= range.start || line.start >= range.end {
            continue;
        }
        if state.changed {
            knowledge.first_changed.get_or_insert(line.start);
        }
        if !line.text.trim().is_empty() {
            knowledge.has_read_some |= state.seen > 0;
            if (state.seen as usize) < line.text.len() {
                knowledge.first_unread.get_or_insert(line.start);
            }
        }
    }
    knowledge
}

/// The start of `line`, by which it is recognized in a reply that has truncated it.
fn line_prefix(line: &str) -> &str {
    &line[..line.floor_char_boundary(LINE_PREFIX_BYTES)]
}

/// The lines of `text`, or blocks of them if there are too many. A section should be readable by itself, so a line that
/// may be a heading is a block of its own.
fn tracked_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let has_too_many = text.len() > MAX_TRACKED_LINES && lines::of(text).nth(MAX_TRACKED_LINES).is_some();
    let lines_per_block = if has_too_many { BLOCK_LINES } else { 1 };
    let may_be_heading = |line: &Line| {
        let is_underline = |rest: &str| rest.starts_with('=') || rest.starts_with("--");
        line.text.starts_with('#') || is_underline(line.text) || is_underline(&text[line.end..])
    };
    let mut lines = lines::of(text).peekable();
    std::iter::from_fn(move || {
        let first = lines.next()?;
        let mut last = first;
        for _ in 1..lines_per_block {
            let Some(next) = lines.next_if(|next| !may_be_heading(&first) && !may_be_heading(next)) else {
                break;
            };
            last = next;
        }
        Some(Line {
            text: &text[first.start..last.start + last.text.len()],
            start: first.start,
            end: last.end,
        })
    })
}

/// A state for each line of `text`, with none of them seen.
fn unread_lines(text: &str) -> Vec<LineState> {
    tracked_lines(text)
        .map(|line| LineState { hash: xxh3_64(line.text.as_bytes()), seen: 0, changed: false })
        .collect()
}

/// The states of the lines of a note's current `text`: the `stored` states carried over, or all unread if there are
/// none.
fn current_states(stored: Option<Vec<LineState>>, text: &str) -> Vec<LineState> {
    match stored {
        Some(stored) => carry_over(stored, unread_lines(text), ChangeAuthor::SomeoneElse),
        None => unread_lines(text),
    }
}

/// Carries the line states `old` over to `new`, the lines of the text after an edit by `author`, which start out
/// unread. The two are diffed by their hashes, and equal lines keep their state. If someone else made the edit, the
/// lines that they wrote are marked as changed, and so is the line above any that they removed.
fn carry_over(old: Vec<LineState>, mut new: Vec<LineState>, author: ChangeAuthor) -> Vec<LineState> {
    let old_hashes: Vec<_> = old.iter().map(|line| line.hash).collect();
    let new_hashes: Vec<_> = new.iter().map(|line| line.hash).collect();
    if old_hashes == new_hashes {
        return old;
    }
    if new.is_empty() && author == ChangeAuthor::SomeoneElse {
        // An emptied note has no line to carry the mark, so it gets a placeholder.
        return vec![LineState { hash: 0, seen: 0, changed: true }];
    }
    let deadline = Instant::now() + DIFF_TIMEOUT;
    let mut lines_above_removals = Vec::new();
    for op in
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_hashes, &new_hashes, Some(deadline))
    {
        let (tag, old_range, new_range) = op.as_tag_tuple();
        match (tag, author) {
            (DiffTag::Equal, _) => new[new_range].copy_from_slice(&old[old_range]),
            (DiffTag::Delete, ChangeAuthor::SomeoneElse) => {
                lines_above_removals.push(new_range.start.saturating_sub(1))
            }
            (_, ChangeAuthor::SomeoneElse) => {
                for line in &mut new[new_range] {
                    line.changed = true;
                }
            }
            (_, ChangeAuthor::Client) => mark_written_by_client(&mut new[new_range], &old[old_range]),
        }
    }
    for index in lines_above_removals {
        if let Some(line) = new.get_mut(index) {
            line.changed = true;
        }
    }
    new
}

/// Sets the states of the lines that the client has `written` in place of the `replaced` ones. They count as read,
/// unless a replaced line was not seen in full: patching a line does not show the client the rest of that line.
fn mark_written_by_client(written: &mut [LineState], replaced: &[LineState]) {
    let empty_line_hash = xxh3_64(b"");
    let replaced_text = replaced.iter().filter(|line| line.hash != empty_line_hash);
    // It is not known where the seen part of a line now ends, so one byte marks the line as partly read.
    let seen = match replaced_text.map(|line| line.seen).min() {
        None | Some(WHOLE_LINE) => WHOLE_LINE,
        Some(least_seen) => least_seen.min(1),
    };
    let replaced_changed_text = replaced.iter().any(|line| line.changed);
    for line in written {
        line.seen = seen;
        line.changed = replaced_changed_text;
    }
}
