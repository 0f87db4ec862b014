//! Follows a session's commands, and finds what cured each failure.
//!
//! A cure comes within three commands, with no edit between. It is a similar command that worked, or the step after which the
//! same one worked. A mere look-up is no cure, and neither is overriding a safeguard.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command_line::{CommandLine, REDACTED, join_steps};
use super::comparison::{FailedCommand, Relation, has_step, simple_change};
use super::failure::{CommandError, FailureKind, Signature, is_suspect, states_usage_error};
use crate::clients::{CommandResult, CommandStatus};
use crate::secrets::{self, without_secrets};
use crate::shell::{Dialect, Purpose, Step, parse_steps};
use crate::text::lines;
use crate::trackers::DigestRow;

const MAX_COMMANDS_TO_CURE: usize = 3;
/// A longer output of a pipeline that succeeded is not searched for a hidden error.
const MAX_PIPED_ERROR_BYTES: usize = 1000;

/// A failed command, as the digest keeps it. All text is masked.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Failure {
    /// Recognizes the failure when it recurs.
    pub signature: Signature,
    /// The command, shortened.
    pub command: String,
    /// An earlier cure that has one of these hashes no longer works.
    pub refuted_hashes: Vec<u64>,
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
    /// The shell that ran the command.
    #[serde(default)]
    pub(super) dialect: Dialect,
    /// Whether the failed command worked after this one. Otherwise this one took its place.
    pub is_preparation: bool,
    /// The hashes by which a later [`Failure`] refutes it.
    pub(super) hashes: Vec<u64>,
    /// Set if only the program, a subcommand or the folder differs from the failed command. It is the same for the same
    /// difference.
    pub(super) simple_change: Option<String>,
}

/// A command line of the session.
pub(super) struct Command<'a> {
    pub line: &'a str,
    pub dialect: Dialect,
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
    #[serde(default)]
    dialect: Dialect,
    /// The folder in which its last step ran, relative to the root.
    folder: PathBuf,
    kind: FailureKind,
    suspects_lookups: bool,
    is_edit: bool,
    commands_since: usize,
    /// The setup commands that have worked since.
    preparations: Vec<Cure>,
    /// Whether one of the commands since has overridden a safeguard.
    was_overridden: bool,
}

impl CureTracker {
    /// Ends the search for cures, since whatever works after an edit may owe that to the edit.
    pub fn record_edit(&mut self) {
        self.open_failures.clear();
    }

    /// The time of the oldest failure that may still be cured.
    pub fn oldest_time(&self) -> Option<i64> {
        self.open_failures.iter().map(|open| open.row.time).min()
    }

