//! Renders the health report, the workers' status and the log.

pub mod health;
pub mod log;
pub mod workers;
