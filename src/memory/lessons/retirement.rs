//! Retires a lesson: finds the one that a caller names, and gives it a status line. A memory outside the vault is never
//! edited. It is muted by a retired lesson in the vault that has its title and no text.

use super::requester::Requester;
use crate::clock;
use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::{LessonDraft, with_status};
use crate::markdown::lessons::layout::Addition;
use crate::markdown::lessons::{Lesson, LessonForm, parse_lessons, retirement_of};
use crate::memory::project::destination::workplace_of;
use crate::memory::sources::{self, Memory, Selection};
use crate::notes::content::{check_content, new_note};
use crate::secrets::without_secrets;
use crate::text::{fold_name, lines, nearest};
use crate::vault::{NotePath, Project, Section, is_under};
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::Summary;
use crate::workspace::{Call, View};

/// The most lessons that an error suggests.
const MAX_SUGGESTIONS: usize = 5;
const MAX_SUGGESTED_CHARS: usize = 600;

/// Marks the lesson called `title` as retracted, and commits the note. The lesson's text stays, so that nobody has to
/// learn it again to find it wrong.
pub fn retract(
    call: &Call,
    project: &Project,
    title: &str,
    reason: &str,
    requester: Requester,
) -> Result<ChangeResult> {
    check_content([title, reason])?;
    let outside = effect_outside_vault(call, project, title)?;
    let mut status = format!("retracted on {}", clock::today());
    if !reason.trim().is_empty() {
        status += &format!(": {}", call.screening.screen_text(reason)?);
    }
    change(call, Some(project), CommitMode::Now, |writer| {
        let view = call.view()?;
        let path = view.section(project, Section::Lessons)?;
        writer.rewrite(&path, |stored| {
            if stored.is_none() && outside.muted.is_none() {
                return Err(Error::refused(
                    format!("Nothing changed: {} has no lessons in the vault.", project.slug),
                    "",
                ));
            }
            let old_text = &text_to_edit(view, &path, stored, outside.muted.as_ref());
            let lessons = parse_lessons(old_text);
            let lesson = find_current_lesson(&path, old_text, &lessons, title)?;
            let text = outside.mute_reworded_copy(&path, retire(&path, old_text, lesson, &status)?)?;
            requester.check_may_change(project, old_text, &text)?;
            let summary = Summary::Retracted {
                project: project.slug.clone(),
                path: path.clone(),
                title: without_secrets(&lesson.title),
                unchanged_file: outside.unchanged_file.clone(),
            };
            Ok(Rewrite { text, summary })
        })
    })
}

/// The text of the lessons note at `path`, which is `stored` or else new. If a memory is to be `muted`, a lesson with its title
/// is added, for the caller to retire.
pub(super) fn text_to_edit(
    view: &View,
    path: &NotePath,
    stored: Option<&str>,
    muted: Option<&Memory>,
) -> String {
    let note_type = view.scope_of(path.as_str()).map(|_| "lesson");
    let text = stored.map_or_else(|| new_note(view, path, "# Lessons\n", note_type), str::to_owned);
    let Some(memory) = muted else { return text };
    add_marker(&text, memory).text
}

/// Adds to the note `text` a lesson that has only the title of `memory`.
fn add_marker(text: &str, memory: &Memory) -> Addition {
    let marker = LessonDraft { title: without_secrets(&memory.title), ..LessonDraft::default() };
    marker.render(clock::today()).add_to(text)
}

/// What retiring a title does to a memory outside the vault.
#[derive(Default)]
pub(super) struct OutsideEffect {
    /// The memory to mute, if no current lesson of the project has the title.
    pub muted: Option<Memory>,
    /// A shared copy of the project's lesson that has other words by now, and so must be muted separately.
    pub reworded_copy: Option<Memory>,
    /// The path of the file outside the vault that has the retired text, and stays as it is.
    pub unchanged_file: Option<String>,
}

impl OutsideEffect {
    /// The `text` of the lessons note at `path`, with a retired marker for the reworded copy if there is one.
    pub fn mute_reworded_copy(&self, path: &NotePath, text: String) -> Result<String> {
        match self.reworded_copy.as_ref().map(|copy| add_marker(&text, copy)) {
            Some(Addition { text, added: Some(marker), .. }) => {
                retire(path, &text, &marker, "retracted: the repository's copy")
            }
            _ => Ok(text),
        }
    }
}

/// Looks for `title` among the memories that hold in `project`. Fails if it only resembles titles outside the vault, or if
/// it is that of another of the project's notes, since a decision's status has many forms.
pub(super) fn effect_outside_vault(call: &Call, project: &Project, title: &str) -> Result<OutsideEffect> {
    let lessons_note = call.view()?.section(project, Section::Lessons)?;
    let workplace = workplace_of(call, project);
    let memories = sources::memories_of(call, &workplace, Selection::All)?;
    let folded_title = fold_name(&lines::one_line(title));
    let is_named = |memory: &&Memory| {
        fold_name(&memory.title) == folded_title
            || (folded_title.contains("[redacted")
                && fold_name(&without_secrets(&memory.title)) == folded_title)
            || memory.lesson().is_some_and(|lesson| fold_name(&lesson.heading) == folded_title)
    };
    let namesakes: Vec<_> = memories.iter().filter(is_named).collect();
    let is_own_lesson = |memory: &Memory| memory.note() == Some(&lessons_note);
    if let Some(own) = namesakes.iter().find(|memory| is_own_lesson(memory) && !memory.is_retired) {
        let copy = sources::shared_copy_of(call, &workplace, own);
        let unchanged_file = copy.as_ref().map(Memory::shown_path);
        let reworded_copy = copy.filter(|copy| !copy.says_the_same_as(own));
        return Ok(OutsideEffect { muted: None, reworded_copy, unchanged_file });
    }
    if let Some(outside) = namesakes.iter().find(|memory| memory.note().is_none() && !memory.is_retired) {
        return Ok(OutsideEffect {
            muted: Some((*outside).clone()),
            reworded_copy: None,
            unchanged_file: Some(outside.shown_path()),
        });
    }
    if namesakes.is_empty() {
        check_resembles_no_outside_title(&memories, &folded_title)?;
    }
    let in_project =
        namesakes.iter().find(|memory| memory.note().is_some() && is_under(memory.path(), &project.folder));
    let Some(decision) = in_project.filter(|memory| !is_own_lesson(memory)) else {
        return Ok(OutsideEffect::default());
    };
    Err(Error::refused(
        format!(
            "Nothing changed: '{}' is in {}, not among the lessons.",
            lines::shorten(title, 200),
            decision.path()
        ),
        "To retire it, edit that note: set its status to superseded or deprecated.",
    ))
}

