//! Records, corrects, extracts and finds lessons, and counts their use. A draft comes from the caller or from
//! `extract.rs`; `recording.rs` screens it and commits the note text that `insertion.rs` and `retirement.rs` produce.
//! `find.rs` and `review.rs` read stored lessons, and `sharing.rs` copies one into the code's repository. Read
//! `recording.rs` first. A lesson's fields and their Markdown form are in `markdown/lessons`.

mod code;
pub mod extract;
pub mod find;
mod insertion;
mod recording;
mod requester;
mod retirement;
pub mod review;
mod sharing;
mod similar;
mod usage;

pub use self::code::{CodeCheck, ShownMemory, resolve_cited_files};
pub use self::extract::extract;
pub use self::find::{FoundLesson, FoundLessons, LessonFile, LessonScope, RankBy, find};
pub use self::recording::{CaptureOutcome, record};
pub use self::requester::Requester;
pub use self::retirement::retract;
pub use self::review::{LessonWarning, WarningReason, review};
pub use self::sharing::{SharedLesson, share};
pub use self::usage::{reinforce, usage_by_heading};
