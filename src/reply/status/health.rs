//! Renders the health report.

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

/// The budget for the list of projects, or of findings.
const LIST_CHARS: usize = 30_000;
/// The most names that follow a count.
const MAX_NAMED: usize = 5;
/// For a rough estimate of the tokens in replies.
const CHARS_PER_TOKEN: i64 = 4;

/// Renders `report` as Markdown sections. If checks were run, the reply also has their findings as JSON, and a failing
/// verdict if any finding is listed.
pub(in crate::reply) fn render(report: &Report, audience: Audience) -> Reply {
    let mut parts = vec!["# Vault Health Report".to_owned(), render_server(&report.server, audience)];
    match &report.body {
        ReportBody::Overview(overview) => {
            parts.push(render_vault(overview, audience));
            parts.push(render_projects(overview, audience));
        }
        ReportBody::Findings(findings) => {
            parts.push(render_findings(findings, audience));
            if findings.lessons_without_code > 0 {
                parts.push(format!(
                    "The cited files of {} were not compared: their repository or commit is not in the \
                     working folder.",
                    counted(findings.lessons_without_code, "lesson")
                ));
            }
        }
    }
    if let Some(usage) = &report.usage {
        parts.push(render_usage(usage, audience));
    }
    if let Some(metrics) = &report.runtime {
        parts.push(render_runtime(metrics));
    }
    if let Some(status) = &report.workers {
        parts.push(format!("## workers\n{}", workers::render_status(status, ModelList::Listed)));
    }
    parts.retain(|part| !part.is_empty());
    let mut reply = Reply::from_text(parts.join("\n\n"));
    if let ReportBody::Findings(Findings { errors, warnings, listed, .. }) = &report.body {
        let findings: Vec<_> = listed.iter().map(finding_json).collect();
        reply.data =
            Some(json!({ "errors": errors, "warnings": warnings, "findings": findings, "text": reply.text }));
        if !listed.is_empty() {
            reply.verdict = ExitVerdict::ProblemsFound;
        }
    }
    reply
}

fn finding_json(Finding { severity, path, line, problem }: &Finding) -> serde_json::Value {
    json!({ "severity": severity, "path": path, "line": line, "message": describe_problem(problem) })
}

/// Renders the section on the server: its version, its vault and the backends in use.
fn render_server(server: &ServerStatus, audience: Audience) -> String {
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
        render_semantic_status(&server.semantic_search, audience)
    )
}

/// Renders the state of semantic search: off, the name of its model, or why it does not work.
pub fn render_semantic_status(status: &Result<SemanticStatus>, audience: Audience) -> String {
    match status {
        Ok(SemanticStatus::Off) => "off".to_owned(),
        Ok(SemanticStatus::On(model)) => model.clone(),
        Ok(SemanticStatus::Outdated(model)) => {
            format!("{model}, once its vectors have been made again, which the next search starts")
        }
        Err(error) => format!("not working. {}", error_text(error, audience)),
    }
}

/// Renders `alert` as a list item for a briefing or a report.
pub fn render_alert(alert: &Alert, audience: Audience) -> String {
    match alert {
        Alert::SyncConflict(conflict) => format!("- Tell the user: {conflict}"),
        Alert::UnknownRecords(records) => format!("- Tell the user: {}", render_unknown_records(records)),
        Alert::Detached => {
            "- Tell the user: git is on no branch, so a checkout would leave new commits behind.".to_owned()
        }
        Alert::Outbox { late, blocker } => {
            let explanation = match blocker {
                Some(CommitBlocker::GitIsBusy(error)) => &format!(" {}", error_text(error, audience)),
                Some(CommitBlocker::Refusal) => audience.pick(
                    " Git refused a commit; vault_commit shows why.",
                    " Git refused a commit; committing the notes by hand shows why.",
                ),
                None => "",
            };
            format!("- Outbox: {} waiting for a commit.{explanation}", counted(*late, "change"))
        }
    }
}

/// The warning for the owner while the journal holds an unfinished intent.
pub const OPEN_INTENT_WARNING: &str = "A change was interrupted, or is being made just now, so some notes may have \
    it and others not yet. The next server or command that may write finishes it, once no stash or rebase \
    holds its beginning.";

