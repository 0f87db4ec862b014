//! `init`: makes or adopts a vault. It overwrites nothing, so it is safe to repeat.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{output, server, tools};
use crate::config::{self, Config};
use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::git::{FileStatus, Repo};
use crate::markdown::edit::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::memory::project::working_folder::WorkingFolder;
use crate::platform::{files, process};
use crate::setup::stable_copy;
use crate::text::lines;
use crate::tools::{vault_commit, vault_patch, vault_write};
use crate::vault::{Freshness, Section};
use crate::workspace::{OpenVault, Workspace};

/// What Obsidian rewrites all day, where its plugins keep API keys, and what its user has thrown away.
const IGNORED: &str = ".obsidian/workspace*.json\n.obsidian/plugins/*/data.json\n.trash/\n.DS_Store\n";

#[derive(clap::Args)]
pub struct InitCommand {
    /// The vault's folder [default: the configured one, or ~/Projects/knowledge]
    dir: Option<PathBuf>,
    /// Also start this project, for the repository that this is run in
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

impl InitCommand {
    pub fn run(self) -> Result<ExitCode> {
        let mut config = Config::load()?;
        config.check_writable()?;
        let folder = match self.dir {
            Some(dir) => dir.to_str().map_or(dir.clone(), config::expand),
            None => config.vault.clone(),
        };
        refuse_home(&folder)?;
        let configured_before = files::canonical(&config.vault).ok();
        config.vault = make_or_adopt(&folder, &config)?;
        let workspace = server::for_command_with(config);
        let root = &workspace.config.vault;
        see_to_git(&workspace)?;
        if let Some(name) = &self.project {
            start_project(&workspace, name)?;
        }
        config::save_vault_path(root)?;
        output::print(&format!("Saved its path in {}.", config::config_file().display()));
        if files::canonical(Config::load()?.vault).ok().as_ref() != Some(root) {
            output::print(
                "VAULT_PATH or HIVE_VAULT_PATH is set to another folder, and wins wherever it is set.",
            );
        } else if let Some(earlier) = configured_before
            && earlier != *root
        {
            output::print(&format!("Until now the vault was {}, which is left as it is.", earlier.display()));
        }
        let program = process::program();
        if stable_copy::place_for(&program, &workspace.config.data_dir).is_some() {
            // From a cache, the program is not on the PATH and its path will not last.
            output::print(
                "\nNext, register it and its hooks with your clients: run it the same way with `setup`.",
            );
        } else {
            output::print(&format!(
                "\nNext, register it and its hooks with your clients:\n  hive-vault setup\nOr register only the server, with Claude Code:\n  {}",
                registration(&program)
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn refuse_home(folder: &Path) -> Result<()> {
    if let Ok(real) = files::canonical(folder)
        && files::canonical(config::home()).is_ok_and(|home| home.starts_with(real))
    {
        return Err(Error::refused(
            format!("{} holds your whole home folder, keys included.", folder.display()),
            "Name a folder for the notes alone, such as `hive-vault init ~/notes`.",
        ));
    }
    Ok(())
}

/// Returns the vault's real path.
fn make_or_adopt(folder: &Path, config: &Config) -> Result<PathBuf> {
    let is_new = files::children(folder).all(|entry| entry.ends_with(".git"));
    // Only a new vault gets a scope folder. In any other, new projects belong among its own folders.
    let to_make = match config.scopes.first() {
        Some(scope) if is_new => folder.join(&scope.folder),
        _ => folder.to_owned(),
    };
    let root = fs::create_dir_all(to_make)
        .and_then(|()| files::canonical(folder))
        .cannot(format!("make the vault at {}", folder.display()))?;
    output::print(&format!("{} the vault at {}.", if is_new { "Made" } else { "Using" }, root.display()));
    Ok(root)
}

/// Puts the vault in git if it is not, and keeps plugins' settings out of it.
fn see_to_git(workspace: &Workspace) -> Result<()> {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    match OpenVault::of(workspace)?.repo().filter(|repo| !repo.ignores_vault(&deadline)) {
        Some(repo) => {
            if !repo.prefix().is_empty() {
                output::print(&format!(
                    "Its changes are committed to the repository around it, {}. For one of its own, run `git init` in it.",
                    repo.git_dir().display()
                ));
            }
            name_key_files(&OpenVault::of(workspace)?, &deadline);
        }
        None => match put_in_git(workspace) {
            Ok(()) => output::print("Put it in git."),
            Err(error) => output::print(&format!(
                "It is not in git, so changes are not committed. {}",
                output::describe(&error)
            )),
        },
    }
    // The vault is opened again, since it may have got its repository just now.
    if let Some(repo) = OpenVault::of(workspace)?.repo()
        && has_loose_plugin_settings(workspace, repo)
    {
        repo.exclude("**/.obsidian/plugins/*/data.json\n").cannot("tell git what to ignore")?;
        output::print(
            "Plugins' data.json files can hold keys, so git now ignores those that it does not track.",
        );
    }
    Ok(())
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

fn put_in_git(workspace: &Workspace) -> Result<()> {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    Repo::create(&workspace.config.vault, &deadline)?;
    let vault = OpenVault::of(workspace)?;
    name_key_files(&vault, &deadline);
    fs::File::create_new(vault.root().join(".gitignore"))
        .and_then(|mut file| std::io::Write::write_all(&mut file, IGNORED.as_bytes()))
        .or_else(|error| vault.repo().ok_or(error)?.exclude(IGNORED))
        .cannot("tell git what to ignore")?;
    tools::call(workspace, vault_commit::Arguments { message: Some("vault: start".to_owned()) }).map(drop)
}

fn name_key_files(vault: &OpenVault, deadline: &Deadline) {
    match vault.uncommitted_key_files(deadline) {
        Ok(paths) => {
            for path in paths {
                output::print(&format!("{path} holds a key, so it is left out of git."));
            }
        }
        Err(error) => output::complain(&error),
    }
}

/// Whether the next commit of everything would be the first to hold a plugin's settings.
fn has_loose_plugin_settings(workspace: &Workspace, repo: &Repo) -> bool {
    let states = repo.status(&[".obsidian/plugins"], &Deadline::after(workspace.config.tool_timeout));
    states
        .into_iter()
        .flatten()
        .any(|(path, state)| state == FileStatus::Untracked && path.ends_with("/data.json"))
}

fn start_project(workspace: &Workspace, name: &str) -> Result<()> {
    let vault = OpenVault::of(workspace)?.vault;
    let project = vault.project_or_new(name)?;
    let context = vault.section(&project, Section::Context)?;
    let working_folder = workspace.config.working_folder.as_deref().map(Path::new);
    let repo = working_folder
        .filter(|folder| !folder.starts_with(vault.root()) && project.slug != "_meta")
        .and_then(|folder| WorkingFolder::of(folder, vault.root()).as_repo());
    if context.exists() {
        output::print(&format!("The project is already at {context}."));
    } else {
        let content = format!("# {}\n", lines::one_line(name));
        tools::call(workspace, vault_write::Arguments::create_project(name, content))?;
        output::print(&format!("Started the project at {context}."));
    }
    let (Some(repo), Some(note)) = (repo, context.read()?) else { return Ok(()) };
    if Frontmatter::of(&note.text()).texts("repo").all(str::is_empty) {
        let register = vault.register(&workspace.config.cache_dir, Freshness::Listed);
        if let Some(other) = register.iter().find(|other| other.repos.contains(&repo)) {
            output::print(&format!(
                "Sessions in this code go on finding {}, whose `repo` names it.",
                other.folder
            ));
            return Ok(());
        }
        let property = format!("repo: {}", properties::scalar(&repo));
        let patch = vault_patch::Arguments::set_properties(context.as_str(), &property);
        output::print(&match tools::call(workspace, patch) {
            Ok(_) => format!("Added `{property}` to it, so that sessions in this code find the project."),
            Err(error) => format!("Could not add `{property}` to it. {}", output::describe(&error)),
        });
    }
    Ok(())
}
