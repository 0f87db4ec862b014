//! Describes a failed command so that it is recognized when it recurs: by its programs, and by its error lines with paths,
//! numbers and hashes folded.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::search::similarity::error_lines::{is_summary, mentions_error};
use crate::shell::{Purpose, Step};

/// Only this much of the start of a long output is read, and as much of its end.
const BYTES_AT_EACH_END: usize = 8000;
const MAX_LINE_BYTES: usize = 400;
/// How many error lines from the start of an output identify it. The last one does too.
const LEADING_LINES: usize = 2;
/// A folded line with fewer letters, such as `FAIL`, identifies nothing.
const MIN_KEY_LETTERS: usize = 10;
/// A folded line of this many words is the same error with one of them changed, which may be the name of a branch.
const MIN_WORDS_FOR_ONE_CHANGE: usize = 7;

/// A line with one of these says that the command was not understood, or that what it names is not installed.
const USAGE_MARKERS: &str = "unknown option, unknown flag, unknown command, unknown subcommand, unknown task, unknown argument, \
    unknown switch, unknown shorthand, unknown json field, unrecognized, unrecognised, unexpected argument, illegal option, \
    invalid option, invalid choice, bad option, no such command, no such option, no such subcommand, missing script, \
    script not found, no rule to make target, no task, does not contain recipe, is not a git command, is not recognized, \
    accepts at most, no matches found, bad pattern";
/// A line with one of these says that a program or a module is missing, even if a tally of tests follows.
const MISSING_MARKERS: &str =
    "command not found, : not found, no module named, cannot find module, cannot find package";
/// Errors that pass by themselves, so that whatever runs next would seem to cure them.
const TRANSIENT_MARKERS: &str = ": eof, timed out, timeout, connection reset, econnreset, rate limit, temporary failure, \
    try again later, bad gateway, service unavailable, tls handshake, index.lock";
/// A merge conflict is resolved by its content, and never in the same way twice.
const CONFLICT_MARKERS: &str = "merge conflict in, automatic merge failed, could not apply";
/// Lines that say only that something failed, in addition to those of [`is_summary`].
const GENERIC_MARKERS: &str = "traceback (most, exited with code, task failed, failed to push some refs, exit status, command failed, \
    [setup failed], [build failed], a complete log, for more information";

/// Matches the lines with which test runners and linters report a red run.
static RED_RUN: LazyLock<Regex> = LazyLock::new(|| {
    let tally = r"\b[1-9][0-9]* (?:failed|failing|failures?|fail|problems?|errors?|issues?|offenses?|tests? failed)\b";
    let labels =
        r"\b(?:failures|failed): [1-9]|code style issues|would reformat|assertionerror|expect\(received\)";
    let verdicts =
        r"^(?:\[[a-z:]+\])?[ \t\[]*(?:--- FAIL|FAILED[ \]]|\(fail\)|not ok |FAIL +[a-z])|\.\.\.Failed$";
    Regex::new(&format!("(?m-u)(?i:{tally}|{labels})|{verdicts}")).expect("a constant pattern")
});

/// What identifies a failure.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Signature {
    /// The programs that may have failed.
    programs: Vec<String>,
    /// The hashes of the folded error lines, the most telling one first.
    pub keys: Vec<u64>,
    /// The hashes of the words of that line, if it is long enough to be recognized with one word changed.
    words: Vec<u32>,
}

/// The error in a failed command's output.
pub(super) struct CommandError {
    /// Recognizes the error when it recurs.
    pub signature: Signature,
    /// Its most telling line.
    pub line: String,
    /// Whether it says that the command was not understood, or names something that is not installed.
    pub is_usage_error: bool,
}

