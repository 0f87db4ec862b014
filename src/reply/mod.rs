//! Values as text or JSON. Every word of a reply is here.

mod wording;
pub mod workers;

pub use self::wording::counted;
