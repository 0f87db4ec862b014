//! The files and commands that have the system keep the daemon running.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};

const NAME: &str = "hive-vault";

/// The service managers that we write for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    /// A user unit on Linux.
    Systemd,
    /// An agent on macOS.
    Launchd,
    /// A task on Windows.
    TaskScheduler,
}

/// What installing the service consists of.
pub struct Service {
    /// The file to write, and its bytes.
    pub file: (PathBuf, Vec<u8>),
    /// The commands that start it.
    pub start: Vec<Vec<String>>,
    /// The commands that stop it.
    pub stop: Vec<Vec<String>>,
    /// The command that succeeds while it runs.
    pub query: Vec<String>,
}

/// What the service runs, and the variables that it needs: it inherits none from the shell.
pub struct ServiceLaunch {
    program: String,
    variables: Vec<(&'static str, String)>,
}

impl ServiceLaunch {
    /// This program, on the vault and folders of `config`.
    pub fn of(config: &Config, program: &Path) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let folders = [
            ("HIVE_VAULT_PATH", &config.vault),
            ("HIVE_DATA_DIR", &config.data_dir),
            ("HIVE_CACHE_DIR", &config.cache_dir),
        ];
        Self { program: text(program), variables: folders.map(|(name, path)| (name, text(path))).into() }
    }
}

impl Manager {
    /// This system's.
    pub fn here() -> Self {
        match std::env::consts::OS {
            "macos" => Self::Launchd,
            "windows" => Self::TaskScheduler,
            _ => Self::Systemd,
        }
    }

    /// The service for `launch`.
    pub fn service(self, launch: &ServiceLaunch) -> Service {
        let config_folder = config::config_file().with_file_name("");
        match self {
            Self::Systemd => Service {
                file: (
                    config_folder.with_file_name("systemd").join(format!("user/{NAME}.service")),
                    systemd_unit(launch).into_bytes(),
                ),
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
                    start: vec![words_then("launchctl load -w", &file)],
                    stop: vec![words_then("launchctl unload -w", &file)],
                    query: words("launchctl list hive-vault"),
                    file: (file, launchd_agent(launch).into_bytes()),
                }
            }
            Self::TaskScheduler => {
                let file = config_folder.join(format!("{NAME}.xml"));
                let task = windows_task(launch, &config::account());
                Service {
                    start: vec![
                        words_then("schtasks /Create /F /TN hive-vault /XML", &file),
                        words("schtasks /Run /TN hive-vault"),
                    ],
                    stop: vec![
                        words("schtasks /End /TN hive-vault"),
                        words("schtasks /Delete /F /TN hive-vault"),
                    ],
                    query: words("schtasks /Query /TN hive-vault"),
                    file: (file, task.encode_utf16().flat_map(u16::to_le_bytes).collect()),
                }
            }
        }
    }
}

fn words(command: &str) -> Vec<String> {
    command.split(' ').map(str::to_owned).collect()
}

/// The words of `command`, and `file` as one more, whatever spaces it holds.
fn words_then(command: &str, file: &Path) -> Vec<String> {
    let mut words = words(command);
    words.push(file.to_string_lossy().into_owned());
    words
}

/// Exit 75 after an upgrade counts as a failure, so the new program starts; exit 0 does not.
fn systemd_unit(launch: &ServiceLaunch) -> String {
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
    format!(
        "[Unit]\nDescription=hive-vault daemon\n\n[Service]\nExecStart={} \
         serve\n{variables}Restart=on-failure\nRestartSec=2\n\n[Install]\nWantedBy=default.target\n",
        quote(&launch.program)
    )
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn launchd_agent(launch: &ServiceLaunch) -> String {
    let variables: String = launch
        .variables
        .iter()
        .map(|(name, value)| format!("<key>{name}</key><string>{}</string>", xml(value)))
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
        xml(&launch.program)
    )
}

/// Task Scheduler ignores exit codes, so the task restarts the daemon itself.
/// `conhost --headless` shows no window.
fn windows_task(launch: &ServiceLaunch, account: &str) -> String {
    let quote = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let variables: String =
        launch.variables.iter().map(|(name, value)| format!("$env:{name}={}; ", quote(value))).collect();
    let script = format!(
        "{variables}do {{ & {} serve; $code=$LASTEXITCODE; Start-Sleep 2 }} while ($code -ne 0)",
        quote(&launch.program)
    );
    format!(
        "\u{feff}<?xml version=\"1.0\" encoding=\"UTF-16\"?>
<Task version=\"1.2\" xmlns=\"http://schemas.microsoft.com/windows/2004/02/mit/task\">
<Triggers><LogonTrigger><UserId>{}</UserId></LogonTrigger></Triggers>
<Settings><ExecutionTimeLimit>PT0S</ExecutionTimeLimit><DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries><StopIfGoingOnBatteries>false</StopIfGoingOnBatteries></Settings>
<Actions><Exec><Command>conhost.exe</Command><Arguments>--headless powershell.exe -NoProfile -Command \"{}\"</Arguments></Exec></Actions>
</Task>
",
        xml(account),
        xml(&script)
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
