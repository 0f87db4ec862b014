//! Copies Markdown files from outside the vault into a project. Repeating an import updates the copies.
//!
//! `sources.rs` reads the source files, and `naming.rs` gives each a stable name. `locations.rs` chooses the path of
//! each copy, `links.rs` rewrites its links, and `plan.rs` turns that into changes, which `run.rs` applies. Read
//! `run.rs` first.

mod links;
mod locations;
mod naming;
mod plan;
mod run;
mod sources;

pub use self::run::{ImportOutcome, import, preview};
