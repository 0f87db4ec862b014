//! Renders the state of the vault and the server: the health report, the workers' bills and status, and the log of
//! sessions. Each file takes the values that `memory`, `worker` or `notes` gathered, and returns text or JSON. Read
//! `health.rs` first.

pub mod health;
pub mod log;
pub mod workers;
