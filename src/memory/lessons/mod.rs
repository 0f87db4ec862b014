//! Lessons: recording, extracting and finding them, and counting their use. A lesson's fields, and how they
//! stand in a note, are in `markdown/lesson_format.rs`.

mod extract;
mod find;
mod recording;
mod similar;
mod standing;

pub use self::extract::{Extracted, extract};
pub use self::find::{FoundLesson, FoundLessons, RankBy, find};
pub use self::recording::record;
pub use self::standing::{reinforce, reinforce_under};
