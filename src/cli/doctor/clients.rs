//! Checks how the server and the hooks are registered in clients' settings.

use std::path::Path;

use clap::ValueEnum;

use super::diagnosis::Diagnosis::{self, Fault, Fine, Warning};
use crate::cli::init;
use crate::clients::{Client, MANUAL_SERVER_FILES};
use crate::config::{self, UnknownVariable};
use crate::platform::{files, process};
use crate::reply::counted;
use crate::setup::{Registration, SettingsProblem, try_hook};

/// Lists the clients that have us registered, through `setup` or by hand, or warns that none has.
pub fn check_any_registered(registrations: &[(Client, Registration)]) -> Diagnosis {
    let mut registered = manually_registered_clients();
    for (client, registration) in registrations {
        if registration.exists() {
            registered.push(client.profile().title);
        }
    }
    registered.sort_unstable();
    registered.dedup();
    if registered.is_empty() {
        Warning(format!(
            "none has hive-vault registered. Run `hive-vault setup`, or for the server alone: {}",
            init::registration_command(&process::program_path())
        ))
    } else {
        Fine(registered.join(", "))
    }
}

/// The names of the clients whose file in [`MANUAL_SERVER_FILES`] runs `hive-vault`. Each file is looked for in the
/// home folder and the working folder, and a name can occur more than once.
fn manually_registered_clients() -> Vec<&'static str> {
    // The name must be a command or an argument, because clients also list the folders that they were started in.
    let our_command = regex::Regex::new(r#"command"?\s*[:=]\s*["'][^"']*hive-vault|"hive-vault"\s*[,\]]"#)
        .expect("a constant pattern");
    let runs_our_program =
        |path: &Path| files::read_settings(path).is_some_and(|text| our_command.is_match(&text));
    let mut clients = Vec::new();
    for (client, file) in MANUAL_SERVER_FILES {
        if runs_our_program(&config::home().join(file)) || runs_our_program(Path::new(file)) {
            clients.push(client);
        }
    }
    clients
}

/// A diagnosis for each problem in the `registration` of `client`.
pub fn diagnose_problems(client: Client, registration: &Registration) -> Vec<Diagnosis> {
    registration.problems.iter().map(|problem| diagnose(client, problem)).collect()
}

/// A diagnosis for each problem in the `registration` of `client`. If it has none, its hooks are run, and one diagnosis says
/// that they fail or else what is registered. Empty if nothing is registered.
pub fn check_registration(client: Client, registration: &Registration) -> Vec<Diagnosis> {
    if !registration.problems.is_empty() {
        return diagnose_problems(client, registration);
    }
    for line in &registration.hook_lines {
        if let Err(error) = try_hook(line) {
            return vec![Fault(format!(
                "its hook `{line}` does not work. {} {}",
                error.cause,
                setup_advice(client)
            ))];
        }
    }
    let summary = if registration.has_plugin {
        "the plugin".to_owned()
    } else if !registration.has_server {
        return Vec::new();
    } else if registration.hook_count == 0 {
        "the server".to_owned()
    } else {
        format!("the server and {}, which answered a trial event", counted(registration.hook_count, "hook"))
    };
    vec![Fine(summary)]
}

fn setup_advice(client: Client) -> String {
    format!("Run `hive-vault setup {}`.", client.to_possible_value().unwrap_or_default().get_name())
}

/// The warning or fault for a `problem` in the settings of `client`, with its fix.
fn diagnose(client: Client, problem: &SettingsProblem) -> Diagnosis {
    let fix = setup_advice(client);
    match problem {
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
        SettingsProblem::HooksNeedArguments => Warning(format!(
            "its hooks have `args`, without which some clients start the server in their place. {fix}"
        )),
        SettingsProblem::Untrusted(events) => Warning(format!(
            "it does not run the hooks on {} until you trust them. Start it, and do that with /hooks.",
            events.join(", ")
        )),
        SettingsProblem::PluginLacksProgram => Warning(
            "its plugin runs hive-vault, which is not on this PATH. Add the program's folder to it."
                .to_owned(),
        ),
        SettingsProblem::ServerOff(setting) => {
            Warning(format!("its setting `{setting}` keeps the model from our tools. Remove that."))
        }
        SettingsProblem::HooksOff(setting) => {
            Warning(format!("its setting `{setting}` turns all hooks off. Remove that."))
        }
    }
}

/// The warning about a `HIVE_` variable that is not a setting, with the most similar setting if there is one.
pub fn unknown_variable(UnknownVariable { name, nearest }: &UnknownVariable) -> Diagnosis {
    Warning(match nearest {
        Some(nearest) => format!("{name} is no setting, and has no effect. Did you mean {nearest}?"),
        None => format!("{name} is no setting, and has no effect. `hive-vault config` lists the settings."),
    })
}
