//! Follows a session's commands, and finds what cured each failure.
//!
//! A cure comes within three commands, with no edit between. It is a similar command that worked, or the step after which the
//! same one worked. A mere look-up is no cure, and neither is overriding a safeguard.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::failure::{CommandError, Signature, is_source_diagnostic, shows_failure, states_usage_error};
use crate::clients::{CommandResult, CommandStatus};
use crate::platform::files;
use crate::secrets::{self, without_secrets};
use crate::shell::{Purpose, Step, parse_leading_steps, parse_steps};
use crate::text::lines;
use crate::trackers::DigestRow;

const MAX_COMMANDS_TO_CURE: usize = 3;
/// A longer line is a script or a file's text, and nothing is learnt from it.
const MAX_LINE_BYTES: usize = 8000;
/// A line up to this long is kept as it was typed. Of a longer one, only the steps that matter are kept.
const MAX_VERBATIM_BYTES: usize = 160;
const MAX_SHOWN_BYTES: usize = 300;
const MAX_WORD_BYTES: usize = 100;
/// A longer output of a pipeline that succeeded is not searched for a hidden error.
const MAX_PIPED_ERROR_BYTES: usize = 1000;
/// The program and its subcommands are among this many first words of a step.
const LEADING_WORDS: usize = 3;
/// Unless its error says what was wrong, a command with other operands must share this many tokens with the failed one, and
/// this share of that one's tokens.
const MIN_SHARED_TOKENS: usize = 4;
const MIN_SHARED_SHARE: f32 = 0.8;

/// A failed command, as the digest keeps it. All text is masked.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Failure {
    /// Recognizes the failure when it recurs.
    pub signature: Signature,
    /// The command, shortened.
    pub command: String,
    /// Tells whether this command is an earlier failure's cure. `None` if the fault is in the code, and so refutes no cure.
    pub command_hash: Option<u64>,
    /// The most telling line of its error.
    pub error: String,
    /// The root of the worktree in which it ran.
    pub root: String,
    /// What worked next.
    pub cure: Option<Cure>,
}

/// What worked after a failure.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cure {
    /// The command, shortened. It is still valid for a shell.
    pub command: String,
    /// Whether the failed command worked after this one. Otherwise this one took its place.
    pub is_preparation: bool,
    /// The hash that the command has as a [`Failure`].
    pub(super) command_hash: u64,
    /// Set if only the program, a subcommand or the folder differs from the failed command. It is the same for the same
    /// difference.
    pub(super) simple_change: Option<String>,
}

/// A command line of the session.
pub(super) struct Command<'a> {
    pub line: &'a str,
    /// The folder in which it started.
    pub folder: &'a Path,
    /// The root of that folder's worktree.
    pub root: &'a Path,
    pub result: &'a CommandResult,
}

/// The failures of one session that may still be cured. It is stored with the position in the transcript.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct CureTracker {
    open_failures: Vec<OpenFailure>,
}

#[derive(Serialize, Deserialize)]
struct OpenFailure {
    row: DigestRow<Failure>,
    /// The whole line, masked.
    line: String,
    /// The folder in which its last step ran.
    folder: String,
    is_usage_error: bool,
    is_edit: bool,
    commands_since: usize,
    /// The setup commands that have worked since.
    preparations: Vec<String>,
    /// Whether one of the commands since has overridden a safeguard.
    was_overridden: bool,
}

/// A command line that has been masked and parsed.
struct ParsedLine {
    text: String,
    steps: Vec<Step>,
    /// The folder in which its last step ran.
    folder: String,
}

/// How a command that worked relates to one that failed.
enum Relation<'a> {
    Unrelated,
    /// It runs the same thing again.
    Retry,
    /// The second step takes the place of the first.
    Replacement(&'a Step, &'a Step),
}

impl CureTracker {
    /// Ends the search for cures, since whatever works after an edit may owe that to the edit.
    pub fn record_edit(&mut self) {
        self.open_failures.clear();
    }

