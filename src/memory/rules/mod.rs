//! Rules are the lessons that apply to every session, and may stop a command or an edit.
//!
//! `reading.rs` reads a project's rules, and `fitting.rs` fits them into a briefing.
//! `guard.rs` finds those that an action would break, with the patterns of
//! `patterns.rs` and the branch that `branches.rs` works out for each step of a command line. Read `guard.rs` first.

mod branches;
mod fitting;
mod guard;
mod patterns;
mod reading;

pub use self::fitting::FittedRules;
pub use self::guard::{Action, Violation, find_violations};
pub use self::patterns::{check_pattern, new_rule};
pub use self::reading::rules_of;
