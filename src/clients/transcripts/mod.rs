//! Reads the transcripts that Claude Code, Codex and Gemini CLI keep of their sessions, in place.
//!
//! Each client's file turns one line into [`Record`]s, which are the same for all. The formats are private and change, so a
//! line that is not understood is skipped. `file.rs` feeds a transcript's lines to its client's reader from a stored
//! position, and `discovery.rs` finds the transcripts of a folder. Read `record.rs` first.

mod claude;
mod codex;
mod discovery;
mod file;
mod gemini;
mod record;

pub use self::discovery::find_transcripts;
pub use self::file::{Transcript, TranscriptFormat, TranscriptReader};
pub use self::record::{Activity, ReaderState, Record};
