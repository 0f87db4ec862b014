//! Codex. Its hook events have Claude Code's format, in `claude.rs`. What they lack is in the session's transcript.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{CommandResult, CommandStatus, ShellCommand};
use super::profile::{HookLayout, HookSettings, ListedHook, Permissions, Profile, Subscription};
use crate::config;
use crate::platform::files;

/// The timeout of a hook that sets none.
const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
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
            blocks_on_failure: false,
            subscriptions: SUBSCRIPTIONS,
            off_switch: Some(("features.hooks", false)),
            plugins_key: None,
            trust_check: Some(is_trusted),
        }),
        permissions: Permissions::ServerEntry,
        folder,
    }
}

/// Whether Codex's `config` has trusted `listed` as it is now, and has not turned it off.
fn is_trusted(config: &Value, listed: &ListedHook) -> bool {
    let mut event_name = String::new();
    for letter in listed.event.chars() {
        if letter.is_uppercase() && !event_name.is_empty() {
            event_name.push('_');
        }
        event_name.push(letter.to_ascii_lowercase());
    }
    let (group, index) = listed.position;
    let hash = trust_hash(&event_name, listed);
    // Codex resolves links in the file's path only if `CODEX_HOME` gives it.
    [listed.file.to_owned(), files::canonical_or_given(listed.file)].iter().any(|file| {
        let state = &config["hooks"]["state"][format!("{}:{event_name}:{group}:{index}", file.display())];
        state["trusted_hash"] == hash && state["enabled"] != false
    })
}

/// The hash by which Codex knows that a hook is unchanged: SHA-256 of its settings with their defaults, as sorted JSON.
fn trust_hash(event_name: &str, listed: &ListedHook) -> String {
    let mut hook = json!({ "async": false, "timeout": DEFAULT_TIMEOUT_SECONDS });
    for (name, value) in listed.hook.as_object().into_iter().flatten() {
        hook[name] = value.clone();
    }
    let mut identity = json!({ "event_name": event_name, "hooks": [hook] });
    if !listed.matcher.is_null() && !["stop", "user_prompt_submit"].contains(&event_name) {
        identity["matcher"] = listed.matcher.clone();
    }
    identity.sort_all_objects();
    let digest = ring::digest::digest(&ring::digest::SHA256, identity.to_string().as_bytes());
    let digits: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{digits}")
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

/// Whether `transcript` is named as Codex names its own.
pub fn is_own_transcript(transcript: &Path) -> bool {
    transcript.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"rollout-"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_trusted_only_as_codex_has_hashed_it() {
        let hash = "sha256:5b3d2cc68f84b4b418c07deac8e6b81565a414d0ba78443b8838749ac0432a7a";
        let config =
            json!({ "hooks": { "state": { "/c/hooks.json:pre_tool_use:1:0": { "trusted_hash": hash } } } });
        let is_trusted_with = |timeout: u32, position| {
            let hook =
                json!({ "type": "command", "command": "/usr/local/bin/hive-vault hook", "timeout": timeout });
            let matcher = json!("Bash|apply_patch");
            let file = Path::new("/c/hooks.json");
            is_trusted(
                &config,
                &ListedHook { file, event: "PreToolUse", position, matcher: &matcher, hook: &hook },
            )
        };
        assert_eq!(
            [is_trusted_with(5, (1, 0)), is_trusted_with(6, (1, 0)), is_trusted_with(5, (0, 0))],
            [true, false, false]
        );
    }
}
