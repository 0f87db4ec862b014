//! Finds and reads the files that are to be imported.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::naming::SourceNamer;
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
    /// The file's path, with symbolic links among its folders resolved.
    pub file: PathBuf,
    /// Names this file and the files that it links to.
    pub namer: Rc<SourceNamer>,
    /// The stable name by which a repeated import recognizes the file.
    pub name: String,
    /// The index of the path argument that the file was found under.
    pub argument_index: usize,
    pub text: String,
}

/// The files found under the paths to import.
#[derive(Default)]
pub(super) struct SourceFiles {
    pub files: Vec<SourceFile>,
    /// The namer of each path argument that is a folder.
    pub folders: Vec<Rc<SourceNamer>>,
    /// The name of each file that cannot be imported, and the reason.
    pub unusable: Vec<(String, SkipReason)>,
}

/// Reads the Markdown files at `paths`, each of which is a file or a folder. A file that several paths cover is read
/// once.
pub(super) fn read(view: &View, paths: &[PathBuf]) -> Result<SourceFiles> {
    let mut sources = SourceFiles::default();
    let mut seen = HashSet::new();
    let mut total_bytes = 0;
    for (argument_index, given) in paths.iter().enumerate() {
        let resolved = resolve_path(view, given)?;
        let folder = if resolved.is_dir() { &resolved } else { resolved.parent().unwrap_or(&resolved) };
        let namer = Rc::new(SourceNamer::for_folder(folder));
        if resolved.is_dir() {
            sources.folders.push(Rc::clone(&namer));
        }
        for file in markdown_files(view, &resolved)? {
            if !seen.insert(file.clone()) {
                continue;
            }
            let name = namer.name_of(&file);
            // A symbolic link could lead anywhere, so it is followed only if the user named it.
            let text = if file != resolved && file.is_symlink() {
                Err(SkipReason::IsLink)
            } else {
                read_text(&file)
            };
            match text {
                Ok(text) => {
                    total_bytes += text.len();
                    sources.files.push(SourceFile {
                        file,
                        namer: Rc::clone(&namer),
                        name,
                        argument_index,
                        text,
                    });
                }
                Err(reason) => sources.unusable.push((name, reason)),
            }
            if total_bytes > MAX_BYTES || sources.files.len() > MAX_FILES {
                return Err(limit_error());
            }
        }
    }
    Ok(sources)
}

/// Makes `given` absolute and resolves its symbolic links, and refuses a path inside the vault. A file keeps its own
/// name, since `CLAUDE.md` is often a link to another file.
fn resolve_path(view: &View, given: &Path) -> Result<PathBuf> {
    let resolved = files::canonical(given).map_err(|error| {
        Error::io(format!("read {}", given.display()), &error)
            .with_hint("Check the path; nothing was imported.")
    })?;
    if resolved.starts_with(view.root()) {
        return Err(Error::refused(
            format!("Nothing was imported: {} is in the vault already.", given.display()),
            "Move it into the project instead.",
        ));
    }
    let absolute = std::path::absolute(given).cannot("find the working folder")?;
    match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) if !resolved.is_dir() => {
            Ok(files::canonical(folder).cannot(format!("read {}", folder.display()))?.join(name))
        }
        _ => Ok(resolved),
    }
}

/// The Markdown files at or under `start_path`, sorted by path. Fails if there are none or too many. Files that their
/// repository ignores are skipped, since the vault would commit them.
fn markdown_files(view: &View, start_path: &Path) -> Result<Vec<PathBuf>> {
    let vault = view.root().to_owned();
    let is_in_repository = WorkTree::all_containing(start_path).any(|tree| !tree.holds_home());
    let walk = ignore::WalkBuilder::new(start_path)
        .parents(is_in_repository)
        .git_global(is_in_repository)
        .require_git(is_in_repository)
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
            return Err(limit_error());
        }
    }
    if found.is_empty() {
        return Err(Error::refused(
            format!("Nothing was imported: there is no Markdown at {}.", start_path.display()),
            "Name .md files or their folder; hidden and ignored ones in a folder are passed over.",
        ));
    }
    Ok(found)
}

/// Reads `file` as text, or returns why it cannot be imported: it is unreadable, too large, or not text.
fn read_text(file: &Path) -> Result<String, SkipReason> {
    let mut bytes = Vec::new();
    files::open_regular(file)
        .and_then(|(file, _)| file.take(MAX_NOTE_BYTES as u64).read_to_end(&mut bytes))
        .map_err(|error| SkipReason::Unreadable(Error::io("read it", &error).cause))?;
    if bytes.len() == MAX_NOTE_BYTES {
        return Err(SkipReason::TooLarge);
    }
    let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(&bytes);
    if has_invalid_bytes || text.contains('\0') { Err(SkipReason::NotText) } else { Ok(text.into_owned()) }
}

fn limit_error() -> Error {
    Error::refused(
        "Nothing was imported: that is over the limit of 2,000 files or 50 MB at a time.",
        "Name the folders that matter, one by one.",
    )
}
