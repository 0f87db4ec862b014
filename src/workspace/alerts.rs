//! What needs someone's attention now. It is cheap enough to work out for every briefing.

use std::time::Duration;

use crate::commit::sync;
use crate::error::Error;
use crate::vault::PrivateRules;
use crate::vault::write::journal::{Journal, UnknownRecords};

/// A change that has waited less is simply being committed.
const LATE_AFTER: Duration = Duration::from_secs(2);

/// One thing that is amiss.
pub enum Alert {
    /// The last sync was rolled back. The journal holds these words on it.
    SyncConflict(String),
    /// A newer version has left work in the journal.
    UnknownRecords(UnknownRecords),
    /// Git is on no branch.
    Detached,
    /// So many changes are late for their commit.
    Outbox { late: usize, obstacle: Option<CommitBlocker> },
}

/// Why changes wait.
pub enum CommitBlocker {
    /// The user's own git work stands in the way.
    GitIsBusy(Error),
    /// Git has refused to commit some of them.
    Refusal,
}

pub fn of(journal: &Journal, private: &PrivateRules) -> Vec<Alert> {
    let mut alerts = Vec::new();
    if let Some(conflict) = sync::conflict(journal) {
        let without_names = "A conflict has rolled the last sync back; `hive-vault status` says more.";
        alerts.push(Alert::SyncConflict(if private.is_empty() {
            conflict
        } else {
            without_names.to_owned()
        }));
    }
    if let Some(records) = journal.unknown_records() {
        alerts.push(Alert::UnknownRecords(records));
    }
    if journal.repo().is_some_and(|repo| repo.is_detached()) {
        alerts.push(Alert::Detached);
    }
    let mut late = journal.pending();
    late.retain(|pending| pending.held || pending.age >= LATE_AFTER);
    late.retain(|pending| !pending.record.paths.first().is_some_and(|path| private.covers_former_path(path)));
    if !late.is_empty() {
        let obstacle = match journal.repo().map(|repo| repo.check_ready()) {
            Some(Err(error)) => Some(CommitBlocker::GitIsBusy(error)),
            _ if late.iter().any(|pending| pending.held) => Some(CommitBlocker::Refusal),
            _ => None,
        };
        alerts.push(Alert::Outbox { late: late.len(), obstacle });
    }
    alerts
}
