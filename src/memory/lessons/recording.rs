//! Adds lessons to a project's note of lessons.

use super::insertion::{add, replace};
use super::{similar, usage};
use crate::clock;
use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::notes::content::{check_content, new_note};
use crate::vault::{Project, Section};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::{CaptureStatus, CapturedLesson, CapturedLessons, Extraction, Summary};

const MAX_TITLE_CHARS: usize = 500;

/// What came of offering lessons to a project.
pub enum CaptureOutcome {
    /// They are in its note.
    Saved(ChangeResult),
    /// The note has other text under their titles, and is as it was.
    NotSaved(CapturedLessons),
    /// A worker found none that held up.
    Nothing(Extraction),
}

/// What is offered to a project.
pub(super) struct CaptureRequest<'a> {
    pub drafts: &'a [LessonDraft],
    /// The title of the lesson whose place the one draft takes.
    pub replaces: Option<&'a str>,
    pub extraction: Option<Extraction>,
}

/// Records one lesson, unless the project has one of that title, and retires the one that it `replaces`.
pub fn record(
    call: &Call,
    project: &Project,
    draft: LessonDraft,
    replaces: Option<&str>,
) -> Result<CaptureOutcome> {
    // With only a title, a lesson that is there already takes the other's place.
    if replaces.is_none() || !draft.says_nothing() || draft.title.trim().is_empty() {
        check_draft(&draft)?;
    }
    record_all(call, project, CaptureRequest { drafts: &[draft], replaces, extraction: None })
}

pub(super) fn check_draft(draft: &LessonDraft) -> Result<()> {
    check_content(
        [&draft.title, &draft.context, &draft.problem, &draft.solution]
            .into_iter()
            .chain(&draft.tags)
            .map(String::as_str),
    )?;
    if draft.title.trim().is_empty() || draft.says_nothing() {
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

/// Records those of the offered lessons whose titles are new, in one commit.
pub(super) fn record_all(call: &Call, project: &Project, offer: CaptureRequest) -> Result<CaptureOutcome> {
    let (view, today) = (call.view()?, clock::today());
    let drafts = offer.drafts.iter().map(|draft| screened(call, draft)).collect::<Result<Vec<_>>>()?;
    // This is only advice, so it is worked out before the lock is taken and other writers wait.
    let similar = similar::headings(view, &view.section(project, Section::Lessons)?, &drafts);
    let (mut recorded, mut not_saved) = (Vec::new(), None);
    let changed = change(call, Some(project), CommitMode::Now, |writer| {
        let path = view.section(project, Section::Lessons)?;
        writer.rewrite(&path, |old| {
            let doc_type = view.scope_of(path.as_str()).map(|_| "lesson");
            let mut text = old.map_or_else(|| new_note(view, &path, "# Lessons\n", doc_type), str::to_owned);
            let mut lessons = Vec::new();
            recorded.clear();
            for (draft, similar_to) in drafts.iter().zip(similar.clone()) {
                let fate = match offer.replaces {
                    Some(title) => replace(&mut text, draft, title, today, &path)?,
                    None => add(&mut text, draft, today, &path, similar_to)?,
                };
                if matches!(
                    fate,
                    CaptureStatus::Recorded { .. } | CaptureStatus::Replaces { is_new: true, .. }
                ) {
                    recorded.push(draft.heading(today));
                }
                lessons.push(CapturedLesson {
                    title: draft.written_title(),
                    fate,
                    looks_corrupt: draft.looks_corrupt(),
                });
            }
            let is_dropped = |lesson: &CapturedLesson| {
                matches!(lesson.fate, CaptureStatus::Differs { .. } | CaptureStatus::WasRetired { .. })
            };
            let is_for_nothing = recorded.is_empty() && lessons.iter().any(is_dropped);
            let offered = CapturedLessons {
                project: project.slug.clone(),
                path: path.clone(),
                lessons,
                extraction: offer.extraction.clone(),
            };
            if is_for_nothing {
                // Only an error ends a change without a commit.
                not_saved = Some(offered);
                return Err(Error::refused("Not saved.", ""));
            }
            Ok(Rewrite { text, summary: Summary::Lessons(offered) })
        })
    });
    if let Some(offered) = not_saved {
        return Ok(CaptureOutcome::NotSaved(offered));
    }
    let changed = changed?;
    for heading in recorded {
        usage::register(call, project, &heading);
    }
    Ok(CaptureOutcome::Saved(changed))
}

/// A lesson is screened before it is laid out, since its title also goes into a commit's subject and a tracker.
fn screened(call: &Call, draft: &LessonDraft) -> Result<LessonDraft> {
    let mut draft = draft.clone();
    for field in [&mut draft.title, &mut draft.context, &mut draft.problem, &mut draft.solution]
        .into_iter()
        .chain(&mut draft.tags)
    {
        *field = call.screening.text(field)?;
    }
    Ok(draft)
}
