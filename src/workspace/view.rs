//! The vault as a reader sees it. Every note, name and commit that a reply can show comes through here, and
//! no private one does.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::civil::DateTime;
use rustc_hash::FxHashSet;

use super::alerts::{self, Alert};
use super::handle::Workspace;
use super::open_vault::OpenVault;
use super::recency::{self, Edits, GitTimes, MaxAge};
use crate::commit::obsidian_git;
use crate::config::Scope;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::{Counted, FileStatus, LeftOut, Revision};
use crate::logging::LogError;
use crate::markdown::document::Document;
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::Retired;
use crate::platform::watch;
use crate::search::scan::{self, Pattern};
use crate::search::{self, Filter, Found, MeaningStatus};
use crate::vault::catalog::{Entry, Snapshot, Successions};
use crate::vault::history::VisiblePast;
use crate::vault::history::versions::Timeline;
use crate::vault::links::mentions::{Mention, OldName};
use crate::vault::links::{Graph, Names};
use crate::vault::revert::{self, Reversal, RevertPlan};
use crate::vault::write::{Change, MovePlanner, Moved};
use crate::vault::{
    Address, DailyNote, Freshness, Note, NotePath, Project, Purpose, Registered, Section, TemplateSettings,
    is_note_name,
};

/// How long the read of one note waits for the catalog.
const READ_PATIENCE: Duration = Duration::from_millis(250);

/// How far back a revert looks for the version in which someone took a change back.
const VERSIONS_COMPARED: usize = 50;

/// One call's view of the vault.
pub struct View<'a> {
    pub(super) open: OpenVault<'a>,
    workspace: &'a Workspace,
    /// When its reader must be done.
    pub deadline: &'a Deadline,
    /// Taken when it is first needed, so that reading one note never waits for the catalog.
    snapshot: OnceLock<Arc<Snapshot>>,
}

impl<'a> View<'a> {
    /// The configured vault, or the error that says how to get one.
    pub fn of(workspace: &'a Workspace, deadline: &'a Deadline) -> Result<Self> {
        let open = OpenVault::of(workspace)?;
        open.vault.private().check()?;
        Ok(Self { open, workspace, deadline, snapshot: OnceLock::new() })
    }

    fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        if let Some(snapshot) = self.snapshot.get() {
            return Ok(snapshot);
        }
        let snapshot = self.open.snapshot(self.deadline)?;
        Ok(self.snapshot.get_or_init(|| snapshot))
    }
}

