//! What `setup` and `doctor` need to know about a client.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config;

/// A client's settings files and hook events.
pub struct Profile {
    /// The product's name.
    pub title: &'static str,
    /// The name of its program on the `PATH`, if it has one.
    pub program: Option<&'static str>,
    /// Its settings folder.
    pub folder: PathBuf,
    /// The file that lists its MCP servers.
    pub servers_file: PathBuf,
    /// The key of the servers in that file.
    pub servers_key: &'static str,
    /// How its hooks are registered, if it has hooks.
    pub hooks: Option<HookSettings>,
    /// How a tool is allowed to run without a prompt.
    pub permissions: Permissions,
}

/// Where a client records that a tool may run without a prompt.
pub enum Permissions {
    /// As `mcp__<server>__<tool>` in the list `permissions.allow` of the hooks' file.
    AllowList,
    /// As approval modes in the server's entry.
    ServerEntry,
    /// In a policy file of our own, in this folder.
    PolicyFolder(PathBuf),
    /// Nowhere that `setup` can write. This says what the user can do, if anything.
    Unavailable(Option<&'static str>),
}

/// How a client's hooks are registered.
pub struct HookSettings {
    /// The file that lists the hooks. It may be the servers' file too.
    pub file: PathBuf,
    /// How that file lists the hooks of one event.
    pub layout: HookLayout,
    /// Whether a hook that fails blocks the session, as ours would once the program has been removed.
    pub blocks_on_failure: bool,
    /// The events on which the client is to run `hive-vault hook`.
    pub subscriptions: &'static [Subscription],
    /// The dotted name of the setting that turns all hooks off, and the value that does so.
    pub off_switch: Option<(&'static str, bool)>,
    /// The key of the enabled plugins in that file, if our plugin is for this client.
    pub plugins_key: Option<&'static str>,
    /// Tells from the settings in the servers' file whether the user has trusted a hook, if the client runs only those.
    pub trust_check: Option<fn(&Value, &ListedHook) -> bool>,
}

/// A hook, and its place in a settings file.
pub struct ListedHook<'a> {
    /// The file that lists it.
    pub file: &'a Path,
    /// The client's name for its event.
    pub event: &'a str,
    /// The position of its entry among those of the event, and its own position in that entry's group.
    pub position: (usize, usize),
    /// The matcher of its entry, or null.
    pub matcher: &'a Value,
    /// The hook's own settings.
    pub hook: &'a Value,
}

/// How a settings file lists the hooks of one event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HookLayout {
    /// In groups, each with a matcher.
    Groups {
        /// The name that our hook gets, if hooks have names.
        name: Option<&'static str>,
        /// The unit of a hook's `timeout`: 1 for seconds, 1000 for milliseconds.
        timeout_units_per_second: u64,
    },
    /// Directly, in a file that must have `version` and `hooks` even when it has no hook.
    VersionedList {
        /// Whether a hook says that its `type` is `command`.
        is_typed: bool,
    },
}

/// An event on which a client runs our hook.
pub struct Subscription {
    /// The client's name for the event.
    pub event: &'static str,
    /// A regex of the tools for which the hook runs.
    pub matcher: Option<&'static str>,
}

impl Profile {
    /// Whether the client has settings on this machine, or its program is on the `PATH`.
    pub fn is_installed(&self) -> bool {
        self.folder.is_dir() || self.servers_file.exists() || self.program.is_some_and(config::is_on_path)
    }
}

impl HookLayout {
    /// Whether the file must have `version` and `hooks`.
    pub fn is_versioned(self) -> bool {
        matches!(self, Self::VersionedList { .. })
    }
}

impl Subscription {
    /// A subscription to every occurrence of `event`.
    pub(super) const fn to(event: &'static str) -> Self {
        Self { event, matcher: None }
    }

    /// A subscription to `event` for the tools that `matcher` matches.
    pub(super) const fn for_tools(event: &'static str, matcher: &'static str) -> Self {
        Self { event, matcher: Some(matcher) }
    }

    /// Whether the event is the start of a session.
    pub fn is_session_start(&self) -> bool {
        self.event.eq_ignore_ascii_case("SessionStart")
    }
}
