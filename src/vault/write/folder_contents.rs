//! What a folder holds when it is to move, and what becomes of the folders themselves.
//!
//! Its files move one by one, since the private ones must stay where the owner's rules name them.

use std::fs;

use super::WriteLock;
use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::platform::files;
use crate::vault::ignored::is_invisible;
use crate::vault::{NotePath, Vault, folder_of};

/// The Finder leaves one in each folder that it has shown. It goes along, or no folder on a Mac would ever be empty.
const FINDER_FILE: &str = ".DS_Store";

/// All that is not private at any depth in a folder, by path.
#[derive(Default)]
pub(super) struct FolderContents {
    pub files: Vec<NotePath>,
    /// What no tool may move: dot-files, symbolic links and the like.
    pub staying: Vec<String>,
}

impl FolderContents {
    pub fn of(vault: &Vault, folder: &NotePath, deadline: &Deadline) -> Result<Self> {
        let (mut contents, mut folders) = (Self::default(), vec![folder.clone()]);
        while let Some(folder) = folders.pop() {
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
                let is_odd = |c: char| c.is_control() || c == '\\' || c == char::REPLACEMENT_CHARACTER;
                match entry.file_type().ok().filter(|_| !is_invisible(&name) && !name.contains(is_odd)) {
                    Some(kind) if kind.is_dir() => folders.push(child),
                    Some(kind) if kind.is_file() => contents.files.push(child),
                    _ => contents.staying.push(child.to_string()),
                }
            }
        }
        contents.files.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        contents.staying.sort();
        Ok(contents)
    }
}

/// Has each folder at or under `from` that holds no file any more stand at or under `to` instead.
/// Doing it twice does no harm, and a folder that cannot go stays.
pub(super) fn carry_empty_folders(vault: &Vault, from: &NotePath, to: &NotePath) {
    for entry in fs::read_dir(from.absolute()).into_iter().flatten().flatten() {
        if let Ok(name) = entry.file_name().into_string()
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !is_invisible(&name)
            && !vault.is_private(from.child(&name).as_str())
        {
            carry_empty_folders(vault, &from.child(&name), &to.child(&name));
        }
    }
    let is_empty =
        from.is_folder() && files::children(from.absolute()).all(|child| child.ends_with(FINDER_FILE));
    if is_empty && fs::create_dir_all(to.absolute()).is_ok() {
        let _ = files::rename_new(from.child(FINDER_FILE).absolute(), to.child(FINDER_FILE).absolute());
        let _ = fs::remove_dir(from.absolute());
    }
}

impl WriteLock<'_> {
    /// Removes the folder of `path` if it is empty, and so on up to the vault's root.
    pub fn remove_empty_folders_above(&self, path: &NotePath) {
        let mut folder = folder_of(path.as_str());
        while !folder.is_empty() && fs::remove_dir(self.vault.root.join(folder)).is_ok() {
            folder = folder_of(folder);
        }
    }
}
