//! Displaced text: versions of notes that git never saw, kept for 30 days in the data folder.
//!
//! Each note has a folder, with the note's path in a file called `path`. A version's name is
//! `<microseconds>_<commit>_<blob>.md`: when it was displaced, and what git had then. An append
//! displaces nothing, so it leaves only an empty append marker, `…_<length>_<digest>.prefix`, for the text before it.
//! A version that was only in git's index has `staged` for its blob.
//! The file `mode` has the permissions that the note had when it was last deleted, in octal.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::former_roots::{FormerRoot, root_id};
use super::intent::digest;
use super::journal::Journal;
use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::git::{CommitId, Repo};
use crate::platform::files;
use crate::vault::Note;

const RETENTION: Duration = Duration::from_secs(30 * 86_400);
/// Stands in a version's file name for a commit or a blob that did not exist.
const NONE: &str = "none";
/// Stands in a version's file name for the blob of a version that was only in git's index.
const STAGED: &str = "staged";

/// The displaced versions of one vault.
pub struct DisplacedStore {
    folder: PathBuf,
    former_roots: Vec<FormerRoot>,
}

/// One displaced version of a note.
#[derive(Clone, Debug)]
pub struct DisplacedVersion {
    /// When the version was displaced, in microseconds since 1970.
    pub micros: i64,
    /// The commit that was current then.
    pub commit: Option<CommitId>,
    /// The short id of the note's blob in that commit, or `NONE` or `STAGED`.
    blob: String,
    file: PathBuf,
    /// Set if an append displaced the version, so that its text was not stored.
    prefix: Option<AppendMarker>,
}

/// Identifies a note's text before an append, which is a prefix of the text after it.
#[derive(Clone, Debug)]
struct AppendMarker {
    length: usize,
    digest: String,
}

impl DisplacedVersion {
    /// Reads the version's text. `None` if the file cannot be read, or if the change was an append: that loses no text,
    /// so no copy was made.
    pub fn read(&self) -> Option<Note> {
        if self.is_append_marker() {
            return None;
        }
        let (note, _) = Note::read_file(&self.file).ok()?;
        Some(note)
    }

    /// Recovers the text that an append displaced from the start of `later`, a later version of the note.
    /// `None` if the change was no append, or `later` starts with other bytes.
    pub fn recover_prefix_from(&self, later: &Note) -> Option<Note> {
        let marker = self.prefix.as_ref()?;
        let start = later.bytes.get(..marker.length)?;
        if digest(start) != marker.digest {
            return None;
        }
        Some(Note { bytes: start.to_vec() })
    }

    /// Whether an append displaced the version, so that only its length and digest were stored.
    pub fn is_append_marker(&self) -> bool {
        self.prefix.is_some()
    }

    /// Whether the version came from git's index. Such text may never have been the note on disk just before a change.
    pub fn was_staged(&self) -> bool {
        self.blob == STAGED
    }

    /// Parses the file name `<micros>_<commit>_<blob>`, which an append marker continues with `_<length>_<digest>`.
    fn parse(file: PathBuf) -> Option<Self> {
        let fields: Vec<_> = file.file_stem()?.to_str()?.split('_').collect();
        let [micros, commit, blob, marker_fields @ ..] = fields.as_slice() else { return None };
        let prefix = match marker_fields {
            [] => None,
            [length, digest] => {
                Some(AppendMarker { length: length.parse().ok()?, digest: (*digest).to_owned() })
            }
            _ => return None,
        };
        Some(Self {
            micros: micros.parse().ok()?,
            commit: if *commit == NONE { None } else { Some(CommitId::new(commit)) },
            blob: (*blob).to_owned(),
            prefix,
            file: file.clone(),
        })
    }
}

impl DisplacedStore {
    /// Locates the store of the vault that `journal` belongs to, without creating anything.
    pub fn locate(data_dir: &Path, journal: &Journal) -> Self {
        Self {
            folder: data_dir.join("displaced").join(root_id(journal.root())),
            former_roots: journal.former_roots(),
        }
    }

    /// The displaced versions of the note at `path`, newest first.
    pub fn versions(&self, path: &str) -> Vec<DisplacedVersion> {
        let mut versions = Vec::new();
        for (vault_folder, left_at) in self.vault_folders() {
            let note_folder = vault_folder.join(digest(path.as_bytes()));
            let stored = files::children(&note_folder).filter_map(DisplacedVersion::parse);
            // What was filed under a root after the vault had left it belongs to another vault.
            versions.extend(stored.filter(|version| version.micros < left_at));
        }
        versions.sort_by_key(|version| std::cmp::Reverse(version.micros));
        versions.dedup_by_key(|version| version.micros);
        versions
    }

