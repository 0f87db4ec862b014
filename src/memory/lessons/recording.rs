//! Adds lessons to a project's note of lessons.

use jiff::civil::Date;

use super::{similar, standing};
use crate::clock;
use crate::error::{Error, Hint, Result};
use crate::markdown::lesson_format::{self, Draft};
use crate::markdown::outline::Outline;
use crate::markdown::sections;
use crate::notes::content::{check_content, new_note};
use crate::text::lines;
use crate::vault::{NotePath, Project, Section};
use crate::workspace::Call;
use crate::workspace::change::{Changed, Commit, Rewrite, change};
use crate::workspace::summary::{Extraction, OfferedLesson, OfferedLessons, Summary};

const MAX_TITLE_CHARS: usize = 500;

/// Records one lesson, unless the project has one of that title.
pub fn record(call: &Call, project: &Project, draft: Draft) -> Result<Changed> {
    check_draft(&draft)?;
    record_all(call, project, &[draft], None)
}

pub(super) fn check_draft(draft: &Draft) -> Result<()> {
    check_content(
        [&draft.title, &draft.context, &draft.problem, &draft.solution]
            .into_iter()
            .chain(&draft.tags)
            .map(String::as_str),
    )?;
    if draft.title.trim().is_empty() || (draft.problem.trim().is_empty() && draft.solution.trim().is_empty())
    {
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

/// Records those of `drafts` whose titles are new, in one commit.
pub(super) fn record_all(
    call: &Call,
    project: &Project,
    drafts: &[Draft],
    extraction: Option<Extraction>,
) -> Result<Changed> {
    let (view, today) = (call.view()?, clock::today());
    let drafts = &drafts.iter().map(|draft| screened(call, draft)).collect::<Result<Vec<_>>>()?;
    // This is only advice, so it is worked out before the lock is taken and other writers wait.
    let similar = similar::headings(view, &view.section(project, Section::Lessons)?, drafts);
    let mut recorded = Vec::new();
    let changed = change(call, Some(project), Commit::Now, |writer| {
        let path = view.section(project, Section::Lessons)?;
        writer.rewrite(&path, |old| {
            let doc_type = view.scope_of(path.as_str()).map(|_| "lesson");
            let mut text = old.map_or_else(|| new_note(view, &path, "# Lessons\n", doc_type), str::to_owned);
            let mut lessons = Vec::new();
            recorded.clear();
            for (draft, similar_to) in drafts.iter().zip(similar.clone()) {
                let longer = with_lesson(&text, draft, today, &path)?;
                let (title, looks_corrupt) = (draft.written_title(), draft.looks_corrupt());
                lessons.push(OfferedLesson {
                    title,
                    is_recorded: longer.is_some(),
                    similar_to,
                    looks_corrupt,
                });
                if let Some(longer) = longer {
                    text = longer;
                    recorded.push(draft.heading(today));
                }
            }
            let offered = OfferedLessons {
                project: project.slug.clone(),
                path: path.clone(),
                lessons,
                extraction: extraction.clone(),
            };
            Ok(Rewrite { text, summary: Summary::Lessons(offered) })
        })
    })?;
    for heading in recorded {
        standing::register(call, project, &heading);
    }
    Ok(changed)
}

/// A lesson is screened before it is laid out, since its title also goes into a commit's subject and a tracker.
fn screened(call: &Call, draft: &Draft) -> Result<Draft> {
    let mut draft = draft.clone();
    for field in [&mut draft.title, &mut draft.context, &mut draft.problem, &mut draft.solution]
        .into_iter()
        .chain(&mut draft.tags)
    {
        *field = call.screening.text(field)?;
    }
    Ok(draft)
}

/// `text` with `draft` at its end, or `None` if it has a lesson of that title.
fn with_lesson(text: &str, draft: &Draft, today: Date, path: &NotePath) -> Result<Option<String>> {
    // A closing comment is rare, and only with one is the note parsed to find its end.
    let end = if text.contains("%%") {
        sections::end_for_appending(text, &Outline::of_note(text))
    } else {
        text.len()
    };
    let gap =
        if lines::of(&text[..end]).last().is_none_or(|line| line.text.trim().is_empty()) { "" } else { "\n" };
    let longer = sections::append(text, &format!("{gap}{}", draft.render(today)));
    let all = lesson_format::lessons_in(&longer, &Outline::of_note(&longer));
    let (older, newer) = all.split_at(all.partition_point(|lesson| lesson.range.start < end));
    let title = draft.written_title();
    if older.iter().any(|lesson| lesson.is_titled(&title)) {
        return Ok(None);
    }
    if newer.is_empty() {
        return Err(Error::refused(
            format!(
                "{path} ends inside a code fence or comment that is never closed, \
                 which would swallow the lesson."
            ),
            Hint::CloseBlock,
        ));
    }
    Ok(Some(longer))
}
