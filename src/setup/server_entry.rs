//! Our entry among a client's servers.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::config;
use crate::error::{Error, Result};
use crate::platform::process;

const ENTRY_NAME: &str = "hive";
/// The programs that start the Python package, or this one, from a registry.
const LAUNCHERS: [&str; 4] = ["uvx", "uv", "pipx", "npx"];
const FLAGS_WITH_VALUE: [&str; 6] = ["--directory", "--project", "--python", "--with", "--index", "-p"];

/// How a client is to start the program.
#[derive(Clone)]
pub struct Launch {
    /// Its full path, which also works in a client that has another `PATH`.
    pub program: String,
    /// The settings that a client would not find by itself.
    pub variables: BTreeMap<String, String>,
}

impl Launch {
    /// This program, without any settings.
    pub fn of_this_program() -> Result<Self> {
        let program = process::program().into_os_string().into_string().map_err(|_| {
            Error::refused(
                "This program's path is not UTF-8, which clients' settings must be.",
                "Move it to another folder.",
            )
        })?;
        Ok(Self { program, variables: BTreeMap::new() })
    }

    /// Whether `program` is this one, or another copy of it.
    pub(super) fn is_same_program(&self, program: &str) -> bool {
        program == self.program || name_of(program) == "hive-vault"
    }
}

/// Our entry among `servers`, and its name. People may have given it one of their own.
pub(super) fn find<'a>(servers: &'a Value, launch: &Launch) -> Option<(&'a String, &'a Value)> {
    let mut ours = servers.as_object()?.iter().filter(|(name, entry)| {
        launch.is_same_program(entry["command"].as_str().unwrap_or_default())
            || after_launcher(entry).is_some()
            || (*name == ENTRY_NAME && is_left_over(entry))
    });
    ours.clone().find(|(name, _)| *name == ENTRY_NAME).or(ours.next())
}

/// Makes `servers` have an entry that runs the program. One that is there keeps its arguments and environment.
pub(super) fn add(servers: &mut Value, launch: &Launch) -> Result<()> {
    if let Some(name) = find(servers, launch).map(|(name, _)| name.clone()) {
        let entry = &mut servers[name];
        if let Some(own_arguments) = after_launcher(entry) {
            entry["args"] = own_arguments.into();
        }
        entry["command"] = launch.program.as_str().into();
        remove_forced_masking(entry);
        return Ok(());
    }
    if servers.get(ENTRY_NAME).is_some() {
        return Err(Error::refused(
            format!("Its server `{ENTRY_NAME}` runs another program, or runs elsewhere."),
            "To have setup add its own, rename or remove that one.",
        ));
    }
    servers[ENTRY_NAME] = json!({ "command": launch.program });
    if !launch.variables.is_empty() {
        servers[ENTRY_NAME]["env"] = json!(launch.variables);
    }
    Ok(())
}

/// Whether `entry` has the `HIVE_SECRETS=mask` that 0.2.0 gave every entry, and that overrules the config file.
pub(super) fn forces_masking(entry: &Value) -> bool {
    entry["env"]["HIVE_SECRETS"] == "mask"
}

fn remove_forced_masking(entry: &mut Value) {
    if !forces_masking(entry) {
        return;
    }
    let Some(variables) = entry["env"].as_object_mut() else { return };
    variables.shift_remove("HIVE_SECRETS");
    if variables.is_empty()
        && let Some(entry) = entry.as_object_mut()
    {
        entry.shift_remove("env");
    }
}

/// Takes our entries out of the servers under `key`, and that key too if they were the last.
pub(super) fn remove(settings: &mut Value, key: &str, launch: &Launch) {
    while let Some(name) = find(&settings[key], launch).map(|(name, _)| name.clone()) {
        let Some(servers) = settings[key].as_object_mut() else { return };
        servers.shift_remove(&name);
        if servers.is_empty()
            && let Some(settings) = settings.as_object_mut()
        {
            settings.shift_remove(key);
        }
    }
}

/// How hooks must be started to see the vault that `entry` serves. They do not get its environment.
pub(super) fn launch_for_hooks(entry: &Value, launch: &Launch) -> Launch {
    let mut variables = BTreeMap::new();
    for (name, value) in entry["env"].as_object().into_iter().flatten() {
        // A client fills in `${NAME}` for a server, but not in a hook's arguments.
        let Some(value) = value.as_str().map(|value| value.replace("${HOME}", "~")) else { continue };
        if value.contains("${") {
            continue;
        }
        let allows_keys = name == "HIVE_SECRETS" && value.eq_ignore_ascii_case("allow");
        if config::PLACE_VARIABLES.contains(&name.as_str()) || name.starts_with("HIVE_HOOK_") || allows_keys {
            variables.insert(name.clone(), value);
        }
    }
    Launch { program: launch.program.clone(), variables }
}

/// Whether there is a program by this path or name.
pub(super) fn can_run(program: &str) -> bool {
    if program.contains(['/', '\\']) {
        config::expand(program).is_file()
    } else {
        config::is_on_path(program)
    }
}

/// The arguments that are ours, if `entry` starts the program through a launcher.
fn after_launcher(entry: &Value) -> Option<Vec<Value>> {
    if !LAUNCHERS.contains(&name_of(entry["command"].as_str()?)) {
        return None;
    }
    let mut words = entry["args"].as_array()?.iter();
    while let Some(word) = words.next() {
        match word.as_str()? {
            "run" | "tool" => {}
            // The package is followed by the name of one of its programs.
            "--from" | "--spec" if is_our_package(words.next()?.as_str()?) => {
                return Some(words.skip(1).cloned().collect());
            }
            "--from" | "--spec" => return None,
            flag if FLAGS_WITH_VALUE.contains(&flag) => drop(words.next()),
            flag if flag.starts_with('-') => {}
            package => return is_our_package(package).then(|| words.cloned().collect()),
        }
    }
    None
}

/// With or without a version, or extras.
fn is_our_package(word: &str) -> bool {
    word.split(['@', '=', '<', '>', '~', '[']).next() == Some("hive-vault")
}

/// Whether it ran a copy of ours that had another name and is gone. Other servers are called `hive` too, and
/// their programs may only be off this `PATH`, so it must show an argument or a setting of ours.
fn is_left_over(entry: &Value) -> bool {
    let arguments = entry["args"].as_array().map_or(&[][..], Vec::as_slice);
    let names_vault = config::PLACE_VARIABLES.iter().any(|name| entry["env"].get(name).is_some());
    let is_gone = entry["command"].as_str().is_some_and(|command| !can_run(command));
    is_gone && (arguments == ["client"] || (arguments.is_empty() && names_vault))
}

fn name_of(program: &str) -> &str {
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.trim_end_matches(".exe")
}
