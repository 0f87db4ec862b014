//! A pattern for commands, such as `git push --force`: a program, its first operands and any flags.

use super::options::{Argument, classify, is_flag, takes_value};
use super::step::{Step, program_name};
use crate::error::{Error, Result};
use crate::text::{lines, list_has};

/// With one of these flags a command does nothing, so it matches only a pattern that has the flag too.
const HARMLESS_FLAGS: [&str; 2] = ["--help", "--dry-run"];
/// The commands for which `-n` is short for `--dry-run`.
const SHORT_DRY_RUN_COMMANDS: [(&str, Option<&str>); 5] =
    [("git", Some("push")), ("git", Some("clean")), ("git", Some("add")), ("make", None), ("rsync", None)];
/// The programs whose long flags have one dash, so that `-name` is no group of `-n`, `-a`, `-m` and `-e`.
const SINGLE_DASH_PROGRAMS: [&str; 9] =
    ["find", "go", "java", "terraform", "tofu", "ffmpeg", "xcodebuild", "openssl", "powershell"];
/// The usual other names of the cmdlets that a rule is likely to stop.
const CMDLET_ALIASES: [(&str, &str); 4] = [
    ("remove-item", "del erase rd ri rm rmdir"),
    ("stop-process", "kill spps"),
    ("invoke-webrequest", "iwr"),
    ("invoke-expression", "iex"),
];
/// Characters that only a shell's syntax has outside quotes, which no single command matches.
const OPERATORS: [char; 7] = ['&', '|', ';', '<', '>', '(', ')'];

/// A pattern that a step of a command line may match.
#[derive(Debug)]
pub struct CommandPattern {
    program: String,
    arguments: Vec<String>,
}

impl CommandPattern {
    /// Parses `text`, whose words may be quoted as in a shell. Fails unless it is a single command.
    pub fn parse(text: &str) -> Result<Self> {
        let mut plain = text.replace('\u{a0}', " ");
        // Without quotes or an escaped space, a backslash separates the folders of a Windows path.
        if !plain.contains(['\'', '"']) && !plain.contains("\\ ") {
            plain = plain.replace('\\', "/");
        }
        let mut words = shlex::split(&plain).unwrap_or_default();
        let starts_with_program = words.first().is_some_and(|first| is_program(first));
        if !starts_with_program || outside_quotes(text).any(|part| part.contains(OPERATORS)) {
            return Err(Error::refused(
                format!("'{}' is no pattern for a command.", lines::shorten(&lines::one_line(text), 80)),
                "Give one program with its first operands and any flags, as in `git push --force`, or edit:GLOB for files.",
            ));
        }
        let arguments = words.split_off(1);
        Ok(Self { program: program_name(&words[0]).to_owned(), arguments })
    }

    /// Whether `text` has what looks like a wildcard outside quotes. A pattern has none, and matches such a word literally.
    pub fn has_wildcard(text: &str) -> bool {
        outside_quotes(text).any(|part| part.contains(['*', '…']) || part.ends_with(" ..."))
    }

    /// Whether `step` runs the pattern's program, starts with its operands and has all of its flags.
    pub fn matches(&self, step: &Step) -> bool {
        if is_cmdlet(&self.program) {
            return self.matches_cmdlet(step);
        }
        // Windows and macOS find a program by its name in any case.
        if !step.program.eq_ignore_ascii_case(&self.program) {
            return false;
        }
        let wanted = classify(&self.program, &self.arguments);
        let given = classify(&self.program, &step.arguments);
        let has_separator = |arguments: &[String]| arguments.iter().any(|word| word == "--");
        starts_with_operands(&given, &wanted)
            && self.has_all_flags(&given, &wanted)
            && (has_separator(&step.arguments) || !has_separator(&self.arguments))
            && (!self.does_nothing(&given) || self.does_nothing(&wanted))
    }

    /// Like [`Self::matches`], for a cmdlet of PowerShell. It may be called by an alias, its operands may follow a
    /// parameter's name, and a parameter may be shortened and written in any case.
    fn matches_cmdlet(&self, step: &Step) -> bool {
        let name = self.program.to_lowercase();
        let given_name = step.program.to_lowercase();
        let is_alias =
            CMDLET_ALIASES.iter().any(|(cmdlet, aliases)| *cmdlet == name && list_has(aliases, &given_name));
        let has_argument = |wanted: &str| {
            let wanted = wanted.to_lowercase();
            step.arguments.iter().any(|given| {
                let given = given.to_lowercase();
                let given = given.trim_end_matches(":$true");
                given == wanted || (is_flag(given) && wanted.starts_with(given))
            })
        };
        let does_nothing =
            step.arguments.iter().any(|word| word.eq_ignore_ascii_case("-whatif") || word == "-?");
        (given_name == name || is_alias)
            && self.arguments.iter().all(|wanted| has_argument(wanted))
            && !does_nothing
    }

