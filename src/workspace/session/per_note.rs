//! A map from note paths to values for one client, kept in memory or in files.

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
    /// Creates a map that stores each value as a file in `folder`.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { notes: Mutex::default(), folder: Some(folder) }
    }

    /// The value for the note at `path`, from memory or else from its file.
    pub fn get(&self, path: &str) -> Option<T> {
        self.notes.lock().get(path).cloned().or_else(|| self.read_file(path))
    }

    /// Replaces the value for the note at `path` with the result of `change`. `change` gets `None` if there is no value
    /// yet, and returns `None` to remove the value.
    pub fn update(&self, path: &str, change: impl FnOnce(Option<T>) -> Option<T>) {
        let mut notes = self.notes.lock();
        let current = notes.remove(path).or_else(|| self.read_file(path));
        let Some(value) = change(current) else {
            if let Some(folder) = &self.folder {
                let _ = fs::remove_file(folder.join(hashed_file_name(path)));
            }
            return;
        };
        // A value that cannot be written to its file is kept in memory.
        let is_on_disk = self.folder.as_ref().is_some_and(|folder| write_file(folder, path, &value).is_ok());
        if !is_on_disk {
            notes.insert(path.to_owned(), value);
        }
    }

    /// Removes and returns the value for the note at `path`.
    pub fn take(&self, path: &str) -> Option<T> {
        let mut taken = None;
        self.update(path, |value| {
            taken = value;
            None
        });
        taken
    }

    /// Removes and returns the values that are only in memory, by path.
    pub fn take_in_memory(&self) -> HashMap<String, T> {
        std::mem::take(&mut self.notes.lock())
    }

    /// Reads the value for the note at `path` from its file. `None` without a folder or a readable file.
    fn read_file(&self, path: &str) -> Option<T> {
        let file = self.folder.as_ref()?.join(hashed_file_name(path));
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }
}

/// A safe file name for any text: its 128-bit hash in hexadecimal.
pub fn hashed_file_name(name: &str) -> String {
    format!("{:032x}", xxh3_128(name.as_bytes()))
}

/// Writes `value` as JSON to the file in `folder` that belongs to the note at `path`.
fn write_file(folder: &Path, path: &str, value: &impl Serialize) -> io::Result<()> {
    files::write_private_file(&folder.join(hashed_file_name(path)), &serde_json::to_vec(value)?)
}
