//! Checks what clients' settings have of the server and the hooks.

use clap::ValueEnum;

use super::finding::Diagnosis::{self, Fault, Fine, Warning};
use crate::cli::init;
use crate::clients::{Client, MANUAL_SERVER_FILES};
use crate::config::{self, UnknownVariable};
use crate::platform::{files, process};
use crate::reply::counted;
use crate::setup::{Registration, SettingsProblem};

/// Which clients have the server, through `setup` or by hand.
pub fn registered(registrations: &[(Client, Registration)]) -> Diagnosis {
    // As a command or an argument: clients also list the folders that they were started in.
    let entry = regex::Regex::new(r#"command"?\s*[:=]\s*["'][^"']*hive-vault|"hive-vault"\s*[,\]]"#)
        .expect("a constant pattern");
    let names_us = |file: &str| {
        [config::home().join(file), file.into()]
            .iter()
            .filter_map(|path| files::read_settings(path))
            .any(|text| entry.is_match(&text))
    };
    let mut registered: Vec<_> =
        MANUAL_SERVER_FILES.iter().filter(|(_, file)| names_us(file)).map(|(client, _)| *client).collect();
    registered.extend(
        registrations.iter().filter(|(_, own)| own.exists()).map(|(client, _)| client.profile().title),
    );
    registered.sort_unstable();
    registered.dedup();
    if registered.is_empty() {
        Warning(format!(
            "none has hive-vault registered. Run `hive-vault setup`, or for the server alone: {}",
            init::registration(&process::program())
        ))
    } else {
        Fine(registered.join(", "))
    }
}

/// Nothing for a client that has nothing of ours.
pub fn findings(client: Client, registration: &Registration) -> Vec<Diagnosis> {
    let name = client.to_possible_value().unwrap_or_default();
    let fix = format!("Run `hive-vault setup {}`.", name.get_name());
    let finding = |flaw: &SettingsProblem| match flaw {
        SettingsProblem::Unreadable(path, error) => {
            Warning(format!("{} cannot be checked. {}", path.display(), error.cause))
        }
        SettingsProblem::NoSuchProgram(path) if path.contains(['/', '\\']) => {
            Fault(format!("it runs {path}, which is not there. {fix}"))
        }
        // The client may have another PATH than this process.
        SettingsProblem::NoSuchProgram(name) => {
            Warning(format!("it runs {name}, which is not on this PATH. {fix}"))
        }
        SettingsProblem::NoServer => Warning(format!("it has the hooks, but not the server. {fix}")),
        SettingsProblem::NoSuchVault(path) => Fault(format!(
            "it names the vault {}, which is not there. Correct its VAULT_PATH.",
            path.display()
        )),
        SettingsProblem::BriefingTwice => Warning(
            "a hook of yours runs `hive-vault brief`, so sessions are briefed twice. Take that out."
                .to_owned(),
        ),
        SettingsProblem::ServerTwice => Warning(
            "the plugin has the server too, so the model pays for the tools twice. \
             Uninstall the plugin, or run `hive-vault setup claude --remove`."
                .to_owned(),
        ),
        SettingsProblem::UnknownVariable(variable) => unknown_variable(variable),
        SettingsProblem::NoHooksOn(events) => {
            Warning(format!("it has no hook on {}. {fix}", events.join(", ")))
        }
        SettingsProblem::HooksOff(setting) => {
            Warning(format!("its setting `{setting}` turns all hooks off. Remove that."))
        }
    };
    match registration {
        Registration { flaws, .. } if !flaws.is_empty() => flaws.iter().map(finding).collect(),
        Registration { has_plugin: true, .. } => vec![Fine("the plugin".to_owned())],
        Registration { has_server: false, .. } => Vec::new(),
        Registration { hooks: 0, .. } => vec![Fine("the server".to_owned())],
        Registration { hooks, .. } => vec![Fine(format!("the server and {}", counted(*hooks, "hook")))],
    }
}

/// The warning about a variable that has no effect.
pub fn unknown_variable(UnknownVariable { name, nearest }: &UnknownVariable) -> Diagnosis {
    Warning(match nearest {
        Some(nearest) => format!("{name} is no setting, and has no effect. Did you mean {nearest}?"),
        None => format!("{name} is no setting, and has no effect. `hive-vault config` lists the settings."),
    })
}
