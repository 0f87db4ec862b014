//! Copies Markdown files from outside the vault into a project. Repeating an import updates the copies.
//!
//! `sources.rs` reads the source files and those that `includes.rs` finds in them, and `naming.rs` gives each a stable
//! name. `locations.rs` chooses the path of each copy, `links.rs` rewrites its links, and `plan.rs` turns that into
//! changes, which `run.rs` applies. Read `run.rs` first.

mod includes;
mod links;
mod locations;
mod naming;
mod plan;
mod run;
mod sources;

pub use self::run::{ImportOutcome, import, preview};
