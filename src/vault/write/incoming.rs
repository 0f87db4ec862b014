//! Checks out the files that a sync brings into the vault: each by one rename, never over an edit, and all or none.
//!
//! If only some files were updated, the next commit would take them for the user's own edits. So a checkout that
//! is interrupted is rolled back.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::WriteLock;
use super::intent::digest;
use super::journal::Journal;
use super::swap::{self, SwapOutcome};
use crate::error::{Error, IoContext, Result};
use crate::fail_point;
use crate::git::{CommitId, CommitLock, Export, FileDifference, FileStatus, IgnoredPaths, Repo};
use crate::platform::attributes;
use crate::platform::files::{self, Stamp};
use crate::vault::{Note, is_note_name};

/// The journal's file that exists while a checkout is under way. It has the old and the new commit, a line each.
const CHECKOUT_MARKER: &str = "sync-arriving";

/// A file that the checkout adds, replaces or deletes.
struct FileUpdate {
    difference: FileDifference,
    /// The stamp that the file had on disk when the update was planned. `None` if no file is expected there.
    stamp: Option<Stamp>,
}

impl Journal {
    /// Whether a sync is changing the vault's files, or died while it was doing so.
    pub fn has_unfinished_checkout(&self) -> bool {
        self.path(CHECKOUT_MARKER).exists()
    }
}

