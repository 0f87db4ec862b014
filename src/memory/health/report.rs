//! Gathers the facts of a health report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::checks::{self, Check, Findings};
use super::stale;
use crate::error::Result;
use crate::memory::rules::{FittedRules, rules_of};
use crate::notes::list::sections_of;
use crate::platform::watch;
use crate::search::SemanticStatus;
use crate::trackers::Total;
use crate::vault::{self, Project, Section};
use crate::worker::WorkerStatus;
use crate::workspace::{Alert, Call, MaxAge, RuntimeMetrics, View};

/// What a report should contain.
pub struct ReportOptions<'a> {
    /// Limits the report to the project with this name.
    pub project: Option<&'a str>,
    /// The checks to run. If there are any, their findings replace the overview.
    pub checks: &'a [Check],
    /// The most findings to list.
    pub max_findings: usize,
    /// Includes the usage of this many past days.
    pub usage_days: Option<u32>,
    /// Includes the metrics of this process.
    pub with_runtime: bool,
    /// Includes the workers' budget and providers.
    pub with_workers: bool,
}

/// A health report.
pub struct Report {
    /// How this server runs.
    pub server: ServerStatus,
    /// The state of the notes.
    pub body: ReportBody,
    /// Tool usage, if it was requested.
    pub usage: Option<UsageReport>,
    /// The metrics of this process, if they were requested.
    pub runtime: Option<RuntimeMetrics>,
    /// The workers' budget and providers, if they were requested.
    pub workers: Option<WorkerStatus>,
}

/// How this server runs.
pub struct ServerStatus {
    /// The vault's folder.
    pub root: PathBuf,
    /// How many notes the vault has.
    pub notes: usize,
    /// Whether changes are refused.
    pub is_read_only: bool,
    /// Whether changes are committed.
    pub is_in_git: bool,
    /// Whether the index is on disk.
    pub is_cached: bool,
    /// How the server detects changes to files.
    pub watch: watch::Method,
    /// Whether semantic search is on, or why it does not work.
    pub semantic_search: Result<SemanticStatus>,
}

/// The main part of a report.
pub enum ReportBody {
    /// The overview, which is given if no check was requested.
    Overview(Box<Overview>),
    /// What the checks found.
    Findings(Findings),
}

/// The vault, or one project, at a glance.
pub struct Overview {
    /// Problems with the vault that need attention.
    pub alerts: Vec<Alert>,
    /// The notes that differ from the last commit, unless git failed.
    pub uncommitted: Result<Vec<String>>,
    /// The notes that cannot be read in full.
    pub unreadable: Vec<String>,
    /// The path of each canvas and PDF that search does not cover in full, with the reason.
    pub unsearchable: Vec<(String, String)>,
    /// The ignore rules that cannot be understood.
    pub unusable_rules: Vec<String>,
    /// Each group of projects that one name could mean, by label.
    pub colliding_names: Vec<Vec<String>>,
    /// How often obsidian-git is set to commit, if it is.
    pub obsidian_git_interval: Option<Duration>,
    /// Whether commits are left to obsidian-git as long as it keeps up.
    pub defers_to_obsidian_git: bool,
    /// The state of each project.
    pub projects: Vec<ProjectHealth>,
    /// The age in days at which a note is stale.
    pub stale_days: u32,
}

/// One project at a glance.
pub struct ProjectHealth {
    /// The project.
    pub project: Project,
    /// How many notes the project has.
    pub notes: usize,
    /// The sections that the project should have and lacks.
    pub missing_sections: Vec<Section>,
    /// The paths of the project's stale notes.
    pub stale: Vec<String>,
    /// How many of its rules, with those of `_meta`, a briefing has no room to give whole.
    pub rules_without_room: usize,
}

/// The number of tool calls and the size of their replies.
#[derive(Default)]
pub struct UsageReport {
    /// How many days the report covers.
    pub days: u32,
    /// The totals of all calls.
    pub total: Total,
    /// The totals by tool name.
    pub by_tool: BTreeMap<String, Total>,
    /// The totals by project slug.
    pub by_project: BTreeMap<String, Total>,
}

