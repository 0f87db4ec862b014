//! Gathers what an assistant needs to know about a project at the start of a session. `brief` and `brief_for_hook` read
//! the project's section notes and mask their secrets, and `memories.rs` adds its rules, lessons and decisions;
//! `reply/memory/briefing` fits the result into one reply. `handoff.rs` and `last_words.rs` store what a session leaves for
//! the next, and `agenda.rs` orders tasks. Read `gather` in this file first.

pub mod agenda;
pub mod handoff;
pub mod last_words;
mod memories;

use std::collections::HashMap;

pub use self::memories::{BriefedMemories, TitleIndex, TitleList};
use super::health::stale;
use super::lessons::{CodeCheck, ShownMemory};
use super::project::working_folder::WorkingFolder;
use super::project::workplace::Workplace;
use super::rules::{SessionRules, rules_at};
use super::sources;
use crate::clients::CLAUDE_CODE_CLIENT_NAME;
use crate::error::Result;
use crate::git::Revision;
use crate::logging::LogError;
use crate::markdown::document::Document;
use crate::markdown::edit::masking;
use crate::markdown::handoffs::{self, Handoff};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::Retirement;
use crate::notes::list::{self, ProjectList};
use crate::vault::{Freshness, NotePath, Project, Section};
use crate::workspace::last_words::LastWords;
use crate::workspace::{Alert, Call, MaxAge, View, hook_state};

/// The most notes or commits in each list of a briefing.
const MAX_LISTED: usize = 5;
/// Scores outlive their notes, so this many of the best are checked for notes that still exist.
const MAX_SCORES_TRIED: usize = 50;

