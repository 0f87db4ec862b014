//! Learns from sessions without a model: cheap detectors propose, and the session's model or the owner decides.
//!
//! `reading.rs` reads the clients' transcripts into the digest of one repository (`scope.rs`). It keeps two things.
//!
//! - Instructions. `sentences.rs` splits what a person typed, and `cues.rs` tells which sentences sound like rules.
//!   `notice.rs` points one out at once, and `repetition.rs` finds those that recur. `known.rs` tells which are kept already.
//! - Failed commands. `failure.rs` recognizes an error when it recurs, `cures.rs` finds the command that worked next, with
//!   `command_line.rs` and `comparison.rs`, and `history.rs` recalls that.
//!
//! `suggestions.rs` offers both to the owner, a rule with the pattern that `stops.rs` finds in it. Read `reading.rs` first.

mod command_line;
mod comparison;
mod cues;
mod cures;
mod failure;
mod history;
mod known;
mod notice;
mod reading;
mod repetition;
mod scope;
mod sentences;
mod stops;
mod suggestions;

pub use self::history::{PastCure, RecurringFailure, cures_for, cures_for_briefing};
pub use self::notice::{RuleNotice, notice_rule};
pub use self::reading::{ClientSurvey, catch_up, forget, read_all, remove_expired, survey};
pub use self::scope::Scope;
pub use self::suggestions::{Evidence, Proposal, Suggestion, dismiss, suggestions, take_reminder};
