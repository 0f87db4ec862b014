//! Reads the memories that lie outside the vault, in place: those of the code's checkout, and Claude Code's auto memory.

use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use super::conventions::{Selection, SourceKind};
use super::discovery::{FoundSources, SourceFile, find_sources};
use super::entries::{SourceText, parse_files};
use super::memory::{
    FileEntries, Location, Memory, MemoryEntry, MemoryKind, Origin, OutsideFolder, sort_newest_first,
};
use crate::clients;
use crate::error::IoContext;
use crate::git::WorkTree;
use crate::logging::LogError;
use crate::memory::project::workplace::Workplace;
use crate::platform::files::{self, Stamp};
use crate::vault::{Freshness, derived, is_note_name};
use crate::workspace::{Call, View};

/// The most entries that are taken from the files of lessons, and the most from those of decisions.
pub(super) const MAX_ENTRIES: usize = 5000;
/// The most rules of a checkout, and the most patterns or branches of each, since every command is compared with them.
pub(super) const MAX_RULES: usize = 50;
const MAX_RULE_VALUES: usize = 20;
const MAX_PATTERN_BYTES: usize = 300;
/// The most globs that a checkout's lessons cite, since each is compiled whenever a file is read.
const MAX_CITED_GLOBS: usize = 200;
const MAX_CITED_PATHS: usize = 20;
const MAX_AUTO_MEMORY_FILES: usize = 500;
const MAX_AUTO_MEMORY_FILE_BYTES: u64 = 50_000;
/// The file that lists Claude Code's other memories, and may hold short ones itself.
const AUTO_MEMORY_INDEX: &str = "MEMORY.md";

/// The files of one origin outside the vault.
pub(super) struct OutsideSources {
    pub folder: Rc<OutsideFolder>,
    pub found: FoundSources,
}

/// The part of the sources that one cached value holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Rules,
    Lessons,
    Decisions,
}

impl OutsideSources {
    /// The sources of `selection` in the checkout of `workplace`. `None` if it has none, or the user has turned them off.
    pub fn of_checkout(call: &Call, workplace: &Workplace, selection: Selection) -> Option<Self> {
        if !call.workspace.config.repository_memory {
            return None;
        }
        let view = call.view().ok()?;
        let tree = workplace.checkout.as_ref()?;
        let folder = OutsideFolder {
            origin: Origin::Repository,
            root: tree.root.clone(),
            identity: tree.main_root.clone(),
        };
        Some(Self {
            folder: Rc::new(folder),
            found: find_sources(view, tree, &named_patterns(view, workplace), selection),
        })
    }

    /// Claude Code's auto memory for the code of `workplace`. `None` if there is none, or the user has turned it off.
    pub fn of_auto_memory(call: &Call, workplace: &Workplace) -> Option<Self> {
        if !call.workspace.config.repository_memory {
            return None;
        }
        let code_folder = match &workplace.checkout {
            Some(WorkTree { main_root, .. }) => main_root,
            None => &workplace.working_folder.as_ref()?.folder,
        };
        let root = files::canonical(clients::auto_memory_folder(code_folder)?).ok()?;
        // The folder can be moved into the vault, where private rules decide what is read.
        if root.starts_with(call.view().ok()?.root()) {
            return None;
        }
        let found = FoundSources { files: auto_memory_files(&root), ..FoundSources::default() };
        Some(Self {
            folder: Rc::new(OutsideFolder { origin: Origin::AutoMemory, identity: root.clone(), root }),
            found,
        })
    }

    /// The memories of all files, with the retired ones. Those of one file stand together, the newest first.
    pub fn memories(&self, view: &View) -> Vec<Memory> {
        let mut memories = self.load(view, Part::Lessons);
        memories.extend(self.load(view, Part::Decisions));
        memories
    }

    /// The current rules, which are cached apart from the other lessons.
    pub fn rules(&self, view: &View) -> Vec<Memory> {
        self.load(view, Part::Rules)
    }

    /// The memories of `part`, from the cache if none of its files has changed.
    fn load(&self, view: &View, part: Part) -> Vec<Memory> {
        let sources: Vec<_> = self
            .found
            .files
            .iter()
            .filter(|file| file.kind.holds_decisions() == (part == Part::Decisions))
            .collect();
        if sources.is_empty() {
            return Vec::new();
        }
        let now = SystemTime::now();
        let version =
            sources.iter().all(|file| file.stamp.is_settled(now)).then(|| derived::hash_of(&sources));
        let files = view.cached((part, &self.folder.root), version, || Some(self.parse(&sources, part)));
        let mut memories = Vec::new();
        for file in files.unwrap_or_default() {
            let first = memories.len();
            memories.extend(file.into_memories(Location::Outside(Rc::clone(&self.folder))));
            sort_newest_first(&mut memories[first..]);
        }
        memories
    }

