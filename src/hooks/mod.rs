//! Answers a client's hook events. `clients` parses them, and `memory` decides what is worth saying.

mod answer;
mod context;
mod event;
mod shell;
mod tally;

pub use self::answer::{answer, explain};
pub use self::event::Event;
pub use self::tally::{HookStatistics, TriggerCounts};
