//! `service`: installs, removes or queries the daemon's service.

use std::fs;
use std::process::ExitCode;
use std::time::Duration;

use super::{output, setup};
use crate::config::Config;
use crate::daemon::service::{Manager, Service, ServiceLaunch};
use crate::deadline::{Deadline, supervisor};
use crate::error::{Error, IoContext, Result};
use crate::platform::process;
use crate::text::lines;
use crate::workspace::{OpenVault, Workspace};

/// How long one command of the service manager may run.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum ServiceCommand {
    /// Write the service's file and start it
    Install,
    /// Stop the service and remove its file
    Uninstall,
    /// Say whether it is installed and running
    Status,
}

impl ServiceCommand {
    /// Builds the service for this system and the configured vault, then installs, removes or queries it.
    pub fn run(self) -> Result<ExitCode> {
        let config = Config::load()?;
        let program = match self {
            Self::Install => setup::permanent_program_path(&config, false)?,
            _ => process::program_path(),
        };
        let service = Manager::for_this_system().service(&ServiceLaunch::new(&config, &program));
        match self {
            Self::Install => install(&service, config),
            Self::Uninstall => uninstall(&service),
            Self::Status => Ok(print_status(&service)),
        }
    }
}

/// Writes the service file and starts the service. If starting fails, prints the commands to run by hand.
fn install(service: &Service, config: Config) -> Result<ExitCode> {
    // Nothing is installed for a vault that cannot be opened.
    OpenVault::open(&Workspace::new(config))?;
    let file = &service.file;
    fs::create_dir_all(file.parent().unwrap_or(file))
        .and_then(|()| fs::write(file, &service.contents))
        .cannot(format!("write {}", file.display()))?;
    output::print(&format!("Wrote {}.", file.display()));
    match service.start.iter().try_for_each(|command| run_manager_command(command)) {
        Ok(()) => output::print("Started. Register `hive-vault client` with your MCP clients."),
        Err(error) => {
            let commands: Vec<_> = service.start.iter().map(|command| command.join(" ")).collect();
            output::print_to_stderr(&format!(
                "Not started: {} To start it, run: {}",
                error.cause,
                commands.join(" && ")
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Stops the service and removes its file. A stop command that fails is reported, and the removal goes on.
fn uninstall(service: &Service) -> Result<ExitCode> {
    let file = &service.file;
    if !file.exists() {
        output::print("The service is not installed.");
        return Ok(ExitCode::SUCCESS);
    }
    for command in &service.stop {
        if let Err(error) = run_manager_command(command) {
            output::print_to_stderr(&error.cause);
        }
    }
    fs::remove_file(file).cannot(format!("remove {}", file.display()))?;
    output::print(&format!("Removed {}.", file.display()));
    Ok(ExitCode::SUCCESS)
}

/// Prints whether the service is installed and running. The exit code is a success only if it runs.
fn print_status(service: &Service) -> ExitCode {
    if !service.file.exists() {
        output::print("The service is not installed.");
        return ExitCode::FAILURE;
    }
    let is_running = run_manager_command(&service.query).is_ok();
    let state = if is_running { "running" } else { "not running" };
    output::print(&format!("Installed at {}; {state}.", service.file.display()));
    if is_running { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Runs a service manager's command, given as the program and its arguments. The error quotes the command's stderr.
fn run_manager_command(words: &[String]) -> Result<()> {
    let mut command = supervisor::command(&words[0]);
    command.args(&words[1..]);
    let deadline = Deadline::after(COMMAND_TIMEOUT);
    let output = supervisor::run(command, supervisor::Input::Bytes(Vec::new()), &deadline, drop)?;
    if output.succeeded() {
        Ok(())
    } else {
        Err(Error::failed(format!("`{}` failed: {}", words.join(" "), lines::one_line(&output.stderr)), ""))
    }
}
