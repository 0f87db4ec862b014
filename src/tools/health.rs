//! `vault_health`: the state of the vault and of this server.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::findings::{Check, Findings};
use super::recent::{self, Asked};
use super::tool::RunInProse;
use super::{Call, Prose, counted};
use crate::commit::{obsidian_git, sync};
use crate::error::Result;
use crate::git::FileStatus;
use crate::notes::list;
use crate::reply::page::rows_within;
use crate::reply::workers::{self, Models};
use crate::reply::{Audience, error_text};
use crate::text::lines;
use crate::vault::catalog::Snapshot;
use crate::vault::{self, Project, Section};

/// What the projects, or the findings, may take of a reply.
const LIST_CHARS: usize = 30_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Health {
    project: Option<String>,
    checks: Vec<Check>,
    /// Default 50.
    max_issues: Option<usize>,
    /// Calls and reply sizes over `usage_days` (default 30).
    include_usage: bool,
    usage_days: Option<u32>,
    /// Process, lock and latency figures.
    include_runtime: bool,
    /// Budget and model providers.
    include_workers: bool,
}

pub struct Report {
    text: String,
    findings: Option<Findings>,
}

impl Prose for Report {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn json(&self) -> Value {
        let mut report = self.findings.as_ref().map_or_else(|| json!({}), |findings| json!(findings));
        report["text"] = self.text().into();
        report
    }
}

impl RunInProse for Health {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        let project = call.project(self.project.as_deref())?;
        let snapshot = call.snapshot()?;
        let folder = project.as_ref().map_or("", |project| &project.folder);
        let mut parts = vec!["# Vault Health Report".to_owned(), server(call, &snapshot)?];
        let mut findings = None;
        if self.checks.is_empty() {
            parts.push(overview(call, &snapshot, folder)?);
            parts.push(projects(call, &snapshot, project.as_ref())?);
        } else {
            let limit = self.max_issues.map_or(50, |limit| if limit == 0 { 1000 } else { limit.min(1000) });
            parts.push(list_findings(findings.insert(Findings::of(
                call,
                &snapshot,
                folder,
                &self.checks,
                limit,
            )?)));
        }
        parts.extend(self.include_usage.then(|| usage(call, self.usage_days.unwrap_or(30))));
        if self.include_runtime {
            parts.push(runtime(call.workspace));
        }
        parts.extend(self.include_workers.then(|| {
            format!(
                "## workers\n{}",
                workers::status(&call.workspace.workers.status(call.deadline), Models::Omitted)
            )
        }));
        parts.retain(|part| !part.is_empty());
        Ok(Report { text: parts.join("\n\n"), findings })
    }
}

fn server(call: &Call, snapshot: &Snapshot) -> Result<String> {
    let vault = call.vault()?;
    let shared = !snapshot.is_only_in_memory();
    let status = call.view()?.open.meaning_status(call.deadline);
    let meaning = format!("search by meaning: {}", crate::reply::health::meaning(&status, Audience::Model));
    let backends = [
        if vault.repo().is_some() { "git" } else { "no git" },
        if shared { "index on disk" } else { "index in memory (the cache folder is not writable)" },
        if call.workspace.catalog.is_watching() { "inotify" } else { "sweep" },
        &meaning,
    ];
    let mode = if call.workspace.config.read_only { ", read-only" } else { "" };
    let (version, root, notes) =
        (env!("CARGO_PKG_VERSION"), vault.root().display(), counted(snapshot.note_count(), "note"));
    Ok(format!(
        "## server\n- version: {version}\n- vault_path: {root} ({notes}{mode})\n- backends: {}",
        backends.join(", ")
    ))
}

/// What needs someone's attention now, cheaply enough for every briefing.
pub fn alerts(call: &Call) -> Result<Vec<String>> {
    let journal = call.view()?.open.journal();
    let waiting: Vec<_> =
        journal.pending().into_iter().filter(|pending| pending.held || pending.age.as_secs() >= 2).collect();
    let mut alerts =
        Vec::from_iter(sync::conflict(journal).map(|conflict| format!("- Tell the user: {conflict}")));
    alerts.extend(journal.unknown_records().map(|records| format!("- Tell the user: {records}")));
    if journal.repo().is_some_and(|repo| repo.is_detached()) {
        alerts.push(
            "- Tell the user: git is on no branch, so a checkout would leave new commits behind.".into(),
        );
    }
    if !waiting.is_empty() {
        let obstacle = journal
            .repo()
            .and_then(|repo| repo.check_ready().err())
            .map(|error| format!(" {}", error_text(&error, Audience::Model)));
        let refused = waiting
            .iter()
            .any(|pending| pending.held)
            .then(|| " Git refused a commit; vault_commit shows why.".to_owned());
        alerts.push(format!(
            "- Outbox: {} waiting for a commit.{}",
            counted(waiting.len(), "change"),
            obstacle.or(refused).unwrap_or_default()
        ));
    }
    Ok(alerts)
}

fn named<'a>(paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let paths: Vec<_> = paths.collect();
    let more = if paths.len() > 5 { ", …" } else { "" };
    (!paths.is_empty()).then(|| format!("{} ({}{more})", paths.len(), paths[..paths.len().min(5)].join(", ")))
}