    /// Takes in the session's next `command`, whose `place` gives its id, session and time. Returns the rows to store: the
    /// command itself if it failed, or else the failures that it has cured.
    pub fn record_command(&mut self, command: &Command, place: DigestRow<()>) -> Vec<DigestRow<Failure>> {
        let has_failed = command.result.status == CommandStatus::Failed || hides_usage_error(command);
        // Most commands work and follow no failure, and are not even parsed.
        if !has_failed && self.open_failures.is_empty() {
            return Vec::new();
        }
        let mut rows = Vec::new();
        let parsed = ParsedLine::of_command(command);
        if parsed.as_ref().is_none_or(ParsedLine::edits_files) {
            // An edit that has failed, as `sed -i` does on another system, is cured by an edit.
            self.open_failures.retain(|open| open.is_edit);
        }
        for open in &mut self.open_failures {
            open.commands_since += 1;
        }
        match parsed {
            Some(parsed) if has_failed => {
                if let Some(open) = OpenFailure::new(parsed, command, place) {
                    rows.push(open.row.clone());
                    self.open_failures.push(open);
                }
            }
            Some(parsed) if parsed.has_worked(command.result) => {
                for open in self.open_failures.extract_if(.., |open| open.is_ended_by(&parsed)) {
                    rows.push(open.row);
                }
            }
            _ => {}
        }
        self.open_failures.retain(|open| open.commands_since < MAX_COMMANDS_TO_CURE);
        rows
    }
}

/// Whether `command` was not understood, and has the exit code 0 only because of a pipe, as in `make lnit | tail`.
fn hides_usage_error(command: &Command) -> bool {
    let output = &command.result.output;
    command.line.contains('|')
        && output.len() <= MAX_PIPED_ERROR_BYTES
        && output.lines().take(2).any(states_usage_error)
        && parse_steps(command.line).is_some_and(|steps| {
            steps.iter().any(|step| step.follows_pipe) && !steps.iter().any(Step::quotes_text)
        })
}

impl OpenFailure {
    /// The failure of `command`. `None` if it is not of a kind that another command could cure.
    fn new(parsed: ParsedLine, command: &Command, place: DigestRow<()>) -> Option<Self> {
        let CommandError { signature, line, is_usage_error } =
            CommandError::parse(&parsed.steps, &command.result.output)?;
        let failure = Failure {
            signature,
            command: parsed.shown(|step| is_suspect(step, is_usage_error)),
            command_hash: if is_source_diagnostic(&line) { None } else { Some(hash_of_steps(&parsed.steps)) },
            error: lines::one_line(&without_secrets(&line)),
            root: command.root.to_string_lossy().into_owned(),
            cure: None,
        };
        Some(Self {
            row: DigestRow { id: place.id, session: place.session, time: place.time, data: failure },
            is_edit: parsed.edits_files(),
            line: parsed.text,
            folder: parsed.folder,
            is_usage_error,
            commands_since: 0,
            preparations: Vec::new(),
            was_overridden: false,
        })
    }

    /// Whether the command that has `worked` has put an end to the failure. If it is a cure too, that is set in the row.
    fn is_ended_by(&mut self, worked: &ParsedLine) -> bool {
        let failed_steps = parse_steps(&self.line).unwrap_or_default();
        let is_new = |step: &Step| !has_step(&failed_steps, step);
        let is_new_setup = |step: &Step| step.purpose() == Purpose::Setup && is_new(step);
        self.was_overridden |= worked.steps.iter().any(Step::overrides_safeguard);
        let relation = self.relation_to(&failed_steps, &worked.steps);
        if !matches!(relation, Relation::Replacement(..)) && worked.steps.iter().any(is_new_setup) {
            self.preparations.push(join_steps(worked.steps.iter().filter(|step| is_new_setup(step))));
        }
        let cure = match relation {
            Relation::Unrelated => return false,
            Relation::Replacement(old, new) => Some(Cure {
                command: worked.shown(|step| is_new(step) && is_suspect(step, self.is_usage_error)),
                is_preparation: false,
                command_hash: hash_of_steps(&worked.steps),
                simple_change: if worked.steps.iter().any(is_new_setup) {
                    None
                } else {
                    simple_change(old, new)
                },
            }),
            Relation::Retry if !self.preparations.is_empty() => Some(self.preparation_cure()),
            Relation::Retry if worked.folder != self.folder => self.folder_cure(worked),
            Relation::Retry => None,
        };
        if !self.was_overridden {
            self.row.data.cure = cure;
        }
        true
    }

