//! `setup`: registers the server and the hooks with clients, and says what it did to each file.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{doctor, output};
use crate::clients::{Client, Profile};
use crate::config::{self, Config};
use crate::error::{IoContext, Result};
use crate::platform::process;
use crate::setup::{self, FileStep, Launch, RegisteredPart, SetupMode, stable_copy};

#[derive(clap::Args)]
pub struct SetupCommand {
    /// [default: those that are installed]
    #[arg(value_name = "CLIENT")]
    clients: Vec<Client>,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Take the server and the hooks out again
    #[arg(long)]
    remove: bool,
}

/// The path to register: this program's, or that of a copy if it runs from a cache.
pub(super) fn lasting_program(config: &Config, is_dry_run: bool) -> Result<PathBuf> {
    let program = process::program();
    let Some(place) = stable_copy::place_for(&program, &config.data_dir) else { return Ok(program) };
    if !is_dry_run {
        stable_copy::make(&program, &place).cannot(format!("copy the program to {}", place.display()))?;
    }
    output::print(&format!(
        "This program runs from a cache that may be cleared, so a copy of it is used: {}. Run this again to upgrade that.",
        place.display()
    ));
    Ok(place)
}

impl SetupCommand {
    pub fn run(self) -> Result<ExitCode> {
        let (aim, mut launch) = match self.remove {
            true => (SetupMode::Remove, Launch::of_this_program()?),
            false => (
                SetupMode::Add,
                Launch { variables: config::places_from_environment()?, ..Launch::of_this_program()? },
            ),
        };
        let vault = if self.remove { None } else { Some(Config::load()?.vault) };
        let is_chosen = |client: &Client| {
            if self.clients.is_empty() {
                client.profile().is_installed()
            } else {
                self.clients.contains(client)
            }
        };
        let clients: Vec<_> = Client::ALL.into_iter().filter(is_chosen).collect();
        if clients.is_empty() {
            output::remark("No client was found. Name one: claude, codex, gemini, cursor or claude-desktop.");
            return Ok(ExitCode::FAILURE);
        }
        if !self.remove {
            launch.program = lasting_program(&Config::load()?, self.dry_run)?.to_string_lossy().into_owned();
        }
        let (mut is_complete, mut has_changed) = (true, false);
        for client in clients {
            let profile = client.profile();
            output::show(&format!("# {}", profile.title));
            let mut is_client_complete = true;
            for step in setup::plan(&profile, aim, &launch) {
                let outcome = if self.dry_run { step.check() } else { step.take() };
                is_client_complete &= outcome.is_ok();
                has_changed |= outcome.is_ok() && !step.parts.is_empty() && !self.dry_run;
                output::show(&match outcome {
                    Ok(()) => self.describe(&profile, &step),
                    Err(error) => {
                        format!("[error] {} is left alone. {}", step.path.display(), output::describe(&error))
                    }
                });
            }
            if is_client_complete && !self.dry_run && !self.remove {
                doctor::show_flaws(client, &launch);
            }
            is_complete &= is_client_complete;
        }
        if has_changed {
            output::print("\nRestart the clients for this to take effect.");
        }
        if let Some(vault) = vault.filter(|vault| !vault.is_dir()) {
            output::print(&format!(
                "There is no vault at {} yet. Make or adopt one with `hive-vault init <folder>`.",
                vault.display()
            ));
        }
        Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn describe(&self, client: &Profile, step: &FileStep) -> String {
        let verb = match (self.dry_run, self.remove) {
            (false, false) => "Registered",
            (false, true) => "Removed",
            (true, false) => "Would register",
            (true, true) => "Would remove",
        };
        let mut text = format!("{}:", step.path.display());
        for part in &step.parts {
            text += &match part {
                RegisteredPart::Server { names, .. } if self.remove => {
                    format!("\n  {verb} the server {}.", quoted(names))
                }
                RegisteredPart::Hooks { .. } if self.remove => format!("\n  {verb} the hooks."),
                RegisteredPart::Server { names, program, earlier, .. } => {
                    let instead =
                        earlier.as_ref().map_or(String::new(), |earlier| format!(", in place of {earlier}"));
                    format!("\n  {verb} the server {}: {program}{instead}", quoted(names))
                }
                RegisteredPart::Hooks { command, events, replace_brief } => {
                    let instead = if *replace_brief { ", in place of the one that ran `brief`" } else { "" };
                    format!("\n  {verb} hooks on {}{instead}: {command}", events.join(", "))
                }
            };
            if matches!(part, RegisteredPart::Server { forced_masking: true, .. }) && !self.remove {
                text += "\n  Its HIVE_SECRETS=mask goes: that is the default, and would overrule your config file.";
            }
            if matches!(part, RegisteredPart::Hooks { .. })
                && !self.remove
                && let Some(next_step) = client.hooks.as_ref().and_then(|hooks| hooks.next_step)
            {
                text += &format!("\n  {next_step}");
            }
        }
        if step.parts.is_empty() {
            text += if self.remove { " nothing to remove." } else { " already set up." };
        }
        text
    }
}

fn quoted(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
