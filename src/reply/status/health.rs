//! The words of the health report.

use std::collections::BTreeMap;

use serde_json::json;

use super::workers::{self, ModelList};
use crate::error::Result;
use crate::memory::health::checks::{Finding, Findings, Problem, Severity};
use crate::memory::health::report::{Overview, ProjectHealth, Report, ReportBody, ServerStatus, UsageReport};
use crate::memory::lessons::{LessonWarning, WarningReason};
use crate::platform::watch;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::caveats;
use crate::reply::layout::hints::error_text;
use crate::reply::layout::page::{counted, rows_within};
use crate::reply::layout::rendered::{ExitVerdict, Reply};
use crate::reply::read::links;
use crate::search::SemanticStatus;
use crate::text::lines;
use crate::trackers::Total;
use crate::vault::write::journal::UnknownRecords;
use crate::workspace::{Alert, CommitBlocker, RuntimeMetrics};

/// What the projects, or the findings, may take of a reply.
const LIST_CHARS: usize = 30_000;
const MAX_NAMED: usize = 5;

pub(in crate::reply) fn render(report: &Report, audience: Audience) -> Reply {
    let mut parts = vec!["# Vault Health Report".to_owned(), server(&report.server, audience)];
    match &report.body {
        ReportBody::Overview(overview) => {
            parts.extend([vault(overview, audience), projects(overview, audience)])
        }
        ReportBody::Findings(found) => {
            parts.push(findings(found, audience));
            if found.lessons_without_code > 0 {
                parts.push(format!("The cited files of {} were not compared: their repository or commit is not in the working folder.", counted(found.lessons_without_code, "lesson")));
            }
        }
    }
    if let Some(used) = &report.usage {
        parts.push(usage(used, audience));
    }
    if let Some(figures) = &report.runtime {
        parts.push(runtime(figures));
    }
    if let Some(status) = &report.workers {
        parts.push(format!("## workers\n{}", workers::status(status, ModelList::Listed)));
    }
    parts.retain(|part| !part.is_empty());
    let mut reply = Reply::of(parts.join("\n\n"));
    if let ReportBody::Findings(Findings { errors, warnings, first, .. }) = &report.body {
        let listed: Vec<_> = first.iter().map(finding_json).collect();
        reply.data =
            Some(json!({ "errors": errors, "warnings": warnings, "findings": listed, "text": reply.text }));
        if !first.is_empty() {
            reply.verdict = ExitVerdict::ProblemsFound;
        }
    }
    reply
}

fn finding_json(Finding { severity, path, line, problem }: &Finding) -> serde_json::Value {
    json!({ "severity": severity, "path": path, "line": line, "message": message(problem) })
}

fn server(server: &ServerStatus, audience: Audience) -> String {
    let backends = [
        if server.is_in_git { "git" } else { "no git" },
        if server.is_cached { "index on disk" } else { "index in memory (the cache folder is not writable)" },
        match server.watch {
            watch::Method::Inotify => "inotify",
            watch::Method::Events => "events",
            watch::Method::Listing => "sweep",
        },
    ];
    format!(
        "## server\n- version: {}\n- vault_path: {} ({}{})\n- backends: {}, search by meaning: {}",
        env!("CARGO_PKG_VERSION"),
        server.root.display(),
        counted(server.notes, "note"),
        if server.is_read_only { ", read-only" } else { "" },
        backends.join(", "),
        meaning(&server.meaning, audience)
    )
}

/// A few words on search by meaning.
pub fn meaning(status: &Result<SemanticStatus>, audience: Audience) -> String {
    match status {
        Ok(SemanticStatus::Off) => "off".to_owned(),
        Ok(SemanticStatus::On(model)) => model.clone(),
        Ok(SemanticStatus::Outdated(model)) => {
            format!("{model}, once its vectors have been made again, which the next search starts")
        }
        Err(error) => format!("not working. {}", error_text(error, audience)),
    }
}

