//! Builds and runs every git command, and turns git's failures into errors.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use super::{CommitLock, Repo};
use crate::deadline::Deadline;
use crate::deadline::supervisor::{self, Input, Output};
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::secrets;
use crate::text::lines;

/// The length to which git's message is shortened in an error.
const MAX_ERROR_LENGTH: usize = 500;

/// Environment variables that, inherited from a hook or a shell, would point git at another repository or change what
/// a path means.
const UNSAFE_INHERITED_VARIABLES: [&str; 12] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// A builder for one git command.
pub(super) struct Git<'a> {
    command: Command,
    /// The child's standard input.
    input: Vec<u8>,
    /// The lock in which the child is recorded while it runs.
    commit_lock: Option<&'a CommitLock>,
}

impl Repo {
    /// Starts a git command in the vault. Automatic maintenance is off, since git would run it in the background, where
    /// it would outlive the call.
    pub(super) fn git<'a>(&self) -> Git<'a> {
        Git::at(&self.vault).without_maintenance()
    }
}

impl<'a> Git<'a> {
    /// Starts a git command that runs in `folder`, with no pager, prompt or editor, and with English messages.
    pub fn at(folder: &Path) -> Self {
        let mut command = supervisor::command("git");
        command.arg("-C").arg(folder).args(["--no-pager", "--no-optional-locks"]);
        // A split index finds its shared half by checksum. If `index.skipHash` omits the checksum, git 2.47 commits an
        // empty tree.
        command.args(["-c", "index.skipHash=false"]);
        if cfg!(windows) {
            command.args(["-c", "core.longpaths=true"]);
        }
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_EDITOR", "true"), ("LANGUAGE", "en")]);
        for name in UNSAFE_INHERITED_VARIABLES {
            command.env_remove(name);
        }
        Self { command, input: Vec::new(), commit_lock: None }
    }

    /// Turns off git's automatic maintenance and garbage collection.
    pub fn without_maintenance(self) -> Self {
        self.setting("maintenance.auto=false").setting("gc.auto=0")
    }

    /// Adds a `-c name=value` setting for this run. Call it before adding the subcommand.
    pub fn setting(self, setting: &str) -> Self {
        self.args(["-c", setting])
    }

    /// Adds a `-c name=value` for each of `settings`. Call it before adding the subcommand.
    pub fn settings(mut self, settings: &[impl AsRef<str>]) -> Self {
        for setting in settings {
            self = self.setting(setting.as_ref());
        }
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Limits the command to a few literal paths, passed as arguments. Each gets the `:(literal)` prefix, because
    /// `--literal-pathspecs` would also affect the git commands in the user's hooks.
    pub fn paths(self, paths: &[impl AsRef<str>]) -> Self {
        self.args(["--"]).args(paths.iter().map(literal_pathspec))
    }

    /// Limits `add`, `commit` or `reset` to any number of literal paths, passed on standard input.
    pub fn paths_via_stdin(self, paths: &[impl AsRef<str>]) -> Self {
        let pathspecs = paths.iter().flat_map(|path| (literal_pathspec(path) + "\0").into_bytes()).collect();
        self.pathspecs_via_stdin(pathspecs)
    }

    /// Limits `add` to everything except `paths`.
    pub fn all_paths_except(self, paths: &[&str]) -> Self {
        let excluded = paths.iter().map(|path| format!(":(exclude,literal){}\0", path.trim_end_matches('/')));
        let pathspecs = format!(".\0{}", excluded.collect::<String>());
        self.pathspecs_via_stdin(pathspecs.into_bytes())
    }

    /// Passes NUL-terminated `pathspecs` on standard input, where their number has no limit.
    fn pathspecs_via_stdin(self, pathspecs: Vec<u8>) -> Self {
        self.input(pathspecs).args(["--pathspec-from-file=-", "--pathspec-file-nul"])
    }

    /// Sets the child's standard input.
    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    /// Sets environment variables for the child.
    pub fn variables(
        mut self,
        variables: impl IntoIterator<Item = (&'static str, impl AsRef<OsStr>)>,
    ) -> Self {
        self.command.envs(variables);
        self
    }

    /// Records the child in `commit_lock` while it runs, so that the next holder can clean up if we are killed.
    pub fn under(self, commit_lock: &'a CommitLock) -> Self {
        Self { commit_lock: Some(commit_lock), ..self }
    }

    /// Runs the command and returns its output. A non-zero exit code is not an error.
    pub fn run(self, deadline: &Deadline) -> Result<Output> {
        // Under the commit lock, the input comes from a locked file, whose lock shows whether the child is still alive.
        let input = if let Some(commit_lock) = self.commit_lock
            && let Ok(file) = commit_lock.input_file(&self.input)
        {
            Input::File(file)
        } else {
            Input::Bytes(self.input)
        };
        let mut lock_watcher = None;
        let output = supervisor::run(self.command, input, deadline, |pid| {
            lock_watcher = self.commit_lock.map(|commit_lock| commit_lock.record_child(pid));
        });
        drop(lock_watcher);
        if let Some(commit_lock) = self.commit_lock {
            commit_lock.clean_up_after_child();
        }
        output.map_err(|error| match error.kind {
            ErrorKind::Missing => {
                Error::failed("The git program was not found.", "Install git and put it on PATH.")
            }
            _ => error,
        })
    }

    /// Runs the command and returns its standard output. If git fails, the error quotes git's message.
    pub fn bytes(self, deadline: &Deadline) -> Result<Vec<u8>> {
        let output = self.run(deadline)?;
        if output.succeeded() { Ok(output.stdout) } else { Err(git_error(&output)) }
    }

    /// Runs the command and returns its standard output as text. Fails if git does.
    pub fn text(self, deadline: &Deadline) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(deadline)?).into_owned())
    }

    /// Runs a command that prints one line, and returns that line without its line break. Fails if git does.
    pub fn line(self, deadline: &Deadline) -> Result<String> {
        Ok(self.text(deadline)?.trim_end_matches('\n').to_owned())
    }
}

