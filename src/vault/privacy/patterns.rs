//! One version of `.hiveprivate`, compiled.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::interpretations::{is_comment, loose_readings};
use crate::text::{fold_name, lines};

/// No path is longer, and the readings of a longer line would be many.
const MAX_LOOSE_LINE_BYTES: usize = 1000;

/// The patterns of every reading of every line. They take paths that are folded, so case and composition do not matter.
#[derive(Debug)]
pub struct Patterns {
    globs: Gitignore,
    /// The readings that have no wildcard, as paths from the vault's root.
    pub plain_paths: Vec<String>,
}

impl Patterns {
    /// Those of `text`, for the vault at `root`. An error names the line only, since its text is a private name.
    pub fn compile(text: &str, root: &Path) -> Result<Self, String> {
        let mut globs = GitignoreBuilder::new(".");
        let mut plain_paths = Vec::new();
        for (number, line) in (1..).zip(lines::of(text)) {
            // `[[2026-01-05]]` is a good link and a bad glob.
            if !add_reading(&mut globs, line.text) && !line.text.contains("[[") {
                return Err(format!("line {number} is not a valid pattern"));
            }
            if line.text.len() > MAX_LOOSE_LINE_BYTES || is_comment(line.text) {
                continue;
            }
            plain_paths.extend(as_plain_path(line.text));
            for reading in loose_readings(line.text, root) {
                // Only the line itself can be a comment or an exception.
                let escape = if reading.starts_with(['#', '!']) { "\\" } else { "" };
                add_reading(&mut globs, &format!("{escape}{reading}"));
                plain_paths.extend(as_plain_path(&reading));
            }
        }
        let globs = globs.build().map_err(|_| "its patterns are too many or too long")?;
        Ok(Self { globs, plain_paths })
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// Whether they hide the file or folder at `path`.
    pub fn hide(&self, path: &str, is_folder: bool) -> bool {
        // As in git, nothing in a hidden folder can be let out again.
        path.match_indices('/').any(|(end, _)| self.globs.matched(&path[..end], true).is_ignore())
            || self.globs.matched(path, is_folder).is_ignore()
    }

    /// Whether an exception, such as `!/Journal/`, names the file or folder at `path`.
    pub fn have_exception_for(&self, path: &str, is_folder: bool) -> bool {
        self.globs.matched(path, is_folder).is_whitelist()
    }
}

fn as_plain_path(reading: &str) -> Option<String> {
    let path = reading.trim().trim_end_matches('*').trim_matches('/');
    let is_plain = !path.is_empty() && !path.contains(['*', '?', '!', ':', '\\']) && !path.contains("..");
    is_plain.then(|| path.to_owned())
}

/// Returns whether `reading` is a valid glob.
fn add_reading(globs: &mut GitignoreBuilder, reading: &str) -> bool {
    let glob = as_glob(reading);
    let is_valid = globs.add_line(None, &glob).is_ok();
    // Brackets are a choice of characters to git, and part of the name in `Journal [2026]`.
    if glob.contains('[') && !glob.contains('\\') && !glob.starts_with('!') {
        let _ = globs.add_line(None, &glob.replace('[', "[[]"));
    }
    is_valid
}

/// To git, ` Diary/`, `./Diary` and `Diary\Old` would match nothing.
fn as_glob(line: &str) -> String {
    let line = fold_name(line.trim_start());
    let line =
        line.strip_prefix("./").or(line.strip_prefix(".\\")).map_or(line.clone(), |rest| format!("/{rest}"));
    let is_folder = line.starts_with('#') && !is_comment(&line);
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
        let folder = tempfile::tempdir().unwrap();
        let root = crate::platform::files::canonical(&folder).unwrap().join("notes");
        std::fs::create_dir_all(root.join("Media")).unwrap();
        let rules = rules.replace("ROOT", root.to_str().unwrap());
        Patterns::compile(&rules, &root).unwrap().hide(&fold_name(path), false)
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
            ("Diary/Monday", "Diary/Monday.md"),
            ("Monday", "Diary/Monday.markdown"),
            ("[[Diary/Monday]]", "Me/Diary/Monday.md"),
            ("- [[2026-01-05#Evening|that day]]", "Diary/2026-01-05.md"),
            ("[it](My%20Diary/Monday.md)", "My Diary/Monday.md"),
            ("\"My Diary/\"  # mine", "My Diary/x.md"),
            ("“Diary”,", "Diary/x.md"),
            ("Diary/ // mine", "Diary/x.md"),
            ("Issue #12/ # mine", "Issue #12/x.md"),
            ("'Diary'", "'Diary'/x.md"),
            ("ROOT/Diary/", "Diary/x.md"),
            ("'ROOT/My\\ Diary/Monday'", "My Diary/Monday.md"),
            ("notes/Diary", "Diary/x.md"),
            (".\\Diary\\", "Diary/x.md"),
            ("!Private/", "!Private/x.md"),
            ("Me/Health.md", "Me/Health (Ada's conflicted copy 2026-12-30).md"),
            ("*.private.md", "a.private.sync-conflict-20261230-1.md"),
            ("Health", "Health.md.bak"),
            ("C:\\Users\\Ada\\Notes\\Work\\Diary", "Work/Diary/x.md"),
            ("/Users/ada/Documents/Second brain/Diary/", "Diary/x.md"),
        ] {
            assert!(covers(rules, path), "{rules:?} {path}");
        }
        for (rules, path) in [
            ("Diary/", "Diary.md"),
            ("# Diary", "Diary.md"),
            ("notes/*", "a.md"),
            ("/Work/Diary", "Diary/x.md"),
            ("/Media/a/b", "b.md"),
            ("[[]]", "a.md"),
            ("/Diary", "a/Diary/x.md"),
            ("/*\n!/shop/", "shop/a/x.md"),
        ] {
            assert!(!covers(rules, path), "{rules:?} {path}");
        }
    }
}
