//! Finds the command that a wrapper such as `sudo`, `env` or `sh -c` starts.

use super::dialect::Dialect;
use super::options::is_flag;
use super::start_process;
use super::step::Step;
use crate::text::list_has;

/// A program that runs the rest of its arguments as a command.
struct Wrapper {
    name: &'static str,
    /// Its flags that take a separate value.
    flags_with_value: &'static str,
    /// Its flags with which it only looks the command up.
    lookup_flags: &'static str,
    /// How many operands of its own come before the command.
    own_operands: usize,
}

const PLAIN: Wrapper = Wrapper { name: "", flags_with_value: "", lookup_flags: "", own_operands: 0 };
const WRAPPERS: [Wrapper; 12] = [
    Wrapper { name: "command", lookup_flags: "-v -V", ..PLAIN },
    Wrapper { name: "doas", flags_with_value: "-u", ..PLAIN },
    Wrapper { name: "env", flags_with_value: "-u --unset -C --chdir", ..PLAIN },
    Wrapper { name: "exec", flags_with_value: "-a", ..PLAIN },
    Wrapper { name: "nice", flags_with_value: "-n", ..PLAIN },
    Wrapper { name: "nohup", ..PLAIN },
    Wrapper { name: "stdbuf", flags_with_value: "-i -o -e", ..PLAIN },
    Wrapper { name: "sudo", flags_with_value: "-u --user -g --group -D -p", lookup_flags: "-l", ..PLAIN },
    Wrapper { name: "time", flags_with_value: "-f -o", ..PLAIN },
    Wrapper { name: "timeout", flags_with_value: "-k -s --signal", own_operands: 1, ..PLAIN },
    Wrapper { name: "wsl", flags_with_value: "-d --distribution -u --user --cd", ..PLAIN },
    Wrapper { name: "xargs", flags_with_value: "-I -n -P -L -d -a", ..PLAIN },
];
/// The flag before the command of cmd.exe, and that flag as Git Bash needs it written.
const CMD_FLAGS: &str = "/c //c";
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];

/// The words of the command that `step` starts, if it is a wrapper such as `sudo`.
pub fn wrapped_command(step: &Step) -> Option<&[String]> {
    if step.program == "find" {
        let start = step.arguments.iter().position(|word| word == "-exec" || word == "-execdir")? + 1;
        return step.arguments[start..].split(|word| word == ";" || word == "+").next();
    }
    if step.program == "cmd" {
        return words_after(CMD_FLAGS, &step.arguments).filter(|words| words.len() > 1);
    }
    let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.name == step.program)?;
    let mut own_operands = wrapper.own_operands;
    let mut index = 0;
    loop {
        let word = step.arguments.get(index)?;
        if list_has(wrapper.lookup_flags, word) {
            return None;
        } else if list_has(wrapper.flags_with_value, word) {
            index += 2;
        } else if is_flag(word) || word.contains('=') {
            index += 1;
        } else if own_operands > 0 {
            own_operands -= 1;
            index += 1;
        } else {
            return Some(&step.arguments[index..]);
        }
    }
}

/// Whether the wrapper in `step` starts its command in another folder.
pub fn changes_folder(step: &Step) -> bool {
    let flags = match step.program.as_str() {
        "env" => ["-C", "--chdir"],
        "sudo" => ["-D", "--chdir"],
        "find" => ["-execdir", "-okdir"],
        _ => return false,
    };
    let own_count = step.arguments.len() - wrapped_command(step).map_or(0, <[String]>::len);
    step.arguments[..own_count].iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)))
}

/// The script that `step` hands to a shell, and its dialect.
pub fn inline_script(step: &Step) -> Option<(String, Dialect)> {
    match (step.program.to_lowercase().as_str(), step.arguments.as_slice()) {
        ("eval", [script]) => Some((script.clone(), Dialect::Bash)),
        // In `iex (Get-Content a)` the argument only produces the script, and is a step already.
        ("invoke-expression" | "iex", [script]) if !script.starts_with(['(', '$']) => {
            Some((script.clone(), Dialect::PowerShell))
        }
        ("powershell" | "pwsh", words) => {
            Some((words_after("-c -command", words)?.join(" "), Dialect::PowerShell))
        }
        ("start-process" | "saps" | "start", words) => {
            Some((start_process::script(words)?, Dialect::PowerShell))
        }
        // A simple line of cmd.exe reads like one of PowerShell.
        ("cmd", words) => Some((words_after(CMD_FLAGS, words)?.first()?.clone(), Dialect::PowerShell)),
        (program, _) if SHELLS.contains(&program) => Some((posix_script(step)?.to_owned(), Dialect::Bash)),
        _ => None,
    }
}

/// The `words` after the first one that is among `flags` in any case.
fn words_after<'a>(flags: &str, words: &'a [String]) -> Option<&'a [String]> {
    let flag_index = words.iter().position(|word| list_has(flags, &word.to_lowercase()))?;
    Some(&words[flag_index + 1..])
}

/// The script that the shell in `step` is given with `-c`, also in a group of flags such as `-lc`.
fn posix_script(step: &Step) -> Option<&str> {
    let mut short_flags = String::new();
    let mut words = step.arguments.iter();
    while let Some(word) = words.next() {
        if !is_flag(word) {
            // With `-n` the shell only checks the syntax.
            return if short_flags.contains('c') && !short_flags.contains('n') { Some(word) } else { None };
        }
        if !word.starts_with("--") {
            short_flags += word;
            // The next word names an option, as in `-o pipefail`.
            if word.ends_with('o') {
                words.next();
            }
        }
    }
    None
}
