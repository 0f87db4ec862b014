//! The command of one hook in a client's settings: a line for a shell, or a program with its arguments.

use std::collections::BTreeMap;

use serde_json::Value;

use super::server_entry::Launch;
use crate::clients::HookSettings;

/// What joins commands, or sends their output elsewhere.
const OPERATORS: [char; 8] = [';', '|', '&', '>', '<', '`', '(', '\n'];

/// A command that does nothing but run our program.
pub(super) struct OwnCommand {
    pub program: String,
    /// The settings that it is given with `--env`.
    pub variables: BTreeMap<String, String>,
}

impl OwnCommand {
    /// That of `hook`, if it runs our `subcommand` on the vault of `launch`. Anything more in a shell's line makes it the user's.
    pub fn of(hook: &Value, subcommand: &str, launch: &Launch) -> Option<Self> {
        let command = hook["command"].as_str()?;
        let mut words = match hook["args"].as_array() {
            Some(arguments) => {
                let arguments = arguments.iter().filter_map(Value::as_str);
                [command].into_iter().chain(arguments).map(str::to_owned).collect()
            }
            None if has_operator(command) => return None,
            None => shlex::split(command)?,
        }
        .into_iter();
        let program = words.next().filter(|program| launch.is_same_program(program))?;
        words.next().filter(|first| first == subcommand)?;
        let pair = |word: String| {
            let (name, value) = word.strip_prefix("--env=").unwrap_or(&word).split_once('=')?;
            (!name.starts_with('-')).then(|| (name.to_owned(), value.to_owned()))
        };
        let variables = words.filter_map(pair).collect();
        (!launch.vaults.is_other(&variables)).then_some(Self { program, variables })
    }
}

/// Whether `hook` runs `brief` as a part of something larger.
pub(super) fn has_brief_within(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(|command| command.contains("hive-vault brief"))
}

/// Makes `hook` run our `hook` subcommand.
pub(super) fn set(hook: &mut Value, hooks: &HookSettings, launch: &Launch) {
    if hooks.takes_arguments {
        hook["command"] = launch.program.as_str().into();
        hook["args"] = arguments(launch).into();
    } else {
        hook["command"] = line(launch).into();
    }
}

/// The command of our hooks, as a shell takes it.
pub(super) fn line(launch: &Launch) -> String {
    let quoted = |word: String| match std::env::consts::OS {
        _ if word.chars().all(|c| c.is_alphanumeric() || "/._-=:".contains(c)) => word,
        "windows" => format!("\"{word}\""),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    };
    let program = if cfg!(windows) {
        // PowerShell takes a first word that starts with a quote for a text, and bash drops a bare backslash.
        launch.program.split(['\\', '/']).map(|part| quoted(part.to_owned())).collect::<Vec<_>>().join("/")
    } else {
        quoted(launch.program.clone())
    };
    let words = [program].into_iter().chain(arguments(launch).into_iter().map(quoted));
    words.collect::<Vec<_>>().join(" ")
}

fn arguments(launch: &Launch) -> Vec<String> {
    let mut words = vec!["hook".to_owned()];
    for (name, value) in &launch.variables {
        words.extend(["--env".to_owned(), format!("{name}={value}")]);
    }
    words
}

/// Whether `line` has one outside quotes.
fn has_operator(line: &str) -> bool {
    let (mut open_quote, mut characters) = (None, line.trim().chars());
    while let Some(c) = characters.next() {
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            Some(_) => {}
            None if c == '\\' => drop(characters.next()),
            None if c == '\'' || c == '"' => open_quote = Some(c),
            None if OPERATORS.contains(&c) => return true,
            None => {}
        }
    }
    false
}
