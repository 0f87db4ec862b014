//! Adds, finds and removes our entries among a client's hooks. An entry of an event is either a hook or a group of
//! hooks, depending on the client.

use std::path::Path;

use serde_json::{Value, json};

use super::hook_command::{self, OwnCommand};
use super::server_entry::Launch;
use crate::clients::{HookLayout, HookSettings, ListedHook, Subscription};
use crate::error::{Error, Result};

/// The timeout that the client is given for our hook. The hook exits on its own well before it.
const TIMEOUT_SECONDS: u64 = 5;

/// Makes `settings` run `hive-vault hook` on each of the client's events. A session-start hook that runs `hive-vault
/// brief` is removed, since it would give the briefing a second time.
pub(super) fn add(settings: &mut Value, hooks: &HookSettings, launch: &Launch) -> Result<()> {
    if hooks.layout.is_versioned() && settings["version"].is_null() {
        settings["version"] = 1.into();
    }
    if !settings["hooks"].is_object() && !settings["hooks"].is_null() {
        return Err(wrong_type_error("hooks"));
    }
    for subscription in hooks.subscriptions {
        let entries = &mut settings["hooks"][subscription.event];
        if entries.is_null() {
            *entries = json!([]);
        }
        let entries = entries.as_array_mut().ok_or_else(|| wrong_type_error(subscription.event))?;
        if subscription.is_session_start() {
            remove_hooks_where(entries, |hook| OwnCommand::parse(hook, "brief", launch).is_some());
        }
        add_powershell_to_matchers(entries, subscription, launch);
        let has_our_hook = update_our_hooks(entries, hooks, launch);
        if !has_our_hook {
            entries.push(new_entry(hooks, subscription, launch));
        }
    }
    Ok(())
}

/// Upgrades the matcher that version 0.2.0 wrote, which is that of `subscription` without `|PowerShell`. A group among
/// `entries` is changed only if it has exactly that matcher and all its hooks are ours.
fn add_powershell_to_matchers(entries: &mut [Value], subscription: &Subscription, launch: &Launch) {
    let Some(earlier_matcher) = subscription.matcher.and_then(|matcher| matcher.strip_suffix("|PowerShell"))
    else {
        return;
    };
    for entry in entries.iter_mut().filter(|entry| entry["matcher"] == earlier_matcher) {
        if entry["hooks"]
            .as_array()
            .is_some_and(|group| group.iter().all(|hook| OwnCommand::parse(hook, "hook", launch).is_some()))
        {
            entry["matcher"] = subscription.matcher.into();
        }
    }
}

/// Rewrites the command of each of our hooks among an event's `entries` to run `launch`, and returns whether there is
/// such a hook. A hook keeps its matcher, its timeout and the variables that `launch` does not set.
fn update_our_hooks(entries: &mut [Value], hooks: &HookSettings, launch: &Launch) -> bool {
    let mut has_our_hook = false;
    for hook in flatten_groups(entries) {
        if let Some(OwnCommand { mut variables, .. }) = OwnCommand::parse(hook, "hook", launch) {
            variables.extend(launch.variables.clone());
            hook_command::set_command(hook, hooks, &Launch { variables, ..launch.clone() });
            has_our_hook = true;
        }
    }
    has_our_hook
}

/// Removes our hooks from `settings`, with the groups, lists and `hooks` object that this leaves empty. A list that was
/// already empty stays. So does the `hooks` object in the versioned layout, which requires that key.
pub(super) fn remove(settings: &mut Value, hooks: &HookSettings, launch: &Launch) {
    let Some(events) = settings.get_mut("hooks").and_then(Value::as_object_mut) else { return };
    if events.is_empty() {
        return;
    }
    events.retain(|_, entries| match entries.as_array_mut() {
        Some(entries) if !entries.is_empty() => {
            remove_hooks_where(entries, |hook| OwnCommand::parse(hook, "hook", launch).is_some());
            !entries.is_empty()
        }
        _ => true,
    });
    if events.is_empty()
        && !hooks.layout.is_versioned()
        && let Some(settings) = settings.as_object_mut()
    {
        settings.shift_remove("hooks");
    }
}