    /// How the steps that have `worked` relate to the `failed` ones.
    fn relation_to<'a>(&self, failed: &'a [Step], worked: &'a [Step]) -> Relation<'a> {
        let suspects = |steps: &'a [Step]| steps.iter().filter(|step| is_suspect(step, self.is_usage_error));
        let (kept, dropped): (Vec<_>, Vec<_>) = suspects(failed).partition(|step| has_step(worked, step));
        for old in &dropped {
            for new in suspects(worked).filter(|step| !has_step(failed, step)) {
                if self.can_replace(old, new, !kept.is_empty()) {
                    return Relation::Replacement(old, new);
                }
            }
        }
        // The steps before the one that failed have worked, and need not be run again.
        let mut acting_steps = suspects(failed).filter(|step| step.purpose() != Purpose::Lookup);
        let last_step = acting_steps.next_back().or(suspects(failed).next());
        if last_step.is_some_and(|step| has_step(worked, step)) {
            Relation::Retry
        } else {
            Relation::Unrelated
        }
    }

    /// Whether the step `new` does the job of the failed step `old`. `keeps_others` tells that the line is otherwise the same.
    fn can_replace(&self, old: &Step, new: &Step, keeps_others: bool) -> bool {
        let is_other_job = matches!(new.purpose(), Purpose::Lookup | Purpose::Setup | Purpose::Edit)
            && new.purpose() != old.purpose();
        let error_tokens = tokens_of([self.row.data.error.as_str()]);
        let is_in_error = |word: &str| tokens_of([word]).is_subset(&error_tokens);
        if is_other_job || new.asks_for_help() || old.follows_pipe != new.follows_pipe {
            return false;
        }
        if old.follows_pipe {
            return keeps_others && self.is_usage_error && is_in_error(&old.program);
        }
        let operands = old.operands();
        let new_has =
            |word: &str| new.program == word || new.arguments.iter().any(|argument| argument == word);
        let is_same_program = old.program == new.program;
        if operands.iter().all(|operand| new_has(operand)) {
            // Another word after the same ones is another subcommand, as in `git stash` and `git stash drop`.
            if new.typed_words.starts_with(&old.typed_words) && new.arguments.len() == old.arguments.len() + 1
            {
                return new.operands().len() == operands.len() || self.is_usage_error;
            }
            let is_renamed = new.program.starts_with(&old.program) || old.program.starts_with(&new.program);
            let is_substitute =
                self.is_usage_error && (!operands.is_empty() || old.arguments == new.arguments);
            return new_has(&old.program) || is_renamed || is_substitute;
        }
        let old_tokens = tokens_of(old.arguments.iter().map(String::as_str));
        let new_tokens = tokens_of(new.arguments.iter().map(String::as_str));
        let shared = old_tokens.intersection(&new_tokens).count();
        if self.is_usage_error {
            let has_wrong_subcommand = operands.first().is_some_and(|subcommand| is_in_error(subcommand));
            return (is_same_program && (shared > 0 || has_wrong_subcommand))
                || (new_has(&old.program) && shared > 0);
        }
        let keeps_subcommand = operands.first().is_some_and(|subcommand| new_has(subcommand));
        let corrects_blamed_operands =
            keeps_subcommand && operands.iter().all(|word| new_has(word) || is_in_error(word));
        let is_mostly_the_same =
            shared >= MIN_SHARED_TOKENS && shared as f32 >= MIN_SHARED_SHARE * old_tokens.len() as f32;
        is_same_program && (corrects_blamed_operands || is_mostly_the_same)
    }

