//! What the vault's commits tell of who changed what, without its private notes.

mod departures;
mod replay;
mod sessions;
mod visible;

pub use self::replay::{NoteEdit, Replayed};
pub use self::sessions::Target;
pub use self::visible::VisiblePast;
