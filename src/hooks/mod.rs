//! Answers a client's hook events. `formats.rs` knows the clients; `memory` decides what is worth saying.

mod answer;
mod context;
mod event;
mod formats;

pub use self::answer::answer;
pub use self::formats::{output_for, parse};