    /// Takes in the session's next `command`, whose `place` gives its id, session and time. Returns the rows to store: the
    /// command itself if it failed, or else the failures that it has cured.
    pub fn record_command(&mut self, command: &Command, place: DigestRow<()>) -> Vec<DigestRow<Failure>> {
        let has_failed = command.result.status == CommandStatus::Failed || hides_usage_error(command);
        // Most commands work and follow no failure, and are not even parsed.
        if !has_failed && self.open_failures.is_empty() {
            return Vec::new();
        }
        let Some(line) = CommandLine::parse(command.line, command.dialect, command.folder, command.root)
        else {
            self.record_edit();
            return Vec::new();
        };
        if line.edits_files() {
            // An edit that has failed, as `sed -i` does on another system, is cured by an edit.
            self.open_failures.retain(|open| open.is_edit);
        }
        for open in &mut self.open_failures {
            open.commands_since += 1;
            open.was_overridden |= line.steps.iter().any(Step::overrides_safeguard);
        }
        let mut rows = Vec::new();
        if has_failed {
            let new = OpenFailure::new(line, command, place);
            rows.extend(new.iter().map(|open| open.row.clone()));
            self.open_failures.extend(new);
        } else if line.has_worked(&command.result.output) {
            rows.extend(
                self.open_failures.extract_if(.., |open| open.is_ended_by(&line)).map(|open| open.row),
            );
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
        && parse_steps(command.line, command.dialect).is_some_and(|steps| {
            steps.iter().any(|step| step.follows_pipe) && !steps.iter().any(Step::quotes_text)
        })
}

/// The `error` line of `command`, without keys. A key that only its flag gives away in the command may be echoed bare.
fn mask_error(error: &str, command: &str) -> String {
    // The command was masked while it awaited its result, so its keys are no longer known.
    if command.contains(REDACTED) {
        return REDACTED.to_owned();
    }
    let mut masked = error.to_owned();
    for secret in secrets::find(command) {
        masked = masked.replace(&command[secret.range], REDACTED);
    }
    lines::one_line(&without_secrets(&masked))
}

impl OpenFailure {
    /// The failure of `command`, whose parsed form is `line`. `None` if it is not of a kind that another command could cure.
    fn new(line: CommandLine, command: &Command, place: DigestRow<()>) -> Option<Self> {
        let CommandError { signature, line: error, kind, suspects_lookups } =
            CommandError::parse(&line.steps, &command.result.output)?;
        let mut refuted_hashes = Vec::new();
        // A fault in the code says nothing against the command that has found it.
        if kind != FailureKind::Code {
            let failed = FailedCommand { steps: &line.steps, error: &error, kind, suspects_lookups };
            refuted_hashes.push(line.hash());
            refuted_hashes
                .extend(failed.rejected_prefixes().into_iter().map(|words| line.hash_of_prefix(words)));
        }
        let failure = Failure {
            signature,
            command: line.shown(|step| is_suspect(step, suspects_lookups)),
            refuted_hashes,
            error: mask_error(&error, command.line),
            root: command.root.to_string_lossy().into_owned(),
            cure: None,
        };
        Some(Self {
            row: DigestRow { id: place.id, session: place.session, time: place.time, data: failure },
            is_edit: line.edits_files(),
            line: line.text,
            dialect: line.dialect,
            folder: line.folder,
            kind,
            suspects_lookups,
            commands_since: 0,
            preparations: Vec::new(),
            was_overridden: false,
        })
    }

    /// Whether the command that has `worked` has put an end to the failure. If it is a cure too, that is set in the row.
    fn is_ended_by(&mut self, worked: &CommandLine) -> bool {
        let steps = parse_steps(&self.line, self.dialect).unwrap_or_default();
        let failed = FailedCommand {
            steps: &steps,
            error: &self.row.data.error,
            kind: self.kind,
            suspects_lookups: self.suspects_lookups,
        };
        let is_new_setup = |step: &Step| step.purpose() == Purpose::Setup && !has_step(&steps, step);
        let prepares = worked.steps.iter().any(is_new_setup);
        let mut cure = Cure {
            dialect: worked.dialect,
            command: worked.shown(|step| is_suspect(step, self.suspects_lookups)),
            is_preparation: false,
            hashes: vec![worked.hash()],
            simple_change: None,
        };
        match failed.relation_to(&worked.steps) {
            Relation::Unrelated => {
                if prepares {
                    self.preparations.push(Cure { command: worked.shown(is_new_setup), ..cure });
                }
                return false;
            }
            Relation::Replacement(old, new) => {
                let is_only_change = !worked
                    .steps
                    .iter()
                    .any(|step| is_new_setup(step) && step.typed_words != new.typed_words);
                if is_only_change && let Some((removed, added)) = simple_change(old, new) {
                    cure.simple_change = Some(format!("{} -> {}", removed.join(" "), added.join(" ")));
                    cure.hashes.push(worked.hash_of_prefix(added));
                }
            }
            // The line itself has the step that was missing.
            Relation::Retry if prepares => {}
            Relation::Retry if !self.preparations.is_empty() => cure = self.preparation_cure(),
            Relation::Retry if worked.folder != self.folder => cure = self.folder_cure(worked),
            // The same steps were joined in a way that the shell understands.
            Relation::Retry
                if self.kind == FailureKind::Usage
                    && self.line.contains("&&")
                    && worked.text.contains(';') => {}
            Relation::Retry => return true,
        }
        if !self.was_overridden {
            self.row.data.cure = Some(cure);
        }
        true
    }

    /// The cure that consists of the setup commands since the failure.
    fn preparation_cure(&self) -> Cure {
        let commands: Vec<_> = self.preparations.iter().map(|cure| cure.command.as_str()).collect();
        let hashes = self.preparations.iter().flat_map(|cure| &cure.hashes).copied().collect();
        Cure {
            command: commands.join(" && "),
            dialect: self.dialect,
            is_preparation: true,
            hashes,
            simple_change: None,
        }
    }

    /// The cure that consists of running the command in the folder where it has `worked`.
    fn folder_cure(&self, worked: &CommandLine) -> Cure {
        let folder: PathBuf = Path::new(&self.row.data.root).join(&worked.folder).components().collect();
        let steps = worked.steps.iter().filter(|step| is_suspect(step, self.suspects_lookups));
        // Only a NUL cannot be quoted, and no folder's name has one.
        let command = format!(
            "cd {} && {}",
            shlex::try_quote(&folder.to_string_lossy()).unwrap_or_default(),
            join_steps(steps)
        );
        // A session starts at the root, so going back there is nothing that its briefing could prevent.
        let is_root = worked.folder.as_os_str().is_empty();
        let simple_change = if is_root { None } else { Some(format!("cd {}", worked.folder.display())) };
        Cure {
            command,
            dialect: worked.dialect,
            is_preparation: false,
            hashes: vec![worked.hash()],
            simple_change,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cure of the first failure in `session`. Its commands are separated by ` ;; `, a failed one is followed by ` => `
    /// and its error, and `EDIT` stands for an edit.
    fn cure_in(session: &str) -> Option<Cure> {
        let mut tracker = CureTracker::default();
        let mut cure = None;
        // On Windows the root needs a drive.
        let root = crate::platform::files::canonical_as_far_as_exists(Path::new("/shop"));
        for (id, step) in (0..).zip(session.split(" ;; ")) {
            if step == "EDIT" {
                tracker.record_edit();
                continue;
            }
            let (line, output) = step.split_once(" => ").unwrap_or((step, ""));
            let status = if output.is_empty() { CommandStatus::Succeeded } else { CommandStatus::Failed };
            let result = CommandResult { output: output.to_owned(), status };
            let command =
                Command { dialect: Dialect::Bash, line, folder: &root, root: &root, result: &result };
            let rows = tracker.record_command(&command, DigestRow { id, session: 0, time: 0, data: () });
            cure = cure.or(rows.into_iter().find(|row| row.id == 0).and_then(|row| row.data.cure));
        }
        cure
    }

    #[test]
    fn each_kind_of_cure_is_found() {
        let cases = [
            ("make test => make: *** No rule to make target 'test'. ;; make check", "make check", true),
            ("npm i zod => npm error Unsupported URL Type ;; pnpm add zod", "pnpm add zod", true),
            ("./a.sh x => bash: ./a.sh: Permission denied ;; bash a.sh x", "bash a.sh x", false),
            (
                "docker exec -it db psql => the input device is not a TTY ;; docker exec db psql",
                "docker exec db psql",
                false,
            ),
            (
                "docker ps => Cannot connect to the Docker daemon ;; colima start ;; docker ps",
                "colima start",
                false,
            ),
            (
                "pytest => Connection refused\n1 failed ;; cd db && docker compose up ;; pytest",
                "cd db && docker compose up",
                false,
            ),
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
            (
                "node a.js => Error: Cannot find module 'x' ;; npm ci && node a.js",
                "npm ci && node a.js",
                false,
            ),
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
            format!("{BROKEN} ;; echo a >> Makefile ;; make all -j2"),
            format!("{BROKEN} ;; cd /other && make all"),
            "cargo build => error[E0425]: cannot find value ;; cargo build -p other".to_owned(),
            "docker compose up -d => error: up is in conflict here ;; docker compose down".to_owned(),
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
    fn a_key_that_an_error_echoes_is_masked() {
        let key = ["q8Zr4Lm2", "Xv9Tb6Nc"].concat();
        assert_eq!(
            mask_error(&format!("bad value '{key}'"), &format!("./deploy --token {key}")),
            "bad value '[redacted]'"
        );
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
