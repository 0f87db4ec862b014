//! Reads the folders and globs that a caller limits a search to.

use crate::error::{Error, ErrorKind, Result};
use crate::search::{self, PathFilter, Paths};
use crate::text::nearest;
use crate::vault::{self, Address, Project, Purpose};
use crate::workspace::View;

/// The filter that `typed` describes: folders, notes or globs between commas, each left out if `!` stands before it.
pub fn parse(view: &View, project: Option<&Project>, typed: &str) -> Result<PathFilter> {
    let mut filter = PathFilter::default();
    for item in items(view, project, typed)? {
        match item.strip_prefix('!') {
            Some(unwanted) => filter.unwanted.extend(paths(view, project, unwanted.trim())?),
            None => filter.wanted.push(paths(view, project, item)?.ok_or_else(|| not_found(view, item))?),
        }
    }
    Ok(filter)
}

/// The same for a change, where a slip must not widen the reach: each item has to match some file.
pub fn parse_strictly(view: &View, project: Option<&Project>, typed: &str) -> Result<PathFilter> {
    let items = items(view, project, typed)?;
    if items.is_empty() {
        return Err(not_found(view, typed));
    }
    for item in items.into_iter().filter_map(|item| item.strip_prefix('!')).map(str::trim) {
        let unwanted = paths(view, project, item)?.ok_or_else(|| not_found(view, item))?;
        if !view.paths_under("")?.any(|path| unwanted.contain(path)) {
            return Err(not_found(view, item));
        }
    }
    parse(view, project, typed)
}

fn items<'a>(view: &View, project: Option<&Project>, typed: &'a str) -> Result<Vec<&'a str>> {
    search::check_length(typed)?;
    // A name can hold a comma too, and so can a glob's braces.
    let is_one = typed.contains('{') || existing(view, project, typed.trim_start_matches('!'))?.is_some();
    Ok(typed.split(|c| c == ',' && !is_one).map(str::trim).filter(|item| !item.is_empty()).collect())
}

fn paths(view: &View, project: Option<&Project>, typed: &str) -> Result<Option<Paths>> {
    if let Some(path) = existing(view, project, typed)? {
        return Ok(Some(Paths::At(path)));
    }
    if !typed.contains(['*', '?', '[', '{']) {
        return Ok(None);
    }
    let glob = typed.trim_start_matches("./").trim_matches('/');
    let mut patterns = vec![if glob.contains('/') { glob.to_owned() } else { format!("**/{glob}") }];
    patterns.extend(project.map(|project| format!("{}/{glob}", globset::escape(&project.folder))));
    // A glob that matches a folder covers all that is in it.
    patterns.extend(patterns.clone().into_iter().map(|pattern| pattern + "/**"));
    Paths::matching(&patterns).map(Some)
}

fn existing(view: &View, project: Option<&Project>, typed: &str) -> Result<Option<String>> {
    if typed == "/" {
        return Ok(Some(String::new()));
    }
    for purpose in [Purpose::Folder, Purpose::Note] {
        let place = view.locate(Address { project, section: None, path: Some(typed) }, purpose)?;
        if place.exists() {
            return Ok(Some(place.to_string()));
        }
    }
    Ok(None)
}

fn not_found(view: &View, typed: &str) -> Error {
    let mut folders: Vec<_> = view.paths_under("").into_iter().flatten().map(vault::folder_of).collect();
    folders.sort_unstable();
    folders.dedup();
    let near = nearest(
        vault::file_name(typed.trim_end_matches('/')),
        folders.into_iter(),
        |folder| vault::file_name(folder),
        3,
    );
    let hint = if near.is_empty() {
        "Give a folder or a glob.".to_owned()
    } else {
        format!("Did you mean: {}?", near.join(", "))
    };
    Error::new(ErrorKind::Missing, format!("Folder '{typed}' not found."), hint)
}
