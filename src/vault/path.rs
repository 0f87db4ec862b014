//! The only way from a caller's text to a place on disk. It never leads out of the vault or into a dot-folder.

use std::fmt;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Vault;
use super::note::Note;
use super::path_text::{file_name, folder_of, has_known_extension, is_note_name, join, may_hold_links, stem};
use crate::error::{Error, Hint, IoContext, Result};
use crate::platform::exchange;
use crate::platform::files::{self, Stamp};
use crate::text::{fold_name, lines};

const MAX_PATH_BYTES: usize = 2048;

/// A place inside the vault and outside every dot-folder, spelt as it is on disk, with links resolved.
/// Nothing need exist there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotePath {
    relative: String,
    absolute: PathBuf,
    /// Whether it was named by a symbolic link to it.
    by_link: bool,
    /// If so, it is spelt as it was typed and reads as empty, whatever is there.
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

    /// The bytes of the attachment at this path, which must exist, or `None` if they are more than `limit`.
    pub fn read_attachment(&self, limit: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let (file, metadata) = files::open_regular(&self.absolute).cannot(format!("read {self}"))?;
        if metadata.len() > limit as u64 {
            return Ok(None);
        }
        file.take(limit as u64).read_to_end(&mut bytes).cannot(format!("read {self}"))?;
        Ok(Some(bytes))
    }

    pub(super) fn read_with_metadata(&self) -> Result<Option<(Note, fs::Metadata)>> {
        if self.is_private {
            return Ok(None);
        }
        match Note::read_file(&self.absolute) {
            Ok(read) => Ok(Some(read)),
            Err(error) if files::is_absence(&error) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::Other => {
                Err(Error::refused(format!("Cannot read {self}: {error}."), "Choose another note."))
            }
            Err(error) => Err(Error::io(format!("read {self}"), &error)),
        }
    }

    /// From the vault's root, with `/`.
    pub fn as_str(&self) -> &str {
        &self.relative
    }

    pub(super) fn absolute(&self) -> &Path {
        &self.absolute
    }

    pub(super) fn folder(&self) -> &Path {
        self.absolute.parent().unwrap_or(&self.absolute)
    }

    /// The entry `name` of this folder, which the caller knows to be no link.
    pub(super) fn child(&self, name: &str) -> Self {
        Self {
            relative: join(&self.relative, name),
            absolute: self.absolute.join(name),
            by_link: false,
            ..*self
        }
    }

    /// Whether `.hiveprivate` hides it.
    pub fn is_private(&self) -> bool {
        self.is_private
    }

    /// Whether anything is there.
    pub fn exists(&self) -> bool {
        !self.is_private && self.absolute.exists()
    }

    /// Whether a folder is there.
    pub fn is_folder(&self) -> bool {
        !self.is_private && self.absolute.is_dir()
    }

    /// Whether something other than a folder is there.
    pub fn is_file(&self) -> bool {
        !self.is_private && fs::metadata(&self.absolute).is_ok_and(|metadata| !metadata.is_dir())
    }

    /// When the file there was last written, in seconds since 1970.
    pub fn modified(&self) -> Option<i64> {
        let metadata = fs::metadata(&self.absolute).ok().filter(|_| self.is_file())?;
        Some(Stamp::of(&metadata).modified / 1_000_000_000)
    }

    /// When the file there was made, in seconds since 1970, if the system knows.
    pub fn created(&self) -> Option<i64> {
        let made = self.absolute.metadata().ok().filter(|_| !self.is_private)?.created().ok()?;
        Some(jiff::Timestamp::try_from(made).ok()?.as_second())
    }

    /// The length of the file there.
    pub fn size(&self) -> Option<u64> {
        Some(self.absolute.metadata().ok().filter(|_| !self.is_private)?.len())
    }

    /// Refuses a place that is private.
    pub fn check_is_open(&self) -> Result<()> {
        if self.is_private {
            return Err(Error::refused(
                "Nothing changed: the user has closed that path to assistants.",
                "Choose another path.",
            ));
        }
        Ok(())
    }

    /// Refuses to give new bytes to anything but a note, a canvas or a base that is not private.
    pub(super) fn check_may_hold_links(&self) -> Result<()> {
        if may_hold_links(&self.relative) && !self.is_folder() {
            self.check_is_open()
        } else {
            self.check_is_note()
        }
    }

    /// Refuses to change anything but a Markdown note that is not private.
    pub fn check_is_note(&self) -> Result<()> {
        self.check_is_open()?;
        if is_note_name(&self.relative) && !self.is_folder() {
            return Ok(());
        }
        Err(Error::refused(format!("'{self}' is not a Markdown note."), "Only .md files can be changed."))
    }

    /// Refuses to delete or move a note that was named by a link, since the caller may mean the link.
    pub fn check_is_not_link(&self) -> Result<()> {
        if self.by_link {
            return Err(Error::refused(
                format!("That path is a symbolic link to {self}."),
                "Pass that path if you mean the note itself.",
            ));
        }
        Ok(())
    }

    /// Refuses a name, among those not yet on disk, that Obsidian or Windows cannot hold.
    pub fn check_new_names(&self) -> Result<()> {
        let new = self.absolute.ancestors().take_while(|place| !place.exists());
        new.filter_map(|place| place.file_name()?.to_str()).try_for_each(check_name)
    }

    /// The same place under another case or composition of its file name.
    pub(super) fn respelt(&self, name: &str) -> Option<Self> {
        let same = fold_name(name) == fold_name(file_name(&self.relative));
        same.then(|| Self {
            relative: join(folder_of(&self.relative), name),
            absolute: self.absolute.with_file_name(name),
            by_link: false,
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
    /// The place that `path` names from the vault's root, unless that is outside the vault's notes.
    pub fn place(&self, path: &str) -> Result<NotePath> {
        if self.private.is_empty() {
            return self.real_place(path);
        }
        let real = self.real_place(path);
        let Some(typed) = self.without_root(path).as_deref().and_then(normalize) else { return real };
        let leads_to_private = match &real {
            Ok(place) => self.is_private(place.as_str()),
            // An error could tell what a private folder holds, as when two names there differ only in case.
            Err(_) => (typed.match_indices('/')).any(|(end, _)| {
                self.real_place(&typed[..end]).is_ok_and(|above| self.is_private(above.as_str()))
            }),
        };
        let is_usable = path.len() <= MAX_PATH_BYTES && !typed.split('/').any(|part| part.starts_with('.'));
        // A final slash names a folder, whether or not one is there.
        let is_private_folder = path.ends_with(['/', '.']) && self.private.covers_folder(&typed);
        if is_usable && (leads_to_private || is_private_folder || self.is_private(&typed)) {
            return Ok(NotePath {
                absolute: self.root.join(&typed),
                relative: typed,
                by_link: false,
                is_private: true,
            });
        }
        real
    }

    /// As [`Self::place`], but a private note is there too. Only the write path needs that, for its links.
    pub(super) fn real_place(&self, path: &str) -> Result<NotePath> {
        let shown = lines::shorten(&path.replace(char::is_control, " "), 200);
        let outside = || Error::refused(format!("Path '{shown}' is outside the vault."), Hint::StartFromRoot);
        if path.len() > MAX_PATH_BYTES || path.contains('\0') {
            return Err(Error::refused(
                format!("'{shown}' is not a usable path."),
                "A path is at most 2,048 bytes, with no NUL.",
            ));
        }
        let path = self.without_root(path).ok_or_else(outside)?;
        let mut absolute = self.root.clone();
        for part in normalize(&path).ok_or_else(outside)?.split('/').filter(|part| !part.is_empty()) {
            refuse_hidden(part, &shown)?;
            let name = name_on_disk(&absolute, part)?;
            absolute.push(name);
        }
        // Symbolic links are resolved in the part that exists, and the result must be inside the vault too.
        let existing =
            absolute.ancestors().find(|place| place.symlink_metadata().is_ok()).ok_or_else(outside)?;
        let broken = |_| {
            Error::refused(
                format!("'{shown}' goes through a broken or looping symbolic link."),
                "Use the note's real path.",
            )
        };
        let mut real = files::canonical(existing).map_err(broken)?;
        real.extend(absolute.strip_prefix(existing).map_err(|_| outside())?);
        let parts = real
            .strip_prefix(&self.root)
            .map_err(|_| outside())?
            .iter()
            .map(|part| part.to_str().ok_or_else(outside));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        parts.iter().try_for_each(|part| refuse_hidden(part, &shown))?;
        Ok(NotePath {
            relative: parts.join("/"),
            absolute: real,
            by_link: absolute.is_symlink(),
            is_private: false,
        })
    }

    /// The place of the file that `path` names, with `.md` added where it was left off.
    pub fn note_place(&self, path: &str) -> Result<NotePath> {
        let exact = self.place(path)?;
        // A health finding prints a path with its line, as in `note.md:12:`.
        if let Some((file, line)) = path.trim_end_matches(':').rsplit_once(':')
            && is_note_name(file)
            && line.parse::<u32>().is_ok()
        {
            return self.place(file);
        }
        if exact.is_file() || is_note_name(path) || exact.relative.is_empty() || path.ends_with(['/', '.']) {
            return Ok(exact);
        }
        let note = self.place(&format!("{path}.md"))?;
        Ok(if has_known_extension(path) && !note.exists() { exact } else { note })
    }

    /// `path` from the root with `/`, or `None` for an absolute path elsewhere.
    fn without_root(&self, path: &str) -> Option<String> {
        let is_literal =
            cfg!(unix) && path.contains('\\') && !path.contains("..") && self.root.join(path).exists();
        let path = if is_literal { path.to_owned() } else { path.replace('\\', "/") };
        if !(path.starts_with('/') || path.starts_with("~/") || path.get(1..3) == Some(":/")) {
            return Some(path);
        }
        // The vault may be known to the caller by a path that goes through a link.
        let root = Path::new(&path).ancestors().find(|above| {
            above.is_absolute() && files::canonical(above).is_ok_and(|real| real == self.root)
        })?;
        Some(Path::new(&path).strip_prefix(root).ok()?.to_str()?.to_owned())
    }
}

fn refuse_hidden(part: &str, shown: &str) -> Result<()> {
    if part.starts_with('.') {
        return Err(Error::refused(
            format!("Path '{shown}' is outside the vault's notes: it leads to a dot-folder or dot-file."),
            "Those are never read or changed.",
        ));
    }
    Ok(())
}

/// The entry of `folder` that `wanted` means: itself, else its other composition, else its only other case
/// or spacing.
fn name_on_disk(folder: &Path, wanted: &str) -> Result<String> {
    let opens = |name: &str| folder.join(name).symlink_metadata().is_ok();
    // A disk that ignores case or composition opens a name that it does not list, and git goes by the list.
    if opens(wanted) && !other_spellings(wanted).iter().any(|other| opens(other)) {
        return Ok(wanted.to_owned());
    }
    let folded = fold_name(wanted);
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    // A space at the edge of a name is lost when a reply's path is typed again.
    let mut alike: Vec<_> = names.filter(|name| fold_name(name).trim() == folded.trim()).collect();
    if alike.iter().any(|name| fold_name(name) == folded) {
        alike.retain(|name| fold_name(name) == folded);
    }
    let exact = alike.iter().position(|name| name == wanted);
    if let Some(same) = exact.or_else(|| alike.iter().position(|name| name.nfc().eq(wanted.nfc()))) {
        return Ok(alike.swap_remove(same));
    }
    match alike.len() {
        0 | 1 => Ok(alike.pop().unwrap_or_else(|| wanted.to_owned())),
        _ => Err(Error::refused(
            format!("Ambiguous: '{wanted}' could be {}.", alike.join(" or ")),
            "Give its exact case.",
        )),
    }
}

/// Spellings that only a disk which ignores case or composition takes for `name`.
fn other_spellings(name: &str) -> Vec<String> {
    let mut others =
        vec![name.to_ascii_uppercase(), name.to_lowercase(), name.nfc().collect(), name.nfd().collect()];
    if !name.is_ascii() {
        others.push(name.to_uppercase());
    }
    others.retain(|other| other != name);
    others
}

/// `name`, or one close to it that a folder can have, or a note before its extension.
pub fn usable_name(name: &str) -> String {
    let name = name.replace(is_forbidden_in_names, "-").replace("%%", "-");
    let name = name[..name.floor_char_boundary(230)].trim_matches(['.', ' ']);
    if name.is_empty() || check_name(name).is_err() { format!("_{name}") } else { name.to_owned() }
}

fn is_forbidden_in_names(c: char) -> bool {
    c.is_control() || r#"\:*?"<>|#^[]"#.contains(c)
}

fn check_name(name: &str) -> Result<()> {
    let device = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port = device
        .strip_prefix("COM")
        .or_else(|| device.strip_prefix("LPT"))
        .is_some_and(|rest| rest.len() == 1 && rest.as_bytes()[0].is_ascii_digit());
    let fault = if name.contains(is_forbidden_in_names) || name.contains("%%") {
        r#"it holds one of \ : * ? " < > | # ^ [ ] %% or a control character"#
    } else if name.ends_with(['.', ' ']) || name.starts_with(' ') || stem(name).ends_with(' ') {
        "it starts or ends with a space, or ends with a dot"
    } else if is_port || ["CON", "PRN", "AUX", "NUL"].contains(&device.as_str()) {
        "Windows reserves it for a device"
    } else if name.len() > 255 {
        "it is over 255 bytes"
    } else {
        return Ok(());
    };
    Err(Error::refused(
        format!(
            "Obsidian or Windows cannot hold the name '{}': {fault}.",
            lines::shorten(&name.replace(char::is_control, " "), 80)
        ),
        "Choose another name.",
    ))
}

/// `path` without `.` and `..`, or `None` if it climbs out.
pub(super) fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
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
        let vault = Vault {
            root: root.clone(),
            scopes: Vec::new(),
            private: Default::default(),
            private_places: Default::default(),
        };
        let words = "a A up out OUT hidden Hidden dangling loop .. . .git .GIT outside \
         vault x.md ~ C: \\ ..\\ %2e%2e \0";
        let parts: Vec<String> =
            words.split(' ').map(str::to_owned).chain([String::new(), root.display().to_string()]).collect();
        proptest!(crate::seeded(3000), |(parts in prop::collection::vec(prop::sample::select(parts), 1..6))| {
            if let Ok(place) = vault.note_place(&parts.join("/")) {
                let existing = place.absolute.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap();
                prop_assert_eq!(existing.canonicalize().unwrap(), existing);
                prop_assert_eq!(&place.absolute, &root.join(&place.relative));
                prop_assert!(place.relative.split('/').all(|part| !part.starts_with('.')) && !place.relative.starts_with('/'));
            }
        });
        assert_eq!(vault.note_place("A/up/a/new").unwrap().as_str(), "a/new.md");
    }
}
