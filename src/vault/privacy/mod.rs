//! Decides what `.hiveprivate` hides. To a tool, nothing exists at a private path, and nothing can be written there.
//!
//! This module alone decides what is private. Other modules ask it, and apply its answer in four places:
//!
//! - path resolution (`vault/path.rs`) marks a private path, which then reads as missing;
//! - the catalog's listing (`vault/catalog/listing.rs`) keeps private files from being parsed and searched;
//! - the visible history (`vault/history/visible.rs`) removes private files from commits;
//! - the write path (`vault/write`) refuses changes to private paths, and only keeps the links in private notes
//!   working.
//!
//! Privacy fails closed, so the current file alone does not decide. If `rules_file.rs` cannot read it, everything is
//! hidden. `state.rs` keeps earlier versions in force while the file is missing or has only just changed, and
//! `rename_tracking.rs` follows private folders when they are renamed, with the help of `history.rs`. `patterns.rs` and
//! `interpretations.rs` compile one version. Each call gets the result as [`PrivateRules`]; read `rules.rs` first.

mod history;
mod interpretations;
mod listing;
pub mod moved_text;
mod patterns;
mod rename_tracking;
mod rules;
mod rules_file;
mod state;
mod tracked_paths;

pub use self::rules::PrivateRules;
pub use self::rules_file::PRIVATE_FILE;
pub use self::state::load;
pub use self::tracked_paths::TrackedPathStamps;
