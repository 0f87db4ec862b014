//! Something that is remembered of each note for one client.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

use crate::platform::files;

/// A `T` for each note's path: in memory, or in files when more than one process serves the client.
pub struct PerNote<T> {
    notes: Mutex<HashMap<String, T>>,
    folder: Option<PathBuf>,
}

impl<T> Default for PerNote<T> {
    fn default() -> Self {
        Self { notes: Mutex::default(), folder: None }
    }
}

impl<T: Clone + Serialize + DeserializeOwned> PerNote<T> {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { notes: Mutex::default(), folder: Some(folder) }
    }

    pub fn get(&self, path: &str) -> Option<T> {
        self.notes.lock().get(path).cloned().or_else(|| self.stored(path))
    }

    /// Replaces the note's value by what `change` makes of it. `None` is no value.
    pub fn update(&self, path: &str, change: impl FnOnce(Option<T>) -> Option<T>) {
        let mut notes = self.notes.lock();
        let value = change(notes.remove(path).or_else(|| self.stored(path)));
        match (value, &self.folder) {
            (Some(value), Some(folder)) if store(folder, path, &value).is_ok() => {}
            (Some(value), _) => drop(notes.insert(path.to_owned(), value)),
            (None, Some(folder)) => drop(fs::remove_file(folder.join(file_name(path)))),
            (None, None) => {}
        }
    }

    /// Removes the note's value and returns it.
    pub fn take(&self, path: &str) -> Option<T> {
        let mut taken = None;
        self.update(path, |value| std::mem::replace(&mut taken, value));
        taken
    }

    /// Removes and returns the values that are only in memory, by path.
    pub fn take_unstored(&self) -> HashMap<String, T> {
        std::mem::take(&mut self.notes.lock())
    }

    fn stored(&self, path: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.as_ref()?.join(file_name(path))).ok()?).ok()
    }
}

/// A file name for any text.
pub fn file_name(name: &str) -> String {
    format!("{:032x}", xxh3_128(name.as_bytes()))
}

fn store(folder: &Path, path: &str, value: &impl Serialize) -> io::Result<()> {
    files::put_private(&folder.join(file_name(path)), &serde_json::to_vec(value)?)
}
