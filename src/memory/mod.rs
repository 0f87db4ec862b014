//! What makes the notes a memory. Each function takes a call and returns a value, and has no words for it.

pub mod briefing;
pub mod delegation;
pub mod health;
pub mod lessons;
pub mod project;
pub mod recall;
pub mod shown;
