//! Codex. Its hook events have Claude Code's format, in `claude.rs`. What they lack is in the session's transcript.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;

use super::event::{CommandResult, CommandStatus, ShellCommand};
use super::profile::{HookLayout, HookSettings, Profile, Subscription};
use crate::config;
use crate::platform::files;

/// The most that one hook reads of a transcript.
const TRANSCRIPT_READ_BYTES: u64 = 512 << 10;

const SUBSCRIPTIONS: &[Subscription] = &[
    Subscription::to("SessionStart"),
    Subscription::to("SubagentStart"),
    Subscription::to("UserPromptSubmit"),
    Subscription::for_tools("PreToolUse", "Bash|apply_patch"),
    Subscription::for_tools("PostToolUse", "Bash|apply_patch"),
    Subscription::to("Stop"),
];

pub fn profile() -> Profile {
    let folder = config::folder_from_variable("CODEX_HOME").unwrap_or(config::home().join(".codex"));
    Profile {
        title: "Codex",
        program: Some("codex"),
        servers_file: folder.join("config.toml"),
        servers_key: "mcp_servers",
        hooks: Some(HookSettings {
            file: folder.join("hooks.json"),
            layout: HookLayout::Groups { name: None, timeout_units_per_second: 1 },
            takes_arguments: false,
            subscriptions: SUBSCRIPTIONS,
            off_switch: Some(("features.hooks", false)),
            plugins_key: None,
            next_step: Some("Codex runs them once you have trusted them with /hooks."),
        }),
        folder,
    }
}

/// A line of a transcript.
#[derive(Deserialize)]
struct TranscriptLine<Payload> {
    payload: Payload,
}

#[derive(Deserialize)]
struct SessionMeta {
    source: String,
}

#[derive(Deserialize)]
struct CompletedItem {
    item: CommandExecution,
}

#[derive(Deserialize)]
struct CommandExecution {
    id: String,
    /// A `file:` URL.
    cwd: String,
    exit_code: i64,
}

/// Whether `transcript` is that of a `codex exec`, which no person watches.
pub fn is_scripted_run(transcript: &Path) -> bool {
    let Ok((file, _)) = files::open_regular(transcript) else { return false };
    let first_line = BufReader::new(file.take(TRANSCRIPT_READ_BYTES)).lines().next().and_then(Result::ok);
    let opening = serde_json::from_str::<TranscriptLine<SessionMeta>>(&first_line.unwrap_or_default());
    opening.is_ok_and(|line| line.payload.source == "exec")
}

/// Sets the folder of `command` and the status of its `result` from the `transcript`, since the hook's event has neither.
/// Nothing changes if the transcript does not have the call with `call_id`.
pub fn complete_from_transcript(
    command: &mut ShellCommand,
    result: &mut CommandResult,
    transcript: &Path,
    call_id: &str,
) {
    let Some(execution) = find_execution(transcript, call_id) else { return };
    result.status = CommandStatus::of_exit_code(execution.exit_code);
    if let Ok(url) = url::Url::parse(&execution.cwd)
        && let Ok(folder) = url.to_file_path()
    {
        command.folder = folder.to_str().map(str::to_owned);
    }
}

/// The record of the command with `call_id`, if it is near the end of `transcript`.
fn find_execution(transcript: &Path, call_id: &str) -> Option<CommandExecution> {
    let (mut file, metadata) = files::open_regular(transcript).ok()?;
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(TRANSCRIPT_READ_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(TRANSCRIPT_READ_BYTES).read_to_end(&mut tail).ok()?;
    for line in String::from_utf8_lossy(&tail).lines().rev().filter(|line| line.contains(call_id)) {
        if let Ok(parsed) = serde_json::from_str::<TranscriptLine<CompletedItem>>(line)
            && parsed.payload.item.id == call_id
        {
            return Some(parsed.payload.item);
        }
    }
    None
}
