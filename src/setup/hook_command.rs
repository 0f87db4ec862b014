//! Parses and writes the command of one hook in a client's settings. It is written as one shell line, since several
//! clients that run Claude Code's hooks ignore `args`, and would start the server in the hook's place.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::server_entry::{Launch, arguments_after_launcher};
use crate::clients::HookSettings;

/// The characters that join shell commands or redirect their output.
const SHELL_OPERATORS: [char; 8] = [';', '|', '&', '>', '<', '`', '(', '\n'];
/// Ends a hook's line with success whatever came before, in a POSIX shell and in PowerShell.
const SUCCESS_SUFFIX: &str = "; exit 0";

/// A command that does nothing but run our program.
pub(super) struct OwnCommand {
    pub program: String,
    /// The settings that the command passes with `--env`.
    pub variables: BTreeMap<String, String>,
}

impl OwnCommand {
    /// Parses the command of `hook`, if it is a single call of our `subcommand` for the vault of `launch`. `None` for
    /// any other command.
    pub fn parse(hook: &Value, subcommand: &str, launch: &Launch) -> Option<Self> {
        let words = command_words(hook)?;
        let (program, all_arguments) = words.split_first()?;
        // Our program runs either directly, or through a package runner such as `npx`, which passes on the last words.
        let our_argument_count =
            match arguments_after_launcher(&json!({ "command": program, "args": all_arguments })) {
                Some(passed_on) => passed_on.len(),
                None if launch.is_same_program(program) => all_arguments.len(),
                None => return None,
            };
        let our_arguments = &all_arguments[all_arguments.len() - our_argument_count..];
        let (first_argument, options) = our_arguments.split_first()?;
        if first_argument != subcommand {
            return None;
        }
        let variables = options.iter().filter_map(|word| parse_assignment(word)).collect();
        if launch.vaults.is_other_vault(&variables) {
            return None;
        }
        Some(Self { program: program.clone(), variables })
    }
}

/// The program and arguments that `hook` runs. `None` if it has no parsable command, or is a shell line with an
/// operator, which makes it the user's own hook.
pub(super) fn command_words(hook: &Value) -> Option<Vec<String>> {
    let command = hook["command"].as_str()?;
    if let Some(arguments) = hook["args"].as_array() {
        let mut words = vec![command.to_owned()];
        words.extend(arguments.iter().filter_map(Value::as_str).map(str::to_owned));
        return Some(words);
    }
    let command = command.strip_suffix(SUCCESS_SUFFIX).unwrap_or(command);
    if has_unquoted_operator(command) { None } else { shlex::split(command) }
}

/// The name and the value in `NAME=VALUE` or `--env=NAME=VALUE`. `None` for any other word, such as another option.
fn parse_assignment(word: &str) -> Option<(String, String)> {
    let assignment = word.strip_prefix("--env=").unwrap_or(word);
    let (name, value) = assignment.split_once('=')?;
    if name.starts_with('-') { None } else { Some((name.to_owned(), value.to_owned())) }
}

/// Whether the command of `hook` contains `hive-vault brief`, for example as one step of a pipeline.
pub(super) fn mentions_brief(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(|command| command.contains("hive-vault brief"))
}

/// Makes the entry `hook` run `hive-vault hook`, as one shell line without `args`. Where a failing hook would block the
/// session, the line always exits with 0, so that removing our program does not break the client.
pub(super) fn set_command(hook: &mut Value, hooks: &HookSettings, launch: &Launch) {
    let suffix = if hooks.blocks_on_failure { SUCCESS_SUFFIX } else { "" };
    hook["command"] = (shell_line(launch) + suffix).into();
    if let Some(fields) = hook.as_object_mut() {
        fields.shift_remove("args");
    }
}

/// The command of our hooks as one line, quoted for a shell.
pub(super) fn shell_line(launch: &Launch) -> String {
    let program = if cfg!(windows) {
        // PowerShell does not run a first word that starts with a quote, and bash drops an unquoted backslash. So the
        // path's components are quoted separately, and joined with slashes.
        launch.program.split(['\\', '/']).map(shell_quote).collect::<Vec<_>>().join("/")
    } else {
        shell_quote(&launch.program)
    };
    let mut words = vec![program];
    words.extend(hook_arguments(launch).iter().map(|argument| shell_quote(argument)));
    words.join(" ")
}

/// Quotes `word` for this system's shell, unless it needs no quotes.
fn shell_quote(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "/._-=:".contains(c)) {
        word.to_owned()
    } else if cfg!(windows) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The arguments of our hook command: `hook`, then `--env NAME=VALUE` for each variable of `launch`.
fn hook_arguments(launch: &Launch) -> Vec<String> {
    let mut words = vec!["hook".to_owned()];
    for (name, value) in &launch.variables {
        words.extend(["--env".to_owned(), format!("{name}={value}")]);
    }
    words
}

/// Whether the shell command `line` has one of the [`SHELL_OPERATORS`] that is neither quoted nor escaped.
fn has_unquoted_operator(line: &str) -> bool {
    let mut open_quote = None;
    let mut characters = line.trim().chars();
    while let Some(c) = characters.next() {
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            Some(_) => {}
            None if c == '\\' => drop(characters.next()),
            None if c == '\'' || c == '"' => open_quote = Some(c),
            None if SHELL_OPERATORS.contains(&c) => return true,
            None => {}
        }
    }
    false
}
