//! The checks of `vault_health`: one finding for each thing that is wrong, by path and line.

use std::collections::HashMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Call;
use super::recent::{self, Asked};
use crate::error::Result;
use crate::notes::links::BrokenLink;
use crate::text::lines;
use crate::vault::catalog::{Entry, Snapshot};
use crate::vault::links::Graph;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Frontmatter,
    Stale,
    Links,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Serialize)]
pub struct Finding {
    severity: Severity,
    path: String,
    line: usize,
    message: String,
}

/// The first findings, errors before warnings, and how many there are of each.
#[derive(Default, Serialize)]
pub struct Findings {
    pub errors: usize,
    pub warnings: usize,
    #[serde(rename = "findings")]
    pub first: Vec<Finding>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.severity == Severity::Error { "error" } else { "warning" };
        write!(f, "[{mark}] {}:{}: {}", self.path, self.line, self.message)
    }
}

impl Findings {
    pub fn of(
        call: &Call,
        snapshot: &Snapshot,
        folder: &str,
        checks: &[Check],
        limit: usize,
    ) -> Result<Self> {
        let vault = call.vault()?;
        let notes: Vec<_> = snapshot.notes_under(folder).collect();
        let mut findings = Self::default();
        // The message is made only for findings that are shown, since a suggestion takes a search.
        let mut add = |severity, note: Entry, line, message: &mut dyn FnMut() -> String| {
            *if severity == Severity::Error { &mut findings.errors } else { &mut findings.warnings } += 1;
            if findings.first.len() < limit {
                findings.first.push(Finding {
                    severity,
                    path: note.path().to_owned(),
                    line,
                    message: message(),
                });
            }
        };
        for note in notes.iter().copied().filter(|_| checks.contains(&Check::Frontmatter)) {
            note.problems().for_each(|(line, cause)| {
                add(Severity::Error, note, line as usize, &mut || {
                    lines::shorten(&lines::one_line(cause), 300)
                })
            });
            let required = [
                ("id", note.id()),
                ("type", note.kinds().next().unwrap_or_default()),
                ("status", note.statuses().next().unwrap_or_default()),
            ];
            let missing: Vec<_> =
                required.iter().filter(|(_, value)| value.is_empty()).map(|(name, _)| *name).collect();
            let is_reported = !note.has_frontmatter() && note.problems().next().is_some();
            if !missing.is_empty() && !is_reported && vault.scope_of(note.path()).is_some() {
                let what =
                    if note.has_frontmatter() { "Missing required fields" } else { "Missing frontmatter" };
                add(Severity::Error, note, 1, &mut || format!("{what}: {}", missing.join(", ")));
            }
        }
        if checks.contains(&Check::Links) {
            let graph = Graph::of(snapshot);
            let (mut described, mut suggestions) = (HashMap::new(), graph.suggestions());
            for (note, link, end) in graph.broken(&notes, call.deadline)? {
                call.deadline.check()?;
                let mut describe = || {
                    described
                        .entry((link.target, link.anchor, end))
                        .or_insert_with(|| {
                            crate::reply::links::broken(&BrokenLink::of(
                                note.path(),
                                link,
                                end,
                                &mut suggestions,
                            ))
                        })
                        .clone()
                };
                add(Severity::Warning, note, link.line, &mut describe);
            }
        }
        if checks.contains(&Check::Stale) {
            for (note, date) in recent::stale(call, snapshot, folder, Asked::Now)? {
                add(Severity::Warning, note, 1, &mut || {
                    format!("Stale (last touched {date}, >{}d)", call.workspace.config.stale_days)
                });
            }
        }
        Ok(findings)
    }
}
