//! The one write path. Every change is a [`ChangeSet`], carried out by [`WriteLock::apply`]. Read `apply.rs` first.
//!
//! Each note's new bytes are first written to a slot, a temporary file (`staging.rs`). An intent that names the slots
//! is stored in the journal (`intent.rs`, `journal.rs`), and then each slot is swapped with its note (`steps.rs`,
//! `swap.rs`). Last, the intent moves to the outbox, where it waits for its commit. After a crash, the next holder of
//! the lock can tell which swaps have happened, since a slot that still holds the new bytes has not been swapped
//! (`recovery.rs`). Overwritten text that git does not have is kept by `displaced.rs`.

mod apply;
mod bulk_edit;
mod change_set;
mod checks;
mod commit_check;
pub mod displaced;
mod folder_contents;
mod former_roots;
mod incoming;
mod intent;
pub mod journal;
mod late_saves;
mod lock;
mod moving;
mod recovery;
mod staging;
mod steps;
mod swap;
mod unattributed;
mod version_1;

pub use self::apply::{Applied, ApplyOptions};
pub use self::bulk_edit::{BulkEdit, Obstacle};
pub use self::change_set::{Change, ChangeSet, RepeatableEdit};
pub use self::checks::{check_file_count, check_frontmatter, check_size};
pub use self::commit_check::{CommitCheck, ExpectedContent};
pub use self::intent::IdempotencyKey;
pub use self::lock::WriteLock;
pub use self::moving::{MovePlanner, MoveSummary};
pub use self::unattributed::UnattributedChange;