    /// The displaced versions of every note whose path passes `is_wanted`, in no order.
    pub fn versions_of_notes(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<DisplacedVersion> {
        let mut versions = Vec::new();
        for note_folder in self.note_folders() {
            if files::read_settings(&note_folder.join("path")).is_some_and(|path| is_wanted(&path)) {
                versions.extend(files::children(&note_folder).filter_map(DisplacedVersion::parse));
            }
        }
        versions
    }

    /// The path of every note that has a folder in the store.
    pub fn paths(&self) -> Vec<String> {
        self.note_folders()
            .filter_map(|note_folder| files::read_settings(&note_folder.join("path")))
            .collect()
    }

    /// The folder of every note in the store, under the vault's current and former roots.
    fn note_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.vault_folders().into_iter().flat_map(|(vault_folder, _)| files::children(&vault_folder))
    }

    /// The store's folder for the vault's current root, and then for each former root. Each comes with the time, in
    /// microseconds, at which the vault left that root.
    fn vault_folders(&self) -> Vec<(PathBuf, i64)> {
        let mut folders = vec![(self.folder.clone(), i64::MAX)];
        for root in &self.former_roots {
            // `.hive/` can arrive with a synced folder, so a name from the journal is never taken as a path.
            if root.name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                folders.push((self.folder.with_file_name(&root.name), root.until));
            }
        }
        folders
    }

    /// Removes the expired versions of every vault, and the folder of each note that has only expired files left.
    pub fn prune(data_dir: &Path) {
        let is_expired = |file: &Path| files::age(file) > RETENTION;
        let vault_folders = files::children(&data_dir.join("displaced"));
        for note_folder in vault_folders.flat_map(|vault_folder| files::children(&vault_folder)) {
            for version in files::children(&note_folder).filter_map(DisplacedVersion::parse) {
                if is_expired(&version.file) {
                    let _ = fs::remove_file(version.file);
                }
            }
            if files::children(&note_folder).all(|file| is_expired(&file)) {
                let _ = fs::remove_file(note_folder.join("mode"));
                let _ = fs::remove_file(note_folder.join("path")).and_then(|()| fs::remove_dir(&note_folder));
            }
        }
    }

    /// Backs up the text `old` of the note at `path` before `new` replaces it (`None` for a deletion), unless git has
    /// that text. Returns the file that was written, if any. Fails if text that git lacks cannot be copied.
    pub(super) fn keep_unless_in_git(
        &self,
        repo: Option<&Repo>,
        path: &str,
        old: &Note,
        new: Option<&Note>,
        deadline: &Deadline,
    ) -> Result<Option<PathBuf>> {
        let mut commit = NONE;
        let mut blob = NONE;
        let mut is_in_git = false;
        let committed = repo.and_then(|repo| repo.committed_note(path, deadline));
        if let (Some(repo), Some(committed)) = (repo, &committed) {
            commit = &committed.commit;
            blob = committed.blob.as_deref().map_or(NONE, crate::git::abbreviate_id);
            is_in_git = repo.has_bytes(committed, path, &old.bytes, deadline);
        }
        // Committed text needs no backup, unless the note was edited and changed back since that commit. Without a
        // backup, the note's history would then show this text only as older than those edits.
        if is_in_git && !self.has_version_based_on(path, blob) {
            return Ok(None);
        }
        let name = format!("{}_{commit}_{blob}", jiff::Timestamp::now().as_microsecond());
        let is_append = new.is_some_and(|new| new.bytes.starts_with(&old.bytes));
        if is_append {
            // An append loses no text, so a marker with the old length is enough, and failing to write it is harmless.
            return Ok(self.write_append_marker(path, &name, old).ok());
        }
        let copy = self.note_folder(path).join(format!("{name}.md"));
        let write_result = self
            .write_version(path, &copy, old)
            .cannot(format!("keep the text that this would displace from {path}, which git does not hold"));
        match write_result {
            Ok(()) => Ok(Some(copy)),
            Err(_) if is_in_git => Ok(None),
            Err(error) => Err(Error::failed(
                error.cause,
                format!(
                    "Nothing changed. Make {} writable (HIVE_DATA_DIR), or commit the note first.",
                    self.folder.display()
                ),
            )),
        }
    }

    /// Whether the newest displaced version of `path` was saved while the note's committed blob was `blob`.
    fn has_version_based_on(&self, path: &str, blob: &str) -> bool {
        self.versions(path).first().is_some_and(|latest| latest.blob == blob)
    }

    /// Creates and returns an empty file whose name is `name` plus the length and digest of `old`, the text of the note
    /// at `path` before an append.
    fn write_append_marker(&self, path: &str, name: &str, old: &Note) -> std::io::Result<PathBuf> {
        let file_name = format!("{name}_{}_{}.prefix", old.bytes.len(), digest(&old.bytes));
        let marker = self.note_folder(path).join(file_name);
        self.create_note_folder(path)?;
        fs::File::create(&marker)?;
        Ok(marker)
    }

    /// Saves `note` as a version of `path` whether or not git has it, unless it equals the latest saved version.
    pub fn keep_version(&self, path: &str, note: &Note) -> Result<()> {
        if self.is_latest_version(path, note) {
            return Ok(());
        }
        // Without a repository to ask, the text counts as missing from git.
        self.keep_unless_in_git(None, path, note, None, &Deadline::none())?;
        Ok(())
    }

    /// Saves `note`, the version of `path` that only git's index has, unless it equals the latest saved version.
    pub fn keep_staged(&self, path: &str, note: &Note) -> Result<()> {
        if self.is_latest_version(path, note) {
            return Ok(());
        }
        let name = format!("{}_{NONE}_{STAGED}.md", jiff::Timestamp::now().as_microsecond());
        self.write_version(path, &self.note_folder(path).join(name), note)
            .cannot(format!("keep the staged version of {path}"))
    }

    /// Whether `note` equals the newest displaced version of `path`.
    fn is_latest_version(&self, path: &str, note: &Note) -> bool {
        let latest = self.versions(path).first().and_then(DisplacedVersion::read);
        latest.as_ref() == Some(note)
    }

    /// Atomically writes `note` to the file `copy`, in the store's folder for `path`, and syncs it to disk.
    fn write_version(&self, path: &str, copy: &Path, note: &Note) -> std::io::Result<()> {
        let folder = self.note_folder(path);
        self.create_note_folder(path)?;
        crate::fail_point::write("displace")?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&note.bytes)?;
        files::sync(file.as_file())?;
        file.persist(copy)?;
        files::sync_folder(&folder);
        Ok(())
    }

    /// Saves the file mode of a note that is about to be deleted, since git does not keep it.
    pub(super) fn keep_mode(&self, path: &str, mode: u32) {
        let _ = self
            .create_note_folder(path)
            .and_then(|()| fs::write(self.note_folder(path).join("mode"), format!("{mode:o}")));
    }

    /// The file mode that the note at `path` had when it was last deleted, if that was saved.
    pub(super) fn mode_at_deletion(&self, path: &str) -> Option<u32> {
        for (vault_folder, _) in self.vault_folders() {
            let mode_file = vault_folder.join(digest(path.as_bytes())).join("mode");
            if let Some(octal) = files::read_settings(&mode_file) {
                return u32::from_str_radix(&octal, 8).ok();
            }
        }
        None
    }

    /// Files the displaced versions of the note at `from` under its new path `to`. Failures are ignored.
    pub(super) fn move_versions(&self, from: &str, to: &str) {
        for version in self.versions(from) {
            let new_file = self.note_folder(to).join(version.file.file_name().unwrap_or_default());
            if self.create_note_folder(to).is_err() {
                continue;
            }
            if version.file.starts_with(&self.folder) {
                let _ = files::rename(&version.file, new_file);
            } else {
                // A version under a former root may still serve the vault that this one was copied from.
                let _ = fs::copy(&version.file, new_file);
            }
        }
    }

    /// Creates the store's folder for the note at `path`, with the file that records the path, unless it exists.
    fn create_note_folder(&self, path: &str) -> std::io::Result<()> {
        let folder = self.note_folder(path);
        if folder.is_dir() {
            return Ok(());
        }
        files::create_private_folder(&folder)?;
        fs::write(folder.join("path"), path)
    }

    /// The folder that holds the displaced versions of the note at `path`, under the vault's current root.
    fn note_folder(&self, path: &str) -> PathBuf {
        self.folder.join(digest(path.as_bytes()))
    }
}
