//! `doctor`: checks the setup, and gives the fix for whatever is wrong.

mod clients;
mod finding;
mod keys;

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use self::finding::Diagnosis::{self, Fault, Fine, Warning};
use super::{output, server};
use crate::clients::Client;
use crate::commit;
use crate::config::{self, Config, SecretsMode};
use crate::deadline::{Deadline, FileLock};
use crate::error::{Hint, IoContext, Result};
use crate::git::{FileStatus, Repo};
use crate::platform::files;
use crate::reply::status::health;
use crate::reply::{Audience, counted};
use crate::setup::{Launch, inspect};
use crate::vault::PRIVATE_FILE;
use crate::vault::write::journal::Journal;
use crate::worker::{Availability, Provider, ProviderStatus};
use crate::workspace::{Indexing, OpenVault, Workspace};

/// Longer than any git command holds its lock, or any healthy commit waits.
const STALE: Duration = Duration::from_secs(30);

pub fn run() -> ExitCode {
    let mut is_well = true;
    let mut report = |topic: &str, finding: Result<Diagnosis>| {
        let finding = finding.unwrap_or_else(|error| match error.hint {
            Hint::RunDoctor => Fault(error.cause),
            _ => Fault(output::describe(&error)),
        });
        is_well &= !matches!(finding, Fault(_));
        finding.show(topic);
    };
    match Config::load() {
        Ok(config) => examine(&server::for_command_with(config), &mut report),
        Err(error) => report("settings", Err(error)),
    }
    let variables = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for variable in config::unknown_variables(variables) {
        report("environment", Ok(clients::unknown_variable(&variable)));
    }
    let launch = Launch::of_this_program();
    let registrations: Vec<_> = launch
        .iter()
        .flat_map(|launch| Client::ALL.map(|client| (client, inspect(&client.profile(), launch))))
        .collect();
    report("clients", Ok(clients::registered(&registrations)));
    for (client, registration) in &registrations {
        for finding in clients::findings(*client, registration) {
            report(client.profile().title, Ok(finding));
        }
    }
    if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints what is still wrong in the settings of `client`.
pub fn show_flaws(client: Client, launch: &Launch) {
    for finding in clients::findings(client, &inspect(&client.profile(), launch)) {
        if !matches!(finding, Fine(_)) {
            finding.show(client.profile().title);
        }
    }
}

fn examine(workspace: &Workspace, report: &mut impl FnMut(&str, Result<Diagnosis>)) {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    report("settings", Ok(Fine(format!("valid ({})", config::config_file().display()))));
    report("data folder", writable(&workspace.config.data_dir));
    match OpenVault::of(workspace) {
        Ok(vault) => {
            report("vault", Ok(Fine(vault.root().display().to_string())));
            if !vault.vault.private().is_empty() {
                report("private notes", private_notes(&vault));
            }
            report("git", git(vault.repo(), &deadline));
            if let Some(repo) = vault.repo().filter(|_| workspace.config.secrets != SecretsMode::Allow) {
                report("keys", Ok(keys::in_history(repo)));
                // The check of git has reported whatever keeps this one from running.
                if let Ok(Some(finding)) = keys::in_files(&vault, &deadline) {
                    report("keys", Ok(finding));
                }
            }
            report("locks", Ok(locks(vault.journal())));
            report("outbox", Ok(outbox(vault.journal())));
            let indexed = vault.build_index(Indexing::Words, &deadline);
            report("index", indexed.map(|indexed| Fine(format!("{} notes", indexed.notes))));
            let meaning = vault.meaning_status(&deadline);
            report(
                "search by meaning",
                meaning.map(|status| Fine(health::meaning(&Ok(status), Audience::Terminal))),
            );
        }
        Err(error) => {
            report("vault", Err(error.with_hint("Run `hive-vault init <folder>`, or set VAULT_PATH.")))
        }
    }
    let workers = workspace.workers.status(&deadline);
    report("budget", workers.month.map(|month| Fine(format!("${:.2} spent this month", month.spent()))));
    for status in &workers.providers {
        report(status.provider.name(), Ok(provider(status, &workspace.config)));
    }
}

fn provider(status: &ProviderStatus, config: &Config) -> Diagnosis {
    let unlisted = status.unlisted_models().join(" or ");
    match (&status.availability, status.provider) {
        (Availability::Off(reason), _) => Fine((*reason).to_owned()),
        (Availability::Up(_), _) if unlisted.is_empty() => Fine("reachable".to_owned()),
        (Availability::Up(_), Provider::Ollama) => {
            Warning(format!("it lacks its model. Run `ollama pull {unlisted}`."))
        }
        // Some servers answer under any name, so this is no sure fault.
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

fn private_notes(open: &OpenVault) -> Result<Diagnosis> {
    let rules = open.vault.private();
    rules.check().map_err(|error| error.with_hint("Mend it."))?;
    let files = rules.private_files();
    let hides = format!("{PRIVATE_FILE} hides {}", counted(files.len(), "file"));
    if !open.root().join(PRIVATE_FILE).exists() {
        return Ok(Warning(format!(
            "{PRIVATE_FILE} is missing, and its last rules still hide {}. Put it back, or make an empty one to lift them.",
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
    let idle: Vec<_> = rules.idle_lines(&files).iter().map(ToString::to_string).collect();
    if idle.is_empty() {
        return Ok(Fine(hides));
    }
    Ok(Warning(format!("{hides}, but nothing matches line {}. Check the spelling.", idle.join(", "))))
}

fn writable(folder: &Path) -> Result<Diagnosis> {
    let probe = files::create_private_folder(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .cannot(format!("write in {}", folder.display()));
    probe
        .map(|_| Fine(folder.display().to_string()))
        .map_err(|error| error.with_hint("Make it writable, or set HIVE_DATA_DIR."))
}

fn git(repo: Option<&Repo>, deadline: &Deadline) -> Result<Diagnosis> {
    let Some(repo) = repo else {
        return Ok(Warning("not a repository, so nothing is committed. Run `hive-vault init`.".to_owned()));
    };
    let conflicted =
        repo.status(&[""], deadline)?.into_iter().find(|(_, state)| *state == FileStatus::Conflicted);
    Ok(match repo.unfinished_operation() {
        None if let Some((path, _)) = conflicted => {
            Fault(format!("{path} has an unresolved conflict. Edit it, then `git add` it."))
        }
        None if repo.ignores_vault(deadline) => Fault(
            "the repository around the vault ignores it, so nothing is committed. Run `hive-vault init`."
                .to_owned(),
        ),
        Some(operation) => {
            Fault(format!("a {operation} is in progress, so nothing is committed. Finish or abort it."))
        }
        None if repo.is_detached() => Warning(
            "on no branch, so a checkout would leave new commits behind. Run `git switch -c <name>`."
                .to_owned(),
        ),
        None if repo.missing_identity(deadline)?.is_empty() => Fine("working".to_owned()),
        None => Warning(
            "no identity, so commits are authored as hive-vault. Run `git config --global \
             user.name <name>`, and the same for user.email."
                .to_owned(),
        ),
    })
}

fn locks(journal: &Journal) -> Diagnosis {
    for lock in journal.repo().map(Repo::commit_locks).unwrap_or_default() {
        if is_left_over(&lock) {
            let (lock, age) = (lock.display(), files::age(&lock).as_secs());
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

/// Whether one of git's locks is there and stays. A live git lets go of it in a moment.
fn is_left_over(lock: &Path) -> bool {
    let started = Instant::now();
    while lock.exists() && files::age(lock) < STALE && started.elapsed() < Duration::from_secs(2) {
        std::thread::sleep(Duration::from_millis(100));
    }
    lock.exists()
}

fn outbox(journal: &Journal) -> Diagnosis {
    let waiting = journal.pending();
    match (commit::sync::conflict(journal), waiting.iter().any(|pending| pending.held || pending.age > STALE))
    {
        (Some(conflict), _) => Fault(conflict),
        (None, true) => Fault(format!(
            "{} changes are saved but stuck before their commit. Add and commit {} by hand to see \
             why; a running server retries them.",
            waiting.len(),
            waiting
                .iter()
                .rfind(|pending| pending.held)
                .or(waiting.first())
                .and_then(|pending| pending.record.paths.first().cloned())
                .unwrap_or_default()
        )),
        (None, false) if journal.has_open_intent() => Warning(health::OPEN_CHANGE.to_owned()),
        (None, false) if let Some(records) = journal.unknown_records() => {
            Warning(health::unknown_records(&records))
        }
        (None, false) => Fine(format!("{} waiting", waiting.len())),
    }
}
