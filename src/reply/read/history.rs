//! Renders the history of a note or a folder, and diffs between versions.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::clock;
use crate::git::{Attribution, Author, LoggedCommit};
use crate::reply::layout::audience::Audience;
use crate::text::lines;
use crate::vault::history::versions::Version;
use crate::vault::{Note, NotePath, is_under};

/// The most files that are named for one commit.
const MAX_FILES_NAMED: usize = 3;
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
const DIFF_CONTEXT_LINES: usize = 2;

/// Renders one line for each of the `versions` of the note at `path`.
pub fn render_versions(path: &NotePath, versions: &[Version]) -> String {
    if versions.is_empty() {
        return format!("{path} has no earlier versions.");
    }
    versions.iter().map(|version| version_row(path, version)).collect::<Vec<_>>().join("\n")
}

/// Renders one line for each commit to `folder`: its id, time, author and subject, the changed files in the folder that
/// the subject does not name, and the sessions that made the changes.
pub fn render_commits(folder: &NotePath, commits: &[LoggedCommit]) -> String {
    if commits.is_empty() {
        return format!("No commit has changed {folder}/.");
    }
    let mut rows = Vec::new();
    for LoggedCommit { id, time, author, subject, attributions, files, .. } in commits {
        let when = clock::local_time(*time).strftime("%F %R");
        let mut row = format!("- {} {when} {author}: {}", id.shortened(), lines::shorten(subject, 120));
        let not_in_subject: Vec<_> = files
            .iter()
            .map(|file| file.path.as_str())
            .filter(|path| is_under(path, folder.as_str()) && !subject.contains(path))
            .collect();
        if !not_in_subject.is_empty() {
            let (named, omitted) = not_in_subject.split_at(not_in_subject.len().min(MAX_FILES_NAMED));
            let more =
                if omitted.is_empty() { String::new() } else { format!(" and {} more", omitted.len()) };
            row += &format!(" ({}{more})", lines::one_line(&named.join(", ")));
        }
        rows.push(row + &author_suffix(attributions.iter()));
    }
    rows.join("\n")
}

/// A notice, starting with a line break, that the history continues at `offset`.
pub fn older_notice(offset: usize, audience: Audience) -> String {
    format!(
        "\n[truncated: at least 1 older revision; continue with {}offset={offset}]",
        audience.pick("", "--")
    )
}

/// Renders one version of the note at `path`: the version's name and time, and then its commit's author and subject. A
/// version that is in no commit of this branch gets an explanation instead.
fn version_row(path: &NotePath, version: &Version) -> String {
    let name = version.name();
    let when = clock::local_time(version.time()).strftime("%F %R");
    let commit = match version {
        Version::Commit(commit) => commit,
        Version::Displaced(kept) if kept.was_staged() => {
            return format!("- {name} {when} only staged; kept when the note was committed");
        }
        Version::Displaced(_) => return format!("- {name} {when} not in git; kept when it was changed"),
        Version::Dropped(commit) => {
            let authors = author_suffix(commit.attributions.iter());
            return format!("- {name} {when} no longer on this branch{authors}");
        }
    };
    let mut row = format!("- {name} {when} {}: {}", commit.author, lines::shorten(&commit.subject, 120));
    if commit.deleted {
        row += " (deleted)";
    } else if commit.path != path.as_str() {
        row += &format!(" (as {})", commit.path);
    }
    row + &author_suffix(commit.attributions.iter().filter(|attribution| attribution.touches(&commit.path)))
}

/// The end of a history row: ` [client, session id]` for each distinct author of `attributions`.
fn author_suffix<'a>(attributions: impl Iterator<Item = &'a Attribution>) -> String {
    let authors: BTreeSet<_> = attributions.map(|attribution| &attribution.author).collect();
    authors.into_iter().map(|Author { client, session }| format!(" [{client}, session {session}]")).collect()
}

/// Renders a unified diff from the `earlier` version, given with its name, to the `current` one. A missing version
/// counts as empty.
pub fn render_diff(path: &NotePath, earlier: Option<&(String, Note)>, current: Option<&Note>) -> String {
    let text_of = |note: &Note| lines::with_ending(&note.text(), "\n");
    let (name, old) = match earlier {
        Some((name, note)) => (name.as_str(), text_of(note)),
        None => ("nothing (the note is new)", String::new()),
    };
    let new = current.map_or(String::new(), text_of);
    if old == new {
        return format!("{path} has the same text as {name}.");
    }
    unified_diff((name, &old), (path.as_str(), &new))
}

/// A unified diff between two texts, each given as a pair of its name and its content.
pub(in crate::reply) fn unified_diff((old_name, old): (&str, &str), (new_name, new): (&str, &str)) -> String {
    let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new);
    diff.unified_diff().context_radius(DIFF_CONTEXT_LINES).header(old_name, new_name).to_string()
}