/// The pathspec that matches `path` with no globbing. The empty path matches the whole folder.
fn literal_pathspec(path: impl AsRef<str>) -> String {
    match path.as_ref() {
        "" => ".".to_owned(),
        path => format!(":(literal){path}"),
    }
}

/// Whether `line` is git's advice or the pre-commit framework's progress, which would bury the cause of a failure.
fn is_noise(line: &str) -> bool {
    ["hint:", "warning:", "[INFO]", "[WARNING]"].iter().any(|start| line.starts_with(start))
        || [".Passed", ")Skipped"].iter().any(|end| line.ends_with(end))
}

/// Git's standard error as one line, without noise, credentials or secrets.
fn clean_stderr(stderr: &str) -> String {
    let relevant: Vec<_> = stderr.lines().filter(|line| !is_noise(line)).map(strip_failed_suffix).collect();
    let message = lines::one_line(&relevant.join(" ").replace(char::is_control, " "));
    // A remote's URL can hold a token.
    let words: Vec<_> = message.split(' ').map(strip_url_credentials).collect();
    // A secret scanner's hook quotes the key that it has found.
    secrets::without_secrets(&words.join(" "))
}

/// Reduces a line of the pre-commit framework such as `lint.....Failed` to the hook's name. Other lines are unchanged.
fn strip_failed_suffix(line: &str) -> &str {
    if line.ends_with(".Failed") { line.trim_end_matches("Failed").trim_end_matches('.') } else { line }
}

/// Removes `user:password@` from `word` if it is a URL.
fn strip_url_credentials(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://")
        && let Some((_credentials, location)) = rest.split_once('@')
    {
        return format!("{scheme}://{location}");
    }
    word.to_owned()
}

/// Builds the error for a failed git command. Losing a race for one of git's locks is [`ErrorKind::Busy`].
pub(super) fn git_error(output: &Output) -> Error {
    let message = clean_stderr(&output.stderr);
    let lock_file_exists = message.contains(".lock'") && message.contains("File exists");
    if lock_file_exists || message.contains("cannot lock ref") {
        return Error::new(
            ErrorKind::Busy,
            "Another program holds git's index.lock or a branch's lock.",
            "If no git is running, ask the user to delete it.",
        );
    }
    // Git reports a signing failure with these words, whichever program signs.
    let kind = if message.contains("failed to write commit object") {
        ErrorKind::Uncommittable
    } else {
        ErrorKind::Failed
    };
    let cause = if message.is_empty() {
        "a hook refused, or git was stopped".to_owned()
    } else {
        lines::shorten(&message, MAX_ERROR_LENGTH)
    };
    Error::new(kind, format!("git failed: {}.", cause.trim_end_matches('.')), Hint::RunDoctor)
}
