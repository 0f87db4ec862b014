//! What the vault's commits tell of who changed what, without its private notes.

mod dropped;
mod last_change;
mod replay;
mod sessions;
pub mod versions;
mod visible;

pub use self::last_change::{OwnChange, OwnEdit};
pub use self::replay::{NoteEdit, ReplayedChange};
pub use self::sessions::RevertTarget;
pub use self::visible::VisibleHistory;