/// Fails, and lists the whole titles, if `folded_name` is a part of the title or the path of `memories` outside the vault.
fn check_resembles_no_outside_title(memories: &[Memory], folded_name: &str) -> Result<()> {
    let part = folded_name.trim_start_matches("decision: ").trim_end_matches(['…', '.']);
    let resembles = |memory: &&Memory| {
        memory.note().is_none()
            && !memory.is_retired
            && (fold_name(&memory.title).contains(part) || fold_name(memory.path()).contains(part))
    };
    let whole_title = |memory: &Memory| lines::shorten(&without_secrets(&memory.title), MAX_SUGGESTED_CHARS);
    let titles: Vec<_> = memories.iter().filter(resembles).take(MAX_SUGGESTIONS).map(whole_title).collect();
    let names_line = part.strip_prefix('l').is_some_and(|number| number.parse::<usize>().is_ok());
    if titles.is_empty() || names_line {
        return Ok(());
    }
    Err(Error::refused(
        "Nothing changed: no lesson or decision has exactly that title.",
        format!("Give a whole one, such as: '{}'.", titles.join("', '")),
    ))
}

/// The one current lesson that `name` identifies: by its title, its whole heading or its line, as in `L12`. `lessons`
/// are those of the note `text`. Fails with suggestions if no current lesson matches, or several do.
pub fn find_current_lesson<'a>(
    path: &NotePath,
    text: &str,
    lessons: &'a [Lesson],
    name: &str,
) -> Result<&'a Lesson> {
    let name = name.trim_start_matches(['#', ' ']).trim();
    let mut line_counter = lines::LineCounter::new(text);
    let line_numbers: Vec<_> =
        lessons.iter().map(|lesson| line_counter.line_at(lesson.range.start)).collect();
    let matches_name = |index: &usize| {
        let lesson = &lessons[*index];
        lesson.is_titled(name)
            || fold_name(&lesson.heading) == fold_name(name)
            || name == format!("L{}", line_numbers[*index])
    };
    let (current, retired): (Vec<_>, Vec<_>) =
        (0..lessons.len()).filter(matches_name).partition(|index| lessons[*index].is_current());
    if let [only_match] = current[..] {
        return Ok(&lessons[only_match]);
    }

    let short_name = lines::shorten(&lines::one_line(name), 100);
    let suggest = |indexes: &[usize]| {
        let to_row = |index: &usize| {
            (line_numbers[*index], lines::shorten(&without_secrets(&lessons[*index].heading), 200))
        };
        Hint::ChooseLesson(indexes.iter().take(MAX_SUGGESTIONS).map(to_row).collect())
    };
    if current.len() > 1 {
        return Err(Error::refused(
            format!("Nothing changed: {} lessons are called '{short_name}'.", current.len()),
            suggest(&current),
        ));
    }
    if let Some(retirement) = retired.last().and_then(|index| retirement_of(lessons, *index)) {
        let successor = retirement.latest.or(retirement.successor);
        return Err(Error::refused(
            format!("Nothing changed: '{short_name}' is already {}.", retirement.word),
            successor
                .map_or(String::new(), |title| format!("Its successor is '{}'.", without_secrets(&title))),
        ));
    }
    Err(Error::refused(
        format!("Nothing changed: {path} has no lesson called '{short_name}'."),
        suggest(&lessons_to_suggest(lessons, name)),
    ))
}

/// The indexes of the current lessons whose titles are closest to `name`. If no title is close, the indexes of all
/// current lessons, newest first.
fn lessons_to_suggest(lessons: &[Lesson], name: &str) -> Vec<usize> {
    let newest_first = || (0..lessons.len()).rev().filter(|index| lessons[*index].is_current());
    let indexed_titles = newest_first().map(|index| (index, lessons[index].title.as_str()));
    let closest = nearest(name, indexed_titles, |(_, title)| title, MAX_SUGGESTIONS);
    if closest.is_empty() {
        return newest_first().collect();
    }
    closest.iter().map(|(index, _)| *index).collect()
}

/// The note `text` with a `status` line added to `lesson`. Fails if an unclosed fence or comment would hide that line.
pub fn retire(path: &NotePath, text: &str, lesson: &Lesson, status: &str) -> Result<String> {
    if lesson.form == LessonForm::Row {
        return Err(Error::refused(
            format!("Nothing changed: that lesson is a row of a table in {path}."),
            "To retire it, edit the row: strike its text through, or write `retracted` in its Status column.",
        ));
    }
    with_status(text, lesson, status).ok_or_else(|| {
        let cause = format!(
            "Nothing changed: a fence or comment that is never closed would swallow the status line in {path}."
        );
        Error::refused(cause, Hint::CloseBlock)
    })
}
