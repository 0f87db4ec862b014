//! Adds, finds and removes our entry among a client's MCP servers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::vaults::Vaults;
use crate::config;
use crate::error::{Error, Result};
use crate::platform::process;

const ENTRY_NAME: &str = "hive";
/// The programs that start the Python package, or this one, from a registry.
const LAUNCHERS: [&str; 5] = ["uvx", "uv", "pipx", "npx", "bunx"];
/// The launchers' flags that take a value in the next argument.
const FLAGS_WITH_VALUE: [&str; 6] = ["--directory", "--project", "--python", "--with", "--index", "-p"];

/// How a client is to start the program.
#[derive(Clone)]
pub struct Launch {
    /// The program's full path, which also works in a client that has another `PATH`.
    pub program: String,
    /// The settings that a client would not find by itself.
    pub variables: BTreeMap<String, String>,
    /// The vault that is being set up, and the client's other vaults.
    pub vaults: Vaults,
}

impl Launch {
    /// The launch of the running program for the configured vault, with no variables.
    pub fn for_this_program() -> Result<Self> {
        let program = process::program_path().into_os_string().into_string().map_err(|_| {
            Error::refused(
                "This program's path is not UTF-8, which clients' settings must be.",
                "Move it to another folder.",
            )
        })?;
        Ok(Self { program, variables: BTreeMap::new(), vaults: Vaults::from_config() })
    }

    /// Whether `program` is the program of this launch, or another copy of `hive-vault`.
    pub(super) fn is_same_program(&self, program: &str) -> bool {
        program == self.program || program_name(program) == "hive-vault"
    }
}

/// The name and the value of each entry in `servers` that runs our program, for any vault. The entry named `hive`
/// comes first.
fn our_entries<'a>(servers: &'a Value, launch: &Launch) -> Vec<(&'a String, &'a Value)> {
    let mut entries: Vec<_> = servers.as_object().into_iter().flatten().collect();
    entries.retain(|(name, entry)| {
        launch.is_same_program(entry["command"].as_str().unwrap_or_default())
            || arguments_after_launcher(entry).is_some()
            || (*name == ENTRY_NAME && is_stale_entry(entry))
    });
    entries.sort_by_key(|(name, _)| *name != ENTRY_NAME);
    entries
}

/// The name and the value of our entry in `servers` for the target vault of `launch`. Without an exact match, it is our
/// first entry if the target does not exist, and otherwise an entry whose own vault no longer exists.
pub(super) fn find<'a>(servers: &'a Value, launch: &Launch) -> Option<(&'a String, &'a Value)> {
    let entries = our_entries(servers, launch);
    let target = &launch.vaults.target;
    if let Some(exact) = entries.iter().find(|(_, entry)| vault_of(entry, launch) == *target) {
        return Some(*exact);
    }
    // A missing target suggests an upgrade from the Python package, whose vault is named only in its server entry.
    if !target.is_dir() {
        return entries.first().copied();
    }
    entries.into_iter().find(|(_, entry)| !vault_of(entry, launch).is_dir())
}

/// The names of all our entries in `servers` that serve the same vault as the entry that [`find`] returns.
pub(super) fn names_for_vault(servers: &Value, launch: &Launch) -> Vec<String> {
    let Some((_, found_entry)) = find(servers, launch) else { return Vec::new() };
    let vault = vault_of(found_entry, launch);
    let mut names = Vec::new();
    for (name, entry) in our_entries(servers, launch) {
        if vault_of(entry, launch) == vault {
            names.push(name.clone());
        }
    }
    names
}

/// The vault that a server `entry` uses: the one in its environment, or else the default vault.
fn vault_of(entry: &Value, launch: &Launch) -> PathBuf {
    launch.vaults.resolve(&variables_for_hooks(entry))
}

/// Adds an entry that runs the program of `launch` to `servers`, or updates our existing entry for that vault. An
/// existing entry keeps the arguments for our program, and its environment except `HIVE_SECRETS=mask`. Adding fails if
/// another program's entry is named `hive`.
pub(super) fn add(servers: &mut Value, launch: &Launch) -> Result<()> {
    if let Some(name) = find(servers, launch).map(|(name, _)| name.clone()) {
        let entry = &mut servers[name];
        if let Some(our_arguments) = arguments_after_launcher(entry) {
            entry["args"] = our_arguments.into();
        }
        entry["command"] = launch.program.as_str().into();
        remove_forced_masking(entry);
        return Ok(());
    }
    let is_name_ours = our_entries(servers, launch).iter().any(|(name, _)| *name == ENTRY_NAME);
    if servers.get(ENTRY_NAME).is_some() && !is_name_ours {
        return Err(Error::refused(
            format!("Its server `{ENTRY_NAME}` runs another program, or runs elsewhere."),
            "To have setup add its own, rename or remove that one.",
        ));
    }
    let name = unused_name(servers);
    servers[&name] = json!({ "command": launch.program });
    if !launch.variables.is_empty() {
        servers[&name]["env"] = json!(launch.variables);
    }
    Ok(())
}