impl WriteLock<'_> {
    /// Updates the vault's files and its branch from the commit `old` to `new`, and returns how many files changed.
    /// `None` if someone edited one of those files first, in which case the vault is still at `old`.
    pub fn check_out_commit(
        &self,
        repo: &Repo,
        old: Option<&CommitId>,
        new: &CommitId,
        commit_lock: &CommitLock,
    ) -> Result<Option<usize>> {
        // The stamps are taken before git's status is read, so no edit is missed: an earlier edit shows in the status,
        // and a later one changes the file's stamp.
        let updates = self.plan_updates(repo.differences(old, Some(new), self.deadline)?);
        if !self.are_files_unedited(repo, old, &updates)? {
            return Ok(None);
        }
        let new_files =
            repo.export("arriving", Some(new), file_paths(&updates, |file| !file.deleted), self.deadline)?;
        self.write_checkout_marker(old, new).cannot("record the sync")?;
        let apply_all = || {
            for update in &updates {
                if !self.apply_update(&new_files, update)? {
                    return Ok(None);
                }
            }
            repo.advance_branch(old, new, commit_lock, self.deadline)?;
            Ok(Some(updates.len()))
        };
        let outcome = apply_all();
        drop(new_files);
        self.finish_or_roll_back_checkout(repo, commit_lock)?;
        outcome
    }

    /// Records on disk that a checkout from the commit `old` to `new` is under way.
    fn write_checkout_marker(&self, old: Option<&CommitId>, new: &CommitId) -> io::Result<()> {
        let mut file = File::create(self.journal.path(CHECKOUT_MARKER))?;
        write!(file, "{}\n{new}\n", old.map_or("", |old| old))?;
        files::sync(&file)
    }

    /// Removes the marker of a sync's checkout, if there is one. If the branch has not reached the checkout's new
    /// commit, the files that were updated are rolled back first.
    pub fn finish_or_roll_back_checkout(&self, repo: &Repo, commit_lock: &CommitLock) -> Result<()> {
        let marker_file = self.journal.path(CHECKOUT_MARKER);
        let Some(marker) = files::read_settings(&marker_file) else { return Ok(()) };
        let head = repo.head(self.deadline);
        // A marker without both lines was cut short before any file changed.
        if let Some((old, new)) = marker.strip_suffix('\n').and_then(|commits| commits.split_once('\n'))
            && let Some(new) = repo.resolve_commit(new, self.deadline)?
        {
            let is_complete = match &head {
                Some(head) => repo.is_ancestor(&new, head, self.deadline)?,
                None => false,
            };
            if !is_complete {
                let old = if old.is_empty() { None } else { Some(CommitId::new(old)) };
                self.roll_back_checkout(repo, old.as_ref(), &new, head.as_ref(), commit_lock)?;
            }
        }
        files::remove(marker_file).cannot("close the record of the sync")
    }

    /// Resets the files that an unfinished checkout from `old` to `new` has updated to their state in `head`.
    /// A file that was edited since the checkout stays as it is.
    fn roll_back_checkout(
        &self,
        repo: &Repo,
        old: Option<&CommitId>,
        new: &CommitId,
        head: Option<&CommitId>,
        commit_lock: &CommitLock,
    ) -> Result<()> {
        let deadline = self.deadline;
        let checkout = repo.differences(old, Some(new), deadline)?;
        let checkout_paths: HashSet<_> = checkout.iter().map(|file| file.path.as_str()).collect();
        // A rollback goes from `new` to `head`, so `added` means that the checkout deleted the file.
        let mut rollbacks = self.plan_updates(repo.differences(Some(new), head, deadline)?);
        rollbacks.retain(|rollback| checkout_paths.contains(rollback.difference.path.as_str()));
        let paths: Vec<_> = rollbacks.iter().map(|rollback| rollback.difference.path.as_str()).collect();
        repo.unstage(&paths, commit_lock, deadline)?;

        let new_files =
            repo.export("arriving", Some(new), file_paths(&rollbacks, |file| !file.added), deadline)?;
        // A file that differs from its version in `new` was never updated or has been edited since, and is left alone.
        rollbacks.retain(|FileUpdate { difference, .. }| {
            difference.added || difference.is_submodule || self.matches_export(&new_files, &difference.path)
        });
        let head_files =
            repo.export("earlier", head, file_paths(&rollbacks, |file| !file.deleted), deadline)?;
        for rollback in &rollbacks {
            self.apply_update(&head_files, rollback)?;
        }
        Ok(())
    }

    /// Pairs each difference with the current stamp of its file. Deletions come first, since a folder or another
    /// spelling may take a deleted file's name.
    fn plan_updates(&self, mut differences: Vec<FileDifference>) -> Vec<FileUpdate> {
        differences.sort_by_key(|file| !file.deleted);
        let mut updates = Vec::new();
        for difference in differences {
            let stamp_on_disk = self.stamp_on_disk(&difference.path);
            let stamp = if difference.added { None } else { stamp_on_disk };
            updates.push(FileUpdate { difference, stamp });
        }
        updates
    }

    /// The stamp of the file or symbolic link at `path` in the vault. `None` if it is missing or a folder.
    fn stamp_on_disk(&self, path: &str) -> Option<Stamp> {
        let metadata = self.vault.root.join(path).symlink_metadata().ok()?;
        if metadata.is_dir() { None } else { Some(Stamp::from_metadata(&metadata)) }
    }

    /// Whether `export` has a file at `path`, and the vault has the same content there.
    fn matches_export(&self, export: &Export, path: &str) -> bool {
        let Some(exported) = read_file_or_link(&export.file(path)) else { return false };
        read_file_or_link(&self.vault.root.join(path)) == Some(exported)
    }

    /// Whether all files in `updates` are free of uncommitted edits on top of `commit`. Fails if one of them has text
    /// that git would never commit, since trying again would not help: git ignores the file, or is told to overlook its
    /// edits.
    fn are_files_unedited(
        &self,
        repo: &Repo,
        commit: Option<&CommitId>,
        updates: &[FileUpdate],
    ) -> Result<bool> {
        let paths: Vec<_> = file_paths(updates, |_| true).collect();
        let status = repo.status(&paths, self.deadline)?;
        let ignored = IgnoredPaths::from_status(&status);
        // Git's status does not show edits to the files that it is told to overlook, so their content is compared.
        let overlooked: HashSet<_> = repo.unchecked_files(self.deadline)?.into_iter().collect();
        let paths_to_compare = file_paths(updates, |file| !file.added && overlooked.contains(&file.path));
        let committed = repo.export("earlier", commit, paths_to_compare, self.deadline)?;
        for &path in &paths {
            if self.stamp_on_disk(path).is_none() {
                continue;
            }
            if ignored.covers(path) || (overlooked.contains(path) && !self.matches_export(&committed, path)) {
                return Err(Error::refused(
                    format!(
                        "The remote changes {path}, whose text here is in no commit: git \
                         ignores it or overlooks its edits."
                    ),
                    "Move that file away, then sync again.",
                ));
            }
        }
        // The status lists only edited, untracked and ignored paths, and the ignored ones were checked above.
        Ok(status.iter().all(|(_, state)| *state == FileStatus::Ignored))
    }

    /// Applies `update` with the content from `source`. Returns false if the file has changed since it was stamped.
    fn apply_update(&self, source: &Export, update: &FileUpdate) -> Result<bool> {
        self.deadline.check()?;
        let result = self.update_path(source, update).cannot(format!("update {}", update.difference.path));
        fail_point::reach("sync-arrived");
        result
    }

    /// Adds, replaces or deletes the file or submodule folder of `update`, with the content from `source`.
    /// Returns false if the file has changed since it was stamped.
    fn update_path(&self, source: &Export, update: &FileUpdate) -> io::Result<bool> {
        let difference = &update.difference;
        let root = &self.vault.root;
        let target = root.join(&difference.path);
        let parent_folders = || target.ancestors().skip(1).take_while(|folder| folder != root);
        if parent_folders().any(Path::is_symlink) {
            return Err(io::Error::other("a folder above it is a symbolic link"));
        }
        // Git counts a submodule without a folder as deleted, so the folder is created or removed. Updating the files
        // in it is left to the user.
        if difference.is_submodule {
            if difference.deleted {
                let _ = fs::remove_dir(&target);
            } else {
                fs::create_dir_all(&target)?;
            }
            return Ok(true);
        }
        let folder = target.parent().unwrap_or(root);
        let slot_name = self.journal.new_slot_name(folder);
        if !difference.deleted {
            if target.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                remove_empty_folders(&target).map_err(|_| {
                    io::Error::other("a folder with files in it stands there, and must be moved away first")
                })?;
            }
            let slot = self.journal.slot_path(&slot_name);
            stage_exported_file(&source.file(&difference.path), &slot, &target, difference)?;
        }
        let outcome = self.swap_with_slot(update, &slot_name, &target);
        let is_applied = matches!(outcome, Ok(SwapOutcome::Done));
        if is_applied && difference.deleted {
            // This removes the folders that have become empty, and stops at the first that has not.
            let _ = parent_folders().try_for_each(fs::remove_dir);
        }
        files::sync_folder(folder);
        outcome?;
        Ok(is_applied)
    }

    /// Exchanges the slot (temporary file) `slot_name` with the vault's file `target`, if `target` still has the stamp
    /// in `update`. For a deletion the slot starts empty. A note that ends up in the slot is watched, in case an editor
    /// that has it open still saves into it.
    fn swap_with_slot(&self, update: &FileUpdate, slot_name: &str, target: &Path) -> io::Result<SwapOutcome> {
        let path = update.difference.path.as_str();
        let is_deletion = update.difference.deleted;
        let slot = self.journal.slot_path(slot_name);
        // The digests are read before the stamp is compared, so that they belong to the bytes which git holds.
        let old_digest = note_digest(path, target);
        let new_digest = note_digest(path, &slot);
        if let Some(old_digest) = &old_digest {
            self.journal.write_watch_file(slot_name, path, old_digest);
        }
        let is_unchanged = |file: &Path| has_stamp(file, update.stamp);
        let outcome = if is_deletion {
            let is_already_gone = update.stamp.is_none() && self.stamp_on_disk(path).is_none();
            if is_already_gone { Ok(SwapOutcome::Done) } else { swap::remove(&slot, target, is_unchanged) }
        } else if update.stamp.is_none() {
            swap::create(&slot, target)
        } else {
            swap::replace(&slot, target, is_unchanged)
        };
        let is_applied = matches!(outcome, Ok(SwapOutcome::Done));
        // After a swap the slot holds the old note. Otherwise it holds the new one or, for a deletion, at most the old.
        let expected_in_slot = if is_applied { old_digest } else { new_digest.or(old_digest) };
        match expected_in_slot {
            Some(known_digest) => self.journal.watch_slot(slot_name, path, &known_digest, &self.displaced),
            // A file that was moved out and could not be put back is someone's save. The empty digest matches no
            // content, so the save is kept as displaced text.
            None if !is_applied && is_deletion => {
                self.journal.watch_slot(slot_name, path, "", &self.displaced)
            }
            None => drop(files::remove(&slot)),
        }
        outcome
    }
}

