//! Copies a lesson from the vault into the lessons file of the code's repository. Nothing else writes to that repository.

use std::io::{self, Read};
use std::path::Path;

use super::retirement::find_current_lesson;
use crate::clock;
use crate::config::SecretsMode;
use crate::error::{Error, IoContext, Result};
use crate::markdown::lessons::draft::with_status;
use crate::markdown::lessons::layout::NewEntry;
use crate::markdown::lessons::{Lesson, latest_successor_of, parse_lessons};
use crate::memory::project::workplace::Workplace;
use crate::memory::sources;
use crate::platform::{attributes, files};
use crate::secrets::{self, without_secrets};
use crate::vault::{Note, Project, Section};
use crate::workspace::Call;

/// A lesson that is in the repository's lessons file.
pub struct SharedLesson {
    /// Its title.
    pub title: String,
    /// The file's path in the repository.
    pub path: String,
    /// False if the file had the lesson already.
    pub is_new: bool,
    /// Whether it is a strict rule, which it is not for others.
    pub is_strict: bool,
}

/// A lesson of the vault that is about to be shared.
struct OwnLesson {
    entry: NewEntry,
    is_strict: bool,
    /// The content hashes of the lessons that it has replaced.
    earlier_versions: Vec<u64>,
}

/// Copies the lesson of `project` that is called `title` into the caller's repository, and leaves that uncommitted.
pub fn share(call: &Call, project: &Project, title: &str) -> Result<SharedLesson> {
    let view = call.view()?;
    let Some(tree) = Workplace::of_caller(call).checkout else {
        return Err(Error::refused(
            "Nothing changed: the working folder is in no repository.",
            "Run it in your code's folder.",
        ));
    };
    let OwnLesson { entry, is_strict, earlier_versions } = read_own_lesson(call, project, title)?;
    let path = sources::lessons_file_to_write(view, &tree)?;
    let file = tree.root.join(&path);
    let stored = read_if_exists(&file).cannot(format!("read {path}"))?;
    let old_text = match &stored {
        Some(note) => note.editable_text(&path)?,
        None => "# Lessons\n",
    };

    // A version that the user has shared and then corrected is marked as superseded.
    let is_earlier_version =
        |lesson: &Lesson| lesson.is_current() && earlier_versions.contains(&lesson.content_hash(old_text));
    let earlier_version = parse_lessons(old_text).into_iter().find(is_earlier_version);
    let status = format!("superseded by \"{}\" on {}", entry.title, clock::today());
    let with_retired = earlier_version.and_then(|lesson| with_status(old_text, &lesson, &status));
    let addition = entry.add_to(with_retired.as_deref().unwrap_or(old_text));
    let Some(added) = &addition.added else {
        return Err(Error::refused(
            format!("Nothing changed: {path} ends inside a code fence or a comment."),
            "Close that first.",
        ));
    };
    let title = without_secrets(&entry.title);
    let namesake =
        addition.existing.iter().find(|lesson| lesson.is_current() && lesson.is_titled(&entry.title));
    let is_same = |lesson: &Lesson| lesson.content_hash(&addition.text) == added.content_hash(&addition.text);
    match namesake {
        Some(lesson) if is_same(lesson) => {}
        Some(_) => {
            return Err(Error::refused(
                format!("Nothing changed: {path} has a lesson called '{title}', with other text."),
                "Edit that one, or remove it and share yours again.",
            ));
        }
        None => write(&file, stored.as_ref(), &addition.text).cannot(format!("write {path}"))?,
    }
    Ok(SharedLesson { title, path, is_new: namesake.is_none(), is_strict })
}

/// Reads the current lesson of `project` that is called `title`. Fails if it holds a key.
fn read_own_lesson(call: &Call, project: &Project, title: &str) -> Result<OwnLesson> {
    let view = call.view()?;
    let path = view.section(project, Section::Lessons)?;
    let text = view.read(&path)?.map(|note| note.text().into_owned()).unwrap_or_default();
    let lessons = parse_lessons(&text);
    let lesson = find_current_lesson(&path, &text, &lessons, title)?;
    let entry = NewEntry::copy_of(lesson, &text, clock::today());
    if call.caller.secrets != SecretsMode::Allow
        && let Some(secret) = secrets::find(&entry.in_own_form()).first()
    {
        return Err(Error::refused(
            format!("Nothing changed: the lesson holds a secret ({}).", secret.kind),
            format!("Take it out of {path} first."),
        ));
    }
    let mut earlier_versions = Vec::new();
    for (index, earlier) in lessons.iter().enumerate() {
        if latest_successor_of(&lessons, index).is_some_and(|latest| lessons[latest].range == lesson.range) {
            earlier_versions.push(earlier.content_hash(&text));
        }
    }
    earlier_versions.retain(|hash| *hash != lesson.content_hash(&text));
    Ok(OwnLesson {
        entry,
        is_strict: lesson.rule.as_ref().is_some_and(|rule| rule.is_strict),
        earlier_versions,
    })
}

/// The bytes of `file`, or `None` if there is no such file.
fn read_if_exists(file: &Path) -> io::Result<Option<Note>> {
    let mut bytes = Vec::new();
    match files::open_regular(file).and_then(|(mut file, _)| file.read_to_end(&mut bytes)) {
        Err(error) if files::is_not_found(&error) => Ok(None),
        result => result.map(|_| Some(Note { bytes })),
    }
}

/// Gives `file` the new `text`. Fails if it no longer has the `stored` bytes.
fn write(file: &Path, stored: Option<&Note>, text: &str) -> io::Result<()> {
    let bytes = Note::with_text(stored, text).bytes;
    if stored.is_none() {
        return files::write_new(file, &bytes);
    }
    let replacement = attributes::stage_replacement(file, &bytes)?;
    if read_if_exists(file)?.as_ref() != stored {
        return Err(io::Error::other("another program has just changed it"));
    }
    replacement.persist(file).map(drop).map_err(|error| error.error)
}
