//! Versions of notes that git never saw, kept for 30 days in the data folder.
//!
//! Each note has a folder, with its path in a file called `path`. A version's name is
//! `<microseconds>_<commit>_<blob>.md`: when it was displaced, and what git had then. An append
//! displaces nothing, so it leaves only an empty `…_<length>_<digest>.prefix` that marks where it began.
//! A version that was only in git's index has `staged` for its blob.
//! The file `mode` has the permissions that the note had when it was last deleted, in octal.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::former_roots::{FormerRoot, place_name};
use super::intent::digest;
use super::journal::Journal;
use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::git::{CommitId, Repo};
use crate::platform::files;
use crate::vault::Note;

const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
const NONE: &str = "none";
const STAGED: &str = "staged";

/// The displaced versions of one vault.
pub struct DisplacedStore {
    folder: PathBuf,
    former_places: Vec<FormerRoot>,
}

/// One displaced version.
#[derive(Clone, Debug)]
pub struct DisplacedVersion {
    /// When it was displaced, in microseconds since 1970.
    pub micros: i64,
    /// The commit that was current then.
    pub commit: Option<CommitId>,
    blob: String,
    file: PathBuf,
    prefix: Option<(usize, String)>,
}

impl DisplacedVersion {
    /// Its bytes, unless it is a prefix.
    pub fn read(&self) -> Option<Note> {
        if self.is_prefix() { None } else { Note::read_file(&self.file).ok().map(|(note, _)| note) }
    }

    /// Its bytes, if it is a prefix and `later` starts with it.
    pub fn start_of(&self, later: &Note) -> Option<Note> {
        let (length, wanted) = self.prefix.as_ref()?;
        let start = later.bytes.get(..*length)?;
        (digest(start) == *wanted).then(|| Note { bytes: start.to_vec() })
    }

    /// Whether an append displaced it, so that only its length and digest were stored.
    pub fn is_prefix(&self) -> bool {
        self.prefix.is_some()
    }

    /// Whether it was only staged, and so need not have been the note just before any change.
    pub fn was_staged(&self) -> bool {
        self.blob == STAGED
    }

    fn parse(file: PathBuf) -> Option<Self> {
        let fields: Vec<_> = file.file_stem()?.to_str()?.split('_').collect();
        let (micros, commit, blob, prefix) = match fields.as_slice() {
            [micros, commit, blob] => (micros, commit, blob, None),
            [micros, commit, blob, length, digest] => {
                (micros, commit, blob, Some((length.parse().ok()?, (*digest).to_owned())))
            }
            _ => return None,
        };
        Some(Self {
            micros: micros.parse().ok()?,
            commit: (*commit != NONE).then(|| CommitId::new(commit)),
            blob: (*blob).to_owned(),
            prefix,
            file: file.clone(),
        })
    }
}

impl DisplacedStore {
    /// Those of the vault that `journal` belongs to.
    pub fn of(data_dir: &Path, journal: &Journal) -> Self {
        Self {
            folder: data_dir.join("displaced").join(place_name(journal.root())),
            former_places: journal.former_places(),
        }
    }

    /// The versions of a note, newest first.
    pub fn versions(&self, path: &str) -> Vec<DisplacedVersion> {
        let mut versions = Vec::new();
        for (folder, until) in self.folders() {
            let kept =
                files::children(&folder.join(digest(path.as_bytes()))).filter_map(DisplacedVersion::parse);
            versions.extend(kept.filter(|kept| kept.micros < until));
        }
        versions.sort_by_key(|version| std::cmp::Reverse(version.micros));
        versions.dedup_by_key(|version| version.micros);
        versions
    }

    /// The versions of all the notes whose path `is_wanted`, in no order.
    pub fn of_notes(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<DisplacedVersion> {
        let notes = self.folders().into_iter().flat_map(|(folder, _)| files::children(&folder));
        let notes = notes
            .filter(|note| files::read_settings(&note.join("path")).is_some_and(|path| is_wanted(&path)));
        notes.flat_map(|note| files::children(&note)).filter_map(DisplacedVersion::parse).collect()
    }

    /// The path of every note that has versions here.
    pub fn paths(&self) -> Vec<String> {
        let notes = self.folders().into_iter().flat_map(|(folder, _)| files::children(&folder));
        notes.filter_map(|note| files::read_settings(&note.join("path"))).collect()
    }

    /// The folder of each place where the vault has been, with the time until which it was ours.
    fn folders(&self) -> Vec<(PathBuf, i64)> {
        let mut folders = vec![(self.folder.clone(), i64::MAX)];
        for place in &self.former_places {
            // `.hive/` can arrive with a synced folder, so a name from the journal is never taken as a path.
            if place.name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                folders.push((self.folder.with_file_name(&place.name), place.until));
            }
        }
        folders
    }

    /// Removes the versions of every vault that have been kept long enough.
    pub fn prune(data_dir: &Path) {
        for note in files::children(&data_dir.join("displaced")).flat_map(|vault| files::children(&vault)) {
            let is_expired = |file: &PathBuf| files::age(file) > KEPT_FOR;
            for kept in files::children(&note).filter_map(DisplacedVersion::parse) {
                if is_expired(&kept.file) {
                    let _ = fs::remove_file(kept.file);
                }
            }
            if files::children(&note).all(|file| is_expired(&file)) {
                let _ = fs::remove_file(note.join("mode"));
                let _ = fs::remove_file(note.join("path")).and_then(|()| fs::remove_dir(&note));
            }
        }
    }

