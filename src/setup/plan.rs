//! What setting up one client changes, worked out before anything is written.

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
    /// Take both out.
    Remove,
}

/// Something that is registered with a client.
pub enum RegisteredPart {
    /// The server, which runs this program in place of the earlier one, if there was one.
    Server {
        /// The names of its entries.
        names: Vec<String>,
        program: String,
        earlier: Option<String>,
        /// Whether the entry had `HIVE_SECRETS=mask`, which is taken out.
        forced_masking: bool,
    },
    /// The hooks, which run this command on these events, and may take the place of one that ran `brief`.
    Hooks { command: String, events: Vec<&'static str>, replace_brief: bool },
}

/// What becomes of one file.
pub struct FileStep {
    /// Which.
    pub path: PathBuf,
    /// What comes into it or goes out of it. Empty if it stays as it is.
    pub parts: Vec<RegisteredPart>,
    /// The file as it was read and its new text, or why it must be left alone.
    edit: Result<(SettingsFile, String)>,
}

impl FileStep {
    /// Says why the file must be left alone, if it must.
    pub fn check(&self) -> Result<()> {
        self.edit.as_ref().map(drop).map_err(Clone::clone)
    }

    /// Changes the file, if there is anything to change.
    pub fn take(&self) -> Result<()> {
        let (file, text) = self.edit.as_ref().map_err(Clone::clone)?;
        if self.parts.is_empty() { Ok(()) } else { file.save(text) }
    }
}

/// A step for each of the files of `client`.
pub fn plan(client: &Profile, aim: SetupMode, launch: &Launch) -> Vec<FileStep> {
    let server = |settings: &mut Value| change_server(settings, client.servers_key, aim, launch);
    let Some(hook_settings) = &client.hooks else { return vec![step(&client.servers_file, &[&server])] };
    let for_hooks = launch_for_hooks(client, launch);
    let hooks = |settings: &mut Value| change_hooks(settings, hook_settings, aim, &for_hooks);
    if hook_settings.file == client.servers_file {
        vec![step(&client.servers_file, &[&server, &hooks])]
    } else {
        vec![step(&client.servers_file, &[&server]), step(&hook_settings.file, &[&hooks])]
    }
}

/// Hooks must see the vault that the client's server does.
fn launch_for_hooks(client: &Profile, launch: &Launch) -> Launch {
    let settings = SettingsFile::read(&client.servers_file).map(|file| file.value).unwrap_or_default();
    server_entry::launch_for_hooks(&settings[client.servers_key], launch)
}

/// Changes settings, and returns the part that it has changed, if any.
type Change<'a> = &'a dyn Fn(&mut Value) -> Result<Option<RegisteredPart>>;

/// The step by which the file at `path` comes to say what `changes` make of it.
fn step(path: &Path, changes: &[Change]) -> FileStep {
    match edit(path, changes) {
        Ok((file, text, parts)) => FileStep { path: path.to_owned(), parts, edit: Ok((file, text)) },
        Err(error) => FileStep { path: path.to_owned(), parts: Vec::new(), edit: Err(error) },
    }
}

fn edit(path: &Path, changes: &[Change]) -> Result<(SettingsFile, String, Vec<RegisteredPart>)> {
    let file = SettingsFile::read(path)?;
    let (mut wanted, mut parts) = (file.value.clone(), Vec::new());
    for change in changes {
        parts.extend(change(&mut wanted)?);
    }
    let text = if parts.is_empty() { String::new() } else { file.text_saying(&wanted)? };
    Ok((file, text, parts))
}

fn change_server(
    settings: &mut Value,
    key: &str,
    aim: SetupMode,
    launch: &Launch,
) -> Result<Option<RegisteredPart>> {
    let before = settings[key].clone();
    match aim {
        SetupMode::Add if !before.is_object() && !before.is_null() => {
            return Err(hook_entries::misshapen(key));
        }
        SetupMode::Add => server_entry::add(&mut settings[key], launch)?,
        SetupMode::Remove => server_entry::remove(settings, key, launch),
    }
    if settings[key] == before {
        return Ok(None);
    }
    let earlier_entry = server_entry::find(&before, launch).map(|(_, entry)| entry);
    let earlier = earlier_entry.and_then(|entry| entry["command"].as_str());
    Ok(Some(RegisteredPart::Server {
        names: match aim {
            SetupMode::Add => {
                Vec::from_iter(server_entry::find(&settings[key], launch).map(|(name, _)| name.clone()))
            }
            SetupMode::Remove => server_entry::names_for_vault(&before, launch),
        },
        program: launch.program.clone(),
        earlier: earlier.filter(|earlier| *earlier != launch.program).map(str::to_owned),
        forced_masking: earlier_entry.is_some_and(server_entry::forces_masking),
    }))
}

fn change_hooks(
    settings: &mut Value,
    hooks: &HookSettings,
    aim: SetupMode,
    launch: &Launch,
) -> Result<Option<RegisteredPart>> {
    let before = settings.clone();
    match aim {
        SetupMode::Add => hook_entries::add(settings, hooks, launch)?,
        SetupMode::Remove => hook_entries::remove(settings, hooks, launch),
    }
    let events = hooks.subscriptions.iter().map(|subscription| subscription.event).collect();
    let replace_brief =
        hook_entries::briefs(settings, hooks, launch) < hook_entries::briefs(&before, hooks, launch);
    Ok((*settings != before).then(|| RegisteredPart::Hooks {
        command: hook_command::line(launch),
        events,
        replace_brief,
    }))
}