    /// The cure that consists of the setup commands since the failure.
    fn preparation_cure(&self) -> Cure {
        let command = self.preparations.join(" && ");
        let command_hash = hash_of_steps(&parse_steps(&command).unwrap_or_default());
        Cure { command, is_preparation: true, command_hash, simple_change: None }
    }

    /// The cure that consists of running the command in the folder where it has `worked`.
    fn folder_cure(&self, worked: &ParsedLine) -> Option<Cure> {
        let steps = worked.steps.iter().filter(|step| is_suspect(step, self.is_usage_error));
        let command = format!("cd {} && {}", shlex::try_quote(&worked.folder).ok()?, join_steps(steps));
        // A session starts at the root, so going back there is nothing that its briefing could prevent.
        let subfolder = Path::new(&worked.folder)
            .strip_prefix(&self.row.data.root)
            .ok()
            .filter(|path| *path != Path::new(""));
        Some(Cure {
            command_hash: hash_of_steps(&parse_steps(&command)?),
            command,
            is_preparation: false,
            simple_change: subfolder.map(|path| format!("cd {}", path.display())),
        })
    }
}

impl ParsedLine {
    /// `None` if the line is too long, or not even its start is valid for a shell.
    fn of_command(command: &Command) -> Option<Self> {
        if command.line.len() > MAX_LINE_BYTES {
            return None;
        }
        let (text, steps) = parse_leading_steps(&without_secrets_in_command(command.line.trim()))?;
        let entered = steps.last().and_then(Step::effective_folder).unwrap_or_default();
        let folder = files::canonical_as_far_as_exists(&command.folder.join(entered));
        Some(Self { text, steps, folder: folder.to_string_lossy().into_owned() })
    }

    fn edits_files(&self) -> bool {
        self.text.contains("cat >")
            || self.steps.iter().any(|step| step.purpose() == Purpose::Edit && step.program != "cp")
    }

    /// Whether the line has really worked. A pipe, a `;` or an `||` can hide a failure from the exit code.
    fn has_worked(&self, result: &CommandResult) -> bool {
        let hides_exit_code =
            self.text.contains(['|', ';', '\n']) && !self.steps.iter().any(Step::quotes_text);
        let may_have_failed =
            self.text.contains("|| true") || (hides_exit_code && shows_failure(&result.output));
        !may_have_failed
    }

    /// The line as it was typed if it is short, and otherwise its steps that are `wanted`.
    fn shown(&self, wanted: impl Fn(&Step) -> bool) -> String {
        if self.text.len() <= MAX_VERBATIM_BYTES && !self.text.contains('\n') {
            return self.text.clone();
        }
        join_steps(self.steps.iter().filter(|step| wanted(step)))
    }
}

/// `line` with each key replaced by one word, so that its steps stay as they are.
pub(super) fn without_secrets_in_command(line: &str) -> String {
    let edits = secrets::find(line).into_iter().map(|secret| (secret.range, "[redacted]")).collect();
    lines::splice_all(line, edits)
}

/// Whether `step` may be the one that failed. A look-up counts only if a command was not understood.
fn is_suspect(step: &Step, is_usage_error: bool) -> bool {
    match step.purpose() {
        Purpose::Neutral => false,
        // A `cat` without a file feeds a here-document to another step.
        Purpose::Lookup => is_usage_error && !step.arguments.is_empty(),
        Purpose::Edit | Purpose::Setup | Purpose::Work => true,
    }
}

/// Whether one of `steps` was typed as `wanted` was.
fn has_step(steps: &[Step], wanted: &Step) -> bool {
    steps.iter().any(|step| step.typed_words == wanted.typed_words)
}