/// Projects, and places by their names. These ask the disk.
impl View<'_> {
    /// The project that `name` means.
    pub fn project(&self, name: &str) -> Result<Project> {
        self.open.vault.project(name)
    }

    /// Whether any rule makes notes private.
    pub fn has_private_rules(&self) -> bool {
        !self.open.vault.private().is_empty()
    }

    /// Fails if a private folder has been renamed since this view was made, so that it may have shown private notes.
    pub fn check_private_unmoved(&self) -> Result<()> {
        self.open.vault.check_private_unmoved()
    }

    /// The projects directly in each scope, in the scopes' order.
    pub fn projects(&self) -> Vec<Project> {
        self.open.vault.projects()
    }

    /// Every project, with the code that it names.
    pub fn register(&self, freshness: Freshness) -> Vec<Registered> {
        self.open.vault.register(&self.workspace.config.cache_dir, freshness)
    }

    /// The meta scope as a project, if it exists.
    pub fn meta_project(&self) -> Option<Project> {
        self.open.vault.meta_project()
    }

    /// The name that the trackers count a project's use under.
    pub fn tracker_name(&self, project: &Project) -> String {
        self.open.vault.tracker_names(project).swap_remove(0)
    }

    /// The innermost scope that `path` is in.
    pub fn scope_of(&self, path: &str) -> Option<&Scope> {
        self.open.vault.scope_of(path)
    }

    /// The place that `path` names from the vault's root. Nothing need exist there.
    pub fn place(&self, path: &str) -> Result<NotePath> {
        self.open.vault.place(path)
    }

    /// The place that `address` names. Nothing need exist there.
    pub fn locate(&self, address: Address, purpose: Purpose) -> Result<NotePath> {
        self.open.vault.locate(address, purpose)
    }

    /// The daily note that `typed` names, if it is like `daily:today`.
    pub fn daily_note(&self, typed: &str) -> Result<Option<DailyNote>> {
        self.open.vault.daily_note(typed.trim())
    }

    /// The settings of Obsidian's Templates plugin.
    pub fn template_settings(&self) -> Result<TemplateSettings> {
        self.open.vault.template_settings()
    }

    /// The folders directly in `folder`, in order.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        self.open.vault.subfolders(folder)
    }

    /// The project whose folder this is.
    pub fn project_at(&self, folder: &str) -> Project {
        self.open.vault.project_at(folder)
    }

    /// The project that a note belongs to when the caller named none.
    pub fn project_of(&self, path: &str) -> Option<Project> {
        self.open.vault.project_of(path)
    }

    /// The note at `path` as its file is now, or `None` if there is none.
    pub fn read(&self, path: &NotePath) -> Result<Option<Note>> {
        path.read()
    }

    /// The same, once a save that is under way has ended.
    pub fn read_when_saved(&self, path: &NotePath) -> Result<Option<Note>> {
        path.read_when_saved()
    }

    /// The text of the PDF at `path`, which must exist, as Markdown.
    pub fn pdf_text(&self, path: &NotePath) -> Result<String> {
        self.open.vault.pdf_text(&self.open.cache(), path, self.deadline)
    }

    /// The searchable notes at any depth in `folder`, by path, at a cost that depends on that folder alone.
    pub fn notes_on_disk(&self, folder: &str) -> Result<Vec<NotePath>> {
        self.open.vault.notes_on_disk(folder, self.deadline)
    }

    /// Every name that the trackers may know a project by.
    pub fn tracker_names(&self, project: &Project) -> Vec<String> {
        self.open.vault.tracker_names(project)
    }

    /// The note that has the name of the project's folder, if there is one.
    pub fn main_note(&self, project: &Project) -> Option<NotePath> {
        self.open.vault.main_note(&project.folder)
    }

    /// The paths of the project's numbered notes that a note with the section's plain name wins over.
    pub fn shadowed_notes(&self, project: &Project) -> Vec<String> {
        self.open.vault.shadowed_notes(project)
    }

    /// Refuses a new note at `path` if that would hide a section's note, unless it is that note, moved `from` its place.
    pub fn check_hides_no_section(&self, path: &NotePath, from: Option<&NotePath>) -> Result<()> {
        match self.open.vault.other_section_note(path).filter(|other| Some(other) != from) {
            Some(other) => Err(Error::refused(
                format!("Nothing changed: {other} holds that section of the project, and only one note can."),
                "Write to that note, or choose another name.",
            )),
            None => Ok(()),
        }
    }

    /// The scope called `name`.
    pub fn scope(&self, name: &str) -> Result<&Scope> {
        self.open.vault.scope(name)
    }

    /// The notes' folder.
    pub fn root(&self) -> &Path {
        self.open.root()
    }

    /// The rules in `.hiveignore` and among Obsidian's excluded files that cannot be understood.
    pub fn unusable_ignore_rules(&self) -> Vec<String> {
        self.open.vault.unusable_ignore_rules()
    }

    /// The place of the note that `path` names, with `.md` added where it was left off.
    pub fn note_place(&self, path: &str) -> Result<NotePath> {
        self.open.vault.note_place(path)
    }

    /// The note that holds a section, which may not exist yet.
    pub fn section(&self, project: &Project, section: Section) -> Result<NotePath> {
        self.open.vault.section(project, section)
    }

    /// The project that `name` means, or where a new one of that name goes.
    pub fn project_or_new(&self, name: &str) -> Result<Project> {
        self.open.vault.project_or_new(name)
    }

    /// The new place of `from`. `to` reads like any path; given a folder, `from` goes into it.
    pub fn destination(&self, from: &NotePath, project: Option<&Project>, to: &str) -> Result<NotePath> {
        self.open.vault.destination(from, project, to)
    }
}

