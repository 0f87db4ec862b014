//! Copies Markdown files from outside the vault into a project. Repeating an import updates the copies.
//!
//! `originals.rs` reads the source files, and `naming.rs` gives each a stable name. `places.rs` chooses the path of
//! each copy, `links.rs` rewrites its links, and `plan.rs` turns that into changes, which `run.rs` applies. Read
//! `run.rs` first.

mod links;
mod naming;
mod originals;
mod places;
mod plan;
mod run;

pub use self::run::{ImportOutcome, import, preview};
