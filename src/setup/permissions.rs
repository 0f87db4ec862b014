//! Lets a client call our tools without asking. A model that must ask before it keeps a lesson seldom keeps one, and a
//! scripted run cannot ask at all.

use std::path::Path;

use serde_json::{Value, json};

use super::hook_entries::wrong_type_error;
use crate::error::{IoContext, Result};
use crate::platform::files;
use crate::tools::{ToolArguments, capture_lesson, session_briefing};

/// The tools that keep and give the memory. Neither can remove or overwrite text.
pub const MEMORY_TOOLS: [&str; 2] = [capture_lesson::Arguments::TOOL, session_briefing::Arguments::TOOL];
/// The keys of Codex's approval modes: for one tool, and for all of a server's.
const TOOL_MODE: &str = "approval_mode";
const SERVER_MODE: &str = "default_tools_approval_mode";

/// Which of our tools may run without a prompt.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Allowed {
    /// The two that keep a lesson and give a briefing
    Memory,
    /// Every tool, also those that change or delete notes
    All,
    /// No tool
    None,
}

/// The permission to set for a client: the `chosen` one, or without a choice [`Allowed::None`] if the user chose that
/// last time. `None` means the default. The file `marker` records that earlier choice, since settings that allow no
/// tool could also come from a release that set no permissions.
pub fn chosen_or_remembered(chosen: Option<Allowed>, marker: &Path) -> Option<Allowed> {
    if chosen.is_none() && marker.exists() { Some(Allowed::None) } else { chosen }
}

/// Records in the file `marker` whether the user has chosen to allow no tool.
pub fn remember_choice(allows_none: bool, marker: &Path) -> Result<()> {
    if allows_none == marker.exists() {
        return Ok(());
    }
    let result = if allows_none { files::write_private_file(marker, b"") } else { files::remove(marker) };
    result.cannot("record the choice of --allow")
}

/// Edits the list `permissions.allow` in Claude Code's `settings` so that it allows the `wanted` tools of the server
/// named `server`. If `wanted` is `None`, the memory tools are added, unless the whole server is allowed already.
pub(super) fn edit_allow_list(settings: &mut Value, server: &str, wanted: Option<Allowed>) -> Result<()> {
    let whole_server = [format!("mcp__{server}")];
    let memory_tools = MEMORY_TOOLS.map(|tool| format!("mcp__{server}__{tool}"));
    let permissions = &settings["permissions"];
    let is_well_formed = (permissions.is_object() || permissions.is_null())
        && (permissions["allow"].is_array() || permissions["allow"].is_null());
    if !is_well_formed {
        return Err(wrong_type_error("permissions"));
    }
    let before = permissions["allow"].as_array().cloned().unwrap_or_default();
    let needed: &[String] = match wanted {
        None if before.contains(&json!(whole_server[0])) => return Ok(()),
        None | Some(Allowed::Memory) => &memory_tools,
        Some(Allowed::All) => &whole_server,
        Some(Allowed::None) => &[],
    };
    let mut rules = before.clone();
    let is_surplus = |rule: &Value| {
        whole_server.iter().chain(&memory_tools).any(|ours| rule == ours && !needed.contains(ours))
    };
    rules.retain(|rule| !is_surplus(rule));
    rules.extend(needed.iter().map(|rule| json!(rule)).filter(|rule| !before.contains(rule)));
    if rules == before {
        return Ok(());
    }
    if rules.is_empty() {
        remove_with_emptied_parents(settings, &["permissions", "allow"]);
    } else {
        settings["permissions"]["allow"] = rules.into();
    }
    Ok(())
}

/// Edits the approval modes in our server's `entry` in Codex's settings so that the `wanted` tools run without a
/// prompt. If `wanted` is `None`, each memory tool that has no mode yet is approved, unless the whole server is
/// approved already.
pub(super) fn edit_approval_modes(entry: &mut Value, wanted: Option<Allowed>) -> Result<()> {
    let is_table = |value: &Value| value.is_object() || value.is_null();
    if !is_table(&entry["tools"]) || !MEMORY_TOOLS.iter().all(|tool| is_table(&entry["tools"][tool])) {
        return Err(wrong_type_error("tools"));
    }
    match wanted {
        None if entry[SERVER_MODE] == "approve" => return Ok(()),
        Some(Allowed::All) => entry[SERVER_MODE] = "approve".into(),
        Some(_) if entry[SERVER_MODE] == "approve" => remove_with_emptied_parents(entry, &[SERVER_MODE]),
        _ => {}
    }
    for tool in MEMORY_TOOLS {
        let mode = &entry["tools"][tool][TOOL_MODE];
        if wanted == Some(Allowed::Memory) || (wanted.is_none() && mode.is_null()) {
            entry["tools"][tool][TOOL_MODE] = "approve".into();
        } else if wanted.is_some() && mode == "approve" {
            // The choice is all tools or none, so an approval for a single tool is redundant or unwanted.
            remove_with_emptied_parents(entry, &["tools", tool, TOOL_MODE]);
        }
    }
    Ok(())
}

/// The text of the policy file that lets Gemini CLI run the `allowed` tools of `server` without a prompt. `None` if no
/// tool is allowed, which needs no file.
pub(super) fn policy_text(server: &str, allowed: Allowed) -> Option<String> {
    let tools = match allowed {
        Allowed::Memory => json!(MEMORY_TOOLS),
        Allowed::All => json!("*"),
        Allowed::None => return None,
    };
    Some(format!(
        "# Written by `hive-vault setup`, whose --allow changes it.\n\
         [[rule]]\nmcpName = {}\ntoolName = {tools}\ndecision = \"allow\"\npriority = 100\n",
        json!(server)
    ))
}

/// Removes the value at `path` from `settings`, and each object on the way that this leaves empty.
fn remove_with_emptied_parents(settings: &mut Value, path: &[&str]) {
    let (Some(object), Some((key, rest))) = (settings.as_object_mut(), path.split_first()) else { return };
    if let Some(child) = object.get_mut(*key) {
        remove_with_emptied_parents(child, rest);
        if rest.is_empty() || *child == json!({}) {
            object.shift_remove(*key);
        }
    }
}