impl CommandError {
    /// The error in the `output` of a command with `steps`. `None` if no other command could cure it: a red run of tests or
    /// lints, a merge conflict, a passing fault of the network, a look-up that found nothing, or a failure without an error line.
    pub fn parse(steps: &[Step], output: &str) -> Option<Self> {
        let output = plain_edges(output);
        let lines = error_lines(&output);
        let is_missing = lines.iter().any(|line| has_marker(line, MISSING_MARKERS));
        let is_usage_error = lines.iter().any(|line| states_usage_error(line));
        let is_lookup = !steps
            .iter()
            .any(|step| matches!(step.purpose(), Purpose::Work | Purpose::Setup | Purpose::Edit));
        if (is_lookup && !is_usage_error)
            || has_marker(&output, CONFLICT_MARKERS)
            || (!is_missing && RED_RUN.is_match(&output))
            || (!is_usage_error && lines.iter().any(|line| has_marker(line, TRANSIENT_MARKERS)))
        {
            return None;
        }
        let mut programs = Vec::new();
        for step in steps {
            let is_suspect = match step.purpose() {
                Purpose::Neutral => false,
                Purpose::Lookup => is_usage_error,
                Purpose::Edit | Purpose::Setup | Purpose::Work => true,
            };
            // `python` and `python3` fail alike.
            let program = step.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned();
            if is_suspect && !programs.contains(&program) {
                programs.push(program);
            }
        }
        let line = *lines.first()?;
        let mut words: Vec<_> =
            fold_details(line).split(' ').map(|word| xxh3_64(word.as_bytes()) as u32).collect();
        // In a usage error, the one word that differs is the whole point.
        if is_usage_error || words.len() < MIN_WORDS_FOR_ONE_CHANGE {
            words.clear();
        }
        let signature = Signature { programs, keys: lines.iter().map(|line| key_of(line)).collect(), words };
        Some(Self { signature, line: line.to_owned(), is_usage_error })
    }
}

impl Signature {
    /// Whether both failures have an error line in common, and a program if the `other` one's are known.
    pub fn matches(&self, other: &Self) -> bool {
        let shares_program =
            other.programs.is_empty() || self.programs.iter().any(|name| other.programs.contains(name));
        let changed_words =
            self.words.iter().zip(&other.words).filter(|(ours, theirs)| ours != theirs).count();
        let differs_in_one_word =
            !self.words.is_empty() && self.words.len() == other.words.len() && changed_words == 1;
        shares_program && (differs_in_one_word || self.keys.iter().any(|key| other.keys.contains(key)))
    }
}

/// Whether `output` shows a failure, although a pipe has hidden the exit code.
pub(super) fn shows_failure(output: &str) -> bool {
    let output = plain_edges(output);
    RED_RUN.is_match(&output) || !error_lines(&output).is_empty()
}

/// Whether `line` says that a command was not understood, or that something is not installed.
pub(super) fn states_usage_error(line: &str) -> bool {
    has_marker(line, USAGE_MARKERS) || has_marker(line, MISSING_MARKERS)
}

/// Whether the error `line` starts with a place in a source file, as in `src/cart.go:12:3:` or `cart.ts(12,3):`.
pub(super) fn is_source_diagnostic(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let (file, position) = first_word.split_once([':', '(']).unwrap_or_default();
    file.contains('.') && position.starts_with(|c: char| c.is_ascii_digit())
}

/// The start and the end of `output`, without colours. Lines that are cut are left out.
fn plain_edges(output: &str) -> String {
    if output.len() <= 2 * BYTES_AT_EACH_END {
        return anstream::adapter::strip_str(output).to_string();
    }
    let head =
        output[..output.floor_char_boundary(BYTES_AT_EACH_END)].rsplit_once('\n').unwrap_or_default().0;
    let tail = output[output.ceil_char_boundary(output.len() - BYTES_AT_EACH_END)..]
        .split_once('\n')
        .unwrap_or_default()
        .1;
    anstream::adapter::strip_str(&format!("{head}\n{tail}")).to_string()
}

/// The lines of `output` that identify its error: the first error lines and the last, where those about usage
/// come first.
fn error_lines(output: &str) -> Vec<&str> {
    let is_telling = |line: &&str| {
        line.len() <= MAX_LINE_BYTES
            && (mentions_error(&without_paths(line))
                || states_usage_error(line)
                || has_marker(line, "needed, required, must "))
            && !is_summary(line)
            && !has_marker(line, GENERIC_MARKERS)
            && without_paths(line).matches(char::is_alphabetic).count() >= MIN_KEY_LETTERS
    };
    let mut lines: Vec<_> = output.split(['\n', '\r']).map(str::trim).filter(is_telling).collect();
    lines.sort_by_key(|line| !states_usage_error(line));
    lines.dedup();
    if lines.len() > LEADING_LINES {
        lines.drain(LEADING_LINES..lines.len() - 1);
    }
    lines
}

