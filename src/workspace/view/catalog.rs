//! The methods of [`View`] that ask the catalog or the search index, and so see all notes at once.

use std::sync::Arc;
use std::time::Duration;

use jiff::civil::DateTime;
use rustc_hash::FxHashSet;

use super::View;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::markdown::document::Document;
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::Retirement;
use crate::platform::watch;
use crate::search::scan::{self, Pattern};
use crate::search::{self, Filter, KeyCosines, SearchResults, SemanticStatus};
use crate::vault::NotePath;
use crate::vault::catalog::{Entry, Successions};
use crate::vault::links::{LinkGraph, LinkNames};
use crate::workspace::handle::Workspace;

/// How long the read of one note waits for the catalog.
const CATALOG_TIMEOUT: Duration = Duration::from_millis(250);

impl View<'_> {
    /// The searchable note at `path`.
    pub fn note(&self, path: &str) -> Result<Option<Entry<'_>>> {
        Ok(self.snapshot()?.note(path))
    }

    /// The readable note at `path`, if this view has taken its snapshot already. This never waits for the catalog.
    pub fn note_in_loaded_snapshot(&self, path: &str) -> Option<Entry<'_>> {
        self.snapshot.get()?.note(path).filter(|note| note.is_readable())
    }

    /// The searchable notes at any depth in `folder`, sorted by path. The empty folder is the root.
    pub fn notes_under<'v>(&'v self, folder: &str) -> Result<impl Iterator<Item = Entry<'v>> + use<'v>> {
        Ok(self.snapshot()?.notes_under(folder))
    }

    /// The searchable note, canvas or PDF at `path`.
    pub fn entry(&self, path: &str) -> Result<Option<Entry<'_>>> {
        Ok(self.snapshot()?.entry(path))
    }

    /// Every searchable note, canvas and PDF, sorted by path.
    pub fn entries(&self) -> Result<impl Iterator<Item = Entry<'_>>> {
        Ok(self.snapshot()?.entries())
    }

    /// The path of every file at any depth in `folder`, including attachments and notes that search ignores.
    pub fn paths_under<'v>(&'v self, folder: &str) -> Result<impl Iterator<Item = &'v str> + use<'v>> {
        Ok(self.snapshot()?.paths_under(folder))
    }

    /// Every file except private files and the notes that search ignores, each with its catalog entry if it has one.
    pub fn visible_files(&self) -> Result<impl Iterator<Item = (&str, Option<Entry<'_>>)>> {
        // The snapshot already omits private files and ignored notes. A file without an entry may still be a symbolic
        // link to a private file, so such files are checked again.
        let is_visible = |(path, entry): &(&str, Option<Entry>)| entry.is_some() || !self.is_private(path);
        Ok(self.snapshot()?.visible_files().filter(is_visible))
    }

    /// The record of which notes have been superseded, and by which newer notes.
    pub fn successions(&self) -> Result<&Arc<Successions>> {
        Ok(self.snapshot()?.successions())
    }

    /// Why the note at `path` is retired, or `None` if it is current. A read must not wait for the whole vault to be
    /// parsed, so if the catalog is not ready soon, the notes on disk are skimmed instead.
    pub fn retirement_of(&self, path: &NotePath) -> Option<Retirement> {
        let snapshot = match self.snapshot.get() {
            Some(snapshot) => Some(Arc::clone(snapshot)),
            None => self.workspace.catalog.snapshot_within(&self.open.vault, CATALOG_TIMEOUT),
        };
        match snapshot {
            Some(snapshot) => snapshot.successions().retirement_of(snapshot.note(path.as_str())?),
            None => self.open.vault.retirement_on_disk(path, self.deadline),
        }
    }

    /// The paths of the notes that the ignore rules hide from search.
    pub fn excluded_notes(&self) -> Result<impl Iterator<Item = &str>> {
        Ok(self.snapshot()?.hidden_notes())
    }

    /// A filter that lets every note through.
    pub fn unrestricted_filter(&self) -> Result<Filter> {
        Ok(Filter { successions: Arc::clone(self.successions()?), ..Filter::default() })
    }

    /// Every name that a link can use.
    pub fn names(&self) -> Result<LinkNames<'_>> {
        Ok(LinkNames::new(self.snapshot()?.paths()))
    }

    /// The links between the notes.
    pub fn links(&self) -> Result<LinkGraph<'_>> {
        Ok(LinkGraph::new(self.snapshot()?))
    }

    /// The `limit` notes that best answer `query`, ranked by their words and, if it is on, by semantic search.
    pub fn rank(&self, query: &str, filter: &Filter, limit: usize) -> Result<SearchResults<'_>> {
        let Workspace { index, semantic, .. } = self.workspace;
        let snapshot = self.snapshot()?;
        let collection = index.collection(snapshot, self.deadline)?;
        let similarity = semantic.similarity(index, snapshot, &collection, query, self.deadline);
        Ok(search::rank(&collection, query, filter, limit, similarity.as_ref(), &|note| self.date_of(note)))
    }

    /// Up to `limit` distinctive words of a note's `text`, each of which some other note has too.
    pub fn distinctive_words(&self, text: &str, limit: usize) -> Result<Vec<String>> {
        let collection = self.workspace.index.collection(self.snapshot()?, self.deadline)?;
        Ok(search::similarity::keywords::distinctive_words(&collection, text, limit))
    }

    /// The `limit` best notes that match `pattern`, found by scanning their text without the index.
    pub fn scan(&self, pattern: &Pattern, filter: &Filter, limit: usize) -> Result<SearchResults<'_>> {
        scan::search(self.entries()?, pattern, filter, limit, &|note| self.date_of(note), self.deadline)
    }

    /// The date of `note`: from its properties, else its name, else git or its file.
    pub fn date_of(&self, note: Entry) -> DateTime {
        let Ok(snapshot) = self.snapshot() else { return DateTime::default() };
        self.workspace.dates.date_of(note, || self.open.repo(), snapshot.cache(), self.deadline)
    }

    /// How many PDFs are still being read, and so are not searched yet.
    pub fn unread_pdfs(&self) -> usize {
        self.workspace.catalog.unread_pdfs()
    }

    /// Whether the catalog is in the cache, where other processes share it.
    pub fn is_cached(&self) -> Result<bool> {
        Ok(!self.snapshot()?.is_only_in_memory())
    }

    /// How this process learns of changes to the vault's files.
    pub fn watch_method(&self) -> watch::Method {
        self.workspace.catalog.watch_method()
    }

    /// Whether semantic search is on, or why it does not work.
    pub fn semantic_status(&self) -> Result<SemanticStatus> {
        self.open.semantic_status(self.deadline)
    }

    /// The text of the note at `path` and its parsed properties, headings, tasks and lessons. `None` if there is no
    /// such note. The catalog's copy is used if this view already has a snapshot; otherwise the file is read and
    /// parsed.
    pub fn text_and_document(&self, path: &NotePath) -> Result<Option<(String, Document)>> {
        if let Some(note) = self.note_in_loaded_snapshot(path.as_str()) {
            return Ok(Some((note.text().to_owned(), note.full_document())));
        }
        let Some(note) = self.read(path)? else { return Ok(None) };
        let text = note.text().into_owned();
        let document = Document::without_links_or_passages(&text, Syntax::parse(&text));
        Ok(Some((text, document)))
    }

    /// The paths of the notes that link to `path`. Notes that search ignores come last.
    pub fn linking_notes(&self, path: &str) -> Result<Vec<String>> {
        let graph = self.links()?;
        let mut sources: Vec<_> = graph.backlinks(path).iter().map(|(note, _)| note.path()).collect();
        sources.dedup();
        sources.extend(graph.hidden_backlinks(&self.open.vault, path, self.deadline)?);
        Ok(sources.into_iter().map(str::to_owned).collect())
    }

    /// Two sets of paths: the files that another file links to, and the files that link to another file.
    pub fn linked_and_linking(&self) -> Result<[FxHashSet<&str>; 2]> {
        self.links()?.linked_and_linking(&self.open.vault, self.deadline)
    }

    /// Whether `index --semantic` has run for the vault.
    pub fn has_vectors(&self) -> bool {
        self.workspace.semantic.is_on(&self.open.cache())
    }

    /// The cosine similarity of `query` to each of the passages with these `keys`. It uses neither the catalog nor an
    /// embedding server on another machine. `None` if the result cannot be computed that way within `deadline`.
    pub fn local_cosines(&self, query: &str, keys: &[u64], deadline: &Deadline) -> Option<KeyCosines> {
        self.workspace.semantic.local_cosines(&self.open.cache(), query, keys, deadline)
    }

    /// The offset of each passage of the note at `path`, and its semantic similarity to `text`. Empty if semantic
    /// search is off or fails.
    pub fn passage_similarities(&self, path: &NotePath, text: &str) -> Vec<(usize, f32)> {
        let Workspace { index, semantic, .. } = self.workspace;
        // `is_on` is checked first, so that a vault without vectors never waits for its index here.
        if semantic.is_on(&self.open.cache())
            && let Ok(snapshot) = self.snapshot()
            && let Ok(collection) = index.collection(snapshot, self.deadline)
            && let Some(similarity) = semantic.similarity(index, snapshot, &collection, text, self.deadline)
        {
            return similarity.passage_cosines(&collection, path.as_str());
        }
        Vec::new()
    }
}
