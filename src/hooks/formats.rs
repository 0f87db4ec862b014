//! The events and answers of Claude Code, Codex, Gemini CLI and Cursor. Their names and fields do not clash, so no
//! flag has to say which client is calling.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::event::{Event, Occasion, Start};
use super::tool_use;
use crate::memory::recall::Cue;
use crate::text::json;

/// The event in `input`, unless it is none that hooks act on.
pub fn parse(input: &[u8]) -> Option<Event> {
    let text = encoding_rs::UTF_8.decode(input).0;
    let sent: Value = serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&json::without_lone_surrogates(&text)))
        .ok()?;
    let name = sent["hook_event_name"].as_str()?;
    let occasion = match name {
        "SessionStart" | "sessionStart" => Occasion::Start(start(&sent)),
        "UserPromptSubmit" | "BeforeAgent" => Occasion::Cue(Cue::Prompt(prompt(&sent)?)),
        "PreToolUse" => Occasion::Cue(tool_use::files(&sent)?),
        "PostToolUse" | "AfterTool" | "postToolUse" => {
            Occasion::Cue(tool_use::failure(&sent).or_else(|| tool_use::files(&sent))?)
        }
        "PostToolUseFailure" => Occasion::Cue(tool_use::reported_failure(&sent)?),
        "Stop" | "AfterAgent" | "afterAgentResponse" => {
            Occasion::Stop(first_text(&sent, &["/last_assistant_message", "/prompt_response", "/text"])?)
        }
        _ => return None,
    };
    Some(Event {
        name: name.to_owned(),
        occasion,
        session: first_text(&sent, &["/conversation_id", "/session_id"]),
        agent: first_text(&sent, &["/agent_id"]),
        folder: first_text(&sent, &["/cwd", "/workspace_roots/0"]),
        fingerprint: xxh3_64(input),
    })
}

/// What to print so that `text` reaches the model.
pub fn output_for(event: &Event, text: &str) -> Value {
    let is_cursors = event.name.starts_with(char::is_lowercase);
    if is_cursors {
        json!({ "additional_context": text })
    } else {
        json!({ "hookSpecificOutput": { "hookEventName": event.name, "additionalContext": text } })
    }
}

/// Run with `-p`, Gemini CLI puts what hooks gave at the start in front of the user's words.
fn prompt(sent: &Value) -> Option<String> {
    let text = first_text(sent, &["/prompt"])?;
    let after_context =
        text.strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"));
    Some(after_context.map_or(text.as_str(), |(_, typed)| typed.trim_start()).to_owned())
}

fn start(sent: &Value) -> Start {
    match sent["source"].as_str() {
        Some("resume" | "fork") => Start::Resumed,
        Some("clear") => Start::Cleared,
        Some("compact") => Start::Compacted,
        _ => Start::New,
    }
}

/// The first text that is not empty at one of these JSON `pointers`.
fn first_text(sent: &Value, pointers: &[&str]) -> Option<String> {
    let mut texts = pointers.iter().filter_map(|pointer| sent.pointer(pointer)?.as_str());
    texts.find(|text| !text.trim().is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        let event = parse(br#"{"hook_event_name": "Stop", "text": "a\ud83d \\ud83d"}"#).unwrap();
        assert!(matches!(event.occasion, Occasion::Stop(text) if text == "a\u{fffd} \\ud83d"));
    }

    #[test]
    fn a_briefing_that_comes_back_is_no_part_of_the_prompt() {
        let sent = json!({ "prompt": "<hook_context># Briefing\nRules</hook_context>\n\nWhy seven?" });
        assert_eq!(prompt(&sent).unwrap(), "Why seven?");
    }
}
