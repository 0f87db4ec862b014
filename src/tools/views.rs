//! The views of a note other than its text: outline, links, history and diff.

use std::fmt::Write;
use std::time::Duration;

use super::{Call, counted};
use crate::error::Result;
use crate::markdown::document::Document;
use crate::markdown::indexed_part;
use crate::markdown::outline::Outline;
use crate::reply::page::Window;
use crate::text::lines::{self, Numbering};
use crate::vault::links::{Destination, Graph};
use crate::vault::versions::{Timeline, Version};
use crate::vault::{Note, NotePath, catalog};

/// Revisions in one reply, unless `max_lines` asks for another number.
const HISTORY_PAGE: usize = 30;

pub fn outline(path: &NotePath, text: &str) -> String {
    let mut numbering = Numbering::of(text);
    let mut reply = format!(
        "{path}: {}, {}",
        counted(lines::of(text).count(), "line"),
        counted(text.chars().count(), "character")
    );
    let headings = Outline::of_note(text).headings;
    for heading in &headings {
        let (marks, size) =
            ("#".repeat(heading.level.into()), text[heading.start..heading.body.end].chars().count());
        let _ = write!(
            reply,
            "\nL{} {marks} {} ({size})",
            numbering.at(heading.start),
            lines::shorten(&heading.text, 300)
        );
    }
    if headings.is_empty() { reply + ", no headings" } else { reply }
}

pub fn links(call: &Call, path: &NotePath, text: &str) -> Result<String> {
    let snapshot = call.snapshot()?;
    let graph = Graph::of(&snapshot);
    let mut suggestions = graph.suggestions();
    let (mut outgoing, mut broken) = (Vec::new(), Vec::new());
    for link in Document::parse(indexed_part(text)).visible_links().map(catalog::LinkRef::from) {
        call.deadline.check()?;
        let anchor = if link.anchor.is_empty() { String::new() } else { format!("#{}", link.anchor) };
        match graph.follow(path.as_str(), link) {
            Destination::Found(target) => outgoing.push((link.line, format!("{target}{anchor}"))),
            Destination::Elsewhere => {}
            end => broken.push(format!(
                "- L{}: {}",
                link.line,
                super::findings::describe_broken(&mut suggestions, path.as_str(), link, end)
            )),
        }
    }
    let mut seen = std::collections::HashSet::new();
    let outgoing = outgoing
        .iter()
        .filter(|(_, target)| seen.insert(target))
        .map(|(line, target)| format!("- L{line}: {target}"))
        .collect();
    let mut backlinks = graph.backlinks(path.as_str());
    backlinks.dedup_by_key(|(note, link)| (note.path(), link.line));
    let backlinks = backlinks
        .iter()
        .map(|(note, link)| format!("- {} L{}: {}", note.path(), link.line, near(note.text(), link.offset)))
        .collect();
    let part = |(title, rows): (&str, Vec<String>)| {
        format!(
            "\n## {title} ({}){}",
            rows.len(),
            rows.iter().flat_map(|row| ["\n", row]).collect::<String>()
        )
    };
    Ok(format!("# Links: {path}")
        + &[("Outgoing", outgoing), ("Backlinks", backlinks), ("Broken", broken)].map(part).concat())
}

/// The line around `offset`, or as much of it as helps.
fn near(text: &str, offset: usize) -> String {
    let line = lines::around(text, offset);
    let start = text.ceil_char_boundary(line.start.max(offset.saturating_sub(100)));
    format!(
        "{}{}",
        if start > line.start { "…" } else { "" },
        lines::shorten(text[start..line.start + line.text.len()].trim(), 200)
    )
}

pub fn with_timeline<T>(
    call: &Call,
    path: &NotePath,
    read: impl FnOnce(&Timeline) -> Result<T>,
) -> Result<T> {
    let open = &call.view()?.open;
    let (journal, displaced) = (open.journal(), open.displaced());
    if !call.workspace.config.read_only {
        journal.collect_late_saves(path.as_str(), &displaced, call.deadline);
    }
    read(&Timeline { path, repo: journal.repo(), displaced: &displaced, deadline: call.deadline })
}

/// One line a revision, as far as `window` reaches: the rest of a long history is not even read.
pub fn history(call: &Call, path: &NotePath, window: Window) -> Result<String> {
    let wanted =
        window.offset.saturating_sub(1) + if window.max_lines == 0 { HISTORY_PAGE } else { window.max_lines };
    let versions = with_timeline(call, path, |timeline| timeline.versions(wanted + 1))?;
    if versions.is_empty() {
        return if path.is_file() {
            Ok(format!("{path} has no earlier versions."))
        } else {
            Err(call.not_found(path, "It has no history either."))
        };
    }
    let when = |seconds| crate::clock::local_time(seconds).strftime("%F %R").to_string();
    let row = |version: &Version| match version {
        Version::Kept(kept) => format!(
            "- {} {} not in git; kept when it was changed",
            version.name(),
            when(kept.micros / 1_000_000)
        ),
        Version::Commit(commit) => {
            let remark = if commit.deleted {
                " (deleted)".to_owned()
            } else if commit.path == path.as_str() {
                String::new()
            } else {
                format!(" (as {})", commit.path)
            };
            format!(
                "- {} {} {}: {}{remark}",
                version.name(),
                when(commit.time),
                commit.author,
                lines::shorten(&commit.subject, 120)
            )
        }
    };
    let mut rows: Vec<_> = versions.iter().take(wanted).map(row).collect();
    rows.extend(
        (versions.len() > wanted)
            .then(|| format!("[truncated: at least 1 older revision; continue with offset={}]", wanted + 1)),
    );
    Ok(rows.join("\n"))
}

pub fn diff(call: &Call, path: &NotePath, revision: Option<&str>) -> Result<String> {
    let current = Note::read(path)?;
    let earlier = with_timeline(call, path, |timeline| match revision {
        Some(revision) => Ok(Some((revision.to_owned(), timeline.at(revision)?))),
        None => timeline.before(current.as_ref()),
    })?;
    if current.is_none() && earlier.is_none() {
        return Err(call.not_found(path, "It has no history either."));
    }
    let as_lines =
        |note: Option<&Note>| note.map_or(String::new(), |note| lines::with_ending(&note.text(), "\n"));
    let (old, new) = (as_lines(earlier.as_ref().map(|(_, note)| note)), as_lines(current.as_ref()));
    let name = earlier.as_ref().map_or("nothing (the note is new)", |(name, _)| name);
    if old == new {
        return Ok(format!("{path} has the same text as {name}."));
    }
    let changes = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old, &new);
    Ok(changes.unified_diff().context_radius(2).header(name, path.as_str()).to_string())
}
