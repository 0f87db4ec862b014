//! Finds the files that an instruction file such as `CLAUDE.md` includes with `@path`.

use std::path::{Path, PathBuf};

use crate::git::WorkTree;
use crate::markdown::parse::outline::Outline;
use crate::platform::files;
use crate::vault::is_markdown_name;
use crate::workspace::summary::SkipReason;

/// One `@path` in a file.
pub(super) struct Include {
    /// The path as it is written.
    pub target: String,
    /// The canonical path of the file, or why it is not followed.
    pub file: Result<PathBuf, SkipReason>,
}

/// The includes outside code in `text`, the text of `file`. Whoever wrote it may be a stranger, so only Markdown in the same
/// repository is followed, and none that git ignores or that is in the `vault`.
pub(super) fn find_includes(file: &Path, text: &str, vault: &Path) -> Vec<Include> {
    let folder = file.parent().unwrap_or(file);
    let targets = targets_in(text);
    if targets.is_empty() {
        return Vec::new();
    }
    let tree = WorkTree::all_containing(folder).next().filter(|tree| !tree.holds_home());
    let mut includes = Vec::new();
    for target in targets {
        let path = folder.join(target);
        // A word like `@ada` or `@types/node` is a name and no include.
        if is_markdown_name(target) || path.is_file() {
            includes.push(Include {
                target: target.to_owned(),
                file: resolve(target, &path, tree.as_ref(), vault),
            });
        }
    }
    includes
}

/// The text after each `@` that starts a word outside code and comments, without the punctuation after it.
fn targets_in(text: &str) -> Vec<&str> {
    let outline = Outline::parse_note(text);
    let mut targets = Vec::new();
    for (offset, _) in text.match_indices('@') {
        let starts_word = text[..offset].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
        if starts_word && !outline.is_opaque(offset) {
            let word = text[offset + 1..]
                .split(|c: char| c.is_whitespace() || c == '#' || c == '@')
                .next()
                .unwrap_or_default();
            targets.push(word.trim_end_matches(['.', ',', ';', ':', ')', '!', '?']));
        }
    }
    targets.sort_unstable();
    targets.dedup();
    targets
}

/// The canonical form of `path`, which an include of `target` in the repository `tree` leads to, if it may be followed.
fn resolve(target: &str, path: &Path, tree: Option<&WorkTree>, vault: &Path) -> Result<PathBuf, SkipReason> {
    let file = files::canonical_as_far_as_exists(path);
    let tree = tree
        .filter(|tree| !target.starts_with('~') && tree.holds_directly(&file) && !file.starts_with(vault));
    let tree = tree.ok_or(SkipReason::OutsideRepository)?;
    let relative = files::with_slashes(file.strip_prefix(&tree.root).unwrap_or(&file));
    if !file.is_file() {
        Err(SkipReason::Unreadable("There is no such file.".to_owned()))
    } else if !is_markdown_name(&relative) {
        Err(SkipReason::NotMarkdown)
    } else if tree.ignore_check().is_ignored(&relative) {
        Err(SkipReason::HiddenOrIgnored)
    } else {
        Ok(file)
    }
}
