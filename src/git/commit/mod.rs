//! Makes one commit of given paths, or of the whole vault.
//!
//! Start with [`Repo::commit_paths`] and [`Repo::commit_vault`] in this file. They drop the paths that git cannot take
//! (`excluded.rs`), stage new files and run `git commit`. Without hooks or signing, `staging.rs` and `plumbing.rs` make
//! the commit faster. `case_rename.rs` commits a change of case alone, `identity.rs` supplies a missing author,
//! `hooks.rs` inspects the owner's hooks, and `index.rs` compares the index with HEAD.

mod case_rename;
pub mod excluded;
mod hooks;
mod identity;
mod index;
mod plumbing;
mod staging;

use std::fs;
use std::io::Read;
use std::path::Path;

use super::attribution::{Action, Attribution, ChangeIds};
use super::command::git_error;
use super::message::TRAILER;
use super::{CommitId, CommitLock, ExclusionReason, FileStatus, IgnoredPaths, Repo};
use crate::deadline::Deadline;
use crate::deadline::supervisor::Output;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::platform::files;
use crate::text::lines;

/// The name prefix of our temporary files that briefly lie among the notes. They are never committed.
pub const TEMP_FILE_PREFIX: &str = ".hive-staged-";

/// The file from which git reads the message, which can be too long for a command line.
const MESSAGE_FILE: &str = "hive-commit.message";
/// How many of the latest commits are searched for a change's trailer before it is committed again.
const COMMITS_SEARCHED: usize = 20;
/// The length to which a commit's message is shortened, before its trailers are added.
const MAX_MESSAGE_LENGTH: usize = 8000;
/// The length to which the list of conflicted paths is shortened in an error.
const MAX_CONFLICT_LIST_LENGTH: usize = 2000;

/// How a commit is made.
pub struct CommitOptions<'a> {
    /// The commit's message, without the trailers.
    pub message: &'a str,
    /// The changes to record in the commit's trailers, oldest first.
    pub attributions: &'a [Attribution],
    /// Skip the pre-commit and commit-msg hooks.
    pub no_verify: bool,
    /// The commit lock, which records our children.
    pub commit_lock: &'a CommitLock,
    /// The call's deadline.
    pub deadline: &'a Deadline,
    /// An index to commit in place of the repository's own.
    pub index: Option<&'a Path>,
}

impl CommitOptions<'_> {
    /// The full commit message: the caller's text, sanitized and shortened, followed by our trailers.
    fn message_with_trailers(&self) -> String {
        // `git log` would print control characters unescaped.
        let is_unprintable = |c: char| c.is_control() && c != '\n' && c != '\t';
        let message = lines::shorten(&self.message.replace(is_unprintable, " "), MAX_MESSAGE_LENGTH);
        format!(
            "{}\n\n{}{TRAILER}\n",
            Attribution::escape(&message),
            Attribution::trailers(self.attributions)
        )
    }
}

/// What goes into a commit.
#[derive(Clone, Copy)]
enum CommitContent<'a> {
    /// These paths as they are on disk. An empty list commits whatever is staged.
    Paths(&'a [&'a str]),
    /// No files: an empty commit.
    MessageOnly,
}

/// The result of committing some paths.
#[derive(Debug, Default)]
pub struct CommitOutcome {
    /// HEAD after the commit. It holds every path that was not excluded.
    pub commit: Option<CommitId>,
    /// The paths that git will never take, each with the reason.
    pub excluded: Vec<(String, ExclusionReason)>,
}

