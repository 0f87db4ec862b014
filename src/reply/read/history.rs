//! The words for a note's past.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::clock;
use crate::git::{Attribution, Author, LoggedCommit};
use crate::reply::layout::audience::Audience;
use crate::text::lines;
use crate::vault::history::versions::Version;
use crate::vault::{Note, NotePath, is_under};

/// Of the files that one commit changed.
const MAX_NAMED: usize = 3;

/// One line for each version.
pub fn versions(path: &NotePath, versions: &[Version]) -> String {
    if versions.is_empty() {
        return format!("{path} has no earlier versions.");
    }
    versions.iter().map(|version| row(path, version)).collect::<Vec<_>>().join("\n")
}

/// One line for each commit to `folder`.
pub fn commits(folder: &NotePath, commits: &[LoggedCommit]) -> String {
    if commits.is_empty() {
        return format!("No commit has changed {folder}/.");
    }
    let mut rows = Vec::new();
    for LoggedCommit { id, time, author, subject, attributions, files, .. } in commits {
        let when = clock::local_time(*time).strftime("%F %R");
        let mut row = format!("- {} {when} {author}: {}", id.shortened(), lines::shorten(subject, 120));
        let unnamed: Vec<_> = files
            .iter()
            .map(|file| file.path.as_str())
            .filter(|path| is_under(path, folder.as_str()) && !subject.contains(path))
            .collect();
        if !unnamed.is_empty() {
            let (named, rest) = unnamed.split_at(unnamed.len().min(MAX_NAMED));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            row += &format!(" ({}{more})", lines::one_line(&named.join(", ")));
        }
        rows.push(row + &authors(attributions.iter()));
    }
    rows.join("\n")
}

/// One more line, for a history that goes on at `offset`.
pub fn older_notice(offset: usize, audience: Audience) -> String {
    format!(
        "\n[truncated: at least 1 older revision; continue with {}offset={offset}]",
        audience.pick("", "--")
    )
}

fn row(path: &NotePath, version: &Version) -> String {
    let name = version.name();
    let when = clock::local_time(version.time()).strftime("%F %R");
    let commit = match version {
        Version::Kept(kept) if kept.was_staged() => {
            return format!("- {name} {when} only staged; kept when the note was committed");
        }
        Version::Dropped(commit) => {
            return format!(
                "- {name} {when} no longer on this branch{}",
                authors(commit.attributions.iter())
            );
        }
        Version::Kept(_) => return format!("- {name} {when} not in git; kept when it was changed"),
        Version::Commit(commit) => commit,
    };
    let mut row = format!("- {name} {when} {}: {}", commit.author, lines::shorten(&commit.subject, 120));
    if commit.deleted {
        row += " (deleted)";
    } else if commit.path != path.as_str() {
        row += &format!(" (as {})", commit.path);
    }
    row + &authors(commit.attributions.iter().filter(|change| change.touches(&commit.path)))
}

/// The client and session of each of `changes`, once, to end a row.
fn authors<'a>(changes: impl Iterator<Item = &'a Attribution>) -> String {
    let all: BTreeSet<_> = changes.map(|change| &change.author).collect();
    all.into_iter().map(|Author { client, session }| format!(" [{client}, session {session}]")).collect()
}

/// A unified diff from the `earlier` version of that name to the `current` one.
pub fn diff(path: &NotePath, earlier: Option<&(String, Note)>, current: Option<&Note>) -> String {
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

/// The lines that differ between two texts, each given with its name.
pub(in crate::reply) fn unified_diff((old_name, old): (&str, &str), (new_name, new): (&str, &str)) -> String {
    let changes = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    changes.unified_diff().context_radius(2).header(old_name, new_name).to_string()
}
