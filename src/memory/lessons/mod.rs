//! Lessons: recording them, finding them, and counting their use. How one is written in a note is in
//! `markdown/lessons.rs`.

mod standing;

pub use self::standing::reinforce;
