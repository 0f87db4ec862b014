//! `setup`: registers the server and the hooks with clients, and says what it did to each file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use super::{doctor, init, learn, output};
use crate::clients::{Client, Permissions};
use crate::config::{self, Config};
use crate::error::{IoContext, Result};
use crate::platform::process;
use crate::setup::{self, Allowed, FileStep, Launch, MEMORY_TOOLS, RegisteredPart, SetupMode, stable_copy};

#[derive(clap::Args)]
pub struct SetupCommand {
    /// [default: those that are installed]
    #[arg(value_name = "CLIENT")]
    clients: Vec<Client>,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Which tools may run without a prompt [default: as before, or at first memory]
    #[arg(long, value_name = "TOOLS", conflicts_with = "remove")]
    allow: Option<Allowed>,
    /// Take the server, the hooks and the permissions out again
    #[arg(long)]
    remove: bool,
}

/// The result of setting up one client.
struct ClientOutcome {
    /// Whether no settings file had an error.
    is_complete: bool,
    /// Whether any settings file was written.
    has_changed: bool,
}

/// The program path to register: this program's, or that of a permanent copy if it runs from a cache. The copy is made
/// unless this is a dry run.
pub(super) fn permanent_program_path(config: &Config, is_dry_run: bool) -> Result<PathBuf> {
    let program = process::program_path();
    let Some(copy) = stable_copy::destination_for(&program, &config.data_dir) else { return Ok(program) };
    if !is_dry_run {
        stable_copy::install(&program, &copy).cannot(format!("copy the program to {}", copy.display()))?;
    }
    output::print(&format!(
        "This program runs from a cache that may be cleared, so a copy of it is used: {}. \
         Run this again to upgrade that.",
        copy.display()
    ));
    Ok(copy)
}

