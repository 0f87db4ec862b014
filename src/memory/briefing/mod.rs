//! Gathers what an assistant needs to know of a project.

pub mod agenda;
pub mod handoff;
pub mod last_words;

use std::collections::HashMap;

use super::health::stale;
use super::lessons::CodeCheck;
use super::project::resolve::project_at;
use super::project::working_folder::WorkingFolder;
use super::recall;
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

/// Of notes, of lessons and of commits.
const MAX_LISTED: usize = 5;
/// Scores outlive their notes, so the best this many are looked at to find those that still exist.
const MAX_SCORES_TRIED: usize = 50;

/// What a session starts with.
pub enum Briefing {
    /// No project was named or found, so these are offered.
    NoProject(ProjectList),
    /// The working folder has no project, and nobody has asked, so there is only what holds everywhere.
    General(Option<Box<MetaNotes>>, Advice),
    /// The project's.
    Of(Box<ProjectBriefing>),
}

/// Whether a briefing without a project says how to start one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    /// It does.
    HowToStart,
    /// The session has heard that already.
    None,
}

/// One project's briefing.
pub struct ProjectBriefing {
    /// Which project.
    pub project: Project,
    /// What it is.
    pub context: SectionResult,
    /// Its note of hand-offs.
    pub handoffs: Option<SectionNote>,
    /// What the last session said last, if no hand-off is newer.
    pub last_words: Option<LastWords>,
    /// The branch that the client works on.
    pub branch: Option<String>,
    /// What is to do.
    pub tasks: SectionResult,
    /// The note with the project's own name, which may have tasks too. It is often the context as well.
    pub main_note: Option<SectionNote>,
    /// The notes that hold a section too, and that another note's name wins over.
    pub shadowed: Vec<String>,
    /// What was learnt.
    pub lessons: SectionResult,
    /// What holds in every project, unless this is `_meta` itself.
    pub meta: Option<MetaNotes>,
    /// The other notes that are used most, each with why it no longer holds, if it does not.
    pub most_used: Vec<(NotePath, Option<Retirement>)>,
    /// Its last commits, unless the vault is not in git.
    pub commits: Option<Vec<Revision>>,
    /// How many notes it has.
    pub notes: usize,
    /// How many of them are known to be stale.
    pub stale: usize,
    /// What needs attention now.
    pub alerts: Vec<Alert>,
}

/// What holds in every project.
pub struct MetaNotes {
    /// The project `_meta`.
    pub project: Project,
    /// Its context.
    pub rules: Option<SectionNote>,
    /// Its lessons.
    pub lessons: Option<SectionNote>,
}

/// The note of one section if there is one, or why it cannot be read.
pub type SectionResult = Result<Option<SectionNote>>;

/// The note that holds a section.
pub struct SectionNote {
    /// Where it is.
    pub path: NotePath,
    /// All of it, with its keys masked.
    pub text: String,
    /// The text as it is stored, if that has keys.
    pub unmasked: Option<String>,
    /// What was parsed from that.
    pub document: Document,
    /// Its newest current lessons, newest first.
    pub newest_lessons: Vec<AnnotatedLesson>,
}

/// The briefing of the project called `name`, else of the one that the client works on.
pub fn brief(call: &Call, name: Option<&str>) -> Result<Briefing> {
    let view = call.view()?;
    let Some(project) = call.project(name)?.or_else(|| project_worked_on(call)) else {
        return Ok(Briefing::NoProject(list::projects(view)?));
    };
    let notes = view.notes_under(&project.folder)?.count();
    let stale = stale::notes(call, &project.folder, MaxAge::TenMinutes)?.len();
    let mut briefing = ProjectBriefing { stale, ..gather(call, project, notes)? };
    for (path, retired) in &mut briefing.most_used {
        *retired = view.retirement_of(path);
    }
    Ok(Briefing::Of(Box::new(briefing)))
}

/// The briefing that a hook gives. It cannot wait for the catalog, so it does not count stale notes.
pub fn brief_unasked(call: &Call, advice: Advice) -> Result<Briefing> {
    let view = call.view()?;
    let Some(project) = project_worked_on(call) else {
        return Ok(Briefing::General(meta(call, &CodeCheck::brief(call)).map(Box::new), advice));
    };
    let notes = view.notes_on_disk(&project.folder)?;
    let mut briefing = gather(call, project, notes.len())?;
    if !briefing.most_used.is_empty() {
        let retired = recall::retired_among(view, &notes);
        briefing.most_used.retain(|(path, _)| !retired.contains(path.as_str()));
    }
    if call.workspace.config.hook_last_words {
        let (project, branch) = (&briefing.project, briefing.branch.as_deref());
        briefing.last_words = last_words::of_last_session(call, project, branch, briefing.last_handoff());
    }
    Ok(Briefing::Of(Box::new(briefing)))
}

