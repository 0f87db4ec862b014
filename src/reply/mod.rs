//! Values as text or JSON. Every word of a reply is here.

mod audience;
pub mod health;
mod hints;
mod wording;
pub mod workers;

pub use self::audience::Audience;
pub use self::hints::{error_text, hint_text};
pub use self::wording::counted;
