//! Events that wait in memory for their database, and count in this process's reads meanwhile.

use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};

use super::database::{Database, IfCorrupt};

/// With a database that cannot be written, the buffer stops growing here.
const MAX_PENDING: usize = 20_000;

pub struct Buffered<Event> {
    pub database: Database,
    pending: Mutex<Vec<Event>>,
}

impl<Event> Buffered<Event> {
    pub fn new(path: &Path, migrations: &'static [&'static str]) -> Self {
        Self { database: Database::new(path, migrations, IfCorrupt::StartAgain), pending: Mutex::default() }
    }

    pub fn push(&self, event: Event) {
        let mut pending = self.pending.lock();
        if pending.len() < MAX_PENDING {
            pending.push(event);
        }
    }

    /// What is stored, with each pending event folded in by `replay`.
    pub fn read<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
        replay: impl Fn(&mut T, &Event),
    ) -> T {
        let pending = self.pending.lock();
        let mut found = self.database.read(query).unwrap_or_default();
        for event in pending.iter() {
            replay(&mut found, event);
        }
        found
    }

    /// Stores the pending events in one transaction, or keeps them all for the next time.
    pub fn flush(&self, patience: Duration, store: impl Fn(&Transaction, &Event) -> rusqlite::Result<()>) {
        if self.pending.lock().is_empty() {
            return;
        }
        // The buffer is locked only once the database is ours, so no reader waits on another process.
        let stored = self.database.write(patience, |transaction| {
            let mut pending = self.pending.lock();
            pending.iter().try_for_each(|event| store(&transaction, event))?;
            transaction.commit()?;
            pending.clear();
            Ok(())
        });
        if let Err(trouble) = stored {
            tracing::debug!(%trouble, "a tracker was not written");
        }
    }
}
