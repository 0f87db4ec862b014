//! Looks for keys in what a call is about to store, and does with them what its caller has chosen.

use std::collections::{BTreeSet, HashSet};

use parking_lot::Mutex;

use crate::config::SecretsMode;
use crate::error::{Error, Result};
use crate::markdown::edit::masking;
use crate::secrets::{self, FoundSecret};
use crate::text::lines;

/// The screening of one call.
pub struct Screening {
    mode: Mutex<SecretsMode>,
    kinds: Mutex<BTreeSet<&'static str>>,
}

/// The keys that a call brought.
pub struct ScreeningReport {
    /// Each kind once.
    pub kinds: Vec<&'static str>,
    /// False if they were stored as they were sent.
    pub are_masked: bool,
}

impl Screening {
    /// One that has found nothing yet.
    pub fn new(mode: SecretsMode) -> Self {
        Self { mode: Mutex::new(mode), kinds: Mutex::default() }
    }

    /// Masks from now on, whatever the caller has chosen, unless that is to allow keys.
    pub fn mask_unless_allowed(&self) {
        let mut mode = self.mode.lock();
        if *mode != SecretsMode::Allow {
            *mode = SecretsMode::Mask;
        }
    }

    /// `text` as it may be stored.
    pub fn text(&self, text: &str) -> Result<String> {
        Ok(secrets::mask(text, &self.to_mask(|| secrets::find(text))?))
    }

    /// A note's `new` text as it may be stored. The keys that it keeps from its `old` text are left alone.
    pub fn note(&self, old: &str, new: String) -> Result<String> {
        let to_mask = self.to_mask(|| added_secrets(old, &new))?;
        Ok(if to_mask.is_empty() { new } else { masking::mask(&new, &to_mask) })
    }

    /// Checks the path of a new note, in which no mark can stand.
    pub fn check_path(&self, path: &str) -> Result<()> {
        match self.to_mask(|| secrets::find(path))?.first() {
            Some(secret) => Err(Error::refused(
                format!("Not saved: the path holds a secret ({}).", secret.kind),
                "Choose another name.",
            )),
            None => Ok(()),
        }
    }

    /// What has been found so far, if anything.
    pub fn outcome(&self) -> Option<ScreeningReport> {
        let kinds = Vec::from_iter(self.kinds.lock().iter().copied());
        (!kinds.is_empty())
            .then_some(ScreeningReport { kinds, are_masked: *self.mode.lock() == SecretsMode::Mask })
    }

    fn to_mask(&self, find: impl FnOnce() -> Vec<FoundSecret>) -> Result<Vec<FoundSecret>> {
        let mode = *self.mode.lock();
        let found = if mode == SecretsMode::Allow { Vec::new() } else { find() };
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

/// The secrets in the lines of `new` that differ from `old`, apart from those that these lines had before.
fn added_secrets(old: &str, new: &str) -> Vec<FoundSecret> {
    let (mut replaced, mut written) = lines::differing(old, new);
    // A private key is known by its markers, which may stand in the note already.
    if let Some(begin) = new[..written.start]
        .rfind("-----BEGIN")
        .filter(|begin| !new[*begin..written.start].contains("-----END"))
    {
        let to_end = new[written.end..]
            .find("-----END")
            .map_or(0, |end| lines::starting_at(new, written.end + end).end - written.end);
        (replaced, written) = (begin..replaced.end + to_end, begin..written.end + to_end);
    }
    let mut found = secrets::find(&new[written.clone()]);
    if found.is_empty() {
        return found;
    }
    for secret in &mut found {
        secret.range = written.start + secret.range.start..written.start + secret.range.end;
    }
    let old = &old[replaced];
    let known: HashSet<_> = secrets::find(old).into_iter().map(|secret| &old[secret.range]).collect();
    found.retain(|secret| !known.contains(&new[secret.range.clone()]));
    found
}
