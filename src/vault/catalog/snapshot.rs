//! The vault at one moment: which record of which shard stands for each note.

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
    /// By record.
    pub live: Vec<bool>,
    live_count: usize,
}

#[derive(Clone)]
enum File {
    Note {
        shard: Arc<Shard>,
        index: u32,
    },
    /// A note that the ignore rules hide.
    Hidden,
    /// An attachment or a symbolic link.
    Other,
    /// A file that `.hiveprivate` names. Only [`Snapshot::private_paths`] tells of it.
    Private,
}

/// Every file of the vault. A call keeps its snapshot while later calls get newer ones.
#[derive(Clone)]
pub struct Snapshot {
    cache: Cache,
    layers: Vec<Layer>,
    files: BTreeMap<Box<str>, File>,
    /// Worked out when first asked for, and again after a change.
    successions: OnceLock<Arc<Successions>>,
}

impl File {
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

    /// Whether the cache could not be written, so that every process has to parse the vault itself.
    pub fn is_only_in_memory(&self) -> bool {
        self.layers.iter().any(|layer| !layer.shard.is_overlay() && layer.shard.cache().is_none())
    }

    /// The shards in use.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The searchable note at `path`.
    pub fn note(&self, path: &str) -> Option<Entry<'_>> {
        self.entry(path).filter(|_| is_note_name(path))
    }

    /// The same, or the canvas or the PDF there.
    pub fn entry(&self, path: &str) -> Option<Entry<'_>> {
        self.files.get(path)?.entry()
    }

    /// The searchable notes, canvases and PDFs, by path.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.files.values().filter_map(File::entry)
    }

    /// The searchable notes, by path.
    pub fn notes(&self) -> impl Iterator<Item = Entry<'_>> {
        self.notes_under("")
    }

    /// The searchable notes in `folder`, at any depth.
    pub fn notes_under<'a>(&'a self, folder: &str) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        self.under(folder).filter(|(path, _)| is_note_name(path)).filter_map(|(_, file)| file.entry())
    }

    /// Which of them have been replaced.
    pub fn successions(&self) -> &Arc<Successions> {
        self.successions.get_or_init(|| {
            let claimants = self.layers.iter().flat_map(|layer| {
                let live = layer.shard.claimants().iter().filter(|index| layer.live[**index]);
                live.map(|index| layer.shard.entry(*index))
            });
            Arc::new(Successions::of(
                claimants,
                self.layers.iter().flat_map(Layer::entries).map(|(_, note)| note),
            ))
        })
    }

    /// How many searchable notes there are.
    pub fn note_count(&self) -> usize {
        self.notes().count()
    }

    /// Every file, attachments and hidden notes included.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths_under("")
    }

    /// Every file in `folder`, at any depth.
    pub fn paths_under<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.under(folder).map(|(path, _)| &**path)
    }

    /// Every file but the notes that the ignore rules hide, each with its entry if it has one.
    pub fn files_in_sight(&self) -> impl Iterator<Item = (&str, Option<Entry<'_>>)> {
        self.under("")
            .filter(|(_, file)| !matches!(file, File::Hidden))
            .map(|(path, file)| (&**path, file.entry()))
    }

    /// The notes that the ignore rules hide.
    pub fn hidden_notes(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, file)| matches!(file, File::Hidden)).map(|(path, _)| &**path)
    }

    /// The private files, which a move needs in order to keep their links working.
    pub(in crate::vault) fn private_paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, file)| matches!(file, File::Private)).map(|(path, _)| &**path)
    }

    /// Whether any file is in `folder`.
    pub fn has_folder(&self, folder: &str) -> bool {
        self.under(folder).next().is_some()
    }

    fn under<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a Box<str>, &'a File)> + use<'a> {
        self.all_under(folder).filter(|(_, file)| !matches!(file, File::Private))
    }

    fn all_under<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a Box<str>, &'a File)> + use<'a> {
        // `0` is the character after `/`.
        let (first, last) = (format!("{folder}/"), format!("{folder}0"));
        let bounds = if folder.is_empty() {
            (Bound::Unbounded, Bound::Unbounded)
        } else {
            (Bound::Included(&*first), Bound::Excluded(&*last))
        };
        self.files.range::<str, _>(bounds)
    }

    pub(super) fn is_intact(&self) -> bool {
        self.layers.iter().all(|layer| layer.shard.blob().is_intact())
    }

    /// Makes `places` hold what `listing` found there, and returns the notes that still need a record.
    pub(super) fn keep_unchanged(
        &mut self,
        root: &Path,
        places: &BTreeSet<String>,
        listing: Vec<ListedFile>,
    ) -> Vec<ListedFile> {
        let is_listed = |path: &&str| listing.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok();
        let known = places
            .iter()
            .flat_map(|place| self.all_under(place).map(|(path, _)| &**path).chain([place.as_str()]));
        let gone: Vec<String> = known.filter(|path| !is_listed(path)).map(str::to_owned).collect();
        for path in &gone {
            self.set(path, None);
        }
        let mut changed = Vec::new();
        for file in listing {
            match file.role {
                FileRole::Hidden => self.set(&file.path, Some(File::Hidden)),
                FileRole::Private => self.set(&file.path, Some(File::Private)),
                FileRole::Other => self.set(&file.path, Some(File::Other)),
                FileRole::Note
                    if self.entry(&file.path).is_some_and(|entry| entry.is_current(root, file.stamp)) => {}
                FileRole::Note => {
                    self.set(&file.path, None);
                    changed.push(file);
                }
            }
        }
        changed
    }

    /// Takes records for `wanted` from the cache, leaving the rest. True if it has shards that are not in use.
    pub(super) fn adopt_shared(&mut self, root: &Path, wanted: &mut Vec<ListedFile>) -> bool {
        let (names, shards) = shard::load(&self.cache, self.layers.iter().map(|layer| &layer.shard));
        self.adopt(root, &shards, wanted);
        let is_used = |name: &String| {
            self.layers.iter().any(|layer| layer.shard.name() == name && layer.live_count > 0)
        };
        !names.iter().all(is_used)
    }

    /// Points each of `wanted` at a current record in `shards`, and leaves those that have none.
    pub(super) fn adopt(&mut self, root: &Path, shards: &[Arc<Shard>], wanted: &mut Vec<ListedFile>) {
        // The next note is nearly always the next record of the same shard, which saves searching for it.
        let mut next: Option<(&Arc<Shard>, usize)> = None;
        wanted.retain(|file| {
            let is_its_record = |(shard, index): &(&Arc<Shard>, usize)| {
                *index < shard.entries().len()
                    && shard.entry(*index).path() == file.path
                    && shard.entry(*index).is_current(root, file.stamp)
            };
            let searched = shards.iter().filter_map(|shard| Some((shard, shard.find(&file.path)?)));
            let Some((shard, index)) = next.into_iter().chain(searched).find(is_its_record) else {
                return true;
            };
            self.point(shard, index);
            next = Some((shard, index + 1));
            false
        });
    }

    /// Stops using the shards with these `names`, and returns their current notes, which then need a new record.
    pub(super) fn leave_shards(&mut self, names: &[String]) -> Vec<ListedFile> {
        let left = self.layers.iter().filter(|layer| names.iter().any(|name| name == layer.shard.name()));
        let mut notes: Vec<_> = left.flat_map(Layer::entries).map(|(_, entry)| entry.as_listed()).collect();
        notes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        for note in &notes {
            self.set(&note.path, None);
        }
        notes
    }

    /// Makes every record of a new shard current.
    pub(super) fn add(&mut self, shard: Arc<Shard>) {
        for index in 0..shard.entries().len() {
            self.point(&shard, index);
        }
    }

    /// Has the file at `path` stand as an attachment until it has a record.
    pub(super) fn know_by_name(&mut self, path: &str) {
        self.set(path, Some(File::Other));
    }

    pub(super) fn drop_empty_layers(&mut self) {
        self.layers.retain(|layer| layer.live_count > 0);
    }

    fn point(&mut self, shard: &Arc<Shard>, index: usize) {
        self.set(
            shard.entry(index).path(),
            Some(File::Note { shard: Arc::clone(shard), index: index as u32 }),
        );
        let layer = self.layer_of(shard);
        layer.live[index] = true;
        layer.live_count += 1;
    }

    fn set(&mut self, path: &str, file: Option<File>) {
        self.successions.take();
        let old = match file {
            Some(file) => self.files.insert(path.into(), file),
            None => self.files.remove(path),
        };
        if let Some(File::Note { shard, index }) = old {
            let layer = self.layer_of(&shard);
            layer.live[index as usize] = false;
            layer.live_count -= 1;
        }
    }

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
    /// The current records, with their indexes.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Entry<'_>)> {
        self.shard.entries().enumerate().filter(|(index, _)| self.live[*index])
    }
}
