//! Finds and reads the files that are to be imported.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::includes::{Include, find_includes};
use super::naming::SourceNamer;
use crate::error::{Error, IoContext, Result};
use crate::git::WorkTree;
use crate::platform::files;
use crate::secrets::without_secrets;
use crate::vault::{MAX_NOTE_BYTES, is_markdown_name};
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
    /// The paths that have been read, or tried.
    seen: HashSet<PathBuf>,
    total_bytes: usize,
}

/// What a walk of one path has found.
#[derive(Default)]
struct WalkedFiles {
    markdown: Vec<PathBuf>,
    passed_over: Vec<(PathBuf, SkipReason)>,
}

/// Reads the Markdown files at `paths`, each of which is a file or a folder, and the files that they include. A file that
/// several paths cover is read once.
pub(super) fn read(view: &View, paths: &[PathBuf]) -> Result<SourceFiles> {
    let mut sources = SourceFiles::default();
    let mut passed_over = Vec::new();
    for (argument_index, given) in paths.iter().enumerate() {
        let resolved = resolve_path(view, given)?;
        let folder = if resolved.is_dir() { &resolved } else { resolved.parent().unwrap_or(&resolved) };
        let namer = Rc::new(SourceNamer::for_folder(folder));
        if resolved.is_dir() {
            sources.folders.push(Rc::clone(&namer));
        }
        let walked = walk(view, &resolved)?;
        for file in walked.markdown {
            // A symbolic link could lead anywhere, so it is followed only if the user named it.
            if file != resolved && file.is_symlink() {
                passed_over.push((namer.name_of(&file), file, SkipReason::IsLink));
            } else {
                sources.add(file, &namer, argument_index)?;
            }
        }
        passed_over.extend(
            walked.passed_over.into_iter().map(|(file, reason)| (namer.name_of(&file), file, reason)),
        );
    }
    sources.add_included_files(view)?;
    passed_over.sort_by_key(|(_, _, reason)| matches!(reason, SkipReason::NotMarkdown));
    for (name, file, reason) in passed_over {
        let is_named_itself = file.is_dir() && sources.seen.iter().any(|seen| seen.starts_with(&file));
        if !is_named_itself && !sources.seen.contains(&file) {
            sources.unusable.push((without_secrets(&name), reason));
        }
    }
    Ok(sources)
}

impl SourceFiles {
    /// Reads `file` unless it has been read, or notes why it is unusable. Fails past the limits of one import.
    fn add(&mut self, file: PathBuf, namer: &Rc<SourceNamer>, argument_index: usize) -> Result<()> {
        if !self.seen.insert(file.clone()) {
            return Ok(());
        }
        let name = namer.name_of(&file);
        match read_text(&file) {
            Ok(text) => {
                self.total_bytes += text.len();
                self.files.push(SourceFile { file, namer: Rc::clone(namer), name, argument_index, text });
            }
            Err(reason) => self.unusable.push((name, reason)),
        }
        if self.total_bytes > MAX_BYTES || self.files.len() > MAX_FILES { Err(limit_error()) } else { Ok(()) }
    }

    /// Adds the files that the others include, and those that these include in turn.
    fn add_included_files(&mut self, view: &View) -> Result<()> {
        let mut next = 0;
        while let Some(source) = self.files.get(next) {
            view.deadline.check()?;
            let includes = find_includes(&source.file, &source.text, view.root());
            let including_name = source.name.clone();
            let namer = Rc::clone(&source.namer);
            let argument_index = source.argument_index;
            for Include { target, file } in includes {
                match file {
                    Ok(file) => self.add(file, &namer, argument_index)?,
                    Err(reason) => self
                        .unusable
                        .push((without_secrets(&format!("@{target} in {including_name}")), reason)),
                }
            }
            next += 1;
        }
        Ok(())
    }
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

/// The Markdown files at or under `start_path`, sorted by path, and what is passed over. Fails if there are none or too
/// many. Files that their repository ignores are passed over, since the vault would commit them.
fn walk(view: &View, start_path: &Path) -> Result<WalkedFiles> {
    let vault = view.root().to_owned();
    let is_in_repository = WorkTree::all_containing(start_path).any(|tree| !tree.holds_home());
    let walk = ignore::WalkBuilder::new(start_path)
        .parents(is_in_repository)
        .git_global(is_in_repository)
        .require_git(is_in_repository)
        .filter_entry(move |entry| entry.path() != vault && entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut found = WalkedFiles::default();
    let mut unvisited = BTreeSet::new();
    for entry in walk {
        view.deadline.check()?;
        let entry = entry.map_err(|error| {
            Error::failed(format!("Nothing was imported: {error}."), "Check its permissions.")
        })?;
        unvisited.remove(entry.path());
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            unvisited.extend(files::children(entry.path()));
        } else if is_markdown_name(&entry.file_name().to_string_lossy()) {
            found.markdown.push(entry.into_path());
        } else {
            found.passed_over.push((entry.into_path(), SkipReason::NotMarkdown));
        }
        if found.markdown.len() > MAX_FILES {
            return Err(limit_error());
        }
    }
    for path in unvisited {
        let may_hold_markdown = path.is_dir() || is_markdown_name(&path.to_string_lossy());
        if may_hold_markdown && !path.ends_with(".git") && path != view.root() {
            found.passed_over.push((path, SkipReason::HiddenOrIgnored));
        }
    }
    if found.markdown.is_empty() {
        return Err(Error::refused(
            format!("Nothing was imported: there is no Markdown at {}.", start_path.display()),
            "Name .md, .mdx or .mdc files or their folder; hidden and ignored ones in a folder are passed over.",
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
