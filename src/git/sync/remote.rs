//! The branch's remote: finding it, fetching from it and pushing to it, with no prompt.

use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::command::{Git, failure};
use crate::git::{CommitId, Repo};

/// Ours alone, so that another program's fetch cannot change what we rebase onto.
const FETCHED: &str = "refs/hive/fetched";

/// Where the current branch is shared.
pub struct Upstream {
    /// The remote's name.
    pub remote: String,
    /// The branch's full name there.
    reference: String,
    /// Whether the user chose that branch, which is otherwise only our namesake.
    is_chosen: bool,
}

impl Upstream {
    /// The branch's short name there.
    pub fn branch(&self) -> &str {
        self.reference.strip_prefix("refs/heads/").unwrap_or(&self.reference)
    }
}

impl Repo {
    /// The current branch's upstream, or else its namesake on `origin` or on the only remote.
    pub fn upstream(&self, deadline: &Deadline) -> Result<Upstream> {
        let ask = |args: &[&str]| {
            self.git()
                .args(args)
                .run(deadline)
                .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        if let Some(operation) = self.unfinished_operation() {
            return Err(Error::refused(
                format!("A git {operation} is in progress."),
                "Finish or abort it, then sync.",
            ));
        }
        let own = ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        let branch = own
            .strip_prefix("refs/heads/")
            .ok_or_else(|| Error::refused("The vault is not on a branch.", "Check one out, then sync."))?;
        let [remote, merge] =
            ["remote", "merge"].map(|key| ask(&["config", "--get", &format!("branch.{branch}.{key}")]));
        let (remote, merge, all) = (remote?, merge?, ask(&["remote"])?);
        let usual = all.lines().find(|name| *name == "origin" || all.lines().count() == 1);
        let remote = Some(remote.as_str()).filter(|remote| !remote.is_empty() && *remote != ".").or(usual);
        let remote = remote.ok_or_else(|| {
            Error::refused("The vault has no remote to sync with.", "Add one: git remote add origin <url>")
        })?;
        Ok(Upstream {
            remote: remote.to_owned(),
            is_chosen: !merge.is_empty(),
            reference: if merge.is_empty() { own.clone() } else { merge },
        })
    }

    /// The remote branch's commit; `None` if it has no such branch yet. Call it under the sync lock.
    pub fn fetch(&self, upstream: &Upstream, deadline: &Deadline) -> Result<Option<CommitId>> {
        // Only a sync writes this ref, so a lock on it is a killed sync's.
        let _ = std::fs::remove_file(self.git_dir.join(format!("{FETCHED}.lock")));
        let flags =
            ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--"];
        let output = self
            .unattended()
            .args(flags)
            .args([&upstream.remote, &format!("+{}:{FETCHED}", upstream.reference)])
            .run(deadline)?;
        match output.succeeded() {
            true => self.commit_id(FETCHED, deadline),
            false if output.stderr.contains("couldn't find remote ref") => {
                self.check_is_first_branch(upstream, deadline).map(|()| None)
            }
            false => Err(unreachable(failure(&output))),
        }
    }

    /// Two machines on `master` and `main` would each sync with success and never meet.
    fn check_is_first_branch(&self, upstream: &Upstream, deadline: &Deadline) -> Result<()> {
        let (remote, own) = (&upstream.remote, upstream.branch());
        let heads = self.unattended().args(["ls-remote", "--heads", "--", remote]).text(deadline)?;
        let names: Vec<_> = heads.lines().filter_map(|row| Some(row.split_once("refs/heads/")?.1)).collect();
        match names.first().filter(|_| !upstream.is_chosen && !names.contains(&own)) {
            Some(other) => Err(Error::refused(
                format!("The vault is on the branch {own}, which {remote} lacks; it has {other}."),
                format!(
                    "To share that one, run `git branch -m {other}`. To keep them \
                     apart, `git push -u {remote} {own}`."
                ),
            )),
            None => Ok(()),
        }
    }

    /// Pushes `commit`, never by force. False if someone else pushed first.
    pub fn push(&self, upstream: &Upstream, commit: &CommitId, deadline: &Deadline) -> Result<bool> {
        let flags = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--"];
        let output = self
            .unattended()
            .args(flags)
            .args([&upstream.remote, &format!("{commit}:{}", upstream.reference)])
            .run(deadline)?;
        let races = [
            "fetch first",
            "non-fast-forward",
            "cannot lock ref",
            "failed to update ref",
            "incorrect old value",
        ];
        if output.succeeded() || races.iter().any(|race| output.stderr.contains(race)) {
            Ok(output.succeeded())
        } else {
            Err(unreachable(failure(&output)))
        }
    }

    /// A question from ssh or a credential manager would have nobody to answer it.
    fn unattended<'a>(&self) -> Git<'a> {
        self.git().variables([
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("GIT_ASKPASS", ""),
            ("GCM_INTERACTIVE", "never"),
        ])
    }
}

fn unreachable(error: Error) -> Error {
    error.with_hint(
        "Your notes are committed here. Check that `git fetch` and `git push` \
     work in the vault without a prompt.",
    )
}
