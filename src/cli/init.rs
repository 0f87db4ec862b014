//! `init`: makes or adopts a vault. It overwrites nothing, so it is safe to repeat.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::{output, server, tools};
use crate::config::{self, Config};
use crate::deadline::Deadline;
use crate::error::{Cannot, Error, Result};
use crate::git::{FileStatus, Repo};
use crate::platform::process;
use crate::text::lines;
use crate::tools::Hive;
use crate::vault::{Section, Vault};

/// What Obsidian rewrites all day, where its plugins keep API keys, and what its user has thrown away.
const IGNORED: &str = ".obsidian/workspace*.json\n.obsidian/plugins/*/data.json\n.trash/\n.DS_Store\n";

#[derive(clap::Args)]
pub struct Init {
    /// The vault's folder [default: the configured one, or ~/Projects/knowledge]
    dir: Option<PathBuf>,
    /// Also start this project
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

impl Init {
    pub fn run(self) -> Result<ExitCode> {
        let mut config = Config::load()?;
        config.check_writable()?;
        let folder = self
            .dir
            .map_or_else(|| config.vault.clone(), |dir| dir.to_str().map_or(dir.clone(), config::expand));
        let real = |folder: &Path| dunce::canonicalize(folder).ok();
        if real(&folder).zip(real(&config::home())).is_some_and(|(folder, home)| home.starts_with(folder)) {
            return Err(Error::refused(
                format!("{} holds your whole home folder, keys included.", folder.display()),
                "Name a folder for the notes alone, such as `hive-vault init ~/notes`.",
            ));
        }
        let earlier = real(&config.vault).filter(|earlier| Some(earlier) != real(&folder).as_ref());
        let is_new = fs::read_dir(&folder).map_or(true, |mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))
        });
        // In a vault that has none, a scope folder would stop the top-level folders from being projects.
        let first_scope = config
            .scopes
            .first()
            .filter(|_| is_new)
            .map_or(folder.clone(), |scope| folder.join(&scope.folder));
        config.vault = fs::create_dir_all(first_scope)
            .and_then(|()| dunce::canonicalize(&folder))
            .cannot(format!("make the vault at {}", folder.display()))?;
        let hive = server::for_command_with(config);
        let vault = Vault::open(&hive.config)?;
        output::print(&format!(
            "{} {}.",
            if is_new { "Made the vault at" } else { "Using the vault at" },
            vault.root().display()
        ));
        match vault.repo().filter(|repo| !repo.ignores_vault(&Deadline::after(hive.config.tool_timeout))) {
            Some(repo) if repo.prefix().is_empty() => {}
            Some(repo) => output::print(&format!(
                "Its changes are committed to the repository around it, {}. For one \
                 of its own, run `git init` in it.",
                repo.git_dir().display()
            )),
            None => output::print(&put_in_git(&hive, &vault).map_or_else(
                |error| {
                    format!("It is not in git, so changes are not committed. {}", output::describe(&error))
                },
                |()| "Put it in git.".to_owned(),
            )),
        }
        if let Some(repo) = vault.repo().filter(|repo| has_loose_plugin_settings(&hive, repo)) {
            repo.exclude("**/.obsidian/plugins/*/data.json\n").cannot("tell git what to ignore")?;
            output::print(
                "Plugins' data.json files can hold keys, so git now ignores those that it does not track.",
            );
        }
        if let Some(name) = &self.project {
            output::print(&start_project(&hive, &vault, name)?);
        }
        config::save_vault_path(vault.root())?;
        output::print(&format!("Saved its path in {}.", config::config_file().display()));
        if Vault::open(&Config::load()?).map_or(true, |configured| configured.root() != vault.root()) {
            output::print(
                "VAULT_PATH or HIVE_VAULT_PATH is set to another folder, and wins wherever it is set.",
            );
        } else if let Some(earlier) = earlier {
            output::print(&format!("Until now the vault was {}, which is left as it is.", earlier.display()));
        }
        output::print(&format!("\nRegister it with Claude Code:\n  {}", registration(&process::program())));
        Ok(ExitCode::SUCCESS)
    }
}

/// The command that registers `program`. Its full path works in clients that have another PATH.
pub fn registration(program: &Path) -> String {
    let path = program.to_string_lossy();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let quoted = match is_plain {
        true => path.into_owned(),
        false if std::env::consts::OS == "windows" => format!("\"{path}\""),
        false => format!("'{}'", path.replace('\'', r"'\''")),
    };
    format!("claude mcp add --scope user hive -- {quoted}")
}

fn put_in_git(hive: &Hive, vault: &Vault) -> Result<()> {
    Repo::create(vault.root(), &Deadline::after(hive.config.tool_timeout))?;
    fs::File::create_new(vault.root().join(".gitignore"))
        .and_then(|mut file| std::io::Write::write_all(&mut file, IGNORED.as_bytes()))
        .or_else(|error| vault.repo().ok_or(error)?.exclude(IGNORED))
        .cannot("tell git what to ignore")?;
    tools::call(hive, "vault_commit", json!({ "message": "vault: start" })).map(drop)
}

/// Whether the next commit of everything would be the first to hold a plugin's settings.
fn has_loose_plugin_settings(hive: &Hive, repo: &Repo) -> bool {
    let states = repo.status(&[".obsidian/plugins"], &Deadline::after(hive.config.tool_timeout));
    states
        .into_iter()
        .flatten()
        .any(|(path, state)| state == FileStatus::Untracked && path.ends_with("/data.json"))
}

fn start_project(hive: &Hive, vault: &Vault, name: &str) -> Result<String> {
    let context = vault.section(&vault.project_or_new(name)?, Section::Context)?;
    if context.exists() {
        return Ok(format!("The project is already at {context}."));
    }
    let content = format!("# {}\n", lines::one_line(name));
    tools::call(
        hive,
        "vault_write",
        json!({ "project": name, "section": "context", "operation": "create", "content": content }),
    )?;
    Ok(format!("Started the project at {context}."))
}
