//! Whether a file that is gone lives on among the private ones.
//!
//! Git sees a move only within one commit, and not at all before it is committed. So the text is compared too.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::rules::PrivateRules;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::platform::files;
use crate::text::{fold_name, lines};
use crate::vault::{Note, file_name, is_note_name};

/// The private files, read when the first file that is gone has to be judged.
pub struct MovedTextDetector<'a> {
    rules: &'a PrivateRules,
    deadline: &'a Deadline,
    private: OnceCell<PrivateFiles>,
}

#[derive(Default)]
struct PrivateFiles {
    /// Folded.
    names: HashSet<String>,
    /// For the hash of each line, the numbers of the files that have it.
    holders: HashMap<u64, Vec<usize>>,
    by_size: HashMap<u64, Vec<PathBuf>>,
}

impl<'a> MovedTextDetector<'a> {
    pub fn new(rules: &'a PrivateRules, deadline: &'a Deadline) -> Self {
        Self { rules, deadline, private: OnceCell::new() }
    }

    /// Whether the file that was at `path` is now a private one: if one private file has half of its `last` text, or all
    /// of its bytes. An attachment is known by its name too.
    pub fn is_private_now(&self, path: &str, last: impl FnOnce() -> Result<Option<Note>>) -> Result<bool> {
        let private = self.private()?;
        let has_namesake = private.names.contains(&fold_name(file_name(path)));
        if has_namesake && !is_note_name(path) {
            return Ok(true);
        }
        let Some(last) = last()? else { return Ok(false) };
        if !is_note_name(path) && last.utf8().is_none() {
            return self.has_private_copy(&last);
        }
        let own = weighted_lines(&last);
        Ok((own.is_empty() && has_namesake)
            || 2 * private.most_in_one_note(&own) >= own.values().sum::<usize>().max(1))
    }

    /// Whether half of the text of `old` has gone from it to a private file, leaving only `stub`.
    pub fn has_left_stub(&self, old: Option<Note>, stub: Option<Note>) -> Result<bool> {
        let (Some(old), Some(stub)) = (old, stub) else { return Ok(false) };
        let Some(Loss { gone, total }) = lost_half(&old, &stub) else { return Ok(false) };
        let is_binary_copy = old.utf8().is_none() && self.has_private_copy(&old)?;
        Ok(is_binary_copy || 2 * self.private()?.most_in_one_note(&gone) >= total)
    }

    fn has_private_copy(&self, file: &Note) -> Result<bool> {
        let mut of_its_size = self.private()?.by_size.get(&(file.bytes.len() as u64)).into_iter().flatten();
        Ok(of_its_size.any(|path| fs::read(path).is_ok_and(|bytes| bytes == file.bytes)))
    }

    fn private(&self) -> Result<&PrivateFiles> {
        if let Some(private) = self.private.get() {
            return Ok(private);
        }
        let mut private = PrivateFiles::default();
        for (number, path) in self.rules.private_files().iter().enumerate() {
            self.deadline.check()?;
            private.names.insert(fold_name(file_name(path)));
            let file = self.rules.root.join(path);
            private
                .by_size
                .entry(file.metadata().map_or(0, |metadata| metadata.len()))
                .or_default()
                .push(file.clone());
            if (is_note_name(path) || !files::is_binary(&file))
                && let Ok((note, _)) = Note::read_file(&file)
            {
                for line in weighted_lines(&note).into_keys() {
                    private.holders.entry(line).or_default().push(number);
                }
            }
        }
        Ok(self.private.get_or_init(|| private))
    }
}

impl PrivateFiles {
    /// The greatest weight of `lines` that one private note has.
    fn most_in_one_note(&self, lines: &HashMap<u64, usize>) -> usize {
        let mut shared = HashMap::<usize, usize>::new();
        for (line, weight) in lines {
            for holder in self.holders.get(line).into_iter().flatten() {
                *shared.entry(*holder).or_default() += weight;
            }
        }
        shared.into_values().max().unwrap_or(0)
    }
}

/// What an edit took out of a file.
pub struct Loss {
    /// The weight of each line that went, by its hash.
    gone: HashMap<u64, usize>,
    /// The weight of all the lines that it had.
    total: usize,
}

/// What `new` lacks of `old`, if that is at least half.
pub fn lost_half(old: &Note, new: &Note) -> Option<Loss> {
    if new.bytes.starts_with(&old.bytes) {
        return None;
    }
    let mut gone = weighted_lines(old);
    let total = gone.values().sum::<usize>().max(1);
    let kept = weighted_lines(new);
    gone.retain(|line, _| !kept.contains_key(line));
    (2 * gone.values().sum::<usize>() >= total).then_some(Loss { gone, total })
}

/// The length of each different line that is not blank, by its hash.
fn weighted_lines(note: &Note) -> HashMap<u64, usize> {
    let text = note.text();
    let written = lines::of(&text).map(|line| line.text.trim()).filter(|line| !line.is_empty());
    written.map(|line| (xxh3_64(line.as_bytes()), line.len())).collect()
}
