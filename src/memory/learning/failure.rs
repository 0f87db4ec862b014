//! Describes a failed command so that it is recognized when it recurs: by its programs, and by its error lines with paths,
//! numbers and hashes folded.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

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
    accepts at most, no matches found, bad pattern, invalid command, unterminated substitute, not a valid statement separator";
/// A line with one of these says that a program is not installed.
const MISSING_PROGRAM_MARKERS: &str = "command not found, : not found";
/// A line with one of these names a module that is not installed.
const MISSING_MODULE_MARKERS: &str = "no module named, cannot find module, cannot find package";
/// With one of these, tests fail for want of a service or a setting, and not for a fault in the code.
const ENVIRONMENT_MARKERS: &str =
    "connection refused, econnrefused, executable doesn't exist, is not set, environment variable";
/// Other words that make a line an error, in addition to those of [`mentions_error`].
const DEMAND_MARKERS: &str = "needed, require, must ";
/// The marks of a compiler's error, besides a place in a source file at the start of its line.
const COMPILER_MARKERS: &str = "error[e, error ts, error cs, cannot find symbol";
/// Errors that pass by themselves, so that whatever runs next would seem to cure them.
const TRANSIENT_MARKERS: &str = ": eof, timed out, timeout, connection reset, econnreset, rate limit, temporary failure, \
    try again later, bad gateway, service unavailable, tls handshake, index.lock";
/// A merge conflict is resolved by its content, and never in the same way twice.
const CONFLICT_MARKERS: &str = "merge conflict in, automatic merge failed, could not apply";
/// Lines that say only that something failed, in addition to those of [`is_summary`].
const GENERIC_MARKERS: &str = "traceback (most, exited with code, task failed, failed to push some refs, exit status, command failed, \
    [setup failed], [build failed], a complete log, exit code, for more information";

/// Matches the lines with which test runners and linters report a red run.
static RED_RUN: LazyLock<Regex> = LazyLock::new(|| {
    let tally = r"\b[1-9][0-9]* failed(?:[ ,.;)]|$)|\b[1-9][0-9]* (?:failing|failures?|fail|problems?|errors?|issues?|offenses?|tests? failed)\b";
    let labels =
        r"\b(?:failures|failed): +[1-9]|code style issues|would reformat|assertionerror|expect\(received\)";
    let verdicts =
        r"^(?:\[[a-z:]+\])?[ \t\[]*(?:--- FAIL|FAILED[ \]]|\(fail\)|not ok |FAIL +[a-z])|\.\.\.Failed$";
    Regex::new(&format!("(?m-u)(?i:{tally}|{labels})|{verdicts}")).expect("a constant pattern")
});

/// What identifies a failure.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Signature {
    /// The programs that may have failed. Empty if they are unknown, or do not matter.
    programs: Vec<String>,
    /// The hashes of the folded error lines, the most telling one first.
    keys: Vec<u64>,
    /// The hashes of the words of that line, if it is long enough to be recognized with one word changed.
    words: Vec<u32>,
}

/// What a command has failed for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum FailureKind {
    /// It was not understood, or names something that is not installed.
    Usage,
    /// The code does not compile or pass, so that running less of it would only seem to be a cure.
    Code,
    /// Anything else.
    Other,
}

/// The error in a failed command's output.
pub(super) struct CommandError {
    /// Recognizes the error when it recurs.
    pub signature: Signature,
    /// Its most telling line.
    pub line: String,
    pub kind: FailureKind,
    /// Whether a look-up may be the step that failed.
    pub suspects_lookups: bool,
}

impl CommandError {
    /// The error in the `output` of a command with `steps`. `None` if no other command could cure it: a red run of tests or
    /// lints, a merge conflict, a passing fault of the network, a file that was not found, or a failure without any text.
    pub fn parse(steps: &[Step], output: &str) -> Option<Self> {
        let output = plain_edges(output);
        let mut lines = error_lines(&output);
        if lines.is_empty() {
            lines.extend(output.lines().map(str::trim).find(|line| is_distinctive(line)));
        }
        let line = *lines.first()?;
        let any_line_has = |markers| lines.iter().any(|line| has_marker(line, markers));
        let is_red = RED_RUN.is_match(&output);
        let lacks_something = [MISSING_PROGRAM_MARKERS, MISSING_MODULE_MARKERS, ENVIRONMENT_MARKERS]
            .into_iter()
            .any(any_line_has);
        let kind = if is_red || is_compiler_error(line) {
            FailureKind::Code
        } else if states_usage_error(line) {
            FailureKind::Usage
        } else {
            FailureKind::Other
        };
        let only_looks_up = !steps.iter().any(|step| is_suspect(step, false));
        let is_file_lookup =
            only_looks_up && steps.iter().any(|step| step.is_basic_lookup() && !step.follows_pipe);
        if (is_red && !lacks_something)
            || has_marker(&output, CONFLICT_MARKERS)
            || (kind != FailureKind::Usage && (is_file_lookup || any_line_has(TRANSIENT_MARKERS)))
        {
            return None;
        }
        let suspects_lookups = only_looks_up || kind == FailureKind::Usage;
        let suspects = steps.iter().filter(|step| is_suspect(step, suspects_lookups));
        Some(Self {
            signature: Signature::new(&lines, suspects),
            line: line.to_owned(),
            kind,
            suspects_lookups,
        })
    }
}

