//! Questions about many notes, in the expression language of Obsidian's Bases. An expression is parsed to a value, and
//! then evaluated over the catalog.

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