impl Repo {
    /// Commits `paths` as they are on disk, and nothing else that is staged.
    pub fn commit_paths(&self, paths: &[String], options: &CommitOptions) -> Result<CommitOutcome> {
        self.check_ready()?;
        let case_renamed = self.case_renamed_paths(paths);
        let (case_renamed, ordinary): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| case_renamed.contains(path));
        let git_spellings: Vec<_> = ordinary.iter().map(|path| self.git_spelling(path)).collect();
        let mut outcome = self.commit_git_paths(&git_spellings, &case_renamed, options)?;
        // Excluded paths are reported in the caller's spelling, which can differ from git's in case.
        for (path, _) in &mut outcome.excluded {
            if let Some(index) = git_spellings.iter().position(|spelling| spelling == path) {
                path.clone_from(ordinary[index]);
            }
        }
        Ok(outcome)
    }

    /// Commits `paths`, which are spelt as git spells them, together with `case_renamed`: the old and new names of
    /// files whose names changed only in case. Paths that are ignored or in a nested repository are reported as
    /// excluded.
    fn commit_git_paths(
        &self,
        paths: &[String],
        case_renamed: &[&String],
        options: &CommitOptions,
    ) -> Result<CommitOutcome> {
        let deadline = options.deadline;
        if case_renamed.is_empty() && self.try_commit_without_status(paths, options)? {
            return Ok(CommitOutcome { commit: self.head(deadline), excluded: Vec::new() });
        }

        let (nested, paths): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.is_in_nested_repository(path));
        let status = self.status(&paths, deadline)?;
        refuse_conflicts(&status)?;

        let ignored = IgnoredPaths::from_status(&status);
        let mut excluded = Vec::new();
        for path in nested {
            excluded.push((path.clone(), ExclusionReason::InAnotherRepository));
        }
        for path in paths.into_iter().filter(|path| ignored.covers(path)) {
            excluded.push((path.clone(), ExclusionReason::Ignored));
        }
        let is_excluded = |path: &str| excluded.iter().any(|(excluded_path, _)| excluded_path == path);
        let attributions = &drop_excluded_notes(options.attributions, is_excluded);

        self.add_and_commit(&status, &ignored, case_renamed, &CommitOptions { attributions, ..*options })?;
        Ok(CommitOutcome { commit: self.head(deadline), excluded })
    }

    /// The fast path for edits to tracked files, which skips `git status`. Returns whether it made a commit. After
    /// `false` the caller must take the slow path.
    fn try_commit_without_status(&self, paths: &[String], options: &CommitOptions) -> Result<bool> {
        if !self.are_edits_to_tracked_files(paths) {
            return Ok(false);
        }
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let output = self.run_commit(CommitContent::Paths(&paths), options)?;
        if output.succeeded() {
            Ok(true)
        } else if had_nothing_to_commit(&output) || output.stderr.contains("pathspec") {
            Ok(false)
        } else {
            Err(git_error(&output))
        }
    }

    /// Stages the new files in `status`, and commits the new and changed files that are not `ignored`, together with
    /// the `case_renamed` files. If HEAD already has all of that text, only the missing trailers are committed.
    fn add_and_commit(
        &self,
        status: &[(String, FileStatus)],
        ignored: &IgnoredPaths,
        case_renamed: &[&String],
        options: &CommitOptions,
    ) -> Result<()> {
        let CommitOptions { commit_lock, deadline, .. } = *options;
        let to_add = paths_with_status(status, &[FileStatus::Untracked, FileStatus::AddedThenDeleted]);
        if !to_add.is_empty() {
            self.git().args(self.add_args()).paths_via_stdin(&to_add).under(commit_lock).bytes(deadline)?;
        }
        let mut changed = paths_with_status(status, &[FileStatus::Untracked, FileStatus::Changed]);
        changed.retain(|path| !ignored.covers(path));
        if !case_renamed.is_empty() {
            return self.commit_case_rename(case_renamed, &changed, options);
        }
        // A new note that a hook refuses must not stay staged, where the owner's next commit would include it.
        let unstage_new_files = |error: &Error| {
            if error.kind == ErrorKind::Failed {
                let _ =
                    self.unstage(&paths_with_status(status, &[FileStatus::Untracked]), commit_lock, deadline);
            }
        };
        if !changed.is_empty() && self.commit_if_changed(&changed, options).inspect_err(unstage_new_files)? {
            return Ok(());
        }
        // There was nothing to commit: HEAD has these notes already, and only the index is stale. See `realign_index`.
        self.unstage(&changed, commit_lock, deadline)?;
        self.commit_missing_attributions(options)
    }

    /// Makes an empty commit with the trailers of `options.attributions`, except the trailers that a recent commit
    /// already has. Does nothing if no trailer is left.
    ///
    /// This is needed because a change that is applied while git reads the note ends up in a commit without its
    /// trailer.
    pub fn commit_missing_attributions(&self, options: &CommitOptions) -> Result<()> {
        if options.attributions.is_empty() {
            return Ok(());
        }
        let recorded: ChangeIds =
            self.latest_attributions(COMMITS_SEARCHED, options.deadline)?.iter().collect();
        let mut attributions = options.attributions.to_vec();
        attributions.retain(|change| !recorded.contains(change));
        if attributions.is_empty() {
            return Ok(());
        }
        let output = self.run_commit(
            CommitContent::MessageOnly,
            &CommitOptions { attributions: &attributions, ..*options },
        )?;
        if output.succeeded() { Ok(()) } else { Err(git_error(&output)) }
    }

    /// Commits every change in the vault's `status`, except the `excluded` paths. Returns the new commit and the paths
    /// that it changed, or `None` if there was nothing to commit.
    pub fn commit_vault(
        &self,
        status: &[(String, FileStatus)],
        excluded: &[&str],
        options: &CommitOptions,
    ) -> Result<Option<(CommitId, Vec<String>)>> {
        let CommitOptions { commit_lock, deadline, .. } = *options;
        refuse_conflicts(status)?;
        self.check_ready()?;

        let temporary_files =
            status.iter().map(|(path, _)| path.as_str()).filter(|path| path.contains(TEMP_FILE_PREFIX));
        let mut skipped = self.repositories_to_skip(status, deadline)?;
        skipped.extend(excluded);
        skipped.extend(temporary_files);
        let mut changed = paths_with_status(status, &[FileStatus::Untracked, FileStatus::Changed]);
        changed.retain(|path| !skipped.contains(path));
        if changed.is_empty() {
            return Ok(None);
        }
        self.git().args(self.add_args()).all_paths_except(&skipped).under(commit_lock).bytes(deadline)?;

        let ignored = IgnoredPaths::from_status(status);
        let is_excluded = |path: &str| {
            ignored.covers(path) || excluded.contains(&path) || self.is_in_nested_repository(path)
        };
        let attributions = &drop_excluded_notes(options.attributions, is_excluded);
        let options = &CommitOptions { attributions, ..*options };
        let is_committed = if self.prefix.is_empty() {
            // The vault is the whole repository, so everything that is staged is committed.
            self.commit_if_changed(&[], options)?
        } else {
            // The vault is a subfolder, so only its paths are committed. `git commit --only` takes files from disk, so
            // ignored paths are dropped: a file that was just untracked and ignored would be added again.
            let paths: Vec<_> = changed
                .iter()
                .map(|path| path.trim_end_matches('/'))
                .filter(|path| !ignored.covers(path))
                .collect();
            !paths.is_empty() && self.commit_if_changed(&paths, options)?
        };
        match self.head(deadline) {
            Some(head) if is_committed => Ok(Some((head, changed.into_iter().map(str::to_owned).collect()))),
            _ => Ok(None),
        }
    }

    /// Stages the file at `path`, which git would otherwise ignore.
    pub fn add_despite_ignore_rules(
        &self,
        path: &str,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<()> {
        self.git()
            .args(self.add_args())
            .args(["--force"])
            .paths(&[path])
            .under(commit_lock)
            .bytes(deadline)
            .map(drop)
    }

    /// The arguments of `git add --all`. `--sparse` lets git add a note outside a sparse checkout's folders. That flag
    /// is passed only if the checkout may be sparse, since git before 2.34 rejects it.
    pub(super) fn add_args(&self) -> &'static [&'static str] {
        if self.may_be_sparse() { &["add", "--all", "--sparse"] } else { &["add", "--all"] }
    }

    /// Whether every one of `paths` is in HEAD, is not ignored and has no conflict markers, so that `git commit` needs
    /// no `git status` first. False for an empty list.
    fn are_edits_to_tracked_files(&self, paths: &[String]) -> bool {
        let Some(libgit2) = self.libgit2() else { return false };
        let Ok(head) = libgit2.head().and_then(|head| head.peel_to_commit()) else { return false };
        let is_plain_edit = |path: &String| {
            self.tree_entry_id(&head, path).is_some()
                // A note that was just untracked and ignored is still in HEAD.
                && libgit2.is_path_ignored(format!("{}{path}", self.prefix)) == Ok(false)
                // A stash that failed to apply leaves conflict markers, although no merge is in progress.
                && is_free_of_conflict_markers(&self.vault.join(path))
        };
        !paths.is_empty() && paths.iter().all(is_plain_edit)
    }

    /// Commits `paths`, or whatever is staged if `paths` is empty. Returns false if there was nothing to commit.
    pub(super) fn commit_if_changed(&self, paths: &[&str], options: &CommitOptions) -> Result<bool> {
        let output = self.run_commit(CommitContent::Paths(paths), options)?;
        if output.succeeded() || had_nothing_to_commit(&output) {
            Ok(output.succeeded())
        } else {
            Err(git_error(&output))
        }
    }

    /// Commits `content`: by the faster route in `plumbing.rs` where possible, and otherwise with `git commit`. A
    /// fallback author is supplied if git has none. Returns git's output, also if git failed.
    fn run_commit(&self, content: CommitContent, options: &CommitOptions) -> Result<Output> {
        let CommitOptions { commit_lock, deadline, .. } = *options;
        if let CommitContent::Paths(paths) = content
            && !paths.is_empty()
            && options.index.is_none()
            && self.commit_by_plumbing(paths, &options.message_with_trailers(), commit_lock, deadline)?
        {
            return Ok(Output { code: Some(0), stdout: Vec::new(), stderr: String::new() });
        }
        if identity::was_configured() {
            // If the identity has been removed since the last check, git must fail rather than guess one. The commit is
            // then made below, with the fallback identity.
            let output = self.run_git_commit(&["user.useConfigOnly=true"], content, options)?;
            if output.succeeded() || self.missing_identity(deadline)?.is_empty() {
                return Ok(output);
            }
        }
        let fallback_identity = self.missing_identity(deadline)?;
        self.run_git_commit(&fallback_identity, content, options)
    }

    /// Runs `git commit` for `content` with the extra `-c` `settings`. Returns git's output, also if git failed.
    fn run_git_commit(
        &self,
        settings: &[&str],
        content: CommitContent,
        options: &CommitOptions,
    ) -> Result<Output> {
        let message_file = self.git_dir.join(MESSAGE_FILE);
        fs::write(&message_file, options.message_with_trailers()).cannot("write the commit's message")?;
        let mut git = self.git().settings(settings);
        if let Some(index) = options.index {
            git = git.variables([("GIT_INDEX_FILE", index)]);
        }
        git = git
            .args(["commit", "--quiet", "--untracked-files=no", "--cleanup=whitespace", "--file"])
            .args([message_file]);
        if options.no_verify {
            git = git.args(["--no-verify"]);
        }
        git = match content {
            CommitContent::Paths([]) => git,
            CommitContent::Paths(paths) => git.args(["--only"]).paths_via_stdin(paths),
            CommitContent::MessageOnly => git.args(["--only", "--allow-empty"]),
        };
        git.under(options.commit_lock).run(options.deadline)
    }
}

