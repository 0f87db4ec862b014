//! Gathers what an assistant needs to know about a project at the start of a session. `brief` and `brief_for_hook` read
//! the project's section notes, mask their secrets and add recent activity; `reply/memory/briefing` fits the result
//! into one reply. `handoff.rs` and `last_words.rs` store what a session leaves for the next, and `agenda.rs` orders
//! tasks. Read `gather` in this file first.

pub mod agenda;
pub mod handoff;
pub mod last_words;

use std::collections::HashMap;

use super::health::stale;
use super::lessons::CodeCheck;
use super::project::resolve::project_at;
use super::project::working_folder::WorkingFolder;
use super::sources;
use crate::error::Result;
use crate::git::{Revision, subject_names_lesson};
use crate::logging::LogError;
use crate::markdown::document::Document;
use crate::markdown::edit::masking;
use crate::markdown::handoffs::{self, HandoffSignature};
use crate::markdown::lessons::{Lesson, current_newest_first};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::Retirement;
use crate::notes::list::{self, ProjectList};
use crate::search::AnnotatedLesson;
use crate::vault::{Freshness, NotePath, Project, Section};
use crate::workspace::last_words::LastWords;
use crate::workspace::{Alert, Call, MaxAge, View};

/// The most notes, lessons or commits in each list of a briefing.
const MAX_LISTED: usize = 5;
/// Scores outlive their notes, so this many of the best are checked for notes that still exist.
const MAX_SCORES_TRIED: usize = 50;

/// The information that a session starts with.
pub enum Briefing {
    /// No project was named or found, so the caller gets the list of projects.
    NoProject(ProjectList),
    /// A hook ran in a folder without a project, so there are only the notes of `_meta`.
    General(Option<Box<MetaNotes>>, Advice),
    /// The briefing of one project.
    ForProject(Box<ProjectBriefing>),
}

/// Whether a briefing without a project says how to start one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    /// The briefing says how to start a project.
    HowToStart,
    /// The session has already received that advice.
    None,
}

/// One project's briefing.
pub struct ProjectBriefing {
    /// The project that the briefing is about.
    pub project: Project,
    /// The note that describes the project.
    pub context: SectionResult,
    /// The project's hand-off note.
    pub handoffs: Option<SectionNote>,
    /// The last message of the previous session, if no hand-off is newer.
    pub last_words: Option<LastWords>,
    /// The branch that the client works on.
    pub branch: Option<String>,
    /// The project's tasks note.
    pub tasks: SectionResult,
    /// The note with the project's own name, which may have tasks too. It is often the context note as well.
    pub main_note: Option<SectionNote>,
    /// The numbered section notes that are not shown, because a note with the section's plain name exists.
    pub shadowed: Vec<String>,
    /// The project's lessons note.
    pub lessons: SectionResult,
    /// The notes that apply to every project, unless this project is `_meta` itself.
    pub meta: Option<MetaNotes>,
    /// The most used notes apart from the sections, each with its retirement if it is retired.
    pub most_used: Vec<(NotePath, Option<Retirement>)>,
    /// The project's latest commits, or `None` if the vault is not in git.
    pub commits: Option<Vec<Revision>>,
    /// How many notes the project has.
    pub note_count: usize,
    /// How many of the project's notes are known to be stale.
    pub stale_count: usize,
    /// Problems with the vault that need attention.
    pub alerts: Vec<Alert>,
}

/// The notes of `_meta`, which apply to every project.
pub struct MetaNotes {
    /// The project `_meta`.
    pub project: Project,
    /// The context note, which holds the standing rules.
    pub rules: Option<SectionNote>,
    /// The lessons note.
    pub lessons: Option<SectionNote>,
}

/// A section's note, `None` if the project lacks it, or the error that prevented reading it.
pub type SectionResult = Result<Option<SectionNote>>;