/// All the notes at once. These ask the catalog.
impl View<'_> {
    /// The searchable note at `path`.
    pub fn note(&self, path: &str) -> Result<Option<Entry<'_>>> {
        Ok(self.snapshot()?.note(path))
    }

    /// The searchable notes at any depth in `folder`, by path. The empty folder is the root.
    pub fn notes_under<'v>(&'v self, folder: &str) -> Result<impl Iterator<Item = Entry<'v>> + use<'v>> {
        Ok(self.snapshot()?.notes_under(folder))
    }

    /// The searchable note, canvas or PDF at `path`.
    pub fn entry(&self, path: &str) -> Result<Option<Entry<'_>>> {
        Ok(self.snapshot()?.entry(path))
    }

    /// All that a search looks at: the notes, the canvases and the PDFs, by path.
    pub fn entries(&self) -> Result<impl Iterator<Item = Entry<'_>>> {
        Ok(self.snapshot()?.entries())
    }

    /// Every file at any depth in `folder`: attachments and notes that search ignores too.
    pub fn paths_under<'v>(&'v self, folder: &str) -> Result<impl Iterator<Item = &'v str> + use<'v>> {
        Ok(self.snapshot()?.paths_under(folder))
    }

    /// Every file but the notes that search ignores, each with its entry if it has one.
    pub fn files_in_sight(&self) -> Result<impl Iterator<Item = (&str, Option<Entry<'_>>)>> {
        let shown = |(path, entry): &(&str, Option<Entry>)| entry.is_some() || !self.is_private(path);
        Ok(self.snapshot()?.files_in_sight().filter(shown))
    }

    /// Which notes have been replaced, and by which.
    pub fn successions(&self) -> Result<&Arc<Successions>> {
        Ok(self.snapshot()?.successions())
    }

    /// Why the note at `path` no longer holds, if it does not. A read must not wait for the whole vault to be parsed, so
    /// while that takes long, the notes are skimmed for it.
    pub fn retirement_of(&self, path: &NotePath) -> Option<Retired> {
        let soon = || self.workspace.catalog.soon(&self.open.vault, READ_PATIENCE);
        match self.snapshot.get().cloned().or_else(soon) {
            Some(snapshot) => snapshot.successions().retirement_of(snapshot.note(path.as_str())?),
            None => self.open.vault.retirement_on_disk(path, self.deadline),
        }
    }

    /// The paths of the notes that the ignore rules hide from search.
    pub fn excluded_notes(&self) -> Result<impl Iterator<Item = &str>> {
        Ok(self.snapshot()?.hidden_notes())
    }

    /// A filter that lets every note through.
    pub fn open_filter(&self) -> Result<Filter> {
        Ok(Filter { successions: Arc::clone(self.successions()?), ..Filter::default() })
    }

    /// Every name that a link can use.
    pub fn names(&self) -> Result<Names<'_>> {
        Ok(Names::of(self.snapshot()?.paths()))
    }

    /// The links between the notes.
    pub fn links(&self) -> Result<Graph<'_>> {
        Ok(Graph::of(self.snapshot()?))
    }

    /// The `limit` notes that best answer `query`, by words and, where that is on, by meaning.
    pub fn rank(&self, query: &str, filter: &Filter, limit: usize) -> Result<Found<'_>> {
        let (Workspace { index, meaning, .. }, snapshot) = (self.workspace, self.snapshot()?);
        let collection = index.collection(snapshot, self.deadline)?;
        let similarity = meaning.similarity(index, snapshot, &collection, query, self.deadline);
        Ok(search::rank(&collection, query, filter, limit, similarity.as_ref(), &|note| self.date_of(note)))
    }

    /// Up to `limit` words that set a note's `text` apart, and that some other note has too.
    pub fn telling_words(&self, text: &str, limit: usize) -> Result<Vec<String>> {
        Ok(search::similarity::keywords::words(
            &self.workspace.index.collection(self.snapshot()?, self.deadline)?,
            text,
            limit,
        ))
    }

    /// The `limit` best notes that hold `pattern`.
    pub fn scan(&self, pattern: &Pattern, filter: &Filter, limit: usize) -> Result<Found<'_>> {
        scan::search(self.entries()?, pattern, filter, limit, &|note| self.date_of(note), self.deadline)
    }

    /// The date of `note`: from its properties, else its name, else git or its file.
    pub fn date_of(&self, note: Entry) -> DateTime {
        let Ok(snapshot) = self.snapshot() else { return DateTime::default() };
        self.workspace.dates.of(note, self.open.repo(), snapshot.cache(), self.deadline)
    }

    /// How many PDFs are still being read, and so are not searched yet.
    pub fn unread_pdfs(&self) -> usize {
        self.workspace.catalog.unread_pdfs()
    }

    /// Whether the catalog is in the cache, where other processes share it.
    pub fn is_cached(&self) -> Result<bool> {
        Ok(!self.snapshot()?.is_only_in_memory())
    }

    /// How this process learns of changes.
    pub fn watch_method(&self) -> watch::Method {
        self.workspace.catalog.watch_method()
    }

    /// Whether search by meaning is on, or why it does not work.
    pub fn meaning_status(&self) -> Result<MeaningStatus> {
        self.open.meaning_status(self.deadline)
    }

    /// The text of the note at `path` with its properties, headings, tasks and lessons, or `None` if there is
    /// none. It is parsed now, unless this view has looked at the catalog already and that has it.
    pub fn text_and_document(&self, path: &NotePath) -> Result<Option<(String, Document)>> {
        if let Some(note) = self.snapshot.get().and_then(|snapshot| snapshot.note(path.as_str()))
            && note.is_readable()
        {
            return Ok(Some((note.text().to_owned(), note.document_to_the_end())));
        }
        let Some(note) = self.read(path)? else { return Ok(None) };
        let text = note.text().into_owned();
        let document = Document::without_links_or_passages(&text, Syntax::of(&text));
        Ok(Some((text, document)))
    }

    /// The paths of the notes that link to `path`, those that search ignores last.
    pub fn linking_notes(&self, path: &str) -> Result<Vec<String>> {
        let graph = self.links()?;
        let mut sources: Vec<_> = graph.backlinks(path).iter().map(|(note, _)| note.path()).collect();
        sources.dedup();
        sources.extend(graph.hidden_backlinks(&self.open.vault, path, self.deadline)?);
        Ok(sources.into_iter().map(str::to_owned).collect())
    }

    /// The files that some other file links to, and those that link to some other file.
    pub fn linked_and_linking(&self) -> Result<[FxHashSet<&str>; 2]> {
        self.links()?.linked_and_linking(&self.open.vault, self.deadline)
    }

    /// The offset of each passage of the note at `path`, and how close it is to `text` in meaning.
    /// Empty when search by meaning is off or fails.
    pub fn closeness_of_passages(&self, path: &NotePath, text: &str) -> Vec<(usize, f32)> {
        let Workspace { index, meaning, .. } = self.workspace;
        // Asked first, so that a vault without vectors never waits for its index here.
        if meaning.is_on(&self.open.cache())
            && let Ok(snapshot) = self.snapshot()
            && let Ok(collection) = index.collection(snapshot, self.deadline)
            && let Some(similarity) = meaning.similarity(index, snapshot, &collection, text, self.deadline)
        {
            return similarity.passages_of(&collection, path.as_str());
        }
        Vec::new()
    }
}

