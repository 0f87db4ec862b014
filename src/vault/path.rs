//! Resolves a caller's text to a path on disk. This is the only such conversion, and its result never lies outside the
//! vault or in a dot-folder.

use std::fmt;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Vault;
use super::note::Note;
use super::path_text::{
    file_name, folder_of, has_extension, has_known_extension, is_deletable_name, is_note_name, join,
    may_hold_links,
};
use super::portable_names::check_name;
use crate::error::{Error, Hint, IoContext, Result};
use crate::platform::exchange;
use crate::platform::files::{self, Stamp};
use crate::text::{fold_name, lines};

const MAX_PATH_BYTES: usize = 2048;
const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;

/// A path inside the vault and outside every dot-folder, spelt as it is on disk, with symbolic links resolved.
/// It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotePath {
    relative: String,
    absolute: PathBuf,
    /// Whether the caller named a symbolic link that leads to this path.
    is_via_symlink: bool,
    /// A private path keeps the spelling that the caller typed, and behaves as if nothing were there.
    is_private: bool,
}

impl NotePath {
    /// The note at this path, or `None` if there is none or it is private.
    pub fn read(&self) -> Result<Option<Note>> {
        Ok(self.read_with_metadata()?.map(|(note, _)| note))
    }

    /// Like [`Self::read`], but first waits for a save that is under way.
    pub fn read_when_saved(&self) -> Result<Option<Note>> {
        exchange::wait_for_save(&self.absolute);
        self.read()
    }

    /// The bytes of the attachment at this path, or `None` if it is larger than `limit`. Fails if it does not exist.
    pub fn read_attachment(&self, limit: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let (file, metadata) = files::open_regular(&self.absolute).cannot(format!("read {self}"))?;
        if metadata.len() > limit as u64 {
            return Ok(None);
        }
        file.take(limit as u64).read_to_end(&mut bytes).cannot(format!("read {self}"))?;
        Ok(Some(bytes))
    }

    /// Like [`Self::read`], and also returns the file's metadata from before the read.
    pub(super) fn read_with_metadata(&self) -> Result<Option<(Note, fs::Metadata)>> {
        if self.is_private {
            return Ok(None);
        }
        match Note::read_file(&self.absolute) {
            Ok(read) => Ok(Some(read)),
            Err(error) if files::is_not_found(&error) => Ok(None),
            // An error of this kind has a message of our own, as for a note that is too large.
            Err(error) if error.kind() == io::ErrorKind::Other => {
                Err(Error::refused(format!("Cannot read {self}: {error}."), "Choose another note."))
            }
            Err(error) => Err(Error::io(format!("read {self}"), &error)),
        }
    }

    /// The path relative to the vault's root, with `/` as separator.
    pub fn as_str(&self) -> &str {
        &self.relative
    }

    pub(super) fn absolute(&self) -> &Path {
        &self.absolute
    }

    /// The absolute path of the parent folder.
    pub(super) fn folder(&self) -> &Path {
        self.absolute.parent().unwrap_or(&self.absolute)
    }

    /// The path of the entry `name` in this folder. The caller must know that the entry is not a symbolic link.
    pub(super) fn child(&self, name: &str) -> Self {
        Self {
            relative: join(&self.relative, name),
            absolute: self.absolute.join(name),
            is_via_symlink: false,
            ..*self
        }
    }

    /// Whether `.hiveprivate` hides this path.
    pub fn is_private(&self) -> bool {
        self.is_private
    }

    /// Whether a file or folder exists at this path. False for a private path.
    pub fn exists(&self) -> bool {
        !self.is_private && self.absolute.exists()
    }

    /// Whether a folder exists at this path. False for a private path.
    pub fn is_folder(&self) -> bool {
        !self.is_private && self.absolute.is_dir()
    }

    /// Whether something other than a folder exists at this path. False for a private path.
    pub fn is_file(&self) -> bool {
        !self.is_private && fs::metadata(&self.absolute).is_ok_and(|metadata| !metadata.is_dir())
    }

    /// The file's modification time in seconds since 1970, or `None` if the path is missing, private or a folder.
    pub fn modified(&self) -> Option<i64> {
        let metadata = fs::metadata(&self.absolute).ok()?;
        if !self.is_file() {
            return None;
        }
        Some(Stamp::from_metadata(&metadata).modified / NANOSECONDS_PER_SECOND)
    }

