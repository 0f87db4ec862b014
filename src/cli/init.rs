//! `init`: makes or adopts a vault. It overwrites nothing, so it is safe to repeat.

use std::fs;
use std::io::{self, Write};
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
use crate::vault::{Freshness, Section, Vault};
use crate::workspace::{OpenVault, Workspace};

/// What git should ignore in a vault: files that Obsidian rewrites constantly, plugin settings that can hold API keys,
/// and the trash.
const IGNORE_PATTERNS: &str =
    ".obsidian/workspace*.json\n.obsidian/plugins/*/data.json\n.trash/\n.DS_Store\n";

#[derive(clap::Args)]
pub struct InitCommand {
    /// The vault's folder [default: the configured one, or ~/Projects/knowledge]
    dir: Option<PathBuf>,
    /// Also start this project, for the repository that this is run in
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

impl InitCommand {
    /// Creates or adopts the vault, sets up git and the optional project, and saves the vault's path as the default.
    pub fn run(self) -> Result<ExitCode> {
        let mut config = Config::load()?;
        config.check_writable()?;
        let folder = match self.dir {
            Some(dir) => dir.to_str().map_or(dir.clone(), config::expand_path),
            None => config.vault.clone(),
        };
        refuse_folder_containing_home(&folder)?;
        let previous_vault = files::canonical(&config.vault).ok();
        config.vault = make_or_adopt(&folder, &config)?;
        let workspace = server::workspace_with_config(config);
        let root = &workspace.config.vault;
        set_up_git(&workspace)?;
        if let Some(name) = &self.project {
            start_project(&workspace, name)?;
        }
        config::save_vault_path(root)?;
        output::print(&format!("Saved its path in {}.", config::config_file().display()));
        print_effective_vault_note(root, previous_vault)?;
        print_next_step(&workspace.config.data_dir);
        Ok(ExitCode::SUCCESS)
    }
}

/// Creates the vault that `config` names, and puts it in git.
pub(super) fn make_vault(mut config: Config) -> Result<()> {
    config.vault = make_or_adopt(&config.vault, &config)?;
    set_up_git(&server::workspace_with_config(config))
}

/// Tells the user if an environment variable overrides the saved vault `root`, or else if `root` replaces a different
/// `previous_vault`.
fn print_effective_vault_note(root: &Path, previous_vault: Option<PathBuf>) -> Result<()> {
    let effective_vault = files::canonical(Config::load()?.vault).ok();
    if effective_vault.as_deref() != Some(root) {
        output::print("VAULT_PATH or HIVE_VAULT_PATH is set to another folder, and wins wherever it is set.");
    } else if let Some(previous) = previous_vault
        && previous != root
    {
        output::print(&format!("Until now the vault was {}, which is left as it is.", previous.display()));
    }
    Ok(())
}

/// Tells the user how to register the program with clients.
fn print_next_step(data_dir: &Path) {
    let program = process::program_path();
    let runs_from_cache = stable_copy::destination_for(&program, data_dir).is_some();
    if runs_from_cache {
        // A cached program is not on the PATH and its path will not last, so no command line is suggested.
        output::print(
            "\nNext, register it and its hooks with your clients: run it the same way with `setup`.",
        );
    } else {
        output::print(&format!(
            "\nNext, register it and its hooks with your clients:\n  hive-vault setup\n\
             Or register only the server, with Claude Code:\n  {}",
            registration_command(&program)
        ));
    }
}

/// Fails if `folder` is the user's home folder or one of its ancestors.
fn refuse_folder_containing_home(folder: &Path) -> Result<()> {
    if let Ok(real_path) = files::canonical(folder)
        && files::canonical(config::home()).is_ok_and(|home| home.starts_with(real_path))
    {
        return Err(Error::refused(
            format!("{} holds your whole home folder, keys included.", folder.display()),
            "Name a folder for the notes alone, such as `hive-vault init ~/notes`.",
        ));
    }
    Ok(())
}

/// Creates the vault at `folder`, or adopts the folder if it already has files. Returns the vault's canonical path.
fn make_or_adopt(folder: &Path, config: &Config) -> Result<PathBuf> {
    let is_new = files::children(folder).all(|entry| entry.ends_with(".git"));
    // Only a new vault gets a scope folder. In any other, new projects belong among its own folders.
    let folder_to_create = match config.scopes.first() {
        Some(scope) if is_new => folder.join(&scope.folder),
        _ => folder.to_owned(),
    };
    let root = fs::create_dir_all(folder_to_create)
        .and_then(|()| files::canonical(folder))
        .cannot(format!("make the vault at {}", folder.display()))?;
    output::print(&format!("{} the vault at {}.", if is_new { "Made" } else { "Using" }, root.display()));
    Ok(root)
}

/// Creates a repository for the vault unless one already covers it, and keeps plugin settings out of git. A failure to
/// create the repository is only printed, since the vault works without git.
fn set_up_git(workspace: &Workspace) -> Result<()> {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    match OpenVault::open(workspace)?.repo().filter(|repo| !repo.ignores_vault(&deadline)) {
        Some(repo) => {
            if !repo.prefix().is_empty() {
                output::print(&format!(
                    "Its changes are committed to the repository around it, {}. \
                     For one of its own, run `git init` in it.",
                    repo.git_dir().display()
                ));
            }
            print_uncommitted_key_files(&OpenVault::open(workspace)?, &deadline);
        }
        None => match create_repository(workspace) {
            Ok(()) => output::print("It is now in git."),
            Err(error) => output::print(&format!(
                "It is not in git, so changes are not committed. {}",
                output::describe_error(&error)
            )),
        },
    }
    // The vault is opened again, since it may have got its repository just now.
    if let Some(repo) = OpenVault::open(workspace)?.repo()
        && has_untracked_plugin_settings(workspace, repo)
    {
        repo.exclude("**/.obsidian/plugins/*/data.json\n").cannot("tell git what to ignore")?;
        output::print(
            "Plugins' data.json files can hold keys, so git now ignores those that it does not track.",
        );
    }
    Ok(())
}

/// The shell command that registers `program` with Claude Code. The full path works in a client with another `PATH`.
pub fn registration_command(program: &Path) -> String {
    let path = program.to_string_lossy();
    let needs_no_quotes = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let quoted = if needs_no_quotes {
        path.into_owned()
    } else if cfg!(windows) {
        format!("\"{path}\"")
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    };
    format!("claude mcp add --scope user hive -- {quoted}")
}

/// Creates a git repository in the vault, sets up its ignore rules and makes the first commit.
fn create_repository(workspace: &Workspace) -> Result<()> {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    Repo::create(&workspace.config.vault, &deadline)?;
    let vault = OpenVault::open(workspace)?;
    print_uncommitted_key_files(&vault, &deadline);
    write_ignore_rules(&vault).cannot("tell git what to ignore")?;
    tools::call(workspace, vault_commit::Arguments { message: Some("vault: start".to_owned()) })?;
    Ok(())
}

/// Writes [`IGNORE_PATTERNS`] to a new `.gitignore`. If that fails, as when the file exists, the patterns are excluded
/// in this clone only.
fn write_ignore_rules(vault: &OpenVault) -> io::Result<()> {
    let written = fs::File::create_new(vault.root().join(".gitignore"))
        .and_then(|mut file| file.write_all(IGNORE_PATTERNS.as_bytes()));
    let Err(error) = written else { return Ok(()) };
    match vault.repo() {
        Some(repo) => repo.exclude(IGNORE_PATTERNS),
        None => Err(error),
    }
}

/// Prints a line for each file that holds a key, and that git neither tracks nor ignores.
fn print_uncommitted_key_files(vault: &OpenVault, deadline: &Deadline) {
    match vault.uncommitted_key_files(deadline) {
        Ok(paths) => {
            for path in paths {
                output::print(&format!("{path} holds a key, so it is left out of git."));
            }
        }
        Err(error) => output::print_error(&error),
    }
}

/// Whether an Obsidian plugin has a `data.json` that git neither tracks nor ignores. `false` if git's status fails.
fn has_untracked_plugin_settings(workspace: &Workspace, repo: &Repo) -> bool {
    let deadline = Deadline::after(workspace.config.tool_timeout);
    let Ok(statuses) = repo.status(&[".obsidian/plugins"], &deadline) else { return false };
    statuses.into_iter().any(|(path, status)| status == FileStatus::Untracked && path.ends_with("/data.json"))
}

/// Creates the context note of the project `name` unless it exists. If the note names no `repo`, it is linked to the
/// code repository that the command runs in.
fn start_project(workspace: &Workspace, name: &str) -> Result<()> {
    let vault = OpenVault::open(workspace)?.vault;
    let project = vault.project_or_new(name)?;
    let context = vault.section(&project, Section::Context)?;
    let working_folder = workspace.config.working_folder.as_deref().map(Path::new);
    let code_repo = match working_folder {
        Some(folder) if !folder.starts_with(vault.root()) && project.slug != "_meta" => {
            WorkingFolder::discover(folder, vault.root()).as_repo_property()
        }
        _ => None,
    };
    if context.exists() {
        output::print(&format!("The project is already at {context}."));
    } else {
        let content = format!("# {}\n", lines::one_line(name));
        tools::call(workspace, vault_write::Arguments::create_project(name, content))?;
        output::print(&format!("Started the project at {context}."));
    }
    let (Some(code_repo), Some(note)) = (code_repo, context.read()?) else { return Ok(()) };
    let names_no_repo = Frontmatter::parse(&note.text()).texts("repo").all(str::is_empty);
    if names_no_repo {
        link_to_repo(workspace, &vault, context.as_str(), &code_repo);
    }
    Ok(())
}

/// Sets the `repo` property of the context note at `context_path` to `code_repo`, unless another project already names
/// that repository. Prints the outcome.
fn link_to_repo(workspace: &Workspace, vault: &Vault, context_path: &str, code_repo: &str) {
    let projects = vault.registered_projects(&workspace.config.cache_dir, Freshness::Listed);
    if let Some(owner) = projects.iter().find(|project| project.repos.iter().any(|repo| repo == code_repo)) {
        output::print(&format!(
            "Sessions in this code go on finding {}, whose `repo` names it.",
            owner.folder
        ));
        return;
    }
    let property = format!("repo: {}", properties::scalar(code_repo));
    let patch = vault_patch::Arguments::set_properties(context_path, &property);
    let message = match tools::call(workspace, patch) {
        Ok(_) => format!("Added `{property}` to it, so that sessions in this code find the project."),
        Err(error) => format!("Could not add `{property}` to it. {}", output::describe_error(&error)),
    };
    output::print(&message);
}
