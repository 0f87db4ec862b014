//! What a change has done, as a value. Its commit's subject and its reply are both made from this.

use super::screening::ScreeningReport;
use crate::error::SkippedFiles;
use crate::git::{Action, Author, ChangeIds, NoteChange, Subject, TITLE_SEPARATOR};
use crate::markdown::edit::tag_renaming::TagRename;
use crate::text::lines;
use crate::vault::NotePath;
use crate::vault::history::RevertTarget;
use crate::vault::links::mentions::Mention;
use crate::vault::write::MoveSummary;
use crate::worker::Bill;

/// Stands for the version in the subject for a note that is brought back.
const BEFORE_DELETE: &str = "its text before";

/// Gives a change its words. The journal stores them with the change's idempotency key, so that any
/// version can answer a repeat, and for that they are needed before the change is made.
pub type Describe = fn(&ChangeReport) -> String;

/// A change, as its caller is told of it.
pub struct ChangeReport {
    /// What it did.
    pub summary: Summary,
    /// Whether every note is just as it was.
    pub changed_nothing: bool,
    /// Set if it landed outside the project that the caller named.
    pub outside: Option<OutsideProject>,
    /// Set if its text held keys.
    pub screened: Option<ScreeningReport>,
}

/// A note that is not in a project.
pub struct OutsideProject {
    /// The note.
    pub path: NotePath,
    /// The project's slug.
    pub project: String,
}

/// Each kind of change.
pub enum Summary {
    /// So many patches were applied to a note, and its properties were edited if that was asked for.
    Patched { path: NotePath, patches: usize, properties: Option<PropertyEdit> },
    /// A note was made.
    Created(NotePath, Template),
    /// Text was added at the end of a note, or of a heading.
    Appended { path: NotePath, heading: Option<String> },
    /// Text was added at the start of a note, or of a heading.
    Prepended { path: NotePath, heading: Option<String> },
    /// A note's body was replaced, or a heading's.
    Replaced { path: NotePath, heading: Option<String>, dropped_subheadings: Vec<String> },
    /// A heading was removed with all under it.
    DeletedPart { path: NotePath, heading: String, subheadings: Vec<String> },
    /// A note was deleted, though these notes link to it.
    Deleted { path: NotePath, linked_from: Vec<String> },
    /// A file or a folder was moved.
    Moved(MoveSummary),
    /// One edit was made in every note that it applies to.
    Swept(BulkEditSummary),
    /// A note got earlier text back. It had another path then, if `former_path` is set.
    Restored { path: NotePath, to: RestoredTo, former_path: Option<String> },
    /// A session's or a commit's changes were taken back.
    Reverted(RevertSummary),
    /// A lesson was marked as wrong.
    Retracted { project: String, path: NotePath, title: String },
    /// A hand-off was stored. It may have replaced its session's earlier one, and so many old ones went.
    HandedOff { path: NotePath, replaced_own: bool, dropped: usize },
    /// Lessons were offered to a project.
    Lessons(CapturedLessons),
    /// Files from outside the vault were copied into a project.
    Imported(ImportSummary),
}

/// What one edit does to many notes.
#[derive(Default)]
pub struct BulkEditSummary {
    /// Those that it changes.
    pub notes: Vec<EditedNote>,
    /// Those that it may apply to, and that are too large, not UTF-8 or not readable.
    pub unreadable: Vec<String>,
    /// Set if it renames a tag.
    pub tag: Option<TagRename>,
    /// The files that have the tag's old name where it is no tag, as in a query.
    pub mentions: Vec<Mention>,
    /// How many links lead to a file now, and to none afterwards.
    pub broken_links: usize,
    /// Whether some note has the new tag already.
    pub merges_tags: bool,
}

/// One of those notes.
pub struct EditedNote {
    /// Where it is.
    pub path: NotePath,
    /// In how many places it changes.
    pub places: usize,
    /// The first of them, as it reads afterwards.
    pub sample: String,
}

/// What became of the files of an import.
#[derive(Default)]
pub struct ImportSummary {
    /// The project's slug.
    pub project: String,
    /// The new notes.
    pub added: Vec<String>,
    /// The notes that follow their changed originals.
    pub updated: Vec<String>,
    /// How many files are as they were at their last import.
    pub unchanged: usize,
    /// The others, each by its own name or its note's.
    pub left: Vec<(String, SkipReason)>,
    /// The copies whose originals are gone.
    pub orphans: Vec<String>,
}