/// Gathers the health report that `options` asks for.
pub fn report(call: &Call, options: &ReportOptions) -> Result<Report> {
    let view = call.view()?;
    let project = call.project(options.project)?;
    let server = ServerStatus {
        root: view.root().to_owned(),
        notes: view.notes_under("")?.count(),
        is_read_only: call.workspace.config.read_only,
        is_in_git: view.is_in_git(),
        is_cached: view.is_cached()?,
        watch: view.watch_method(),
        semantic_search: view.semantic_status(),
    };
    let body = if options.checks.is_empty() {
        ReportBody::Overview(Box::new(overview(call, project)?))
    } else {
        let folder = project.map_or(String::new(), |project| project.folder);
        ReportBody::Findings(checks::run(call, &folder, options.checks, options.max_findings)?)
    };
    let usage = options.usage_days.map(|days| usage_report(call, view, days));
    let runtime = if options.with_runtime { Some(RuntimeMetrics::collect(call.workspace)) } else { None };
    let workers =
        if options.with_workers { Some(call.workspace.workers.status(call.deadline)) } else { None };
    Ok(Report { server, body, usage, runtime, workers })
}

/// Gathers the overview of `only_project`, or of the whole vault if that is `None`.
fn overview(call: &Call, only_project: Option<Project>) -> Result<Overview> {
    let view = call.view()?;
    let config = &call.workspace.config;
    let folder = &only_project.as_ref().map_or(String::new(), |project| project.folder.clone());
    let unreadable = view.notes_under(folder)?.filter(|note| note.problems().next().is_some());
    let stale: Vec<_> =
        stale::find_notes(call, folder, MaxAge::Fresh)?.iter().map(|(note, _)| note.path()).collect();
    let mut projects = Vec::new();
    for project in only_project.map_or_else(|| view.projects(), |project| vec![project]) {
        projects.push(project_health(call, project, &stale)?);
    }
    Ok(Overview {
        alerts: view.alerts(),
        uncommitted: view.uncommitted_notes(folder),
        unreadable: unreadable.map(|note| note.path().to_owned()).collect(),
        unsearchable: unsearchable_attachments(view, folder)?,
        unusable_rules: view.unusable_ignore_rules(),
        colliding_names: colliding_names(view),
        obsidian_git_interval: view.obsidian_git_interval(),
        defers_to_obsidian_git: config.auto_defer,
        projects,
        stale_days: config.stale_days,
    })
}

/// Counts the notes of `project`, and finds its missing sections and stale notes. `stale_paths` must be sorted, and may
/// include notes of other projects.
fn project_health(call: &Call, project: Project, stale_paths: &[&str]) -> Result<ProjectHealth> {
    let view = call.view()?;
    let present = sections_of(view, &project)?;
    let mut missing_sections = Vec::new();
    // A folder of an ordinary Obsidian vault was never meant to have sections.
    let has_only_main_note = present == [Section::Context] && view.main_note(&project).is_some();
    let is_ordinary_folder = project.scope.is_none() && (present.is_empty() || has_only_main_note);
    if !is_ordinary_folder {
        let expected = Section::ALL.into_iter().filter(|section| *section != Section::Handoff);
        missing_sections.extend(expected.filter(|section| !present.contains(section)));
    }
    let paths: Vec<_> = view.notes_under(&project.folder)?.map(|note| note.path()).collect();
    let stale = paths
        .iter()
        .filter(|path| stale_paths.binary_search(path).is_ok())
        .map(ToString::to_string)
        .collect();
    let rules_without_room = FittedRules::new(call, &rules_of(view, Some(&project))).shortfall();
    Ok(ProjectHealth { project, notes: paths.len(), missing_sections, stale, rules_without_room })
}

/// The labels of each group of projects whose names are equal under loose matching.
fn colliding_names(view: &View) -> Vec<Vec<String>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for project in view.projects() {
        by_name.entry(vault::loose_name(&project.slug)).or_default().push(project.label());
    }
    by_name.into_values().filter(|labels| labels.len() > 1).collect()
}

/// Sums the tool calls of the last `days` days: in total, by tool and by project.
fn usage_report(call: &Call, view: &View, days: u32) -> UsageReport {
    let mut usage = UsageReport { days, ..UsageReport::default() };
    for ((tool, project), total) in call.workspace.trackers.usage.totals(days) {
        usage.total.add(total);
        usage.by_tool.entry(tool).or_default().add(total);
        if !project.is_empty() {
            usage.by_project.entry(project).or_default().add(total);
        }
    }
    // A project may have been used before it was made private, and its name must not be shown.
    if view.has_private_rules() {
        usage.by_project.retain(|project, _| view.project(project).is_ok());
    }
    usage
}

/// The path of each attachment in `folder` that could not be read in full, with its first problem.
fn unsearchable_attachments(view: &View, folder: &str) -> Result<Vec<(String, String)>> {
    let mut attachments = Vec::new();
    for file in view.entries()? {
        if vault::is_under(file.path(), folder)
            && !vault::is_note_name(file.path())
            && let Some((_, cause)) = file.problems().next()
        {
            attachments.push((file.path().to_owned(), cause.to_owned()));
        }
    }
    Ok(attachments)
}
