//! Whether the renames that a merge would follow really were renames.
//!
//! Git guesses them from likeness. Two notes made from one template are alike, so an edit to one that
//! the other machine deleted would land in the other.

use std::collections::{HashMap, HashSet};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::message::{self, Subject};
use crate::git::{Attribution, CommitId, Repo};
use crate::text::lines;

/// A note that was renamed more often than this between two syncs is in doubt.
const MAX_STEPS: usize = 20;
/// So many of a note's longest lines are looked for in other notes.
const LINES_TRIED: usize = 3;

/// Tells where a note's properties end and its body starts.
pub type BodyStart = fn(&str) -> usize;

impl Repo {
    /// The files that one of two commits changed and the other no longer has, unless it is sure where they went.
    pub fn doubtful_renames(
        &self,
        one: &CommitId,
        other: &CommitId,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Vec<String>> {
        let Ok(base) = self.git().args(["merge-base", one, other]).line(deadline).map(CommitId::new) else {
            return deadline.check().map(|()| Vec::new());
        };
        let changes = [
            self.differences(Some(&base), Some(one), deadline)?,
            self.differences(Some(&base), Some(other), deadline)?,
        ];
        let mut doubtful = Vec::new();
        for (side, own, others) in [(one, &changes[0], &changes[1]), (other, &changes[1], &changes[0])] {
            let edited: HashSet<_> =
                others.iter().filter(|file| !file.deleted).map(|file| &file.path).collect();
            let (contested, kept): (Vec<_>, Vec<_>) =
                own.iter().filter(|file| edited.contains(&file.path)).partition(|file| file.deleted);
            if !kept.is_empty() {
                let replaced = self.started_afresh(&base, side, deadline)?;
                doubtful
                    .extend(kept.iter().map(|file| file.path.clone()).filter(|path| replaced.contains(path)));
            }
            if contested.is_empty() {
                continue;
            }
            let guesses = self.guessed_renames(&base, side, deadline)?;
            for file in contested {
                let followed = self.follow(&file.path, &base, side, body_start, deadline)?;
                let is_sure =
                    followed.is_some_and(|to| guesses.get(&file.path).is_none_or(|guess| *guess == to));
                if !is_sure {
                    doubtful.push(file.path.clone());
                }
            }
        }
        Ok(doubtful)
    }

    /// The paths whose notes were moved away or deleted on the way from `base` to `side`, and not brought
    /// back. What has such a name now is another note.
    fn started_afresh(&self, base: &str, side: &str, deadline: &Deadline) -> Result<HashSet<String>> {
        let log =
            |format: &[&str]| self.log_command().args(format).args([side, "--not", base]).text(deadline);
        let deleted = log(&["--format=", "--name-only", "--diff-filter=D"])?;
        let mut paths: HashSet<_> =
            deleted.split('\0').map(str::trim).filter(|path| !path.is_empty()).map(str::to_owned).collect();
        if !paths.is_empty() {
            let mut moves = HashSet::new();
            for line in log(&["--reverse", "--format=%B"])?.split(['\0', '\n']) {
                if let Some(path) = message::restored_path(line) {
                    paths.remove(path);
                }
                let changes = Attribution::read(line, &self.prefix);
                for (from, to) in
                    changes.iter().flat_map(Attribution::moves).chain(message::stated_move(line))
                {
                    if moves.contains(&(to.to_owned(), from.to_owned())) {
                        paths.remove(to);
                    }
                    moves.insert((from.to_owned(), to.to_owned()));
                }
            }
        }
        Ok(paths)
    }

    /// Where `path` is at `side`, if each step there from `base` surely was a rename.
    fn follow(
        &self,
        path: &str,
        base: &str,
        side: &str,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let (mut path, mut since) = (path.to_owned(), base.to_owned());
        for _ in 0..MAX_STEPS {
            if self.blob_id(side, &path, deadline).is_some() {
                return Ok(Some(path));
            }
            let git =
                self.log_command().args(["--reverse", "--diff-filter=D", "--no-patch", "--format=%H%n%B"]);
            let log = git.args([side, "--not", &since]).paths(&[&path]).text(deadline)?;
            let Some((commit, message)) = log.split('\0').next().and_then(|first| first.split_once('\n'))
            else {
                break;
            };
            let Some(next) = self.renamed_to(&path, commit, message, body_start, deadline)? else { break };
            (path, since) = (next, commit.to_owned());
        }
        Ok(None)
    }

    /// The name that `commit`, which deleted `path`, surely gave it.
    fn renamed_to(
        &self,
        path: &str,
        commit: &str,
        message: &str,
        body_start: BodyStart,
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let changes = Attribution::read(message, &self.prefix);
        let named =
            changes.iter().flat_map(Attribution::moves).find(|(from, _)| *from == path).map(|(_, to)| to);
        if let Some(to) = message.lines().find_map(|line| message::moved_to(line, path)).or(named) {
            return Ok(Some(to.to_owned()));
        }
        let parent = format!("{commit}^");
        let Some(to) = self.guessed_renames(&parent, commit, deadline)?.remove(path) else { return Ok(None) };
        if Subject::Delete(path).is_in(message) || Subject::Create(&to).is_in(message) {
            return Ok(None);
        }
        // A rename by hand shows in a line of text that it carried along and that no other note has.
        let text = |commit: &str, path: &str| {
            self.git().args(["cat-file", "blob", &format!("{commit}:{path}")]).text(deadline)
        };
        let (old, new) = (text(&parent, path)?, text(commit, &to)?);
        let is_only_here = |line: &&str| {
            let holders = self.git().args(["grep", "-z", "-l", "-F", "-e", line, &parent]).run(deadline);
            holders.is_ok_and(|holders| holders.stdout.iter().filter(|byte| **byte == 0).count() == 1)
        };
        let (properties, body) = old.split_at(body_start(&old));
        let kept: HashSet<_> = lines::of(&new).map(|line| line.text.trim()).collect();
        // Notes that share an attendee or a rolled-over task differ in the rest.
        let written = || lines::of(&old).map(|line| line.text.trim()).filter(|line| !line.is_empty());
        let is_nearly_whole = 10 * written().filter(|line| !kept.contains(line)).count() <= written().count();
        // One property of its own may be a template's `type`, so of properties it takes several.
        let is_sure = is_nearly_whole
            && (telling_lines(body, &kept).iter().any(is_only_here)
                || (old == new
                    && telling_lines(properties, &kept).iter().filter(|line| is_only_here(line)).count()
                        > 1));
        deadline.check()?;
        Ok(is_sure.then_some(to))
    }

    fn guessed_renames(&self, old: &str, new: &str, deadline: &Deadline) -> Result<HashMap<String, String>> {
        let flags = ["diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new];
        let listing = self.git().args(flags).text(deadline)?;
        let fields: Vec<_> = listing.split('\0').collect();
        Ok(fields.chunks_exact(3).map(|row| (row[1].to_owned(), row[2].to_owned())).collect())
    }
}

/// The longest lines of `text` that are among `kept`, apart from the headings and labels that a template brings.
fn telling_lines<'a>(text: &'a str, kept: &HashSet<&str>) -> Vec<&'a str> {
    let body = lines::of(text).map(|line| line.text.trim());
    let is_text = |line: &&str| {
        line.contains(char::is_alphabetic)
            && !line.starts_with('#')
            && !line.trim_end_matches('*').ends_with(':')
    };
    let mut telling: Vec<_> =
        body.filter(is_text).filter(|line| kept.contains(line) && !line.contains('\0')).collect();
    telling.sort_by_key(|line| std::cmp::Reverse(line.len()));
    telling.into_iter().take(LINES_TRIED).map(|line| &line[..line.floor_char_boundary(500)]).collect()
}