/// `steps` as one short line. A long word, and the words past the limit, are replaced by `…`.
fn join_steps<'a>(steps: impl Iterator<Item = &'a Step>) -> String {
    let mut line = String::new();
    for step in steps {
        if line.len() > MAX_SHOWN_BYTES {
            break;
        }
        if !line.is_empty() {
            line += if step.follows_pipe { " | " } else { " && " };
        }
        let mut words = Vec::new();
        for word in step.typed_words.iter() {
            let is_short = word.len() <= MAX_WORD_BYTES && !word.contains('\n');
            let has_room = line.len() + words.join(" ").len() <= MAX_SHOWN_BYTES;
            // Flags are kept, since a rule may stop the command for one of them.
            if is_short && (has_room || word.starts_with('-')) {
                words.push(word.as_str());
            } else if words.last() != Some(&"…") {
                words.push("…");
            }
        }
        line += &words.join(" ");
    }
    line
}

/// A hash of what `steps` run and where, which ignores redirections and a closing `| tail`.
pub(super) fn hash_of_steps(steps: &[Step]) -> u64 {
    let counts = |step: &&Step| {
        let is_trimming = step.follows_pipe && ["head", "tail"].contains(&step.program.as_str());
        !is_trimming && (step.program == "cd" || step.purpose() != Purpose::Neutral)
    };
    let words: Vec<_> = steps.iter().filter(counts).map(|step| step.typed_words.join(" ")).collect();
    xxh3_64(words.join("\n").as_bytes())
}

/// The difference between `old` and `new`, if it is only in the program or a subcommand.
fn simple_change(old: &Step, new: &Step) -> Option<String> {
    let mut removed = &old.typed_words[..];
    let mut added = &new.typed_words[..];
    while let ([removed_rest @ .., last_removed], [added_rest @ .., last_added]) = (removed, added)
        && last_removed == last_added
    {
        removed = removed_rest;
        added = added_rest;
    }
    let is_name = |(index, word): (usize, &String)| {
        let is_name_character =
            |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c) || (index == 0 && "./".contains(c));
        !word.starts_with('-') && word.chars().all(is_name_character)
    };
    let are_leading_names =
        |words: &[String]| words.len() <= LEADING_WORDS && words.iter().enumerate().all(is_name);
    // Words that are only added at the end are operands, as in `git push origin main`.
    let only_adds_operands = new.typed_words.starts_with(&old.typed_words);
    if are_leading_names(removed) && are_leading_names(added) && !only_adds_operands {
        Some(format!("{} -> {}", removed.join(" "), added.join(" ")))
    } else {
        None
    }
}

