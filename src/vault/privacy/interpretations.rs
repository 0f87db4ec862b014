//! Guesses what a line of `.hiveprivate` may mean. People name a note as they would in Obsidian or a shell. As a
//! gitignore pattern, most of that matches nothing, which would silently leave the notes visible.

use std::ops::Range;
use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::config;
use crate::platform::files;
use crate::text::fold_name;
use crate::vault::is_note_name;

const QUOTES: [char; 9] = ['"', '\'', '`', '“', '”', '„', '‘', '’', '«'];
/// The first components of paths to users' folders. A path that starts with one may come from another machine.
const SYSTEM_FOLDERS: [&str; 8] = ["~", "$home", "home", "users", "root", "mnt", "media", "volumes"];
/// How many comment marks in one line are tried as the start of a trailing comment.
const MAX_COMMENT_MARKS: usize = 3;

/// Strips one kind of decoration from a text, and returns the possible results.
type StripStep<'a> = &'a dyn Fn(&str) -> Vec<String>;

/// The patterns that `line` may stand for in the vault at `root`, in addition to the line taken literally.
pub fn alternative_patterns(line: &str, root: &Path) -> Vec<String> {
    let line = line.trim();
    if line.is_empty() || is_comment(line) {
        return Vec::new();
    }
    // The `!` may belong to the name instead of marking an exception: people use it to sort a folder first. The caller
    // escapes the `!` of an alternative, so the same line then means that name.
    if line.starts_with('!') {
        return vec![line.to_owned()];
    }
    let mut patterns = vec![line.to_owned()];
    // Each step adds to the patterns instead of replacing them, since what looks like decoration may be in the name.
    let to_root_relative = |text: &str| root_relative_patterns(text, root);
    let steps: [StripStep; 5] =
        [&without_comment, &without_list_marker, &without_quotes, &link_target, &to_root_relative];
    for step in steps {
        let stripped: Vec<_> = patterns.iter().flat_map(|pattern| step(pattern)).collect();
        patterns.extend(stripped.into_iter().filter(|pattern| !pattern.is_empty()));
    }
    let with_extension: Vec<_> = patterns.iter().flat_map(|pattern| with_note_extensions(pattern)).collect();
    patterns.extend(with_extension);
    let copies: Vec<_> = patterns.iter().flat_map(|pattern| copies_of_note(pattern)).collect();
    patterns.extend(copies);
    // The first pattern is the line itself.
    patterns.split_off(1)
}

/// Whether `line` is a comment. A line like `#inbox/`, with a final slash and no space after the `#`, is not: it names
/// a folder.
pub fn is_comment(line: &str) -> bool {
    line.starts_with('#') && (line.starts_with("# ") || !line.trim_end().ends_with('/'))
}

/// `text` cut at each of the first few `#` or `//` that follow whitespace. Several are tried because the first may be
/// part of the name, as in `Issue #12/ # mine`.
fn without_comment(text: &str) -> Vec<String> {
    let mark_offsets = text.match_indices('#').chain(text.match_indices("//")).map(|(offset, _)| offset);
    let comment_starts = mark_offsets.filter(|offset| text[..*offset].ends_with(char::is_whitespace));
    comment_starts.take(MAX_COMMENT_MARKS).map(|offset| text[..offset].trim_end().to_owned()).collect()
}

/// `text` without a leading bullet and a trailing comma or semicolon. Empty if it has neither.
fn without_list_marker(text: &str) -> Vec<String> {
    let item = text.strip_prefix("- ").or(text.strip_prefix("* ")).unwrap_or(text);
    let item = item.trim_start().trim_end_matches([',', ';']);
    if item == text { Vec::new() } else { vec![item.to_owned()] }
}

/// `text` without its surrounding quotes. Empty if it is not quoted.
fn without_quotes(text: &str) -> Vec<String> {
    let is_closing_quote = |c: char| QUOTES.contains(&c) || c == '»';
    match text.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(is_closing_quote)) {
        Some(unquoted) => vec![unquoted.to_owned()],
        None => Vec::new(),
    }
}