impl SetupCommand {
    /// Registers or removes the server and the hooks for each selected client. Exits with 1 if a settings file could
    /// not be changed.
    pub fn run(self) -> Result<ExitCode> {
        // Removal must work even if our own settings do not load, so it does not depend on them.
        let variables = if self.remove { BTreeMap::new() } else { config::locations_from_environment()? };
        let mut launch = Launch { variables, ..Launch::for_this_program()? };
        let config = if self.remove { None } else { Some(Config::load()?) };
        let mut missing_vault = None;
        if let Some(config) = config {
            launch.program = permanent_program_path(&config, self.dry_run)?.to_string_lossy().into_owned();
            missing_vault = self.make_default_vault(config)?;
        }
        let clients = self.selected_clients();
        if clients.is_empty() {
            output::print(
                "No client was found. Run this again when you have one, or name it: claude, codex, gemini, cursor, \
                 copilot or claude-desktop.",
            );
        }
        let data_dir = Config::load().ok().map(|config| config.data_dir);
        let mut outcomes = Vec::new();
        for client in clients {
            let marker =
                data_dir.as_ref().map(|folder| folder.join("allows-no-tool").join(client.profile().title));
            let allow = marker.as_ref().and_then(|marker| setup::chosen_or_remembered(self.allow, marker));
            outcomes.push(self.set_up_client(client, &launch, allow));
            if !self.dry_run
                && let Some(marker) = &marker
            {
                setup::remember_choice(!self.remove && allow == Some(Allowed::None), marker)?;
            }
        }
        if outcomes.iter().any(|outcome| outcome.has_changed) {
            output::print("\nRestart the clients for this to take effect.");
        }
        if let Some(vault) = missing_vault {
            output::print(&format!(
                "There is no vault at {} yet. Make or adopt one with `hive-vault init <folder>`.",
                vault.display()
            ));
        } else if !self.remove && !self.dry_run {
            // The clients are set up, whether or not their past sessions can be read.
            learn::report_after_setup().unwrap_or_else(|error| output::print_error(&error));
        }
        let is_complete = outcomes.iter().all(|outcome| outcome.is_complete);
        Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Creates the default vault if it is missing and no other is configured. Returns the path of a configured vault that
    /// is missing, which may be on a disk that is not mounted.
    fn make_default_vault(&self, config: Config) -> Result<Option<PathBuf>> {
        if config.vault.is_dir() {
            return Ok(None);
        }
        if config.vault != Config::default().vault || config.vault.is_symlink() || config.read_only {
            return Ok(Some(config.vault));
        }
        if self.dry_run {
            output::print(&format!("Would make the vault at {}.", config.vault.display()));
        } else {
            init::make_vault(config)?;
        }
        output::print("To use notes that you have instead, run `hive-vault init <folder>`.\n");
        Ok(None)
    }

    /// The clients named on the command line, or every installed client if none is named.
    fn selected_clients(&self) -> Vec<Client> {
        let all_clients = Client::ALL.into_iter();
        if self.clients.is_empty() {
            all_clients.filter(|client| client.profile().is_installed()).collect()
        } else {
            all_clients.filter(|client| self.clients.contains(client)).collect()
        }
    }

    /// Changes the settings files of `client`, or only checks them in a dry run, and prints the result for each file.
    fn set_up_client(&self, client: Client, launch: &Launch, allow: Option<Allowed>) -> ClientOutcome {
        let profile = client.profile();
        output::print_styled(&format!("# {}", profile.title));
        let mode = if self.remove { SetupMode::Remove } else { SetupMode::Add(allow) };
        let mut outcome = ClientOutcome { is_complete: true, has_changed: false };
        for step in setup::plan(&profile, mode, launch) {
            let result = if self.dry_run { step.check() } else { step.apply() };
            match result {
                Ok(()) => {
                    outcome.has_changed |= !self.dry_run && !step.parts.is_empty();
                    output::print_styled(&self.describe_step(&step));
                }
                Err(error) => {
                    outcome.is_complete = false;
                    let reason = output::describe_error(&error);
                    output::print_styled(&format!("[error] {} is left alone. {reason}", step.path.display()));
                }
            }
        }
        if outcome.is_complete && !self.dry_run && !self.remove {
            doctor::show_client_problems(client, launch);
        }
        if let Permissions::Unavailable(advice) = profile.permissions
            && !self.remove
        {
            let fallback = self
                .allow
                .map(|_| "--allow has no effect here; its permissions are set in the client itself.");
            if let Some(advice) = advice.or(fallback) {
                output::print(advice);
            }
        }
        outcome
    }

    /// The file's path, followed by what `step` registers in it or removes from it.
    fn describe_step(&self, step: &FileStep) -> String {
        let mut text = format!("{}:", step.path.display());
        for part in &step.parts {
            text += &if self.remove { self.describe_removal(part) } else { self.describe_addition(part) };
        }
        if step.parts.is_empty() {
            text += if self.remove { " nothing to remove." } else { " already set up." };
        }
        text
    }

    /// An indented line, starting with a line break, that reports the removal of `part`.
    fn describe_removal(&self, part: &RegisteredPart) -> String {
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        match part {
            RegisteredPart::Server { names, .. } => format!("\n  {verb} the server {}.", quote_names(names)),
            RegisteredPart::Hooks { .. } => format!("\n  {verb} the hooks."),
            RegisteredPart::Permission(_) => {
                format!("\n  {verb} the permission to run tools without a prompt.")
            }
        }
    }

    /// Indented lines, each starting with a line break, that report the registration of `part`.
    fn describe_addition(&self, part: &RegisteredPart) -> String {
        let verb = if self.dry_run { "Would register" } else { "Registered" };
        match part {
            RegisteredPart::Server { names, program, previous_program, had_forced_masking } => {
                let mut text = format!("\n  {verb} the server {}: {program}", quote_names(names));
                if let Some(previous_program) = previous_program {
                    text += &format!(", in place of {previous_program}");
                }
                if *had_forced_masking {
                    text += "\n  Its HIVE_SECRETS=mask goes: that is the default, and would overrule your config file.";
                }
                text
            }
            RegisteredPart::Hooks { command, events, replaces_brief } => {
                let instead = if *replaces_brief { ", in place of the one that ran `brief`" } else { "" };
                format!("\n  {verb} hooks on {}{instead}: {command}", events.join(", "))
            }
            RegisteredPart::Permission(allowed) => {
                let verb = if self.dry_run { "Would allow" } else { "Allowed" };
                match allowed {
                    Allowed::Memory => format!(
                        "\n  {verb} {} without a prompt; `--allow all` or `--allow none` changes that.",
                        MEMORY_TOOLS.join(" and ")
                    ),
                    Allowed::All => format!("\n  {verb} every tool without a prompt."),
                    Allowed::None => self.describe_removal(part),
                }
            }
        }
    }
}

/// `names` in backticks, separated by commas.
fn quote_names(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
