//! The one builder of git commands.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use super::{CommitLock, Repo};
use crate::deadline::Deadline;
use crate::deadline::supervisor::{self, Input, Output};
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::secrets;
use crate::text::lines;

/// Inherited from a hook or a shell, these would point git at another repository or change what a path means.
const FOREIGN: [&str; 12] = [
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

/// A git command being put together.
pub(super) struct Git<'a> {
    command: Command,
    input: Vec<u8>,
    commit_lock: Option<&'a CommitLock>,
}

impl Repo {
    /// Git in the vault, with no maintenance of its own: a detached one would outlive the call.
    pub(super) fn git<'a>(&self) -> Git<'a> {
        Git::at(&self.vault).without_maintenance()
    }
}

impl<'a> Git<'a> {
    pub fn at(folder: &Path) -> Self {
        let mut command = supervisor::command("git");
        command.arg("-C").arg(folder).args(["--no-pager", "--no-optional-locks"]);
        // A split index names its shared half by checksum. Without one, git 2.47 commits an empty tree.
        command.args(["-c", "index.skipHash=false"]);
        if cfg!(windows) {
            command.args(["-c", "core.longpaths=true"]);
        }
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_EDITOR", "true"), ("LANGUAGE", "en")]);
        for name in FOREIGN {
            command.env_remove(name);
        }
        Self { command, input: Vec::new(), commit_lock: None }
    }

    pub fn without_maintenance(self) -> Self {
        self.setting("maintenance.auto=false").setting("gc.auto=0")
    }

    /// A `name=value` for this run alone. Settings go before the subcommand.
    pub fn setting(self, setting: &str) -> Self {
        self.args(["-c", setting])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Limits the command to a few paths. The magic prefix, unlike `--literal-pathspecs`, does not
    /// reach the git commands in the user's hooks.
    pub fn paths(self, paths: &[impl AsRef<str>]) -> Self {
        self.args(["--"]).args(paths.iter().map(literal))
    }

    /// Limits `add`, `commit` or `reset` to any number of paths.
    pub fn many_paths(self, paths: &[impl AsRef<str>]) -> Self {
        let listed = paths.iter().flat_map(|path| (literal(path) + "\0").into_bytes()).collect();
        self.pathspecs_on_input(listed)
    }

    /// Limits `add` to everything but `paths`.
    pub fn all_paths_but(self, paths: &[&str]) -> Self {
        let excluded = paths.iter().map(|path| format!(":(exclude,literal){}\0", path.trim_end_matches('/')));
        let listed = format!(".\0{}", excluded.collect::<String>());
        self.pathspecs_on_input(listed.into_bytes())
    }

    /// Hands git pathspecs that each end in NUL, so that their number has no limit.
    fn pathspecs_on_input(self, listed: Vec<u8>) -> Self {
        self.input(listed).args(["--pathspec-from-file=-", "--pathspec-file-nul"])
    }

    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    pub fn variables(
        mut self,
        variables: impl IntoIterator<Item = (&'static str, impl AsRef<OsStr>)>,
    ) -> Self {
        self.command.envs(variables);
        self
    }

    /// Records the child in `commit_lock` while it runs.
    pub fn under(self, commit_lock: &'a CommitLock) -> Self {
        Self { commit_lock: Some(commit_lock), ..self }
    }

    /// Runs it, whatever its exit code.
    pub fn run(self, deadline: &Deadline) -> Result<Output> {
        let input = match self.commit_lock.map(|commit_lock| commit_lock.input_file(&self.input)) {
            Some(Ok(file)) => Input::File(file),
            _ => Input::Bytes(self.input),
        };
        let mut watching = None;
        let output = supervisor::run(self.command, input, deadline, |id| {
            watching = self.commit_lock.map(|commit_lock| commit_lock.record(id));
        });
        drop(watching);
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

    /// What it prints, or an error in git's words.
    pub fn bytes(self, deadline: &Deadline) -> Result<Vec<u8>> {
        let output = self.run(deadline)?;
        if output.succeeded() { Ok(output.stdout) } else { Err(failure(&output)) }
    }

    pub fn text(self, deadline: &Deadline) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(deadline)?).into_owned())
    }

    /// The one line that it prints.
    pub fn line(self, deadline: &Deadline) -> Result<String> {
        Ok(self.text(deadline)?.trim_end_matches('\n').to_owned())
    }
}

fn literal(path: impl AsRef<str>) -> String {
    match path.as_ref() {
        "" => ".".to_owned(),
        path => format!(":(literal){path}"),
    }
}

/// Whether `line` is advice of git's, or progress of the pre-commit framework, which would crowd out the reason.
fn is_noise(line: &str) -> bool {
    ["hint:", "warning:", "[INFO]", "[WARNING]"].iter().any(|start| line.starts_with(start))
        || [".Passed", ")Skipped"].iter().any(|end| line.ends_with(end))
}

/// The error for a git that did not succeed. Losing a race for one of git's locks is [`ErrorKind::Busy`].
pub(super) fn failure(output: &Output) -> Error {
    let said: Vec<_> = output
        .stderr
        .lines()
        .filter(|line| !is_noise(line))
        .map(|line| {
            if line.ends_with(".Failed") {
                line.trim_end_matches("Failed").trim_end_matches('.')
            } else {
                line
            }
        })
        .collect();
    let said = lines::one_line(&said.join(" ").replace(char::is_control, " "));
    // A remote's URL can hold a token.
    let said: Vec<_> = said
        .split(' ')
        .map(|word| {
            word.split_once("://")
                .and_then(|(scheme, rest)| Some(format!("{scheme}://{}", rest.split_once('@')?.1)))
                .unwrap_or(word.to_owned())
        })
        .collect();
    // A scanner's hook quotes the key that it has found.
    let said = secrets::without_secrets(&said.join(" "));
    if said.contains(".lock'") && said.contains("File exists") || said.contains("cannot lock ref") {
        return Error::new(
            ErrorKind::Busy,
            "Another program holds git's index.lock or a branch's lock.",
            "If no git is running, ask the user to delete it.",
        );
    }
    // Every kind of signer ends in these words.
    let kind = if said.contains("failed to write commit object") {
        ErrorKind::Uncommittable
    } else {
        ErrorKind::Failed
    };
    let said = if said.is_empty() {
        "a hook refused, or git was stopped".to_owned()
    } else {
        lines::shorten(&said, 500)
    };
    Error::new(kind, format!("git failed: {}.", said.trim_end_matches('.')), Hint::RunDoctor)
}