/// Renders the warning that a newer version has left records in the journal which this version cannot read.
pub fn render_unknown_records(UnknownRecords { count, folder }: &UnknownRecords) -> String {
    let records = if *count == 1 { "a record" } else { &format!("{count} records") };
    format!(
        "The journal in {} holds {records} of an unknown kind, kept for a newer version of hive-vault \
         to finish. Upgrade this one.",
        folder.display()
    )
}

/// Renders the section on the vault as a whole, with a row for each alert or problem. Empty if there is none.
fn render_vault(overview: &Overview, audience: Audience) -> String {
    let mut rows: Vec<_> = overview.alerts.iter().map(|alert| render_alert(alert, audience)).collect();
    match &overview.uncommitted {
        Ok(notes) if notes.is_empty() => {}
        Ok(notes) => rows.push(format!("- Uncommitted notes: {}", count_with_examples(notes))),
        Err(error) => rows.push(format!("- Git: {}", error.cause)),
    }
    if !overview.unreadable.is_empty() {
        let check = audience.pick("checks=[frontmatter]", "--checks frontmatter");
        rows.push(format!(
            "- Notes not fully readable: {}; see {check}",
            count_with_examples(&overview.unreadable)
        ));
    }
    if !overview.unsearchable.is_empty() {
        let files: Vec<_> =
            overview.unsearchable.iter().map(|(path, cause)| format!("{path} ({cause})")).collect();
        rows.push(format!(
            "- Attachments not fully searched: {}",
            lines::one_line(&count_with_examples(&files))
        ));
    }
    if !overview.unusable_rules.is_empty() {
        let rules = lines::one_line(&count_with_examples(&overview.unusable_rules));
        rows.push(format!("- Exclusions that cannot be understood, and hide nothing: {rules}"));
    }
    for labels in &overview.colliding_names {
        rows.push(format!(
            "- Colliding project names: {}; give the scope to tell them apart",
            labels.join(", ")
        ));
    }
    if let Some(interval) = overview.obsidian_git_interval {
        let commit_policy = if overview.defers_to_obsidian_git {
            "commits are left to it while it keeps up"
        } else {
            "hive-vault commits too"
        };
        rows.push(format!(
            "- obsidian-git is set to commit every {} min; {commit_policy}",
            interval.as_secs_f64() / 60.0
        ));
    }
    if rows.is_empty() {
        return String::new();
    }
    format!("## vault\n{}", rows_within(&rows, 4000, "line", pass_project_advice(audience)))
}

/// Renders a section for each project, with its number of notes, its missing sections and its stale notes.
fn render_projects(overview: &Overview, audience: Audience) -> String {
    let mut blocks = Vec::new();
    for ProjectHealth { project, notes, missing_sections, stale, rules_without_room } in &overview.projects {
        let mut block = format!("## {}\n- Files: {notes}", project.label());
        if !missing_sections.is_empty() {
            let names: Vec<_> = missing_sections.iter().map(|section| section.name()).collect();
            block += &format!("\n- Missing sections: {}", names.join(", "));
        }
        if !stale.is_empty() {
            block += &format!("\n- Stale files (>{}d): {}", overview.stale_days, count_with_examples(stale));
        }
        if *rules_without_room > 0 {
            block += &format!("\n- {}", describe_problem(&Problem::TooManyRules(*rules_without_room)));
        }
        blocks.push(block);
    }
    rows_within(&blocks, LIST_CHARS, "project", pass_project_advice(audience))
}

/// Renders the numbers of errors and warnings, and a line for each listed finding, up to [`LIST_CHARS`].
fn render_findings(findings: &Findings, audience: Audience) -> String {
    let total = findings.errors + findings.warnings;
    if total == 0 {
        return "No issues found.".to_owned();
    }
    let errors = counted(findings.errors, "error");
    let warnings = counted(findings.warnings, "warning");
    let mut text = format!("Found {} ({errors}, {warnings})", counted(total, "issue"));
    for (shown_count, finding) in findings.listed.iter().enumerate() {
        if text.len() >= LIST_CHARS {
            return format!(
                "{text}\n[truncated: {} more; {}]",
                total - shown_count,
                pass_project_advice(audience)
            );
        }
        let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
        text += &format!(
            "\n[{severity}] {}:{}: {}",
            finding.path,
            finding.line,
            describe_problem(&finding.problem)
        );
    }
    if findings.listed.len() < total {
        let limit = audience.pick("max_issues", "--max-issues");
        text += &format!("\n[truncated: {} more; raise {limit}]", total - findings.listed.len());
    }
    text
}

