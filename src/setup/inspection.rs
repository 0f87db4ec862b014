//! Whether a client's settings will bring up the server and the hooks.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::clients::Client;
use super::server_entry::{self, Launch};
use super::settings_file::SettingsFile;
use super::{hook_entries, vaults};
use crate::config::{self, UnknownVariable};
use crate::error::Error;

/// What a client's settings have of ours.
#[derive(Default)]
pub struct Registration {
    /// Whether they have the server.
    pub has_server: bool,
    /// On how many events they run the hook.
    pub hooks: usize,
    /// Whether our plugin is on, which brings both.
    pub has_plugin: bool,
    /// What keeps them from working.
    pub flaws: Vec<Flaw>,
}

/// Something wrong in a client's settings.
pub enum Flaw {
    /// This file cannot be read.
    Unreadable(PathBuf, Error),
    /// They name this program, which is not there.
    NoSuchProgram(String),
    /// They name this vault, which is not there.
    NoSuchVault(PathBuf),
    /// They run `brief` beside our hooks.
    BriefingTwice,
    /// They have hooks, but not the server.
    NoServer,
    /// They have the server beside the plugin's.
    ServerTwice,
    /// They give the server this variable, which is no setting.
    UnknownVariable(UnknownVariable),
    /// They have no hook on these events.
    NoHooksOn(Vec<&'static str>),
    /// This setting turns all hooks off.
    HooksOff(&'static str),
}

impl Registration {
    /// Whether anything of ours is there.
    pub fn exists(&self) -> bool {
        self.has_server || self.hooks > 0 || self.has_plugin
    }

    fn read(&mut self, path: &Path) -> Value {
        SettingsFile::read(path).map(|file| file.value).unwrap_or_else(|error| {
            self.flaws.push(Flaw::Unreadable(path.to_owned(), error));
            Value::Null
        })
    }
}

/// What the settings of `client` have of the program in `launch`, or of another copy.
pub fn inspect(client: Client, launch: &Launch) -> Registration {
    let mut found = Registration::default();
    let servers = found.read(&client.servers_file());
    let settings = match client.hooks_file() {
        Some(path) if path != client.servers_file() => found.read(&path),
        _ => servers.clone(),
    };
    let entry = server_entry::find(&servers[client.servers_key()], launch);
    let mut programs =
        Vec::from_iter(entry.and_then(|(_, entry)| entry["command"].as_str()).map(str::to_owned));
    let for_server = entry.map(|(_, entry)| server_entry::variables_for_hooks(entry));
    let launch = &server_entry::launch_for_hooks(&servers[client.servers_key()], launch);
    let mut vaults = Vec::from_iter(for_server.as_ref().and_then(vaults::named_by));
    let mut unhooked = Vec::new();
    for event in client.events() {
        match hook_entries::command_on(&settings, &event, launch) {
            Some(command) => {
                vaults.extend(vaults::named_by(&command.variables));
                programs.push(command.program);
            }
            None => unhooked.push(event.name),
        }
    }
    let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    found.has_plugin = plugins.any(|(name, is_on)| name.starts_with("hive-vault@") && *is_on == true);
    (found.has_server, found.hooks) = (entry.is_some(), client.events().len() - unhooked.len());
    if !found.exists() {
        return found;
    }

    programs.extend(found.has_plugin.then(|| "hive-vault".to_owned()));
    found.flaws.extend(
        programs.into_iter().find(|program| !server_entry::can_run(program)).map(Flaw::NoSuchProgram),
    );
    found.flaws.extend(vaults.into_iter().find(|vault| !vault.is_dir()).map(Flaw::NoSuchVault));
    if let Some(environment) = entry.and_then(|(_, entry)| entry["env"].as_object()) {
        let unknown = config::unknown_variables(environment.keys().cloned());
        found.flaws.extend(unknown.into_iter().map(Flaw::UnknownVariable));
    }
    if (found.hooks > 0 || found.has_plugin) && hook_entries::briefs(&settings, client, launch) > 0 {
        found.flaws.push(Flaw::BriefingTwice);
    }
    if !found.has_plugin && !found.has_server {
        found.flaws.push(Flaw::NoServer);
    }
    if found.has_plugin && found.has_server {
        found.flaws.push(Flaw::ServerTwice);
    }
    if !found.has_plugin && !unhooked.is_empty() {
        found.flaws.push(Flaw::NoHooksOn(unhooked));
    }
    let switches = [
        ("disableAllHooks", settings["disableAllHooks"] == true),
        ("hooksConfig.enabled", settings["hooksConfig"]["enabled"] == false),
        ("features.hooks", servers["features"]["hooks"] == false),
    ];
    found
        .flaws
        .extend(switches.into_iter().filter(|(_, is_off)| *is_off).map(|(name, _)| Flaw::HooksOff(name)));
    found
}
