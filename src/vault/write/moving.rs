//! A move: one rename that decides it, then the notes whose links follow, finished after any crash.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::displaced::Displaced;
use super::intent::{MovePlan, Record, Relink, Step, digest};
use super::{Applied, Terms, WriteLock, check_frontmatter, check_may_change, check_size};
use crate::error::{Cannot, Error, Result};
use crate::fail_point;
use crate::markdown::fold_name;
use crate::platform::files::{self, Stamp};
use crate::vault::catalog::Snapshot;
use crate::vault::relink::{self, Relinker};
use crate::vault::{Note, NotePath, file_name};

impl WriteLock<'_> {
    /// Renames a note and respells the links that this would break. `snapshot` is from under this lock.
    pub fn move_note(
        &self,
        from: &NotePath,
        to: &NotePath,
        snapshot: &Snapshot,
        terms: &Terms,
        displaced: &Displaced,
    ) -> Result<Applied> {
        from.check_is_note()?;
        from.check_is_not_link()?;
        to.check_is_note()?;
        let inode = Stamp::of(&files::open_regular(from.absolute()).cannot(format!("move {from}"))?.1).inode;
        let is_respelling =
            from != to && fold_name(from.as_str()) == fold_name(to.as_str()) && !self.is_listed(to.as_str());
        if to.exists() && !is_respelling {
            return Err(Error::refused(
                format!("{to} already exists."),
                "A move never overwrites; choose another `to`.",
            ));
        }
        to.check_new_names()?;
        let mut plan = MovePlan { from: from.to_string(), to: to.to_string(), inode, relinks: Vec::new() };
        let staged = |plan: &MovePlan| {
            plan.relinks.iter().map(|relink| self.journal.staged(&relink.staged)).collect::<Vec<PathBuf>>()
        };
        self.stage_relinks(&mut plan, snapshot, displaced).inspect_err(|_| self.give_up(&staged(&plan)))?;

        let others: Vec<_> =
            plan.relinks.iter().map(|relink| relink.path.clone()).filter(|path| *path != plan.to).collect();
        let updated = match others.len() {
            0 => String::new(),
            count => format!(
                " Updated links in {count} note{}: {}",
                if count == 1 { "" } else { "s" },
                crate::markdown::lines::shorten(&others.join(", "), 400)
            ),
        };
        // A draft that the user has kept out of git stays out.
        let is_tracked = |path: &String| {
            self.journal
                .repo()
                .and_then(|repo| repo.committed(path, b""))
                .is_none_or(|committed| committed.blob.is_some())
        };
        let mut record = Record {
            paths: [plan.from.clone(), plan.to.clone()]
                .into_iter()
                .chain(others.into_iter().filter(is_tracked))
                .collect(),
            message: format!("vault: move {from} → {to}"),
            reply: format!("Moved {from} → {to}.{updated}"),
            commit: terms.commit,
            key: terms.key.clone(),
            step: Step::Move(plan.clone()),
            result: None,
        };
        let folder = to.folder();
        let rename = || {
            self.journal.open_intent(&record)?;
            fail_point::reach("intent-recorded");
            self.deadline.begin_change()?;
            let rename =
                if is_respelling { |from: &_, to: &_| fs::rename(from, to) } else { files::rename_new };
            let renamed = fs::create_dir_all(folder).and_then(|()| rename(from.absolute(), to.absolute()));
            renamed.inspect_err(|_| self.deadline.abandon_change()).cannot(format!("move {from} to {to}"))
        };
        rename().inspect_err(|_| self.give_up(&staged(&plan)))?;
        fail_point::reach("renamed");
        files::sync_folder(folder);
        displaced.follow_move(from, to);
        for path in self.finish_move(&plan) {
            record.reply += &format!("\nThe links in {path} could not be updated; patch them by hand.");
        }
        Ok(self.conclude(record))
    }

    fn stage_relinks(&self, plan: &mut MovePlan, snapshot: &Snapshot, displaced: &Displaced) -> Result<()> {
        let (from, to) = (plan.from.clone(), plan.to.clone());
        let relinker = Relinker::new(snapshot, &from, &to);
        for source in relinker.affected() {
            self.deadline.check()?;
            let path = self.vault.place(source)?;
            // What cannot be read has no links that we know of.
            let Ok(Some((old, metadata))) = Note::read_with_metadata(&path) else { continue };
            let swaps = relinker.swaps(source, &old.text());
            if swaps.is_empty() {
                continue;
            }
            let stage = || {
                let text = old.editable_text(&path)?;
                let edited = relink::apply(text, &swaps);
                check_frontmatter(text, &edited)?;
                let new = Note::with_text(Some(&old), &edited);
                check_may_change(&path, &metadata)?;
                check_size(&path, new.bytes.len())?;
                displaced.keep(self.journal.repo(), &path, &old, Some(&new))?;
                self.stage(path.folder(), &new, Some(&metadata)).cannot(format!("write {path}"))
            };
            let staged = stage().map_err(|error| Error {
                cause: format!("Not moved, since the links in {path} could not follow. {}", error.cause),
                ..error
            })?;
            let path = if source == from { to.clone() } else { source.to_owned() };
            plan.relinks.push(Relink {
                path,
                before: digest(&old.bytes),
                staged: self.journal.name_of(&staged),
                swaps,
            });
        }
        Ok(())
    }

    /// Whether the deciding rename happened. Only exact names count, since it may change case alone.
    pub(super) fn has_moved(&self, plan: &MovePlan) -> bool {
        let is_same_file = || {
            plan.inode != 0
                && self
                    .vault
                    .root
                    .join(&plan.to)
                    .metadata()
                    .is_ok_and(|metadata| Stamp::of(&metadata).inode == plan.inode)
        };
        self.is_listed(&plan.to) && (!self.is_listed(&plan.from) || is_same_file())
    }

    /// Lands every staged note that has not landed, and returns those that cannot be.
    pub(super) fn finish_move(&self, plan: &MovePlan) -> Vec<String> {
        let mut failed = Vec::new();
        for relink in plan.relinks.iter().filter(|relink| self.journal.staged(&relink.staged).exists()) {
            if let Err(error) = self.land_relink(relink) {
                tracing::warn!(path = relink.path, %error, "links did not follow a move");
                failed.push(relink.path.clone());
            }
            fail_point::reach("relinked");
        }
        failed
    }

    fn land_relink(&self, relink: &Relink) -> io::Result<()> {
        let path = self.vault.place(&relink.path).map_err(io::Error::other)?;
        let staged = self.journal.staged(&relink.staged);
        let (now, metadata) = Note::read_file(path.absolute())?;
        if digest(&now.bytes) != relink.before {
            let text = now.editable_text(&path).map_err(io::Error::other)?;
            let restaged = self.stage(
                path.folder(),
                &Note::with_text(Some(&now), &relink::apply(text, &relink.swaps)),
                Some(&metadata),
            )?;
            fs::rename(restaged, &staged)?;
        }
        fs::rename(staged, path.absolute())?;
        files::sync_folder(path.folder());
        Ok(())
    }

    fn is_listed(&self, path: &str) -> bool {
        let entries =
            fs::read_dir(self.vault.root.join(crate::vault::folder_of(path))).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).any(|name| name == file_name(path))
    }
}
