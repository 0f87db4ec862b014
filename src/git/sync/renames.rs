//! Checks whether the renames that a merge would follow really were renames.
//!
//! Git guesses renames from similarity. Two notes made from one template are similar, so an edit to a note that the
//! other machine deleted could be applied to the other note.

use std::collections::{HashMap, HashSet};

use super::export::FileDifference;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::message::{self, Subject};
use crate::git::{Attribution, CommitId, Repo};
use crate::text::lines;

/// A note that was renamed more often than this between two syncs counts as uncertain.
const MAX_RENAMES: usize = 20;
/// How many of a note's longest lines are searched for in other notes.
const LINES_TRIED: usize = 3;
/// The length to which a line is cut before `git grep` searches for it.
const MAX_PATTERN_BYTES: usize = 500;

/// A function that returns the offset at which a note's properties end and its body starts.
pub type BodyStart = fn(&str) -> usize;

impl Repo {
    /// The files that are unsafe to merge: one of the commits `ours` and `theirs` edited the file, and the other
    /// deleted it, replaced it with another note, or renamed it in a way that cannot be confirmed.
    pub fn uncertain_renames(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Vec<String>> {
        let Ok(base) = self.git().args(["merge-base", ours, theirs]).line(deadline).map(CommitId::new) else {
            deadline.check()?;
            return Ok(Vec::new());
        };
        let our_changes = self.differences(Some(&base), Some(ours), deadline)?;
        let their_changes = self.differences(Some(&base), Some(theirs), deadline)?;
        let mut uncertain = Vec::new();
        // Each side is checked in turn, for the files that it changed and that the opposite side edited.
        for (tip, changes, opposite_changes) in
            [(ours, &our_changes, &their_changes), (theirs, &their_changes, &our_changes)]
        {
            let edited_opposite: HashSet<_> =
                opposite_changes.iter().filter(|file| !file.deleted).map(|file| &file.path).collect();
            let contested = changes.iter().filter(|file| edited_opposite.contains(&file.path));
            let (deleted, present): (Vec<_>, Vec<_>) = contested.partition(|file| file.deleted);
            uncertain.extend(self.replaced_files(&present, &base, tip, deadline)?);
            uncertain.extend(self.untraceable_files(&deleted, &base, tip, body_start, deadline)?);
        }
        Ok(uncertain)
    }

    /// The paths of those `files` that hold a different note at `tip` than at `base`, because the original was deleted
    /// or moved away in between.
    fn replaced_files(
        &self,
        files: &[&FileDifference],
        base: &str,
        tip: &str,
        deadline: &Deadline,
    ) -> Result<Vec<String>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let vacated = self.vacated_paths(base, tip, deadline)?;
        Ok(files.iter().map(|file| file.path.clone()).filter(|path| vacated.contains(path)).collect())
    }

    /// The paths of those `files` whose fate is uncertain. Each of `files` exists at `base` and is gone at `tip`. A
    /// file is safe only if it was certainly renamed, and git does not guess a different new path for it.
    fn untraceable_files(
        &self,
        files: &[&FileDifference],
        base: &str,
        tip: &str,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Vec<String>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let git_guesses = self.detected_renames(base, tip, deadline)?;
        let mut untraceable = Vec::new();
        for file in files {
            let is_traced = match self.follow_certain_renames(&file.path, base, tip, body_start, deadline)? {
                Some(new_path) => git_guesses.get(&file.path).is_none_or(|guess| *guess == new_path),
                None => false,
            };
            if !is_traced {
                untraceable.push(file.path.clone());
            }
        }
        Ok(untraceable)
    }

    /// The paths whose notes were deleted or moved away between `base` and `tip`, and were neither restored nor moved
    /// back. A file at such a path now is a different note.
    fn vacated_paths(&self, base: &str, tip: &str, deadline: &Deadline) -> Result<HashSet<String>> {
        let log = |args: &[&str]| self.log_command().args(args).args([tip, "--not", base]).text(deadline);
        let deleted = log(&["--format=", "--name-only", "--diff-filter=D"])?;
        let mut vacated: HashSet<_> =
            deleted.split('\0').map(str::trim).filter(|path| !path.is_empty()).map(str::to_owned).collect();
        if vacated.is_empty() {
            return Ok(vacated);
        }
        let messages = log(&["--reverse", "--format=%B"])?;
        let mut earlier_moves = HashSet::new();
        for line in messages.split(['\0', '\n']) {
            if let Some(path) = message::restored_path(line) {
                vacated.remove(path);
            }
            let changes = Attribution::parse_trailers(line, &self.prefix);
            for (from, to) in changes.iter().flat_map(Attribution::moves).chain(message::stated_move(line)) {
                let is_move_back = earlier_moves.contains(&(to.to_owned(), from.to_owned()));
                if is_move_back {
                    vacated.remove(to);
                }
                earlier_moves.insert((from.to_owned(), to.to_owned()));
            }
        }
        Ok(vacated)
    }

