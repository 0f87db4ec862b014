//! Buffers a tracker's events in memory until they are flushed. This process's reads include them meanwhile.

use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};

use super::database::{Database, IfCorrupt};

/// The limit on the buffer, which would otherwise grow forever if the database cannot be written.
const MAX_PENDING: usize = 20_000;

/// A database, and the events that have not been written to it yet.
pub struct Buffered<Event> {
    pub database: Database,
    pending: Mutex<Vec<Event>>,
}

impl<Event> Buffered<Event> {
    pub fn new(path: &Path, migrations: &'static [&'static str]) -> Self {
        Self { database: Database::new(path, migrations, IfCorrupt::Recreate), pending: Mutex::default() }
    }

    /// Queues `event` for the next flush, or drops it if the buffer is full.
    pub fn push(&self, event: Event) {
        let mut pending = self.pending.lock();
        if pending.len() < MAX_PENDING {
            pending.push(event);
        }
    }

    /// Runs `query` on the database, then applies each pending event to the result with `replay`. If the database
    /// cannot be read, the events are applied to the default value.
    pub fn read<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
        replay: impl Fn(&mut T, &Event),
    ) -> T {
        let pending = self.pending.lock();
        let mut result = self.database.read(query).unwrap_or_default();
        for event in pending.iter() {
            replay(&mut result, event);
        }
        result
    }

    /// Writes each pending event with `store`, in one transaction. On failure, all events stay pending.
    pub fn flush(&self, timeout: Duration, store: impl Fn(&Transaction, &Event) -> rusqlite::Result<()>) {
        if self.pending.lock().is_empty() {
            return;
        }
        // The buffer is locked only once the transaction has begun, so that no reader waits for another process.
        let stored = self.database.write(timeout, |transaction| {
            let mut pending = self.pending.lock();
            pending.iter().try_for_each(|event| store(&transaction, event))?;
            transaction.commit()?;
            pending.clear();
            Ok(())
        });
        if let Err(error) = stored {
            tracing::debug!(trouble = %error, "a tracker was not written");
        }
    }
}
