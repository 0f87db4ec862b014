//! Builds the service file and the commands with which each system's service manager keeps the daemon running.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::shell::quote_for_powershell;

const NAME: &str = "hive-vault";

/// A supported service manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    /// A user unit on Linux.
    Systemd,
    /// An agent on macOS.
    Launchd,
    /// A task on Windows.
    TaskScheduler,
}

/// The file and the commands that install and control the service. A command is a program and its arguments.
pub struct Service {
    /// The path of the service file.
    pub file: PathBuf,
    /// The bytes to write to the service file.
    pub contents: Vec<u8>,
    /// The commands that start the service.
    pub start: Vec<Vec<String>>,
    /// The commands that stop the service.
    pub stop: Vec<Vec<String>>,
    /// A command that succeeds while the service runs.
    pub query: Vec<String>,
}

/// The program that the service runs, and the variables that it needs, since it inherits none from the shell.
pub struct ServiceLaunch {
    program: String,
    variables: Vec<(&'static str, String)>,
}

impl ServiceLaunch {
    /// Runs `program` with the vault, data folder and cache folder of `config`.
    pub fn new(config: &Config, program: &Path) -> Self {
        let to_text = |path: &Path| path.to_string_lossy().into_owned();
        let variables = vec![
            ("HIVE_VAULT_PATH", to_text(&config.vault)),
            ("HIVE_DATA_DIR", to_text(&config.data_dir)),
            ("HIVE_CACHE_DIR", to_text(&config.cache_dir)),
        ];
        Self { program: to_text(program), variables }
    }
}

impl Manager {
    /// The service manager of the operating system that this program runs on.
    pub fn for_this_system() -> Self {
        match std::env::consts::OS {
            "macos" => Self::Launchd,
            "windows" => Self::TaskScheduler,
            _ => Self::Systemd,
        }
    }

    /// The file and commands with which this manager runs `launch`.
    pub fn service(self, launch: &ServiceLaunch) -> Service {
        let config_folder = config::config_file().with_file_name("");
        match self {
            Self::Systemd => Service {
                file: config_folder.with_file_name("systemd").join(format!("user/{NAME}.service")),
                contents: systemd_unit(launch).into_bytes(),
                start: vec![
                    words("systemctl --user daemon-reload"),
                    words("systemctl --user enable hive-vault.service"),
                    words("systemctl --user restart hive-vault.service"),
                ],
                stop: vec![words("systemctl --user disable --now hive-vault.service")],
                query: words("systemctl --user is-active hive-vault.service"),
            },
            Self::Launchd => {
                let file = config::home().join(format!("Library/LaunchAgents/{NAME}.plist"));
                Service {
                    start: vec![words_with_path("launchctl load -w", &file)],
                    stop: vec![words_with_path("launchctl unload -w", &file)],
                    query: words("launchctl list hive-vault"),
                    file,
                    contents: launchd_agent(launch).into_bytes(),
                }
            }
            Self::TaskScheduler => {
                let file = config_folder.join(format!("{NAME}.xml"));
                let task = windows_task(launch, &config::windows_account());
                Service {
                    start: vec![
                        words_with_path("schtasks /Create /F /TN hive-vault /XML", &file),
                        words("schtasks /Run /TN hive-vault"),
                    ],
                    stop: vec![
                        words("schtasks /End /TN hive-vault"),
                        words("schtasks /Delete /F /TN hive-vault"),
                    ],
                    query: words("schtasks /Query /TN hive-vault"),
                    file,
                    contents: task.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                }
            }
        }
    }
}

fn words(command: &str) -> Vec<String> {
    command.split(' ').map(str::to_owned).collect()
}

/// The words of `command`, and `file` as one more, whatever spaces it holds.
fn words_with_path(command: &str, file: &Path) -> Vec<String> {
    let mut words = words(command);
    words.push(file.to_string_lossy().into_owned());
    words
}

/// The text of the systemd user unit. The daemon exits with 75 after an upgrade, which counts as a failure, so systemd
/// starts the new program. After exit code 0 it stays stopped.
fn systemd_unit(launch: &ServiceLaunch) -> String {
    // systemd reads C-style escapes inside double quotes, and expands a `%` unless it is doubled.
    let quote = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%").replace('\n', r"\n")
        )
    };
    let variables: String = launch
        .variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
        .collect();
    let program = quote(&launch.program);
    format!(
        "\
[Unit]
Description=hive-vault daemon

[Service]
ExecStart={program} serve
{variables}Restart=on-failure
RestartSec=2

[Install]
WantedBy=default.target
"
    )
}

fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The property list of the launchd agent, which restarts the daemon unless it exits with 0.
fn launchd_agent(launch: &ServiceLaunch) -> String {
    let variables: String = launch
        .variables
        .iter()
        .map(|(name, value)| format!("<key>{name}</key><string>{}</string>", escape_xml(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>{NAME}</string>
<key>ProgramArguments</key><array><string>{}</string><string>serve</string></array>
<key>EnvironmentVariables</key><dict>{variables}</dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
"#,
        escape_xml(&launch.program)
    )
}

/// The XML of a scheduled task that starts the daemon when `account` logs on. Task Scheduler ignores exit codes, so a
/// PowerShell loop restarts the daemon until it exits with 0. `conhost --headless` keeps a window from appearing.
fn windows_task(launch: &ServiceLaunch, account: &str) -> String {
    let variables: String = launch
        .variables
        .iter()
        .map(|(name, value)| format!("$env:{name}={}; ", quote_for_powershell(value)))
        .collect();
    let script = format!(
        "{variables}do {{ & {} serve; $code=$LASTEXITCODE; Start-Sleep 2 }} while ($code -ne 0)",
        quote_for_powershell(&launch.program)
    );
    format!(
        "\u{feff}<?xml version=\"1.0\" encoding=\"UTF-16\"?>
<Task version=\"1.2\" xmlns=\"http://schemas.microsoft.com/windows/2004/02/mit/task\">
<Triggers><LogonTrigger><UserId>{}</UserId></LogonTrigger></Triggers>
<Settings><ExecutionTimeLimit>PT0S</ExecutionTimeLimit><DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries><StopIfGoingOnBatteries>false</StopIfGoingOnBatteries></Settings>
<Actions><Exec><Command>conhost.exe</Command><Arguments>--headless powershell.exe -NoProfile -Command \"{}\"</Arguments></Exec></Actions>
</Task>
",
        escape_xml(account),
        escape_xml(&script)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_file_keeps_odd_paths_as_text() {
        let launch = ServiceLaunch {
            program: "/opt/my tools/hive-vault".to_owned(),
            variables: vec![("HIVE_VAULT_PATH", "/notes/R&D 100% it's".to_owned())],
        };
        insta::assert_snapshot!("systemd", systemd_unit(&launch));
        insta::assert_snapshot!("launchd", launchd_agent(&launch));
        insta::assert_snapshot!("windows", windows_task(&launch, r"PC\user"));
    }
}