    /// The path at `tip` of the file that `base` has at `path`. `None` if the file was deleted in between, or if one of
    /// its renames cannot be confirmed.
    fn follow_certain_renames(
        &self,
        path: &str,
        base: &str,
        tip: &str,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let mut path = path.to_owned();
        let mut since = base.to_owned();
        for _ in 0..MAX_RENAMES {
            if self.blob_id(tip, &path, deadline).is_some() {
                return Ok(Some(path));
            }
            let git =
                self.log_command().args(["--reverse", "--diff-filter=D", "--no-patch", "--format=%H%n%B"]);
            let deletions = git.args([tip, "--not", &since]).paths(&[&path]).text(deadline)?;
            let first_deletion = deletions.split('\0').next().unwrap_or_default();
            let Some((commit, message)) = first_deletion.split_once('\n') else { break };
            let Some(new_path) = self.certain_rename_target(&path, commit, message, body_start, deadline)?
            else {
                break;
            };
            path = new_path;
            since = commit.to_owned();
        }
        Ok(None)
    }

    /// The path to which `commit` renamed `path`, given that `commit` removed `path`. The rename must be certain:
    /// either the commit's `message` records the move, or git detects a rename that the file's text confirms.
    fn certain_rename_target(
        &self,
        path: &str,
        commit: &str,
        message: &str,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        if let Some(to) = message.lines().find_map(|line| message::moved_to(line, path)) {
            return Ok(Some(to.to_owned()));
        }
        let changes = Attribution::parse_trailers(message, &self.prefix);
        if let Some((_, to)) = changes.iter().flat_map(Attribution::moves).find(|(from, _)| *from == path) {
            return Ok(Some(to.to_owned()));
        }
        let parent = format!("{commit}^");
        let Some(to) = self.detected_renames(&parent, commit, deadline)?.remove(path) else {
            return Ok(None);
        };
        // The message records a deletion or a new note, so git's guess is wrong.
        if Subject::Delete(path).is_in(message) || Subject::Create(&to).is_in(message) {
            return Ok(None);
        }
        let read_text = |commit: &str, path: &str| {
            self.git().args(["cat-file", "blob", &format!("{commit}:{path}")]).text(deadline)
        };
        let old_text = read_text(&parent, path)?;
        let new_text = read_text(commit, &to)?;
        let is_confirmed = self.is_same_note(&old_text, &new_text, &parent, body_start, deadline);
        deadline.check()?;
        Ok(if is_confirmed { Some(to) } else { None })
    }

    /// Whether `new_text` is certainly the note that had `old_text` in `old_commit`. The new text must keep nine in ten
    /// of the old lines, including a body line that no other file in that commit has. If the texts are identical, two
    /// such unique lines among the properties are enough too.
    fn is_same_note(
        &self,
        old_text: &str,
        new_text: &str,
        old_commit: &str,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> bool {
        let (properties, body) = old_text.split_at(body_start(old_text));
        let new_lines: HashSet<_> = lines::of(new_text).map(|line| line.text.trim()).collect();
        let old_lines: Vec<_> =
            lines::of(old_text).map(|line| line.text.trim()).filter(|line| !line.is_empty()).collect();
        let lost_lines = old_lines.iter().filter(|line| !new_lines.contains(*line)).count();
        // Two different notes can share a unique line, such as an attendee or a rolled-over task, so most of the other
        // lines must match too.
        if 10 * lost_lines > old_lines.len() {
            return false;
        }
        let is_unique = |line: &str| self.is_in_exactly_one_file(line, old_commit, deadline);
        if distinctive_lines(body, &new_lines).into_iter().any(is_unique) {
            return true;
        }
        // A single unique property may be a template's `type`, so properties count only if several are unique.
        old_text == new_text
            && distinctive_lines(properties, &new_lines).into_iter().filter(|line| is_unique(line)).count()
                > 1
    }

    /// Whether exactly one file in `commit` contains `text`. False if git cannot be run.
    fn is_in_exactly_one_file(&self, text: &str, commit: &str, deadline: &Deadline) -> bool {
        let grep = self.git().args(["grep", "-z", "-l", "-F", "-e", text, commit]);
        let Ok(output) = grep.run(deadline) else { return false };
        // Each matching file's name ends in NUL.
        output.stdout.iter().filter(|byte| **byte == 0).count() == 1
    }

    /// The renames that git guesses from similarity between the commits `old` and `new`, as a map from old to new path.
    fn detected_renames(&self, old: &str, new: &str, deadline: &Deadline) -> Result<HashMap<String, String>> {
        let flags = ["diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new];
        let listing = self.git().args(flags).text(deadline)?;
        // Each row is a status, an old path and a new path.
        let fields: Vec<_> = listing.split('\0').collect();
        Ok(fields.chunks_exact(3).map(|row| (row[1].to_owned(), row[2].to_owned())).collect())
    }
}

/// The few longest lines of `text` that are also in `kept_lines`, cut to a length that can be searched for. Headings
/// and labels are skipped, since a template gives those to many notes.
fn distinctive_lines<'a>(text: &'a str, kept_lines: &HashSet<&str>) -> Vec<&'a str> {
    let is_prose = |line: &str| {
        let is_heading = line.starts_with('#');
        let is_label = line.trim_end_matches('*').ends_with(':');
        line.contains(char::is_alphabetic) && !is_heading && !is_label
    };
    let mut candidates: Vec<_> = lines::of(text)
        .map(|line| line.text.trim())
        .filter(|line| is_prose(line) && kept_lines.contains(line) && !line.contains('\0'))
        .collect();
    candidates.sort_by_key(|line| std::cmp::Reverse(line.len()));
    candidates.truncate(LINES_TRIED);
    candidates.into_iter().map(|line| &line[..line.floor_char_boundary(MAX_PATTERN_BYTES)]).collect()
}
