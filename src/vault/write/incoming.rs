//! Puts the files of a sync into the vault: each by one rename, never over an edit, and all or none.
//!
//! If only some files had arrived, the next commit would take them for the user's own edits. So an arrival that
//! is cut short is taken back.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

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

/// Holds the commits that an arrival goes from and to, a line each, for as long as it is under way.
const ARRIVING: &str = "sync-arriving";

/// A difference, and the stamp of the file that it may replace.
type Planned = (FileDifference, Option<Stamp>);

impl Journal {
    /// Whether a sync is changing the vault's files, or died while it was.
    pub fn has_open_arrival(&self) -> bool {
        self.path(ARRIVING).exists()
    }
}

impl WriteLock<'_> {
    /// Moves the vault from the commit `old` to `new`, and returns how many files that changed.
    /// `None` if someone edited one of them first, and the vault is still at `old`.
    pub fn bring_in(
        &self,
        repo: &Repo,
        old: Option<&CommitId>,
        new: &CommitId,
        commit_lock: &CommitLock,
    ) -> Result<Option<usize>> {
        // The stamps are taken before git's status. So an earlier edit shows in the status, and a later one in its stamp.
        let planned = self.stamped(repo.differences(old, Some(new), self.deadline)?);
        if !self.are_as_committed(repo, old, &planned)? {
            return Ok(None);
        }
        let source =
            repo.export("arriving", Some(new), paths(&planned, |file| !file.deleted), self.deadline)?;
        let record = |mut file: File| {
            write!(file, "{}\n{new}\n", old.map_or("", |old| old)).and_then(|()| files::sync(&file))
        };
        File::create(self.journal.path(ARRIVING)).and_then(record).cannot("record the sync")?;
        let arrive_all = || {
            for file in &planned {
                if !self.arrive(&source, file)? {
                    return Ok(None);
                }
            }
            repo.advance(old, new, commit_lock, self.deadline).map(|()| Some(planned.len()))
        };
        let arrived = arrive_all();
        drop(source);
        self.settle_arrival(repo, commit_lock).and(arrived)
    }

    /// Takes back the files of an arrival that did not finish. One that was edited since stays.
    pub fn settle_arrival(&self, repo: &Repo, commit_lock: &CommitLock) -> Result<()> {
        let (marker, deadline) = (self.journal.path(ARRIVING), self.deadline);
        let Some(record) = files::read_settings(&marker) else { return Ok(()) };
        let head = repo.head(deadline);
        // A record that is not whole was cut before any file changed.
        if let Some((old, new)) = record.strip_suffix('\n').and_then(|commits| commits.split_once('\n'))
            && let Some(new) = &repo.commit_id(new, deadline)?
            && !head.as_ref().map_or(Ok(false), |head| repo.is_ancestor(new, head, deadline))?
        {
            let old = if old.is_empty() { None } else { Some(CommitId::new(old)) };
            let due = repo.differences(old.as_ref(), Some(new), deadline)?;
            let due: HashSet<_> = due.iter().map(|file| file.path.as_str()).collect();
            let mut back = self.stamped(repo.differences(Some(new), head.as_ref(), deadline)?);
            back.retain(|(file, _)| due.contains(file.path.as_str()));
            repo.unstage(
                &back.iter().map(|(file, _)| file.path.as_str()).collect::<Vec<_>>(),
                commit_lock,
                deadline,
            )?;
            let arrived = repo.export("arriving", Some(new), paths(&back, |file| !file.added), deadline)?;
            back.retain(|(file, _)| file.added || file.is_submodule || self.is_same(&arrived, &file.path));
            let earlier =
                repo.export("earlier", head.as_ref(), paths(&back, |file| !file.deleted), deadline)?;
            back.iter().try_for_each(|file| self.arrive(&earlier, file).map(drop))?;
        }
        files::remove(marker).cannot("close the record of the sync")
    }

    /// Deletions come first, since a folder or another spelling may take a file's name.
    fn stamped(&self, mut differences: Vec<FileDifference>) -> Vec<Planned> {
        differences.sort_by_key(|file| !file.deleted);
        let plan = |file: FileDifference| {
            let stamp = self.stamp(&file.path).filter(|_| !file.added);
            (file, stamp)
        };
        differences.into_iter().map(plan).collect()
    }

    fn stamp(&self, path: &str) -> Option<Stamp> {
        let metadata = self.vault.root.join(path).symlink_metadata().ok();
        metadata.filter(|metadata| !metadata.is_dir()).map(|metadata| Stamp::of(&metadata))
    }

    fn is_same(&self, export: &Export, path: &str) -> bool {
        let content = |file: PathBuf| match file.read_link() {
            Ok(target) => Some(target.into_os_string().into_encoded_bytes()),
            Err(_) => file.is_file().then(|| fs::read(file).ok()).flatten(),
        };
        content(export.file(path)).is_some_and(|bytes| content(self.vault.root.join(path)) == Some(bytes))
    }

    /// Whether none of the planned files has uncommitted edits. An edit that git would never commit is an error,
    /// since trying again would not help.
    fn are_as_committed(&self, repo: &Repo, commit: Option<&CommitId>, planned: &[Planned]) -> Result<bool> {
        let all: Vec<_> = paths(planned, |_| true).collect();
        let status = repo.status(&all, self.deadline)?;
        let ignored = IgnoredPaths::among(&status);
        let overlooked: HashSet<_> = repo.overlooked(self.deadline)?.into_iter().collect();
        let unwatched = paths(planned, |file| !file.added && overlooked.contains(&file.path));
        let committed = repo.export("earlier", commit, unwatched, self.deadline)?;
        let is_only_here = |path: &&&str| {
            self.stamp(path).is_some()
                && (ignored.covers(path) || overlooked.contains(**path) && !self.is_same(&committed, path))
        };
        match all.iter().find(is_only_here) {
            Some(path) => Err(Error::refused(
                format!(
                    "The remote changes {path}, whose text here is in no commit: git \
                     ignores it or overlooks its edits."
                ),
                "Move that file away, then sync again.",
            )),
            None => Ok(status.iter().all(|(_, state)| *state == FileStatus::Ignored)),
        }
    }

    /// False if the file is no longer the one that was stamped.
    fn arrive(&self, source: &Export, (file, before): &Planned) -> Result<bool> {
        self.deadline.check()?;
        let arrived = self.replace(source, file, *before).cannot(format!("update {}", file.path));
        fail_point::reach("sync-arrived");
        arrived
    }

    fn replace(
        &self,
        source: &Export,
        difference: &FileDifference,
        before: Option<Stamp>,
    ) -> io::Result<bool> {
        let (root, path) = (&self.vault.root, difference.path.as_str());
        let target = root.join(path);
        let folders = || target.ancestors().skip(1).take_while(|folder| folder != root);
        if folders().any(Path::is_symlink) {
            return Err(io::Error::other("a folder above it is a symbolic link"));
        }
        // Git takes a submodule without a folder for deleted. What is checked out in one is the user's to update.
        if difference.is_submodule && difference.deleted {
            let _ = fs::remove_dir(&target);
            return Ok(true);
        } else if difference.is_submodule {
            return fs::create_dir_all(&target).map(|()| true);
        }
        let folder = target.parent().unwrap_or(root);
        let name = self.journal.new_slot(folder);
        let slot = self.journal.slot(&name);
        if !difference.deleted {
            if target.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                remove_empty_folders(&target).map_err(|_| {
                    io::Error::other("a folder with files in it stands there, and must be moved away first")
                })?;
            }
            stage_arrival(&source.file(path), &slot, &target, difference)?;
        }
        // Read before the stamp is compared, so that these are the bytes which git holds.
        let (old, new) = (note_digest(path, &target), note_digest(path, &slot));
        if let Some(old) = &old {
            self.journal.watch_ahead(&name, path, old);
        }
        let is_untouched = |file: &Path| has_stamp(file, before);
        let swapped = match (difference.deleted, before) {
            (true, None) if self.stamp(path).is_none() => Ok(SwapOutcome::Done),
            (true, _) => swap::remove(&slot, &target, is_untouched),
            (false, None) => swap::create(&slot, &target),
            (false, Some(_)) => swap::replace(&slot, &target, is_untouched),
        };
        let has_landed = matches!(swapped, Ok(SwapOutcome::Done));
        let expected_in_slot = if has_landed { old } else { new.or(old) };
        match expected_in_slot {
            Some(known) => self.journal.watch(&name, path, &known, &self.displaced),
            // A file that was taken out and could not be put back is someone's save.
            None if !has_landed && difference.deleted => self.journal.watch(&name, path, "", &self.displaced),
            None => drop(files::remove(&slot)),
        }
        if has_landed && difference.deleted {
            let _ = folders().try_for_each(fs::remove_dir);
        }
        files::sync_folder(folder);
        swapped.map(|_| has_landed)
    }
}