/// The note that holds a section.
pub struct SectionNote {
    /// The note's path.
    pub path: NotePath,
    /// The whole text, with its secrets masked.
    pub text: String,
    /// The text as it is stored, if that contains secrets.
    pub unmasked_text: Option<String>,
    /// The parse of `text`.
    pub document: Document,
    /// The newest current lessons, newest first. Empty unless this is a lessons note.
    pub newest_lessons: Vec<AnnotatedLesson>,
}

/// The briefing of the project called `name`, or else of the working folder's project. Without either, it lists the
/// projects.
pub fn brief(call: &Call, name: Option<&str>) -> Result<Briefing> {
    let view = call.view()?;
    let Some(project) = call.project(name)?.or_else(|| working_folder_project(call)) else {
        return Ok(Briefing::NoProject(list::projects(view)?));
    };
    let note_count = view.notes_under(&project.folder)?.count();
    let stale_count = stale::find_notes(call, &project.folder, MaxAge::TenMinutes)?.len();
    let mut briefing = gather(call, project, note_count)?;
    briefing.stale_count = stale_count;
    for (path, retired) in &mut briefing.most_used {
        *retired = view.retirement_of(path);
    }
    Ok(Briefing::ForProject(Box::new(briefing)))
}

/// The briefing that a hook gives for the working folder, with the previous session's last words. A hook cannot wait
/// for the catalog, so stale notes are not counted.
pub fn brief_for_hook(call: &Call, advice: Advice) -> Result<Briefing> {
    let view = call.view()?;
    let Some(project) = working_folder_project(call) else {
        let meta = read_meta_notes(call, &CodeCheck::with_short_timeout(call));
        return Ok(Briefing::General(meta.map(Box::new), advice));
    };
    let notes = view.notes_on_disk(&project.folder)?;
    let mut briefing = gather(call, project, notes.len())?;
    if !briefing.most_used.is_empty() {
        let retired = sources::retired_among(view, &notes);
        briefing.most_used.retain(|(path, _)| !retired.contains(path.as_str()));
    }
    if call.workspace.config.hook_last_words {
        let branch = briefing.branch.as_deref();
        briefing.last_words =
            last_words::of_last_session(call, &briefing.project, branch, briefing.last_handoff());
    }
    Ok(Briefing::ForProject(Box::new(briefing)))
}

/// Reads the parts of a project's briefing that tools and hooks share. `last_words`, `stale_count` and the retirements
/// in `most_used` are left for the caller to fill in.
fn gather(call: &Call, project: Project, note_count: usize) -> Result<ProjectBriefing> {
    let view = call.view()?;
    let relevance = &call.workspace.trackers.relevance;
    let scores = relevance.scores(&view.tracker_names(&project));
    relevance.decay();
    let code_check = &CodeCheck::with_short_timeout(call);
    let read = |section| read_section(call, code_check, &project, section);
    let mut commits = view.recent_commits(&project.folder, MAX_LISTED);
    for commit in commits.iter_mut().flatten() {
        commit.subject = call.caller.secrets.mask_outgoing(&commit.subject);
    }
    Ok(ProjectBriefing {
        context: read(Section::Context),
        tasks: read(Section::Tasks),
        main_note: view.main_note(&project).and_then(|path| {
            read_section_note(call, code_check, path, Section::Context)
                .ok_or_log("a briefing lacks the main note")?
        }),
        shadowed: view.shadowed_notes(&project),
        handoffs: read(Section::Handoff).ok_or_log("a briefing lacks the hand-off").flatten(),
        last_words: None,
        branch: WorkingFolder::of_caller(call).and_then(|folder| folder.branch()),
        lessons: read(Section::Lessons),
        meta: read_meta_notes(call, code_check).filter(|meta| meta.project != project),
        most_used: most_used_notes(view, &project, &scores),
        commits,
        note_count,
        stale_count: 0,
        alerts: view.alerts(),
        project,
    })
}

/// The project that the caller's working folder belongs to, if any.
fn working_folder_project(call: &Call) -> Option<Project> {
    project_at(&WorkingFolder::of_caller(call)?, call.view().ok()?, Freshness::Listed)
}

