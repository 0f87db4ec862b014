//! Validates and screens lessons, and commits them to a project's lessons note.

use super::insertion::{add, replace};
use super::requester::Requester;
use super::retirement::{OutsideEffect, effect_outside_vault, text_to_edit};
use super::{similar, usage};
use crate::clock;
use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::markdown::lessons::parse_lessons;
use crate::memory::sources;
use crate::notes::content::check_content;
use crate::vault::{NotePath, Project, Section};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::{CaptureStatus, CapturedLesson, CapturedLessons, Extraction, Summary};

const MAX_TITLE_CHARS: usize = 500;

/// The result of capturing lessons for a project.
pub enum CaptureOutcome {
    /// The lessons are in the project's note.
    Saved(ChangeResult),
    /// The note is unchanged, since it has different or retired lessons under the same titles.
    NotSaved(CapturedLessons),
    /// A worker extracted no lesson that passed the checks.
    Nothing(Extraction),
}

/// The lessons to record in one commit.
pub(super) struct CaptureRequest<'a> {
    pub drafts: &'a [LessonDraft],
    /// The title of the lesson to supersede. It is set only with a single draft.
    pub replaces: Option<&'a str>,
    /// Set if a worker extracted the drafts.
    pub extraction: Option<Extraction>,
    pub requester: Requester,
}

/// Records `draft`, unless the project has a lesson with its title, and retires the lesson whose title is `replaces`.
pub fn record(
    call: &Call,
    project: &Project,
    draft: LessonDraft,
    replaces: Option<&str>,
    requester: Requester,
) -> Result<CaptureOutcome> {
    // A draft may name an existing lesson as the successor, and then it needs no problem or solution.
    let names_existing_successor =
        replaces.is_some() && !requester.may_record(&draft) && !draft.title.trim().is_empty();
    if !names_existing_successor {
        check_draft(&draft, requester)?;
    }
    record_all(call, project, CaptureRequest { drafts: &[draft], replaces, extraction: None, requester })
}

/// Fails unless `draft` has valid content, a title within the length limit, and as much text as `requester` must give.
pub(super) fn check_draft(draft: &LessonDraft, requester: Requester) -> Result<()> {
    let fields = [&draft.title, &draft.context, &draft.problem, &draft.solution, &draft.error];
    check_content(fields.into_iter().chain(&draft.tags).map(String::as_str))?;
    if draft.title.trim().is_empty() && requester == Requester::Person {
        return Err(Error::refused("The title is empty.", "Give one line that states the lesson."));
    }
    if draft.title.trim().is_empty() || !requester.may_record(draft) {
        return Err(Error::refused(
            "A lesson needs a `title`, and a `problem` or `solution`.",
            Hint::CompleteLesson,
        ));
    }
    if draft.written_title().chars().count() > MAX_TITLE_CHARS {
        return Err(Error::refused("The title is over 500 characters.", Hint::ShortenTitle));
    }
    Ok(())
}

