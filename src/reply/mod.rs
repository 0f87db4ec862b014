//! Outcomes as text and JSON. `outcome.rs` names the file that words each one.

mod audience;
mod base;
pub mod briefing;
mod captured;
pub mod change;
pub mod delegated;
mod doubts;
pub mod excerpts;
mod expanded;
pub mod explanation;
pub mod health;
mod hints;
mod history;
mod import;
mod links;
mod listing;
pub mod log;
mod moved;
mod outcome;
pub mod page;
mod plurals;
mod reading;
pub mod recall;
mod rendered;
mod revert;
mod search;
mod several;
mod swept;
mod table;
mod tasks;
pub mod workers;

pub use self::audience::Audience;
pub use self::hints::{error_text, hint_text};
pub use self::outcome::Outcome;
pub use self::plurals::counted;
pub use self::rendered::{Reply, Verdict};