    /// Whether the program only prints something when it gets these `arguments`.
    fn does_nothing(&self, arguments: &[Argument]) -> bool {
        let subcommand = arguments.iter().find_map(word_of);
        let has_short_dry_run = SHORT_DRY_RUN_COMMANDS
            .iter()
            .any(|(program, name)| *program == self.program && (name.is_none() || *name == subcommand));
        HARMLESS_FLAGS.iter().any(|flag| has_flag(arguments, flag, None))
            || (has_short_dry_run && self.short_flags_in(arguments).contains('n'))
            // With a word after it, `-h` is more likely a host.
            || matches!(arguments.last(), Some(Argument::Flag { name: "-h", .. }))
    }

    /// Whether every flag in `wanted` is in `given`. Short flags may be grouped in any way: `-rf` is `-f -r`.
    fn has_all_flags(&self, given: &[Argument], wanted: &[Argument]) -> bool {
        let groups_flags = !SINGLE_DASH_PROGRAMS.contains(&self.program.as_str());
        let given_letters = self.short_flags_in(given);
        for argument in wanted {
            let Argument::Flag { name, value } = *argument else { continue };
            let is_in_groups = groups_flags
                && value.is_none()
                && short_flag_letters(&self.program, name).is_some_and(|letters| {
                    letters == &name[1..] && letters.chars().all(|letter| given_letters.contains(letter))
                });
            if !is_in_groups && !has_flag(given, name, value) {
                return false;
            }
        }
        true
    }

    /// The letters of all short flags among `arguments`.
    fn short_flags_in(&self, arguments: &[Argument]) -> String {
        let mut letters = String::new();
        for argument in arguments {
            if let Argument::Flag { name, .. } = argument {
                letters.extend(short_flag_letters(&self.program, name));
            }
        }
        letters
    }
}

/// Whether `program` is named like a cmdlet of PowerShell, such as `Remove-Item`.
fn is_cmdlet(program: &str) -> bool {
    program.split_once('-').is_some_and(|(verb, noun)| {
        verb.starts_with(char::is_uppercase) && noun.starts_with(char::is_uppercase)
    })
}

/// Whether `word` can be the name or the path of a program. `write:.env`, `.env` and `^rm` cannot.
fn is_program(word: &str) -> bool {
    let name = program_name(word);
    name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "._-+@".contains(c))
        && !word.contains(['=', '*'])
        && word.split_once(':').is_none_or(|(drive, _)| drive.len() == 1)
}

/// The parts of `text` that stand outside quotation marks.
fn outside_quotes(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\'', '"']).step_by(2)
}

/// Whether the operands in `wanted` are the first ones in `given`. The likely value of a flag may stand between them.
fn starts_with_operands(given: &[Argument], wanted: &[Argument]) -> bool {
    let mut missing = wanted.iter().filter_map(word_of).peekable();
    for argument in given {
        let Some(&next) = missing.peek() else { break };
        if word_of(argument) == Some(next) {
            missing.next();
        } else if matches!(argument, Argument::Operand(_)) {
            return false;
        }
    }
    missing.peek().is_none()
}

/// Whether `arguments` has the flag `name`, and with `value` if one is required. The value may be the next word.
fn has_flag(arguments: &[Argument], name: &str, value: Option<&str>) -> bool {
    for (index, argument) in arguments.iter().enumerate() {
        if let Argument::Flag { name: given_name, value: given_value } = *argument
            && given_name == name
        {
            let next_word = arguments.get(index + 1).and_then(word_of);
            if value.is_none() || value == given_value.or(next_word) {
                return true;
            }
        }
    }
    false
}

/// The text of `argument`, unless it is a flag.
fn word_of<'a>(argument: &Argument<'a>) -> Option<&'a str> {
    match *argument {
        Argument::Operand(word) | Argument::LikelyValue(word) => Some(word),
        Argument::Flag { .. } => None,
    }
}