    /// Keeps `old` before `new` takes its place, unless git has it. Failing to refuses the change.
    /// Returns the file that it made.
    pub(super) fn keep(
        &self,
        repo: Option<&Repo>,
        path: &str,
        old: &Note,
        new: Option<&Note>,
        deadline: &Deadline,
    ) -> Result<Option<PathBuf>> {
        let (mut commit, mut blob, mut in_git) = (NONE, NONE, false);
        let committed = repo.and_then(|repo| repo.committed(path, deadline));
        if let (Some(repo), Some(committed)) = (repo, &committed) {
            commit = &committed.commit;
            blob = committed.blob.as_deref().map_or(NONE, crate::git::short);
            in_git = repo.has_bytes(committed, path, &old.bytes, deadline);
        }
        // Text that git has is kept too if the note went through other versions since that commit.
        // Otherwise its history would show this text as older than those versions.
        if in_git && self.versions(path).first().is_none_or(|latest| latest.blob != blob) {
            return Ok(None);
        }
        let folder = self.folder_of(path);
        let name = format!("{}_{commit}_{blob}", jiff::Timestamp::now().as_microsecond());
        if new.is_some_and(|new| new.bytes.starts_with(&old.bytes)) {
            let mark = folder.join(format!("{name}_{}_{}.prefix", old.bytes.len(), digest(&old.bytes)));
            return Ok(self.create(path).and_then(|()| fs::File::create(&mark)).ok().map(|_| mark));
        }
        let copy = folder.join(format!("{name}.md"));
        match self
            .store(path, &copy, old)
            .cannot(format!("keep the text that this would displace from {path}, which git does not hold"))
        {
            Err(error) if !in_git => Err(Error::failed(
                error.cause,
                format!(
                    "Nothing changed. Make {} writable (HIVE_DATA_DIR), or commit the note first.",
                    self.folder.display()
                ),
            )),
            stored => Ok(stored.ok().map(|()| copy)),
        }
    }

    /// Keeps `note` as a version of `path`, whatever git holds, unless it is the latest one.
    pub fn keep_anyway(&self, path: &str, note: &Note) -> Result<()> {
        if self.is_latest(path, note) {
            return Ok(());
        }
        self.keep(None, path, note, None, &Deadline::none()).map(drop)
    }

    /// Keeps the version of `path` that only git's index has.
    pub fn keep_staged(&self, path: &str, note: &Note) -> Result<()> {
        if self.is_latest(path, note) {
            return Ok(());
        }
        let name = format!("{}_{NONE}_{STAGED}.md", jiff::Timestamp::now().as_microsecond());
        self.store(path, &self.folder_of(path).join(name), note)
            .cannot(format!("keep the staged version of {path}"))
    }

    fn is_latest(&self, path: &str, note: &Note) -> bool {
        self.versions(path).first().and_then(DisplacedVersion::read).as_ref() == Some(note)
    }

    fn store(&self, path: &str, copy: &Path, note: &Note) -> std::io::Result<()> {
        let folder = self.folder_of(path);
        self.create(path)?;
        crate::fail_point::write("displace")?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&note.bytes)?;
        files::sync(file.as_file())?;
        file.persist(copy)?;
        files::sync_folder(&folder);
        Ok(())
    }

    /// Notes the mode of a note that is about to be deleted, since git does not keep it.
    pub(super) fn keep_mode(&self, path: &str, mode: u32) {
        let _ = self
            .create(path)
            .and_then(|()| fs::write(self.folder_of(path).join("mode"), format!("{mode:o}")));
    }

    /// The mode that the note at `path` had when it was deleted.
    pub(super) fn mode(&self, path: &str) -> Option<u32> {
        let mut notes = self.folders().into_iter().map(|(folder, _)| folder.join(digest(path.as_bytes())));
        let octal = notes.find_map(|note| files::read_settings(&note.join("mode")))?;
        u32::from_str_radix(&octal, 8).ok()
    }

    /// Lets a note's versions follow it to a new name.
    pub(super) fn follow_move(&self, from: &str, to: &str) {
        for kept in self.versions(from) {
            let new_place = self.folder_of(to).join(kept.file.file_name().unwrap_or_default());
            // What is filed under a former place may still serve the vault that this one was copied from.
            let _ = self.create(to).and_then(|()| {
                if kept.file.starts_with(&self.folder) {
                    files::rename(&kept.file, new_place)
                } else {
                    fs::copy(&kept.file, new_place).map(drop)
                }
            });
        }
    }

    fn create(&self, path: &str) -> std::io::Result<()> {
        let folder = self.folder_of(path);
        if folder.is_dir() {
            return Ok(());
        }
        files::create_private_folder(&folder).and_then(|()| fs::write(folder.join("path"), path))
    }

    fn folder_of(&self, path: &str) -> PathBuf {
        self.folder.join(digest(path.as_bytes()))
    }
}
