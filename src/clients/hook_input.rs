//! Reads a hook's stdin. The clients' event names do not clash, so no flag has to say which client is calling.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::event::{CommandStatus, EventKind, EventOrigin, HookAnswer, ToolCall, non_blank};
use super::{claude, codex, copilot, cursor, gemini};
use crate::shell::Dialect;
use crate::text::json::without_lone_surrogates;

/// An event that a client has sent to a hook.
pub struct HookEvent {
    /// What has happened.
    pub kind: EventKind,
    /// Where it has happened.
    pub origin: EventOrigin,
    /// The form in which the client takes the hook's answer.
    pub output_format: OutputFormat,
}

/// The form of a hook's answer.
pub enum OutputFormat {
    /// Claude Code's, which repeats the event's name.
    Claude { event_name: String },
    /// Gemini CLI's, which differs from that only in a denial.
    Gemini { event_name: String },
    /// Copilot CLI's, which differs from Claude Code's only in where context goes.
    Copilot { event_name: String },
    /// Cursor's.
    Cursor,
}

/// The fields that every event has.
#[derive(Deserialize)]
struct Envelope {
    hook_event_name: String,
    session_id: Option<String>,
    agent_id: Option<String>,
    cwd: Option<String>,
    transcript_path: Option<PathBuf>,
    tool_use_id: Option<String>,
    /// Cursor's name for the session's id.
    conversation_id: Option<String>,
    /// Cursor sends these with events that have no `cwd`.
    workspace_roots: Option<Vec<String>>,
}

/// The event in `input`, or `None` if hooks do not act on it. The error's message can quote the input.
pub fn parse_hook_input(input: &[u8]) -> serde_json::Result<Option<HookEvent>> {
    let text = encoding_rs::UTF_8.decode(input).0;
    let mut sent: Value =
        serde_json::from_str(&text).or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)))?;
    let is_from_copilot = copilot::recognize_and_complete(&mut sent);
    let envelope = Envelope::deserialize(&sent)?;
    let first_root = envelope.workspace_roots.and_then(|roots| roots.into_iter().next());
    let mut origin = EventOrigin {
        session: non_blank(envelope.conversation_id).or(non_blank(envelope.session_id)),
        agent: non_blank(envelope.agent_id),
        folder: non_blank(envelope.cwd).or(non_blank(first_root)),
        call_id: non_blank(envelope.tool_use_id),
        transcript: None,
        is_scripted: false,
        shows_notices: false,
        has_auto_memory: false,
        fingerprint: xxh3_64(input),
    };
    if let Some(kind) = cursor::HookInput::deserialize(&sent)?.into_kind() {
        return Ok(Some(HookEvent { kind, origin, output_format: OutputFormat::Cursor }));
    }
    let event_name = envelope.hook_event_name;
    let (mut kind, output_format) = match claude::HookInput::deserialize(&sent)? {
        claude::HookInput::Other => {
            (gemini::HookInput::deserialize(&sent)?.into_kind(), OutputFormat::Gemini { event_name })
        }
        input if is_from_copilot => (input.into_kind(), OutputFormat::Copilot { event_name }),
        input => (input.into_kind(), OutputFormat::Claude { event_name }),
    };
    origin.shows_notices = !matches!(output_format, OutputFormat::Copilot { .. });
    if !is_from_copilot {
        origin.transcript.clone_from(&envelope.transcript_path);
    }
    let is_from_codex = envelope.transcript_path.as_deref().is_some_and(codex::is_own_transcript);
    let is_from_gemini = sent.get("timestamp").is_some();
    origin.has_auto_memory =
        matches!(output_format, OutputFormat::Claude { .. }) && !is_from_codex && !is_from_gemini;
    if matches!(kind, Some(EventKind::SessionStart(_) | EventKind::Prompt(_) | EventKind::Stop(_))) {
        origin.is_scripted = claude::is_scripted_run()
            || envelope.transcript_path.as_deref().is_some_and(codex::is_scripted_run);
    }
    // Codex calls its tool `Bash` whichever shell it runs.
    if is_from_codex
        && let Some(
            EventKind::BeforeTool { call: ToolCall::Command(command), .. }
            | EventKind::AfterTool(ToolCall::Command(command), _),
        ) = &mut kind
    {
        command.dialect = Dialect::NATIVE;
    }
    // Only Codex sends a command's output without a status.
    if let Some(EventKind::AfterTool(ToolCall::Command(command), Some(result))) = &mut kind
        && result.status == CommandStatus::Unknown
        && let Some(transcript) = &envelope.transcript_path
        && let Some(call_id) = &origin.call_id
    {
        codex::complete_from_transcript(command, result, transcript, call_id);
    }
    Ok(kind.map(|kind| HookEvent { kind, origin, output_format }))
}

impl OutputFormat {
    /// The JSON that gives `answer` to the client, or `None` if there is nothing to print.
    pub fn render(&self, answer: &HookAnswer) -> Option<Value> {
        match answer {
            HookAnswer::Denial(reason) => Some(self.denial(reason)),
            HookAnswer::Remarks { context, notice } => {
                let mut output = context.as_ref().map(|text| self.context(text));
                if let Some(notice) = notice {
                    output.get_or_insert_default()["systemMessage"] = notice.as_str().into();
                }
                output
            }
        }
    }

    fn denial(&self, reason: &str) -> Value {
        match self {
            Self::Claude { .. } | Self::Copilot { .. } => claude::denial_output(reason),
            Self::Gemini { .. } => gemini::denial_output(reason),
            Self::Cursor => cursor::denial_output(reason),
        }
    }

    fn context(&self, text: &str) -> Value {
        match self {
            Self::Claude { event_name } | Self::Gemini { event_name } => {
                claude::context_output(event_name, text)
            }
            Self::Copilot { event_name } => copilot::context_output(event_name, text),
            Self::Cursor => cursor::context_output(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        let input = br#"{"hook_event_name": "Stop", "last_assistant_message": "a\ud83d \\ud83d"}"#;
        let event = parse_hook_input(input).unwrap().unwrap();
        assert!(matches!(event.kind, EventKind::Stop(Some(text)) if text == "a\u{fffd} \\ud83d"));
    }

    #[test]
    fn an_unknown_event_is_no_error() {
        assert!(parse_hook_input(br#"{"hook_event_name": "Notification", "prompt": 5}"#).unwrap().is_none());
    }
}
