//! Finds the cue in a tool call that has run: the error with which it failed, or else the files that it read or edited.
//! Codex reads files only through its shell, so the command line is searched for them too.

use std::path::{Path, PathBuf};

use crate::clients::{CommandResult, CommandStatus, ShellCommand, ToolCall};
use crate::memory::recall::Cue;
use crate::search::similarity::error_lines::mentions_error;
use crate::shell::{Step, parse_steps};

/// The starts of the lines of a patch that name a file.
const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

/// The cue in a `call` that has ended with `result`, if it has one. `working_folder` is the client's.
pub fn cue_after(call: &ToolCall, result: Option<CommandResult>, working_folder: &Path) -> Option<Cue> {
    let paths = match call {
        ToolCall::ReadFile(path) | ToolCall::WriteFile(path) => vec![PathBuf::from(path)],
        ToolCall::Patch(patch) => patched_files(patch),
        ToolCall::Command(command) => {
            let run = FinishedCommand::new(command, working_folder);
            if let Some(output) = result.and_then(|result| run.error_output(result)) {
                return Some(Cue::Failure {
                    command: command.line.clone(),
                    dialect: command.dialect,
                    output,
                    folder: Some(run.last_folder()),
                });
            }
            run.files()
        }
        ToolCall::Other => Vec::new(),
    };
    if paths.is_empty() { None } else { Some(Cue::Files(paths)) }
}

/// The paths that the headers of `patch` name, as in `*** Update File: src/a.py`.
pub fn patched_files(patch: &str) -> Vec<PathBuf> {
    let path_in = |line: &str| {
        let path = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))?;
        Some(PathBuf::from(path.trim()))
    };
    patch.lines().filter_map(path_in).collect()
}

/// A command line that has run.
struct FinishedCommand<'a> {
    line: &'a str,
    /// Empty if the line cannot be parsed.
    steps: Vec<Step>,
    start_folder: PathBuf,
    working_folder: &'a Path,
}

impl<'a> FinishedCommand<'a> {
    fn new(command: &'a ShellCommand, working_folder: &'a Path) -> Self {
        let steps = parse_steps(&command.line, command.dialect).unwrap_or_default();
        let mut start_folder = working_folder.join(command.folder.as_deref().unwrap_or_default());
        // Claude Code reports the folder in which the line has ended, so the line's `cd` is taken back.
        if let Some(entered) = steps.last().and_then(|step| step.folder.as_deref())
            && entered.is_relative()
            && start_folder.ends_with(entered)
            && !start_folder.join(entered).is_dir()
        {
            for _ in entered.components() {
                start_folder.pop();
            }
        }
        Self { line: &command.line, steps, start_folder, working_folder }
    }

    /// The folder in which the last step ran.
    fn last_folder(&self) -> PathBuf {
        self.steps.last().map_or(self.start_folder.clone(), |step| self.folder_of(step))
    }

    /// The folder in which `step` ran. The client's working folder stands in if that cannot be told.
    fn folder_of(&self, step: &Step) -> PathBuf {
        let folder = step.effective_folder().map(|folder| self.start_folder.join(folder));
        folder.filter(|folder| folder.is_dir()).unwrap_or(self.working_folder.to_owned())
    }

    /// The output that describes the command's failure, or `None` if it has not failed. If the exit code does not tell,
    /// the lines that mention an error count as a failure, unless the command may only have quoted them.
    fn error_output(&self, result: CommandResult) -> Option<String> {
        if result.status == CommandStatus::Failed {
            return Some(result.output);
        }
        // A pipeline has the exit code of its last command, which hides an earlier one's failure.
        let has_pipe = self.steps.iter().any(|step| step.follows_pipe);
        let may_quote = self.steps.is_empty() || self.steps.iter().any(Step::quotes_text);
        if (result.status == CommandStatus::Succeeded && !has_pipe) || may_quote {
            return None;
        }
        let mut error_lines = result.output.lines().filter(|line| mentions_error(line)).collect::<Vec<_>>();
        if self.steps.iter().any(|step| ["echo", "printf"].contains(&step.program.as_str())) {
            error_lines.retain(|line| !self.line.contains(line.trim()));
        }
        if error_lines.is_empty() { None } else { Some(error_lines.join("\n")) }
    }

    /// The files that the line patches, or passes to a viewer such as `cat`.
    fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for step in &self.steps {
            let paths =
                if step.program == "apply_patch" { patched_files(self.line) } else { viewed_files(step) };
            files.extend(paths.iter().map(|path| self.folder_of(step).join(path)));
        }
        files
    }
}

/// The paths that `step` is given, if it is a viewer such as `cat`.
fn viewed_files(step: &Step) -> Vec<PathBuf> {
    if !step.is_file_viewer() {
        return Vec::new();
    }
    let may_be_file = |word: &&String| {
        !word.starts_with(['-', '+']) && !word.contains('$') && word.contains(|c: char| !c.is_ascii_digit())
    };
    // The first operand of `sed` is its script.
    let skipped = usize::from(step.program == "sed");
    step.arguments.iter().filter(may_be_file).skip(skipped).map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cue of a `line` that printed an error and has no exit code, in a folder with the subfolder `web`.
    fn cue_of(line: &str, reported_folder: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("web")).unwrap();
        let call = ToolCall::Command(ShellCommand {
            line: line.to_owned(),
            dialect: crate::shell::Dialect::Bash,
            folder: None,
        });
        let result = CommandResult { output: "error: boom".to_owned(), status: CommandStatus::Unknown };
        let relative =
            |path: &PathBuf| path.strip_prefix(root.path()).unwrap().to_str().unwrap().replace('\\', "/");
        match cue_after(&call, Some(result), &root.path().join(reported_folder)) {
            Some(Cue::Files(paths)) => paths.iter().map(relative).collect::<Vec<_>>().join(","),
            Some(Cue::Failure { folder, .. }) => format!("failure in /{}", relative(&folder.unwrap())),
            _ => String::new(),
        }
    }

    #[test]
    fn viewed_files_are_found_in_the_folder_of_their_step() {
        for (line, reported_folder, expected) in [
            ("sed -n '1,200p' src/a.py && cat \"b c.py\" 2>/dev/null", "", "src/a.py,b c.py"),
            ("cat a.py; cd web; head -n 20 app.js", "", "a.py,web/app.js"),
            ("cat a.py; cd web; head -n 20 app.js", "web", "a.py,web/app.js"),
            ("ls; apply_patch <<'END'\n*** Update File: src/a.py\n+cat b\nEND", "", "src/a.py"),
        ] {
            assert_eq!(cue_of(line, reported_folder), expected, "{line}");
        }
    }

    #[test]
    fn a_quoted_error_is_no_failure() {
        for line in
            ["git -C db log | head", "docker compose logs api", "echo 'error: boom'", "cd web && rg boom"]
        {
            assert_eq!(cue_of(line, ""), "", "{line}");
        }
        assert_eq!(cue_of("sed -i s/a/b/ a.py && cd web && echo go && make | tail", ""), "failure in /web");
    }
}
