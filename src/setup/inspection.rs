//! Whether a client's settings will bring up the server and the hooks.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::server_entry::{self, Launch};
use super::settings_file::SettingsFile;
use super::{hook_entries, vaults};
use crate::clients::Profile;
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
    pub flaws: Vec<SettingsProblem>,
}

/// Something wrong in a client's settings.
pub enum SettingsProblem {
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
            self.flaws.push(SettingsProblem::Unreadable(path.to_owned(), error));
            Value::Null
        })
    }
}

/// What the settings of `client` have of the program in `launch`, or of another copy.
pub fn inspect(client: &Profile, launch: &Launch) -> Registration {
    let mut found = Registration::default();
    let server_settings = found.read(&client.servers_file);
    let hook_settings = match &client.hooks {
        Some(hooks) if hooks.file != client.servers_file => found.read(&hooks.file),
        _ => server_settings.clone(),
    };
    let servers = &server_settings[client.servers_key];
    let entry = server_entry::find(servers, launch).map(|(_, entry)| entry);
    let launch = &server_entry::launch_for_hooks(servers, launch);

    let mut programs = Vec::new();
    let mut vaults = Vec::new();
    if let Some(entry) = entry {
        found.has_server = true;
        programs.extend(entry["command"].as_str().map(str::to_owned));
        vaults.extend(vaults::named_by(&server_entry::variables_for_hooks(entry)));
    }
    let mut events_without_hook = Vec::new();
    for subscription in client.hooks.iter().flat_map(|hooks| hooks.subscriptions) {
        match hook_entries::command_on(&hook_settings, subscription.event, launch) {
            Some(command) => {
                found.hooks += 1;
                vaults.extend(vaults::named_by(&command.variables));
                programs.push(command.program);
            }
            None => events_without_hook.push(subscription.event),
        }
    }
    if has_plugin(&hook_settings) {
        found.has_plugin = true;
        programs.push("hive-vault".to_owned());
    }
    if !found.exists() {
        return found;
    }

    if let Some(program) = programs.into_iter().find(|program| !server_entry::can_run(program)) {
        found.flaws.push(SettingsProblem::NoSuchProgram(program));
    }
    if let Some(vault) = vaults.into_iter().find(|vault| !vault.is_dir()) {
        found.flaws.push(SettingsProblem::NoSuchVault(vault));
    }
    if let Some(environment) = entry.and_then(|entry| entry["env"].as_object()) {
        let unknown = config::unknown_variables(environment.keys().cloned());
        found.flaws.extend(unknown.into_iter().map(SettingsProblem::UnknownVariable));
    }
    let Some(hooks) = &client.hooks else { return found };
    if (found.hooks > 0 || found.has_plugin) && hook_entries::briefs(&hook_settings, hooks, launch) > 0 {
        found.flaws.push(SettingsProblem::BriefingTwice);
    }
    if !found.has_plugin && !found.has_server {
        found.flaws.push(SettingsProblem::NoServer);
    }
    if found.has_plugin && found.has_server {
        found.flaws.push(SettingsProblem::ServerTwice);
    }
    if !found.has_plugin && !events_without_hook.is_empty() {
        found.flaws.push(SettingsProblem::NoHooksOn(events_without_hook));
    }
    if let Some((name, off_value)) = hooks.off_switch
        && [&hook_settings, &server_settings].iter().any(|settings| *setting(settings, name) == off_value)
    {
        found.flaws.push(SettingsProblem::HooksOff(name));
    }
    found
}

/// Whether our plugin is enabled in `settings`.
fn has_plugin(settings: &Value) -> bool {
    let Some(plugins) = settings["enabledPlugins"].as_object() else { return false };
    plugins.iter().any(|(name, is_enabled)| name.starts_with("hive-vault@") && *is_enabled == true)
}

/// The value of a setting such as `features.hooks`, or null if it is not set.
fn setting<'a>(settings: &'a Value, dotted_name: &str) -> &'a Value {
    dotted_name.split('.').fold(settings, |table, key| &table[key])
}
