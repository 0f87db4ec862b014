//! Runs a registered hook as its client would, to see whether it answers.

use std::time::Duration;

use serde_json::json;

use super::hook_command::command_words;
use crate::deadline::Deadline;
use crate::deadline::supervisor::{self, Input};
use crate::error::{Error, Result};
use crate::hooks::trial::{TRIAL_EVENT, TrialAnswer};

/// A client waits this long for a hook.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Runs the hook's command `line` with a trial event that changes nothing. Succeeds only if our hook answers and can
/// open its vault; the error says what went wrong.
pub fn try_hook(line: &str) -> Result<()> {
    // Windows has no one shell that all clients use, and our lines need none.
    let words = if cfg!(windows) {
        command_words(&json!({ "command": line })).unwrap_or_default()
    } else {
        ["/bin/sh", "-c", line].map(str::to_owned).into()
    };
    let mut command = supervisor::command(words.first().map_or(line, String::as_str));
    command.args(words.iter().skip(1));
    let output = supervisor::run(command, Input::Bytes(TRIAL_EVENT.into()), &Deadline::after(TIMEOUT), drop)?;
    match serde_json::from_slice(&output.stdout) {
        Ok(TrialAnswer::Works) => Ok(()),
        Ok(TrialAnswer::Fails(cause)) => Err(Error::failed(cause, "")),
        Err(_) => Err(Error::failed("It gives no answer, as an older version does.", "")),
    }
}