/// The information that a session starts with.
pub enum Briefing {
    /// No project was named or found, so the caller gets the list of projects.
    NoProject(ProjectList),
    /// The working folder has no project, so there are only the notes of `_meta` and the memories outside the vault.
    General(Box<GeneralBriefing>),
    /// A subagent has started, which gets its task from its parent and needs only the rules.
    RulesOnly(SessionRules),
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

/// The briefing for a folder without a project.
pub struct GeneralBriefing {
    /// The notes that apply to every project.
    pub meta: Option<MetaNotes>,
    /// The rules, and the titles of the other lessons and decisions.
    pub memories: BriefedMemories,
    /// Whether the folder is in a repository, whose first write starts a project.
    pub is_in_repository: bool,
    /// Whether to say how a project is started.
    pub advice: Advice,
}

/// One project's briefing.
pub struct ProjectBriefing {
    /// The project that the briefing is about.
    pub project: Project,
    /// The note that describes the project.
    pub context: SectionResult,
    /// The project's hand-off note.
    pub handoffs: Option<SectionNote>,
    /// The position of the calling session's own hand-off among the project's, which are counted from the newest.
    pub own_handoff: Option<usize>,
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
    pub lessons: LessonsSection,
    /// The rules, and the titles of the other lessons and decisions.
    pub memories: BriefedMemories,
    /// The notes that apply to every project, unless this project is `_meta` itself.
    pub meta: Option<MetaNotes>,
    /// The most used notes apart from the sections, each with its retirement if it is retired.
    pub most_used: Vec<(NotePath, Option<Retirement>)>,
    /// The project's commits and counts. A hook leaves them out, since every session would pay for them.
    pub activity: Option<Activity>,
    /// Problems with the vault that need attention.
    pub alerts: Vec<Alert>,
}

/// What has happened in a project, and how large it is.
pub struct Activity {
    /// The project's latest commits, or `None` if the vault is not in git.
    pub commits: Option<Vec<Revision>>,
    /// How many notes the project has.
    pub note_count: usize,
    /// How many of the project's notes are stale.
    pub stale_count: usize,
}

/// What a briefing gives of a lessons note.
pub enum LessonsSection {
    /// The newest current lessons that are no rules, newest first.
    Newest(Vec<ShownMemory>),
    /// The note itself, since it is missing, unreadable or not divided into lessons.
    Undivided(Box<SectionResult>),
}

/// The notes of `_meta`, which apply to every project.
pub struct MetaNotes {
    /// The project `_meta`.
    pub project: Project,
    /// The context note, which holds the standing rules.
    pub rules: Option<SectionNote>,
    /// The newest current lessons that are no rules.
    pub newest_lessons: Vec<ShownMemory>,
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
}

/// The briefing of the project called `name`, or else of the working folder's project. Without either, it gives the
/// checkout's own memories if there are any, and otherwise lists the projects.
pub fn brief(call: &Call, name: Option<&str>) -> Result<Briefing> {
    let view = call.view()?;
    let named = call.project(name)?;
    // A new nested project is found only by listing all projects, which is needless if the one named is known.
    let is_known = named.as_ref().is_some_and(|named| {
        view.registered_projects(Freshness::Cached).iter().any(|known| known.folder == named.folder)
    });
    let freshness = if is_known { Freshness::Cached } else { Freshness::Listed };
    let workplace = Workplace::of_caller_with(call, freshness).or_named(named);
    let memories =
        BriefedMemories::load(call, &workplace, call.caller.author.client == CLAUDE_CODE_CLIENT_NAME)?;
    let Some(project) = workplace.project else {
        if memories.has_any_from_repository() || (workplace.checkout.is_some() && view.projects().is_empty())
        {
            return Ok(general_briefing(call, &workplace, memories, Advice::HowToStart));
        }
        return Ok(Briefing::NoProject(list::projects(view)?));
    };
    let note_count = view.notes_under(&project.folder)?.count();
    let stale_count = stale::find_notes(call, &project.folder, MaxAge::TenMinutes)?.len();
    let mut briefing = gather(call, project, memories)?;
    let mut commits = view.recent_commits(&briefing.project.folder, MAX_LISTED);
    if let Some(commits) = &mut commits {
        commits.retain(|commit| !briefing.memories.is_retired_lesson_in(&commit.subject));
        for commit in commits {
            commit.subject = call.caller.secrets.mask_outgoing(&commit.subject);
        }
    }
    briefing.activity = Some(Activity { commits, note_count, stale_count });
    for (path, retired) in &mut briefing.most_used {
        *retired = view.retirement_of(path);
    }
    Ok(Briefing::ForProject(Box::new(briefing)))
}

/// The briefing that a hook gives for the working folder, with the session's own hand-off or else the previous session's
/// last words. It does not wait for the catalog. `has_auto_memory` is set if the client loads Claude Code's by itself.
pub fn brief_for_hook(call: &Call, advice: Advice, has_auto_memory: bool) -> Result<Briefing> {
    let workplace = Workplace::of_caller_with(call, Freshness::Listed);
    let memories = BriefedMemories::load(call, &workplace, has_auto_memory)?;
    let Some(project) = workplace.project else {
        return Ok(general_briefing(call, &workplace, memories, advice));
    };
    let mut briefing = gather(call, project, memories)?;
    if !briefing.most_used.is_empty() {
        let retired = sources::retired_in(call.view()?, &briefing.project)?;
        briefing.most_used.retain(|(path, _)| !retired.contains(path.as_str()));
    }
    let handoffs = briefing.handoffs.as_ref().map(SectionNote::handoffs).unwrap_or_default();
    let session = &call.caller.author.session;
    briefing.own_handoff =
        handoffs.iter().position(|handoff| hook_state::continues(call, session, &handoff.signature.session));
    if call.workspace.config.hook_last_words && briefing.own_handoff.is_none() {
        let last_handoff = handoffs.first().map(|handoff| &handoff.signature);
        briefing.last_words =
            last_words::of_last_session(call, &briefing.project, briefing.branch.as_deref(), last_handoff);
    }
    Ok(Briefing::ForProject(Box::new(briefing)))
}

/// The briefing that a hook gives to a subagent.
pub fn brief_for_subagent(call: &Call) -> Result<Briefing> {
    Ok(Briefing::RulesOnly(SessionRules::new(call, rules_at(call, &Workplace::of_caller(call))?)))
}

/// The briefing for a `workplace` that has no project, and these `memories`.
fn general_briefing(
    call: &Call,
    workplace: &Workplace,
    memories: BriefedMemories,
    advice: Advice,
) -> Briefing {
    let meta = read_meta_notes(call, &memories, &CodeCheck::with_short_timeout(call));
    Briefing::General(Box::new(GeneralBriefing {
        meta,
        memories,
        is_in_repository: workplace.checkout.is_some(),
        advice,
    }))
}

/// Reads the parts of a project's briefing that tools and hooks share. `own_handoff`, `last_words`, `activity` and the
/// retirements in `most_used` are left for the caller to fill in.
fn gather(call: &Call, project: Project, memories: BriefedMemories) -> Result<ProjectBriefing> {
    let view = call.view()?;
    let relevance = &call.workspace.trackers.relevance;
    let scores = relevance.scores(&view.tracker_names(&project));
    relevance.decay();
    let code_check = &CodeCheck::with_short_timeout(call);
    let read = |section| read_section(call, &project, section);
    let lessons_path = view.section(&project, Section::Lessons).ok();
    let lessons = match lessons_path.and_then(|path| memories.newest_in(call, &path, code_check)) {
        Some(newest) => LessonsSection::Newest(newest),
        None => LessonsSection::Undivided(Box::new(read(Section::Lessons))),
    };
    Ok(ProjectBriefing {
        context: read(Section::Context),
        tasks: read(Section::Tasks),
        main_note: view
            .main_note(&project)
            .and_then(|path| read_section_note(call, path).ok_or_log("a briefing lacks the main note")?),
        shadowed: view.shadowed_notes(&project),
        handoffs: read(Section::Handoff).ok_or_log("a briefing lacks the hand-off").flatten(),
        own_handoff: None,
        last_words: None,
        branch: WorkingFolder::of_caller(call).and_then(|folder| folder.branch()),
        lessons,
        meta: if project.is_meta() { None } else { read_meta_notes(call, &memories, code_check) },
        memories,
        most_used: most_used_notes(view, &project, &scores),
        activity: None,
        alerts: view.alerts(),
        project,
    })
}

/// Reads the context of `_meta` and picks its newest lessons from `memories`. `None` if the vault has no such project. A
/// note that cannot be read is logged and omitted.
fn read_meta_notes(call: &Call, memories: &BriefedMemories, code_check: &CodeCheck) -> Option<MetaNotes> {
    let view = call.view().ok()?;
    let project = view.meta_project()?;
    let rules = read_section(call, &project, Section::Context)
        .ok_or_log("a briefing lacks a note of _meta")
        .flatten();
    let lessons_path = view.section(&project, Section::Lessons).ok();
    let newest_lessons =
        lessons_path.and_then(|path| memories.newest_in(call, &path, code_check)).unwrap_or_default();
    Some(MetaNotes { project, rules, newest_lessons })
}

/// Reads the note that holds `section` of `project`. `None` if the note does not exist.
fn read_section(call: &Call, project: &Project, section: Section) -> SectionResult {
    read_section_note(call, call.view()?.section(project, section)?)
}

/// Reads the note at `path` and masks its secrets. `None` if the note does not exist.
fn read_section_note(call: &Call, path: NotePath) -> SectionResult {
    let Some((mut text, mut document)) = call.view()?.text_and_document(&path)? else { return Ok(None) };
    let mut unmasked_text = None;
    let found_secrets = call.caller.secrets.secrets_to_mask(&text);
    if !found_secrets.is_empty() {
        let masked = masking::mask(&text, &found_secrets);
        document = Document::without_links_or_passages(&masked, Syntax::parse(&masked));
        unmasked_text = Some(std::mem::replace(&mut text, masked));
    }
    // Settings that do not parse must not cost the session its briefing.
    if !document.tasks.is_empty()
        && let Ok(settings) = call.view()?.task_settings()
    {
        settings.standardize_marks(&mut document.tasks);
    }
    Ok(Some(SectionNote { path, text, unmasked_text, document }))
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

impl SectionNote {
    /// The hand-offs in the note, newest first.
    pub fn handoffs(&self) -> Vec<Handoff> {
        handoffs::find_all(&self.text, &self.document.headings)
    }
}