/// The runs of letters and digits in `words`, in lower case.
fn tokens_of<'a>(words: impl IntoIterator<Item = &'a str>) -> HashSet<String> {
    let tokens = words.into_iter().flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
    tokens.filter(|token| !token.is_empty()).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cure of the first failure in `session`. Its commands are separated by ` ;; `, a failed one is followed by ` => `
    /// and its error, and `EDIT` stands for an edit.
    fn cure_in(session: &str) -> Option<Cure> {
        let mut tracker = CureTracker::default();
        let mut cure = None;
        for (id, step) in (0..).zip(session.split(" ;; ")) {
            if step == "EDIT" {
                tracker.record_edit();
                continue;
            }
            let (line, output) = step.split_once(" => ").unwrap_or((step, ""));
            let status = if output.is_empty() { CommandStatus::Succeeded } else { CommandStatus::Failed };
            let result = CommandResult { output: output.to_owned(), status };
            let command =
                Command { line, folder: Path::new("/shop"), root: Path::new("/shop"), result: &result };
            let rows = tracker.record_command(&command, DigestRow { id, session: 0, time: 0, data: () });
            cure = cure.or(rows.into_iter().find(|row| row.id == 0).and_then(|row| row.data.cure));
        }
        cure
    }

    #[test]
    fn each_kind_of_cure_is_found() {
        let cases = [
            (
                "./dev check => error: unknown task: check ;; ./dev --help ;; ./dev verify",
                "./dev verify",
                true,
            ),
            (
                "python a.py => sh: python: command not found ;; which python3 ;; python3 a.py",
                "python3 a.py",
                true,
            ),
            ("pytest -q => pytest: command not found ;; uv run pytest -q", "uv run pytest -q", true),
            ("npm test => npm error Missing script: test ;; pnpm test", "pnpm test", true),
            ("./check => KeyError: SHOP_DB is not set ;; SHOP_DB=x ./check", "SHOP_DB=x ./check", false),
            (
                "gh pr diff 8 --stat => unknown flag: --stat ;; gh pr diff 8 --name-only",
                "gh pr diff 8 --name-only",
                false,
            ),
            ("git add a/[b] => zsh: no matches found: a/[b] ;; git add 'a/[b]'", "git add 'a/[b]'", false),
            (
                "ls a[1] && foo (x => zsh: no matches found: a[1] ;; ls 'a[1]' && foo (x",
                "ls 'a[1]' && foo …",
                false,
            ),
            (
                "cargo test -p shop => error: cannot find the package shop ;; cargo test -p cart",
                "cargo test -p cart",
                false,
            ),
            (
                "sed -i s/a/b/ c => sed: invalid command code c ;; sed -i '' s/a/b/ c",
                "sed -i '' s/a/b/ c",
                false,
            ),
            ("sed 1p a | cat -A => cat: illegal option -- A ;; sed 1p a | od -c", "sed 1p a | od -c", false),
            (
                "git push => ! [rejected] a -> a (fetch first) ;; git pull --rebase ;; git push",
                "git pull --rebase",
                false,
            ),
            ("node a.js => Error: Cannot find module 'x' ;; npm ci && node a.js", "npm ci", false),
            (
                "./run => error: DATABASE_URL is missing ;; export DATABASE_URL=x ;; ./run",
                "export DATABASE_URL=x",
                false,
            ),
        ];
        for (session, command, is_simple) in cases {
            let cure = cure_in(session).unwrap_or_else(|| panic!("no cure in {session}"));
            assert_eq!(
                (cure.command.as_str(), cure.simple_change.is_some()),
                (command, is_simple),
                "{session}"
            );
        }
    }

    #[test]
    #[cfg(unix)]
    fn another_folder_is_a_cure() {
        let cure = cure_in("npm test => npm error Missing script: test ;; cd web && npm test").unwrap();
        assert_eq!(
            (cure.command.as_str(), cure.simple_change.unwrap().as_str()),
            ("cd /shop/web && npm test", "cd web")
        );
    }

    #[test]
    fn what_only_follows_a_failure_is_no_cure() {
        const REJECTED: &str = "git push => ! [rejected] a -> a (fetch first)";
        const BROKEN: &str = "make all => error: the linker cannot find zlib";
        let sessions = [
            format!("{REJECTED} ;; git push --force"),
            format!("{REJECTED} ;; git reset --hard origin/a ;; git pull ;; git push"),
            format!("{REJECTED} ;; git status ;; git pull"),
            format!("{BROKEN} ;; make all"),
            format!("{BROKEN} ;; make lint"),
            format!("{BROKEN} ;; make all docs"),
            format!("{BROKEN} ;; EDIT ;; make all -j2"),
            format!("{BROKEN} ;; sed -i s/a/b/ Makefile ;; make all -j2"),
            format!("{BROKEN} ;; ls ;; pwd ;; ls src ;; make all -j2"),
            format!("{BROKEN} ;; sudo apt install zlib ;; make all"),
            format!("{BROKEN} ;; make all -k || true"),
        ];
        for session in sessions {
            assert!(cure_in(&session).is_none(), "{session}");
        }
    }

    #[test]
    fn a_long_cure_is_cut_to_its_new_steps_and_has_no_key() {
        let key = ["ghp_", "7hQ2xLr9TzB4mWk1Vd8sHy3NcJ6aPe5UoG0i"].concat();
        let message = "\"$(cat <<'EOF'\nA long story\nEOF\n)\"";
        let session = format!(
            "gh pr create -b {message} => error: a token is required ;; GH_TOKEN={key} gh pr create -b {message}"
        );
        assert_eq!(cure_in(&session).unwrap().command, "GH_TOKEN=[redacted] gh pr create -b …");
    }
}
