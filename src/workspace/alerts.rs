//! Finds problems with git and the journal that need someone's attention. This is cheap enough for every briefing.

use std::time::Duration;

use crate::commit::sync;
use crate::error::Error;
use crate::vault::PrivateRules;
use crate::vault::write::journal::{Journal, UnknownRecords};

/// A change counts as late after waiting this long. Before that, it is simply being committed.
const LATE_AFTER: Duration = Duration::from_secs(2);

/// A problem that needs someone's attention.
pub enum Alert {
    /// The last sync was rolled back, with this description of the conflict.
    SyncConflict(String),
    /// A newer version has left work in the journal.
    UnknownRecords(UnknownRecords),
    /// HEAD is on no branch.
    Detached,
    /// `late` changes are overdue for their commit, with the cause if it is known.
    Outbox { late: usize, blocker: Option<CommitBlocker> },
}

/// Why changes in the outbox are not being committed.
pub enum CommitBlocker {
    /// The user's own git operation, or a lock on the index, prevents a commit.
    GitIsBusy(Error),
    /// Git has refused to commit some of the changes.
    Refusal,
}

/// The current alerts for the vault of `journal`. None of them reveals a note that the `private` rules cover.
pub fn collect(journal: &Journal, private: &PrivateRules) -> Vec<Alert> {
    let mut alerts = Vec::new();
    if let Some(conflict) = sync::last_conflict(journal) {
        // The stored description names files, which may be private.
        let without_names = "A conflict has rolled the last sync back; `hive-vault status` says more.";
        let description = if private.is_empty() { conflict } else { without_names.to_owned() };
        alerts.push(Alert::SyncConflict(description));
    }
    if let Some(records) = journal.unknown_records() {
        alerts.push(Alert::UnknownRecords(records));
    }
    if journal.repo().is_some_and(|repo| repo.is_detached()) {
        alerts.push(Alert::Detached);
    }
    alerts.extend(outbox_alert(journal, private));
    alerts
}

/// An alert about the changes that are late or that git has refused, if there are any. Changes to private notes do
/// not count.
fn outbox_alert(journal: &Journal, private: &PrivateRules) -> Option<Alert> {
    let mut late = journal.outbox_entries();
    late.retain(|pending| pending.held || pending.age >= LATE_AFTER);
    late.retain(|pending| !pending.record.paths.first().is_some_and(|path| private.covers_former_path(path)));
    if late.is_empty() {
        return None;
    }
    let blocker = if let Some(repo) = journal.repo()
        && let Err(error) = repo.check_ready()
    {
        Some(CommitBlocker::GitIsBusy(error))
    } else if late.iter().any(|pending| pending.held) {
        Some(CommitBlocker::Refusal)
    } else {
        None
    };
    Some(Alert::Outbox { late: late.len(), blocker })
}
