//! Who changed what in the vault, as its commits, the journal and displaced text show it, without private notes.
//!
//! Read `visible.rs` first: its [`VisibleHistory`] reads commits and removes whatever is private from them. On top of
//! that, `sessions.rs` finds the commits of a session, `last_change.rs` a session's last change to one note, and
//! `dropped.rs` the changes that have left the branch. `replay.rs` reconstructs the text before and after each change,
//! for `vault/revert` to undo. `versions.rs` merges one note's commits and displaced versions into a timeline.

mod dropped;
mod last_change;
mod replay;
mod sessions;
pub mod versions;
mod visible;

pub use self::last_change::{SessionChange, SessionEdit};
pub use self::replay::{NoteEdit, ReplayedChange};
pub use self::sessions::RevertTarget;
pub use self::visible::VisibleHistory;
