//! `doctor`: checks the setup, and gives the fix for whatever is wrong.
//!
//! Start with [`run`] in this file. Each check returns a `Diagnosis` from `diagnosis.rs`, which is printed as soon as it
//! is known. `clients.rs` checks clients' settings, `keys.rs` looks for keys in git, and `sources.rs` lists the
//! repository's own lessons and decisions.

mod clients;
mod diagnosis;
mod keys;
mod sources;

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use self::diagnosis::Diagnosis::{self, Fault, Fine, Warning};
use super::{output, server};
use crate::clients::Client;
use crate::commit;
use crate::config::{self, Config, SecretsMode};
use crate::deadline::{Deadline, FileLock};
use crate::error::{Hint, IoContext, Result};
use crate::git::{FileStatus, Repo};
use crate::memory::learning::{self, ClientSurvey, Scope};
use crate::memory::sources::survey;
use crate::platform::files;
use crate::reply::status::health;
use crate::reply::{self, Audience, counted};
use crate::setup::{Launch, inspect};
use crate::vault::PRIVATE_FILE;
use crate::vault::write::journal::Journal;
use crate::worker::{Availability, Provider, ProviderStatus};
use crate::workspace::{Call, Caller, Indexing, OpenVault, Session, Workspace};

/// Longer than any git command holds its lock, or any healthy commit waits.
const STALE_AGE: Duration = Duration::from_secs(30);

/// Prints diagnoses, and remembers whether any was a fault.
#[derive(Default)]
struct DoctorReport {
    has_fault: bool,
}

impl DoctorReport {
    /// Prints `diagnosis` under `topic`.
    fn add(&mut self, topic: &str, diagnosis: Diagnosis) {
        self.has_fault |= matches!(diagnosis, Fault(_));
        diagnosis.show(topic);
    }

    /// Prints the `result` of a check under `topic`. An error counts as a fault, without any hint to run `doctor`.
    fn add_result(&mut self, topic: &str, result: Result<Diagnosis>) {
        let diagnosis = result.unwrap_or_else(|error| match error.hint {
            Hint::RunDoctor => Fault(error.cause),
            _ => Fault(output::describe_error(&error)),
        });
        self.add(topic, diagnosis);
    }
}

