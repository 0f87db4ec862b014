//! Our entry among a client's servers.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::config;
use crate::error::{Error, Result};

const ENTRY_NAME: &str = "hive";
/// The programs that start the Python package, or this one, from a registry.
const LAUNCHERS: [&str; 4] = ["uvx", "uv", "pipx", "npx"];

/// How a client is to start the program.
#[derive(Clone)]
pub struct Launch {
    /// Its full path, which also works in a client that has another `PATH`.
    pub program: String,
    /// The settings that a client would not find by itself.
    pub variables: BTreeMap<String, String>,
}

impl Launch {
    /// Whether `program` is this one, or another copy of it.
    pub(super) fn is_same_program(&self, program: &str) -> bool {
        program == self.program || name_of(program) == "hive-vault"
    }
}

/// Our entry among `servers`, and its name. People may have given it one of their own.
pub(super) fn find<'a>(servers: &'a Value, launch: &Launch) -> Option<(&'a String, &'a Value)> {
    let mut ours = servers.as_object()?.iter().filter(|(name, entry)| {
        let command = entry["command"].as_str().unwrap_or_default();
        let is_left_over =
            *name == ENTRY_NAME && !command.is_empty() && !can_run(command) && !is_wrapper(entry);
        launch.is_same_program(command) || after_launcher(entry).is_some() || is_left_over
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
        return Ok(());
    }
    if servers.get(ENTRY_NAME).is_some() {
        return Err(Error::refused(
            format!("Its server `{ENTRY_NAME}` runs another program, or runs elsewhere."),
            "To have setup add its own, rename or remove that one.",
        ));
    }
    let mut env = Map::from_iter([("HIVE_SECRETS".to_owned(), json!("mask"))]);
    env.extend(launch.variables.iter().map(|(name, value)| (name.clone(), json!(value))));
    servers[ENTRY_NAME] = json!({ "command": launch.program, "env": env });
    Ok(())
}

/// How hooks must be started to see the vault that `entry` serves. They do not get its environment.
pub(super) fn launch_for_hooks(entry: &Value, launch: &Launch) -> Launch {
    let mut variables = BTreeMap::new();
    for (name, value) in entry["env"].as_object().into_iter().flatten() {
        // A client fills in `${NAME}` for a server, but not in a hook's arguments.
        let Some(value) = value.as_str().filter(|value| !value.contains("${")) else { continue };
        let allows_keys = name == "HIVE_SECRETS" && value.eq_ignore_ascii_case("allow");
        if config::PLACE_VARIABLES.contains(&name.as_str()) || name.starts_with("HIVE_HOOK_") || allows_keys {
            variables.insert(name.clone(), value.to_owned());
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
    let arguments = entry["args"]
        .as_array()
        .filter(|_| LAUNCHERS.contains(&name_of(entry["command"].as_str().unwrap_or_default())))?;
    let package = arguments
        .iter()
        .rposition(|word| word.as_str().is_some_and(|word| word.starts_with("hive-vault")))?;
    // After `--from hive-vault` comes the name of one of the package's programs.
    let names_program =
        package > 0 && (arguments[package - 1] == "--from" || arguments[package - 1] == "--spec");
    Some(arguments.iter().skip(package + 1 + usize::from(names_program)).cloned().collect())
}

/// Whether its arguments are for another program than the server, whether or not that is installed.
fn is_wrapper(entry: &Value) -> bool {
    let program = name_of(entry["command"].as_str().unwrap_or_default());
    LAUNCHERS.contains(&program)
        || ["docker", "podman", "node", "python", "ssh", "wsl", "cmd"].contains(&program)
}

fn name_of(program: &str) -> &str {
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.trim_end_matches(".exe")
}
