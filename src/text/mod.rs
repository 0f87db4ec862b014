//! Plain text, with no knowledge of Markdown. Offsets are bytes.

pub mod budget;
pub mod citation;
pub mod diff;
pub mod footprint;
pub mod json;
pub mod lines;
pub mod moment;
mod names;

pub use self::diff::diff;
pub use self::names::{fold_name, is_unspaced, nearest, numbers_in};
