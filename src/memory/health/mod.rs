//! Reports on the state of the vault and of this server. `report.rs` gathers the server's status with either an
//! overview or the findings of `checks.rs`, and `reply/status/health.rs` renders the result. Read `report.rs` first.

pub mod checks;
pub mod report;
pub mod stale;
