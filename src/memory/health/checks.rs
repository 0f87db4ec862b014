//! The health checks: one finding for each thing that is wrong, by path and line.

use std::collections::HashMap;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stale;
use crate::error::Result;
use crate::markdown::import_mark::ImportMark;
use crate::memory::lessons::{self, LessonWarning};
use crate::notes::links::BrokenLink;
use crate::secrets;
use crate::text::lines::LineCounter;
use crate::vault::catalog::Entry;
use crate::vault::{Section, file_name, is_under};
use crate::workspace::{Call, MaxAge};

/// A check that can be asked for. The tool's schema and the command's flag list these.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    /// Notes that cannot be read in full, or lack the properties that a scope requires.
    Frontmatter,
    /// Open notes that have not been touched for a long time.
    Stale,
    /// Links that lead nowhere.
    Links,
    /// Lessons whose code has changed, and near duplicates.
    Lessons,
    /// Keys, tokens and passwords.
    Secrets,
    /// Notes that nothing links to.
    Orphans,
}

/// How bad a finding is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Filters or search get the note wrong, or it gives a key away.
    Error,
    /// It may be intended.
    Warning,
}

/// What is wrong. `reply/status/health.rs` has the words for each.
pub enum Problem {
    /// Some of the note cannot be read, for this reason.
    Unreadable(String),
    /// Its frontmatter lacks these properties.
    MissingProperties(Vec<&'static str>),
    /// It has no frontmatter, and so lacks these properties.
    MissingFrontmatter(Vec<&'static str>),
    /// One of its links does not work.
    BrokenLink(BrokenLink),
    /// One of its lessons needs a second look.
    Lesson(LessonWarning),
    /// It holds a secret of this kind.
    Secret(&'static str),
    /// Nothing links to it, though it may link to others.
    Orphan { has_links: bool },
    /// It was last touched more than so many days ago.
    Stale { last_touched: Date, days: u32 },
}

/// One problem, and where it is.
pub struct Finding {
    /// How bad it is.
    pub severity: Severity,
    /// The note.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// What it is.
    pub problem: Problem,
}

/// What the checks found.
pub struct Findings {
    /// How many errors in all.
    pub errors: usize,
    /// How many warnings in all.
    pub warnings: usize,
    /// The first ones, errors before warnings.
    pub first: Vec<Finding>,
    /// How many lessons cite code that could not be looked at.
    pub lessons_without_code: usize,
    limit: usize,
}

/// Runs `checks` on the notes in `folder`, and keeps the first `limit` findings.
pub fn run(call: &Call, folder: &str, checks: &[Check], limit: usize) -> Result<Findings> {
    let notes: Vec<_> = call.view()?.notes_under(folder)?.collect();
    let mut findings = Findings { errors: 0, warnings: 0, first: Vec::new(), lessons_without_code: 0, limit };
    if checks.contains(&Check::Frontmatter) {
        check_frontmatter(call, &notes, &mut findings)?;
    }
    if checks.contains(&Check::Secrets) {
        check_secrets(call, &notes, &mut findings)?;
    }
    if checks.contains(&Check::Links) {
        check_links(call, &notes, &mut findings)?;
    }
    if checks.contains(&Check::Orphans) {
        check_orphans(call, &notes, &mut findings)?;
    }
    if checks.contains(&Check::Lessons) {
        for note in notes.iter().copied() {
            let (doubts, without_code) = lessons::review(call, note)?;
            findings.lessons_without_code += without_code;
            for doubt in doubts {
                findings.add(Severity::Warning, note, doubt.line, || Problem::Lesson(doubt));
            }
        }
    }
    if checks.contains(&Check::Stale) {
        let days = call.workspace.config.stale_days;
        for (note, last_touched) in stale::notes(call, folder, MaxAge::Fresh)? {
            findings.add(Severity::Warning, note, 1, || Problem::Stale { last_touched, days });
        }
    }
    Ok(findings)
}

fn check_frontmatter(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    let view = call.view()?;
    for note in notes.iter().copied() {
        for (line, cause) in note.problems() {
            findings.add(Severity::Error, note, line as usize, || Problem::Unreadable(cause.to_owned()));
        }
        let missing = missing_properties(note);
        // Giving an imported note properties would stop it from following its original.
        if missing.is_empty() || view.scope_of(note.path()).is_none() || ImportMark::of(note.text()).is_some()
        {
            continue;
        }
        if note.has_frontmatter() {
            findings.add(Severity::Error, note, 1, || Problem::MissingProperties(missing));
        } else if note.problems().next().is_none() {
            findings.add(Severity::Error, note, 1, || Problem::MissingFrontmatter(missing));
        }
    }
    Ok(())
}

/// Of those that every note in a scope should have.
fn missing_properties(note: Entry) -> Vec<&'static str> {
    let required =
        [("id", Some(note.id())), ("type", note.kinds().next()), ("status", note.statuses().next())];
    required.into_iter().filter(|(_, value)| value.is_none_or(str::is_empty)).map(|(name, _)| name).collect()
}

fn check_orphans(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    let view = call.view()?;
    let [linked, linking] = view.linked_and_linking()?;
    // A project's sections are found without a link.
    let is_section =
        |path: &str| Section::of_file(file_name(path)).is_some() && view.scope_of(path).is_some();
    let templates = view.template_settings().map(|settings| settings.folder).unwrap_or_default();
    let is_template = |path: &str| !templates.is_empty() && is_under(path, &templates);
    let mut orphans: Vec<_> = notes.iter().filter(|note| !linked.contains(note.path())).collect();
    orphans.retain(|note| !is_section(note.path()) && !is_template(note.path()));
    orphans.sort_by_key(|note| linking.contains(note.path()));
    for note in orphans {
        findings.add(Severity::Warning, *note, 1, || Problem::Orphan {
            has_links: linking.contains(note.path()),
        });
    }
    Ok(())
}

fn check_secrets(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    for note in notes.iter().copied() {
        call.deadline.check()?;
        let mut numbering = LineCounter::of(note.text());
        for secret in secrets::find(note.text()) {
            findings.add(Severity::Error, note, numbering.at(secret.range.start), || {
                Problem::Secret(secret.kind)
            });
        }
    }
    Ok(())
}

fn check_links(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    let graph = call.view()?.links()?;
    let (mut known, mut suggestions) = (HashMap::new(), graph.suggestions());
    for (note, link, end) in graph.broken(notes, call.deadline)? {
        call.deadline.check()?;
        findings.add(Severity::Warning, note, link.line, || {
            let work_out = || BrokenLink::of(note.path(), link, end, &mut suggestions);
            Problem::BrokenLink(known.entry((link.target, link.anchor, end)).or_insert_with(work_out).clone())
        });
    }
    Ok(())
}

impl Findings {
    /// `problem` is called only for a finding that is kept, since a suggestion for a link takes a search.
    fn add(&mut self, severity: Severity, note: Entry, line: usize, problem: impl FnOnce() -> Problem) {
        match severity {
            Severity::Error => self.errors += 1,
            Severity::Warning => self.warnings += 1,
        }
        if self.first.len() < self.limit {
            let path = secrets::without_secrets(note.path());
            self.first.push(Finding { severity, path, line, problem: problem() });
        }
    }
}
