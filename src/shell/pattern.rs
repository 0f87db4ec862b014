//! A pattern for commands, such as `git push --force`: a program, its first operands and any flags.

use super::options::{Argument, classify};
use super::step::{Step, program_name};
use crate::error::{Error, Result};
use crate::text::lines;

/// With one of these flags a command does nothing, so it matches only a pattern that has the flag too.
const HARMLESS_FLAGS: [&str; 2] = ["--help", "--dry-run"];
/// The programs whose long flags have one dash, so that `-name` is no group of `-n`, `-a`, `-m` and `-e`.
const SINGLE_DASH_PROGRAMS: [&str; 9] =
    ["find", "go", "java", "terraform", "tofu", "ffmpeg", "xcodebuild", "openssl", "powershell"];
/// Words that only a shell's syntax has, which no single command matches.
const OPERATORS: [&str; 7] = ["&&", "||", "|", ";", "&", ">", ">>"];

/// A pattern that a step of a command line may match.
#[derive(Debug)]
pub struct CommandPattern {
    program: String,
    arguments: Vec<String>,
}

impl CommandPattern {
    /// Parses `text`, whose words may be quoted as in a shell. Fails unless it is a single command.
    pub fn parse(text: &str) -> Result<Self> {
        let mut words = shlex::split(text).unwrap_or_default();
        let has_operator = words.iter().any(|word| OPERATORS.contains(&word.as_str()) || word.ends_with(';'));
        let starts_with_program = words.first().is_some_and(|first| {
            !first.starts_with('-') && !first.contains(['=', '*', ' ']) && !program_name(first).is_empty()
        });
        if has_operator || !starts_with_program {
            return Err(Error::refused(
                format!("'{}' is no pattern for a command.", lines::shorten(&lines::one_line(text), 80)),
                "Give one program with its first operands and any flags, as in `git push --force`, or edit:GLOB for files.",
            ));
        }
        let arguments = words.split_off(1);
        Ok(Self { program: program_name(&words[0]).to_owned(), arguments })
    }

    /// Whether `step` runs the pattern's program, starts with its operands and has all of its flags.
    pub fn matches(&self, step: &Step) -> bool {
        if step.program != self.program {
            return false;
        }
        let wanted = classify(&self.program, &self.arguments);
        let given = classify(&step.program, &step.arguments);
        let is_harmless =
            HARMLESS_FLAGS.iter().any(|flag| has_flag(&given, flag, None) && !has_flag(&wanted, flag, None));
        !is_harmless && starts_with_operands(&given, &wanted) && self.has_all_flags(&given, &wanted)
    }

    /// Whether every flag in `wanted` is in `given`. Short flags may be grouped in any way: `-rf` is `-f -r`.
    fn has_all_flags(&self, given: &[Argument], wanted: &[Argument]) -> bool {
        let groups_flags = !SINGLE_DASH_PROGRAMS.contains(&self.program.as_str());
        let given_letters: String = given.iter().filter_map(short_flag_letters).collect();
        for argument in wanted {
            let Argument::Flag { name, value } = *argument else { continue };
            let is_in_groups = groups_flags
                && value.is_none()
                && short_flag_letters(argument)
                    .is_some_and(|letters| letters.chars().all(|letter| given_letters.contains(letter)));
            if !is_in_groups && !has_flag(given, name, value) {
                return false;
            }
        }
        true
    }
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

/// The letters of a short flag or a group of them, such as `rf` for `-rf`. A longer run of letters is more likely a
/// flag with its value attached, as in `-mfixed`.
fn short_flag_letters<'a>(argument: &Argument<'a>) -> Option<&'a str> {
    const MAX_GROUP_LETTERS: usize = 4;
    let Argument::Flag { name, .. } = *argument else { return None };
    let letters = name.strip_prefix('-')?;
    let is_group =
        letters.len() <= MAX_GROUP_LETTERS && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    if is_group { Some(letters) } else { None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::shell::parse_steps;

    fn stops(pattern: &str, line: &str) -> bool {
        let pattern = CommandPattern::parse(pattern).unwrap();
        parse_steps(line).unwrap_or_default().iter().any(|step| pattern.matches(step))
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
}