impl Signature {
    /// The signature of the error `lines`, of which there is at least one, from one of the `suspects`.
    fn new<'a>(lines: &[&str], suspects: impl Iterator<Item = &'a Step>) -> Self {
        // `python` and `python3` fail alike.
        let without_version =
            |step: &Step| step.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned();
        let mut programs: Vec<_> = suspects.map(without_version).collect();
        programs.dedup();
        // The line itself names the missing program.
        if has_marker(lines[0], MISSING_PROGRAM_MARKERS) {
            programs.clear();
        }
        let mut words: Vec<_> =
            fold_details(lines[0]).split(' ').map(|word| xxh3_64(word.as_bytes()) as u32).collect();
        // In a usage error, the one word that differs is the whole point.
        if states_usage_error(lines[0]) || words.len() < MIN_WORDS_FOR_ONE_CHANGE {
            words.clear();
        }
        Self { programs, keys: lines.iter().map(|line| key_of(line)).collect(), words }
    }

    /// Whether both failures have an error line in common, and a program if those are known.
    pub fn matches(&self, other: &Self) -> bool {
        let shares_program = self.programs.is_empty()
            || other.programs.is_empty()
            || self.programs.iter().any(|name| other.programs.contains(name));
        let changed_words =
            self.words.iter().zip(&other.words).filter(|(ours, theirs)| ours != theirs).count();
        let differs_in_one_word =
            !self.words.is_empty() && self.words.len() == other.words.len() && changed_words == 1;
        shares_program && (differs_in_one_word || self.keys.iter().any(|key| other.keys.contains(key)))
    }

    /// A hash of the first program and the most telling line, under which recurrences are counted.
    pub fn group_key(&self) -> u64 {
        xxh3_64_with_seed(
            self.programs.first().map_or(&[], String::as_bytes),
            self.keys.first().copied().unwrap_or(0),
        )
    }
}

/// Whether `step` may be the one that failed. A look-up counts only with `suspects_lookups`.
pub(super) fn is_suspect(step: &Step, suspects_lookups: bool) -> bool {
    match step.purpose() {
        Purpose::Neutral => false,
        // A `cat` without a file feeds a here-document to another step.
        Purpose::Lookup => suspects_lookups && !step.arguments.is_empty(),
        Purpose::Edit | Purpose::Setup | Purpose::Work => true,
    }
}

/// Whether `output` shows a failure, although a pipe has hidden the exit code.
pub(super) fn shows_failure(output: &str) -> bool {
    let output = plain_edges(output);
    RED_RUN.is_match(&output) || !error_lines(&output).is_empty()
}

/// Whether `line` says that a command was not understood, or that something is not installed.
pub(super) fn states_usage_error(line: &str) -> bool {
    // This runs for every pipeline of a transcript, so all markers are searched for at once.
    static MARKERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let lists = [USAGE_MARKERS, MISSING_PROGRAM_MARKERS, MISSING_MODULE_MARKERS];
        let markers = lists.iter().flat_map(|list| list.split(", "));
        AhoCorasick::builder().ascii_case_insensitive(true).build(markers).expect("valid markers")
    });
    MARKERS.is_match(line)
}

/// Whether the error `line` is a compiler's, as one is that starts like `src/cart.go:12:3:` or `cart.ts(12,3):`.
fn is_compiler_error(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let (file, position) = first_word.split_once([':', '(']).unwrap_or_default();
    (file.contains('.') && position.starts_with(|c: char| c.is_ascii_digit()))
        || has_marker(line, COMPILER_MARKERS)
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
    let is_error = |line: &&str| {
        let has_error_word = mentions_error(&without_paths(line)) || has_marker(line, DEMAND_MARKERS);
        (has_error_word || states_usage_error(line) || has_marker(line, ENVIRONMENT_MARKERS))
            && is_distinctive(line)
    };
    let mut lines: Vec<_> = output.split(['\n', '\r']).map(str::trim).filter(is_error).collect();
    lines.sort_by_key(|line| !states_usage_error(line));
    lines.dedup();
    if lines.len() > LEADING_LINES {
        lines.drain(LEADING_LINES..lines.len() - 1);
    }
    lines
}

/// Whether `line` can tell one failure from another.
fn is_distinctive(line: &str) -> bool {
    let is_generic = is_summary(line) || has_marker(line, GENERIC_MARKERS);
    line.len() <= MAX_LINE_BYTES
        && (!is_generic || states_usage_error(line))
        && without_paths(line).matches(char::is_alphabetic).count() >= MIN_KEY_LETTERS
}

/// Whether `line` has one of the comma-separated `markers`, in any case.
fn has_marker(line: &str, markers: &str) -> bool {
    let line = line.to_ascii_lowercase();
    markers.split(',').any(|marker| line.contains(marker.trim_start()))
}

fn key_of(line: &str) -> u64 {
    // pytest puts a mark before the lines of an exception.
    let line = line.trim_start_matches("E  ");
    // git words the same rejection in another way once the remote's commits have been fetched.
    let line = &line.replace("(non-fast-forward)", "(fetch first)");
    // The name of a missing module is all that tells two such errors apart, and it may look like a path or have a digit.
    let folded =
        if has_marker(line, MISSING_MODULE_MARKERS) { line.trim().to_owned() } else { fold_details(line) };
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
    use crate::shell::Dialect;
    use crate::shell::parse_steps;

    fn signature((line, output): (&str, &str)) -> Option<Signature> {
        CommandError::parse(&parse_steps(line, Dialect::Bash).unwrap(), output).map(|error| error.signature)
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
            [("python x.py", "No module named 'boto3'"), ("python x.py", "No module named 'psycopg2'")],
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
            ("dotnet test", "Failed!  - Failed:     1, Passed:     4, Skipped: 0"),
            ("make", "Exit code 2"),
        ];
        for failure in failures {
            assert!(signature(failure).is_none(), "{failure:?}");
        }
    }
}
