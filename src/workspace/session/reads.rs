//! What one client has read of each note, line by line, so that `replace` overwrites nothing unseen.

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
use crate::text::lines;
use crate::vault::NotePath;

/// So much of its start tells a line that a reply has cut from the others.
const TELLING_BYTES: usize = 24;

/// How much of a line was shown.
enum Extent {
    Whole,
    Part,
}

/// One line of a note as the client last could have known it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Line {
    hash: u64,
    /// How many bytes, from its start, the client has seen or written.
    seen: u32,
    /// Someone else wrote this line, or removed what followed it, since.
    changed: bool,
}

/// What another process has shown the client of one note. It is a stored format.
#[derive(Serialize, Deserialize)]
pub struct HookRead {
    path: String,
    lines: Vec<Line>,
}

/// One client's reads.
#[derive(Default)]
pub struct Reads {
    notes: PerNote<Vec<Line>>,
}

impl Reads {
    pub(super) fn in_folder(folder: PathBuf) -> Self {
        Self { notes: PerNote::in_folder(folder) }
    }

    /// The client was shown `range` of `text`.
    pub fn saw(&self, path: &NotePath, text: &str, range: &Range<usize>) {
        self.update(path, |known| {
            let mut known = known.map_or_else(|| unread(text), |known| follow(known, text, Author::Other));
            for (line, state) in lines::of(text)
                .zip(&mut known)
                .filter(|(line, _)| line.end > range.start && line.start < range.end)
            {
                if range.start <= line.start + state.seen as usize {
                    let reach = (range.end - line.start).min(line.text.len());
                    state.seen = state.seen.max(reach as u32);
                    state.changed &= reach < line.text.len();
                }
            }
            known.truncate(lines::of(text).count());
            Some(known)
        });
    }

    /// The client was shown an extract of `text`, in `reply`. A line counts as read if the reply has it whole, and as
    /// partly read if the reply has its start.
    pub fn saw_extract(&self, path: &NotePath, text: &str, reply: &str) {
        fn start_of(line: &str) -> &str {
            &line[..line.floor_char_boundary(TELLING_BYTES)]
        }
        let whole: HashSet<_> = reply.lines().map(str::trim).collect();
        let starts: HashSet<_> = whole.iter().map(|line| start_of(line)).collect();
        self.saw_lines(path, text, |_, line| match line {
            _ if whole.contains(line) => Some(Extent::Whole),
            _ => starts.contains(start_of(line)).then_some(Extent::Part),
        });
    }

    /// The client was shown these `passages` of `text`, each with the number of its first line. They may start and end
    /// within a line.
    pub fn saw_passages(&self, path: &NotePath, text: &str, passages: &[(usize, String)]) {
        let shown: HashMap<_, _> =
            passages.iter().flat_map(|(first, passage)| (*first..).zip(passage.split('\n'))).collect();
        self.saw_lines(path, text, |number, line| {
            shown.get(&number).map(|own| if own.trim() == line { Extent::Whole } else { Extent::Part })
        });
    }

    /// `extent` gets each line that is not blank, by its number and its trimmed text.
    fn saw_lines(&self, path: &NotePath, text: &str, extent: impl Fn(usize, &str) -> Option<Extent>) {
        self.update(path, |known| {
            let mut known = known.map_or_else(|| unread(text), |known| follow(known, text, Author::Other));
            let numbered = (1..).zip(lines::of(text)).zip(&mut known);
            for ((number, line), state) in numbered.filter(|((_, line), _)| !line.text.trim().is_empty()) {
                match extent(number, line.text.trim()) {
                    Some(Extent::Whole) => state.seen = u32::MAX,
                    Some(Extent::Part) => state.seen = state.seen.max(1),
                    None => {}
                }
            }
            Some(known)
        });
    }

    /// Gives up what this process has shown, for the one that serves the client.
    pub fn take_showings(&self) -> Vec<HookRead> {
        self.notes.take_unstored().into_iter().map(|(path, lines)| HookRead { path, lines }).collect()
    }

    /// The client was given `showing`, later than all else that is known here.
    pub fn was_shown(&self, HookRead { path, lines: shown }: HookRead) {
        self.notes.update(&path, |known| {
            let Some(known) = known else { return Some(shown) };
            let blank = shown.iter().map(|line| Line { seen: 0, changed: false, ..*line }).collect();
            let mut known = follow_lines(known, blank, Author::Other);
            for (state, shown) in known.iter_mut().zip(&shown).filter(|(_, shown)| shown.seen > 0) {
                (state.seen, state.changed) = (state.seen.max(shown.seen), false);
            }
            Some(known)
        });
    }

