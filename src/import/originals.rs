//! Finds and reads the files that are to be imported.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::naming::Naming;
use crate::error::{Error, IoContext, Result};
use crate::git::WorkTree;
use crate::platform::files;
use crate::vault::{MAX_NOTE_BYTES, is_note_name};
use crate::workspace::View;
use crate::workspace::summary::SkipReason;

const MAX_FILES: usize = 2000;
const MAX_BYTES: usize = 50 << 20;

/// A Markdown file outside the vault.
pub(super) struct SourceFile {
    /// Where it is, with the symbolic links among its folders resolved.
    pub file: PathBuf,
    /// Names it, and the files that it links to.
    pub naming: Rc<Naming>,
    /// What a repeat knows it by.
    pub name: String,
    /// Which of the given paths it was found under.
    pub argument: usize,
    pub text: String,
}

/// What the given paths hold.
#[derive(Default)]
pub(super) struct SourceFiles {
    pub files: Vec<SourceFile>,
    /// The paths that are folders.
    pub folders: Vec<Rc<Naming>>,
    /// The names of those that cannot be imported.
    pub unusable: Vec<(String, SkipReason)>,
}

/// Reads each of `paths`, which is a Markdown file or a folder of them.
pub(super) fn read(view: &View, paths: &[PathBuf]) -> Result<SourceFiles> {
    let (mut originals, mut seen, mut bytes) = (SourceFiles::default(), HashSet::new(), 0);
    for (argument, given) in paths.iter().enumerate() {
        let real = real_path(view, given)?;
        let naming =
            Rc::new(Naming::around(if real.is_dir() { &real } else { real.parent().unwrap_or(&real) }));
        if real.is_dir() {
            originals.folders.push(Rc::clone(&naming));
        }
        for file in markdown_files(view, &real)?.into_iter().filter(|file| seen.insert(file.clone())) {
            let name = naming.name_of(&file);
            // A link that was not named could lead anywhere.
            let text =
                if file != real && file.is_symlink() { Err(SkipReason::IsLink) } else { text_of(&file) };
            match text {
                Ok(text) => {
                    bytes += text.len();
                    originals.files.push(SourceFile {
                        file,
                        naming: Rc::clone(&naming),
                        name,
                        argument,
                        text,
                    });
                }
                Err(why) => originals.unusable.push((name, why)),
            }
            if bytes > MAX_BYTES || originals.files.len() > MAX_FILES {
                return Err(too_much());
            }
        }
    }
    Ok(originals)
}

/// A file keeps its own name, since `CLAUDE.md` is often a link to another.
fn real_path(view: &View, given: &Path) -> Result<PathBuf> {
    let real = files::canonical(given).map_err(|error| {
        Error::io(format!("read {}", given.display()), &error)
            .with_hint("Check the path; nothing was imported.")
    })?;
    if real.starts_with(view.root()) {
        return Err(Error::refused(
            format!("Nothing was imported: {} is in the vault already.", given.display()),
            "Move it into the project instead.",
        ));
    }
    let absolute = std::path::absolute(given).cannot("find the working folder")?;
    match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) if !real.is_dir() => {
            Ok(files::canonical(folder).cannot(format!("read {}", folder.display()))?.join(name))
        }
        _ => Ok(real),
    }
}

/// Those at or under `start`, by path. What its repository keeps out of git would be committed in the vault, so it is left out.
fn markdown_files(view: &View, start: &Path) -> Result<Vec<PathBuf>> {
    let vault = view.root().to_owned();
    let is_in_code = WorkTree::all_around(start).any(|tree| !tree.holds_home());
    let walk = ignore::WalkBuilder::new(start)
        .parents(is_in_code)
        .git_global(is_in_code)
        .require_git(is_in_code)
        .filter_entry(move |entry| entry.path() != vault && entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut found = Vec::new();
    for entry in walk {
        view.deadline.check()?;
        let entry = entry.map_err(|error| {
            Error::failed(format!("Nothing was imported: {error}."), "Check its permissions.")
        })?;
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if !is_folder && is_note_name(&entry.file_name().to_string_lossy()) {
            found.push(entry.into_path());
        }
        if found.len() > MAX_FILES {
            return Err(too_much());
        }
    }
    if found.is_empty() {
        return Err(Error::refused(
            format!("Nothing was imported: there is no Markdown at {}.", start.display()),
            "Name .md files or their folder; hidden and ignored ones in a folder are passed over.",
        ));
    }
    Ok(found)
}

fn text_of(file: &Path) -> Result<String, SkipReason> {
    let mut bytes = Vec::new();
    files::open_regular(file)
        .and_then(|(file, _)| file.take(MAX_NOTE_BYTES as u64).read_to_end(&mut bytes))
        .map_err(|error| SkipReason::Unreadable(Error::io("read it", &error).cause))?;
    if bytes.len() == MAX_NOTE_BYTES {
        return Err(SkipReason::TooLarge);
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged || text.contains('\0') { Err(SkipReason::NotText) } else { Ok(text.into_owned()) }
}

fn too_much() -> Error {
    Error::refused(
        "Nothing was imported: that is over the limit of 2,000 files or 50 MB at a time.",
        "Name the folders that matter, one by one.",
    )
}
