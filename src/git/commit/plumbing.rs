//! Commits some paths without `git commit`, which looks at every file of the vault and writes the whole index twice.
//!
//! Git still reads the files, through their filters, and still writes the index and the branch. Only the trees and the
//! commit are made here. Wherever `git commit` would do more, as for hooks and signing, it is left to do all of it.

use git2::build::TreeUpdateBuilder;
use git2::{ObjectType, Oid};

use super::identity;
use super::staging::StagedPaths;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::fail_point;
use crate::git::{CommitId, CommitLock, Repo};

/// How the settings start that bring hooks or signing, or change how objects are written.
const SPECIAL_SETTINGS: [&str; 6] = [
    "commit.gpgsign",
    "hook.",
    "core.hookspath",
    "core.sharedrepository",
    "core.fsync",
    "i18n.commitencoding",
];

impl Repo {
    /// Commits `paths` as they are on disk. After `false` nothing is committed, and `git commit` must try.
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
        let Some(people) = self.people_of_plain_commit(deadline)? else { return Ok(false) };
        let Some(staged) = self.stage(paths, commit_lock, deadline)? else { return Ok(false) };
        let as_staged = self.index_stamp();
        let Some(tree) = self.tree_with(&parent, paths, &staged) else { return Ok(false) };
        let Some(commit) = self.write_commit(tree, &parent, &people, message) else { return Ok(false) };

        let subject = format!("commit: {}", message.trim_start().lines().next().unwrap_or_default());
        // This fails if someone else has committed meanwhile.
        let advance = ["update-ref", "-m", &subject, "HEAD", &commit.to_string(), &parent];
        fail_point::reach("commit-written");
        let is_committed = self.git().args(advance).under(commit_lock).run(deadline)?.succeeded();
        if is_committed && self.index_stamp() != as_staged {
            commit_lock.note_rewritten_index();
        }
        Ok(is_committed)
    }

    /// The `author` and `committer` lines that git would write now, unless a setting calls for `git commit`.
    fn people_of_plain_commit(&self, deadline: &Deadline) -> Result<Option<String>> {
        let mut listing = self.settings_and_people(&[], deadline)?;
        let is_special = |line: &str| {
            line != "commit.gpgsign=false" && SPECIAL_SETTINGS.iter().any(|start| line.starts_with(start))
        };
        // Every repository has a setting in `core`, so a listing without one shows no settings at all.
        if listing.lines().any(is_special) || !listing.lines().any(|line| line.starts_with("core.")) {
            return Ok(None);
        }
        let stand_ins = identity::stand_ins(&listing.replace('=', " "));
        if !stand_ins.is_empty() {
            listing = self.settings_and_people(&stand_ins, deadline)?;
        }
        let person = |variable| {
            let person = listing.lines().rev().find_map(|line| line.strip_prefix(variable))?;
            (!person.trim_start().starts_with('<')).then_some(person)
        };
        let people = person("GIT_AUTHOR_IDENT=").zip(person("GIT_COMMITTER_IDENT="));
        Ok(people.map(|(author, committer)| format!("author {author}\ncommitter {committer}\n")))
    }

    /// Every setting and then git's own variables, as lines of `name=value`. It is empty if that is not UTF-8.
    fn settings_and_people(&self, stand_ins: &[&str], deadline: &Deadline) -> Result<String> {
        let git = stand_ins.iter().fold(self.git(), |git, setting| git.setting(setting));
        // Without this, git asks the network for the host's name to guess a missing address, which we would not use.
        let output = git.variables([("EMAIL", "unused")]).args(["var", "-l"]).run(deadline)?;
        Ok(String::from_utf8(output.stdout).unwrap_or_default())
    }

    /// The tree of `parent` with `paths` as they are `staged`, unless that is no change or one of them is no plain file.
    fn tree_with(&self, parent: &CommitId, paths: &[&str], staged: &StagedPaths) -> Option<Oid> {
        let library = self.library()?;
        let commit = library.find_commit(parent.parse().ok()?).ok()?;
        let mut changes = TreeUpdateBuilder::new();
        for path in paths {
            let whole = format!("{}{path}", self.prefix);
            let is_gone = || self.vault.join(path).symlink_metadata().is_err();
            let change = match staged.get(*path) {
                Some(Some((blob, mode))) => changes.upsert(whole, *blob, *mode),
                None if is_gone() && self.entry_id(&commit, path).is_some() => changes.remove(whole),
                _ => return None,
            };
            change.ok()?;
        }
        let tree = changes.create_updated(&library, &commit.tree().ok()?).ok()?;
        (tree != commit.tree_id()).then_some(tree)
    }

    fn write_commit(&self, tree: Oid, parent: &str, people: &str, message: &str) -> Option<Oid> {
        let message = git2::message_prettify(message, None).ok()?;
        let commit = format!("tree {tree}\nparent {parent}\n{people}\n{message}");
        self.library()?.odb().ok()?.write(ObjectType::Commit, commit.as_bytes()).ok()
    }
}
