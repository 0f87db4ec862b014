//! Copies Markdown from outside the vault into a project, and on a repeat brings in what has changed.

mod links;
mod naming;
mod originals;
mod places;
mod plan;
mod run;

pub use self::run::{ImportOutcome, import, preview};
