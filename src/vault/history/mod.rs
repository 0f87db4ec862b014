//! What the vault's commits tell of who changed what, without its private notes.

mod dropped;
mod last_change;
mod replay;
mod sessions;
pub mod versions;
mod visible;

pub use self::last_change::{OwnChange, OwnEdit};
pub use self::replay::{NoteEdit, Replayed};
pub use self::sessions::Target;
pub use self::visible::VisiblePast;
