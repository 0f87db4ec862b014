//! What setting up one client changes, worked out before anything is written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::clients::Client;
use super::hook_entries;
use super::server_entry::{self, Launch};
use super::settings_file::SettingsFile;
use crate::error::Result;

/// What `setup` is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Register the server and the hooks.
    Add,
    /// Take both out.
    Remove,
}

/// Something that is registered with a client.
pub enum Part {
    /// The server, which runs this program.
    Server(String),
    /// The hooks, which run this command on these events.
    Hooks(String, Vec<&'static str>),
}

/// What becomes of one file.
pub struct Step {
    /// Which.
    pub path: PathBuf,
    /// What comes into it or goes out of it. Empty if it stays as it is.
    pub parts: Vec<Part>,
    /// The file as it was read and its new text, or why it must be left alone.
    edit: Result<(SettingsFile, String)>,
}

impl Step {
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
pub fn plan(client: Client, aim: Aim, launch: &Launch) -> Vec<Step> {
    let (servers_file, hooks_file) = (client.servers_file(), client.hooks_file());
    let is_one_file = hooks_file.as_ref() == Some(&servers_file);
    let mut for_hooks = launch.clone();
    let mut steps = vec![step(&servers_file, |settings| {
        let server = change_server(settings, client, aim, launch)?;
        if let Some((_, entry)) = server_entry::find(&settings[client.servers_key()], launch) {
            for_hooks = server_entry::launch_for_hooks(entry, launch);
        }
        let hooks = if is_one_file { change_hooks(settings, client, aim, &for_hooks)? } else { None };
        Ok(server.into_iter().chain(hooks).collect())
    })];
    if let Some(path) = hooks_file.filter(|_| !is_one_file) {
        steps.push(step(&path, |settings| {
            Ok(Vec::from_iter(change_hooks(settings, client, aim, &for_hooks)?))
        }));
    }
    steps
}

/// The step by which the file at `path` comes to say what `change` makes of it.
fn step(path: &Path, change: impl FnOnce(&mut Value) -> Result<Vec<Part>>) -> Step {
    let mut parts = Vec::new();
    let edit = SettingsFile::read(path).and_then(|file| {
        let mut wanted = file.value.clone();
        parts = change(&mut wanted)?;
        let text = if parts.is_empty() { String::new() } else { file.text_saying(&wanted)? };
        Ok((file, text))
    });
    Step { path: path.to_owned(), parts, edit }
}

fn change_server(settings: &mut Value, client: Client, aim: Aim, launch: &Launch) -> Result<Option<Part>> {
    let key = client.servers_key();
    let before = settings[key].clone();
    match aim {
        Aim::Add if !before.is_object() && !before.is_null() => return Err(hook_entries::misshapen(key)),
        Aim::Add => server_entry::add(&mut settings[key], launch)?,
        Aim::Remove => {
            let Some((name, _)) = server_entry::find(&before, launch) else { return Ok(None) };
            let is_last = before.as_object().is_some_and(|servers| servers.len() == 1);
            let (holder, leaving) =
                if is_last { (&mut *settings, key) } else { (&mut settings[key], name.as_str()) };
            holder.as_object_mut().and_then(|members| members.shift_remove(leaving));
        }
    }
    Ok((settings[key] != before).then(|| Part::Server(launch.program.clone())))
}

fn change_hooks(settings: &mut Value, client: Client, aim: Aim, launch: &Launch) -> Result<Option<Part>> {
    let before = settings.clone();
    match aim {
        Aim::Add => hook_entries::add(settings, client, launch)?,
        Aim::Remove => hook_entries::remove(settings, client, launch),
    }
    let events = client.events().iter().map(|event| event.name).collect();
    Ok((*settings != before).then(|| Part::Hooks(hook_entries::command_line(launch), events)))
}