    /// The file's creation time in seconds since 1970, or `None` if it is unknown or the path is missing or private.
    pub fn created(&self) -> Option<i64> {
        if self.is_private {
            return None;
        }
        Some(files::creation_time(&self.absolute)? / NANOSECONDS_PER_SECOND)
    }

    /// The file's length in bytes, or `None` if the path is missing or private.
    pub fn size(&self) -> Option<u64> {
        if self.is_private {
            return None;
        }
        Some(self.absolute.metadata().ok()?.len())
    }

    /// Refuses a change to a private path.
    pub fn check_is_not_private(&self) -> Result<()> {
        if self.is_private {
            return Err(Error::refused(
                "Nothing changed: the user has closed that path to assistants.",
                "Choose another path.",
            ));
        }
        Ok(())
    }

    /// Refuses to write to this path unless it is a note, a canvas or a base, and is not private.
    pub(super) fn check_may_hold_links(&self) -> Result<()> {
        self.check_is_changeable(may_hold_links(&self.relative))
    }

    /// Refuses this path unless it is a Markdown note and is not private.
    pub fn check_is_note(&self) -> Result<()> {
        self.check_is_changeable(is_note_name(&self.relative))
    }

    /// Refuses to put a caller's text at this path unless it is a note or a base, and is not private.
    pub fn check_is_editable(&self) -> Result<()> {
        self.check_is_changeable(is_note_name(&self.relative) || has_extension(&self.relative, "base"))
    }

    /// Refuses to delete or bring back this path unless it is a note or a usual attachment, and is not private.
    pub fn check_is_deletable(&self) -> Result<()> {
        self.check_is_changeable(is_deletable_name(&self.relative))
    }

    /// Refuses a change to this path if it is private or a folder, or unless `is_allowed_kind` of file.
    fn check_is_changeable(&self, is_allowed_kind: bool) -> Result<()> {
        self.check_is_not_private()?;
        if is_allowed_kind && !self.is_folder() {
            return Ok(());
        }
        Err(Error::refused(
            format!("'{self}' is not a Markdown note."),
            "Only .md and .base files can be edited, and only those, media and documents deleted.",
        ))
    }

    /// Refuses to delete or move a note that was named through a symbolic link, since the caller may mean the link.
    pub fn check_is_not_link(&self) -> Result<()> {
        if self.is_via_symlink {
            return Err(Error::refused(
                format!("That path is a symbolic link to {self}."),
                "Pass that path if you mean the note itself.",
            ));
        }
        Ok(())
    }

    /// Refuses this path if a component that does not exist yet has a name that Obsidian or Windows cannot hold.
    pub fn check_new_names(&self) -> Result<()> {
        let missing_paths = self.absolute.ancestors().take_while(|path| !path.exists());
        missing_paths.filter_map(|path| path.file_name()?.to_str()).try_for_each(check_name)
    }

    /// This path with `name` as its file name, or `None` if the two names differ in more than case and Unicode form.
    pub(super) fn with_equivalent_name(&self, name: &str) -> Option<Self> {
        if fold_name(name) != fold_name(file_name(&self.relative)) {
            return None;
        }
        Some(Self {
            relative: join(folder_of(&self.relative), name),
            absolute: self.absolute.with_file_name(name),
            is_via_symlink: false,
            is_private: self.is_private,
        })
    }
}

impl fmt::Display for NotePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.relative)
    }
}

impl Vault {
    /// Resolves `path` from the vault's root, and fails if it leads outside the vault's notes. A private path is
    /// returned as it was typed and marked private, so that the result reveals nothing about what is there.
    pub fn resolve_path(&self, path: &str) -> Result<NotePath> {
        let resolved = self.resolve_ignoring_privacy(path);
        if self.private_rules.is_empty() {
            return resolved;
        }
        let Some(typed) = self.strip_root(path).as_deref().and_then(normalize) else { return resolved };
        let leads_to_private = match &resolved {
            Ok(target) => self.is_private(target.as_str()),
            // An error could reveal what a private folder holds, as when two names there differ only in case.
            Err(_) => self.has_private_ancestor(&typed),
        };
        // A path that is too long or has a dot-name keeps its usual error, whether or not it is private.
        let is_valid_path =
            path.len() <= MAX_PATH_BYTES && !typed.split('/').any(|part| part.starts_with('.'));
        // A final `/` or `.` names a folder, whether or not one exists.
        let is_private_folder = path.ends_with(['/', '.']) && self.private_rules.covers_folder(&typed);
        if is_valid_path && (leads_to_private || is_private_folder || self.is_private(&typed)) {
            return Ok(NotePath {
                absolute: self.root.join(&typed),
                relative: typed,
                is_via_symlink: false,
                is_private: true,
            });
        }
        resolved
    }

