//! The vault at one moment: which record of which shard is current for each note.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::OnceLock;

use super::listing::{FileRole, ListedFile};
use super::record::Entry;
use super::shard::{self, Shard};
use super::succession::Successions;
use crate::cache::Cache;
use crate::vault::is_note_name;

/// A shard, and which of its records are current.
#[derive(Clone)]
pub struct Layer {
    /// The shard.
    pub shard: Arc<Shard>,
    /// For each record of the shard, whether it is current.
    pub live: Vec<bool>,
    live_count: usize,
}

/// What a snapshot knows of one file.
#[derive(Clone)]
enum CatalogFile {
    /// A searchable file, and the location of its record.
    Note { shard: Arc<Shard>, index: u32 },
    /// A note that the ignore rules hide.
    Hidden,
    /// An attachment or a symbolic link.
    Other,
    /// A file that `.hiveprivate` names. Only [`Snapshot::private_paths`] reveals it.
    Private,
}

/// Every file of the vault. A call keeps its snapshot while later calls get newer ones.
#[derive(Clone)]
pub struct Snapshot {
    cache: Cache,
    layers: Vec<Layer>,
    files: BTreeMap<Box<str>, CatalogFile>,
    /// Computed on first use, and again after a change.
    successions: OnceLock<Arc<Successions>>,
}

impl CatalogFile {
    /// The file's record, or `None` if it is not searchable.
    fn entry(&self) -> Option<Entry<'_>> {
        match self {
            Self::Note { shard, index } => Some(shard.entry(*index as usize)),
            Self::Hidden | Self::Other | Self::Private => None,
        }
    }
}

impl Snapshot {
    pub(super) fn empty(cache: Cache) -> Self {
        Self { cache, layers: Vec::new(), files: BTreeMap::new(), successions: OnceLock::new() }
    }

    /// The cache that belongs to this vault.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Whether a shard could not be written to the cache, so that every process has to parse the vault itself.
    pub fn is_only_in_memory(&self) -> bool {
        self.layers.iter().any(|layer| !layer.shard.is_overlay() && layer.shard.cache().is_none())
    }

    /// The shards in use, each with the flags of its current records.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The shards in use.
    pub(super) fn shards(&self) -> impl Iterator<Item = &Arc<Shard>> {
        self.layers.iter().map(|layer| &layer.shard)
    }

