//! Plans the changes to one client's settings files before anything is written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::permissions::{self, Allowed};
use super::server_entry::{self, Launch};
use super::settings_file::SettingsFile;
use super::{hook_command, hook_entries};
use crate::clients::{HookSettings, Permissions, Profile};
use crate::error::{Error, IoContext, Result};
use crate::platform::files;
use crate::vault::sanitize_name;

/// What `setup` is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SetupMode {
    /// Register the server and the hooks, and allow these tools. By default those are the memory tools, unless more are
    /// allowed already.
    Add(Option<Allowed>),
    /// Remove the server, the hooks and the permissions.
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
    /// The permission to run these tools without a prompt.
    Permission(Allowed),
}

/// The planned change to one settings file.
pub struct FileStep {
    /// The file's path.
    pub path: PathBuf,
    /// The parts that are added or removed. Empty if the file stays as it is.
    pub parts: Vec<RegisteredPart>,
    /// The file as it was read and its new text, or the reason why it cannot be edited. A file without text is deleted.
    edit: Result<(SettingsFile, Option<String>)>,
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
        match new_text {
            _ if self.parts.is_empty() => Ok(()),
            Some(new_text) => file.save(new_text),
            None => files::remove(&self.path).cannot("remove it"),
        }
    }
}

/// Plans a step for each settings file of `client`. The server, the hooks and the permissions can share a file.
pub fn plan(client: &Profile, mode: SetupMode, launch: &Launch) -> Vec<FileStep> {
    let settings = SettingsFile::read(&client.servers_file).map(|file| file.value).unwrap_or_default();
    let servers = &settings[client.servers_key];
    let server_names = changed_server_names(servers, mode, launch);
    let wanted = match mode {
        SetupMode::Add(wanted) => wanted,
        SetupMode::Remove => Some(Allowed::None),
    };
    // The hooks get the variables of our server entry, so that they use the server's vault.
    let hook_launch = server_entry::launch_for_hooks(servers, launch);

    let server_change = |settings: &mut Value| change_server(settings, client.servers_key, mode, launch);
    let approval_change = |settings: &mut Value| {
        change_permission(settings, &server_names, wanted, |settings, name| {
            let entry = settings.get_mut(client.servers_key).and_then(|servers| servers.get_mut(name));
            entry.map_or(Ok(()), |entry| permissions::edit_approval_modes(entry, wanted))
        })
    };
    let allow_list_change = |settings: &mut Value| {
        change_permission(settings, &server_names, wanted, |settings, name| {
            permissions::edit_allow_list(settings, name, wanted)
        })
    };
    let Some(hooks) = &client.hooks else { return vec![plan_file(&client.servers_file, &[&server_change])] };
    let hooks_change = |settings: &mut Value| change_hooks(settings, hooks, mode, &hook_launch);

    let mut server_changes: Vec<SettingsChange> = vec![&server_change];
    let mut hook_changes: Vec<SettingsChange> = vec![&hooks_change];
    let mut policy_steps = Vec::new();
    match &client.permissions {
        Permissions::AllowList => hook_changes.push(&allow_list_change),
        Permissions::ServerEntry => server_changes.push(&approval_change),
        Permissions::PolicyFolder(folder) => {
            policy_steps
                .extend(server_names.iter().filter_map(|name| plan_policy_file(folder, name, wanted)));
        }
        Permissions::Unavailable(_) => {}
    }
    let mut steps = if hooks.file == client.servers_file {
        vec![plan_file(&client.servers_file, &[server_changes, hook_changes].concat())]
    } else {
        vec![plan_file(&client.servers_file, &server_changes), plan_file(&hooks.file, &hook_changes)]
    };
    // The first step is the servers' file. If that cannot be edited, the server's name may belong to another program,
    // whose tools a policy would then allow.
    if steps[0].edit.is_ok() {
        steps.extend(policy_steps);
    }
    steps
}

/// The names of the entries among `servers` that `mode` registers or removes. The name of a new entry is found by
/// adding it to a copy. Empty if our entry cannot be added.
fn changed_server_names(servers: &Value, mode: SetupMode, launch: &Launch) -> Vec<String> {
    if mode == SetupMode::Remove {
        return server_entry::names_for_vault(servers, launch);
    }
    let mut after = servers.clone();
    if !(after.is_object() || after.is_null()) || server_entry::add(&mut after, launch).is_err() {
        return Vec::new();
    }
    Vec::from_iter(server_entry::find(&after, launch).map(|(name, _)| name.clone()))
}

/// Applies `edit` to `settings` for each of the `server_names`. Returns the `wanted` permission if anything changed.
fn change_permission(
    settings: &mut Value,
    server_names: &[String],
    wanted: Option<Allowed>,
    edit: impl Fn(&mut Value, &str) -> Result<()>,
) -> Result<Option<RegisteredPart>> {
    let before = settings.clone();
    for name in server_names {
        edit(settings, name)?;
    }
    Ok(if *settings == before {
        None
    } else {
        Some(RegisteredPart::Permission(wanted.unwrap_or(Allowed::Memory)))
    })
}

/// Plans writing or deleting our policy file in `folder` for the server named `server`. `None` if the file is already
/// right, or if it exists and `wanted` is `None`. The step fails if the user has edited the file.
fn plan_policy_file(folder: &Path, server: &str, wanted: Option<Allowed>) -> Option<FileStep> {
    let path = folder.join(format!("hive-vault-{}.toml", sanitize_name(server)));
    let allowed = wanted.unwrap_or(Allowed::Memory);
    let new_text = permissions::policy_text(server, allowed);
    let old_text = files::read_settings(&path);
    if old_text == new_text || (wanted.is_none() && path.exists()) {
        return None;
    }
    let is_unedited = [Allowed::Memory, Allowed::All, Allowed::None]
        .into_iter()
        .any(|choice| permissions::policy_text(server, choice) == old_text);
    let edit = if is_unedited {
        SettingsFile::read(&path).map(|file| (file, new_text))
    } else {
        Err(Error::refused(
            "It has been edited.",
            "Move your own rules to another file, and delete this one.",
        ))
    };
    Some(FileStep { path, parts: vec![RegisteredPart::Permission(allowed)], edit })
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
    let new_text = if parts.is_empty() { None } else { Some(file.edit_to_match(&new_value)?) };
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
        SetupMode::Add(_) if !before.is_object() && !before.is_null() => {
            return Err(hook_entries::wrong_type_error(key));
        }
        SetupMode::Add(_) => server_entry::add(&mut settings[key], launch)?,
        SetupMode::Remove => server_entry::remove(settings, key, launch),
    }
    if settings[key] == before {
        return Ok(None);
    }
    let previous_entry = server_entry::find(&before, launch).map(|(_, entry)| entry);
    let previous_program = previous_entry.and_then(|entry| entry["command"].as_str());
    let names = match mode {
        SetupMode::Add(_) => match server_entry::find(&settings[key], launch) {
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
        SetupMode::Add(_) => hook_entries::add(settings, hooks, launch)?,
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