/// Reads the context and lessons of `_meta`, or returns `None` if the vault has no such project. A note that cannot be
/// read is logged and omitted.
fn read_meta_notes(call: &Call, code_check: &CodeCheck) -> Option<MetaNotes> {
    let project = call.view().ok()?.meta_project()?;
    let read = |section| {
        read_section(call, code_check, &project, section)
            .ok_or_log("a briefing lacks a note of _meta")
            .flatten()
    };
    let rules = read(Section::Context);
    let lessons = read(Section::Lessons);
    Some(MetaNotes { project, rules, lessons })
}

/// Reads the note that holds `section` of `project`. `None` if the note does not exist.
fn read_section(
    call: &Call,
    code_check: &CodeCheck,
    project: &Project,
    section: Section,
) -> Result<Option<SectionNote>> {
    read_section_note(call, code_check, call.view()?.section(project, section)?, section)
}

/// Reads the note at `path` and masks its secrets. For the lessons `section`, it also picks the newest current lessons
/// and checks their cited code. `None` if the note does not exist.
fn read_section_note(
    call: &Call,
    code_check: &CodeCheck,
    path: NotePath,
    section: Section,
) -> Result<Option<SectionNote>> {
    let view = call.view()?;
    let Some((mut text, mut document)) = view.text_and_document(&path)? else { return Ok(None) };
    let mut unmasked_text = None;
    let found_secrets = call.caller.secrets.secrets_to_mask(&text);
    if !found_secrets.is_empty() {
        let masked = masking::mask(&text, &found_secrets);
        document = Document::without_links_or_passages(&masked, Syntax::parse(&masked));
        unmasked_text = Some(std::mem::replace(&mut text, masked));
    }
    let mut newest_lessons = Vec::new();
    if section == Section::Lessons && !document.metadata.note_status.is_retired() {
        for lesson in current_newest_first(&document.lessons).into_iter().take(MAX_LISTED) {
            let code = code_check.changes(path.as_str(), lesson);
            newest_lessons.push(AnnotatedLesson {
                lesson: lesson.clone(),
                retired: None,
                code_changes: code,
            });
        }
    }
    Ok(Some(SectionNote { path, text, unmasked_text, document, newest_lessons }))
}

/// The project's highest-scoring notes that still exist, apart from its sections, each with `None` as its retirement.
/// A key of `scores` is a section's name or a path relative to the project's folder.
fn most_used_notes(
    view: &View,
    project: &Project,
    scores: &HashMap<String, f64>,
) -> Vec<(NotePath, Option<Retirement>)> {
    let mut by_score: Vec<_> = scores.iter().filter(|(name, _)| Section::parse(name).is_err()).collect();
    by_score
        .sort_by(|(name_a, score_a), (name_b, score_b)| score_b.total_cmp(score_a).then(name_a.cmp(name_b)));
    let mut notes = Vec::new();
    for (name, _) in by_score.into_iter().take(MAX_SCORES_TRIED) {
        if notes.len() < MAX_LISTED
            && let Ok(path) = view.resolve_note_path(&format!("{}/{name}", project.folder))
            && path.is_file()
        {
            notes.push((path, None));
        }
    }
    notes
}

impl ProjectBriefing {
    /// The signature of the project's newest hand-off, if it has one.
    fn last_handoff(&self) -> Option<HandoffSignature> {
        let note = self.handoffs.as_ref()?;
        Some(handoffs::find_all(&note.text, &note.document.headings).first()?.signature.clone())
    }

    /// Whether a commit's `subject` contains the title of a retired lesson. A title states its lesson, so showing the
    /// subject would repeat what no longer holds.
    pub fn names_retired_lesson(&self, subject: &str) -> bool {
        let Ok(Some(note)) = &self.lessons else { return false };
        let is_named = |lesson: &&Lesson| subject_names_lesson(subject, lesson.title());
        note.document.lessons.iter().rfind(is_named).is_some_and(|lesson| !lesson.is_current())
    }
}
