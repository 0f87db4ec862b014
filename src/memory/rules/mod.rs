//! Rules are the lessons that apply to every session, and may stop a command or an edit.
//!
//! `reading.rs` reads a project's rules, and `fitting.rs` fits them into a briefing.
//! `guard.rs` finds those that an action would break, with the patterns of
//! `patterns.rs` and the branch that `branches.rs` works out for each step of a command line. `announcing.rs`
//! and `listing.rs` show the user what rules there are. Read `guard.rs` first.

mod announcing;
mod branches;
mod fitting;
mod guard;
mod listing;
mod patterns;
mod reading;

pub use self::announcing::take_unannounced;
pub use self::fitting::{FittedRules, SessionRules};
pub use self::guard::{Action, Violation, find_violations};
pub use self::listing::{LessonList, ListedLesson, list};
pub use self::patterns::{check_pattern, new_rule};
pub use self::reading::{rules_at, rules_of};
