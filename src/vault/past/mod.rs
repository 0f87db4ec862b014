//! What the vault's commits tell, without its private notes.

mod departures;
mod visible;

pub use self::visible::VisiblePast;