/// Whether `line` has one of the comma-separated `markers`, in any case.
fn has_marker(line: &str, markers: &str) -> bool {
    let line = line.to_ascii_lowercase();
    markers.split(", ").any(|marker| line.contains(marker))
}

fn key_of(line: &str) -> u64 {
    // pytest puts a mark before the lines of an exception.
    let line = line.trim_start_matches("E  ");
    // git words the same rejection in another way once the remote's commits have been fetched.
    let line = &line.replace("(non-fast-forward)", "(fetch first)");
    // The name of a missing module or file is all that tells two such errors apart.
    let folded = if has_marker(line, "cannot find module") { line.to_owned() } else { fold_details(line) };
    xxh3_64(folded.as_bytes())
}

/// `text` in lower case, without what differs each time: paths, numbers, hashes, and the branches around an arrow.
pub(super) fn fold_details(text: &str) -> String {
    let without_paths = without_paths(text).to_lowercase();
    let words: Vec<_> = without_paths.split_whitespace().collect();
    let mut kept = Vec::new();
    for (index, word) in words.iter().enumerate() {
        if !words[index.saturating_sub(1)..words.len().min(index + 2)].contains(&"->") {
            let parts = word.split(|c: char| !c.is_alphanumeric() && c != '-');
            kept.extend(
                parts.filter(|part| !part.is_empty() && !part.contains(|c: char| c.is_ascii_digit())),
            );
        }
    }
    kept.join(" ")
}

/// `text` with each path, URL, glob and file name replaced by one mark.
fn without_paths(text: &str) -> String {
    let is_path = |word: &str| {
        word.contains(['/', '\\', '*']) || word.trim_matches(|c: char| !c.is_alphanumeric()).contains('.')
    };
    text.split_whitespace()
        .map(|word| if is_path(word) && !word.ends_with("Error:") { "/" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::parse_steps;

    fn signature((line, output): (&str, &str)) -> Option<Signature> {
        CommandError::parse(&parse_steps(line).unwrap(), output).map(|error| error.signature)
    }

    #[test]
    fn a_failure_recurs_with_other_paths_numbers_and_branches() {
        let alike = [
            [
                ("git push", "fatal: The current branch cart has no upstream branch."),
                ("git push", "fatal: The current branch tax has no upstream branch."),
            ],
            [
                ("git add a/[b].ts", "(eval):1: no matches found: a/[b].ts"),
                ("git diff c/*", "(eval):3: no matches found: c/*"),
            ],
            [
                ("git push", " ! [rejected] main -> main (fetch first)"),
                ("git commit -m x && git push", "ok\n ! [rejected] topic -> topic (fetch first)"),
            ],
            [
                (
                    "python x.py",
                    "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'",
                ),
                ("python3 -m pytest", "ModuleNotFoundError: No module named 'yaml'\n1 error in 0.1s"),
            ],
        ];
        for pair in alike {
            let [first, second] = pair.map(|failure| signature(failure).unwrap());
            assert!(first.matches(&second), "{pair:?}");
        }
        let unlike = [
            [("python x.py", "No module named 'yaml'"), ("python x.py", "No module named 'rich'")],
            [("gh pr diff --stat", "unknown flag: --stat"), ("helm diff --stat", "unknown flag: --stat")],
        ];
        for pair in unlike {
            let [first, second] = pair.map(|failure| signature(failure).unwrap());
            assert!(!first.matches(&second), "{pair:?}");
        }
    }

    #[test]
    fn red_runs_passing_faults_and_empty_lookups_are_no_failures() {
        let failures = [
            ("pytest", "E  ValueError: the total is invalid\n1 failed, 12 passed"),
            ("go test ./...", "--- FAIL: TestTotal\n cart_test.go:3: error: unexpected total"),
            ("eslint .", "error  Unexpected any in this place\n\u{1b}[31m✖ 2 problems\u{1b}[0m"),
            ("gh api user", "error connecting to the server: connection reset"),
            ("ls docs", "ls: cannot access 'docs': No such file or directory"),
            ("git merge main", "Automatic merge failed; fix conflicts and then commit the result."),
            ("make", "Exit code 2"),
        ];
        for failure in failures {
            assert!(signature(failure).is_none(), "{failure:?}");
        }
    }
}
