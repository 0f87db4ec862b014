//! Has git put files in its index, and finds out what it made of them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use git2::{FileMode, ObjectType, Oid};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitLock, Repo};
use crate::platform::files;

/// More paths than this may not fit on a command line.
const MAX_NAMED: usize = 20;
/// Past this size, hashing a file twice takes longer than asking git.
const MAX_FORESEEN_BYTES: u64 = 256 << 10;

/// Paths of the index, each with its blob and mode if it is a plain file.
pub(super) type StagedPaths = HashMap<String, Option<(Oid, FileMode)>>;

impl Repo {
    /// Stages `paths` as they are on disk. Returns what the index then has for them and perhaps for others, or
    /// `None` if git refused.
    pub(super) fn stage(
        &self,
        paths: &[&str],
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<Option<StagedPaths>> {
        let foreseen = self.new_blobs_of(paths);
        let listed = paths.iter().flat_map(|path| path.bytes().chain([0])).collect();
        let flags = ["update-index", "--add", "--remove", "--ignore-skip-worktree-entries", "-z", "--stdin"];
        if !self.git().args(flags).input(listed).under(commit_lock).run(deadline)?.succeeded() {
            return Ok(None);
        }
        // Blobs that were not there before and are now show that git took the files as they are, with no filter or
        // conversion. That saves it reading the whole index again to tell us.
        if let Some(blobs) = foreseen.filter(|blobs| blobs.iter().all(|blob| self.has_object(*blob))) {
            let entry = |(path, blob): (&&str, Oid)| ((*path).to_owned(), Some((blob, FileMode::Blob)));
            return Ok(Some(paths.iter().zip(blobs).map(entry).collect()));
        }
        self.listed_in_index(paths, deadline).map(Some)
    }

    /// The ids of the files at `paths`, provided that they are plain files, differ, and are all new to the repository.
    fn new_blobs_of(&self, paths: &[&str]) -> Option<Vec<Oid>> {
        let library = self.library()?;
        let (objects, tree) = (library.odb().ok()?, library.head().ok()?.peel_to_tree().ok()?);
        let mut blobs = Vec::new();
        for path in paths {
            let file = self.vault.join(path);
            let metadata = file.symlink_metadata().ok()?;
            let is_executable = files::mode_of(&metadata).is_some_and(|mode| mode & 0o111 != 0);
            // On a disk without modes, git keeps the one that a path had.
            let committed = tree.get_path(Path::new(&format!("{}{path}", self.prefix)));
            let had_another_mode = committed.is_ok_and(|entry| entry.filemode() != i32::from(FileMode::Blob));
            if !metadata.is_file() || metadata.len() > MAX_FORESEEN_BYTES || is_executable || had_another_mode
            {
                return None;
            }
            blobs.push(Oid::hash_object(ObjectType::Blob, &std::fs::read(file).ok()?).ok()?);
        }
        let all_differ = blobs.iter().collect::<HashSet<_>>().len() == blobs.len();
        (all_differ && !blobs.iter().any(|blob| objects.exists(*blob))).then_some(blobs)
    }

    fn has_object(&self, id: Oid) -> bool {
        self.library().is_some_and(|library| library.odb().is_ok_and(|objects| objects.exists(id)))
    }

    fn listed_in_index(&self, paths: &[&str], deadline: &Deadline) -> Result<StagedPaths> {
        let named = if paths.len() <= MAX_NAMED { paths } else { &[""] };
        let listing = self.git().args(["ls-files", "--stage", "-z"]).paths(named).text(deadline)?;
        let entry = |row: &str| {
            let (fields, path) = row.split_once('\t')?;
            let mut fields = fields.split(' ');
            let mode = match fields.next()? {
                "100644" => Some(FileMode::Blob),
                "100755" => Some(FileMode::BlobExecutable),
                _ => None,
            };
            Some((path.to_owned(), fields.next()?.parse().ok().zip(mode)))
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }
}
