//! What `.hiveprivate` hides. For a tool there is nothing at a private place, and nothing can be put there.

mod patterns;
mod spellings;

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use self::patterns::Patterns;
use crate::error::{Error, Kind, Result};
use crate::platform::{exchange, files};
use crate::text::{fold_name, lines};

/// The file of rules, at the vault's root.
pub const PRIVATE_FILE: &str = ".hiveprivate";
const MAX_BYTES: u64 = 1 << 20;
/// A name that only a rule for everything in its folder matches.
const ANY_NAME: &str = "\u{1}";

/// The rules as they were when a call began.
#[derive(Debug)]
pub struct PrivateRules {
    /// The file's text, or why there is none to go by.
    text: Result<String, String>,
    globs: Result<Patterns, String>,
}

impl PartialEq for PrivateRules {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl PrivateRules {
    /// The rules of the vault at `root`. The file is read each time, and compiled only when it has changed.
    pub(super) fn read(root: &Path) -> Arc<Self> {
        static LAST: Mutex<Option<Arc<PrivateRules>>> = Mutex::new(None);

        let text = read_text(&root.join(PRIVATE_FILE));
        let mut last = LAST.lock();
        last.take_if(|rules| rules.text != text);
        let compile_now =
            || Arc::new(Self { globs: text.clone().and_then(|text| Patterns::compile(&text, root)), text });
        Arc::clone(last.get_or_insert_with(compile_now))
    }

    /// Fails if the rules are not known. They then hide everything.
    pub fn check(&self) -> Result<()> {
        let Err(reason) = &self.globs else { return Ok(()) };
        Err(Error::failed(
            format!("The vault is closed, since its {PRIVATE_FILE} cannot be read: {reason}."),
            "Ask the user to mend or remove that file.",
        ))
    }

    /// Whether they hide nothing.
    pub fn is_empty(&self) -> bool {
        self.globs.as_ref().is_ok_and(Patterns::is_empty)
    }

    /// Whether a file at `path` is private, in any case and composition.
    pub fn covers(&self, path: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        let Ok(globs) = &self.globs else { return true };
        globs.hide(&fold_name(path), false)
    }

    /// Whether `folder` is private: by a rule for itself, or by one for all that is in it, like `Diary/*`.
    pub fn covers_folder(&self, root: &Path, folder: &str) -> bool {
        if folder.is_empty() || !self.covers(&format!("{folder}/{ANY_NAME}")) {
            return false;
        }
        let Ok(globs) = &self.globs else { return true };
        let is_let_out = |child: std::path::PathBuf| {
            let path = fold_name(&format!("{folder}/{}", child.file_name().unwrap_or_default().display()));
            !globs.hide(&path, child.is_dir())
        };
        !files::children(&root.join(folder)).any(is_let_out)
    }

    /// The numbers of the lines that are meant to hide something, and match none of `paths`.
    pub fn idle_lines(&self, root: &Path, paths: &[String]) -> Vec<usize> {
        let mut idle = Vec::new();
        for (number, line) in (1..).zip(lines::of(self.text.as_deref().unwrap_or_default())) {
            let alone = Self { globs: Patterns::compile(line.text, root), text: Ok(String::new()) };
            if !alone.is_empty()
                && !line.text.trim_start().starts_with('!')
                && !paths.iter().any(|path| alone.covers(path))
            {
                idle.push(number);
            }
        }
        idle
    }

    /// `error` without git's or a hook's own words, which can name a private note.
    pub fn discreet(&self, error: Error) -> Error {
        let cause = match error.kind {
            _ if self.is_empty() => return error,
            Kind::Conflict => "Git has unresolved merge conflicts.",
            Kind::Failed => {
                "git failed or a hook refused; the user sees why by committing in the vault by hand."
            }
            _ => return error,
        };
        Error { cause: cause.to_owned(), ..error }
    }
}

fn read_text(file: &Path) -> Result<String, String> {
    if fs::symlink_metadata(file).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(String::new());
    }
    let read = || {
        let mut bytes = Vec::new();
        files::open_regular(file)?.0.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        io::Result::Ok(bytes)
    };
    let mut bytes = read();
    // A save in place empties the file first, and for that moment it would hide nothing.
    if bytes.as_ref().is_ok_and(Vec::is_empty) {
        if exchange::wait_for_save(file) {
            return Err("it is being saved".to_owned());
        }
        bytes = read();
    }
    let bytes = bytes.map_err(|error| error.to_string().to_lowercase())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is over the limit of 1 MB".to_owned());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("it is not UTF-8".to_owned()),
    }
}
