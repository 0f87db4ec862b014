//! Outcomes as text and JSON. `outcome.rs` names the file that words each one.

pub mod change;
pub mod layout;
pub mod memory;
mod outcome;
mod read;
mod search;
pub mod status;

pub use self::layout::audience::Audience;
pub use self::layout::hints::{error_text, hint_text};
pub use self::layout::page::counted;
pub use self::layout::rendered::{ExitVerdict, Reply};
pub use self::outcome::Outcome;
