//! Makes one commit of given paths, or of the whole vault.

mod case_rename;
mod hooks;
mod identity;
mod index;
pub mod left_out;
mod plumbing;
mod staging;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::attribution::{Action, Attribution};
use super::command::{Git, failure};
use super::message::TRAILER;
use super::{CommitId, CommitLock, ExclusionReason, FileStatus, IgnoredPaths, Repo};
use crate::deadline::Deadline;
use crate::deadline::supervisor::Output;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::text::lines;

/// Starts the name of a file of ours that lies among the notes for a moment, and is never committed.
pub const STAGED_BESIDE: &str = ".hive-staged-";

/// The file from which git reads the message, which can be too long for a command line.
const MESSAGE_FILE: &str = "hive-commit.message";
/// A change that a commit already names is looked for in so many of the latest.
const COMMITS_SEARCHED: usize = 20;

/// How a commit is made.
pub struct CommitOptions<'a> {
    /// Its message, without the trailers.
    pub message: &'a str,
    /// The changes that it is to name, oldest first.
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
    fn whole_message(&self) -> String {
        // `git log` prints a message as it is.
        let is_unprintable = |c: char| c.is_control() && c != '\n' && c != '\t';
        let message = lines::shorten(&self.message.replace(is_unprintable, " "), 8000);
        format!(
            "{}\n\n{}{TRAILER}\n",
            Attribution::escape(&message),
            Attribution::trailers(self.attributions)
        )
    }
}

/// What goes into a commit.
#[derive(Clone, Copy)]
enum Content<'a> {
    /// These paths as they are on disk, or with none what is staged.
    Paths(&'a [&'a str]),
    /// Only its message.
    Nothing,
}

/// What became of the paths that were to be committed.
#[derive(Debug, Default)]
pub struct CommitOutcome {
    /// The current commit afterwards, which holds every path not in `left_out`.
    pub commit: Option<CommitId>,
    /// Paths that git will never take, with the reason.
    pub left_out: Vec<(String, ExclusionReason)>,
}

impl Repo {
    /// Commits `paths` as they are on disk, and nothing else that is staged.
    pub fn commit_paths(&self, paths: &[String], options: &CommitOptions) -> Result<CommitOutcome> {
        self.check_ready()?;
        let respelt = self.respelt_notes(paths);
        let (respelt, others): (Vec<_>, Vec<_>) = paths.iter().partition(|path| respelt.contains(path));
        let spellings: Vec<_> = others.iter().map(|path| self.spelling(path)).collect();
        let mut attempt = self.commit_as_spelt(&spellings, &respelt, options)?;
        for (path, _) in &mut attempt.left_out {
            if let Some(index) = spellings.iter().position(|spelling| spelling == path) {
                path.clone_from(others[index]);
            }
        }
        Ok(attempt)
    }

