//! Renders briefings, recalled memories and the answers of workers.

pub mod briefing;
pub mod delegated;
pub mod explanation;
pub mod recall;
