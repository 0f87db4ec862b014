//! Compiles one version of `.hiveprivate` into globs.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::interpretations::{alternative_patterns, is_comment};
use crate::text::{fold_name, lines};

/// A longer line is only taken literally: no path is that long, and its alternative patterns would be many.
const MAX_INTERPRETED_LINE_BYTES: usize = 1000;

/// The globs for every interpretation of every line. They match folded paths, so case and Unicode form do not matter.
#[derive(Debug)]
pub struct Patterns {
    globs: Gitignore,
    /// The patterns that have no wildcard, as paths relative to the vault's root.
    pub plain_paths: Vec<String>,
}

impl Patterns {
    /// Compiles `text` for the vault at `root`. An error gives only a line's number, since the line is a private name.
    pub fn compile(text: &str, root: &Path) -> Result<Self, String> {
        let mut globs = GitignoreBuilder::new(".");
        let mut plain_paths = Vec::new();
        for (number, line) in (1..).zip(lines::of(text)) {
            // `[[2026-01-05]]` is an invalid glob but a valid link, which the alternative patterns cover.
            if !add_pattern(&mut globs, line.text) && !line.text.contains("[[") {
                return Err(format!("line {number} is not a valid pattern"));
            }
            if line.text.len() > MAX_INTERPRETED_LINE_BYTES || is_comment(line.text) {
                continue;
            }
            plain_paths.extend(as_plain_path(line.text));
            for pattern in alternative_patterns(line.text, root) {
                // An alternative is never a comment or an exception, so a leading `#` or `!` is part of the name.
                let escape = if pattern.starts_with(['#', '!']) { "\\" } else { "" };
                add_pattern(&mut globs, &format!("{escape}{pattern}"));
                plain_paths.extend(as_plain_path(&pattern));
            }
        }
        let globs = globs.build().map_err(|_| "its patterns are too many or too long")?;
        Ok(Self { globs, plain_paths })
    }

    /// Whether this version has no pattern at all.
    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// Whether the patterns hide the file or folder at the folded `path`, or a folder above it.
    pub fn hides(&self, path: &str, is_folder: bool) -> bool {
        // As in git, an exception cannot expose anything inside a hidden folder.
        let mut ancestors = path.match_indices('/').map(|(end, _)| &path[..end]);
        ancestors.any(|folder| self.globs.matched(folder, true).is_ignore())
            || self.globs.matched(path, is_folder).is_ignore()
    }

    /// Whether an exception, such as `!/Journal/`, matches the file or folder at the folded `path`.
    pub fn has_exception_for(&self, path: &str, is_folder: bool) -> bool {
        self.globs.matched(path, is_folder).is_whitelist()
    }
}

/// The one path that `pattern` names, ignoring a trailing `*`. `None` if it has other wildcards or special characters.
fn as_plain_path(pattern: &str) -> Option<String> {
    let path = pattern.trim().trim_end_matches('*').trim_matches('/');
    let is_plain = !path.is_empty() && !path.contains(['*', '?', '!', ':', '\\']) && !path.contains("..");
    if is_plain { Some(path.to_owned()) } else { None }
}

/// Adds `pattern` to `globs`, and returns whether it is a valid glob.
fn add_pattern(globs: &mut GitignoreBuilder, pattern: &str) -> bool {
    let glob = as_glob(pattern);
    let is_valid = globs.add_line(None, &glob).is_ok();
    // Brackets are a character class to git but part of the name in `Journal [2026]`, so both meanings are added.
    if glob.contains('[') && !glob.contains('\\') && !glob.starts_with('!') {
        let _ = globs.add_line(None, &glob.replace('[', "[[]"));
    }
    is_valid
}

/// Converts `line` to a folded gitignore glob. It repairs forms that would match nothing in git, such as ` Diary/`,
/// `./Diary`, `Diary\Old` and `#inbox/`.
fn as_glob(line: &str) -> String {
    let mut line = fold_name(line.trim_start());
    if let Some(rest) = line.strip_prefix("./").or(line.strip_prefix(".\\")) {
        line = format!("/{rest}");
    }
    let has_literal_hash = line.starts_with('#') && !is_comment(&line);
    let mut glob = String::from(if has_literal_hash { "\\" } else { "" });
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            // A backslash at the end, or before a letter or digit, is a Windows separator. Any other is an escape.
            '\\' if chars.peek().is_none_or(|next| next.is_alphanumeric()) => glob.push('/'),
            '\\' => {
                glob.push(c);
                glob.extend(chars.next());
            }
            // The library would read braces as alternatives, which git does not.
            '{' | '}' => glob.extend(['\\', c]),
            _ => glob.push(c),
        }
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(rules: &str, path: &str) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let root = crate::platform::files::canonical(&folder).unwrap().join("notes");
        std::fs::create_dir_all(root.join("Media")).unwrap();
        let rules = rules.replace("ROOT", root.to_str().unwrap());
        Patterns::compile(&rules, &root).unwrap().hides(&fold_name(path), false)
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