/// Whether `file` still has `stamp`, apart from its inode's time, which a rename changes.
fn has_stamp(file: &Path, stamp: Option<Stamp>) -> bool {
    let lasting = |stamp: Stamp| Stamp { changed: 0, ..stamp };
    file.symlink_metadata().ok().map(|metadata| lasting(Stamp::of(&metadata))) == stamp.map(lasting)
}

/// Removes `folder` if there is nothing but folders in it, at any depth. Git does not know of such a one.
fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

/// Copies an exported file to the slot from which it takes `target`'s place.
fn stage_arrival(exported: &Path, slot: &Path, target: &Path, difference: &FileDifference) -> io::Result<()> {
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

/// The digest of `file`, if `path` names a note. Only notes have displaced versions.
fn note_digest(path: &str, file: &Path) -> Option<String> {
    if !is_note_name(path) || file.is_symlink() {
        return None;
    }
    Note::read_file(file).ok().map(|(note, _)| digest(&note.bytes))
}

/// The wanted paths that are files.
fn paths(planned: &[Planned], is_wanted: impl Fn(&FileDifference) -> bool) -> impl Iterator<Item = &str> {
    planned
        .iter()
        .filter(move |(file, _)| !file.is_submodule && is_wanted(file))
        .map(|(file, _)| file.path.as_str())
}