fn gather(call: &Call, project: Project, notes: usize) -> Result<ProjectBriefing> {
    let (view, relevance) = (call.view()?, &call.workspace.trackers.relevance);
    let scores = relevance.scores(&view.tracker_names(&project));
    relevance.decay();
    let code = &CodeCheck::brief(call);
    let part = |section| section_note(call, code, &project, section);
    let mut commits = view.recent_commits(&project.folder, MAX_LISTED);
    for commit in commits.iter_mut().flatten() {
        commit.subject = call.caller.secrets.outgoing(&commit.subject);
    }
    Ok(ProjectBriefing {
        context: part(Section::Context),
        tasks: part(Section::Tasks),
        main_note: view.main_note(&project).and_then(|path| {
            note_at(call, code, path, Section::Context).ok_or_log("a briefing lacks the main note")?
        }),
        shadowed: view.shadowed_notes(&project),
        handoffs: part(Section::Handoff).ok_or_log("a briefing lacks the hand-off").flatten(),
        last_words: None,
        branch: WorkingFolder::of_caller(call).and_then(|place| place.branch()),
        lessons: part(Section::Lessons),
        meta: meta(call, code).filter(|meta| meta.project != project),
        most_used: most_used(view, &project, &scores),
        commits,
        notes,
        stale: 0,
        alerts: view.alerts(),
        project,
    })
}

fn project_worked_on(call: &Call) -> Option<Project> {
    project_at(&WorkingFolder::of_caller(call)?, call.view().ok()?, Freshness::Listed)
}

fn meta(call: &Call, code: &CodeCheck) -> Option<MetaNotes> {
    let project = call.view().ok()?.meta_project()?;
    let [rules, lessons] = [Section::Context, Section::Lessons].map(|section| {
        section_note(call, code, &project, section).ok_or_log("a briefing lacks a note of _meta").flatten()
    });
    Some(MetaNotes { project, rules, lessons })
}

fn section_note(
    call: &Call,
    code: &CodeCheck,
    project: &Project,
    section: Section,
) -> Result<Option<SectionNote>> {
    note_at(call, code, call.view()?.section(project, section)?, section)
}

fn note_at(call: &Call, code: &CodeCheck, path: NotePath, section: Section) -> Result<Option<SectionNote>> {
    let view = call.view()?;
    let Some((mut text, mut document)) = view.text_and_document(&path)? else { return Ok(None) };
    let mut unmasked = None;
    let keys = call.caller.secrets.to_withhold(&text);
    if !keys.is_empty() {
        let masked = masking::mask(&text, &keys);
        document = Document::without_links_or_passages(&masked, Syntax::of(&masked));
        unmasked = Some(std::mem::replace(&mut text, masked));
    }
    let mut newest_lessons = Vec::new();
    if section == Section::Lessons && !document.metadata.standing.is_retired() {
        for lesson in current_newest_first(&document.lessons).into_iter().take(MAX_LISTED) {
            let code = code.changes(path.as_str(), lesson);
            newest_lessons.push(AnnotatedLesson { lesson: lesson.clone(), retired: None, code });
        }
    }
    Ok(Some(SectionNote { path, text, unmasked, document, newest_lessons }))
}

/// `scores` are by a section's name, or by a path from the project's folder.
fn most_used(
    view: &View,
    project: &Project,
    scores: &HashMap<String, f64>,
) -> Vec<(NotePath, Option<Retirement>)> {
    let mut by_score: Vec<_> = scores.iter().filter(|(name, _)| Section::named(name).is_err()).collect();
    by_score.sort_by(|a, b| b.1.total_cmp(a.1).then(a.0.cmp(b.0)));
    let mut notes = Vec::new();
    for (name, _) in by_score.into_iter().take(MAX_SCORES_TRIED) {
        if notes.len() < MAX_LISTED
            && let Ok(place) = view.note_place(&format!("{}/{name}", project.folder))
            && place.is_file()
        {
            notes.push((place, None));
        }
    }
    notes
}

impl ProjectBriefing {
    fn last_handoff(&self) -> Option<HandoffSignature> {
        let note = self.handoffs.as_ref()?;
        Some(handoffs::of(&note.text, &note.document.headings).first()?.signature.clone())
    }

    /// Whether a commit's `subject` gives the title of a retired lesson, which states that lesson.
    pub fn names_retired_lesson(&self, subject: &str) -> bool {
        let Ok(Some(note)) = &self.lessons else { return false };
        let is_named = |lesson: &&Lesson| subject_names_lesson(subject, lesson.title());
        note.document.lessons.iter().rfind(is_named).is_some_and(|lesson| !lesson.is_current())
    }
}
