//! Commits some paths without `git commit`, which checks every file of the vault and writes the whole index twice.
//!
//! Git still reads the files through their filters, and still writes the index and the branch. Only the trees and the
//! commit object are made here. Wherever `git commit` would do more, as for hooks and signing, it makes the whole
//! commit.

use git2::build::TreeUpdateBuilder;
use git2::{ObjectType, Oid};

use super::identity;
use super::staging::StagedPaths;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::fail_point;
use crate::git::{CommitId, CommitLock, Repo};

/// Prefixes of the settings that bring in hooks or signing, or change how objects are written.
const SPECIAL_SETTING_PREFIXES: [&str; 6] = [
    "commit.gpgsign",
    "hook.",
    "core.hookspath",
    "core.sharedrepository",
    "core.fsync",
    "i18n.commitencoding",
];

impl Repo {
    /// Commits `paths` as they are on disk, without `git commit`. Returns false if nothing was committed, in which case
    /// the caller must try `git commit`.
    pub(super) fn commit_by_plumbing(
        &self,
        paths: &[&str],
        message: &str,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<bool> {
        if !self.has_no_hooks() || self.may_be_sparse() {
            return Ok(false);
        }
        let Some(parent) = self.head(deadline) else { return Ok(false) };
        let Some(identity_headers) = self.identity_headers_if_plain(deadline)? else { return Ok(false) };
        let Some(staged) = self.stage(paths, commit_lock, deadline)? else { return Ok(false) };
        let index_after_staging = self.index_stamp();
        let Some(tree) = self.write_updated_tree(&parent, paths, &staged) else { return Ok(false) };
        let Some(commit) = self.write_commit(tree, &parent, &identity_headers, message) else {
            return Ok(false);
        };

        let reflog_message = format!("commit: {}", message.trim_start().lines().next().unwrap_or_default());
        // Passing the parent as the old value makes the update fail if someone else has committed meanwhile.
        let update_ref = ["update-ref", "-m", &reflog_message, "HEAD", &commit.to_string(), &parent];
        fail_point::reach("commit-written");
        let is_committed = self.git().args(update_ref).under(commit_lock).run(deadline)?.succeeded();
        if is_committed && self.index_stamp() != index_after_staging {
            commit_lock.mark_index_rewritten();
        }
        Ok(is_committed)
    }

    /// The `author` and `committer` headers that git would write in a commit now. `None` if a setting, such as signing,
    /// requires `git commit`, or if git gives no usable identity.
    fn identity_headers_if_plain(&self, deadline: &Deadline) -> Result<Option<String>> {
        let mut listing = self.list_config_and_variables(&[], deadline)?;
        // Every repository has a `core.` setting. A listing without one omits the settings, and so cannot rule out
        // signing or hooks.
        let shows_settings = listing.lines().any(|line| line.starts_with("core."));
        if !shows_settings || listing.lines().any(requires_git_commit) {
            return Ok(None);
        }
        let fallback_identity = identity::fallback_settings(&listing.replace('=', " "));
        if !fallback_identity.is_empty() {
            listing = self.list_config_and_variables(&fallback_identity, deadline)?;
        }
        let Some(author) = find_identity(&listing, "GIT_AUTHOR_IDENT=") else { return Ok(None) };
        let Some(committer) = find_identity(&listing, "GIT_COMMITTER_IDENT=") else { return Ok(None) };
        Ok(Some(format!("author {author}\ncommitter {committer}\n")))
    }

    /// The output of `git var -l` under the extra `settings`: every setting and then git's own variables, as lines of
    /// `name=value`. Empty if the output is not UTF-8.
    fn list_config_and_variables(&self, settings: &[&str], deadline: &Deadline) -> Result<String> {
        // Without `EMAIL`, git looks up the host's name on the network to guess an address, which we would not use.
        let git = self.git().settings(settings).variables([("EMAIL", "unused")]);
        let output = git.args(["var", "-l"]).run(deadline)?;
        Ok(String::from_utf8(output.stdout).unwrap_or_default())
    }

    /// Writes a copy of `parent`'s tree in which `paths` have their `staged` versions, and returns the new tree's id.
    /// `None` if the tree would be unchanged, or if a path is neither a regular file nor a deleted file.
    fn write_updated_tree(&self, parent: &CommitId, paths: &[&str], staged: &StagedPaths) -> Option<Oid> {
        let libgit2 = self.libgit2()?;
        let commit = libgit2.find_commit(parent.parse().ok()?).ok()?;
        let mut builder = TreeUpdateBuilder::new();
        for path in paths {
            let repo_path = format!("{}{path}", self.prefix);
            let is_deleted = || self.vault.join(path).symlink_metadata().is_err();
            let change = match staged.get(*path) {
                // The outer `Some` means that the path is in the index, and the inner one that it is a regular file.
                Some(Some((blob, mode))) => builder.upsert(repo_path, *blob, *mode),
                None if is_deleted() && self.tree_entry_id(&commit, path).is_some() => {
                    builder.remove(repo_path)
                }
                _ => return None,
            };
            change.ok()?;
        }
        let tree = builder.create_updated(&libgit2, &commit.tree().ok()?).ok()?;
        (tree != commit.tree_id()).then_some(tree)
    }

    /// Writes a commit object and returns its id, without moving any ref. `None` if libgit2 fails.
    fn write_commit(&self, tree: Oid, parent: &str, identity_headers: &str, message: &str) -> Option<Oid> {
        let message = git2::message_prettify(message, None).ok()?;
        let commit = format!("tree {tree}\nparent {parent}\n{identity_headers}\n{message}");
        self.libgit2()?.odb().ok()?.write(ObjectType::Commit, commit.as_bytes()).ok()
    }
}

/// Whether a `name=value` line of git's configuration turns on something that only `git commit` handles.
fn requires_git_commit(setting: &str) -> bool {
    setting != "commit.gpgsign=false"
        && SPECIAL_SETTING_PREFIXES.iter().any(|prefix| setting.starts_with(prefix))
}

/// The identity `Name <email> time` on the last line of `listing` that starts with `prefix`. `None` if there is no such
/// line, or if the name is empty.
fn find_identity<'a>(listing: &'a str, prefix: &str) -> Option<&'a str> {
    let identity = listing.lines().rev().find_map(|line| line.strip_prefix(prefix))?;
    if identity.trim_start().starts_with('<') { None } else { Some(identity) }
}
