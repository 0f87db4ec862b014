//! Finds the current branch's upstream, fetches from it and pushes to it, without ever prompting.

use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::command::{Git, git_error};
use crate::git::{CommitId, Repo};

/// The ref that we fetch into. It is ours alone, so that another program's fetch cannot change what we rebase onto.
const FETCHED: &str = "refs/hive/fetched";

/// The remote branch that the current branch syncs with.
pub struct Upstream {
    /// The remote's name.
    pub remote: String,
    /// The full name of the branch on the remote, such as `refs/heads/main`.
    reference: String,
    /// Whether the user configured this upstream. Otherwise it is just the branch with the same name as ours.
    is_configured: bool,
}

impl Upstream {
    /// The short name of the branch on the remote, such as `main`.
    pub fn branch(&self) -> &str {
        self.reference.strip_prefix("refs/heads/").unwrap_or(&self.reference)
    }
}

impl Repo {
    /// The current branch's configured upstream, or else the branch of the same name on `origin` or on the only remote.
    pub fn upstream(&self, deadline: &Deadline) -> Result<Upstream> {
        if let Some(operation) = self.unfinished_operation() {
            return Err(Error::refused(
                format!("A git {operation} is in progress."),
                "Finish or abort it, then sync.",
            ));
        }
        let head_ref = self.output_or_empty(&["symbolic-ref", "--quiet", "HEAD"], deadline)?;
        let Some(branch) = head_ref.strip_prefix("refs/heads/") else {
            return Err(Error::refused("The vault is not on a branch.", "Check one out, then sync."));
        };
        let branch_setting = |key: &str| {
            self.output_or_empty(&["config", "--get", &format!("branch.{branch}.{key}")], deadline)
        };
        let configured_remote = branch_setting("remote")?;
        let configured_ref = branch_setting("merge")?;
        let all_remotes = self.output_or_empty(&["remote"], deadline)?;
        let Some(remote) = choose_remote(&configured_remote, &all_remotes) else {
            return Err(Error::refused(
                "The vault has no remote to sync with.",
                "Add one: git remote add origin <url>",
            ));
        };
        let is_configured = !configured_ref.is_empty();
        let reference = if is_configured { configured_ref } else { head_ref };
        Ok(Upstream { remote: remote.to_owned(), reference, is_configured })
    }

    /// Runs git with `args` and returns its trimmed output, whatever the exit code. An unset value gives an empty
    /// string.
    fn output_or_empty(&self, args: &[&str], deadline: &Deadline) -> Result<String> {
        let output = self.git().args(args).run(deadline)?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Fetches the upstream branch and returns its tip, or `None` if the remote has no such branch yet. The caller must
    /// hold the sync lock.
    pub fn fetch(&self, upstream: &Upstream, deadline: &Deadline) -> Result<Option<CommitId>> {
        // Only a sync writes this ref, so any lock on it was left by a killed sync.
        let _ = std::fs::remove_file(self.git_dir.join(format!("{FETCHED}.lock")));
        let args =
            ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--"];
        let output = self
            .git_without_prompts()
            .args(args)
            .args([&upstream.remote, &format!("+{}:{FETCHED}", upstream.reference)])
            .run(deadline)?;
        if output.succeeded() {
            return self.resolve_commit(FETCHED, deadline);
        }
        if !output.stderr.contains("couldn't find remote ref") {
            return Err(with_connection_hint(git_error(&output)));
        }
        self.check_branch_names_agree(upstream, deadline)?;
        Ok(None)
    }

    /// Fails if the remote has other branches but lacks ours. Otherwise two machines on `master` and `main` would each
    /// sync successfully and never exchange a commit. An upstream that the user configured is always accepted.
    fn check_branch_names_agree(&self, upstream: &Upstream, deadline: &Deadline) -> Result<()> {
        let remote = &upstream.remote;
        let our_branch = upstream.branch();
        let listing =
            self.git_without_prompts().args(["ls-remote", "--heads", "--", remote]).text(deadline)?;
        let remote_branches: Vec<_> =
            listing.lines().filter_map(|row| Some(row.split_once("refs/heads/")?.1)).collect();
        if upstream.is_configured || remote_branches.contains(&our_branch) {
            return Ok(());
        }
        let Some(their_branch) = remote_branches.first() else { return Ok(()) };
        Err(Error::refused(
            format!("The vault is on the branch {our_branch}, which {remote} lacks; it has {their_branch}."),
            format!(
                "To share that one, run `git branch -m {their_branch}`. To keep them \
                 apart, `git push -u {remote} {our_branch}`."
            ),
        ))
    }

    /// Pushes `commit` to the upstream branch, never by force. Returns false if someone else pushed first.
    pub fn push(&self, upstream: &Upstream, commit: &CommitId, deadline: &Deadline) -> Result<bool> {
        let args = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--"];
        let output = self
            .git_without_prompts()
            .args(args)
            .args([&upstream.remote, &format!("{commit}:{}", upstream.reference)])
            .run(deadline)?;
        let lost_race_messages = [
            "fetch first",
            "non-fast-forward",
            "cannot lock ref",
            "failed to update ref",
            "incorrect old value",
        ];
        if output.succeeded() || lost_race_messages.iter().any(|message| output.stderr.contains(message)) {
            Ok(output.succeeded())
        } else {
            Err(with_connection_hint(git_error(&output)))
        }
    }

    /// Starts a git command in which ssh and credential managers cannot prompt, since nobody is there to answer.
    fn git_without_prompts<'a>(&self) -> Git<'a> {
        self.git().variables([
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("GIT_ASKPASS", ""),
            ("GCM_INTERACTIVE", "never"),
        ])
    }
}

/// The remote to sync with: the branch's `configured` one, or else `origin` or the only line of `all_remotes`.
fn choose_remote<'a>(configured: &'a str, all_remotes: &'a str) -> Option<&'a str> {
    // The remote `.` is the local repository.
    if !configured.is_empty() && configured != "." {
        return Some(configured);
    }
    let has_one_remote = all_remotes.lines().count() == 1;
    all_remotes.lines().find(|name| *name == "origin" || has_one_remote)
}

/// Gives the error of a failed fetch or push a hint on how to check the connection.
fn with_connection_hint(error: Error) -> Error {
    error.with_hint(
        "Your notes are committed here. Check that `git fetch` and `git push` \
         work in the vault without a prompt.",
    )
}
