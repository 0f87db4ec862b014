//! Reads the lessons and decisions that hold in a workplace as [`Memory`] values, for hooks, briefings and rules.
//!
//! They come from the vault (`notes.rs`), and in place from the code's checkout and Claude Code's auto memory
//! (`outside.rs`). `conventions.rs` tells from a path what a file holds, and `discovery.rs` finds such files in a checkout.
//! `entries.rs` parses any of them into entries, which are cached while the files are unchanged; a file's text is read again
//! only if a memory is shown or compared. `merging.rs` joins the origins into one list, and
//! `survey.rs` counts them for a person. Read `memory.rs` first.

mod conventions;
mod discovery;
mod entries;
mod memory;
mod merging;
mod notes;
mod outside;
mod survey;

pub use self::conventions::Selection;
pub use self::discovery::{SkipCause, lessons_file_to_write};
pub use self::memory::{Memory, MemoryEntry, MemoryKind, OpenMemory, Origin, version_of};
pub use self::merging::{has_repository_sources, memories_of, repository_rules, shared_copy_of};
pub use self::notes::{retired_in, rules_in, rules_in_text, with_meta};
pub use self::survey::{SourceCounts, SourceSurvey, survey};
