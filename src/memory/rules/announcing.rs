//! Finds the rules that the user has not been told of. An assistant records rules without asking, so each is announced once.

use super::reading::rules_at;
use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::Memory;
use crate::workspace::{Call, hook_state};

/// The rules of the caller's workplace that are new or have been reworded. They count as announced from now
/// on.
pub fn take_unannounced(call: &Call) -> Result<Vec<Memory>> {
    let mut unannounced = Vec::new();
    for memory in rules_at(call, &Workplace::of_caller(call))? {
        let Some(rule) = memory.rule() else { continue };
        let version = format!("{} {} {rule}", memory.id(), memory.content_hash);
        if hook_state::mark_announced(call, &version)? {
            unannounced.push(memory);
        }
    }
    Ok(unannounced)
}
