//! Scans the text that a call is about to store for secrets, and masks, refuses or allows them as the caller has
//! chosen.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use parking_lot::Mutex;

use crate::config::SecretsMode;
use crate::error::{Error, Result};
use crate::markdown::edit::masking;
use crate::secrets::{self, FoundSecret};
use crate::text::lines;

/// Screens the text of one call, and remembers which kinds of secret it has found.
pub struct Screening {
    mode: Mutex<SecretsMode>,
    kinds: Mutex<BTreeSet<&'static str>>,
}

/// The secrets that were found in a call's text.
pub struct ScreeningReport {
    /// The distinct kinds of secret.
    pub kinds: Vec<&'static str>,
    /// Whether the secrets were masked. Otherwise they were stored as they were sent.
    pub are_masked: bool,
}

impl Screening {
    /// Starts a screening that treats secrets according to `mode`.
    pub fn new(mode: SecretsMode) -> Self {
        Self { mode: Mutex::new(mode), kinds: Mutex::default() }
    }

    /// Switches to masking secrets for the rest of the call, unless the caller has chosen to allow them.
    pub fn mask_unless_allowed(&self) {
        let mut mode = self.mode.lock();
        if *mode != SecretsMode::Allow {
            *mode = SecretsMode::Mask;
        }
    }

    /// Returns `text` as it may be stored, with secrets masked if the mode asks for that. Fails if the mode refuses
    /// them.
    pub fn screen_text(&self, text: &str) -> Result<String> {
        let to_mask = self.secrets_to_mask(|| secrets::find(text))?;
        Ok(secrets::mask(text, &to_mask))
    }

    /// Returns a note's `new` text as it may be stored. Only added secrets are masked or refused: those that the `old`
    /// text already had are left alone.
    pub fn screen_note(&self, old: &str, new: String) -> Result<String> {
        let to_mask = self.secrets_to_mask(|| added_secrets(old, &new))?;
        Ok(if to_mask.is_empty() { new } else { masking::mask(&new, &to_mask) })
    }

    /// Refuses the `path` of a new note if it has a secret that would need masking, since a path cannot be masked.
    pub fn check_path(&self, path: &str) -> Result<()> {
        match self.secrets_to_mask(|| secrets::find(path))?.first() {
            Some(secret) => Err(Error::refused(
                format!("Not saved: the path holds a secret ({}).", secret.kind),
                "Choose another name.",
            )),
            None => Ok(()),
        }
    }

    /// A report of the secrets found so far. `None` if there were none.
    pub fn report(&self) -> Option<ScreeningReport> {
        let kinds: Vec<_> = self.kinds.lock().iter().copied().collect();
        if kinds.is_empty() {
            return None;
        }
        Some(ScreeningReport { kinds, are_masked: *self.mode.lock() == SecretsMode::Mask })
    }

    /// The secrets that must be masked, among those that `find` returns. In `Mask` mode that is all of them, and in the
    /// other modes none. In `Refuse` mode any secret is an error, and in `Allow` mode `find` is not run. The kinds of
    /// the secrets are recorded for [`Self::report`].
    fn secrets_to_mask(&self, find: impl FnOnce() -> Vec<FoundSecret>) -> Result<Vec<FoundSecret>> {
        let mode = *self.mode.lock();
        if mode == SecretsMode::Allow {
            return Ok(Vec::new());
        }
        let found = find();
        if let Some(first) = found.first()
            && mode == SecretsMode::Refuse
        {
            return Err(Error::refused(
                format!("Not saved: the text holds a secret ({}), and HIVE_SECRETS is refuse.", first.kind),
                "Leave it out, or write where it is kept.",
            ));
        }
        self.kinds.lock().extend(found.iter().map(|secret| secret.kind));
        Ok(if mode == SecretsMode::Mask { found } else { Vec::new() })
    }
}

/// The secrets that an edit from `old` to `new` adds, with their ranges in `new`. Only the changed lines are scanned,
/// and a secret that those lines had before the edit does not count.
fn added_secrets(old: &str, new: &str) -> Vec<FoundSecret> {
    let (old_range, new_range) = changed_ranges(old, new);
    let offset = new_range.start;
    let mut found = secrets::find(&new[new_range]);
    if found.is_empty() {
        return found;
    }
    for secret in &mut found {
        secret.range = offset + secret.range.start..offset + secret.range.end;
    }
    let old_lines = &old[old_range];
    let existing: HashSet<_> =
        secrets::find(old_lines).into_iter().map(|secret| &old_lines[secret.range]).collect();
    found.retain(|secret| !existing.contains(&new[secret.range.clone()]));
    found
}

/// The byte ranges of the changed lines in `old` and in `new`. A change inside a PEM block is widened to the whole
/// block, because a private key is recognized by its markers, which may be in the note already.
fn changed_ranges(old: &str, new: &str) -> (Range<usize>, Range<usize>) {
    let (old_range, new_range) = lines::changed_ranges(old, new);
    let text_before = &new[..new_range.start];
    let open_block =
        text_before.rfind("-----BEGIN").filter(|start| !text_before[*start..].contains("-----END"));
    let Some(block_start) = open_block else { return (old_range, new_range) };
    // The two texts are equal outside the changed lines, so the block's start and the length of its rest apply to both.
    let rest_of_block = match new[new_range.end..].find("-----END") {
        Some(offset) => lines::starting_at(new, new_range.end + offset).end - new_range.end,
        None => 0,
    };
    (block_start..old_range.end + rest_of_block, block_start..new_range.end + rest_of_block)
}
