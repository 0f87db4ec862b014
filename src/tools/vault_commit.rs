//! `vault_commit`: commits everything in the vault.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::ToolArguments;
use crate::error::Result;
use crate::notes::commit::commit;
use crate::reply::Outcome;
use crate::workspace::Call;

/// The arguments of `vault_commit`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Arguments {
    /// Default "vault: batch update".
    pub message: Option<String>,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_commit";

    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let message = self.message.as_deref().unwrap_or_default().trim();
        let message = if message.is_empty() { "vault: batch update" } else { message };
        commit(call, message).map(Outcome::Committed)
    }
}
