//! Lessons: recording them, finding them, and counting their use. How one is written in a note is in
//! `markdown/lessons.rs`.

mod find;
mod standing;

pub use self::find::{FoundLesson, FoundLessons, RankBy, find};
pub use self::standing::{reinforce, reinforce_under};