fn overview(call: &Call, snapshot: &Snapshot, folder: &str) -> Result<String> {
    let vault = call.vault()?;
    let mut rows = alerts(call)?;
    match vault.repo().map(|repo| repo.status(&[folder], call.deadline)) {
        Some(Ok(status)) => {
            let uncommitted = status.iter().filter(|(path, state)| {
                *state != FileStatus::Ignored && vault::is_note_name(path) && !path.starts_with('.')
            });
            rows.extend(
                named(uncommitted.map(|(path, _)| path.as_str()))
                    .map(|notes| format!("- Uncommitted notes: {notes}")),
            );
        }
        Some(Err(error)) => rows.push(format!("- Git: {}", error.cause)),
        None => {}
    }
    let flawed = snapshot.notes_under(folder).filter(|note| note.problems().next().is_some());
    rows.extend(
        named(flawed.map(|note| note.path()))
            .map(|notes| format!("- Notes not fully readable: {notes}; see checks=[frontmatter]")),
    );
    rows.extend(named(vault.unusable_ignore_rules().iter().map(String::as_str)).map(|rules| {
        format!("- Exclusions that cannot be understood, and hide nothing: {}", lines::one_line(&rules))
    }));
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    vault.projects().iter().for_each(|project| {
        by_name.entry(vault::loose_name(&project.slug)).or_default().push(project.label())
    });
    rows.extend(by_name.values().filter(|labels| labels.len() > 1).map(|labels| {
        format!("- Colliding project names: {}; give the scope to tell them apart", labels.join(", "))
    }));
    if let Some(interval) = obsidian_git::interval(vault) {
        let handling = if call.workspace.config.auto_defer {
            "commits are left to it while it keeps up"
        } else {
            "hive-vault commits too"
        };
        rows.push(format!(
            "- obsidian-git is set to commit every {} min; {handling}",
            interval.as_secs_f64() / 60.0
        ));
    }
    Ok(if rows.is_empty() {
        String::new()
    } else {
        format!("## vault\n{}", rows_within(&rows, 4000, "line", "pass `project`"))
    })
}

fn projects(call: &Call, snapshot: &Snapshot, only: Option<&Project>) -> Result<String> {
    let stale = recent::stale(call, snapshot, only.map_or("", |project| &project.folder), Asked::Now)?;
    let block = |project: &Project| {
        let mut block =
            format!("## {}\n- Files: {}", project.label(), snapshot.notes_under(&project.folder).count());
        let present = call.view().and_then(|view| list::sections_of(view, project)).unwrap_or_default();
        let missing: Vec<_> = Section::ALL
            .into_iter()
            .filter(|section| !present.contains(section))
            .map(Section::name)
            .collect();
        // A folder of an ordinary Obsidian vault was never meant to have sections.
        if !missing.is_empty() && (project.scope.is_some() || !present.is_empty()) {
            block += &format!("\n- Missing sections: {}", missing.join(", "));
        }
        let own = snapshot
            .paths_under(&project.folder)
            .filter(|path| stale.binary_search_by_key(path, |(note, _)| note.path()).is_ok());
        block
            + &named(own).map_or(String::new(), |notes| {
                format!("\n- Stale files (>{}d): {notes}", call.workspace.config.stale_days)
            })
    };
    let all =
        only.map_or_else(|| call.vault().map(|vault| vault.projects()), |project| Ok(vec![project.clone()]))?;
    Ok(rows_within(&all.iter().map(block).collect::<Vec<_>>(), LIST_CHARS, "project", "pass `project`"))
}

fn list_findings(findings: &Findings) -> String {
    let total = findings.errors + findings.warnings;
    if total == 0 {
        return "No issues found.".to_owned();
    }
    let mut text = format!(
        "Found {} ({}, {})",
        counted(total, "issue"),
        counted(findings.errors, "error"),
        counted(findings.warnings, "warning")
    );
    let mut shown = 0;
    while let Some(finding) = findings.first.get(shown).filter(|_| text.len() < LIST_CHARS) {
        text += &format!("\n{finding}");
        shown += 1;
    }
    let next = if shown < findings.first.len() { "pass `project`" } else { "raise max_issues" };
    if shown < total { format!("{text}\n[truncated: {} more; {next}]", total - shown) } else { text }
}

fn usage(call: &Call, days: u32) -> String {
    let totals = call.workspace.trackers.usage.totals(days);
    let (calls, characters) =
        totals.values().fold((0, 0), |sum, (calls, characters)| (sum.0 + calls, sum.1 + characters));
    let by = |title: &str, name: fn(&(String, String)) -> &str| {
        let mut sums = BTreeMap::<_, (i64, i64)>::new();
        for (key, (calls, characters)) in totals.iter().filter(|(key, _)| !name(key).is_empty()) {
            let sum = sums.entry(name(key)).or_default();
            *sum = (sum.0 + calls, sum.1 + characters);
        }
        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_by_key(|(_, (calls, _))| -calls);
        let rows: Vec<_> = sums
            .iter()
            .map(|(name, (calls, characters))| {
                format!(
                    "- {}: {}, {characters} characters",
                    lines::shorten(name, 80),
                    counted(*calls as usize, "call")
                )
            })
            .collect();
        format!("\n### By {title}\n{}", rows_within(&rows, 1500, "row", "lower usage_days"))
    };
    let head = format!(
        "## Vault Usage (last {days} days)\n- Total calls: {calls}\n- Estimated tokens served: ~{}",
        characters / 4
    );
    head + &by("Tool", |key| &key.0) + &by("Project", |key| &key.1)
}

fn runtime(workspace: &super::Workspace) -> String {
    let figures = json!(crate::workspace::RuntimeFigures::of(workspace));
    let row = |(name, value): (&String, &Value)| match value.as_object() {
        Some(by_tool) => by_tool.iter().fold(format!("- {name}:"), |rows, (tool, times)| {
            format!(
                "{rows}\n  - {tool}: {} calls, p50 {}, p99 {}",
                times["calls"], times["p50"], times["p99"]
            )
        }),
        None => format!("- {name}: {value}"),
    };
    format!(
        "## runtime\n{}",
        figures.as_object().into_iter().flatten().map(row).collect::<Vec<_>>().join("\n")
    )
}
