//! Finds the files of lessons and decisions in a checkout, without walking it. Tracked files come from git's index, and
//! untracked ones from listing the few folders in which they are usually kept.
//!
//! A checkout may be a stranger's, so nothing is found that lies outside it, that git ignores, or that is past a limit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::time::SystemTime;

use super::conventions::{self, Selection, SourceKind};
use crate::error::{Error, Result};
use crate::git::{IgnoreCheck, WorkTree};
use crate::platform::files::{self, Stamp, with_slashes};
use crate::text::citation::Citation;
use crate::vault::{derived, file_name, folder_of, is_markdown_name, is_under};
use crate::workspace::View;

/// The most files of lessons, and the most of decisions.
const MAX_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The most that the files of lessons hold together, and the most that those of decisions do.
const MAX_TOTAL_BYTES: u64 = 6 << 20;
/// The most names that are looked at in a search for untracked files, and the most that are taken from git's index.
const MAX_NAMES: usize = 10_000;
/// The file in which adr-tools names the folder of a repository's ADRs.
const ADR_DIR_FILE: &str = ".adr-dir";
/// The file that a repository without a log of lessons gets.
const NEW_LESSONS_FILE: &str = "LESSONS.md";

/// A file that holds lessons or decisions.
#[derive(Hash)]
pub(super) struct SourceFile {
    /// Its path from the root of the checkout, with `/` between the names.
    pub path: String,
    pub kind: SourceKind,
    pub stamp: Stamp,
}

/// Why a file that would be a source is not read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipCause {
    /// Git ignores it, or cannot be asked.
    Ignored,
    /// It is a link to something other than a Markdown file that could be read itself.
    Link,
    /// It is over the size limit of a file.
    TooLarge,
    /// The files before it have reached the limit of their number or size.
    OverLimit,
}

/// The result of a search for sources.
#[derive(Default)]
pub(super) struct FoundSources {
    /// The logs, and then the other files with the highest numbers first.
    pub files: Vec<SourceFile>,
    pub skipped: Vec<(String, SkipCause)>,
    /// Whether files may have been missed, since git's index was unusable or a limit ended the search.
    pub is_incomplete: bool,
}

struct SourceFinder<'a> {
    view: &'a View<'a>,
    tree: &'a WorkTree,
    selection: Selection,
    /// The paths and globs that the project names.
    named: Vec<Citation>,
    /// The folder that [`ADR_DIR_FILE`] names.
    adr_folder: Option<String>,
    ignore_check: IgnoreCheck<'a>,
    found: FoundSources,
}

/// Finds the sources of `selection` in `tree`: those that follow a convention, and those that the `patterns` cover.
pub(super) fn find_sources(
    view: &View,
    tree: &WorkTree,
    patterns: &[String],
    selection: Selection,
) -> FoundSources {
    let mut finder = SourceFinder {
        view,
        tree,
        selection,
        named: patterns.iter().map(|pattern| citation_of(pattern)).collect(),
        adr_folder: read_adr_folder(&tree.root),
        ignore_check: tree.ignore_check(),
        found: FoundSources::default(),
    };
    let mut candidates = finder.tracked_sources(patterns);
    let untracked = finder.untracked_sources(&candidates);
    candidates.extend(untracked);
    finder.admit(candidates);
    finder.found
}

/// The path of the file in `tree` to which a lesson is added for the team: its log of lessons that is nearest to the root,
/// or else a new one. Fails if that file would not be read.
pub fn lessons_file_to_write(view: &View, tree: &WorkTree) -> Result<String> {
    let mut logs = find_sources(view, tree, &[], Selection::Lessons).files;
    logs.retain(|file| {
        // A page called `mistakes.md` may be written for the product's users.
        let name = file_name(&file.path).to_lowercase();
        file.kind == SourceKind::LessonLog
            && (name.contains("lessons") || name.contains("learnings"))
            && conventions::is_usual_folder(folder_of(&file.path))
            && !tree.root.join(&file.path).is_symlink()
    });
    let rank =
        |path: &String| (!path.to_lowercase().contains("lessons"), path.matches('/').count(), path.clone());
    if let Some(path) = logs.into_iter().map(|file| file.path).min_by_key(rank) {
        return Ok(path);
    }
    let cause = if tree.ignore_check().is_ignored(NEW_LESSONS_FILE) {
        "git ignores it"
    } else if tree.root.starts_with(view.root()) {
        "it would be in the vault"
    } else if tree.root.join(NEW_LESSONS_FILE).symlink_metadata().is_ok() {
        "it is a link, a folder or over 1 MB"
    } else {
        return Ok(NEW_LESSONS_FILE.to_owned());
    };
    Err(Error::refused(
        format!("Nothing changed: a lesson in {NEW_LESSONS_FILE} would not reach others, since {cause}."),
        "Make a file such as docs/lessons.md in the repository, and share it again.",
    ))
}