/// The bytes of `file`, or for a symbolic link the path that it points to. `None` for anything else, or on failure.
fn read_file_or_link(file: &Path) -> Option<Vec<u8>> {
    match file.read_link() {
        Ok(target) => Some(target.into_os_string().into_encoded_bytes()),
        Err(_) if file.is_file() => fs::read(file).ok(),
        Err(_) => None,
    }
}

/// Whether `file` has the `expected` stamp, where `None` expects no file. The inode's change time is ignored, since a
/// rename updates it.
fn has_stamp(file: &Path, expected: Option<Stamp>) -> bool {
    let without_change_time = |stamp: Stamp| Stamp { changed: 0, ..stamp };
    let actual = file.symlink_metadata().ok().map(|metadata| Stamp::from_metadata(&metadata));
    actual.map(without_change_time) == expected.map(without_change_time)
}

/// Removes `folder`, and fails if it holds anything but folders at any depth. Git does not track such a folder.
fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

/// Copies the file `exported` to `slot` and syncs it. Unless its mode changes in git, the copy inherits the attributes
/// of `target`, which it will replace. A symbolic link is moved instead.
fn stage_exported_file(
    exported: &Path,
    slot: &Path,
    target: &Path,
    difference: &FileDifference,
) -> io::Result<()> {
    if exported.is_symlink() {
        return files::rename(exported, slot);
    }
    fs::copy(exported, slot)?;
    let file = File::options().append(true).open(slot)?;
    if difference.same_mode {
        attributes::inherit(&file, target)?;
    }
    files::sync(&file)
}

/// The digest of `file`, if it is not a symbolic link and `path` names a note. Only notes have displaced versions.
fn note_digest(path: &str, file: &Path) -> Option<String> {
    if !is_note_name(path) || file.is_symlink() {
        return None;
    }
    Note::read_file(file).ok().map(|(note, _)| digest(&note.bytes))
}

/// The paths of the `updates` that pass `is_wanted`, without submodules.
fn file_paths(
    updates: &[FileUpdate],
    is_wanted: impl Fn(&FileDifference) -> bool,
) -> impl Iterator<Item = &str> {
    updates
        .iter()
        .map(|update| &update.difference)
        .filter(move |file| !file.is_submodule && is_wanted(file))
        .map(|file| file.path.as_str())
}
