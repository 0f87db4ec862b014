//! What `.hiveprivate` hides. For a tool there is nothing at a private place, and nothing can be put there.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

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
    globs: Result<Gitignore, String>,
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
        let compile_now = || Arc::new(Self { globs: text.clone().and_then(|text| compile(&text)), text });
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
        self.globs.as_ref().is_ok_and(Gitignore::is_empty)
    }

    /// Whether a file at `path` is private, in any case and composition.
    pub fn covers(&self, path: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        let Ok(globs) = &self.globs else { return true };
        let path = fold_name(path);
        // As in git, nothing in a hidden folder can be let out again.
        path.match_indices('/').any(|(end, _)| globs.matched(&path[..end], true).is_ignore())
            || globs.matched(&path, false).is_ignore()
    }

    /// Whether `folder` is private: by a rule for itself, or by one for all that is in it, like `Diary/*`.
    pub fn covers_folder(&self, root: &Path, folder: &str) -> bool {
        if folder.is_empty() || !self.covers(&format!("{folder}/{ANY_NAME}")) {
            return false;
        }
        let Ok(globs) = &self.globs else { return true };
        let is_let_out = |child: std::path::PathBuf| {
            let path = fold_name(&format!("{folder}/{}", child.file_name().unwrap_or_default().display()));
            path.match_indices('/').all(|(end, _)| !globs.matched(&path[..end], true).is_ignore())
                && !globs.matched(&path, child.is_dir()).is_ignore()
        };
        !files::children(&root.join(folder)).any(is_let_out)
    }

    /// The numbers of the lines that are meant to hide something, and match none of `paths`.
    pub fn idle_lines(&self, paths: &[String]) -> Vec<usize> {
        let mut idle = Vec::new();
        for (number, line) in (1..).zip(lines::of(self.text.as_deref().unwrap_or_default())) {
            let alone = Self { globs: compile(line.text), text: Ok(String::new()) };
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

/// An error names the line only, since its text is a private name.
fn compile(text: &str) -> Result<Gitignore, String> {
    let mut globs = GitignoreBuilder::new(".");
    for (number, line) in (1..).zip(lines::of(text)) {
        let rule = as_meant(line.text);
        // Brackets are a choice of characters to git, and part of the name in `Journal [2026]`.
        let with_brackets = (rule.contains('[') && !rule.contains('\\') && !rule.starts_with('!'))
            .then(|| rule.replace('[', "[[]"));
        for rule in [rule].into_iter().chain(with_brackets) {
            globs.add_line(None, &rule).map_err(|_| format!("line {number} is not a valid pattern"))?;
        }
    }
    globs.build().map_err(|_| "its patterns are too many or too long".to_owned())
}

/// The rule that `line` was meant as. To git, ` Diary/`, `./Diary` and `Diary\Old` would match nothing,
/// and here that would leave notes open without a word.
fn as_meant(line: &str) -> String {
    let line = fold_name(line.trim_start());
    let line = line.strip_prefix("./").map_or(line.clone(), |rest| format!("/{rest}"));
    // A comment has a space after its mark, and `#inbox/` is a folder.
    let is_folder = line.starts_with('#') && line.trim_end().ends_with('/') && !line.starts_with("# ");
    let mut rule = String::from(if is_folder { "\\" } else { "" });
    let mut rest = line.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\\' if rest.peek().is_none_or(|next| next.is_alphanumeric()) => rule.push('/'),
            '\\' => rule.extend([c].into_iter().chain(rest.next())),
            // The library would read braces as a choice, which git does not.
            '{' | '}' => rule.extend(['\\', c]),
            _ => rule.push(c),
        }
    }
    rule
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(rules: &str, path: &str) -> bool {
        PrivateRules { globs: compile(rules), text: Ok(rules.to_owned()) }.covers(path)
    }

    #[test]
    fn a_rule_hides_what_it_was_meant_to() {
        for (rules, path) in [
            ("Diary/", "a/DIARY/b/c.md"),
            ("Tagebu\u{308}cher", "Tagebücher/x.md"),
            ("# mine\r\n  Diary/ \r\n", "Diary/x.md"),
            ("./Diary", "Diary/x.md"),
            ("Work\\Reviews\\", "Work/Reviews/x.md"),
            ("{old}", "{old}/x.md"),
            ("#inbox/", "#inbox/x.md"),
            ("Journal [2026]/", "Journal [2026]/x.md"),
            ("Diary/\n!*.md", "Diary/x.md"),
            ("/*\n!/shop/", "Diary/x.md"),
            ("[z-a]", "any.md"),
        ] {
            assert!(covers(rules, path), "{rules:?} {path}");
        }
        for (rules, path) in
            [("Diary/", "Diary.md"), ("/Diary", "a/Diary/x.md"), ("/*\n!/shop/", "shop/a/x.md")]
        {
            assert!(!covers(rules, path), "{rules:?} {path}");
        }
    }
}
