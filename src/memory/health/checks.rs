//! Runs the health checks, which give one finding for each problem, with its path and line.

use std::collections::HashMap;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stale;
use crate::error::Result;
use crate::markdown::import_mark::ImportMark;
use crate::markdown::lessons::rule::{is_stops_line, looks_like_rule_line};
use crate::markdown::parse::outline::Outline;
use crate::memory::lessons::{self, LessonWarning};
use crate::memory::rules;
use crate::notes::links::BrokenLink;
use crate::secrets;
use crate::text::lines::{self, LineCounter};
use crate::vault::catalog::Entry;
use crate::vault::holds_lessons;
use crate::vault::{IMPORTED_FOLDER, folder_of};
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
    /// Filters or search get the note wrong, or the note exposes a secret.
    Error,
    /// The finding may be intended.
    Warning,
}

/// What is wrong with a note. `reply/status/health.rs` renders each variant.
pub enum Problem {
    /// Part of the note cannot be read, for this reason.
    Unreadable(String),
    /// The note's frontmatter lacks these properties.
    MissingProperties(Vec<&'static str>),
    /// The note has no frontmatter, and so lacks these properties.
    MissingFrontmatter(Vec<&'static str>),
    /// A link in the note does not resolve.
    BrokenLink(BrokenLink),
    /// A lesson in the note needs review.
    Lesson(LessonWarning),
    /// A briefing has no room for the text of this many of the rules of the note's project.
    TooManyRules(usize),
    /// A rule has this pattern, which can match nothing.
    InvalidPattern(String),
    /// A line looks like a rule's, and is not read as one.
    UnreadRuleLine,
    /// A lesson is marked as a rule in a note that cannot hold rules.
    MisplacedRule,
    /// The note contains a secret of this kind.
    Secret(&'static str),
    /// Nothing links to the note. `has_links` says whether it links to other files.
    Orphan { has_links: bool },
    /// The note was last touched more than `days` days ago.
    Stale { last_touched: Date, days: u32 },
}

/// One problem, and where it is.
pub struct Finding {
    /// How bad the problem is.
    pub severity: Severity,
    /// The note's path, with any secret in it masked.
    pub path: String,
    /// The line of the problem, from 1.
    pub line: usize,
    /// What is wrong.
    pub problem: Problem,
}

/// What the checks found.
pub struct Findings {
    /// The number of errors, including those that are not listed.
    pub errors: usize,
    /// The number of warnings, including those that are not listed.
    pub warnings: usize,
    /// The first `limit` findings, errors before warnings.
    pub listed: Vec<Finding>,
    /// How many lessons cite code that could not be checked.
    pub lessons_without_code: usize,
    limit: usize,
}

/// Runs `checks` on the notes in `folder`, and keeps the first `limit` findings.
pub fn run(call: &Call, folder: &str, checks: &[Check], limit: usize) -> Result<Findings> {
    let notes: Vec<_> = call.view()?.notes_under(folder)?.collect();
    let mut findings =
        Findings { errors: 0, warnings: 0, listed: Vec::new(), lessons_without_code: 0, limit };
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
        check_lessons(call, &notes, &mut findings)?;
    }
    if checks.contains(&Check::Stale) {
        let days = call.workspace.config.stale_days;
        for (note, last_touched) in stale::find_notes(call, folder, MaxAge::Fresh)? {
            findings.add(Severity::Warning, note, 1, || Problem::Stale { last_touched, days });
        }
    }
    Ok(findings)
}

/// Adds an error for each unreadable part of a note, and for each note in a scope that lacks required properties.
fn check_frontmatter(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    let view = call.view()?;
    for note in notes.iter().copied() {
        for (line, cause) in note.problems() {
            findings.add(Severity::Error, note, line as usize, || Problem::Unreadable(cause.to_owned()));
        }
        let missing = missing_properties(note);
        if missing.is_empty() || view.scope_of(note.path()).is_none() {
            continue;
        }
        // Giving an imported note properties would stop it from following its original.
        if ImportMark::parse(note.text()).is_some() {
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

/// The properties that every note in a scope should have, and that `note` lacks or leaves empty.
fn missing_properties(note: Entry) -> Vec<&'static str> {
    let required =
        [("id", Some(note.id())), ("type", note.kinds().next()), ("status", note.statuses().next())];
    let missing = required.into_iter().filter(|(_, value)| value.is_none_or(str::is_empty));
    missing.map(|(name, _)| name).collect()
}

/// Adds a warning for each note that nothing links to, apart from sections and templates. Notes that have no outgoing
/// links either come first.
fn check_orphans(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    let view = call.view()?;
    let [link_targets, link_sources] = view.linked_and_linking()?;
    // A project's sections are found without a link.
    let is_section =
        |path: &str| Section::from_file_name(file_name(path)).is_some() && view.scope_of(path).is_some();
    let templates = view.template_locations();
    let is_template =
        |path: &str| templates.iter().any(|location| path == location || is_under(path, location));
    let mut orphans: Vec<_> = notes.iter().filter(|note| !link_targets.contains(note.path())).collect();
    orphans.retain(|note| !is_section(note.path()) && !is_template(note.path()));
    orphans.sort_by_key(|note| link_sources.contains(note.path()));
    for note in orphans {
        findings.add(Severity::Warning, *note, 1, || Problem::Orphan {
            has_links: link_sources.contains(note.path()),
        });
    }
    Ok(())
}

/// Checks the lessons in `notes`. Adds a finding for each lesson that may be outdated or duplicated, and for each faulty
/// rule. A lesson that cites files of a repository that is not at hand is counted in `lessons_without_code`.
fn check_lessons(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    for note in notes.iter().copied() {
        let review = lessons::review(call, note)?;
        findings.lessons_without_code += review.lessons_without_code;
        for warning in review.warnings {
            findings.add(Severity::Warning, note, warning.line, || Problem::Lesson(warning));
        }
        check_rules(call, note, findings)?;
        if holds_lessons(note.path()) {
            check_rule_lines(note, findings);
        }
    }
    Ok(())
}

/// Adds a warning for each rule in `note` that does not work as it is written, and one if there are too many.
fn check_rules(call: &Call, note: Entry, findings: &mut Findings) -> Result<()> {
    let mut lessons = note.lessons();
    lessons.retain(|lesson| lesson.is_current() && lesson.rule.is_some());
    if lessons.is_empty() {
        return Ok(());
    }
    let view = call.view()?;
    let project = view.project_at(folder_of(note.path()));
    let can_hold_rules = !note.path().split('/').any(|name| name == IMPORTED_FOLDER)
        && view.section(&project, Section::Lessons).is_ok_and(|path| path.as_str() == note.path());
    let mut line_counter = LineCounter::new(note.text());
    for lesson in &lessons {
        let line = line_counter.line_at(lesson.range.start);
        if !can_hold_rules {
            findings.add(Severity::Warning, note, line, || Problem::MisplacedRule);
        }
        let patterns = lesson.rule.iter().flat_map(|rule| &rule.stops);
        for pattern in patterns.filter(|pattern| rules::check_pattern(pattern).is_err()) {
            findings.add(Severity::Warning, note, line, || {
                Problem::InvalidPattern(secrets::without_secrets(pattern))
            });
        }
    }
    let shortfall = rules::FittedRules::new(call, &rules::rules_of(view, Some(&project))).shortfall();
    if can_hold_rules && shortfall > 0 {
        findings.add(Severity::Warning, note, 1, || Problem::TooManyRules(shortfall));
    }
    Ok(())
}

/// Adds a warning for each line of the lessons `note` that seems meant to make a rule, and has no effect.
fn check_rule_lines(note: Entry, findings: &mut Findings) {
    let lessons = note.lessons();
    let outline = Outline::parse_note(note.text());
    let mut line_counter = LineCounter::new(note.text());
    for line in
        lines::of(note.text()).filter(|line| looks_like_rule_line(line.text) || is_stops_line(line.text))
    {
        let index = lessons.partition_point(|lesson| lesson.range.end <= line.start);
        let lesson = lessons.get(index).filter(|lesson| lesson.range.contains(&line.start));
        let has_patterns = line.text.contains('`');
        let is_read = lesson.is_some_and(|lesson| {
            !lesson.is_current()
                || lesson.rule.as_ref().is_some_and(|rule| !has_patterns || !rule.stops.is_empty())
        });
        let is_example = outline.is_opaque(line.start) && !line.text.starts_with('\t');
        if !is_read && !is_example {
            findings
                .add(Severity::Warning, note, line_counter.line_at(line.start), || Problem::UnreadRuleLine);
        }
    }
}

/// Adds an error for each secret in `notes`.
fn check_secrets(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    for note in notes.iter().copied() {
        call.deadline.check()?;
        let mut line_counter = LineCounter::new(note.text());
        for secret in secrets::find(note.text()) {
            findings.add(Severity::Error, note, line_counter.line_at(secret.range.start), || {
                Problem::Secret(secret.kind)
            });
        }
    }
    Ok(())
}

/// Adds a warning for each broken link in `notes`, with a suggested target where one is found.
fn check_links(call: &Call, notes: &[Entry], findings: &mut Findings) -> Result<()> {
    let graph = call.view()?.links()?;
    // Suggesting a target takes a search, so the result is cached for equal links.
    let mut cache = HashMap::new();
    let mut suggestions = graph.suggestions();
    for (note, link, end) in graph.broken(notes, call.deadline)? {
        call.deadline.check()?;
        findings.add(Severity::Warning, note, link.line, || {
            let diagnose = || BrokenLink::new(note.path(), link, end, &mut suggestions);
            Problem::BrokenLink(cache.entry((link.target, link.anchor, end)).or_insert_with(diagnose).clone())
        });
    }
    Ok(())
}

impl Findings {
    /// Counts a finding, and lists it if the limit has not been reached. `problem` is called only for a listed finding,
    /// since suggesting a link's target takes a search.
    fn add(&mut self, severity: Severity, note: Entry, line: usize, problem: impl FnOnce() -> Problem) {
        match severity {
            Severity::Error => self.errors += 1,
            Severity::Warning => self.warnings += 1,
        }
        if self.listed.len() < self.limit {
            let path = secrets::without_secrets(note.path());
            self.listed.push(Finding { severity, path, line, problem: problem() });
        }
    }
}
