//! `vault_list`: projects, or the files in a folder.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::page::{PAGE_CHARS, rows_within};
use super::registry::Run;
use super::{Call, Outcome, counted};
use crate::error::{Error, Kind, Result};
use crate::text::fold_name;
use crate::vault::catalog::Snapshot;
use crate::vault::{self, Address, Project, Purpose, Section};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct List {
    project: Option<String>,
    /// A folder, in the project or from the vault's root.
    path: Option<String>,
    /// A glob such as adr-*.md, matched at any depth.
    pattern: Option<String>,
}

impl Run for List {
    fn run(self, call: &Call) -> Result<impl Outcome + use<>> {
        let project = call.project(self.project.as_deref())?;
        let folder = match (self.path.as_ref().filter(|path| *path != "/"), &project) {
            (Some(path), _) => {
                let place = call.vault()?.locate(
                    Address { project: project.as_ref(), section: None, path: Some(path) },
                    Purpose::Folder,
                )?;
                if !place.is_folder() {
                    let hint = if place.exists() {
                        "It is a file; read it with vault_query."
                    } else {
                        "List its parent to see what is there."
                    };
                    return Err(Error::new(Kind::Missing, format!("Folder '{place}' not found."), hint));
                }
                place.to_string()
            }
            (None, Some(project)) => project.folder.clone(),
            (None, None) if self.pattern.is_none() => return projects(call),
            (None, None) => String::new(),
        };
        let snapshot = call.snapshot()?;
        let rows = match &self.pattern {
            Some(pattern) => matching(call, &snapshot, &folder, pattern)?,
            None => children(call, &snapshot, &folder, |_| true)?,
        };
        Ok(match (rows.is_empty(), &self.pattern) {
            (true, Some(pattern)) => format!("No files match '{pattern}' in {folder}/."),
            (true, None) => format!("{folder}/ is empty."),
            (false, _) => format!(
                "# Files: {folder}/\n{}",
                rows_within(&rows, PAGE_CHARS - 2000, "file", "narrow with `path` or `pattern`")
            ),
        })
    }
}

/// The projects, and what else stands at the root.
pub fn projects(call: &Call) -> Result<String> {
    let (vault, snapshot) = (call.vault()?, call.snapshot()?);
    let meta = vault.meta_project();
    let row = |project: &Project| {
        let sections: Vec<_> = sections_of(&snapshot, project).into_iter().map(Section::name).collect();
        let sections = if sections.is_empty() { String::new() } else { format!("; {}", sections.join(", ")) };
        format!(
            "- {} ({}{sections})",
            project.label(),
            counted(snapshot.notes_under(&project.folder).count(), "note")
        )
    };
    let all: Vec<_> = vault.projects().into_iter().chain(meta).collect();
    let mut rows: Vec<_> = all.iter().map(row).collect();
    if rows.is_empty() {
        rows.push(
            "No projects yet. Start one with vault_write(project=<name>, section=context, operation=create)."
                .to_owned(),
        );
    }
    let is_other = |path: &str| match path.strip_suffix('/') {
        Some(folder) => {
            vault.scope_of(folder).is_none() && !all.iter().any(|project| project.folder == folder)
        }
        None => vault::is_note_name(path),
    };
    let at_root = children(call, &snapshot, "", is_other)?;
    if !at_root.is_empty() {
        rows.push("## At the root".to_owned());
        rows.extend(at_root);
    }
    Ok(format!(
        "# Vault Projects\n{}",
        rows_within(&rows, PAGE_CHARS, "line", "narrow with `path` or `pattern`")
    ))
}

/// The sections that a project has.
pub fn sections_of(snapshot: &Snapshot, project: &Project) -> Vec<Section> {
    let names = snapshot
        .paths_under(&project.folder)
        .filter_map(|path| project.relative(path))
        .filter(|name| !name.contains('/'));
    let found: Vec<_> = names.filter_map(Section::of_file).collect();
    Section::ALL.into_iter().filter(|section| found.contains(section)).collect()
}

/// Folders, then files. Paths are whole, so that each works in any tool without `project`.
fn children(
    call: &Call,
    snapshot: &Snapshot,
    folder: &str,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let subfolders = call.vault()?.subfolders(folder);
    let counts: BTreeMap<_, _> = subfolders
        .iter()
        .map(|subfolder| (format!("{subfolder}/"), snapshot.notes_under(subfolder).count()))
        .collect();
    let folders = counts
        .iter()
        .filter(|(path, _)| wanted(path))
        .map(|(path, notes)| format!("- {path} ({})", counted(*notes, "note")));
    let files = snapshot.paths_under(folder).filter(|path| vault::folder_of(path) == folder && wanted(path));
    Ok(folders.chain(file_rows(call, snapshot, files)?).collect())
}

fn matching(call: &Call, snapshot: &Snapshot, folder: &str, pattern: &str) -> Result<Vec<String>> {
    crate::search::check_length(pattern)?;
    let anywhere = format!("**/{}", fold_name(pattern).trim_start_matches("./").trim_start_matches("**/"));
    let glob = GlobBuilder::new(&anywhere).literal_separator(true).build();
    let globs = glob.and_then(|glob| globset::GlobSet::builder().add(glob).build());
    let globs = globs.map_err(|error| {
        Error::refused(format!("Invalid pattern: {}.", error.kind()), "Use a glob such as *.md or adr/**.")
    })?;
    file_rows(call, snapshot, snapshot.paths_under(folder).filter(|path| globs.is_match(fold_name(path))))
}

/// Leaves out symbolic links that lead outside the boundary.
fn file_rows<'a>(
    call: &Call,
    snapshot: &Snapshot,
    paths: impl Iterator<Item = &'a str>,
) -> Result<Vec<String>> {
    let vault = call.vault()?;
    let is_inside =
        |path: &&str| snapshot.note(path).is_some() || vault.place(path).is_ok_and(|place| place.exists());
    Ok(paths.filter(is_inside).map(|path| format!("- {}", path.replace(char::is_control, "?"))).collect())
}
