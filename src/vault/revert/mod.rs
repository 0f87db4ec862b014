//! Works out the change set that takes earlier changes back and keeps all others.

mod draft;
mod plan;
mod reversal;

pub use self::plan::{Conflict, RevertPlan, plan};
pub use self::reversal::{ConflictCause, EditReversal, Reversal, Reverted};
