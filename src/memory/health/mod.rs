//! The state of the vault and of this server.

pub mod checks;
pub mod report;
pub mod stale;
