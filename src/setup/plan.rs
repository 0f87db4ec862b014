//! Plans the changes to one client's settings files before anything is written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::server_entry::{self, Launch};
use super::settings_file::SettingsFile;
use super::{hook_command, hook_entries};
use crate::clients::{HookSettings, Profile};
use crate::error::Result;

/// What `setup` is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SetupMode {
    /// Register the server and the hooks.
    Add,
    /// Remove the server and the hooks.
    Remove,
}

/// A part that `setup` adds to or removes from a client's settings.
pub enum RegisteredPart {
    /// The MCP server.
    Server {
        /// The names of the server entries that change.
        names: Vec<String>,
        /// The program that the server runs.
        program: String,
        /// The program that the entry ran before, if that was a different one.
        previous_program: Option<String>,
        /// Whether the entry had `HIVE_SECRETS=mask`, which is removed.
        had_forced_masking: bool,
    },
    /// The hooks, which run `command` on `events`.
    Hooks {
        command: String,
        events: Vec<&'static str>,
        /// Whether the hooks replace one that ran `brief`.
        replaces_brief: bool,
    },
}

/// The planned change to one settings file.
pub struct FileStep {
    /// The file's path.
    pub path: PathBuf,
    /// The parts that are added or removed. Empty if the file stays as it is.
    pub parts: Vec<RegisteredPart>,
    /// The file as it was read and its new text, or the reason why it cannot be edited.
    edit: Result<(SettingsFile, String)>,
}

impl FileStep {
    /// Returns the error that keeps the file from being edited, if there is one. Writes nothing.
    pub fn check(&self) -> Result<()> {
        match &self.edit {
            Ok(_) => Ok(()),
            Err(error) => Err(error.clone()),
        }
    }

    /// Writes the new text to the file, if there is anything to change.
    pub fn apply(&self) -> Result<()> {
        let (file, new_text) = self.edit.as_ref().map_err(Clone::clone)?;
        if self.parts.is_empty() { Ok(()) } else { file.save(new_text) }
    }
}

/// Plans a step for each settings file of `client`. The server and the hooks can be in one file or in two.
pub fn plan(client: &Profile, mode: SetupMode, launch: &Launch) -> Vec<FileStep> {
    let server_change = |settings: &mut Value| change_server(settings, client.servers_key, mode, launch);
    let Some(hooks) = &client.hooks else { return vec![plan_file(&client.servers_file, &[&server_change])] };
    let hook_launch = read_launch_for_hooks(client, launch);
    let hooks_change = |settings: &mut Value| change_hooks(settings, hooks, mode, &hook_launch);
    if hooks.file == client.servers_file {
        vec![plan_file(&client.servers_file, &[&server_change, &hooks_change])]
    } else {
        vec![plan_file(&client.servers_file, &[&server_change]), plan_file(&hooks.file, &[&hooks_change])]
    }
}

/// `launch` with the variables of our server entry in the client's settings, so that the hooks use the server's vault.
fn read_launch_for_hooks(client: &Profile, launch: &Launch) -> Launch {
    let settings = SettingsFile::read(&client.servers_file).map(|file| file.value).unwrap_or_default();
    server_entry::launch_for_hooks(&settings[client.servers_key], launch)
}

/// Changes a settings value, and returns the part that it changed, if any.
type SettingsChange<'a> = &'a dyn Fn(&mut Value) -> Result<Option<RegisteredPart>>;

/// Plans the step that applies `changes` to the file at `path`. An error is stored in the step.
fn plan_file(path: &Path, changes: &[SettingsChange]) -> FileStep {
    try_plan_file(path, changes).unwrap_or_else(|error| FileStep {
        path: path.to_owned(),
        parts: Vec::new(),
        edit: Err(error),
    })
}

/// Reads the file at `path`, applies `changes` to a copy of its value and computes the new text. Writes nothing.
fn try_plan_file(path: &Path, changes: &[SettingsChange]) -> Result<FileStep> {
    let file = SettingsFile::read(path)?;
    let mut new_value = file.value.clone();
    let mut parts = Vec::new();
    for change in changes {
        parts.extend(change(&mut new_value)?);
    }
    let new_text = if parts.is_empty() { String::new() } else { file.edit_to_match(&new_value)? };
    Ok(FileStep { path: path.to_owned(), parts, edit: Ok((file, new_text)) })
}

/// Adds or removes our server entry under `key` in `settings`. Returns what changed, or `None` if nothing did.
fn change_server(
    settings: &mut Value,
    key: &str,
    mode: SetupMode,
    launch: &Launch,
) -> Result<Option<RegisteredPart>> {
    let before = settings[key].clone();
    match mode {
        SetupMode::Add if !before.is_object() && !before.is_null() => {
            return Err(hook_entries::wrong_type_error(key));
        }
        SetupMode::Add => server_entry::add(&mut settings[key], launch)?,
        SetupMode::Remove => server_entry::remove(settings, key, launch),
    }
    if settings[key] == before {
        return Ok(None);
    }
    let previous_entry = server_entry::find(&before, launch).map(|(_, entry)| entry);
    let previous_program = previous_entry.and_then(|entry| entry["command"].as_str());
    let names = match mode {
        SetupMode::Add => match server_entry::find(&settings[key], launch) {
            Some((name, _)) => vec![name.clone()],
            None => Vec::new(),
        },
        SetupMode::Remove => server_entry::names_for_vault(&before, launch),
    };
    Ok(Some(RegisteredPart::Server {
        names,
        program: launch.program.clone(),
        previous_program: previous_program.filter(|program| *program != launch.program).map(str::to_owned),
        had_forced_masking: previous_entry.is_some_and(server_entry::forces_masking),
    }))
}

/// Adds or removes our hooks in `settings`. Returns what changed, or `None` if nothing did.
fn change_hooks(
    settings: &mut Value,
    hooks: &HookSettings,
    mode: SetupMode,
    launch: &Launch,
) -> Result<Option<RegisteredPart>> {
    let before = settings.clone();
    match mode {
        SetupMode::Add => hook_entries::add(settings, hooks, launch)?,
        SetupMode::Remove => hook_entries::remove(settings, hooks, launch),
    }
    if *settings == before {
        return Ok(None);
    }
    let briefs_before = hook_entries::count_brief_hooks(&before, hooks, launch);
    let briefs_after = hook_entries::count_brief_hooks(settings, hooks, launch);
    Ok(Some(RegisteredPart::Hooks {
        command: hook_command::shell_line(launch),
        events: hooks.subscriptions.iter().map(|subscription| subscription.event).collect(),
        replaces_brief: briefs_after < briefs_before,
    }))
}
