//! The features that make the notes a memory: briefings, lessons, recall, learning from sessions, health checks and delegation to other models.
//! Each entry point takes a `Call`, reads or changes notes through it, and returns a value that `reply` renders.
//! `shown.rs` then records what the reply showed. Read `briefing/mod.rs` first.

pub mod briefing;
pub mod delegation;
pub mod health;
pub mod learning;
pub mod lessons;
pub mod project;
pub mod recall;
pub mod rules;
pub mod shown;
pub mod sources;
