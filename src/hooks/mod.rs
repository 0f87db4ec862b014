//! Answers a client's hook events. `clients` parses an event, `event.rs` reduces it to a trigger, `memory` decides what
//! is relevant to that trigger, and `reply` renders it. `context.rs` keeps a session from receiving the same text
//! twice. Read `answer.rs` first.

mod answer;
mod context;
mod event;
mod shell;
mod tally;

pub use self::answer::{answer, explain};
pub use self::event::Event;
pub use self::tally::{HookStatistics, TriggerCounts};