    /// Whether the client has been shown any of the note.
    pub fn has_read(&self, path: &NotePath) -> bool {
        self.notes.get(path.as_str()).is_some()
    }

    /// The client changed `old` to `new`. That teaches it its own lines, and no others.
    pub fn wrote(&self, path: &NotePath, old: &str, new: &str) {
        self.update(path, |known| Some(follow(follow(known?, old, Author::Other), new, Author::Client)));
    }

    /// The note has a new name, or with `None` is gone.
    pub fn moved(&self, from: &NotePath, to: Option<&NotePath>) {
        let known = self.notes.take(from.as_str());
        if let Some(to) = to {
            self.update(to, |_| known);
        }
    }

    /// Refuses to replace `range` of `text` if the client knows that text only in part, or as it used to be.
    pub fn check_replace(&self, path: &NotePath, text: &str, range: &Range<usize>) -> Result<()> {
        let mut known = None;
        self.update(path, |stored| {
            known = stored.map(|stored| follow(stored, text, Author::Other));
            known.clone()
        });
        let Some(known) = known else { return Ok(()) };
        let is_whole_body = range.end == text.len() && range.start <= Frontmatter::of(text).body_start;
        let (mut first_changed, mut first_unread, mut has_read_some) = (None, None, false);
        for (number, (line, state)) in (1..).zip(lines::of(text).zip(&known)) {
            if line.end <= range.start || line.start >= range.end {
                continue;
            }
            if state.changed {
                first_changed.get_or_insert(number);
            }
            if !line.text.trim().is_empty() {
                has_read_some |= state.seen > 0;
                if (state.seen as usize) < line.text.len() {
                    first_unread.get_or_insert(number);
                }
            }
        }
        // A removal is marked on the line before it, which for the body's first line is the frontmatter's last.
        let above = lines::number_at(text, range.start).saturating_sub(2);
        if is_whole_body && known.get(above).is_some_and(|state| state.changed) {
            first_changed.get_or_insert(above + 1);
        }
        let cause = match (first_changed, first_unread) {
            (Some(number), _) => {
                format!("Not replaced: {path} has changed near line {number} since you read it.")
            }
            (None, Some(number)) if is_whole_body || has_read_some => {
                format!(
                    "Not replaced: you have read only part of this text; line {number} of {path} is unread."
                )
            }
            _ => return Ok(()),
        };
        Err(Error::refused(cause, Hint::ReadBeforeReplacing))
    }

    fn update(&self, path: &NotePath, change: impl FnOnce(Option<Vec<Line>>) -> Option<Vec<Line>>) {
        self.notes.update(path.as_str(), change);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Author {
    Client,
    Other,
}

fn unread(text: &str) -> Vec<Line> {
    lines::of(text)
        .map(|line| Line { hash: xxh3_64(line.text.as_bytes()), seen: 0, changed: false })
        .collect()
}

/// What is known of the lines of `text`, which `author` made from the lines in `known`.
fn follow(known: Vec<Line>, text: &str, author: Author) -> Vec<Line> {
    follow_lines(known, unread(text), author)
}

/// The same for a text of which only the unread lines are at hand.
fn follow_lines(known: Vec<Line>, mut now: Vec<Line>, author: Author) -> Vec<Line> {
    let hashes = |lines: &[Line]| lines.iter().map(|line| line.hash).collect::<Vec<_>>();
    let (old, new) = (hashes(&known), hashes(&now));
    if old == new {
        return known;
    }
    // After this the diff gets coarser. That is safe, since it can only mark more lines as changed.
    let limit = Instant::now() + Duration::from_millis(500);
    let mut removed_at = Vec::new();
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(limit)) {
        let (tag, before, after) = step.as_tag_tuple();
        match (tag, author) {
            (DiffTag::Equal, _) => now[after].copy_from_slice(&known[before]),
            (DiffTag::Delete, Author::Other) => removed_at.push(after.start.saturating_sub(1)),
            (_, Author::Other) => {
                for line in &mut now[after] {
                    line.changed = true;
                }
            }
            // A patch to a line does not show the client the rest of that line.
            (_, Author::Client) => {
                let changed = known[before.clone()].iter().any(|line| line.changed);
                let is_unseen = known[before].iter().any(|line| line.seen == 0 && line.hash != xxh3_64(b""));
                for line in &mut now[after] {
                    line.seen = if is_unseen { 0 } else { u32::MAX };
                    line.changed = changed;
                }
            }
        }
    }
    if now.is_empty() && author == Author::Other {
        // An emptied note has no line to carry the mark.
        return vec![Line { hash: 0, seen: 0, changed: true }];
    }
    for index in removed_at {
        if let Some(line) = now.get_mut(index) {
            line.changed = true;
        }
    }
    now
}
