//! Renders the outcome of a call as text and JSON, for a model or a terminal. A tool returns an `Outcome`, and
//! `Outcome::render` passes it to the renderer in the matching subfolder, which builds a `Reply` from the parts in
//! `layout`. Read `outcome.rs` first.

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
