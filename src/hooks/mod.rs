//! Answers a client's hook events. `clients` parses an event, `event.rs` reduces it to a trigger, `memory` decides what
//! is relevant to that trigger, and `reply` renders it. `delivery_history.rs` keeps a session from receiving the same text
//! twice, `guard.rs` decides whether to deny a call, and `learning.rs` adds what earlier sessions have taught. Read `answer.rs` first.

pub mod answer;
mod delivery_history;
mod event;
mod guard;
mod learning;
mod statistics;
mod tool_cues;
pub mod trial;

pub use self::answer::{answer, explain};
pub use self::event::{Event, Trigger};
pub use self::statistics::{HookStatistics, TriggerCounts};