    /// The searchable Markdown note at `path`.
    pub fn note(&self, path: &str) -> Option<Entry<'_>> {
        if is_note_name(path) { self.entry(path) } else { None }
    }

    /// The searchable note, canvas or PDF at `path`.
    pub fn entry(&self, path: &str) -> Option<Entry<'_>> {
        self.files.get(path)?.entry()
    }

    /// The searchable notes, canvases and PDFs, sorted by path.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.files.values().filter_map(CatalogFile::entry)
    }

    /// The searchable Markdown notes, sorted by path.
    pub fn notes(&self) -> impl Iterator<Item = Entry<'_>> {
        self.notes_under("")
    }

    /// The searchable notes in `folder`, at any depth.
    pub fn notes_under<'a>(&'a self, folder: &str) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        self.files_under(folder).filter(|(path, _)| is_note_name(path)).filter_map(|(_, file)| file.entry())
    }

    /// Which notes have been replaced by which. Computed on first use.
    pub fn successions(&self) -> &Arc<Successions> {
        self.successions.get_or_init(|| {
            let claimants = self.layers.iter().flat_map(Layer::claimants);
            let all_notes = self.layers.iter().flat_map(Layer::entries).map(|(_, note)| note);
            Arc::new(Successions::from_entries(claimants, all_notes))
        })
    }

    /// How many searchable notes there are.
    pub fn note_count(&self) -> usize {
        self.notes().count()
    }

    /// The path of every file that is not private, including attachments and ignored notes.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths_under("")
    }

    /// The path of every file in `folder`, at any depth, that is not private.
    pub fn paths_under<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.files_under(folder).map(|(path, _)| &**path)
    }

    /// The path of every file except private files and ignored notes, each with its entry if it is searchable.
    pub fn visible_files(&self) -> impl Iterator<Item = (&str, Option<Entry<'_>>)> {
        self.files_under("")
            .filter(|(_, file)| !matches!(file, CatalogFile::Hidden))
            .map(|(path, file)| (&**path, file.entry()))
    }

    /// The paths of the notes that the ignore rules hide.
    pub fn hidden_notes(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, file)| matches!(file, CatalogFile::Hidden)).map(|(path, _)| &**path)
    }

    /// The paths of the private files, which a move needs in order to keep their links working.
    pub(in crate::vault) fn private_paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, file)| matches!(file, CatalogFile::Private)).map(|(path, _)| &**path)
    }

    /// Whether `folder` holds any file that is not private.
    pub fn has_folder(&self, folder: &str) -> bool {
        self.files_under(folder).next().is_some()
    }

    /// The files in `folder`, at any depth, except the private ones.
    fn files_under<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a Box<str>, &'a CatalogFile)> + use<'a> {
        self.all_files_under(folder).filter(|(_, file)| !matches!(file, CatalogFile::Private))
    }

    /// The files in `folder`, at any depth, including the private ones.
    fn all_files_under<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a Box<str>, &'a CatalogFile)> + use<'a> {
        // `0` is the character after `/`, so the folder's files lie between these two bounds.
        let first = format!("{folder}/");
        let last = format!("{folder}0");
        let bounds = if folder.is_empty() {
            (Bound::Unbounded, Bound::Unbounded)
        } else {
            (Bound::Included(&*first), Bound::Excluded(&*last))
        };
        self.files.range::<str, _>(bounds)
    }

    /// False if a shard's file was overwritten in place, after which the snapshot must not be read.
    pub(super) fn is_intact(&self) -> bool {
        self.layers.iter().all(|layer| layer.shard.blob().is_intact())
    }

    /// Updates the files at and under `listed_paths` to match the sorted `listing`. Files that are gone are removed,
    /// and unchanged notes keep their records. Returns the new and changed notes, which need a record.
    pub(super) fn apply_listing(
        &mut self,
        root: &Path,
        listed_paths: &BTreeSet<String>,
        listing: Vec<ListedFile>,
    ) -> Vec<ListedFile> {
        self.remove_unlisted(listed_paths, &listing);
        let mut changed = Vec::new();
        for file in listing {
            match file.role {
                FileRole::Hidden => self.set(&file.path, Some(CatalogFile::Hidden)),
                FileRole::Private => self.set(&file.path, Some(CatalogFile::Private)),
                FileRole::Other => self.set(&file.path, Some(CatalogFile::Other)),
                FileRole::Note => {
                    let is_unchanged =
                        self.entry(&file.path).is_some_and(|entry| entry.is_current(root, file.stamp));
                    if !is_unchanged {
                        self.set(&file.path, None);
                        changed.push(file);
                    }
                }
            }
        }
        changed
    }

    /// Removes the files at and under `listed_paths` that the sorted `listing` lacks.
    fn remove_unlisted(&mut self, listed_paths: &BTreeSet<String>, listing: &[ListedFile]) {
        let is_listed = |path: &str| listing.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok();
        let mut gone = Vec::new();
        for listed_path in listed_paths {
            let files_below = self.all_files_under(listed_path).map(|(path, _)| &**path);
            for path in files_below.chain([listed_path.as_str()]) {
                if !is_listed(path) {
                    gone.push(path.to_owned());
                }
            }
        }
        for path in &gone {
            self.set(path, None);
        }
    }

    /// Looks in the cache's shards for a current record of each `unparsed` file. A file that has one uses it, and is
    /// removed from `unparsed`. Returns whether the cache has shards that this snapshot does not use.
    pub(super) fn adopt_shared(&mut self, root: &Path, unparsed: &mut Vec<ListedFile>) -> bool {
        let cached = shard::load(&self.cache, self.shards());
        self.adopt(root, &cached.shards, unparsed);
        let is_used = |name: &String| {
            self.layers.iter().any(|layer| layer.shard.name() == name && layer.live_count > 0)
        };
        !cached.names.iter().all(is_used)
    }

    /// Looks in `shards` for a current record of each of `files`. A file that has one uses it, and is removed from
    /// `files`.
    pub(super) fn adopt(&mut self, root: &Path, shards: &[Arc<Shard>], files: &mut Vec<ListedFile>) {
        // A file's record nearly always comes right after the previous file's record, so that position is tried first.
        let mut predicted: Option<(&Arc<Shard>, usize)> = None;
        files.retain(|file| {
            let is_current_record = |(shard, index): &(&Arc<Shard>, usize)| {
                *index < shard.entries().len()
                    && shard.entry(*index).path() == file.path
                    && shard.entry(*index).is_current(root, file.stamp)
            };
            let mut records_with_path =
                shards.iter().filter_map(|shard| Some((shard, shard.find(&file.path)?)));
            let record =
                predicted.filter(is_current_record).or_else(|| records_with_path.find(is_current_record));
            if let Some((shard, index)) = record {
                self.use_record(shard, index);
                predicted = Some((shard, index + 1));
            }
            record.is_none()
        });
    }

    /// Evicts from the snapshot every note whose record is in one of the shards with these `names`. Returns those notes in
    /// the order of their paths, so that the caller can store them again.
    pub(super) fn remove_shards(&mut self, names: &[String]) -> Vec<ListedFile> {
        let removed_layers =
            self.layers.iter().filter(|layer| names.iter().any(|name| name == layer.shard.name()));
        let mut notes: Vec<_> =
            removed_layers.flat_map(Layer::entries).map(|(_, entry)| entry.as_listed()).collect();
        notes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        for note in &notes {
            self.set(&note.path, None);
        }
        notes
    }

    /// Makes every record of a new shard current.
    pub(super) fn add(&mut self, shard: Arc<Shard>) {
        for index in 0..shard.entries().len() {
            self.use_record(&shard, index);
        }
    }

    /// Lists the file at `path` as an attachment, known by name only, until it has a record.
    pub(super) fn add_as_attachment(&mut self, path: &str) {
        self.set(path, Some(CatalogFile::Other));
    }

    /// Releases the shards that have no current record.
    pub(super) fn drop_empty_layers(&mut self) {
        self.layers.retain(|layer| layer.live_count > 0);
    }

    /// Makes record `index` of `shard` the current record of its note.
    fn use_record(&mut self, shard: &Arc<Shard>, index: usize) {
        let file = CatalogFile::Note { shard: Arc::clone(shard), index: index as u32 };
        self.set(shard.entry(index).path(), Some(file));
        let layer = self.layer_of(shard);
        layer.live[index] = true;
        layer.live_count += 1;
    }

    /// Sets the file at `path`, or removes it for `None`. The record that it replaces is marked as not current, and
    /// the computed successions are discarded.
    fn set(&mut self, path: &str, file: Option<CatalogFile>) {
        self.successions.take();
        let old = match file {
            Some(file) => self.files.insert(path.into(), file),
            None => self.files.remove(path),
        };
        if let Some(CatalogFile::Note { shard, index }) = old {
            let layer = self.layer_of(&shard);
            layer.live[index as usize] = false;
            layer.live_count -= 1;
        }
    }

    /// The layer of `shard`. If there is none, one without current records is added.
    fn layer_of(&mut self, shard: &Arc<Shard>) -> &mut Layer {
        let known = self.layers.iter().rposition(|layer| Arc::ptr_eq(&layer.shard, shard));
        let position = known.unwrap_or_else(|| {
            self.layers.push(Layer {
                shard: Arc::clone(shard),
                live: vec![false; shard.entries().len()],
                live_count: 0,
            });
            self.layers.len() - 1
        });
        &mut self.layers[position]
    }
}

impl Layer {
    /// The current records, each with its index in the shard.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Entry<'_>)> {
        self.shard.entries().enumerate().filter(|(index, _)| self.live[*index])
    }

    /// The current records that name a successor or a note that they replace.
    fn claimants(&self) -> impl Iterator<Item = Entry<'_>> {
        let live_indexes = self.shard.claimants().iter().filter(|index| self.live[**index]);
        live_indexes.map(|index| self.shard.entry(*index))
    }
}
