//! Extracts the text of PDFs for the catalog. A PDF can take seconds to read, so a background thread works through a
//! queue, and a call waits only briefly for it. Each text is cached, where shards and other processes find it.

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
use crate::deadline::{Deadline, POLL_INTERVAL};
use crate::error::{IoContext, Result};
use crate::platform::files::{self, Stamp};
use crate::vault::has_extension;

const EXTENSION: &str = ".pdf-text";
/// Calls wait for the background thread only this long after it has started.
const INITIAL_WAIT: Duration = Duration::from_secs(2);
/// How old a cached text must be before it is pruned, since another process may be about to use it.
const RETENTION: Duration = Duration::from_secs(86_400);

/// The text of the PDF at `file` as Markdown. It comes from the cache, or else is extracted and cached.
pub fn text_of(cache: &Cache, file: &Path, deadline: &Deadline) -> Result<String> {
    let (opened, metadata) = files::open_regular(file).cannot("read the PDF")?;
    let name = name_in_cache(Stamp::from_metadata(&metadata));
    if let Some(blob) = cache.open(&name)
        && let Ok(cached) = serde_json::from_slice::<PdfExtraction>(&blob)
    {
        return cached.as_markdown();
    }
    let extracted = pdf::extract(Input::File(opened), deadline)?;
    cache.store(&name, &serde_json::to_vec(&extracted).unwrap_or_default())?;
    extracted.as_markdown()
}

/// Removes the cached texts that are older than [`RETENTION`] and belong to no file with one of `current_stamps`.
pub(super) fn prune(cache: &Cache, current_stamps: impl Iterator<Item = Stamp>) {
    let names_in_use: HashSet<_> = current_stamps.map(name_in_cache).collect();
    cache.remove_where(|name| {
        name.ends_with(EXTENSION)
            && !names_in_use.contains(name)
            && files::age(&cache.folder().join(name)) > RETENTION
    });
}

/// Removes the cached texts of the files with these `stamps`, whatever their age.
pub(super) fn remove(cache: &Cache, stamps: &[Stamp]) {
    let names: HashSet<_> = stamps.iter().copied().map(name_in_cache).collect();
    cache.remove_where(|name| names.contains(name));
}

/// The name of the cached text of the PDF with this stamp. It uses only the fields that a move preserves.
fn name_in_cache(Stamp { size, modified, inode, .. }: Stamp) -> String {
    format!("{:016x}{EXTENSION}", xxh3_64(format!("{size} {modified} {inode}").as_bytes()))
}

/// The PDFs whose text a background thread has yet to extract. Clones share one queue.
#[derive(Clone, Default)]
pub(super) struct PdfQueue(Arc<Mutex<QueueState>>);

#[derive(Default)]
struct QueueState {
    /// The PDFs that wait for the thread. The smallest is last, and is read first.
    queued: Vec<ListedFile>,
    /// The paths of the queued PDFs, and of the PDF that is being read.
    unread: HashSet<String>,
    /// The paths of the PDFs that have been read since the catalog last asked.
    finished: Vec<String>,
    /// The cache names of all attempted extractions. With an unwritable cache, they would otherwise repeat for ever.
    attempted: HashSet<String>,
    /// When the background thread started; `None` while none runs.
    busy_since: Option<Instant>,
}

impl PdfQueue {
    /// Moves the PDFs whose text has not been extracted from `unparsed` to the queue, starts the background thread if
    /// it is needed, and returns the paths of those PDFs.
    pub fn enqueue_unread(&self, cache: &Cache, root: &Path, unparsed: &mut Vec<ListedFile>) -> Vec<String> {
        let mut state = self.0.lock();
        let is_unread_pdf = |file: &mut ListedFile| {
            if !has_extension(&file.path, "pdf") {
                return false;
            }
            let name = name_in_cache(file.stamp);
            !state.attempted.contains(&name) && !cache.folder().join(name).exists()
        };
        let unread: Vec<_> = unparsed.extract_if(.., is_unread_pdf).collect();
        for file in &unread {
            if state.unread.insert(file.path.clone()) {
                state.queued.push(file.clone());
            }
        }
        state.queued.sort_by_key(|file| std::cmp::Reverse(file.stamp.size));
        if !state.queued.is_empty() && state.busy_since.is_none() {
            state.busy_since = Some(Instant::now());
            let queue = self.clone();
            let cache = cache.clone();
            let root = root.to_owned();
            std::thread::spawn(move || queue.extract_all(&cache, &root));
        }
        unread.into_iter().map(|file| file.path).collect()
    }

    /// Takes the paths of the PDFs that have been read since the last call.
    pub fn take_finished(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().finished)
    }

    /// How many PDFs are not in the catalog yet: those that are unread, and those that are read but not yet taken.
    pub fn len(&self) -> usize {
        let state = self.0.lock();
        state.unread.len() + state.finished.len()
    }

    /// Waits while the background thread is in its first [`INITIAL_WAIT`] and `deadline` has time to spare. Returns
    /// whether any finished PDF is ready to be taken.
    pub fn wait_briefly(&self, deadline: &Deadline) -> bool {
        let has_just_started =
            || self.0.lock().busy_since.is_some_and(|since| since.elapsed() < INITIAL_WAIT);
        while has_just_started() && deadline.remaining() > INITIAL_WAIT / 2 {
            if deadline.sleep(POLL_INTERVAL).is_err() {
                break;
            }
        }
        !self.0.lock().finished.is_empty()
    }

    /// The background thread's body: extracts the text of each queued PDF into the cache, until the queue is empty.
    fn extract_all(&self, cache: &Cache, root: &Path) {
        while let Some(file) = self.pop() {
            // Every client's process queues the same PDFs, and the lock ensures that each is extracted only once.
            let _lock = loop {
                match cache.try_lock_job("pdf") {
                    Ok(None) => std::thread::sleep(POLL_INTERVAL),
                    lock => break lock,
                }
            };
            // Only the caching matters here. The catalog reads the text, or meets the error, when it parses the PDF.
            let _ = text_of(cache, &root.join(&file.path), &Deadline::none());
            let mut state = self.0.lock();
            state.attempted.insert(name_in_cache(file.stamp));
            state.unread.remove(&file.path);
            state.finished.push(file.path);
        }
    }

    /// Takes the smallest queued PDF. If there is none, marks the background thread as ended and returns `None`.
    fn pop(&self) -> Option<ListedFile> {
        let mut state = self.0.lock();
        if state.queued.is_empty() {
            state.busy_since = None;
        }
        state.queued.pop()
    }
}