/// Copies `changes` without the notes that are excluded from git, so that no trailer reveals their paths. A change
/// with no notes left is dropped.
fn drop_excluded_notes(changes: &[Attribution], is_excluded: impl Fn(&str) -> bool) -> Vec<Attribution> {
    let mut kept = changes.to_vec();
    // A move to an excluded path is dropped whole, since the links that the move updated would reveal the new path.
    let is_move_to_excluded_path = |change: &Attribution| {
        change.action == Action::Move
            && change.folders.is_empty()
            && change.notes.first().is_some_and(|note| note.from.is_some() && is_excluded(&note.path))
    };
    kept.retain(|change| !is_move_to_excluded_path(change));
    for change in &mut kept {
        change.notes.retain(|note| !is_excluded(&note.path));
    }
    kept.retain(|change| !change.notes.is_empty());
    kept
}

/// Whether the file at `path` can be read and contains no `<<<<<<<`.
fn is_free_of_conflict_markers(path: &Path) -> bool {
    let Ok((mut file, _)) = files::open_regular(path) else { return false };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).is_ok() && memchr::memmem::find(&bytes, b"<<<<<<<").is_none()
}

/// Whether `git commit` failed because nothing had changed. Only in that case does a failing `git commit` write to
/// standard output, where it shows the status.
fn had_nothing_to_commit(output: &Output) -> bool {
    output.code == Some(1) && !output.stdout.is_empty()
}

/// The paths in `status` whose state is one of `states`.
fn paths_with_status<'a>(status: &'a [(String, FileStatus)], states: &[FileStatus]) -> Vec<&'a str> {
    status.iter().filter(|(_, state)| states.contains(state)).map(|(path, _)| path.as_str()).collect()
}

/// Fails if `status` has any path in an unresolved merge conflict.
fn refuse_conflicts(status: &[(String, FileStatus)]) -> Result<()> {
    let conflicted = paths_with_status(status, &[FileStatus::Conflicted]);
    if conflicted.is_empty() {
        return Ok(());
    }
    let named = lines::shorten(&conflicted.join(", "), MAX_CONFLICT_LIST_LENGTH);
    Err(Error::new(
        ErrorKind::Conflict,
        format!("Git has unresolved merge conflicts in {named}."),
        "Ask the user to resolve them and finish the merge.",
    ))
}
