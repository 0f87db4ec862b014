//! Puts the files of a sync into the vault, each by one rename, and never over an edit.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::WriteLock;
use crate::error::{Cannot, Error, Result};
use crate::fail_point;
use crate::git::{Difference, Repo, State};
use crate::platform::files::{self, Stamp};

impl WriteLock<'_> {
    /// Makes each of `differences` as it is in the folder `source`. False if someone edited one of them
    /// first; those that arrived by then stay, and merge as equal changes in the next round.
    pub fn bring_in(&self, repo: &Repo, source: &Path, differences: &[Difference]) -> Result<bool> {
        let root = &self.vault.root;
        let stamp = |path: &str| {
            root.join(path)
                .symlink_metadata()
                .ok()
                .filter(|metadata| !metadata.is_dir())
                .map(|metadata| Stamp::of(&metadata))
        };
        // Stamps first: an edit before this shows in the status, and one after it in the stamp.
        let mut planned: Vec<_> =
            differences.iter().map(|difference| (difference, stamp(&difference.path))).collect();
        let present: Vec<_> = differences.iter().map(|difference| difference.path.as_str()).collect();
        let status = repo.status(&present, self.deadline)?;
        let is_in_the_way = |path: &&str| {
            stamp(path).is_some()
                && status
                    .iter()
                    .any(|(ignored, state)| *state == State::Ignored && path.starts_with(ignored.as_str()))
        };
        if let Some(path) = present.iter().copied().find(is_in_the_way) {
            return Err(Error::refused(
                format!("The remote has {path}, and so does the vault, where git ignores it."),
                "Move that file away, then sync again.",
            ));
        }
        if status.iter().any(|(_, state)| *state != State::Ignored) {
            return Ok(false);
        }
        planned.sort_by_key(|(difference, _)| !difference.deleted);
        for (difference, before) in planned {
            self.deadline.check()?;
            let is_untouched = || stamp(&difference.path) == before;
            if !self.arrive(source, difference, is_untouched).cannot(format!("update {}", difference.path))? {
                return Ok(false);
            }
            fail_point::reach("sync-arrived");
        }
        Ok(true)
    }

    fn arrive(
        &self,
        source: &Path,
        difference: &Difference,
        is_untouched: impl Fn() -> bool,
    ) -> io::Result<bool> {
        let (root, arriving) = (&self.vault.root, source.join(&difference.path));
        let target = root.join(&difference.path);
        let folders = || target.ancestors().skip(1).take_while(|folder| folder != root);
        if folders().any(Path::is_symlink) {
            return Err(io::Error::other("a folder above it is a symbolic link"));
        }
        if difference.deleted {
            let removed = is_untouched().then(|| fs::remove_file(&target)).transpose()?.is_some();
            let _ = folders().try_for_each(fs::remove_dir);
            return Ok(removed);
        }
        let folder = target.parent().unwrap_or(root);
        fs::create_dir_all(folder)?;
        let staged =
            if arriving.is_symlink() { arriving.clone() } else { self.journal.staging_place(folder) };
        if staged != arriving {
            fs::copy(&arriving, &staged)?;
            let file = File::options().append(true).open(&staged)?;
            target
                .metadata()
                .ok()
                .filter(|_| difference.same_mode)
                .map_or(Ok(()), |original| files::inherit_access(&file, &original))?;
            file.sync_all()?;
        }
        if !is_untouched() {
            return fs::remove_file(&staged).map(|()| false);
        }
        fs::rename(&staged, &target)?;
        files::sync_folder(folder);
        Ok(true)
    }
}
