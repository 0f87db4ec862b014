//! Computes the change set that undoes some earlier changes and keeps all others. Read `plan.rs` first.
//!
//! The changes that `vault/history` has reconstructed become [`Reversal`]s (`reversal.rs`). The planner undoes them,
//! newest first, in an in-memory draft of the vault (`draft.rs`), and returns the difference from the disk.
//!
//! `markdown/merge/undo.rs` takes one edit out of one text, and knows no files. This module calls it for each edit, and
//! adds what spans notes: their creation and deletion, moves, links, and conflicts with other people's changes.

mod draft;
mod plan;
mod reversal;

pub use self::plan::{Conflict, RevertPlan, plan};
pub use self::reversal::{ConflictCause, EditReversal, Reversal, Reverted};
