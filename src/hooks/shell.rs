//! Finds the files that a shell command views or patches. Codex has no other way of reading or editing a file.

/// Programs that print the files that they are given.
const FILE_VIEWERS: [&str; 8] = ["cat", "head", "tail", "sed", "nl", "bat", "less", "get-content"];
/// Other commands whose output quotes text, which may mention errors although the command succeeded.
const SEARCH_COMMANDS: [&str; 11] =
    ["grep", "rg", "find", "ls", "diff", "awk", "gh", "git log", "git show", "git diff", "git grep"];
/// The starts of the lines of a patch that name a file.
const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];
/// A longer command is not searched for viewed files.
const MAX_COMMAND_BYTES: usize = 10_000;

/// The paths in the patch headers of `command`, or if it has none, the paths that it passes to viewers such as `cat`.
pub fn files_viewed_or_patched(command: &str) -> Vec<String> {
    let patched_files: Vec<_> = command.lines().filter_map(path_in_patch_header).collect();
    if !patched_files.is_empty() || command.len() > MAX_COMMAND_BYTES {
        return patched_files;
    }
    viewed_files(command)
}

/// The path in a `line` such as `*** Update File: src/a.py`, or `None` if the line is not a patch header.
fn path_in_patch_header(line: &str) -> Option<String> {
    let path = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))?;
    Some(path.trim().to_owned())
}

/// The paths that `command` passes to viewers such as `cat`. A relative path is prefixed with the folder of any
/// earlier `cd` in the command.
fn viewed_files(command: &str) -> Vec<String> {
    let mut files = Vec::new();
    let mut folder_prefix = String::new();
    for step in command.split(['\n', ';', '|', '&']) {
        let words = shlex::split(step).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else { continue };
        let resolve = |path: &String| {
            if path.starts_with('/') { path.clone() } else { format!("{folder_prefix}{path}") }
        };
        if program == "cd" {
            folder_prefix = arguments.first().map_or(String::new(), |folder| resolve(folder) + "/");
        } else if FILE_VIEWERS.contains(&program.to_lowercase().as_str()) {
            let mut operands = arguments.iter().filter(|word| is_operand(word));
            if program == "sed" {
                // The first operand of `sed` is its script.
                operands.next();
            }
            files.extend(operands.map(resolve));
        }
    }
    files
}

/// Whether a step of `command` views or searches files, so that an error in its output may be only quoted text.
pub fn views_or_searches_files(command: &str) -> bool {
    let runs = |step: &str, program: &str| {
        step.trim_start().strip_prefix(program).is_some_and(|rest| rest.starts_with(' '))
    };
    // The command is not split at pipes, since a program after a pipe only filters another program's output.
    let mut steps = command.split(['\n', ';']).flat_map(|line| line.split("&&"));
    steps.any(|step| FILE_VIEWERS.iter().chain(&SEARCH_COMMANDS).any(|program| runs(step, program)))
}

/// Whether a command's argument may be a file: it is not an option, a redirection, a variable or a number.
fn is_operand(word: &str) -> bool {
    !word.starts_with(['-', '+'])
        && !word.contains(['<', '>', '$'])
        && word.contains(|c: char| !c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shown_and_patched_files_are_named() {
        for (command, expected) in [
            ("sed -n '1,200p' src/a.py && cat \"b c.py\" 2>/dev/null", "src/a.py,b c.py"),
            ("cd web; head -n 20 app.js /etc/x", "web/app.js,/etc/x"),
            ("*** Begin Patch\n*** Update File: src/a.py\n+cat b\n*** End Patch", "src/a.py"),
            ("pytest tests/a.py | tail -n 5", ""),
            ("cat 'open", ""),
        ] {
            assert_eq!(files_viewed_or_patched(command).join(","), expected);
        }
    }
}
