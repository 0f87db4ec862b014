//! Lists the contents of a folder that is to be moved, and moves or removes the empty folders that remain.
//!
//! A folder's files move one by one, since the private ones must stay where the owner's rules name them.

use std::fs;

use super::WriteLock;
use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::platform::files;
use crate::vault::ignored::is_invisible;
use crate::vault::{NotePath, Vault, folder_of};

/// The Finder leaves this file in each folder that it has shown. It moves with its folder, or no folder on a Mac would
/// ever be empty.
const FINDER_FILE: &str = ".DS_Store";

/// Everything in a folder that is not private, at any depth, sorted by path.
#[derive(Default)]
pub(super) struct FolderContents {
    pub files: Vec<NotePath>,
    /// The entries that no tool may move: dot-files, symbolic links and the like.
    pub staying: Vec<String>,
}

impl FolderContents {
    /// Lists `folder` recursively. Refuses a folder that has a git repository in it.
    pub fn read(vault: &Vault, folder: &NotePath, deadline: &Deadline) -> Result<Self> {
        let mut contents = Self::default();
        let mut unvisited = vec![folder.clone()];
        while let Some(folder) = unvisited.pop() {
            deadline.check()?;
            for entry in fs::read_dir(folder.absolute()).cannot(format!("list {folder}"))?.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let child = folder.child(&name);
                if name == FINDER_FILE || vault.is_private(child.as_str()) {
                    continue;
                }
                if name == ".git" {
                    return Err(Error::refused(
                        format!("Not moved: {folder} is a git repository of its own."),
                        "Ask the user to move it.",
                    ));
                }
                let is_unsupported =
                    |c: char| c.is_control() || c == '\\' || c == char::REPLACEMENT_CHARACTER;
                let has_movable_name = !is_invisible(&name) && !name.contains(is_unsupported);
                match entry.file_type() {
                    Ok(kind) if has_movable_name && kind.is_dir() => unvisited.push(child),
                    Ok(kind) if has_movable_name && kind.is_file() => contents.files.push(child),
                    _ => contents.staying.push(child.to_string()),
                }
            }
        }
        contents.files.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        contents.staying.sort();
        Ok(contents)
    }
}

/// Moves each empty folder at or under `from` to the matching path under `to`, deepest first. A folder with only the
/// Finder's file counts as empty. Hidden, private and unmovable folders stay. Doing this twice does no harm.
pub(super) fn move_empty_folders(vault: &Vault, from: &NotePath, to: &NotePath) {
    for entry in fs::read_dir(from.absolute()).into_iter().flatten().flatten() {
        if let Ok(name) = entry.file_name().into_string()
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !is_invisible(&name)
            && !vault.is_private(from.child(&name).as_str())
        {
            move_empty_folders(vault, &from.child(&name), &to.child(&name));
        }
    }
    let is_empty =
        from.is_folder() && files::children(from.absolute()).all(|child| child.ends_with(FINDER_FILE));
    if is_empty && fs::create_dir_all(to.absolute()).is_ok() {
        let _ =
            files::rename_no_replace(from.child(FINDER_FILE).absolute(), to.child(FINDER_FILE).absolute());
        let _ = fs::remove_dir(from.absolute());
    }
}

impl WriteLock<'_> {
    /// Removes the folder of `path` if it is empty, and then each parent that becomes empty, below the vault's root.
    pub fn remove_empty_folders_above(&self, path: &NotePath) {
        let mut folder = folder_of(path.as_str());
        while !folder.is_empty() && fs::remove_dir(self.vault.root.join(folder)).is_ok() {
            folder = folder_of(folder);
        }
    }
}
