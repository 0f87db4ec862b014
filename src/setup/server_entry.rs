//! Our entry among a client's servers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::vaults::Vaults;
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
    /// The vault that it is for, among others.
    pub vaults: Vaults,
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
        Ok(Self { program, variables: BTreeMap::new(), vaults: Vaults::configured() })
    }

    /// Whether `program` is this one, or another copy of it.
    pub(super) fn is_same_program(&self, program: &str) -> bool {
        program == self.program || name_of(program) == "hive-vault"
    }
}

/// The entries among `servers` that run our program, whatever their names and vaults. The one called `hive` comes first.
fn all_of_ours<'a>(servers: &'a Value, launch: &Launch) -> Vec<(&'a String, &'a Value)> {
    let mut ours: Vec<_> = servers.as_object().into_iter().flatten().collect();
    ours.retain(|(name, entry)| {
        launch.is_same_program(entry["command"].as_str().unwrap_or_default())
            || after_launcher(entry).is_some()
            || (*name == ENTRY_NAME && is_left_over(entry))
    });
    ours.sort_by_key(|(name, _)| *name != ENTRY_NAME);
    ours
}

/// The entry for the vault of `launch`, and its name. Failing that, it is one whose vault is gone, or while `launch` has
/// no vault yet, any: the Python package was told its vault in its entry alone.
pub(super) fn find<'a>(servers: &'a Value, launch: &Launch) -> Option<(&'a String, &'a Value)> {
    let (ours, vaults) = (all_of_ours(servers, launch), &launch.vaults);
    let exact = ours.iter().find(|(_, entry)| vault_of(entry, launch) == vaults.own);
    let can_stand_in = |entry: &Value| !vaults.own.is_dir() || !vault_of(entry, launch).is_dir();
    exact.or_else(|| ours.iter().find(|(_, entry)| can_stand_in(entry))).copied()
}

/// The names of the entries that [`remove`] takes out.
pub(super) fn names_for_vault(servers: &Value, launch: &Launch) -> Vec<String> {
    let vault = find(servers, launch).map(|(_, entry)| vault_of(entry, launch));
    let ours = all_of_ours(servers, launch).into_iter();
    ours.filter(|(_, entry)| Some(vault_of(entry, launch)) == vault).map(|(name, _)| name.clone()).collect()
}

fn vault_of(entry: &Value, launch: &Launch) -> PathBuf {
    launch.vaults.meant_by(&variables_for_hooks(entry))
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
    let is_for_other_vault = all_of_ours(servers, launch).iter().any(|(name, _)| *name == ENTRY_NAME);
    if servers.get(ENTRY_NAME).is_some() && !is_for_other_vault {
        return Err(Error::refused(
            format!("Its server `{ENTRY_NAME}` runs another program, or runs elsewhere."),
            "To have setup add its own, rename or remove that one.",
        ));
    }
    let (mut name, mut number) = (ENTRY_NAME.to_owned(), 1);
    while servers.get(&name).is_some() {
        number += 1;
        name = format!("{ENTRY_NAME}-{number}");
    }
    servers[&name] = json!({ "command": launch.program });
    if !launch.variables.is_empty() {
        servers[&name]["env"] = json!(launch.variables);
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

/// Takes the entries for our vault out of the servers under `key`, and that key too if they were the last.
pub(super) fn remove(settings: &mut Value, key: &str, launch: &Launch) {
    for name in names_for_vault(&settings[key], launch) {
        let Some(servers) = settings[key].as_object_mut() else { return };
        servers.shift_remove(&name);
        if servers.is_empty()
            && let Some(settings) = settings.as_object_mut()
        {
            settings.shift_remove(key);
        }
    }
}

/// How hooks must be started to see the vault that our entry among `servers` serves.
pub(super) fn launch_for_hooks(servers: &Value, launch: &Launch) -> Launch {
    let mut for_hooks = launch.clone();
    if let Some((_, entry)) = find(servers, launch) {
        (for_hooks.variables, for_hooks.vaults.own) = (variables_for_hooks(entry), vault_of(entry, launch));
    }
    for_hooks.vaults.others =
        all_of_ours(servers, launch).into_iter().map(|(_, entry)| vault_of(entry, launch)).collect();
    for_hooks
}

/// Those of the settings of `entry` that hooks need too. They do not get its environment.
pub(super) fn variables_for_hooks(entry: &Value) -> BTreeMap<String, String> {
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
    variables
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