/// The first of `hive`, `hive-2`, `hive-3` and so on that no entry in `servers` has.
fn unused_name(servers: &Value) -> String {
    let mut name = ENTRY_NAME.to_owned();
    let mut number = 1;
    while servers.get(&name).is_some() {
        number += 1;
        name = format!("{ENTRY_NAME}-{number}");
    }
    name
}

/// Whether `entry` sets `HIVE_SECRETS=mask`. Version 0.2.0 put that in every entry, where it overrules the config file.
pub(super) fn forces_masking(entry: &Value) -> bool {
    entry["env"]["HIVE_SECRETS"] == "mask"
}

/// Removes `HIVE_SECRETS=mask` from the environment of `entry`, and the `env` object too if that leaves it empty.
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

/// Removes our entries for the vault of `launch` from the servers under `key`, and `key` too if no server is left.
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

/// A copy of `launch` for hooks, with the variables and the vault of our entry in `servers`, so that the hooks use the
/// same vault as the server. It also lists the vaults of all our entries.
pub(super) fn launch_for_hooks(servers: &Value, launch: &Launch) -> Launch {
    let mut hook_launch = launch.clone();
    if let Some((_, entry)) = find(servers, launch) {
        hook_launch.variables = variables_for_hooks(entry);
        hook_launch.vaults.target = vault_of(entry, launch);
    }
    hook_launch.vaults.registered =
        our_entries(servers, launch).into_iter().map(|(_, entry)| vault_of(entry, launch)).collect();
    hook_launch
}

/// The variables of a server `entry` that hooks need too: locations, hook switches and `HIVE_SECRETS=allow`. Hooks do
/// not inherit the server's environment.
pub(super) fn variables_for_hooks(entry: &Value) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, value) in entry["env"].as_object().into_iter().flatten() {
        // A client expands `${NAME}` for a server, but not in a hook's arguments. So `${HOME}` becomes `~`, and a value
        // with any other placeholder is skipped.
        let Some(value) = value.as_str().map(|value| value.replace("${HOME}", "~")) else { continue };
        if value.contains("${") {
            continue;
        }
        let allows_secrets = name == "HIVE_SECRETS" && value.eq_ignore_ascii_case("allow");
        if config::LOCATION_VARIABLES.contains(&name.as_str())
            || name.starts_with("HIVE_HOOK_")
            || allows_secrets
        {
            variables.insert(name.clone(), value);
        }
    }
    variables
}

/// Whether `program` exists: as a file if it is a path, and on the `PATH` if it is a bare name.
pub(super) fn program_exists(program: &str) -> bool {
    if program.contains(['/', '\\']) {
        config::expand_path(program).is_file()
    } else {
        config::is_on_path(program)
    }
}

/// If `entry` starts our package through a launcher such as `uvx`, returns the arguments that are passed on to our
/// program. `None` for any other entry.
pub(super) fn arguments_after_launcher(entry: &Value) -> Option<Vec<Value>> {
    if !LAUNCHERS.contains(&program_name(entry["command"].as_str()?)) {
        return None;
    }
    let mut words = entry["args"].as_array()?.iter();
    while let Some(word) = words.next() {
        match word.as_str()? {
            // These are the launcher's own subcommands, as in `uv tool run`.
            "run" | "tool" => {}
            // In `--from PACKAGE PROGRAM`, both the package and the program's name are skipped.
            "--from" | "--spec" | "--package" | "-p"
                if words.clone().next()?.as_str().is_some_and(is_our_package) =>
            {
                return Some(words.skip(2).cloned().collect());
            }
            // This is the same in one word: `--from=PACKAGE PROGRAM`.
            flag if flag.split_once('=').is_some_and(|(_, package)| is_our_package(package))
                && flag.starts_with("--") =>
            {
                return Some(words.skip(1).cloned().collect());
            }
            // The launcher runs another package.
            "--from" | "--spec" | "--package" => return None,
            flag if FLAGS_WITH_VALUE.contains(&flag) => {
                words.next();
            }
            flag if flag.starts_with('-') => {}
            package if is_our_package(package) => return Some(words.cloned().collect()),
            _ => return None,
        }
    }
    None
}

/// Whether `specifier` names our package or the Python one, with or without a version or extras.
fn is_our_package(specifier: &str) -> bool {
    matches!(specifier.split(['@', '=', '<', '>', '~', '[']).next(), Some("hive-vault" | "hive-vault-mcp"))
}

/// Whether `entry` ran a renamed copy of our program that no longer exists. Other servers are also called `hive`, and
/// their programs may just be missing from this `PATH`, so the entry must also have our `client` argument, or no
/// arguments and one of our location variables.
fn is_stale_entry(entry: &Value) -> bool {
    let arguments = entry["args"].as_array().map_or(&[][..], Vec::as_slice);
    let names_vault = config::LOCATION_VARIABLES.iter().any(|name| entry["env"].get(name).is_some());
    let is_gone = entry["command"].as_str().is_some_and(|command| !program_exists(command));
    is_gone && (arguments == ["client"] || (arguments.is_empty() && names_vault))
}

/// The file name in the path `program`, without `.exe` or `.cmd`.
fn program_name(program: &str) -> &str {
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.trim_end_matches(".exe").trim_end_matches(".cmd")
}