    /// Whether any folder above the normalized `path` resolves to a private path.
    fn has_private_ancestor(&self, path: &str) -> bool {
        let mut ancestors = path.match_indices('/').map(|(end, _)| &path[..end]);
        ancestors.any(|ancestor| {
            self.resolve_ignoring_privacy(ancestor).is_ok_and(|folder| self.is_private(folder.as_str()))
        })
    }

    /// Resolves `path` from the vault's root to its spelling on disk, and fails if it leads outside the vault or into a
    /// dot-folder. Privacy is not applied, because the write path must update the links in private notes too.
    pub(super) fn resolve_ignoring_privacy(&self, path: &str) -> Result<NotePath> {
        self.resolve_with_spelling(path, |folder, name| self.folder_listings.name_on_disk(folder, name))
    }

    /// Like [`Self::resolve_ignoring_privacy`], for a path that has been resolved before and so is spelt as on disk.
    /// No folder is listed, which matters while a change is filling one.
    pub(super) fn resolve_as_spelt(&self, path: &str) -> Result<NotePath> {
        self.resolve_with_spelling(path, |_, name| Ok(name.to_owned()))
    }

    /// Resolves `path` from the vault's root. `spelling` gives the name on disk for a folder and a name in `path`.
    fn resolve_with_spelling(
        &self,
        path: &str,
        spelling: impl Fn(&Path, &str) -> Result<String>,
    ) -> Result<NotePath> {
        let shown = lines::shorten(&path.replace(char::is_control, " "), 200);
        if path.len() > MAX_PATH_BYTES || path.contains('\0') {
            return Err(Error::refused(
                format!("'{shown}' is not a usable path."),
                "A path is at most 2,048 bytes, with no NUL.",
            ));
        }
        let relative = self.strip_root(path).ok_or_else(|| outside_vault_error(&shown))?;
        let normalized = normalize(&relative).ok_or_else(|| outside_vault_error(&shown))?;
        let mut absolute = self.root.clone();
        for part in normalized.split('/').filter(|part| !part.is_empty()) {
            refuse_dot_name(part, &shown)?;
            let name = spelling(&absolute, part)?;
            absolute.push(name);
        }
        self.follow_symlinks(&absolute, &shown)
    }

    /// Resolves the symbolic links in the existing part of `absolute`. Fails if the result is outside the vault or in a
    /// dot-folder. `shown` is the caller's path as errors quote it.
    fn follow_symlinks(&self, absolute: &Path, shown: &str) -> Result<NotePath> {
        let outside = || outside_vault_error(shown);
        let existing_part =
            absolute.ancestors().find(|path| path.symlink_metadata().is_ok()).ok_or_else(outside)?;
        let Ok(mut real_path) = files::canonical(existing_part) else {
            return Err(Error::refused(
                format!("'{shown}' goes through a broken or looping symbolic link."),
                "Use the note's real path.",
            ));
        };
        let missing_part = absolute.strip_prefix(existing_part).map_err(|_| outside())?;
        real_path.extend(missing_part);

        let relative = real_path.strip_prefix(&self.root).map_err(|_| outside())?;
        let parts: Vec<&str> =
            relative.iter().map(|part| part.to_str().ok_or_else(outside)).collect::<Result<_>>()?;
        for part in &parts {
            refuse_dot_name(part, shown)?;
        }
        Ok(NotePath {
            relative: parts.join("/"),
            absolute: real_path,
            is_via_symlink: absolute.is_symlink(),
            is_private: false,
        })
    }