/// A line of a briefing or a report.
pub fn alert(alert: &Alert, audience: Audience) -> String {
    match alert {
        Alert::SyncConflict(conflict) => format!("- Tell the user: {conflict}"),
        Alert::UnknownRecords(records) => format!("- Tell the user: {}", unknown_records(records)),
        Alert::Detached => {
            "- Tell the user: git is on no branch, so a checkout would leave new commits behind.".to_owned()
        }
        Alert::Outbox { late, obstacle } => {
            let why = match obstacle {
                Some(CommitBlocker::GitIsBusy(error)) => &format!(" {}", error_text(error, audience)),
                Some(CommitBlocker::Refusal) => audience.pick(
                    " Git refused a commit; vault_commit shows why.",
                    " Git refused a commit; committing the notes by hand shows why.",
                ),
                None => "",
            };
            format!("- Outbox: {} waiting for a commit.{why}", counted(*late, "change"))
        }
    }
}

/// What the owner is told while an intent is open.
pub const OPEN_CHANGE: &str = "A change was interrupted, or is being made just now, so some notes may have it and others not yet. \
    The next server or command that may write finishes it, once no stash or rebase holds its beginning.";

/// Two sentences on what a newer version has left in the journal.
pub fn unknown_records(UnknownRecords { count, folder }: &UnknownRecords) -> String {
    let records = if *count == 1 { "a record" } else { &format!("{count} records") };
    format!(
        "The journal in {} holds {records} of an unknown kind, kept for a newer version of hive-vault \
         to finish. Upgrade this one.",
        folder.display()
    )
}

fn vault(overview: &Overview, audience: Audience) -> String {
    let mut rows: Vec<_> = overview.alerts.iter().map(|one| alert(one, audience)).collect();
    match &overview.uncommitted {
        Ok(notes) if notes.is_empty() => {}
        Ok(notes) => rows.push(format!("- Uncommitted notes: {}", count_and_first(notes))),
        Err(error) => rows.push(format!("- Git: {}", error.cause)),
    }
    if !overview.unreadable.is_empty() {
        let check = audience.pick("checks=[frontmatter]", "--checks frontmatter");
        rows.push(format!(
            "- Notes not fully readable: {}; see {check}",
            count_and_first(&overview.unreadable)
        ));
    }
    if !overview.unsearchable.is_empty() {
        let files: Vec<_> =
            overview.unsearchable.iter().map(|(path, cause)| format!("{path} ({cause})")).collect();
        rows.push(format!("- Attachments not fully searched: {}", lines::one_line(&count_and_first(&files))));
    }
    if !overview.unusable_rules.is_empty() {
        let rules = lines::one_line(&count_and_first(&overview.unusable_rules));
        rows.push(format!("- Exclusions that cannot be understood, and hide nothing: {rules}"));
    }
    for labels in &overview.colliding_names {
        rows.push(format!(
            "- Colliding project names: {}; give the scope to tell them apart",
            labels.join(", ")
        ));
    }
    if let Some(interval) = overview.obsidian_git_interval {
        let ours = if overview.defers_to_obsidian_git {
            "commits are left to it while it keeps up"
        } else {
            "hive-vault commits too"
        };
        rows.push(format!(
            "- obsidian-git is set to commit every {} min; {ours}",
            interval.as_secs_f64() / 60.0
        ));
    }
    if rows.is_empty() {
        return String::new();
    }
    format!("## vault\n{}", rows_within(&rows, 4000, "line", pass_project(audience)))
}

fn projects(overview: &Overview, audience: Audience) -> String {
    let mut blocks = Vec::new();
    for ProjectHealth { project, notes, missing_sections, stale } in &overview.projects {
        let mut block = format!("## {}\n- Files: {notes}", project.label());
        if !missing_sections.is_empty() {
            let names: Vec<_> = missing_sections.iter().map(|section| section.name()).collect();
            block += &format!("\n- Missing sections: {}", names.join(", "));
        }
        if !stale.is_empty() {
            block += &format!("\n- Stale files (>{}d): {}", overview.stale_days, count_and_first(stale));
        }
        blocks.push(block);
    }
    rows_within(&blocks, LIST_CHARS, "project", pass_project(audience))
}

