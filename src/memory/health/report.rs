//! Gathers the facts of a health report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::checks::{self, Check, Findings};
use super::stale;
use crate::error::Result;
use crate::notes::list::sections_of;
use crate::platform::watch;
use crate::search::SemanticStatus;
use crate::trackers::Total;
use crate::vault::{self, Project, Section};
use crate::worker::WorkerStatus;
use crate::workspace::{Alert, Call, MaxAge, RuntimeMetrics, View};

/// What a report is to hold.
pub struct ReportOptions<'a> {
    /// Only the project of this name.
    pub project: Option<&'a str>,
    /// With any, their findings take the place of the overview.
    pub checks: &'a [Check],
    /// How many findings at most.
    pub max_findings: usize,
    /// The usage of so many days.
    pub usage_days: Option<u32>,
    /// The figures of this process.
    pub with_runtime: bool,
    /// The budget and the providers.
    pub with_workers: bool,
}

/// A health report.
pub struct Report {
    /// How this server runs.
    pub server: ServerStatus,
    /// How the notes are.
    pub body: ReportBody,
    /// If it was asked for.
    pub usage: Option<UsageReport>,
    /// If they were asked for.
    pub runtime: Option<RuntimeMetrics>,
    /// If they were asked for.
    pub workers: Option<WorkerStatus>,
}

/// How this server runs.
pub struct ServerStatus {
    /// The vault's folder.
    pub root: PathBuf,
    /// How many notes it has.
    pub notes: usize,
    /// Whether changes are refused.
    pub is_read_only: bool,
    /// Whether changes are committed.
    pub is_in_git: bool,
    /// Whether the index is on disk.
    pub is_cached: bool,
    /// How it learns of changes.
    pub watch: watch::Method,
    /// Whether search by meaning is on, or why it does not work.
    pub meaning: Result<SemanticStatus>,
}

/// The main part of a report.
pub enum ReportBody {
    /// No check was asked for.
    Overview(Box<Overview>),
    /// What the checks found.
    Findings(Findings),
}

/// The vault, or one project, at a glance.
pub struct Overview {
    /// What needs attention now.
    pub alerts: Vec<Alert>,
    /// The notes that differ from the last commit, unless git failed.
    pub uncommitted: Result<Vec<String>>,
    /// The notes that cannot be read in full.
    pub unreadable: Vec<String>,
    /// The canvases and PDFs that search does not cover in full, each with why.
    pub unsearchable: Vec<(String, String)>,
    /// The ignore rules that cannot be understood.
    pub unusable_rules: Vec<String>,
    /// Each group of projects that one name could mean, by label.
    pub colliding_names: Vec<Vec<String>>,
    /// How often obsidian-git is set to commit, if it is.
    pub obsidian_git_interval: Option<Duration>,
    /// Whether commits are left to obsidian-git while it keeps up.
    pub defers_to_obsidian_git: bool,
    /// Each project.
    pub projects: Vec<ProjectHealth>,
    /// The age at which a note is stale.
    pub stale_days: u32,
}

/// One project at a glance.
pub struct ProjectHealth {
    /// Which one.
    pub project: Project,
    /// How many notes it has.
    pub notes: usize,
    /// The sections that it should have and lacks.
    pub missing_sections: Vec<Section>,
    /// The paths of its stale notes.
    pub stale: Vec<String>,
}

/// Calls and reply sizes.
#[derive(Default)]
pub struct UsageReport {
    /// How many days it covers.
    pub days: u32,
    /// Of all calls.
    pub total: Total,
    /// By the tool's name.
    pub by_tool: BTreeMap<String, Total>,
    /// By the project's slug.
    pub by_project: BTreeMap<String, Total>,
}

