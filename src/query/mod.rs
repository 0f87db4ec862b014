//! Queries over many notes, in the expression language of Obsidian's Bases.
//!
//! `syntax/` parses source text into a syntax tree. `evaluate.rs` interprets the tree for one row, a file or a task,
//! and gives a value of `value.rs`. `table_query.rs` uses those values to filter and sort rows into a `table.rs` table. A
//! query comes from a tool's arguments or, through `base_file.rs`, from a `.base` file. Read `table_query.rs` first.

mod arithmetic;
mod base;
mod base_file;
mod comparison;
mod evaluate;
mod fields;
mod files;
mod functions;
mod mistakes;
mod ordering;
pub mod overview;
mod properties;
mod syntax;
mod table;
mod table_query;
mod task;
mod totals;
mod value;

pub use self::base::{BaseRows, Grouping, base_rows};
pub use self::base_file::base_mistakes;
pub use self::evaluate::{EvaluationContext, Row};
pub use self::mistakes::LikelyMistake;
pub use self::table::{Cell, Paging, Table};
pub use self::table_query::TableQuery;
pub use self::task::TaskRow;