/// Why a file is not imported.
#[derive(Clone)]
pub enum SkipReason {
    /// It has changed, and its copy has been edited.
    BothChanged,
    /// The note in its place is not marked as its copy.
    NotMarked,
    /// Its copy was deleted.
    Deleted,
    /// Its copy would be private.
    Private,
    /// It is a symbolic link in a folder.
    IsLink,
    /// No note may be so large.
    TooLarge,
    /// Its bytes cannot be decoded.
    NotText,
    /// It cannot be read, for this cause.
    Unreadable(String),
}

/// What a new note started from.
#[derive(Clone)]
pub enum Template {
    /// Nothing.
    None,
    /// This template.
    Used(NotePath),
    /// This one, whose Templater code is not run.
    WithScripts(NotePath),
    /// Nothing, since the template of daily notes is not there.
    Missing,
}

/// What became of a note's properties.
#[derive(Clone, Copy)]
pub enum PropertyEdit {
    /// They were changed.
    Changed,
    /// They were as wanted already.
    AlreadySo,
}

/// The text that a restore brought back.
#[derive(Clone)]
pub enum RestoredTo {
    /// The note without the client's last edit. `kept_parents` are lines of that edit which stay, since
    /// others' later text stands in them.
    BeforeOwnEdit { kept_later_changes: bool, kept_parents: Vec<String> },
    /// The note that the client had deleted.
    BeforeOwnDelete,
    /// The version that the caller named.
    Named { version: String, removed: LaterChanges },
    /// The version before the last change, whoever made that.
    Previous { version: String, undid: ChangedBy },
}

/// Who made a change.
#[derive(Clone)]
pub enum ChangedBy {
    /// This session did, with a tool.
    Session(Author),
    /// It is in a commit by this author, outside any session.
    Committer(String),
    /// No tool made it, and it is in no commit.
    Unknown,
}

/// How many changes lay between a restored version and the note.
#[derive(Clone, Copy)]
pub enum LaterChanges {
    /// The note had that version's text already.
    SameText,
    /// So many.
    Exactly(usize),
    /// Counting stopped here.
    AtLeast(usize),
}

/// What taking back a session's or a commit's changes does.
pub struct RevertSummary {
    /// Whose changes they are.
    pub target: RevertTarget,
    /// Those of them that trailers name.
    pub undone: ChangeIds,
    /// What happens to each note that is not private.
    pub notes: Vec<NoteChange>,
    /// The folders that move back, each from the first path to the second.
    pub folders: Vec<(String, String)>,
    /// Lines of those changes that stay, since others' later text stands in them.
    pub kept_parents: Vec<String>,
    /// The files that it does not touch, though those changes did.
    pub left: SkippedFiles,
}

/// Lessons that were to be recorded.
pub struct CapturedLessons {
    /// The project's slug.
    pub project: String,
    /// Its note of lessons.
    pub path: NotePath,
    /// What became of each.
    pub lessons: Vec<CapturedLesson>,
    /// Set if a worker drew them from a text.
    pub extraction: Option<Extraction>,
}

/// What became of one lesson.
pub struct CapturedLesson {
    /// As it is written in the note.
    pub title: String,
    /// Whether it was saved.
    pub fate: CaptureStatus,
    /// Whether a client's tool-call markup seems to have leaked into it.
    pub looks_corrupt: bool,
}

/// Whether an offered lesson was saved.
pub enum CaptureStatus {
    /// It was. An older lesson with this heading says much the same.
    Recorded { similar_to: Option<String> },
    /// It took the place of the lesson with this title. It may have been in the note already.
    Replaces { title: String, is_new: bool },
    /// The note has this very lesson.
    Duplicate,
    /// It was not, since this current lesson has its title.
    Differs { stored: String },
    /// It was not, since this very lesson has been retired.
    WasRetired { stored: String },
}

/// A worker's part in recording lessons.
#[derive(Clone)]
pub struct Extraction {
    /// How many of its lessons did not hold up.
    pub rejected: usize,
    /// What it used.
    pub bill: Bill,
}

