//! What `.hiveprivate` hides. For a tool there is nothing at a private place, and nothing can be put there.
//!
//! Privacy fails closed, so the file alone does not decide. `memory.rs` keeps its earlier versions in force while it is
//! missing or has only just changed, and `survey.rs` follows the private folders when they are renamed, with the help of
//! `history.rs`. Each call gets the
//! result as [`PrivateRules`], in `rules.rs`; read that first. `patterns.rs` and `spellings.rs` compile one version.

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
