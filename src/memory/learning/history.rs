//! Recalls from the digest what cured a failure in earlier sessions, and finds the failures that recur.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::command_line::CommandLine;
use super::cures::{Cure, Failure};
use super::failure::{CommandError, fold_details};
use super::scope::Scope;
use crate::memory::project::working_folder::WorkingFolder;
use crate::memory::rules::{Action, find_violations};
use crate::platform::files;
use crate::shell::Dialect;
use crate::shell::Step;
use crate::text::lines;
use crate::trackers::{DigestRow, DigestTable};
use crate::workspace::Call;

/// The most cures that one failure is answered with, and the most in a briefing.
const MAX_OFFERED: usize = 3;
/// A failure recurs if it has happened in this many sessions.
const MIN_SESSIONS: usize = 2;

/// A failure of an earlier session, and what worked next.
#[derive(Clone)]
pub struct PastCure {
    /// When it failed, in milliseconds since 1970.
    pub time: i64,
    /// The command that failed.
    pub failed: String,
    /// The most telling line of its error.
    pub error: String,
    /// What worked.
    pub cure: Cure,
}

/// A failure that has happened in several sessions.
pub struct RecurringFailure {
    /// The newest use of its commonest cure.
    pub example: PastCure,
    /// In how many sessions that cure has worked.
    pub cured_sessions: usize,
    /// Identifies the failure.
    pub(super) key: u64,
    /// The session and the time of each occurrence, newest first.
    pub(super) occurrences: Vec<(u64, i64)>,
}

impl PastCure {
    /// This cure with its paths relative to `root`, for a lesson that must hold on any machine.
    pub(super) fn relative_to(mut self, root: &Path) -> Self {
        for text in [&mut self.failed, &mut self.cure.command, &mut self.error] {
            *text = replace_folder(text, &root.to_string_lossy(), ".");
        }
        self
    }

    /// Tells this cure from different ones, whatever paths and numbers it was used with.
    pub fn hash(&self) -> u64 {
        xxh3_64(
            self.cure.simple_change.clone().unwrap_or_else(|| fold_details(&self.cure.command)).as_bytes(),
        )
    }
}

/// What cured the same failure in other sessions, when the command `line` has failed in `folder` with `output`. Cures of the same
/// subcommand come first, and then the newest.
pub fn cures_for(
    call: &Call,
    line: &str,
    dialect: Dialect,
    folder: Option<&Path>,
    output: &str,
) -> Vec<PastCure> {
    let Some(scope) = scope_if_enabled(call, WorkingFolder::of_caller(call).as_ref()) else {
        return Vec::new();
    };
    let rows = failures_of(&scope);
    if rows.is_empty() {
        return Vec::new();
    }
    let Some(mut line) = CommandLine::parse(line, dialect, &scope.root, &scope.root) else {
        return Vec::new();
    };
    if let Some(folder) = folder.map(files::canonical_as_far_as_exists) {
        let Ok(relative) = folder.strip_prefix(&scope.root) else { return Vec::new() };
        line.folder = relative.to_owned();
    }
    let Some(error) = CommandError::parse(&line.steps, output) else { return Vec::new() };
    let own_session = xxh3_64(call.caller.author.session.as_bytes());
    let same_failures =
        rows.iter().filter(|row| row.session != own_session && row.data.signature.matches(&error.signature));
    let mut cures: Vec<_> = same_failures.filter_map(|row| past_cure(row, &scope)).collect();
    let line_hash = line.hash();
    cures.retain(|past| !past.cure.hashes.contains(&line_hash));
    let own_subcommands: Vec<_> = line.steps.iter().filter_map(subcommand_of).collect();
    cures.sort_by_cached_key(|past| {
        !own_subcommands.iter().any(|subcommand| past.failed.contains(subcommand))
    });
    let mut seen = HashSet::new();
    cures
        .into_iter()
        .filter(|past| seen.insert(past.hash()) && !is_stopped(call, past))
        .take(MAX_OFFERED)
        .collect()
}

/// The recurring failures in `working_folder` that a briefing can prevent: those whose cure has worked more than once, and
/// changes only the program, a subcommand or the folder.
pub fn cures_for_briefing(call: &Call, working_folder: Option<&WorkingFolder>) -> Vec<RecurringFailure> {
    let Some(scope) = scope_if_enabled(call, working_folder) else { return Vec::new() };
    let mut failures = recurring_failures(call, &scope);
    failures.retain(|failure| {
        failure.cured_sessions >= MIN_SESSIONS && failure.example.cure.simple_change.is_some()
    });
    failures.truncate(MAX_OFFERED);
    failures
}

