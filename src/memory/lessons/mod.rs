//! Lessons: recording, correcting, extracting and finding them, and counting their use. A lesson's fields, and how they
//! stand in a note, are in `markdown/lessons/mod.rs`.

mod code;
pub mod extract;
pub mod find;
mod insertion;
mod recording;
mod retirement;
pub mod review;
mod similar;
mod usage;

pub use self::code::{CodeCheck, cite};
pub use self::extract::extract;
pub use self::find::{FoundLesson, FoundLessons, LessonScope, RankBy, find};
pub use self::recording::{CaptureOutcome, record};
pub use self::retirement::retract;
pub use self::review::{LessonWarning, WarningReason, review};
pub use self::usage::reinforce;
