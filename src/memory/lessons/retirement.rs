//! Retires a lesson: finds the one that a caller names, and gives it a status line.

use crate::clock;
use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::with_status;
use crate::markdown::lessons::{Lesson, parse_lessons, retirement_of};
use crate::notes::content::check_content;
use crate::secrets::without_secrets;
use crate::text::{fold_name, lines, nearest};
use crate::vault::{NotePath, Project, Section};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::Summary;

/// Retires the lesson called `title`. Its text stays, so that nobody has to learn it again to find it wrong.
pub fn retract(call: &Call, project: &Project, title: &str, reason: &str) -> Result<ChangeResult> {
    check_content([title, reason])?;
    let mut status = format!("retracted on {}", clock::today());
    if !reason.trim().is_empty() {
        status += &format!(": {}", call.screening.text(reason)?);
    }
    change(call, Some(project), CommitMode::Now, |writer| {
        let path = call.view()?.section(project, Section::Lessons)?;
        writer.rewrite(&path, |old| {
            let old = old.ok_or_else(|| {
                Error::refused(format!("Nothing changed: {} has no lessons.", project.slug), "")
            })?;
            let lessons = parse_lessons(old);
            let lesson = current_lesson(&path, old, &lessons, title)?;
            let summary = Summary::Retracted {
                project: project.slug.clone(),
                path: path.clone(),
                title: without_secrets(lesson.title()),
            };
            Ok(Rewrite { text: retire(&path, old, lesson, &status)?, summary })
        })
    })
}

const MAX_OFFERED: usize = 5;

/// The current lesson in the note `text` that `wanted` names: by its title, its whole heading or its line.
pub fn current_lesson<'a>(
    path: &NotePath,
    text: &str,
    lessons: &'a [Lesson],
    wanted: &str,
) -> Result<&'a Lesson> {
    let wanted = wanted.trim_start_matches(['#', ' ']).trim();
    let mut numbering = lines::LineCounter::of(text);
    let lines: Vec<_> = lessons.iter().map(|lesson| numbering.at(lesson.range.start)).collect();
    let is_named = |index: &usize| {
        let lesson = &lessons[*index];
        lesson.is_titled(wanted)
            || fold_name(&lesson.heading) == fold_name(wanted)
            || wanted == format!("L{}", lines[*index])
    };
    let (current, retired): (Vec<_>, Vec<_>) =
        (0..lessons.len()).filter(is_named).partition(|index| lessons[*index].is_current());
    let offer = |indexes: &[usize]| {
        let rows = indexes
            .iter()
            .take(MAX_OFFERED)
            .map(|index| (lines[*index], lines::shorten(&lessons[*index].heading, 200)));
        Hint::ChooseLesson(rows.collect())
    };

    let shown = lines::shorten(&lines::one_line(wanted), 100);
    match (current.as_slice(), retired.last().and_then(|index| retirement_of(lessons, *index))) {
        ([only], _) => Ok(&lessons[*only]),
        ([], Some(retired)) => Err(Error::refused(
            format!("Nothing changed: '{shown}' is already {}.", retired.word),
            retired
                .latest
                .or(retired.successor)
                .map_or(String::new(), |title| format!("Its successor is '{title}'.")),
        )),
        ([], None) => {
            let newest_first = || (0..lessons.len()).rev().filter(|index| lessons[*index].is_current());
            let titled = newest_first().map(|index| (index, lessons[index].title()));
            let mut near: Vec<_> = nearest(wanted, titled, |(_, title)| title, MAX_OFFERED)
                .iter()
                .map(|(index, _)| *index)
                .collect();
            if near.is_empty() {
                near.extend(newest_first());
            }
            Err(Error::refused(
                format!("Nothing changed: {path} has no lesson called '{shown}'."),
                offer(&near),
            ))
        }
        (several, _) => Err(Error::refused(
            format!("Nothing changed: {} lessons are called '{shown}'.", several.len()),
            offer(several),
        )),
    }
}

/// The note `text` with its `lesson` retired by this `status`.
pub fn retire(path: &NotePath, text: &str, lesson: &Lesson, status: &str) -> Result<String> {
    with_status(text, lesson, status).ok_or_else(|| Error::refused(format!("Nothing changed: a fence or comment that is never closed would swallow the status line in {path}."), Hint::CloseBlock))
}
