//! The text of PDFs for the catalog. One can take seconds to read, so a thread works through them, and a call waits only
//! briefly for it. Each text is kept in the cache, where shards and other processes find it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::listing::ListedFile;
use crate::attachments::pdf::{self, PdfExtraction};
use crate::cache::Cache;
use crate::deadline::supervisor::Input;
use crate::deadline::{Deadline, GLANCE};
use crate::error::{IoContext, Result};
use crate::platform::files::{self, Stamp};
use crate::vault::has_extension;

const EXTENSION: &str = ".pdf-text";
/// Calls wait for the thread only during this first part of its work.
const PATIENCE: Duration = Duration::from_secs(2);
/// A text that no PDF has any more is kept so long, since another process may be about to take it up.
const KEPT_FOR: Duration = Duration::from_secs(86_400);

/// The text of the PDF at `file` as Markdown, from the cache if it is there.
pub fn text_of(cache: &Cache, file: &Path, deadline: &Deadline) -> Result<String> {
    let (opened, metadata) = files::open_regular(file).cannot("read the PDF")?;
    let name = name_in_cache(Stamp::of(&metadata));
    if let Some(known) =
        cache.open(&name).and_then(|stored| serde_json::from_slice::<PdfExtraction>(&stored).ok())
    {
        return known.as_markdown();
    }
    let extracted = pdf::extract(Input::File(opened), deadline)?;
    cache.store(&name, &serde_json::to_vec(&extracted).unwrap_or_default())?;
    extracted.as_markdown()
}

/// Removes the old texts that belong to none of these `stamps`.
pub(super) fn prune(cache: &Cache, stamps: impl Iterator<Item = Stamp>) {
    let wanted: HashSet<_> = stamps.map(name_in_cache).collect();
    cache.remove(|name| {
        name.ends_with(EXTENSION)
            && !wanted.contains(name)
            && files::age(&cache.folder().join(name)) > KEPT_FOR
    });
}

/// Removes the texts of the files with these `stamps` at once.
pub(super) fn remove(cache: &Cache, stamps: &[Stamp]) {
    let unwanted: HashSet<_> = stamps.iter().copied().map(name_in_cache).collect();
    cache.remove(|name| unwanted.contains(name));
}

/// A move changes none of these.
fn name_in_cache(Stamp { size, modified, inode, .. }: Stamp) -> String {
    format!("{:016x}{EXTENSION}", xxh3_64(format!("{size} {modified} {inode}").as_bytes()))
}

/// The PDFs that wait to be read.
#[derive(Clone, Default)]
pub(super) struct PdfQueue(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    /// The smallest last.
    files: Vec<ListedFile>,
    /// The paths of those, and of the one that is being read.
    unread: HashSet<String>,
    /// The paths of those that have been read since the catalog last asked.
    read: Vec<String>,
    /// The names of the texts that have been asked for. A cache that cannot be written would have them asked for ever.
    tried: HashSet<String>,
    /// Set while the thread runs.
    busy_since: Option<Instant>,
}

impl PdfQueue {
    /// Takes the PDFs that have yet to be read out of `unparsed`, has them read, and returns their paths.
    pub fn set_aside(&self, cache: &Cache, root: &Path, unparsed: &mut Vec<ListedFile>) -> Vec<String> {
        let mut waiting = self.0.lock();
        let is_unread = |file: &mut ListedFile| {
            has_extension(&file.path, "pdf") && {
                let name = name_in_cache(file.stamp);
                !waiting.tried.contains(&name) && !cache.folder().join(name).exists()
            }
        };
        let unread: Vec<_> = unparsed.extract_if(.., is_unread).collect();
        for file in &unread {
            if waiting.unread.insert(file.path.clone()) {
                waiting.files.push(file.clone());
            }
        }
        waiting.files.sort_by_key(|file| std::cmp::Reverse(file.stamp.size));
        if !waiting.files.is_empty() && waiting.busy_since.is_none() {
            waiting.busy_since = Some(Instant::now());
            let (queue, cache, root) = (self.clone(), cache.clone(), root.to_owned());
            std::thread::spawn(move || queue.work(&cache, &root));
        }
        unread.into_iter().map(|file| file.path).collect()
    }

    /// The paths of those that have been read since this was last asked.
    pub fn take_read(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().read)
    }

    /// How many the catalog has yet to take up.
    pub fn len(&self) -> usize {
        let waiting = self.0.lock();
        waiting.unread.len() + waiting.read.len()
    }

    /// Waits for work that has only just begun, and says whether there is any to take up.
    pub fn wait_briefly(&self, deadline: &Deadline) -> bool {
        let is_young = || self.0.lock().busy_since.is_some_and(|since| since.elapsed() < PATIENCE);
        while is_young() && deadline.remaining() > PATIENCE / 2 && deadline.sleep(GLANCE).is_ok() {}
        !self.0.lock().read.is_empty()
    }

    fn work(&self, cache: &Cache, root: &Path) {
        while let Some(file) = self.next() {
            // Every client's process has the same queue, and they take turns so that each file is read once.
            let _turn = loop {
                match cache.try_turn("pdf") {
                    Ok(None) => std::thread::sleep(GLANCE),
                    turn => break turn,
                }
            };
            let _ = text_of(cache, &root.join(&file.path), &Deadline::none());
            let mut waiting = self.0.lock();
            waiting.tried.insert(name_in_cache(file.stamp));
            waiting.unread.remove(&file.path);
            waiting.read.push(file.path);
        }
    }

    fn next(&self) -> Option<ListedFile> {
        let mut waiting = self.0.lock();
        if waiting.files.is_empty() {
            waiting.busy_since = None;
        }
        waiting.files.pop()
    }
}