    /// Reads and parses `sources`, and keeps the entries of `part`.
    fn parse(&self, sources: &[&SourceFile], part: Part) -> Vec<FileEntries> {
        let mut texts = Vec::new();
        for SourceFile { path, kind, .. } in sources {
            let text = files::read_text(&self.folder.root.join(path)).cannot(format!("read {path}"));
            let Some(text) = text.ok_or_log("a source was skipped") else { continue };
            let lower_case = if part == Part::Rules { text.to_ascii_lowercase() } else { String::new() };
            if part != Part::Rules || lower_case.contains("**stops") || lower_case.contains("**applies") {
                texts.push(SourceText { path: path.clone(), kind: *kind, text });
            }
        }
        let mut files = parse_files(texts);
        let max_rules = if self.folder.origin == Origin::Repository { MAX_RULES } else { 0 };
        let mut allowance = Allowance { entries: MAX_ENTRIES, rules: max_rules, globs: MAX_CITED_GLOBS };
        for file in &mut files {
            allowance.apply(&mut file.entries);
            if part == Part::Rules {
                file.entries.retain(MemoryEntry::is_current_rule);
            }
        }
        files.retain(|file| !file.entries.is_empty());
        files
    }
}

/// How much more the files of one origin may hold.
struct Allowance {
    entries: usize,
    rules: usize,
    globs: usize,
}

impl Allowance {
    /// Cuts `entries` to what is allowed. No rule stays strict, and one past the limit becomes a plain lesson.
    fn apply(&mut self, entries: &mut Vec<MemoryEntry>) {
        entries.truncate(self.entries);
        self.entries -= entries.len();
        for entry in entries {
            let MemoryKind::Lesson(lesson) = &mut entry.kind else { continue };
            lesson.files.paths.truncate(MAX_CITED_PATHS);
            lesson.files.paths.retain(|path| {
                path.len() <= MAX_PATTERN_BYTES && (!path.contains(['*', '?']) || take_one(&mut self.globs))
            });
            if lesson.rule.is_some() && (entry.is_retired || !take_one(&mut self.rules)) {
                lesson.rule = None;
            }
            if let Some(rule) = &mut lesson.rule {
                rule.is_strict = false;
                rule.stops.retain(|pattern| pattern.len() <= MAX_PATTERN_BYTES);
                rule.stops.truncate(MAX_RULE_VALUES);
                rule.branches.truncate(MAX_RULE_VALUES);
            }
        }
    }
}

/// Lowers `remaining` by one. False if it was 0.
fn take_one(remaining: &mut usize) -> bool {
    let is_available = *remaining > 0;
    *remaining = remaining.saturating_sub(1);
    is_available
}

/// The paths and globs in the `sources` property of the project of `workplace`. People also cite web pages and notes there.
pub(super) fn named_patterns(view: &View, workplace: &Workplace) -> Vec<String> {
    let Some(project) = &workplace.project else { return Vec::new() };
    let registered =
        view.registered_projects(Freshness::Cached).into_iter().find(|entry| entry.folder == project.folder);
    let mut patterns = registered.map(|entry| entry.sources).unwrap_or_default();
    patterns.retain(|pattern| {
        !pattern.trim().is_empty() && !pattern.contains("://") && !pattern.starts_with("[[")
    });
    patterns
}

/// The Markdown files directly in `folder`, by name. Links are not followed.
fn auto_memory_files(folder: &Path) -> Vec<SourceFile> {
    let mut sources = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if let Ok(path) = entry.file_name().into_string()
            && is_note_name(&path)
            && let Ok(metadata) = entry.metadata()
            && metadata.is_file()
            && metadata.len() <= MAX_AUTO_MEMORY_FILE_BYTES
        {
            let kind = if path == AUTO_MEMORY_INDEX { SourceKind::LessonLog } else { SourceKind::LessonFile };
            sources.push(SourceFile { path, kind, stamp: Stamp::from_metadata(&metadata) });
        }
    }
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    sources.truncate(MAX_AUTO_MEMORY_FILES);
    sources
}