/// Runs and prints every check. Exits with 1 if any finds a fault.
pub fn run() -> ExitCode {
    let mut report = DoctorReport::default();
    match Config::load() {
        Ok(config) => check_workspace(&server::workspace_with_config(config), &mut report),
        Err(error) => report.add_result("settings", Err(error)),
    }
    let variable_names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for variable in config::unknown_variables(variable_names) {
        report.add("environment", clients::unknown_variable(&variable));
    }
    check_clients(&mut report);
    if report.has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Prints the warnings and faults in the settings of `client`.
pub fn show_client_problems(client: Client, launch: &Launch) {
    let profile = client.profile();
    for diagnosis in clients::diagnose_problems(client, &inspect(&profile, launch)) {
        diagnosis.show(profile.title);
    }
}

/// Reports which clients have us registered, and then the state of each registration.
fn check_clients(report: &mut DoctorReport) {
    let mut registrations = Vec::new();
    if let Ok(launch) = Launch::for_this_program() {
        for client in Client::ALL {
            registrations.push((client, inspect(&client.profile(), &launch)));
        }
    }
    report.add("clients", clients::check_any_registered(&registrations));
    for (client, registration) in &registrations {
        for diagnosis in clients::check_registration(*client, registration) {
            report.add(client.profile().title, diagnosis);
        }
    }
}

/// Runs the checks that need valid settings: the data folder, the vault, the budget and the providers.
fn check_workspace(workspace: &Workspace, report: &mut DoctorReport) {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    report.add("settings", Fine(format!("valid ({})", config::config_file().display())));
    report.add_result("data folder", check_data_folder(&workspace.config.data_dir));
    match OpenVault::open(workspace) {
        Ok(vault) => {
            check_vault(&vault, &workspace.config, &deadline, report);
            check_repository(workspace, &deadline, report);
        }
        Err(error) => {
            let error = error.with_hint("Run `hive-vault init <folder>`, or set VAULT_PATH.");
            report.add_result("vault", Err(error));
        }
    }
    let workers = workspace.workers.status(&deadline);
    report.add_result(
        "budget",
        workers.month.map(|month| Fine(format!("${:.2} spent this month", month.spent()))),
    );
    for status in &workers.providers {
        report.add(status.provider.name(), check_provider(status, &workspace.config));
    }
}

/// Runs the checks of an open vault: private notes, git, keys, locks, the outbox and the search indexes.
fn check_vault(vault: &OpenVault, config: &Config, deadline: &Deadline, report: &mut DoctorReport) {
    report.add("vault", Fine(vault.root().display().to_string()));
    if !vault.vault.private_rules().is_empty() {
        report.add_result("private notes", check_private_rules(vault));
    }
    report.add_result("git", check_git(vault.repo(), deadline));
    if let Some(repo) = vault.repo()
        && config.secrets != SecretsMode::Allow
    {
        report.add("keys", keys::check_history(repo));
        // An error is ignored, because the check of git has already reported its cause.
        if let Ok(Some(diagnosis)) = keys::check_uncommitted_files(vault, deadline) {
            report.add("keys", diagnosis);
        }
    }
    report.add("locks", check_locks(vault.journal()));
    report.add("outbox", check_outbox(vault.journal()));
    let indexed = vault.build_index(Indexing::Words, deadline);
    report.add_result("index", indexed.map(|indexed| Fine(format!("{} notes", indexed.notes))));
    let semantic_status = vault.semantic_status(deadline);
    report.add_result(
        "search by meaning",
        semantic_status.map(|status| Fine(health::render_semantic_status(&Ok(status), Audience::Terminal))),
    );
}

/// Lists the sources in the working folder's repository, and the clients' transcripts of it.
fn check_repository(workspace: &Workspace, deadline: &Deadline, report: &mut DoctorReport) {
    let session = Session::default();
    let caller = Caller::at_command_line(&workspace.config);
    let call = Call::new(workspace, &session, &caller, deadline, reply::change::describe);
    // An error is ignored, because the checks of the vault have already reported its cause.
    if let Ok(Some(survey)) = survey(&call) {
        for diagnosis in sources::diagnose(&survey) {
            report.add("repository", diagnosis);
        }
    }
    if workspace.config.learn_from_sessions
        && let Some(scope) = Scope::of_caller(&call)
    {
        for client in learning::survey(&scope) {
            report.add("sessions", check_transcripts(&client));
        }
    }
}

/// Whether a client's transcripts of the working folder can be read.
fn check_transcripts(survey: &ClientSurvey) -> Diagnosis {
    let found = format!(
        "{} has {} here",
        survey.format.client_title(),
        counted(survey.transcript_count, "transcript")
    );
    if survey.is_unreadable {
        Warning(format!(
            "{found}, but the newest yield no prompt or command. Its format may have changed; upgrade hive-vault."
        ))
    } else {
        Fine(found)
    }
}

/// Whether a model provider is reachable and lists the configured models. A provider that is not set up is fine.
fn check_provider(status: &ProviderStatus, config: &Config) -> Diagnosis {
    let unlisted = status.unlisted_models().join(" or ");
    match (&status.availability, status.provider) {
        (Availability::Off(reason), _) => Fine((*reason).to_owned()),
        (Availability::Up(_), _) if unlisted.is_empty() => Fine("reachable".to_owned()),
        (Availability::Up(_), Provider::Ollama) => {
            Warning(format!("it lacks its model. Run `ollama pull {unlisted}`."))
        }
        // Some servers answer under any name, so this is only a warning.
        (Availability::Up(_), provider) => {
            let setting = match provider {
                Provider::Custom => "HIVE_WORKER_MODEL",
                _ => "HIVE_OPENROUTER_MODEL or HIVE_OPENROUTER_PAID_MODEL",
            };
            Warning(format!("it does not list {unlisted}. Set {setting} to one that it has."))
        }
        (Availability::Down(_), Provider::Ollama) if !config.ollama_is_chosen => {
            Fine("not running; only delegate_task would use it".to_owned())
        }
        (Availability::Down(cause), _) => {
            Fault(format!("down: {cause}. Start it, or correct its URL and key."))
        }
    }
}

/// Checks that the private rules are valid, that their file exists, that they cover renamed private notes, and that
/// every rule matches a file. Reports the first problem.
fn check_private_rules(open: &OpenVault) -> Result<Diagnosis> {
    let rules = open.vault.private_rules();
    rules.check().map_err(|error| error.with_hint("Mend it."))?;
    let files = rules.private_files();
    let summary = format!("{PRIVATE_FILE} hides {}", counted(files.len(), "file"));
    if !open.root().join(PRIVATE_FILE).exists() {
        return Ok(Warning(format!(
            "{PRIVATE_FILE} is missing, and its last rules still hide {}. \
             Put it back, or make an empty one to lift them.",
            counted(files.len(), "file")
        )));
    }
    if let Some(rename) = rules.renames_without_rule(&files).first() {
        return Ok(Warning(format!(
            "{} was renamed to {}, and what was private there stays hidden. Update its rule in {PRIVATE_FILE}, or add \
             `!{}` to show it.",
            rename.from,
            rename.to,
            rename.new_pattern()
        )));
    }
    let unmatched_lines: Vec<_> = rules.unmatched_lines(&files).iter().map(ToString::to_string).collect();
    if unmatched_lines.is_empty() {
        return Ok(Fine(summary));
    }
    Ok(Warning(format!(
        "{summary}, but nothing matches line {}. Check the spelling.",
        unmatched_lines.join(", ")
    )))
}

/// Checks that `folder` is writable, by creating it and a temporary file in it.
fn check_data_folder(folder: &Path) -> Result<Diagnosis> {
    files::create_private_folder(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .cannot(format!("write in {}", folder.display()))
        .map_err(|error| error.with_hint("Make it writable, or set HIVE_DATA_DIR."))?;
    Ok(Fine(folder.display().to_string()))
}

/// Checks that commits to the vault's repository will work, and reports the first problem. `repo` is `None` for a vault
/// that is not in git.
fn check_git(repo: Option<&Repo>, deadline: &Deadline) -> Result<Diagnosis> {
    let Some(repo) = repo else {
        return Ok(Warning("not a repository, so nothing is committed. Run `hive-vault init`.".to_owned()));
    };
    let conflicted =
        repo.status(&[""], deadline)?.into_iter().find(|(_, state)| *state == FileStatus::Conflicted);
    let diagnosis = if let Some(operation) = repo.unfinished_operation() {
        Fault(format!("a {operation} is in progress, so nothing is committed. Finish or abort it."))
    } else if let Some((path, _)) = conflicted {
        Fault(format!("{path} has an unresolved conflict. Edit it, then `git add` it."))
    } else if repo.ignores_vault(deadline) {
        Fault(
            "the repository around the vault ignores it, so nothing is committed. Run `hive-vault init`."
                .to_owned(),
        )
    } else if repo.is_detached() {
        Warning(
            "on no branch, so a checkout would leave new commits behind. Run `git switch -c <name>`."
                .to_owned(),
        )
    } else if !repo.missing_identity(deadline)?.is_empty() {
        Warning(
            "no identity, so commits are authored as hive-vault. Run `git config --global \
             user.name <name>`, and the same for user.email."
                .to_owned(),
        )
    } else {
        Fine("working".to_owned())
    };
    Ok(diagnosis)
}

/// Checks that no stale git lock blocks commits, and that no stuck process holds the write lock.
fn check_locks(journal: &Journal) -> Diagnosis {
    for lock in journal.repo().map(Repo::git_lock_files).unwrap_or_default() {
        if is_stale_git_lock(&lock) {
            let age = files::age(&lock).as_secs();
            let lock = lock.display();
            return Fault(format!(
                "{lock} is {age} s old and blocks every commit. If no git is running, delete it."
            ));
        }
    }
    let write_lock = journal.lock_file();
    if write_lock.exists()
        && FileLock::take(write_lock, "write", Duration::from_secs(3), &Deadline::none()).is_err()
    {
        return Fault(format!(
            "a process holds {} and blocks every write. End the stuck hive-vault; do not delete the file.",
            write_lock.display()
        ));
    }
    Fine("free".to_owned())
}

/// Whether git's `lock` file exists and stays. A recent lock gets two seconds to disappear, since a running git
/// releases it quickly.
fn is_stale_git_lock(lock: &Path) -> bool {
    let started = Instant::now();
    while lock.exists() && files::age(lock) < STALE_AGE && started.elapsed() < Duration::from_secs(2) {
        std::thread::sleep(Duration::from_millis(100));
    }
    lock.exists()
}

/// Checks the journal for a sync conflict, changes that are stuck before their commit, an unfinished change and records
/// of a newer version. Reports the first problem.
fn check_outbox(journal: &Journal) -> Diagnosis {
    let pending = journal.outbox_entries();
    if let Some(conflict) = commit::sync::last_conflict(journal) {
        return Fault(conflict);
    }
    if pending.iter().any(|change| change.held || change.age > STALE_AGE) {
        // The message names the last change that git refused, or else the first one that waits.
        let example = pending.iter().rfind(|change| change.held).or(pending.first());
        let example_path =
            example.and_then(|change| change.record.paths.first().cloned()).unwrap_or_default();
        return Fault(format!(
            "{} changes are saved but stuck before their commit. Add and commit {example_path} by hand to see \
             why; a running server retries them.",
            pending.len()
        ));
    }
    if journal.has_open_intent() {
        return Warning(health::OPEN_INTENT_WARNING.to_owned());
    }
    match journal.unknown_records() {
        Some(records) => Warning(health::render_unknown_records(&records)),
        None => Fine(format!("{} waiting", pending.len())),
    }
}
