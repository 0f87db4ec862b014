//! The parts that replies are built from: pages, tables, excerpts, caveats and hints.

pub mod audience;
pub mod caveats;
pub mod excerpts;
pub mod hints;
pub mod page;
pub mod rendered;
pub mod table;
