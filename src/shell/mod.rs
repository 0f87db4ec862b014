//! Understands the command lines that an assistant runs, without running them.
//!
//! `parse.rs` splits a line into [`Step`]s, with a grammar of bash or with `powershell.rs`, and
//! `wrappers.rs` adds the commands that `sudo`, `sh -c` or, with `start_process.rs`, `Start-Process` would start.
//! `options.rs` tells a program's flags from its operands, and `pattern.rs` matches a step against a
//! rule's [`CommandPattern`]. `purpose.rs` tells what a step is for, and `safeguards.rs` whether it forces its way. Read `parse.rs` first.

mod dialect;
mod options;
mod parse;
mod pattern;
mod powershell;
mod purpose;
mod safeguards;
mod start_process;
mod step;
mod wrappers;

pub use self::dialect::Dialect;
pub use self::parse::{parse_leading_steps, parse_steps};
pub use self::pattern::CommandPattern;
pub use self::powershell::quote_for_powershell;
pub use self::purpose::Purpose;
pub use self::step::Step;