/// The failures in `scope` that recur and have a cure, the most frequent first.
pub(super) fn recurring_failures(call: &Call, scope: &Scope) -> Vec<RecurringFailure> {
    let rows = failures_of(scope);
    let mut rows_by_key = HashMap::<_, Vec<_>>::new();
    for row in &rows {
        rows_by_key.entry(row.data.signature.group_key()).or_default().push(row);
    }
    let mut failures = Vec::new();
    for (key, rows) in rows_by_key {
        let occurrences: Vec<_> = rows.iter().map(|row| (row.session, row.time)).collect();
        if count_sessions(&occurrences) >= MIN_SESSIONS
            && let Some((example, cured_sessions)) = commonest_cure(&rows, scope)
            && !is_stopped(call, &example)
        {
            failures.push(RecurringFailure { example, cured_sessions, key, occurrences });
        }
    }
    failures.sort_by_cached_key(|failure| {
        std::cmp::Reverse((count_sessions(&failure.occurrences), failure.example.time, failure.key))
    });
    failures
}

/// How many different sessions the `occurrences` are from.
pub(super) fn count_sessions(occurrences: &[(u64, i64)]) -> usize {
    occurrences.iter().map(|(session, _)| session).collect::<HashSet<_>>().len()
}

fn scope_if_enabled(call: &Call, working_folder: Option<&WorkingFolder>) -> Option<Scope> {
    if call.workspace.config.learn_from_sessions { Scope::of_folder(call, working_folder?) } else { None }
}

/// The failures in `scope`, newest first. Dismissed ones are left out, and a cure is removed if it has failed since.
fn failures_of(scope: &Scope) -> Vec<DigestRow<Failure>> {
    let mut rows = scope.digest.rows::<Failure>(DigestTable::Failures);
    let mut failed_later = HashSet::new();
    for row in &mut rows {
        row.data.cure.take_if(|cure| cure.hashes.iter().any(|hash| failed_later.contains(hash)));
        failed_later.extend(row.data.refuted_hashes.iter().copied());
    }
    let dismissed: HashSet<_> = scope.digest.dismissals().into_iter().flatten().collect();
    rows.retain(|row| !dismissed.contains(&row.data.signature.group_key()));
    rows
}

/// The newest use of the cure that has worked in the most sessions among `rows`, and the number of those sessions.
fn commonest_cure(rows: &[&DigestRow<Failure>], scope: &Scope) -> Option<(PastCure, usize)> {
    let mut by_cure = HashMap::new();
    for row in rows {
        if let Some(past) = past_cure(row, scope) {
            let (_, sessions) = by_cure.entry(past.hash()).or_insert((past, HashSet::new()));
            sessions.insert(row.session);
        }
    }
    let counted = by_cure.into_values().map(|(past, sessions)| (past, sessions.len()));
    counted.max_by_key(|(past, session_count)| (*session_count, past.time))
}

/// The cure in `row`, if it has one. Paths into another worktree are changed to lead into the one at hand.
fn past_cure(row: &DigestRow<Failure>, scope: &Scope) -> Option<PastCure> {
    let relocate = |command: &str| replace_folder(command, &row.data.root, &scope.root.to_string_lossy());
    let mut cure = row.data.cure.clone()?;
    cure.command = relocate(&cure.command);
    Some(PastCure {
        time: row.time,
        failed: relocate(&row.data.command),
        error: row.data.error.clone(),
        cure,
    })
}

/// `command` with `new` in place of the folder `old`, in each path that is or starts with that folder.
fn replace_folder(command: &str, old: &str, new: &str) -> String {
    let ends_name = |rest: &str| rest.is_empty() || rest.starts_with(['/', '\\', ' ', '\'', '"', ';']);
    let matches = command.match_indices(old).filter(|(start, _)| ends_name(&command[start + old.len()..]));
    lines::splice_all(command, matches.map(|(start, _)| (start..start + old.len(), new)).collect())
}

/// Whether a rule would stop the cure. If that cannot be told, it counts as stopped.
fn is_stopped(call: &Call, past: &PastCure) -> bool {
    let action = Action::Command {
        line: past.cure.command.clone(),
        dialect: past.cure.dialect,
        folder: PathBuf::new(),
    };
    !find_violations(call, &action).is_ok_and(|violations| violations.is_empty())
}

/// The program and the first operand of `step`, such as `git add`.
fn subcommand_of(step: &Step) -> Option<String> {
    Some(format!("{} {}", step.program, step.operands().first()?))
}
