//! Our entries among a client's hooks. Cursor lists an event's hooks directly, and the others in groups.

use serde_json::{Value, json};

use super::clients::{Client, HookEvent};
use super::server_entry::Launch;
use crate::error::{Error, Result};

/// A hook ends by itself well before this.
const TIMEOUT_SECONDS: u64 = 5;

/// Makes `settings` run `hook` on each of the client's events. One that is there keeps its matcher and its timeout.
pub(super) fn add(settings: &mut Value, client: Client, launch: &Launch) -> Result<()> {
    if client == Client::Cursor && settings["version"].is_null() {
        settings["version"] = 1.into();
    }
    if !settings["hooks"].is_object() && !settings["hooks"].is_null() {
        return Err(misshapen("hooks"));
    }
    for event in client.events() {
        let listed = &mut settings["hooks"][event.name];
        if listed.is_null() {
            *listed = json!([]);
        }
        let listed = listed.as_array_mut().ok_or_else(|| misshapen(event.name))?;
        if event.name.eq_ignore_ascii_case("SessionStart") {
            remove_from(listed, |hook| program_running(hook, "brief", launch).is_some());
        }
        let mut is_there = false;
        for hook in hooks_in(listed).filter(|hook| program_running(hook, "hook", launch).is_some()) {
            set_command(hook, client, launch);
            is_there = true;
        }
        if !is_there {
            listed.push(new_entry(client, &event, launch));
        }
    }
    Ok(())
}

/// Takes our hooks out of `settings`, with the groups and lists that this leaves empty.
pub(super) fn remove(settings: &mut Value, client: Client, launch: &Launch) {
    let Some(events) =
        settings.get_mut("hooks").and_then(Value::as_object_mut).filter(|events| !events.is_empty())
    else {
        return;
    };
    events.retain(|_, listed| {
        let Some(listed) = listed.as_array_mut().filter(|listed| !listed.is_empty()) else { return true };
        remove_from(listed, |hook| program_running(hook, "hook", launch).is_some());
        !listed.is_empty()
    });
    // Cursor wants the key even without hooks.
    if events.is_empty()
        && client != Client::Cursor
        && let Some(settings) = settings.as_object_mut()
    {
        settings.shift_remove("hooks");
    }
}

/// The program of our hook on `event`, if there is one.
pub(super) fn program_on(settings: &Value, event: &HookEvent, launch: &Launch) -> Option<String> {
    let mut listed = settings["hooks"][event.name].as_array()?.clone();
    hooks_in(&mut listed).find_map(|hook| program_running(hook, "hook", launch))
}

/// The command of our hooks, as a shell takes it.
pub(super) fn command_line(launch: &Launch) -> String {
    let quoted = |word: String| match std::env::consts::OS {
        _ if word.chars().all(|c| c.is_alphanumeric() || "/._-=:".contains(c)) => word,
        "windows" => format!("\"{word}\""),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    };
    let words = [launch.program.clone()].into_iter().chain(arguments(launch));
    words.map(quoted).collect::<Vec<_>>().join(" ")
}

fn arguments(launch: &Launch) -> Vec<String> {
    let mut words = vec!["hook".to_owned()];
    for (name, value) in &launch.variables {
        words.extend(["--env".to_owned(), format!("{name}={value}")]);
    }
    words
}

fn new_entry(client: Client, event: &HookEvent, launch: &Launch) -> Value {
    let mut hook = match client {
        Client::Cursor => json!({}),
        Client::Gemini => json!({ "name": "hive-vault", "type": "command" }),
        _ => json!({ "type": "command" }),
    };
    set_command(&mut hook, client, launch);
    match client {
        Client::Cursor => return hook,
        Client::Gemini => hook["timeout"] = (1000 * TIMEOUT_SECONDS).into(),
        _ => hook["timeout"] = TIMEOUT_SECONDS.into(),
    }
    match event.matcher {
        Some(matcher) => json!({ "matcher": matcher, "hooks": [hook] }),
        None => json!({ "hooks": [hook] }),
    }
}

fn set_command(hook: &mut Value, client: Client, launch: &Launch) {
    // Only Claude Code can start a program without a shell.
    if client == Client::Claude {
        hook["command"] = launch.program.as_str().into();
        hook["args"] = arguments(launch).into();
    } else {
        hook["command"] = command_line(launch).into();
    }
}

/// The program of `hook`, if all that it does is run our `subcommand`.
fn program_running(hook: &Value, subcommand: &str, launch: &Launch) -> Option<String> {
    let command = hook["command"].as_str()?;
    let words = match hook["args"].as_array() {
        Some(arguments) => vec![command.to_owned(), arguments.first()?.as_str()?.to_owned()],
        None => shlex::split(command)?,
    };
    let is_operator = |word: &String| ["|", "||", "&&", ";", ">", ">>"].contains(&word.as_str());
    match &words[..] {
        [program, first, rest @ ..]
            if launch.is_same_program(program) && first == subcommand && !rest.iter().any(is_operator) =>
        {
            Some(program.clone())
        }
        _ => None,
    }
}

/// The hooks among an event's `listed` hooks or groups.
fn hooks_in(listed: &mut [Value]) -> impl Iterator<Item = &mut Value> {
    listed.iter_mut().flat_map(|entry| match entry["hooks"].is_array() {
        true => entry["hooks"].as_array_mut().map_or(&mut [][..], Vec::as_mut_slice),
        false => std::slice::from_mut(entry),
    })
}

fn remove_from(listed: &mut Vec<Value>, is_leaving: impl Fn(&Value) -> bool) {
    listed.retain_mut(|entry| match entry.get_mut("hooks").and_then(Value::as_array_mut) {
        Some(group) if group.iter().any(&is_leaving) => {
            group.retain(|hook| !is_leaving(hook));
            !group.is_empty()
        }
        _ => !is_leaving(entry),
    });
}

pub(super) fn misshapen(key: &str) -> Error {
    Error::refused(
        format!("Its `{key}` has a form that the client does not take."),
        "Mend it, then run setup again.",
    )
}
