//! Stages files for a plumbing commit, and finds the blobs that git stored for them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use git2::{FileMode, ObjectType, Oid};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitLock, Repo};
use crate::platform::files;

/// More paths than this may not fit on a command line.
const MAX_PATH_ARGUMENTS: usize = 20;
/// Above this file size, predicting a blob's id by hashing the file takes longer than asking git.
const MAX_PREDICTED_BYTES: u64 = 256 << 10;

/// Index entries by path. The value is the blob and the mode of a regular file, or `None` for any other entry.
pub(super) type StagedPaths = HashMap<String, Option<(Oid, FileMode)>>;

impl Repo {
    /// Stages `paths` as they are on disk, and returns their index entries. The result may include entries of other
    /// paths too. `None` if git refused to stage them.
    pub(super) fn stage(
        &self,
        paths: &[&str],
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<Option<StagedPaths>> {
        let predicted_blobs = self.predict_new_blobs(paths);
        let path_list = paths.iter().flat_map(|path| path.bytes().chain([0])).collect();
        let args = ["update-index", "--add", "--remove", "--ignore-skip-worktree-entries", "-z", "--stdin"];
        if !self.git().args(args).input(path_list).under(commit_lock).run(deadline)?.succeeded() {
            return Ok(None);
        }
        // The predicted blobs did not exist before. If they exist now, git stored the files with no filter or
        // conversion, so their entries are known without a second git process, which would read the whole index again.
        if let Some(blobs) = predicted_blobs
            && blobs.iter().all(|blob| self.has_object(*blob))
        {
            let mut staged = StagedPaths::new();
            for (path, blob) in paths.iter().zip(blobs) {
                staged.insert((*path).to_owned(), Some((blob, FileMode::Blob)));
            }
            return Ok(Some(staged));
        }
        self.read_staged_paths(paths, deadline).map(Some)
    }

    /// The blob ids that the files at `paths` will get if git stores them unconverted. A prediction is made only if
    /// every file is small, regular and not executable, and the ids are distinct and new to the repository.
    fn predict_new_blobs(&self, paths: &[&str]) -> Option<Vec<Oid>> {
        let libgit2 = self.libgit2()?;
        let objects = libgit2.odb().ok()?;
        let head_tree = libgit2.head().ok()?.peel_to_tree().ok()?;
        let mut blobs = Vec::new();
        for path in paths {
            let file = self.vault.join(path);
            let metadata = file.symlink_metadata().ok()?;
            let is_executable = files::mode_of(&metadata).is_some_and(|mode| mode & 0o111 != 0);
            // On a file system without modes, git keeps the mode that the path has in HEAD.
            let committed = head_tree.get_path(Path::new(&format!("{}{path}", self.prefix)));
            let had_another_mode = committed.is_ok_and(|entry| entry.filemode() != i32::from(FileMode::Blob));
            if !metadata.is_file()
                || metadata.len() > MAX_PREDICTED_BYTES
                || is_executable
                || had_another_mode
            {
                return None;
            }
            let bytes = std::fs::read(file).ok()?;
            blobs.push(Oid::hash_object(ObjectType::Blob, &bytes).ok()?);
        }
        let has_duplicates = blobs.iter().collect::<HashSet<_>>().len() < blobs.len();
        if has_duplicates || blobs.iter().any(|blob| objects.exists(*blob)) {
            return None;
        }
        Some(blobs)
    }

    /// Whether the object database contains `id`.
    fn has_object(&self, id: Oid) -> bool {
        self.libgit2().is_some_and(|libgit2| libgit2.odb().is_ok_and(|objects| objects.exists(id)))
    }

    /// Asks git for the index entries of `paths`. For many paths, it returns the entries of the whole vault.
    fn read_staged_paths(&self, paths: &[&str], deadline: &Deadline) -> Result<StagedPaths> {
        let pathspecs = if paths.len() <= MAX_PATH_ARGUMENTS { paths } else { &[""] };
        let listing = self.git().args(["ls-files", "--stage", "-z"]).paths(pathspecs).text(deadline)?;
        // Each row is `<mode> <id> <stage>\t<path>`.
        let parse_row = |row: &str| {
            let (fields, path) = row.split_once('\t')?;
            let mut fields = fields.split(' ');
            let regular_file_mode = match fields.next()? {
                "100644" => Some(FileMode::Blob),
                "100755" => Some(FileMode::BlobExecutable),
                _ => None,
            };
            let blob = fields.next()?.parse().ok();
            Some((path.to_owned(), blob.zip(regular_file_mode)))
        };
        Ok(listing.split('\0').filter_map(parse_row).collect())
    }
}
