//! Renders the values of `crate::memory`: briefings, the memories that a hook offers (`recall.rs`), why it chose them
//! (`explanation.rs`), why it denies a call (`denial.rs`), what the user is told of rules (`rules.rs`),
//! what sessions have taught (`learning.rs`), and the replies of workers (`delegated.rs`). Briefings and recalled memories are fitted into a
//! small budget, and their replies list what they show. Read `recall.rs` first.

pub mod briefing;
pub mod delegated;
pub mod denial;
pub mod explanation;
pub mod learning;
pub mod recall;
pub mod rules;