    /// `paths` are as git spells them, and `respelt` are the names before and after a change of case alone.
    fn commit_as_spelt(
        &self,
        paths: &[String],
        respelt: &[&String],
        options: &CommitOptions,
    ) -> Result<CommitOutcome> {
        let deadline = options.deadline;
        if respelt.is_empty() && self.are_plain_edits(paths) {
            let paths: Vec<_> = paths.iter().map(String::as_str).collect();
            let output = self.run_commit(Content::Paths(&paths), options)?;
            if output.succeeded() {
                return Ok(CommitOutcome { commit: self.head(deadline), left_out: Vec::new() });
            }
            if !had_nothing_to_commit(&output) && !output.stderr.contains("pathspec") {
                return Err(failure(&output));
            }
        }
        let (nested, paths): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.is_in_nested_repository(path));
        let mut left_out: Vec<_> =
            nested.into_iter().map(|path| (path.clone(), ExclusionReason::InAnotherRepository)).collect();
        let status = self.status(&paths, deadline)?;
        let ignored = IgnoredPaths::among(&status);
        left_out.extend(
            paths
                .iter()
                .filter(|path| ignored.covers(path))
                .map(|path| ((*path).clone(), ExclusionReason::Ignored)),
        );
        refuse_conflicts(&status)?;
        let attributions = &without(options.attributions, |path| left_out.iter().any(|(own, _)| own == path));
        let options = &CommitOptions { attributions, ..*options };
        let to_add = in_state(&status, &[FileStatus::Untracked, FileStatus::Vanished]);
        if !to_add.is_empty() {
            self.git()
                .args(self.add_command())
                .many_paths(&to_add)
                .under(options.commit_lock)
                .bytes(deadline)?;
        }
        let mut changed = in_state(&status, &[FileStatus::Untracked, FileStatus::Changed]);
        changed.retain(|path| !ignored.covers(path));
        // A new note that a hook refuses must not stay staged, where the owner's next commit would take it along.
        let unstage_new = |error: &Error| {
            if error.kind == ErrorKind::Failed {
                let _ =
                    self.unstage(&in_state(&status, &[FileStatus::Untracked]), options.commit_lock, deadline);
            }
        };
        if !respelt.is_empty() {
            self.commit_respelling(respelt, &changed, options)?;
        } else if changed.is_empty() || !self.commit_if_changed(&changed, options).inspect_err(unstage_new)? {
            // The last commit has these notes already, and only the index lags; see `realign_index`.
            self.unstage(&changed, options.commit_lock, deadline)?;
            self.commit_attributions_alone(options)?;
        }
        Ok(CommitOutcome { commit: self.head(deadline), left_out })
    }

    /// A change that lands while git reads its note is in a commit that does not name it. An empty commit does.
    pub fn commit_attributions_alone(&self, options: &CommitOptions) -> Result<()> {
        if options.attributions.is_empty() {
            return Ok(());
        }
        let named: HashSet<_> = self
            .latest_attributions(COMMITS_SEARCHED, options.deadline)?
            .iter()
            .map(|change| change.time)
            .collect();
        let mut attributions = options.attributions.to_vec();
        attributions.retain(|change| !named.contains(&change.time));
        if attributions.is_empty() {
            return Ok(());
        }
        let output =
            self.run_commit(Content::Nothing, &CommitOptions { attributions: &attributions, ..*options })?;
        if output.succeeded() { Ok(()) } else { Err(failure(&output)) }
    }

    /// Commits all that the vault's `status` lists, but for the `excluded` paths. Returns the commit and its paths, unless
    /// nothing changed.
    pub fn commit_vault(
        &self,
        status: &[(String, FileStatus)],
        excluded: &[&str],
        options: &CommitOptions,
    ) -> Result<Option<(CommitId, Vec<String>)>> {
        let deadline = options.deadline;
        refuse_conflicts(status)?;
        self.check_ready()?;
        let mut passed_over = self.to_pass_over(status, deadline)?;
        passed_over.extend(excluded);
        passed_over
            .extend(status.iter().map(|(path, _)| path.as_str()).filter(|path| path.contains(STAGED_BESIDE)));
        let mut changed = in_state(status, &[FileStatus::Untracked, FileStatus::Changed]);
        changed.retain(|path| !passed_over.contains(path));
        if changed.is_empty() {
            return Ok(None);
        }
        self.git()
            .args(self.add_command())
            .all_paths_but(&passed_over)
            .under(options.commit_lock)
            .bytes(deadline)?;
        // `--only` takes files from the work tree, so it would bring back one that
        // was just untracked and ignored.
        let ignored = IgnoredPaths::among(status);
        let own: Vec<_> = changed
            .iter()
            .map(|path| path.trim_end_matches('/'))
            .filter(|path| !self.prefix.is_empty() && !ignored.covers(path))
            .collect();
        let is_left_out = |path: &str| {
            ignored.covers(path) || excluded.contains(&path) || self.is_in_nested_repository(path)
        };
        let attributions = &without(options.attributions, is_left_out);
        let options = &CommitOptions { attributions, ..*options };
        let committed =
            (self.prefix.is_empty() || !own.is_empty()) && self.commit_if_changed(&own, options)?;
        Ok(self
            .head(deadline)
            .filter(|_| committed)
            .map(|id| (id, changed.into_iter().map(str::to_owned).collect())))
    }

    /// Stages the file at `path`, which git would otherwise ignore.
    pub fn add_despite_ignore_rules(
        &self,
        path: &str,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<()> {
        self.git()
            .args(self.add_command())
            .args(["--force"])
            .paths(&[path])
            .under(commit_lock)
            .bytes(deadline)
            .map(drop)
    }

    /// `--sparse` lets git take a note outside the checkout's folders. Before git 2.34 it is unknown.
    pub(super) fn add_command(&self) -> impl Iterator<Item = &'static str> {
        ["add", "--all"].into_iter().chain(self.may_be_sparse().then_some("--sparse"))
    }

    /// Whether `git commit` alone will do, which saves asking for the status first.
    fn are_plain_edits(&self, paths: &[String]) -> bool {
        let Some(library) = self.library() else { return false };
        let Ok(head) = library.head().and_then(|head| head.peel_to_commit()) else { return false };
        // A stash that did not apply leaves a conflict with no merge in progress.
        let has_no_markers = |path: &str| {
            let mut bytes = Vec::new();
            let file = crate::platform::files::open_regular(&self.vault.join(path));
            let read = file.and_then(|(mut file, _)| std::io::Read::read_to_end(&mut file, &mut bytes));
            read.is_ok() && memchr::memmem::find(&bytes, b"<<<<<<<").is_none()
        };
        // A note that was just untracked and ignored is still in the last commit.
        let is_unignored =
            |path: &str| library.is_path_ignored(format!("{}{path}", self.prefix)) == Ok(false);
        !paths.is_empty()
            && paths.iter().all(|path| {
                self.entry_id(&head, path).is_some() && is_unignored(path) && has_no_markers(path)
            })
    }

    pub(super) fn commit_if_changed(&self, paths: &[&str], options: &CommitOptions) -> Result<bool> {
        let output = self.run_commit(Content::Paths(paths), options)?;
        if output.succeeded() || had_nothing_to_commit(&output) {
            Ok(output.succeeded())
        } else {
            Err(failure(&output))
        }
    }

    fn run_commit(&self, content: Content, options: &CommitOptions) -> Result<Output> {
        if let Content::Paths(paths @ [_, ..]) = content
            && options.index.is_none()
            && self.commit_by_plumbing(
                paths,
                &options.whole_message(),
                options.commit_lock,
                options.deadline,
            )?
        {
            return Ok(Output { code: Some(0), stdout: Vec::new(), stderr: String::new() });
        }
        if identity::was_set() {
            // If the identity has been removed since, git must fail rather than guess one.
            let output = self.run_commit_with(&["user.useConfigOnly=true"], content, options)?;
            if output.succeeded() || self.missing_identity(options.deadline)?.is_empty() {
                return Ok(output);
            }
        }
        self.run_commit_with(&self.missing_identity(options.deadline)?, content, options)
    }

    fn run_commit_with(
        &self,
        settings: &[&str],
        content: Content,
        options: &CommitOptions,
    ) -> Result<Output> {
        let file = self.git_dir.join(MESSAGE_FILE);
        fs::write(&file, options.whole_message()).cannot("write the commit's message")?;
        let git = settings.iter().copied().fold(self.git(), Git::setting);
        let git = git.variables(options.index.map(|index| ("GIT_INDEX_FILE", index)));
        let git = git
            .args(["commit", "--quiet", "--untracked-files=no", "--cleanup=whitespace", "--file"])
            .args([file])
            .args(options.no_verify.then_some("--no-verify"));
        let git = match content {
            Content::Paths([]) => git,
            Content::Paths(paths) => git.args(["--only"]).many_paths(paths),
            Content::Nothing => git.args(["--only", "--allow-empty"]),
        };
        git.under(options.commit_lock).run(options.deadline)
    }
}

