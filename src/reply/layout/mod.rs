//! The parts that replies are built from. A renderer fits its content into a budget with `page.rs`, `table.rs` or
//! `excerpts.rs`, adds caveats or hints for its `Audience`, and returns a `Reply`. Read `rendered.rs` first.

pub mod audience;
pub mod caveats;
pub mod excerpts;
pub mod hints;
pub mod labels;
pub mod page;
pub mod rendered;
pub mod table;