/// If `text` is a wikilink or a Markdown link, a pattern for its target in any folder, since a link finds its note by
/// the end of the path. Empty for any other text.
fn link_target(text: &str) -> Vec<String> {
    let target = if let Some(inside) = text.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]")) {
        inside.split(['|', '#']).next().unwrap_or_default().to_owned()
    } else if text.starts_with('[')
        && let Some((_, destination)) = text.strip_suffix(')').and_then(|rest| rest.split_once("]("))
    {
        percent_decode_str(destination.trim_matches(['<', '>'])).decode_utf8_lossy().into_owned()
    } else {
        return Vec::new();
    };
    let target = target.trim().trim_start_matches("./").trim_matches('/');
    if target.is_empty() { Vec::new() } else { vec![format!("**/{target}")] }
}

/// If `text` is an absolute path or starts with the vault's name, the anchored patterns that it may mean in the vault
/// at `root`. Empty for any other text.
fn root_relative_patterns(text: &str, root: &Path) -> Vec<String> {
    let path = match text.strip_prefix("file://") {
        Some(encoded) => percent_decode_str(encoded).decode_utf8_lossy().into_owned(),
        // A terminal puts a backslash before each space of a path that is dragged into it.
        None => text.replace("\\ ", " ").replace('\\', "/"),
    };
    let trailing_slash = if path.ends_with('/') { "/" } else { "" };
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let pattern_from = |start: usize| format!("/{}{trailing_slash}", parts[start..].join("/"));
    let Some(first) = parts.first() else { return Vec::new() };

    let is_absolute = path.starts_with(['/', '~', '$']) || first.ends_with(':');
    if is_absolute && let Some(depth) = depth_below_root(&config::expand_path(&path), root) {
        // The path is the vault's own folder, so everything in the vault is hidden.
        if depth == 0 {
            return vec!["/*".to_owned()];
        }
        return match parts.len().checked_sub(depth) {
            Some(start) => vec![pattern_from(start)],
            None => Vec::new(),
        };
    }
    // A guess must not become `/*`, which would hide the whole vault.
    let starts =
        guess_vault_starts(&parts, is_absolute, root).filter(|start| !parts[*start].starts_with('*'));
    starts.map(pattern_from).collect()
}

/// How many components the absolute `path` has below `root`, or `None` if it does not lead through `root`.
fn depth_below_root(path: &Path, root: &Path) -> Option<usize> {
    path.ancestors().position(|ancestor| files::canonical(ancestor).is_ok_and(|real| real == root))
}

/// For the components of a path that does not lead through `root` on this machine, guesses the indexes at which the
/// part inside the vault may start. The range is empty if the path looks like an ordinary pattern.
fn guess_vault_starts(parts: &[&str], is_absolute: bool, root: &Path) -> Range<usize> {
    let [first, _, ..] = parts else { return 0..0 };
    let has_drive_letter = first.ends_with(':');
    // A path whose first component exists in the vault is already relative to the root.
    if !has_drive_letter && root.join(first).exists() {
        return 0..0;
    }
    let vault_name = fold_name(&root.file_name().unwrap_or_default().to_string_lossy());
    let is_system_path =
        is_absolute && (has_drive_letter || SYSTEM_FOLDERS.contains(&fold_name(first).as_str()));
    if let Some(vault_index) = parts.iter().position(|part| fold_name(part) == vault_name)
        && (vault_index == 0 || is_system_path)
    {
        // The only guess is the component after the vault's name, if there is one.
        return vault_index + 1..parts.len().min(vault_index + 2);
    }
    // The vault may have another name on the machine where the rule was written. So every component after the first
    // two, such as `home/ann`, is a possible start.
    if is_system_path { 2..parts.len() } else { 0..0 }
}

/// `text` with each extension of a note. Empty if it has one already, or ends like a folder or in a wildcard.
fn with_note_extensions(text: &str) -> Vec<String> {
    if text.ends_with(['/', '\\', '*']) || is_note_name(text) {
        return Vec::new();
    }
    vec![format!("{text}.md"), format!("{text}.markdown")]
}

/// Patterns for the conflict and backup copies that sync services and editors make of the `.md` note `text`.
fn copies_of_note(text: &str) -> Vec<String> {
    match text.rsplit_once('.') {
        Some((stem, "md")) => {
            vec![format!("{stem} (*conflict*"), format!("{stem}.sync-conflict-*"), format!("{text}?*")]
        }
        _ => Vec::new(),
    }
}