fn findings(findings: &Findings, audience: Audience) -> String {
    let total = findings.errors + findings.warnings;
    if total == 0 {
        return "No issues found.".to_owned();
    }
    let (errors, warnings) = (counted(findings.errors, "error"), counted(findings.warnings, "warning"));
    let mut text = format!("Found {} ({errors}, {warnings})", counted(total, "issue"));
    for (shown, finding) in findings.first.iter().enumerate() {
        if text.len() >= LIST_CHARS {
            return format!("{text}\n[truncated: {} more; {}]", total - shown, pass_project(audience));
        }
        let mark = if finding.severity == Severity::Error { "error" } else { "warning" };
        text += &format!("\n[{mark}] {}:{}: {}", finding.path, finding.line, message(&finding.problem));
    }
    if findings.first.len() < total {
        let limit = audience.pick("max_issues", "--max-issues");
        text += &format!("\n[truncated: {} more; raise {limit}]", total - findings.first.len());
    }
    text
}

fn message(problem: &Problem) -> String {
    match problem {
        Problem::Unreadable(cause) => lines::shorten(&lines::one_line(cause), 300),
        Problem::MissingProperties(names) => format!("Missing required fields: {}", names.join(", ")),
        Problem::MissingFrontmatter(names) => format!("Missing frontmatter: {}", names.join(", ")),
        Problem::Lesson(doubt) => lesson_doubt(doubt),
        Problem::Secret(kind) => format!("Secret ({kind}): revoke it, since git keeps what is removed"),
        Problem::Orphan { has_links: true } => "Orphan: nothing links to it".to_owned(),
        Problem::Orphan { has_links: false } => "Orphan: no links to it or from it".to_owned(),
        Problem::BrokenLink(link) => links::broken(link),
        Problem::Stale { last_touched, days } => format!("Stale (last touched {last_touched}, >{days}d)"),
    }
}

fn lesson_doubt(LessonWarning { title, reason, .. }: &LessonWarning) -> String {
    let quoted = |title: &str| format!("'{}'", lines::shorten(title, 120));
    let why = match reason {
        WarningReason::Code(changes) => caveats::of_code(changes).unwrap_or_default(),
        WarningReason::NearDuplicate { title, line } => {
            format!("near duplicate of {} (line {line})", quoted(title))
        }
        WarningReason::NoSuccessor(title) => format!("its successor {} is not in this note", quoted(title)),
    };
    format!("Lesson {}: {why}", quoted(title))
}

fn usage(usage: &UsageReport, audience: Audience) -> String {
    format!(
        "## Vault Usage (last {} days)\n- Total calls: {}\n- Estimated tokens served: ~{}\n### By Tool\n{}\n### By Project\n{}",
        usage.days,
        usage.total.calls,
        usage.total.characters / 4,
        most_called_first(&usage.by_tool, audience),
        most_called_first(&usage.by_project, audience)
    )
}

fn most_called_first(totals: &BTreeMap<String, Total>, audience: Audience) -> String {
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, total)| -total.calls);
    let mut rows = Vec::new();
    for (name, Total { calls, characters }) in totals {
        rows.push(format!(
            "- {}: {}, {characters} characters",
            lines::shorten(name, 80),
            counted(*calls as usize, "call")
        ));
    }
    rows_within(&rows, 1500, "row", audience.pick("lower usage_days", "these are the most used"))
}

fn runtime(figures: &RuntimeMetrics) -> String {
    let mut text = String::from("## runtime");
    for (name, value) in json!(figures).as_object().into_iter().flatten() {
        if !value.is_object() {
            text += &format!("\n- {name}: {value}");
        }
    }
    text += "\n- latency_ms:";
    for (tool, latency) in &figures.latency_ms {
        text +=
            &format!("\n  - {tool}: {} calls, p50 {:?}, p99 {:?}", latency.calls, latency.p50, latency.p99);
    }
    text
}

/// How many `names` there are, and the first few.
fn count_and_first(names: &[String]) -> String {
    let more = if names.len() > MAX_NAMED { ", …" } else { "" };
    format!("{} ({}{more})", names.len(), names[..names.len().min(MAX_NAMED)].join(", "))
}

fn pass_project(audience: Audience) -> &'static str {
    audience.pick("pass `project`", "pass --project")
}