/// The letters of a short `flag` of `program` or of a group of them: `rf` for `-rf`, and `m` for `git`'s `-mfix`. `None`
/// for a longer run of letters, which is more likely a flag with its value attached.
fn short_flag_letters<'a>(program: &str, flag: &'a str) -> Option<&'a str> {
    const MAX_GROUP_LETTERS: usize = 4;
    let mut letters = flag.strip_prefix('-')?;
    if let Some(index) = letters.find(|letter| takes_value(program, &format!("-{letter}"))) {
        letters = &letters[..=index];
    } else if letters.get(1..).is_some_and(|rest| rest.starts_with('.')) {
        // The rest is a suffix, as in `sed -i.bak`.
        letters = &letters[..1];
    }
    let is_group =
        letters.len() <= MAX_GROUP_LETTERS && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    if is_group { Some(letters) } else { None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::shell::Dialect;
    use crate::shell::parse_steps;

    fn stops(pattern: &str, line: &str) -> bool {
        let pattern = CommandPattern::parse(pattern).unwrap();
        parse_steps(line, Dialect::Bash).unwrap_or_default().iter().any(|step| pattern.matches(step))
    }

    #[test]
    fn a_pattern_matches_its_command_however_that_is_written() {
        for (pattern, line) in [
            ("git push --force", "cd x && sudo git -C y push origin --force 2>&1 | tail"),
            ("git push -f", "git -c a=b push -uf origin"),
            ("pip install", "sh -c 'PIP_QUIET=1 .venv/bin/pip -q install -e .'"),
            ("rm -rf", "rm -f -r build"),
            ("rm -rf /", "rm -fr /"),
            ("git add .", "git add -v ."),
            ("sudo", "sudo ls"),
            ("./deploy.sh", "scripts/deploy.sh prod"),
            ("python -m pip install", "python -m pip install rich"),
            ("kubectl delete -n prod", "kubectl -n prod delete pod a"),
            ("tool run --env=prod", "tool --config ./a.yml run --env prod"),
            ("cargo publish", "cargo +nightly publish"),
            ("git checkout --", "git checkout -- a.py"),
            ("git commit -a", "git commit -am fix"),
            ("git commit -n", "git commit -n"),
            ("git push --force", "git push 2>/dev/null origin --force"),
            ("sed -i", "sed -i.bak s/a/b/ c"),
            ("make deploy", "make ENV=prod deploy"),
            ("rm -rf", r"find . -name x -exec rm -rf {} \;"),
            ("pip\u{a0}install", "bash -euo pipefail -c 'eval \"pip install x\"'"),
        ] {
            assert!(stops(pattern, line), "{pattern} should stop {line}");
        }
    }

    #[test]
    fn a_pattern_matches_no_other_command() {
        for (pattern, line) in [
            ("git push", "git --no-pager stash push"),
            ("git push", "git -C push status"),
            ("git push", "git push --dry-run"),
            ("git push --force", "git push --force-with-lease"),
            ("git commit --no-verify", "git commit -m --no-verify"),
            ("git add .", "git add ./src"),
            ("bun test", "bun run test"),
            ("pip install", "uv pip install rich"),
            ("pip install", "pip install --help"),
            ("pip install", "pip install 'open"),
            ("rm -rf", "rm -f -- -r"),
            ("git checkout --", "git checkout main"),
            ("git commit -a", "git commit -m\"add\""),
            ("git clean -f", "git clean -nf"),
            ("git push", "git push -n"),
            ("pip install", "pip install -h"),
            ("rm -f", "find . -exec rm {} + -f"),
            ("find -ls", "find -size 1 -l -s"),
            ("kubectl delete -n prod", "kubectl delete -n test pod prod"),
        ] {
            assert!(!stops(pattern, line), "{pattern} should not stop {line}");
        }
    }

    #[test]
    fn only_a_single_command_is_a_pattern() {
        for text in ["", "--force", "a && b", "a | b", "a; b", "A=1 b", "*.py", "a 'open"] {
            assert!(CommandPattern::parse(text).is_err(), "{text}");
        }
        for text in [
            "curl x|sh",
            "Bash(npm i:*)",
            "yarn add <package>",
            "write:.env",
            "read:src/a",
            ".env",
            "^rm -rf",
        ] {
            assert!(CommandPattern::parse(text).is_err(), "{text}");
        }
        for text in ["psql -c 'DROP TABLE a;'", "g++", "go test ./...", "git add '*'"] {
            assert!(CommandPattern::parse(text).is_ok() && !CommandPattern::has_wildcard(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]
        #[test]
        fn a_command_is_stopped_wherever_it_runs_and_never_where_it_is_only_text(
            words in prop::collection::vec("x[a-z]{1,5}", 1..4),
            flags in prop::collection::vec("--x[a-z]{2,5}", 0..3),
            more in "( [a-z./]{1,6}| --y[a-z]{3}){0,3}",
            before in "(|cd a && |ls; |A=1 |sudo |true \\| |env B=2 nohup |echo a\n)",
            after in "(| && ls| 2>&1 \\| tail| > out| &|\nls)",
        ) {
            let pattern = [words.clone(), flags.clone()].concat().join(" ");
            let command = format!("{}{more} {}", words.join(" "), flags.join(" "));
            for runs in [command.clone(), format!("sh -c '{command}'"), format!("echo $({command})")] {
                let line = format!("{before}{runs}{after}");
                prop_assert!(stops(&pattern, &line), "{line}");
            }
            for mention in [
                format!("echo {command}{after}"),
                format!("git commit -m \"a; {command}\"{after}"),
                format!("ls # ; {command}"),
                format!("cat <<END\n{command}\nEND"),
            ] {
                let line = format!("{before}{mention}");
                prop_assert!(!stops(&pattern, &line), "{line}");
            }
        }
    }

    #[test]
    fn a_cmdlet_matches_by_any_of_its_spellings() {
        let pattern = CommandPattern::parse("Remove-Item -Recurse").unwrap();
        for (line, is_match) in [
            ("remove-item -Path .\\build -recurse:$true", true),
            ("del build -r -fo", true),
            ("Remove-Item build -Force", false),
            ("Remove-Item -Recurse build -WhatIf", false),
            ("Copy-Item -Recurse a b", false),
        ] {
            assert_eq!(
                pattern.matches(&parse_steps(line, Dialect::PowerShell).unwrap()[0]),
                is_match,
                "{line}"
            );
        }
    }
}
