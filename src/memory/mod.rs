//! What makes the notes a memory. Each function takes a call and returns a value, and has no words for it.

pub mod agenda;
pub mod answer;
pub mod briefing;
pub mod delegate;
pub mod handoff;
pub mod health;
pub mod last_words;
pub mod lessons;
mod project_finding;
pub mod recall;
pub mod shown;
pub mod whereabouts;
