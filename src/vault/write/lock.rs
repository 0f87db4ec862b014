//! The write lock. The other files of this folder add what its holder can do.

use super::displaced::DisplacedStore;
use super::journal::Journal;
use crate::deadline::{Deadline, FileLock};
use crate::vault::Vault;

/// How many times, at least, a change is computed again when an editor saves the note before the change is applied.
pub(super) const EDITOR_CONFLICT_ATTEMPTS: usize = 8;

/// The right to change notes, held by one process at a time.
pub struct WriteLock<'a> {
    pub(super) _lock: FileLock,
    pub(super) vault: &'a Vault,
    pub(super) journal: &'a Journal,
    pub(super) displaced: DisplacedStore,
    pub(super) deadline: &'a Deadline,
}

impl WriteLock<'_> {
    /// Whether the repository has an unfinished merge, rebase or similar operation.
    pub fn is_git_mid_operation(&self) -> bool {
        self.journal.repo().is_some_and(|repo| repo.unfinished_operation().is_some())
    }
}
