//! Checks whether a client's settings will start the server and the hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::server_entry::{self, Launch};
use super::settings_file::SettingsFile;
use super::{hook_entries, vaults};
use crate::clients::{Profile, Subscription};
use crate::config::{self, UnknownVariable};
use crate::error::Error;

/// Which of our parts a client's settings register, and what is wrong with them.
#[derive(Default)]
pub struct Registration {
    /// Whether the settings have our server entry.
    pub has_server: bool,
    /// The number of events on which our hook runs.
    pub hook_count: usize,
    /// The distinct command lines of those hooks, and of the plugin's.
    pub hook_lines: BTreeSet<String>,
    /// Whether our plugin is enabled, which provides both the server and the hooks.
    pub has_plugin: bool,
    /// What keeps the server or the hooks from working properly.
    pub problems: Vec<SettingsProblem>,
}

/// Something wrong in a client's settings.
pub enum SettingsProblem {
    /// This settings file cannot be read.
    Unreadable(PathBuf, Error),
    /// The settings run this program, which does not exist.
    NoSuchProgram(String),
    /// The settings name this vault, which does not exist.
    NoSuchVault(PathBuf),
    /// A hook runs `brief` in addition to our hooks.
    BriefingTwice,
    /// The hooks are registered, but the server is not.
    NoServer,
    /// The server is registered both directly and through the plugin.
    ServerTwice,
    /// The server's entry sets this variable, which is not a setting.
    UnknownVariable(UnknownVariable),
    /// These events lack our hook.
    NoHooksOn(Vec<&'static str>),
    /// The hooks have `args`, which some clients ignore.
    HooksNeedArguments,
    /// The client has not been told to trust the hooks on these events.
    Untrusted(Vec<&'static str>),
    /// The plugin runs our program by its name, which is not on the `PATH`.
    PluginLacksProgram,
    /// This setting turns the server off, or denies its tools.
    ServerOff(&'static str),
    /// This setting turns all hooks off.
    HooksOff(&'static str),
}

impl Registration {
    /// Whether the server, a hook or the plugin is registered.
    pub fn exists(&self) -> bool {
        self.has_server || self.hook_count > 0 || self.has_plugin
    }

    /// The value of the settings file at `path`. An unreadable file is recorded as a problem, and gives null.
    fn read_settings(&mut self, path: &Path) -> Value {
        match SettingsFile::read(path) {
            Ok(file) => file.value,
            Err(error) => {
                self.problems.push(SettingsProblem::Unreadable(path.to_owned(), error));
                Value::Null
            }
        }
    }

    /// Records a problem for the first of `programs` and the first of `vaults` that does not exist.
    fn check_paths_exist(&mut self, programs: Vec<String>, vaults: Vec<PathBuf>) {
        if let Some(program) = programs.into_iter().find(|program| !server_entry::program_exists(program)) {
            self.problems.push(SettingsProblem::NoSuchProgram(program));
        }
        if let Some(vault) = vaults.into_iter().find(|vault| !vault.is_dir()) {
            self.problems.push(SettingsProblem::NoSuchVault(vault));
        }
    }

    /// Records a problem unless the server and all hooks are registered exactly once, directly or through the plugin.
    fn check_complete(&mut self, events_without_hook: Vec<&'static str>) {
        if !self.has_plugin && !self.has_server {
            self.problems.push(SettingsProblem::NoServer);
        }
        if self.has_plugin && self.has_server {
            self.problems.push(SettingsProblem::ServerTwice);
        }
        if !self.has_plugin && !events_without_hook.is_empty() {
            self.problems.push(SettingsProblem::NoHooksOn(events_without_hook));
        }
    }
}

/// Reads the settings of `client`, and reports which of our server, hooks and plugin they register, and what is wrong
/// with those parts. An entry counts as ours if it runs the program of `launch` or another copy of `hive-vault`.
pub fn inspect(client: &Profile, launch: &Launch) -> Registration {
    let mut registration = Registration::default();
    let server_settings = registration.read_settings(&client.servers_file);
    let hook_settings = match &client.hooks {
        Some(hooks) if hooks.file != client.servers_file => registration.read_settings(&hooks.file),
        _ => server_settings.clone(),
    };
    let servers = &server_settings[client.servers_key];
    let entry = server_entry::find(servers, launch).map(|(_, entry)| entry);
    let hook_launch = server_entry::launch_for_hooks(servers, launch);

    // The server, the hooks and the plugin can each name a different program or vault, so all are collected.
    let mut programs = Vec::new();
    let mut vaults = Vec::new();
    if let Some(entry) = entry {
        registration.has_server = true;
        programs.extend(entry["command"].as_str().map(str::to_owned));
        vaults.extend(vaults::vault_in_variables(&server_entry::variables_for_hooks(entry)));
    }
    let mut events_without_hook = Vec::new();
    let mut untrusted_events = Vec::new();
    let mut needs_arguments = false;
    if let Some(hooks) = &client.hooks {
        for Subscription { event, .. } in hooks.subscriptions {
            let Some((listed, command)) =
                hook_entries::find_our_hook(&hook_settings, &hooks.file, event, &hook_launch)
            else {
                events_without_hook.push(*event);
                continue;
            };
            registration.hook_count += 1;
            vaults.extend(vaults::vault_in_variables(&command.variables));
            programs.push(command.program);
            registration.hook_lines.extend(listed.hook["command"].as_str().map(str::to_owned));
            needs_arguments |= !listed.hook["args"].is_null();
            if hooks.trust_check.is_some_and(|is_trusted| !is_trusted(&server_settings, &listed)) {
                untrusted_events.push(*event);
            }
        }
    }
    let plugins_key = client.hooks.as_ref().and_then(|hooks| hooks.plugins_key);
    if plugins_key.is_some_and(|key| has_plugin(&hook_settings[key])) {
        registration.has_plugin = true;
        registration.hook_lines.insert("hive-vault hook".to_owned());
        if !server_entry::program_exists("hive-vault") {
            registration.problems.push(SettingsProblem::PluginLacksProgram);
        }
    }
    if needs_arguments {
        registration.problems.push(SettingsProblem::HooksNeedArguments);
    }
    if !untrusted_events.is_empty() {
        registration.problems.push(SettingsProblem::Untrusted(untrusted_events));
    }
    if !registration.exists() {
        return registration;
    }

    registration.check_paths_exist(programs, vaults);
    if let Some((name, entry)) = server_entry::find(servers, launch) {
        let denied = hook_settings["permissions"]["deny"].as_array();
        if entry["enabled"] == false {
            registration.problems.push(SettingsProblem::ServerOff("enabled"));
        } else if denied.is_some_and(|rules| rules.contains(&format!("mcp__{name}").into())) {
            registration.problems.push(SettingsProblem::ServerOff("permissions.deny"));
        }
    }
    if let Some(environment) = entry.and_then(|entry| entry["env"].as_object()) {
        let unknown = config::unknown_variables(environment.keys().cloned());
        registration.problems.extend(unknown.into_iter().map(SettingsProblem::UnknownVariable));
    }
    let Some(hooks) = &client.hooks else { return registration };
    let runs_our_hooks = registration.hook_count > 0 || registration.has_plugin;
    if runs_our_hooks && hook_entries::count_brief_hooks(&hook_settings, hooks, &hook_launch) > 0 {
        registration.problems.push(SettingsProblem::BriefingTwice);
    }
    registration.check_complete(events_without_hook);
    if let Some((name, off_value)) = hooks.off_switch
        && (*setting(&hook_settings, name) == off_value || *setting(&server_settings, name) == off_value)
    {
        registration.problems.push(SettingsProblem::HooksOff(name));
    }
    registration
}

/// Whether our plugin is enabled in `plugins`, which maps each plugin's name to true or false.
fn has_plugin(plugins: &Value) -> bool {
    let Some(plugins) = plugins.as_object() else { return false };
    plugins.iter().any(|(name, is_enabled)| name.starts_with("hive-vault@") && *is_enabled == true)
}

/// The value of a setting such as `features.hooks`, or null if it is not set.
fn setting<'a>(settings: &'a Value, dotted_name: &str) -> &'a Value {
    dotted_name.split('.').fold(settings, |table, key| &table[key])
}