/// Records the request's drafts in the project's lessons note, in one commit, and starts counting their use. Nothing is
/// saved if no draft is new and at least one conflicts with a stored lesson.
pub(super) fn record_all(call: &Call, project: &Project, request: CaptureRequest) -> Result<CaptureOutcome> {
    let view = call.view()?;
    let today = clock::today();
    let outside = match request.replaces {
        Some(title) => effect_outside_vault(call, project, title)?,
        None => OutsideEffect::default(),
    };
    let drafts =
        request.drafts.iter().map(|draft| screen_for_secrets(call, draft)).collect::<Result<Vec<_>>>()?;
    // Similar lessons are only advice, so they are found before the write lock makes other writers wait.
    let similar_lessons = similar::similar_lessons(view, &view.section(project, Section::Lessons)?, &drafts);
    let mut appended_drafts = Vec::new();
    let mut saved_text = String::new();
    let mut not_saved = None;
    let change_result = change(call, Some(project), CommitMode::Now, |writer| {
        let path = view.section(project, Section::Lessons)?;
        let applied_edit = writer.rewrite(&path, |old_text| {
            let mut text = text_to_edit(view, &path, old_text, outside.muted.as_ref());
            let mut lessons = Vec::new();
            // This closure runs again if an editor saves the note meanwhile.
            appended_drafts.clear();
            for (draft, similar) in drafts.iter().zip(similar_lessons.clone()) {
                let status = match request.replaces {
                    Some(title) => replace(&mut text, draft, title, today, &path, request.requester)?,
                    None => add(&mut text, draft, today, &path, similar)?,
                };
                if was_appended(&status) {
                    check_rule_is_in_force(project, &path, &text, draft)?;
                    appended_drafts.push(draft);
                }
                lessons.push(CapturedLesson {
                    title: draft.written_title(),
                    status,
                    looks_corrupt: draft.looks_corrupt(),
                    rule: draft.rule.clone(),
                });
            }
            if lessons.iter().any(|lesson| matches!(lesson.status, CaptureStatus::Replaces { .. })) {
                text = outside.mute_reworded_copy(&path, text)?;
            }
            request.requester.check_may_change(project, old_text.unwrap_or_default(), &text)?;
            let has_conflict = lessons.iter().any(conflicts_with_stored_lesson);
            let captured = CapturedLessons {
                project: project.slug.clone(),
                path: path.clone(),
                lessons,
                extraction: request.extraction.clone(),
                unchanged_file: outside.unchanged_file.clone(),
            };
            if appended_drafts.is_empty() && has_conflict {
                // Only an error ends a change without a commit. The caller gets `not_saved` instead of this error.
                not_saved = Some(captured);
                return Err(Error::refused("Not saved.", ""));
            }
            Ok(Rewrite { text, summary: Summary::Lessons(captured) })
        })?;
        saved_text = applied_edit.text().into_owned();
        Ok(applied_edit)
    });
    if let Some(captured) = not_saved {
        return Ok(CaptureOutcome::NotSaved(captured));
    }
    let change_result = change_result?;
    let saved_lessons = parse_lessons(&saved_text);
    for draft in appended_drafts {
        let title = draft.written_title();
        if let Some(lesson) =
            saved_lessons.iter().find(|lesson| lesson.is_current() && lesson.is_titled(&title))
        {
            usage::register(call, project, &lesson.heading);
        }
    }
    Ok(CaptureOutcome::Saved(change_result))
}

/// Fails if `draft` is a rule, and no session would get it from `text`, the new text of the lessons note at `path`.
fn check_rule_is_in_force(project: &Project, path: &NotePath, text: &str, draft: &LessonDraft) -> Result<()> {
    if draft.rule.is_none() {
        return Ok(());
    }
    if project.slug.is_empty() {
        return Err(Error::refused(
            format!("Not saved: {} is no project.", project.folder),
            Hint::NameProject,
        ));
    }
    let title = draft.written_title();
    if sources::rules_in_text(text)
        .iter()
        .any(|rule| rule.lesson().is_some_and(|lesson| lesson.is_titled(&title)))
    {
        return Ok(());
    }
    Err(Error::refused(
        format!(
            "Not saved: no session would get a rule from {path}, which has a retired status or is too long."
        ),
        "Remove that note's status, or move its old lessons to another note.",
    ))
}

/// Whether `status` says that a draft was appended to the note as a new lesson.
fn was_appended(status: &CaptureStatus) -> bool {
    matches!(status, CaptureStatus::Recorded(_) | CaptureStatus::Replaces { is_new: true, .. })
}

/// Whether `lesson` was skipped because a different or retired lesson has its title.
fn conflicts_with_stored_lesson(lesson: &CapturedLesson) -> bool {
    matches!(lesson.status, CaptureStatus::Differs { .. } | CaptureStatus::WasRetired { .. })
}

/// A copy of `draft` with each text field, tag and pattern screened for secrets. This happens before the lesson is rendered,
/// since its title also goes into a commit's subject and a tracker.
fn screen_for_secrets(call: &Call, draft: &LessonDraft) -> Result<LessonDraft> {
    let mut draft = draft.clone();
    let fields =
        [&mut draft.title, &mut draft.context, &mut draft.problem, &mut draft.solution, &mut draft.error];
    let rule_values = draft.rule.iter_mut().flat_map(|rule| rule.stops.iter_mut().chain(&mut rule.branches));
    for field in fields.into_iter().chain(&mut draft.tags).chain(rule_values) {
        *field = call.screening.screen_text(field)?;
    }
    Ok(draft)
}