/// The past, and the state of the vault around its notes. These ask git and the journal.
impl View<'_> {
    /// The versions of the note at `path`, which may be deleted.
    pub fn timeline<'v>(&'v self, path: &'v NotePath) -> Timeline<'v> {
        let displaced = self.open.displaced();
        if !self.workspace.config.read_only {
            self.open.journal().collect_late_saves(path.as_str(), &displaced, self.deadline);
        }
        Timeline { path, vault: &self.open.vault, repo: self.open.repo(), displaced, deadline: self.deadline }
    }

    /// A walk through the vault's commits, or the error that says how to get some.
    pub fn past(&self) -> Result<VisiblePast<'_>> {
        if self.open.repo().is_none() {
            return Err(Error::refused(
                "The vault is not a git repository, so only single notes have a history.",
                "`hive-vault init` makes it one.",
            ));
        }
        Ok(self.past_of_notes())
    }

    /// The same for questions about single notes, which need no repository.
    pub fn past_of_notes(&self) -> VisiblePast<'_> {
        VisiblePast::new(&self.open.vault, self.open.repo(), self.deadline)
            .with_local(self.open.journal(), self.open.displaced())
    }

    /// The changes that carry out `reversals` on the vault as it is now, whatever this view has seen before.
    pub fn plan_revert(&self, reversals: &[Reversal]) -> Result<RevertPlan> {
        let versions = |path: &NotePath| self.timeline(path).texts(VERSIONS_COMPARED);
        revert::plan(
            &self.open.vault,
            &*self.open.snapshot(self.deadline)?,
            reversals,
            &versions,
            self.deadline,
        )
    }

    /// What it takes to move a file or a folder with its links working, in the vault as it is now.
    pub fn plan_move(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Change>, Moved)> {
        let (snapshot, deadline) = (&self.open.snapshot(self.deadline)?, self.deadline);
        MovePlanner { vault: &self.open.vault, repo: self.open.repo(), snapshot, deadline }.plan(from, to)
    }

    /// The files that hold `name` once `changes` are made.
    pub fn mentions(&self, name: &OldName, changes: &[Change]) -> Result<Vec<Mention>> {
        let rewritten =
            changes.iter().filter_map(|change| Some((change.path().as_str(), change.new_note()?)));
        self.open.vault.mentions(name, self.snapshot()?, &rewritten.collect(), self.deadline)
    }

    /// The files in `folder` that git's rules keep out.
    pub fn ignored_by_git(&self, folder: &str) -> Result<Vec<&str>> {
        let is_ignored = |path: &&str| self.open.repo().is_some_and(|repo| repo.ignores(path, self.deadline));
        Ok(self.paths_under(folder)?.filter(is_ignored).collect())
    }

    /// Whether the file at `path` is private, or a symbolic link to one that is.
    pub fn is_private(&self, path: &str) -> bool {
        self.has_private_rules() && self.place(path).is_ok_and(|place| place.is_private())
    }

    /// Whether `path`, which [`Self::paths_with_history`] gave, was a note that is not private now.
    pub fn had_note_at(&self, path: &NotePath) -> Result<bool> {
        Ok(!self.has_private_rules() || !self.timeline(path).versions(1)?.is_empty())
    }

    /// The paths that have earlier versions and may have no note any more.
    pub fn paths_with_history(&self) -> Vec<String> {
        let mut paths = self.open.displaced().paths();
        if let Some(repo) = self.open.repo() {
            paths.extend(repo.deleted_paths(self.deadline).unwrap_or_default());
        }
        paths.retain(|path| !self.open.vault.is_or_was_private(path));
        paths
    }

    /// The notes in `folder` that changed at the time `since` or later, committed or not, with when.
    pub fn changed_since(&self, folder: &str, since: i64) -> Result<HashMap<String, i64>> {
        let notes = self.notes_under(folder)?;
        let git = GitTimes::of(self.open.repo(), folder, since, Counted::AnyChange, self.deadline)?;
        Ok(recency::changed_since(notes, git.as_ref(), since))
    }

    /// The notes in `folder` that git has seen edited since the time `since`. Adding one is no edit.
    pub fn edits_since(&self, folder: &str, since: i64, max_age: MaxAge) -> Result<Arc<Edits>> {
        let ask_git = || GitTimes::of(self.open.repo(), folder, since, Counted::Edits, self.deadline);
        self.workspace.edits.get(folder, max_age, ask_git)
    }

    /// Whether the vault is in a repository.
    pub fn is_in_git(&self) -> bool {
        self.open.repo().is_some()
    }

    /// The notes in `folder` that differ from the current commit and are not ignored by git.
    pub fn uncommitted_notes(&self, folder: &str) -> Result<Vec<String>> {
        let Some(repo) = self.open.repo() else { return Ok(Vec::new()) };
        let mut status = repo
            .status(&[folder], self.deadline)
            .map_err(|error| self.open.vault.private().discreet(error))?;
        status.retain(|(path, status)| {
            *status != FileStatus::Ignored
                && is_note_name(path)
                && !path.starts_with('.')
                && !self.is_private(path)
                && !self.open.vault.is_or_was_private(path)
        });
        Ok(status.into_iter().map(|(path, _)| path).collect())
    }

    /// How often the obsidian-git plugin is set to commit, if it is.
    pub fn obsidian_git_interval(&self) -> Option<Duration> {
        obsidian_git::interval(&self.open.vault)
    }

    /// What needs someone's attention now.
    pub fn alerts(&self) -> Vec<Alert> {
        alerts::of(self.open.journal(), self.open.vault.private())
    }

    /// The last `limit` commits to `folder`, newest first. `None` if the vault is not in git.
    pub fn recent_commits(&self, folder: &str, limit: usize) -> Option<Vec<Revision>> {
        let (repo, activity) = (self.open.repo()?, &self.workspace.activity);
        if !self.has_private_rules() {
            return Some(
                activity
                    .recent(repo, folder, limit, self.deadline)
                    .ok_or_log("a briefing lacks commits")
                    .unwrap_or_default(),
            );
        }
        // Some of them may be private, so more are looked at.
        let recent = activity.recent(repo, folder, 4 * limit, self.deadline).unwrap_or_default();
        let commits = activity.with_files(repo, &recent, self.deadline).unwrap_or_default();
        let mut past = VisiblePast::new(&self.open.vault, Some(repo), self.deadline);
        let mut visible = Vec::new();
        for (mut revision, commit) in recent.into_iter().zip(commits) {
            if visible.len() == limit {
                break;
            }
            let Ok(subject) = past.subject_in_folder(&commit, folder) else { break };
            if let Some(subject) = subject {
                revision.subject = subject;
                visible.push(revision);
            }
        }
        Some(visible)
    }

    /// The notes, and with a final `/` the folders of notes, that a commit of everything leaves out.
    pub fn left_out_of_git(&self) -> Result<Vec<(String, LeftOut)>> {
        let Some(repo) = self.open.repo() else { return Ok(Vec::new()) };
        let mut left_out = Vec::new();
        for (path, reason) in repo.left_out(self.deadline)? {
            if path.split('/').any(|part| part.starts_with('.')) || self.is_private(&path) {
                continue;
            }
            let has_notes = match path.strip_suffix('/') {
                Some(folder) => self.paths_under(folder)?.any(is_note_name),
                None => is_note_name(&path),
            };
            if has_notes {
                left_out.push((path, reason));
            }
        }
        Ok(left_out)
    }
}
