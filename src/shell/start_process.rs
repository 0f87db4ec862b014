//! Finds the command that PowerShell's `Start-Process` starts.

use super::powershell::quote_for_powershell;

/// The parameters that take a value which is no part of the command.
const VALUE_PARAMETERS: &str = "-credential -environment -erroraction -ea -errorvariable -redirectstandarderror \
    -redirectstandardinput -redirectstandardoutput -verb -warningaction -windowstyle";
/// The parameters that take no value.
const SWITCHES: &str = "-loaduserprofile -nonewwindow -nnw -passthru -usenewenvironment -verbose -wait";

/// A script of PowerShell that runs what `Start-Process` starts when it is given `words`.
pub fn script(words: &[String]) -> Option<String> {
    let mut program = None;
    let mut change_of_folder = String::new();
    let mut operands = Vec::new();
    let mut argument_list = None;
    let mut words = join_lists(words).into_iter();
    while let Some(word) = words.next() {
        // A parameter can be abbreviated, and a switch can have a value after a colon, as in `-Wait:$true`.
        let name = word.split(':').next().unwrap_or_default().to_lowercase();
        let abbreviates =
            |names: &str| name.len() > 1 && names.split(' ').any(|known| known.starts_with(&name));
        if abbreviates("-filepath") {
            program = words.next();
        } else if abbreviates("-argumentlist -args") {
            argument_list = words.next();
        } else if abbreviates("-workingdirectory") {
            change_of_folder = format!("cd {}; ", quote_for_powershell(&words.next()?));
        } else if abbreviates(VALUE_PARAMETERS) {
            words.next();
        } else if !abbreviates(SWITCHES) {
            operands.push(word);
        }
    }
    let mut operands = operands.into_iter();
    let program = program.or_else(|| operands.next())?;
    let command_line = command_line_of(&argument_list.or_else(|| operands.next()).unwrap_or_default());
    // Only cmd.exe reads its command line as a script. For any other program, a `;` in it is text.
    let is_cmd = ["cmd", "cmd.exe"].iter().any(|name| program.eq_ignore_ascii_case(name));
    let arguments = match command_line.split_once(' ') {
        Some((flag, script)) if is_cmd && flag.eq_ignore_ascii_case("/c") => {
            vec![flag, script.trim_matches('"')]
        }
        _ => split_command_line(&command_line),
    };
    let arguments: Vec<_> = arguments.into_iter().map(quote_for_powershell).collect();
    Some(format!("{change_of_folder}& {} {}", quote_for_powershell(&program), arguments.join(" ")))
}

/// `words` with each list, such as `a, b`, as one word.
fn join_lists(words: &[String]) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        match joined.last_mut() {
            Some(list) if list.ends_with(',') || word.starts_with(',') => *list += word,
            _ => joined.push(word.clone()),
        }
    }
    joined
}

/// The items of `list`, joined with spaces as `Start-Process` joins them.
fn command_line_of(list: &str) -> String {
    // The items of an array expression still have their quotes.
    let Some(array) = list.trim_start_matches('@').strip_prefix('(') else { return list.replace(',', " ") };
    let items = array.trim_end_matches(')').split(',').map(|item| item.trim().trim_matches(['"', '\'']));
    items.collect::<Vec<_>>().join(" ")
}

/// The arguments that a program makes of `command_line`: its words, and each text in double quotes as a whole.
fn split_command_line(command_line: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    for (index, part) in command_line.split('"').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted { arguments.push(part) } else { arguments.extend(part.split_whitespace()) }
    }
    arguments
}
