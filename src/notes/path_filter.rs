//! Parses the folders and globs that limit a search or a bulk edit.

use crate::error::{Error, ErrorKind, Result};
use crate::search::{self, PathFilter, Paths};
use crate::text::nearest;
use crate::vault::{self, Address, Project, Purpose};
use crate::workspace::View;

const MAX_SUGGESTIONS: usize = 3;

/// Parses a comma-separated list of folders, notes and globs. A leading `!` excludes an item. A path to include must
/// exist, while a missing one to exclude is ignored.
pub fn parse(view: &View, project: Option<&Project>, input: &str) -> Result<PathFilter> {
    let mut filter = PathFilter::default();
    for item in split_items(view, project, input)? {
        if let Some(excluded) = item.strip_prefix('!') {
            filter.exclude.extend(parse_item(view, project, excluded.trim())?);
        } else {
            let included = parse_item(view, project, item)?.ok_or_else(|| not_found(view, item))?;
            filter.include.push(included);
        }
    }
    Ok(filter)
}

/// Like [`parse`], but for a bulk edit, where a typo must not widen the scope: the list must not be empty, and each
/// exclusion must match some file.
pub fn parse_strictly(view: &View, project: Option<&Project>, input: &str) -> Result<PathFilter> {
    let items = split_items(view, project, input)?;
    if items.is_empty() {
        return Err(not_found(view, input));
    }
    for exclusion in items.into_iter().filter_map(|item| item.strip_prefix('!')).map(str::trim) {
        let excluded = parse_item(view, project, exclusion)?.ok_or_else(|| not_found(view, exclusion))?;
        if !view.paths_under("")?.any(|path| excluded.contains(path)) {
            return Err(not_found(view, exclusion));
        }
    }
    parse(view, project, input)
}

/// Splits `input` at commas. It stays one item if it is an existing path or has a glob's braces, since both can contain
/// commas.
fn split_items<'a>(view: &View, project: Option<&Project>, input: &'a str) -> Result<Vec<&'a str>> {
    search::check_pattern_length(input)?;
    let is_single_item =
        input.contains('{') || existing_path(view, project, input.trim_start_matches('!'))?.is_some();
    let items = if is_single_item { vec![input] } else { input.split(',').collect() };
    Ok(items.into_iter().map(str::trim).filter(|item| !item.is_empty()).collect())
}

/// The paths that `item` covers, as an existing folder or note or else as a glob. `None` if it is neither. A glob
/// without a slash matches at any depth, and any glob also matches from the project's folder.
fn parse_item(view: &View, project: Option<&Project>, item: &str) -> Result<Option<Paths>> {
    if let Some(path) = existing_path(view, project, item)? {
        return Ok(Some(Paths::At(path)));
    }
    if !item.contains(['*', '?', '[', '{']) {
        return Ok(None);
    }
    let glob = item.trim_start_matches("./").trim_matches('/');
    let mut patterns = vec![if glob.contains('/') { glob.to_owned() } else { format!("**/{glob}") }];
    if let Some(project) = project {
        patterns.push(format!("{}/{glob}", globset::escape(&project.folder)));
    }
    // A glob that matches a folder covers everything in that folder.
    patterns.extend(patterns.clone().into_iter().map(|pattern| pattern + "/**"));
    Paths::from_globs(&patterns).map(Some)
}

/// The path from the vault's root of the folder or note that `input` names, if it exists. `/` names the root.
fn existing_path(view: &View, project: Option<&Project>, input: &str) -> Result<Option<String>> {
    if input == "/" {
        return Ok(Some(String::new()));
    }
    for purpose in [Purpose::Folder, Purpose::Note] {
        let path = view.locate(Address { project, section: None, path: Some(input) }, purpose)?;
        if path.exists() {
            return Ok(Some(path.to_string()));
        }
    }
    Ok(None)
}

/// The error that `input` names no folder, with the most similar folder names as a hint.
fn not_found(view: &View, input: &str) -> Error {
    let mut folders: Vec<_> = view.paths_under("").into_iter().flatten().map(vault::folder_of).collect();
    folders.sort_unstable();
    folders.dedup();
    let name = vault::file_name(input.trim_end_matches('/'));
    let suggestions = nearest(name, folders.into_iter(), |folder| vault::file_name(folder), MAX_SUGGESTIONS);
    let hint = if suggestions.is_empty() {
        "Give a folder or a glob.".to_owned()
    } else {
        format!("Did you mean: {}?", suggestions.join(", "))
    };
    Error::new(ErrorKind::Missing, format!("Folder '{input}' not found."), hint)
}
