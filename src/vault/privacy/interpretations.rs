//! What a line of `.hiveprivate` may have been meant as. People name a note as they would in Obsidian or a shell, and
//! to git most of that matches nothing, which here would leave notes open without a word.

use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::config;
use crate::platform::files;
use crate::text::fold_name;
use crate::vault::is_note_name;

const QUOTES: [char; 9] = ['"', '\'', '`', '“', '”', '„', '‘', '’', '«'];
/// Where systems keep people's folders. A path that starts so may be one of another machine.
const SYSTEM_FOLDERS: [&str; 8] = ["~", "$home", "home", "users", "root", "mnt", "media", "volumes"];

/// Gives the readings of a text without one kind of decoration.
type Step<'a> = &'a dyn Fn(&str) -> Vec<String>;

/// The patterns that `line` may stand for in the vault at `root`, apart from its literal reading.
pub fn loose_readings(line: &str, root: &Path) -> Vec<String> {
    let line = line.trim();
    if line.is_empty() || is_comment(line) {
        return Vec::new();
    }
    // People start a folder's name so to have it sorted first.
    if line.starts_with('!') {
        return vec![line.to_owned()];
    }
    let mut readings = vec![line.to_owned()];
    // Each step may apply or not, since a name can hold whatever looks like decoration.
    let steps: [Step; 5] = [&without_comment, &without_list_marker, &without_quotes, &link_target, &|text| {
        from_vault_root(text, root)
    }];
    for step in steps {
        let further: Vec<_> = readings.iter().flat_map(|reading| step(reading)).collect();
        readings.extend(further.into_iter().filter(|reading| !reading.is_empty()));
    }
    let with_extension: Vec<_> = readings.iter().flat_map(|reading| with_note_extensions(reading)).collect();
    readings.extend(with_extension);
    let copies: Vec<_> = readings.iter().flat_map(|reading| copies_of_note(reading)).collect();
    readings.extend(copies);
    readings.split_off(1)
}

/// A comment has a space after its mark or is no folder: `#inbox/` is a rule.
pub fn is_comment(line: &str) -> bool {
    line.starts_with('#') && (line.starts_with("# ") || !line.trim_end().ends_with('/'))
}

fn without_comment(text: &str) -> Vec<String> {
    let is_mark = |at: &usize| text[..*at].ends_with(char::is_whitespace);
    let marks = text.match_indices('#').chain(text.match_indices("//")).map(|(at, _)| at);
    // The first mark may be part of the name, as in `Issue #12/ # mine`.
    marks.filter(is_mark).take(3).map(|at| text[..at].trim_end().to_owned()).collect()
}

fn without_list_marker(text: &str) -> Vec<String> {
    let item = text.strip_prefix("- ").or(text.strip_prefix("* ")).unwrap_or(text);
    let item = item.trim_start().trim_end_matches([',', ';']);
    if item == text { Vec::new() } else { vec![item.to_owned()] }
}

fn without_quotes(text: &str) -> Vec<String> {
    let inside =
        text.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(|c| QUOTES.contains(&c) || c == '»'));
    Vec::from_iter(inside.map(str::to_owned))
}

/// A link finds its note by the end of its path, in any folder.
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

/// What an absolute path, or one that starts with the vault's own name, may be from the vault's root.
fn from_vault_root(text: &str, root: &Path) -> Vec<String> {
    let path = match text.strip_prefix("file://") {
        Some(encoded) => percent_decode_str(encoded).decode_utf8_lossy().into_owned(),
        // A terminal puts a backslash before each space of a path that is dragged into it.
        None => text.replace("\\ ", " ").replace('\\', "/"),
    };
    let ending = if path.ends_with('/') { "/" } else { "" };
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let anchored = |start: usize| format!("/{}{ending}", parts[start..].join("/"));
    let Some(first) = parts.first() else { return Vec::new() };

    let is_absolute = path.starts_with(['/', '~', '$']) || first.ends_with(':');
    if is_absolute {
        let expanded = config::expand(&path);
        let is_root = |above: &Path| files::canonical(above).is_ok_and(|real| real == root);
        match expanded.ancestors().position(is_root) {
            Some(0) => return vec!["/*".to_owned()],
            Some(depth) => return Vec::from_iter(parts.len().checked_sub(depth).map(anchored)),
            None => {}
        }
    }
    if parts.len() < 2 || (!first.ends_with(':') && root.join(first).exists()) {
        return Vec::new();
    }
    let vault_name = fold_name(&root.file_name().unwrap_or_default().to_string_lossy());
    let is_system_path =
        is_absolute && (first.ends_with(':') || SYSTEM_FOLDERS.contains(&fold_name(first).as_str()));
    let starts = match parts.iter().position(|part| fold_name(part) == vault_name) {
        Some(vault) if vault == 0 || is_system_path => vault + 1..parts.len().min(vault + 2),
        // The vault may have another name on the machine where the rule was written.
        _ if is_system_path => 2..parts.len(),
        _ => return Vec::new(),
    };
    // A guess must not come to `/*`, which is the whole vault.
    starts.filter(|start| !parts[*start].starts_with('*')).map(anchored).collect()
}

fn with_note_extensions(text: &str) -> Vec<String> {
    if text.ends_with(['/', '\\', '*']) || is_note_name(text) {
        return Vec::new();
    }
    vec![format!("{text}.md"), format!("{text}.markdown")]
}

/// The names that sync services and editors give to their copies of a note.
fn copies_of_note(text: &str) -> Vec<String> {
    match text.rsplit_once('.') {
        Some((stem, "md")) => {
            vec![format!("{stem} (*conflict*"), format!("{stem}.sync-conflict-*"), format!("{text}?*")]
        }
        _ => Vec::new(),
    }
}
