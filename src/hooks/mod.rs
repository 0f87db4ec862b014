//! Answers a client's hook events. `formats.rs` knows the clients; `memory` decides what is worth saying.

mod answer;
mod context;
mod event;
mod formats;
mod shell;
mod tally;
mod tool_use;

pub use self::answer::{answer, explain};
pub use self::event::Event;
pub use self::formats::{output_for, parse};
pub use self::tally::{Counts, Tally};
