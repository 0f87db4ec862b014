//! Queries over many notes, in the expression language of Obsidian's Bases.
//!
//! `syntax/` parses source text into a syntax tree. `evaluate.rs` interprets the tree for one row, a file or a task,
//! and gives a value of `value.rs`. `question.rs` uses those values to filter and sort rows into a `table.rs` table. A
//! query comes from a tool's arguments or, through `base_file.rs`, from a `.base` file. Read `question.rs` first.

mod arithmetic;
mod base;
mod base_file;
mod comparing;
mod evaluate;
mod fields;
mod files;
mod functions;
mod mistakes;
mod ordering;
pub mod overview;
mod properties;
mod question;
mod syntax;
mod table;
mod task;
mod value;

pub use self::base::{BaseRows, base_rows};
pub use self::evaluate::{EvaluationContext, Row};
pub use self::mistakes::LikelyMistake;
pub use self::question::TableQuery;
pub use self::table::{Cell, Paging, Table};
pub use self::task::TaskRow;