/// A pattern of the `sources` property, in which a leading slash stands for the root.
pub(super) fn citation_of(pattern: &str) -> Citation {
    Citation::new(pattern.trim().trim_start_matches('/'))
}

/// The folder that the [`ADR_DIR_FILE`] in `root` names, if there is such a file.
fn read_adr_folder(root: &Path) -> Option<String> {
    let file = root.join(ADR_DIR_FILE);
    if !file.symlink_metadata().ok()?.is_file() {
        return None;
    }
    let folder = citation_of(files::read_settings(&file)?.lines().next()?).base().to_owned();
    if folder.is_empty() || folder == "." { None } else { Some(folder) }
}

impl SourceFinder<'_> {
    /// What the file at `path` holds, or `None` if it is no source.
    fn kind_of(&self, path: &str) -> Option<SourceKind> {
        if !is_markdown_name(path)
            || path.contains(char::is_control)
            || path.split('/').any(|name| name == "..")
        {
            return None;
        }
        let by_convention = conventions::kind_of_file(path);
        if self.named.iter().any(|named| named.base() == path) {
            return by_convention.or(Some(SourceKind::Named));
        }
        if by_convention.is_none() && conventions::is_guide(path) {
            None
        } else if self.adr_folder.as_ref().is_some_and(|folder| is_under(path, folder)) {
            by_convention.or(Some(SourceKind::DecisionFile))
        } else if self.named.iter().any(|named| named.covers(path)) {
            by_convention.or(Some(SourceKind::Named))
        } else if conventions::is_foreign(folder_of(path)) {
            None
        } else {
            by_convention
        }
    }

    /// The selected sources in git's index, by path. The list is cached until the index changes.
    fn tracked_sources(&mut self, patterns: &[String]) -> BTreeMap<String, SourceKind> {
        let Some(stamp) = self.tree.index_stamp() else { return BTreeMap::new() };
        let version = derived::hash_of(&(stamp, patterns, &self.adr_folder));
        let version = stamp.is_settled(SystemTime::now()).then_some(version);
        let list = || {
            let paths = self.tree.tracked_files(is_markdown_name)?;
            let sources = paths.into_iter().filter_map(|path| Some((self.kind_of(&path)?, path)));
            Some(sources.take(MAX_NAMES).collect::<Vec<_>>())
        };
        let listed = self
            .view
            .cached(("tracked sources", &self.tree.root, patterns), version, || Some(list()))
            .flatten();
        self.found.is_incomplete = listed.as_ref().is_none_or(|sources| sources.len() == MAX_NAMES);
        let selected = listed.into_iter().flatten().filter(|(kind, _)| self.selection.includes(*kind));
        let mut sources: BTreeMap<_, _> = selected.map(|(kind, path)| (path, kind)).collect();

        // A folder may have been replaced by a link since git last saw it.
        let folders: HashSet<_> = sources.keys().map(|path| folder_of(path).to_owned()).collect();
        let unreadable: HashSet<_> =
            folders.into_iter().filter(|folder| !self.is_readable_folder(folder)).collect();
        sources.retain(|path, _| !unreadable.contains(folder_of(path)));
        sources
    }

    /// The selected sources that are neither `tracked` nor ignored: in the usual folders, the folders of tracked sources, and
    /// the named ones.
    fn untracked_sources(&mut self, tracked: &BTreeMap<String, SourceKind>) -> Vec<(String, SourceKind)> {
        let named_folders = self.named.iter().flat_map(|named| [named.base(), folder_of(named.base())]);
        let mut folders: BTreeSet<_> = named_folders
            .chain(self.adr_folder.as_deref())
            .chain([""])
            .filter(|folder| self.is_readable_folder(folder))
            .map(str::to_owned)
            .collect();
        folders.extend(tracked.keys().map(|path| folder_of(path).to_owned()));

        let mut sources = Vec::new();
        let mut remaining_names = MAX_NAMES;
        // A folder sorts before all that is in it, so none is listed twice.
        while let Some(folder) = folders.pop_first() {
            let listing = self.tree.root.join(&folder).read_dir().into_iter().flatten().flatten();
            let entries: Vec<_> = listing.take(remaining_names).collect();
            remaining_names -= entries.len();
            let is_other_repository =
                !folder.is_empty() && entries.iter().any(|entry| entry.file_name() == ".git");
            if is_other_repository {
                continue;
            }
            for entry in entries {
                let Ok(name) = entry.file_name().into_string() else { continue };
                let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if self.is_worth_listing(&path) {
                        folders.insert(path);
                    }
                } else if !tracked.contains_key(&path)
                    && let Some(kind) = self.kind_of(&path)
                    && self.selection.includes(kind)
                {
                    sources.push((path, kind));
                }
            }
        }
        self.found.is_incomplete |= remaining_names == 0;
        let (ignored, sources): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|(path, _)| self.ignore_check.is_ignored(path));
        self.found.skipped.extend(ignored.into_iter().map(|(path, _)| (path, SkipCause::Ignored)));
        sources
    }

    /// Whether `folder`, whose parent has been listed, may hold selected sources.
    fn is_worth_listing(&self, folder: &str) -> bool {
        let is_named =
            self.named.iter().any(|named| !named.base().is_empty() && is_under(folder, named.base()));
        let is_conventional = match conventions::kind_in_folder(folder) {
            Some(kind) => self.selection.includes(kind),
            None => conventions::is_usual_folder(folder),
        };
        (is_named || is_conventional)
            && !conventions::is_foreign(folder)
            && !self.is_in_vault(&self.tree.root.join(folder))
    }

    /// Whether `folder` exists in the checkout, outside the vault and without a link on the way to it.
    fn is_readable_folder(&self, folder: &str) -> bool {
        let absolute = self.tree.root.join(folder);
        let is_direct = folder.is_empty() || files::canonical(&absolute).is_ok_and(|real| real == absolute);
        is_direct && self.tree.holds_directly(&absolute) && !self.is_in_vault(&absolute)
    }

    /// A vault may lie in the code's repository. Its notes are read only as notes, since some may be private.
    fn is_in_vault(&self, path: &Path) -> bool {
        path.starts_with(self.view.root())
    }

    /// Takes those `candidates` that exist and are within the limits.
    fn admit(&mut self, candidates: BTreeMap<String, SourceKind>) {
        let mut ordered: Vec<_> = candidates.iter().collect();
        ordered.sort_by_key(|(path, kind)| (!kind.is_log(), Reverse(*path)));
        let mut lesson_usage = (0, 0);
        let mut decision_usage = (0, 0);
        for (path, kind) in ordered {
            let (count, bytes) = if kind.holds_decisions() { &mut decision_usage } else { &mut lesson_usage };
            let stamp = if *count == MAX_FILES {
                Err(SkipCause::OverLimit)
            } else {
                self.stamp_of(path, &candidates)
            };
            match stamp {
                Ok(None) => {}
                Ok(Some(stamp)) if stamp.size > MAX_FILE_BYTES => {
                    self.found.skipped.push((path.clone(), SkipCause::TooLarge))
                }
                Ok(Some(stamp)) if *bytes + stamp.size > MAX_TOTAL_BYTES => {
                    self.found.skipped.push((path.clone(), SkipCause::OverLimit));
                }
                Ok(Some(stamp)) => {
                    *count += 1;
                    *bytes += stamp.size;
                    self.found.files.push(SourceFile { path: path.clone(), kind: *kind, stamp });
                }
                Err(cause) => self.found.skipped.push((path.clone(), cause)),
            }
        }
    }

    /// The stamp of the file at `path`. `None` if there is no such file, or it is a link to another of the `candidates`.
    fn stamp_of(
        &self,
        path: &str,
        candidates: &BTreeMap<String, SourceKind>,
    ) -> Result<Option<Stamp>, SkipCause> {
        let file = self.tree.root.join(path);
        let Ok(mut metadata) = file.symlink_metadata() else { return Ok(None) };
        if metadata.is_symlink() {
            let target = files::canonical(&file).or(Err(SkipCause::Link))?;
            let target_path = with_slashes(target.strip_prefix(&self.tree.root).or(Err(SkipCause::Link))?);
            if candidates.contains_key(&target_path) {
                return Ok(None);
            }
            if !is_markdown_name(&target_path)
                || !self.tree.holds_directly(&target)
                || self.is_in_vault(&target)
                || self.ignore_check.is_ignored(&target_path)
            {
                return Err(SkipCause::Link);
            }
            metadata = target.metadata().or(Err(SkipCause::Link))?;
        }
        Ok(metadata.is_file().then(|| Stamp::from_metadata(&metadata)))
    }
}