/// Our hook on `event` in `settings`, which were read from `file`, and its command. `None` if there is none.
pub(super) fn find_our_hook<'a>(
    settings: &'a Value,
    file: &'a Path,
    event: &'a str,
    launch: &Launch,
) -> Option<(ListedHook<'a>, OwnCommand)> {
    for (entry_index, entry) in settings["hooks"][event].as_array()?.iter().enumerate() {
        let group = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
        for (index, hook) in group.iter().enumerate() {
            if let Some(command) = OwnCommand::parse(hook, "hook", launch) {
                let listed = ListedHook {
                    file,
                    event,
                    position: (entry_index, index),
                    matcher: &entry["matcher"],
                    hook,
                };
                return Some((listed, command));
            }
        }
    }
    None
}

/// The number of session-start hooks that run `hive-vault brief`, alone or within a longer command.
pub(super) fn count_brief_hooks(settings: &Value, hooks: &HookSettings, launch: &Launch) -> usize {
    let mut count = 0;
    for start in hooks.subscriptions.iter().filter(|subscription| subscription.is_session_start()) {
        for hook in hooks_for_event(settings, start.event) {
            if OwnCommand::parse(&hook, "brief", launch).is_some() || hook_command::mentions_brief(&hook) {
                count += 1;
            }
        }
    }
    count
}

/// Copies of all hooks on `event`, including those inside groups.
fn hooks_for_event(settings: &Value, event: &str) -> Vec<Value> {
    let mut entries = settings["hooks"][event].as_array().cloned().unwrap_or_default();
    flatten_groups(&mut entries).into_iter().map(|hook| hook.clone()).collect()
}

/// A new entry that runs our hook on the event of `subscription`: a group of one hook, or a bare hook if the client has
/// no groups.
fn new_entry(hooks: &HookSettings, subscription: &Subscription, launch: &Launch) -> Value {
    let mut hook = json!({});
    let HookLayout::Groups { name, timeout_units_per_second } = hooks.layout else {
        if hooks.layout == (HookLayout::VersionedList { is_typed: true }) {
            hook["type"] = "command".into();
        }
        if let Some(matcher) = subscription.matcher {
            hook["matcher"] = matcher.into();
        }
        hook_command::set_command(&mut hook, hooks, launch);
        return hook;
    };
    if let Some(name) = name {
        hook["name"] = name.into();
    }
    hook["type"] = "command".into();
    hook_command::set_command(&mut hook, hooks, launch);
    hook["timeout"] = (TIMEOUT_SECONDS * timeout_units_per_second).into();
    match subscription.matcher {
        Some(matcher) => json!({ "matcher": matcher, "hooks": [hook] }),
        None => json!({ "hooks": [hook] }),
    }
}

/// Every hook in an event's `entries`. An entry with a `hooks` array is a group, and any other entry is itself a hook.
fn flatten_groups(entries: &mut [Value]) -> Vec<&mut Value> {
    let mut hooks = Vec::new();
    for entry in entries {
        if entry["hooks"].is_array() {
            hooks.extend(entry["hooks"].as_array_mut().into_iter().flatten());
        } else {
            hooks.push(entry);
        }
    }
    hooks
}

/// Removes the hooks that match `should_remove` from an event's `entries`, and each group that this leaves empty.
fn remove_hooks_where(entries: &mut Vec<Value>, should_remove: impl Fn(&Value) -> bool) {
    entries.retain_mut(|entry| match entry.get_mut("hooks").and_then(Value::as_array_mut) {
        Some(group) if group.iter().any(&should_remove) => {
            group.retain(|hook| !should_remove(hook));
            !group.is_empty()
        }
        _ => !should_remove(entry),
    });
}

/// The error for a settings file whose value under `key` has a JSON type that the client does not accept.
pub(super) fn wrong_type_error(key: &str) -> Error {
    Error::refused(
        format!("Its `{key}` has a form that the client does not take."),
        "Mend it, then run setup again.",
    )
}