    /// Resolves the `path` of a file, adding `.md` where it was left off and dropping a trailing line number. No `.md`
    /// is added for an existing file or a path that ends like a folder. A name like `a.png` gets it only if `a.png.md`
    /// exists.
    pub fn resolve_note_path(&self, path: &str) -> Result<NotePath> {
        let as_typed = self.resolve_path(path)?;
        // A health finding prints a path with its line, as in `note.md:12:`.
        if let Some((file, line)) = path.trim_end_matches(':').rsplit_once(':')
            && is_note_name(file)
            && line.parse::<u32>().is_ok()
        {
            return self.resolve_path(file);
        }
        let names_folder = as_typed.relative.is_empty() || path.ends_with(['/', '.']);
        if as_typed.is_file() || is_note_name(path) || names_folder {
            return Ok(as_typed);
        }
        let with_md = self.resolve_path(&format!("{path}.md"))?;
        let names_attachment = has_known_extension(path) && !with_md.exists();
        Ok(if names_attachment { as_typed } else { with_md })
    }

    /// Makes `path` relative to the vault's root and turns its backslashes into `/`. Returns `None` for an absolute
    /// path outside the vault.
    fn strip_root(&self, path: &str) -> Option<String> {
        // On Unix, a backslash can be part of an existing file's name, and is then kept.
        let has_literal_backslash =
            cfg!(unix) && path.contains('\\') && !path.contains("..") && self.root.join(path).exists();
        let path = if has_literal_backslash { path.to_owned() } else { path.replace('\\', "/") };
        let is_absolute = path.starts_with('/') || path.starts_with("~/") || path.get(1..3) == Some(":/");
        if !is_absolute {
            return Some(path);
        }
        // The caller may know the vault by a path that goes through a symbolic link.
        let root = Path::new(&path).ancestors().find(|ancestor| {
            ancestor.is_absolute() && files::canonical(ancestor).is_ok_and(|real| real == self.root)
        })?;
        Some(Path::new(&path).strip_prefix(root).ok()?.to_str()?.to_owned())
    }
}

fn outside_vault_error(shown: &str) -> Error {
    Error::refused(format!("Path '{shown}' is outside the vault."), Hint::StartFromRoot)
}

/// Fails if the path component `part` starts with a dot. `shown` is the whole path as the error quotes it.
fn refuse_dot_name(part: &str, shown: &str) -> Result<()> {
    if part.starts_with('.') {
        return Err(Error::refused(
            format!("Path '{shown}' is outside the vault's notes: it leads to a dot-folder or dot-file."),
            "Those are never read or changed.",
        ));
    }
    Ok(())
}

/// Resolves the `.`, `..` and empty components of `path`. Returns `None` if it climbs above its start.
pub(super) fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_path_string_escapes_the_vault() {
        let sandbox = tempfile::tempdir().unwrap();
        let top = sandbox.path().canonicalize().unwrap();
        let root = top.join("vault");
        for folder in ["vault/a", "vault/.git", "outside"] {
            fs::create_dir_all(top.join(folder)).unwrap();
        }
        for (target, link) in [
            ("../outside", "out"),
            (".git", "hidden"),
            ("..", "a/up"),
            ("../nowhere", "dangling"),
            ("loop", "loop"),
        ] {
            symlink(target, root.join(link)).unwrap();
        }
        let vault = Vault::at(&root);
        let words = "a A up out OUT hidden Hidden dangling loop .. . .git .GIT outside \
         vault x.md ~ C: \\ ..\\ %2e%2e \0";
        let parts: Vec<String> =
            words.split(' ').map(str::to_owned).chain([String::new(), root.display().to_string()]).collect();
        proptest!(crate::seeded(3000), |(parts in prop::collection::vec(prop::sample::select(parts), 1..6))| {
            if let Ok(place) = vault.resolve_note_path(&parts.join("/")) {
                let existing = place.absolute.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap();
                prop_assert_eq!(existing.canonicalize().unwrap(), existing);
                prop_assert_eq!(&place.absolute, &root.join(&place.relative));
                prop_assert!(place.relative.split('/').all(|part| !part.starts_with('.')) && !place.relative.starts_with('/'));
            }
        });
        assert_eq!(vault.resolve_note_path("A/up/a/new").unwrap().as_str(), "a/new.md");
    }
}
