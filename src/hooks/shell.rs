//! The files that a shell command shows or patches. Codex has no other way of reading or editing one.

/// Programs that show the files that they are given.
const VIEWERS: [&str; 8] = ["cat", "head", "tail", "sed", "nl", "bat", "less", "get-content"];
/// Other commands whose output quotes text, which may well be about errors.
const FINDERS: [&str; 11] =
    ["grep", "rg", "find", "ls", "diff", "awk", "gh", "git log", "git show", "git diff", "git grep"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];
const MAX_COMMAND_BYTES: usize = 10_000;

/// The words of `command` that may be such files.
pub fn files_named(command: &str) -> Vec<String> {
    let in_header = |line: &str| {
        Some(PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))?.trim().to_owned())
    };
    let mut files: Vec<_> = command.lines().filter_map(in_header).collect();
    if !files.is_empty() || command.len() > MAX_COMMAND_BYTES {
        return files;
    }
    let mut folder = String::new();
    for step in command.split(['\n', ';', '|', '&']) {
        let words = shlex::split(step).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else { continue };
        let in_folder =
            |path: &String| if path.starts_with('/') { path.clone() } else { format!("{folder}{path}") };
        if program == "cd" {
            folder = arguments.first().map_or(String::new(), |to| in_folder(to) + "/");
        } else if VIEWERS.contains(&program.to_lowercase().as_str()) {
            // The first such word after `sed` is its script.
            let operands =
                arguments.iter().filter(|word| is_operand(word)).skip(usize::from(program == "sed"));
            files.extend(operands.map(in_folder));
        }
    }
    files
}

/// Whether `command` shows files or searches them, so that an error in its output is not its own.
pub fn only_looks(command: &str) -> bool {
    let runs = |step: &str, program: &str| {
        step.trim_start().strip_prefix(program).is_some_and(|rest| rest.starts_with(' '))
    };
    // What follows a pipe only filters.
    let mut steps = command.split(['\n', ';']).flat_map(|line| line.split("&&"));
    steps.any(|step| VIEWERS.iter().chain(&FINDERS).any(|program| runs(step, program)))
}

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
        for (command, wanted) in [
            ("sed -n '1,200p' src/a.py && cat \"b c.py\" 2>/dev/null", "src/a.py,b c.py"),
            ("cd web; head -n 20 app.js /etc/x", "web/app.js,/etc/x"),
            ("*** Begin Patch\n*** Update File: src/a.py\n+cat b\n*** End Patch", "src/a.py"),
            ("pytest tests/a.py | tail -n 5", ""),
            ("cat 'open", ""),
        ] {
            assert_eq!(files_named(command).join(","), wanted);
        }
    }
}
