//! The one write path. Every change is a [`ChangeSet`], carried out by [`WriteLock::apply`].
//!
//! Each note's new bytes are first written to a slot, a temporary file. An intent that names the
//! slots is stored, and then each slot is swapped with its note. After a crash, the next holder of the lock
//! can tell which swaps have happened: a slot that still holds the new bytes has not been swapped.

mod apply;
mod bulk_edit;
mod change_set;
mod checks;
pub mod displaced;
mod evidence;
mod folder_contents;
mod former_roots;
mod incoming;
mod intent;
pub mod journal;
mod landing;
mod lock;
mod moving;
mod recovery;
mod replaced;
mod staging;
mod swap;
mod unattributed;
mod version_1;

pub use self::apply::{Applied, ApplyOptions};
pub use self::bulk_edit::BulkEdit;
pub use self::change_set::{Change, ChangeSet, RepeatableEdit};
pub use self::checks::{check_count, check_frontmatter, check_size};
pub use self::evidence::{CommitCheck, ExpectedContent};
pub use self::intent::IdempotencyKey;
pub use self::lock::WriteLock;
pub use self::moving::{MovePlanner, MoveSummary};
pub use self::unattributed::UnattributedChange;
