//! `vault_commit`: commits everything in the vault.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::Result;
use crate::notes::commit::commit;
use crate::reply::Outcome;
use crate::workspace::Call;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Default "vault: batch update".
    message: Option<String>,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let message = self.message.as_deref().unwrap_or_default().trim();
        commit(call, if message.is_empty() { "vault: batch update" } else { message }).map(Outcome::Committed)
    }
}
