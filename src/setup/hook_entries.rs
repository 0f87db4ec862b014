//! Our entries among a client's hooks. A client lists an event's hooks either directly or in groups.

use serde_json::{Value, json};

use super::hook_command::{self, OwnCommand};
use super::server_entry::Launch;
use crate::clients::{HookLayout, HookSettings, Subscription};
use crate::error::{Error, Result};

/// A hook ends by itself well before this.
const TIMEOUT_SECONDS: u64 = 5;

/// Makes `settings` run `hook` on each of the client's events. One that is there keeps its matcher, its timeout and
/// the settings that `launch` does not give.
pub(super) fn add(settings: &mut Value, hooks: &HookSettings, launch: &Launch) -> Result<()> {
    if hooks.layout == HookLayout::VersionedList && settings["version"].is_null() {
        settings["version"] = 1.into();
    }
    if !settings["hooks"].is_object() && !settings["hooks"].is_null() {
        return Err(misshapen("hooks"));
    }
    for subscription in hooks.subscriptions {
        let listed = &mut settings["hooks"][subscription.event];
        if listed.is_null() {
            *listed = json!([]);
        }
        let listed = listed.as_array_mut().ok_or_else(|| misshapen(subscription.event))?;
        if subscription.is_session_start() {
            remove_from(listed, |hook| OwnCommand::of(hook, "brief", launch).is_some());
        }
        let mut is_there = false;
        for hook in hooks_in(listed) {
            if let Some(OwnCommand { mut variables, .. }) = OwnCommand::of(hook, "hook", launch) {
                variables.extend(launch.variables.clone());
                hook_command::set(hook, hooks, &Launch { variables, ..launch.clone() });
                is_there = true;
            }
        }
        if !is_there {
            listed.push(new_entry(hooks, subscription, launch));
        }
    }
    Ok(())
}

/// Takes our hooks out of `settings`, with the groups and lists that this leaves empty.
pub(super) fn remove(settings: &mut Value, hooks: &HookSettings, launch: &Launch) {
    let Some(events) =
        settings.get_mut("hooks").and_then(Value::as_object_mut).filter(|events| !events.is_empty())
    else {
        return;
    };
    events.retain(|_, listed| {
        let Some(listed) = listed.as_array_mut().filter(|listed| !listed.is_empty()) else { return true };
        remove_from(listed, |hook| OwnCommand::of(hook, "hook", launch).is_some());
        !listed.is_empty()
    });
    if events.is_empty()
        && hooks.layout != HookLayout::VersionedList
        && let Some(settings) = settings.as_object_mut()
    {
        settings.shift_remove("hooks");
    }
}

/// The command of our hook on `event`, if there is one.
pub(super) fn command_on(settings: &Value, event: &str, launch: &Launch) -> Option<OwnCommand> {
    hooks_on(settings, event).iter().find_map(|hook| OwnCommand::of(hook, "hook", launch))
}

/// How many hooks give a session the output of `brief`.
pub(super) fn briefs(settings: &Value, hooks: &HookSettings, launch: &Launch) -> usize {
    let mut count = 0;
    for start in hooks.subscriptions.iter().filter(|subscription| subscription.is_session_start()) {
        for hook in hooks_on(settings, start.event) {
            if OwnCommand::of(&hook, "brief", launch).is_some() || hook_command::has_brief_within(&hook) {
                count += 1;
            }
        }
    }
    count
}

fn hooks_on(settings: &Value, event: &str) -> Vec<Value> {
    let mut listed = settings["hooks"][event].as_array().cloned().unwrap_or_default();
    hooks_in(&mut listed).map(|hook| hook.clone()).collect()
}

fn new_entry(hooks: &HookSettings, subscription: &Subscription, launch: &Launch) -> Value {
    let mut hook = json!({});
    let HookLayout::Groups { name, timeout_units_per_second } = hooks.layout else {
        hook_command::set(&mut hook, hooks, launch);
        return hook;
    };
    if let Some(name) = name {
        hook["name"] = name.into();
    }
    hook["type"] = "command".into();
    hook_command::set(&mut hook, hooks, launch);
    hook["timeout"] = (TIMEOUT_SECONDS * timeout_units_per_second).into();
    match subscription.matcher {
        Some(matcher) => json!({ "matcher": matcher, "hooks": [hook] }),
        None => json!({ "hooks": [hook] }),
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
