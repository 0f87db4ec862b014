//! Reads the memories that lie outside the vault, in place: those of the code's checkout, and Claude Code's auto memory.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use super::conventions::{Selection, SourceKind};
use super::discovery::{FoundSources, SourceFile, find_sources};
use super::entries::{SourceText, parse_files};
use super::memory::{
    FileEntries, Location, Memory, MemoryEntry, MemoryKind, Origin, OutsideFolder, sort_newest_first,
};
use crate::error::IoContext;
use crate::git::WorkTree;
use crate::logging::LogError;
use crate::markdown::lessons::rule::may_make_rule;
use crate::memory::project::workplace::Workplace;
use crate::platform::files::{self, Stamp};
use crate::text::lines;
use crate::vault::{Freshness, derived, is_note_name};
use crate::workspace::{Call, View};
use crate::{clients, clock};

/// The most entries that are taken from the files of lessons, and the most from those of decisions.
pub(super) const MAX_ENTRIES: usize = 5000;
/// The most rules of a checkout, and the most patterns or branches of each, since every command is compared with them.
pub(super) const MAX_RULES: usize = 50;
const MAX_RULE_VALUES: usize = 20;
const MAX_PATTERN_BYTES: usize = 300;
/// The most globs that a checkout's lessons cite, and the most in its rules, since each is compiled for every file.
const MAX_GLOBS: usize = 100;
const MAX_CITED_PATHS: usize = 20;
/// Parsing stops when a call has only this much time left.
const RESERVED_TIME: Duration = Duration::from_millis(500);
/// Sources that were too slow to parse are tried again within this many seconds.
const RETRY_SECONDS: i64 = 600;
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
        let files = view.cached((part, &self.folder.root), version, || {
            self.parse_unless_slow(view, &sources, part, version)
        });
        let mut memories = Vec::new();
        for file in files.unwrap_or_default() {
            let first = memories.len();
            memories.extend(file.into_memories(Location::Outside(Rc::clone(&self.folder))));
            sort_newest_first(&mut memories[first..]);
        }
        memories
    }

    /// Like [`Self::parse`], for `sources` that have this `version`. If that took too long, a call with as little time does not
    /// try again for a while, since every hook would wait in vain. Rules are always tried.
    fn parse_unless_slow(
        &self,
        view: &View,
        sources: &[&SourceFile],
        part: Part,
        version: Option<u64>,
    ) -> Option<Vec<FileEntries>> {
        let marker = ("too slow", part, &self.folder.root, view.deadline.limit());
        let period = version.map(|version| derived::hash_of(&(version, clock::now() / RETRY_SECONDS)));
        if view.cached::<bool>(marker, period, || None).is_some() {
            return None;
        }
        let files = self.parse(view, sources, part);
        if files.is_none() && part != Part::Rules {
            view.cached(marker, period, || Some(true));
        }
        files
    }

    /// Reads and parses `sources`, and keeps the entries of `part`. `None` if that would leave too little of the call's time
    /// for the user's own rules and lessons.
    fn parse(&self, view: &View, sources: &[&SourceFile], part: Part) -> Option<Vec<FileEntries>> {
        let has_time = || view.deadline.remaining() > RESERVED_TIME;
        let mut files =
            parse_files(sources.iter().take_while(|_| has_time()).filter_map(|file| self.read(file, part)));
        if !has_time() {
            tracing::warn!(folder = %self.folder.root.display(), "the sources took too long to parse, and were skipped");
            return None;
        }
        let max_rules = if self.folder.origin == Origin::Repository { MAX_RULES } else { 0 };
        let mut allowance = Allowance {
            entries: MAX_ENTRIES,
            rules: max_rules,
            rule_globs: MAX_GLOBS,
            cited_globs: MAX_GLOBS,
        };
        for file in &mut files {
            allowance.apply(&mut file.entries);
            if part == Part::Rules {
                file.entries.retain(MemoryEntry::is_current_rule);
            }
        }
        files.retain(|file| !file.entries.is_empty());
        Some(files)
    }

    /// The text of `file`. `None` if it cannot be read, or if only rules are wanted and it has no line of one.
    fn read(&self, SourceFile { path, kind, .. }: &SourceFile, part: Part) -> Option<SourceText> {
        let text = files::read_text(&self.folder.root.join(path))
            .cannot(format!("read {path}"))
            .ok_or_log("a source was skipped")?;
        if part == Part::Rules && !lines::of(&text).any(|line| may_make_rule(line.text)) {
            return None;
        }
        Some(SourceText { path: path.clone(), kind: *kind, text })
    }
}

/// How much more the files of one origin may hold.
struct Allowance {
    entries: usize,
    rules: usize,
    rule_globs: usize,
    cited_globs: usize,
}

impl Allowance {
    /// Cuts `entries` to what is allowed. No rule stays strict, and one past the limit becomes a plain lesson.
    fn apply(&mut self, entries: &mut Vec<MemoryEntry>) {
        entries.truncate(self.entries);
        self.entries -= entries.len();
        for entry in entries {
            let MemoryKind::Lesson(lesson) = &mut entry.kind else { continue };
            lesson.files.paths.truncate(MAX_CITED_PATHS);
            lesson.files.paths.retain(|path| is_affordable(path, &mut self.cited_globs));
            if lesson.rule.is_some() && (entry.is_retired || !take_one(&mut self.rules)) {
                lesson.rule = None;
            }
            if let Some(rule) = &mut lesson.rule {
                rule.is_strict = false;
                rule.stops.truncate(MAX_RULE_VALUES);
                rule.stops.retain(|pattern| is_affordable(pattern, &mut self.rule_globs));
                rule.branches.truncate(MAX_RULE_VALUES);
            }
        }
    }
}

/// Whether `pattern` is short enough, and either no glob or one of the `remaining_globs`, which it then lowers.
fn is_affordable(pattern: &str, remaining_globs: &mut usize) -> bool {
    pattern.len() <= MAX_PATTERN_BYTES && (!pattern.contains(['*', '?']) || take_one(remaining_globs))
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