/// The changes to notes that git takes. The names of the others stay out of it too.
fn without(changes: &[Attribution], is_left_out: impl Fn(&str) -> bool) -> Vec<Attribution> {
    let mut kept = changes.to_vec();
    // The links that followed a move would tell where the note went.
    let is_unseen_move = |change: &Attribution| {
        change.action == Action::Move
            && change.folders.is_empty()
            && change.notes.first().is_some_and(|note| note.from.is_some() && is_left_out(&note.path))
    };
    kept.retain(|change| !is_unseen_move(change));
    for change in &mut kept {
        change.notes.retain(|note| !is_left_out(&note.path));
    }
    kept.retain(|change| !change.notes.is_empty());
    kept
}

/// Only then does a failing `git commit` print to stdout: it shows the status.
fn had_nothing_to_commit(output: &Output) -> bool {
    output.code == Some(1) && !output.stdout.is_empty()
}

fn in_state<'a>(status: &'a [(String, FileStatus)], states: &[FileStatus]) -> Vec<&'a str> {
    status.iter().filter(|(_, state)| states.contains(state)).map(|(path, _)| path.as_str()).collect()
}

fn refuse_conflicts(status: &[(String, FileStatus)]) -> Result<()> {
    let conflicted = in_state(status, &[FileStatus::Conflicted]);
    if conflicted.is_empty() {
        return Ok(());
    }
    let named = lines::shorten(&conflicted.join(", "), 2000);
    Err(Error::new(
        ErrorKind::Conflict,
        format!("Git has unresolved merge conflicts in {named}."),
        "Ask the user to resolve them and finish the merge.",
    ))
}