/// The report with these contents.
pub fn report(call: &Call, contents: &ReportOptions) -> Result<Report> {
    let (view, project) = (call.view()?, call.project(contents.project)?);
    let server = ServerStatus {
        root: view.root().to_owned(),
        notes: view.notes_under("")?.count(),
        is_read_only: call.workspace.config.read_only,
        is_in_git: view.is_in_git(),
        is_cached: view.is_cached()?,
        watch: view.watch_method(),
        meaning: view.meaning_status(),
    };
    let body = if contents.checks.is_empty() {
        ReportBody::Overview(Box::new(overview(call, project)?))
    } else {
        let folder = project.map_or(String::new(), |project| project.folder);
        ReportBody::Findings(checks::run(call, &folder, contents.checks, contents.max_findings)?)
    };
    Ok(Report {
        server,
        body,
        usage: contents.usage_days.map(|days| usage(call, view, days)),
        runtime: contents.with_runtime.then(|| RuntimeMetrics::of(call.workspace)),
        workers: contents.with_workers.then(|| call.workspace.workers.status(call.deadline)),
    })
}

fn overview(call: &Call, only: Option<Project>) -> Result<Overview> {
    let (view, config) = (call.view()?, &call.workspace.config);
    let folder = &only.as_ref().map_or(String::new(), |project| project.folder.clone());
    let unreadable = view.notes_under(folder)?.filter(|note| note.problems().next().is_some());
    let stale: Vec<_> =
        stale::notes(call, folder, MaxAge::Fresh)?.iter().map(|(note, _)| note.path()).collect();
    let mut projects = Vec::new();
    for project in only.map_or_else(|| view.projects(), |project| vec![project]) {
        projects.push(project_health(view, project, &stale)?);
    }
    Ok(Overview {
        alerts: view.alerts(),
        uncommitted: view.uncommitted_notes(folder),
        unreadable: unreadable.map(|note| note.path().to_owned()).collect(),
        unsearchable: unsearchable(view, folder)?,
        unusable_rules: view.unusable_ignore_rules(),
        colliding_names: colliding_names(view),
        obsidian_git_interval: view.obsidian_git_interval(),
        defers_to_obsidian_git: config.auto_defer,
        projects,
        stale_days: config.stale_days,
    })
}

/// `stale` is sorted, and may hold other projects' notes too.
fn project_health(view: &View, project: Project, stale: &[&str]) -> Result<ProjectHealth> {
    let present = sections_of(view, &project)?;
    let mut missing_sections = Vec::new();
    // A folder of an ordinary Obsidian vault was never meant to have sections.
    let has_only_main_note = present == [Section::Context] && view.main_note(&project).is_some();
    if project.scope.is_some() || !(present.is_empty() || has_only_main_note) {
        let expected = Section::ALL.into_iter().filter(|section| *section != Section::Handoff);
        missing_sections.extend(expected.filter(|section| !present.contains(section)));
    }
    let paths: Vec<_> = view.notes_under(&project.folder)?.map(|note| note.path()).collect();
    let stale =
        paths.iter().filter(|path| stale.binary_search(path).is_ok()).map(ToString::to_string).collect();
    Ok(ProjectHealth { project, notes: paths.len(), missing_sections, stale })
}

fn colliding_names(view: &View) -> Vec<Vec<String>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for project in view.projects() {
        by_name.entry(vault::loose_name(&project.slug)).or_default().push(project.label());
    }
    by_name.into_values().filter(|labels| labels.len() > 1).collect()
}

fn usage(call: &Call, view: &View, days: u32) -> UsageReport {
    let mut usage = UsageReport { days, ..UsageReport::default() };
    for ((tool, project), total) in call.workspace.trackers.usage.totals(days) {
        usage.total.add(total);
        usage.by_tool.entry(tool).or_default().add(total);
        if !project.is_empty() {
            usage.by_project.entry(project).or_default().add(total);
        }
    }
    // A project may have been used before it was made private.
    if view.has_private_rules() {
        usage.by_project.retain(|project, _| view.project(project).is_ok());
    }
    usage
}

fn unsearchable(view: &View, folder: &str) -> Result<Vec<(String, String)>> {
    let attachments = view
        .entries()?
        .filter(|file| vault::is_under(file.path(), folder) && !vault::is_note_name(file.path()));
    Ok(attachments
        .filter_map(|file| Some((file.path().to_owned(), file.problems().next()?.1.to_owned())))
        .collect())
}