/// The message of a finding, without its severity and location.
fn describe_problem(problem: &Problem) -> String {
    match problem {
        Problem::Unreadable(cause) => lines::shorten(&lines::one_line(cause), 300),
        Problem::MissingProperties(names) => format!("Missing required fields: {}", names.join(", ")),
        Problem::MissingFrontmatter(names) => format!("Missing frontmatter: {}", names.join(", ")),
        Problem::Lesson(warning) => describe_lesson_warning(warning),
        Problem::TooManyRules(count) => {
            format!("Too many rules: a briefing has no room for the text of {count}; shorten or retract some")
        }
        Problem::InvalidPattern(pattern) => format!(
            "The rule's pattern `{}` does not stop what it seems to: give one command without wildcards, or edit:GLOB",
            lines::shorten(pattern, 120)
        ),
        Problem::UnreadRuleLine => {
            "This line makes no rule: below a `### Title`, write `**Applies:** always`, or `**Stops:**` and patterns in backticks"
                .to_owned()
        }
        Problem::MisplacedRule => {
            "This rule is not in force: move it to the project's note of lessons".to_owned()
        }
        Problem::Secret(kind) => format!("Secret ({kind}): revoke it, since git keeps what is removed"),
        Problem::Orphan { has_links: true } => "Orphan: nothing links to it".to_owned(),
        Problem::Orphan { has_links: false } => "Orphan: no links to it or from it".to_owned(),
        Problem::BrokenLink(link) => links::render_broken(link),
        Problem::Stale { last_touched, days } => format!("Stale (last touched {last_touched}, >{days}d)"),
    }
}

/// The message for a lesson that needs review: its title and the reason.
fn describe_lesson_warning(LessonWarning { title, reason, .. }: &LessonWarning) -> String {
    let quoted = |title: &str| format!("'{}'", lines::shorten(title, 120));
    let explanation = match reason {
        WarningReason::Code(changes) => caveats::of_code_changes(changes).unwrap_or_default(),
        WarningReason::NearDuplicate { title, line } => {
            format!("near duplicate of {} (line {line})", quoted(title))
        }
        WarningReason::NoSuccessor(title) => format!("its successor {} is not in this note", quoted(title)),
    };
    format!("Lesson {}: {explanation}", quoted(title))
}

/// Renders the section on tool calls: the totals, and then the figures by tool and by project.
fn render_usage(usage: &UsageReport, audience: Audience) -> String {
    format!(
        "## Vault Usage (last {} days)\n- Total calls: {}\n- Estimated tokens served: ~{}\n\
         ### By Tool\n{}\n### By Project\n{}",
        usage.days,
        usage.total.calls,
        usage.total.characters / CHARS_PER_TOKEN,
        render_totals(&usage.by_tool, audience),
        render_totals(&usage.by_project, audience)
    )
}

/// Renders a row with the calls and characters of each name in `totals`, the most called first.
fn render_totals(totals: &BTreeMap<String, Total>, audience: Audience) -> String {
    let mut totals: Vec<_> = totals.iter().collect();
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

/// Renders the section on this process: each metric that is not a JSON object, and then each tool's latency.
fn render_runtime(metrics: &RuntimeMetrics) -> String {
    let mut text = String::from("## runtime");
    for (name, value) in json!(metrics).as_object().into_iter().flatten() {
        if !value.is_object() {
            text += &format!("\n- {name}: {value}");
        }
    }
    text += "\n- latency_ms:";
    for (tool, latency) in &metrics.latency_ms {
        text +=
            &format!("\n  - {tool}: {} calls, p50 {:?}, p99 {:?}", latency.calls, latency.p50, latency.p99);
    }
    text
}

/// The number of `names` followed by the first few, such as `7 (a, b, c, d, e, …)`.
fn count_with_examples(names: &[String]) -> String {
    let more = if names.len() > MAX_NAMED { ", …" } else { "" };
    format!("{} ({}{more})", names.len(), names[..names.len().min(MAX_NAMED)].join(", "))
}

fn pass_project_advice(audience: Audience) -> &'static str {
    audience.pick("pass `project`", "pass --project")
}