impl Summary {
    pub(super) fn message(&self) -> String {
        let subject = match self {
            Self::Patched { path, .. } | Self::DeletedPart { path, .. } => Subject::Patch(path.as_str()),
            Self::Swept(BulkEditSummary { tag: Some(TagRename { old, new }), .. }) => {
                Subject::RenameTag { old, new }
            }
            Self::Swept(swept) => match swept.notes.as_slice() {
                [only] => Subject::Patch(only.path.as_str()),
                notes => Subject::Patch(&format!("{} notes", notes.len())),
            },
            Self::Created(path, _) => Subject::Create(path.as_str()),
            Self::Appended { path, .. } | Self::Prepended { path, .. } | Self::HandedOff { path, .. } => {
                Subject::Update(path.as_str())
            }
            Self::Replaced { path, .. } => Subject::Replace(path.as_str()),
            Self::Deleted { path, .. } => Subject::Delete(path.as_str()),
            Self::Moved(MoveSummary { from, to, files: None, .. }) => {
                Subject::Move { from: from.as_str(), to: to.as_str() }
            }
            Self::Moved(MoveSummary { from, to, .. }) => {
                Subject::Move { from: &format!("{from}/"), to: &format!("{to}/") }
            }
            Self::Restored { path, to: RestoredTo::BeforeOwnEdit { .. }, .. } => Subject::Undo(path.as_str()),
            Self::Restored { path, to: RestoredTo::BeforeOwnDelete, .. } => {
                Subject::Restore { path: path.as_str(), version: BEFORE_DELETE }
            }
            Self::Restored {
                path,
                to: RestoredTo::Named { version, .. } | RestoredTo::Previous { version, .. },
                ..
            } => Subject::Restore { path: path.as_str(), version },
            Self::Retracted { project, .. } => Subject::Retract { project, title: &self.title() },
            Self::Imported(import) => Subject::Import { project: &import.project },
            Self::Reverted(revert) => return revert.message(),
            Self::Lessons(offered) => Subject::Lessons { project: &offered.project, titles: &self.title() },
        };
        subject.to_string()
    }

    /// The kind of change, for its trailer and the log.
    pub(super) fn action(&self) -> Action {
        match self {
            Self::Patched { .. } | Self::DeletedPart { .. } | Self::Swept(_) => Action::Patch,
            Self::Created(..) => Action::Create,
            Self::Appended { .. } => Action::Append,
            Self::Prepended { .. } => Action::Prepend,
            Self::Replaced { .. } => Action::Replace,
            Self::Deleted { .. } => Action::Delete,
            Self::Moved(_) => Action::Move,
            Self::Restored { .. } => Action::Restore,
            Self::Lessons(_) => Action::Lesson,
            Self::HandedOff { .. } => Action::Handoff,
            Self::Retracted { .. } => Action::Retract,
            Self::Reverted(_) => Action::Revert,
            Self::Imported(_) => Action::Import,
        }
    }

    /// What it is about, where its note does not tell.
    pub(super) fn title(&self) -> String {
        match self {
            Self::Lessons(offered) => {
                let titles: Vec<_> = offered.lessons.iter().map(|lesson| lesson.title.as_str()).collect();
                lines::shorten(&titles.join(TITLE_SEPARATOR), 100)
            }
            Self::Reverted(revert) => revert.target.to_string(),
            Self::Swept(BulkEditSummary { tag: Some(TagRename { old, new }), .. }) => {
                lines::shorten(&format!("#{old} → #{new}"), 100)
            }
            Self::Retracted { title, .. } => lines::shorten(title, 100),
            _ => String::new(),
        }
    }

    /// The changes that it takes back.
    pub(super) fn undoes(&self) -> ChangeIds {
        match self {
            Self::Reverted(revert) => revert.undone.clone(),
            _ => ChangeIds::default(),
        }
    }
}

impl RevertSummary {
    /// Sync learns of moves, deletes and restores from lines that read like their subjects.
    fn message(&self) -> String {
        let target = self.target.to_string();
        let mut message = format!("{}\n", Subject::Revert(&target));
        for NoteChange { path, from, footprint } in &self.notes {
            let line = match from {
                Some(from) => Subject::Move { from, to: path },
                None if footprint.after.is_none() => Subject::Delete(path),
                None if footprint.before.is_none() => Subject::Restore { path, version: BEFORE_DELETE },
                None => Subject::Undo(path),
            };
            message += &format!("\n{line}");
        }
        message
    }
}
