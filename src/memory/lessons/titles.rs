//! Finds the one lesson that a caller names by its title, and retires it.

use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::with_status;
use crate::markdown::lessons::{Lesson, retirement_of};
use crate::text::{fold_name, lines, nearest};
use crate::vault::NotePath;

const MAX_OFFERED: usize = 5;

/// The current lesson in the note `text` that `wanted` names: by its title, its whole heading or its line.
pub fn current_lesson<'a>(
    path: &NotePath,
    text: &str,
    lessons: &'a [Lesson],
    wanted: &str,
) -> Result<&'a Lesson> {
    let wanted = wanted.trim_start_matches(['#', ' ']).trim();
    let mut numbering = lines::Numbering::of(text);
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
