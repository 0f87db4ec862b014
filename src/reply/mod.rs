//! Values as text or JSON. Every word of a reply is here.

mod audience;
pub mod health;
mod hints;
mod history;
pub mod links;
pub mod listing;
mod outcome;
pub mod page;
mod reading;
mod rendered;
mod wording;
pub mod workers;

pub use self::audience::Audience;
pub use self::hints::{error_text, hint_text};
pub use self::outcome::Outcome;
pub use self::rendered::Reply;
pub use self::wording::counted;
