//! `service`: installs, removes or asks after the daemon's service.

use std::fs;
use std::process::ExitCode;
use std::time::Duration;

use super::{output, setup};
use crate::config::Config;
use crate::daemon::service::{Manager, ServiceLaunch};
use crate::deadline::{Deadline, supervisor};
use crate::error::{Error, IoContext, Result};
use crate::platform::process;
use crate::text::lines;
use crate::workspace::{OpenVault, Workspace};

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
    pub fn run(self) -> Result<ExitCode> {
        let config = Config::load()?;
        let program = match self {
            Self::Install => setup::lasting_program(&config, false)?,
            _ => process::program(),
        };
        let service = Manager::here().service(&ServiceLaunch::of(&config, &program));
        let (file, text) = &service.file;
        match self {
            Self::Install => {
                OpenVault::of(&Workspace::new(config))?;
                fs::create_dir_all(file.parent().unwrap_or(file))
                    .and_then(|()| fs::write(file, text))
                    .cannot(format!("write {}", file.display()))?;
                output::print(&format!("Wrote {}.", file.display()));
                let by_hand = format!(
                    "To start it, run: {}",
                    service.start.iter().map(|command| command.join(" ")).collect::<Vec<_>>().join(" && ")
                );
                match service.start.iter().try_for_each(|command| manage(command)) {
                    Ok(()) => output::print("Started. Register `hive-vault client` with your MCP clients."),
                    Err(error) => output::remark(&format!("Not started: {} {by_hand}", error.cause)),
                }
            }
            Self::Uninstall if file.exists() => {
                for command in &service.stop {
                    if let Err(error) = manage(command) {
                        output::remark(&error.cause);
                    }
                }
                fs::remove_file(file).cannot(format!("remove {}", file.display()))?;
                output::print(&format!("Removed {}.", file.display()));
            }
            Self::Uninstall => output::print("The service is not installed."),
            Self::Status if file.exists() => {
                let is_running = manage(&service.query).is_ok();
                output::print(&format!(
                    "Installed at {}; {}.",
                    file.display(),
                    if is_running { "running" } else { "not running" }
                ));
                return Ok(if is_running { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
            Self::Status => {
                output::print("The service is not installed.");
                return Ok(ExitCode::FAILURE);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn manage(words: &[String]) -> Result<()> {
    let mut command = supervisor::command(&words[0]);
    command.args(&words[1..]);
    let output = supervisor::run(
        command,
        supervisor::Input::Bytes(Vec::new()),
        &Deadline::after(Duration::from_secs(30)),
        drop,
    )?;
    if output.succeeded() {
        Ok(())
    } else {
        Err(Error::failed(format!("`{}` failed: {}", words.join(" "), lines::one_line(&output.stderr)), ""))
    }
}
