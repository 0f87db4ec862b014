//! Describes what a change has done, as a value. The commit's subject and the reply are both made from it.

use super::screening::ScreeningReport;
use crate::error::SkippedFiles;
use crate::git::{Action, Author, ChangeIds, NoteChange, Subject, TITLE_SEPARATOR};
use crate::markdown::lessons::rule::Rule;
use crate::text::lines;
use crate::vault::NotePath;
use crate::vault::history::RevertTarget;
use crate::vault::links::mentions::Mention;
use crate::vault::write::{MoveSummary, Obstacle};
use crate::worker::Bill;

/// The length to which a change's title is shortened.
const MAX_TITLE_LENGTH: usize = 100;
/// The version's name in the commit subject that restores a deleted note.
const VERSION_BEFORE_DELETE: &str = "its text before";

/// A function that words the reply to a change. It runs before the change is applied, because the journal stores the
/// reply with the idempotency key, so that any version can answer a repeated call.
pub type Describe = fn(&ChangeReport) -> String;

/// A change, as it is reported to its caller.
pub struct ChangeReport {
    /// What the change did.
    pub summary: Summary,
    /// The slug of the project that the change has started for the caller's repository, if it has.
    pub started_project: Option<String>,
    /// Whether every note is just as it was.
    pub changed_nothing: bool,
    /// Set if the change was applied outside the project that the caller named.
    pub outside: Option<OutsideProject>,
    /// Set if the change's text contained secrets.
    pub screened: Option<ScreeningReport>,
}

/// A changed note that lies outside the project that the caller named.
pub struct OutsideProject {
    /// The note's path.
    pub path: NotePath,
    /// The project's slug.
    pub project: String,
}

/// What a change did, with a variant for each kind of change.
pub enum Summary {
    /// `patches` patches were applied to a note. `properties` is set if an edit of its properties was requested.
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
    DeletedHeading { path: NotePath, heading: String, subheadings: Vec<String> },
    /// A note was deleted, although the notes in `linked_from` link to it.
    Deleted { path: NotePath, linked_from: Vec<String> },
    /// A file or a folder was moved.
    Moved(MoveSummary),
    /// A bulk edit was applied to every matching note.
    BulkEdited(BulkEditSummary),
    /// A note was restored to an earlier text. `former_path` is set if the note had another path then.
    Restored { path: NotePath, to: RestoredTo, former_path: Option<String> },
    /// A session's or a commit's changes were reverted.
    Reverted(RevertSummary),
    /// A lesson was marked as wrong. If it is in a file outside the vault, `unchanged_file` is that file's path.
    Retracted { project: String, path: NotePath, title: String, unchanged_file: Option<String> },
    /// A hand-off was stored. It may have replaced its session's earlier one, and `dropped` old ones were removed.
    HandedOff { path: NotePath, replaced_own: bool, dropped: usize },
    /// Lessons were offered to a project.
    Lessons(CapturedLessons),
    /// Files from outside the vault were copied into a project.
    Imported(ImportSummary),
}

/// What a bulk edit does.
#[derive(Default)]
pub struct BulkEditSummary {
    /// The notes that the edit changes.
    pub notes: Vec<EditedNote>,
    /// The files that the edit should change and cannot, each with the reason.
    pub skipped: Vec<(Obstacle, String)>,
    /// Set if the edit renames a tag or a property.
    pub rename: Option<Rename>,
    /// The files that contain the old name where it cannot be renamed, as in a query.
    pub mentions: Vec<Mention>,
    /// How many matches stay because they are in a link's target.
    pub kept_in_links: usize,
    /// How many working links the edit breaks.
    pub broken_links: usize,
    /// Whether some note has the new tag or property already.
    pub merges_names: bool,
}

/// A name that a bulk edit changes, as the old and the new name.
pub enum Rename {
    Tag(String, String),
    Property(String, String),
}

/// A note that a bulk edit changes.
pub struct EditedNote {
    /// The note's path.
    pub path: NotePath,
    /// How many places in the note change.
    pub change_count: usize,
    /// The first changed line, as it reads after the edit.
    pub sample: String,
}

/// What became of the files of an import.
#[derive(Default)]
pub struct ImportSummary {
    /// The project's slug.
    pub project: String,
    /// The new notes.
    pub added: Vec<String>,
    /// The notes that were updated because their originals changed.
    pub updated: Vec<String>,
    /// How many files are as they were at their last import.
    pub unchanged: usize,
    /// The skipped files with the reasons, each under its own name or its note's.
    pub skipped: Vec<(String, SkipReason)>,
    /// The copies whose originals are gone.
    pub orphans: Vec<String>,
}

/// Why a file is not imported.
#[derive(Clone)]
pub enum SkipReason {
    /// The file has changed, and its copy has been edited too.
    BothChanged,
    /// The note at the destination is not marked as a copy of the file.
    NotMarked,
    /// The file's copy was deleted.
    Deleted,
    /// The file's copy would be private.
    Private,
    /// The file is a symbolic link in an imported folder.
    IsLink,
    /// The file is of another type.
    NotMarkdown,
    /// The file or folder is hidden, or git ignores it.
    HiddenOrIgnored,
    /// The file is included by another, and is not in that one's repository.
    OutsideRepository,
    /// The file exceeds the size limit for notes.
    TooLarge,
    /// The file's bytes cannot be decoded as text.
    NotText,
    /// The file cannot be read, for this reason.
    Unreadable(String),
}

/// What a new note started from.
#[derive(Clone)]
pub enum Template {
    /// No template.
    None,
    /// This template.
    Used(NotePath),
    /// This template, whose Templater code was not run.
    WithScripts(NotePath),
    /// No template, because the one for daily or weekly notes does not exist.
    Missing,
}

/// What became of a note's properties.
#[derive(Clone, Copy)]
pub enum PropertyEdit {
    /// The properties were changed.
    Changed,
    /// The properties already had the requested values.
    Unchanged,
}

/// The text that a restore brought back.
#[derive(Clone)]
pub enum RestoredTo {
    /// The note without the client's last edit. `kept_parents` are lines of that edit which stay, because text that
    /// others added later is nested under them.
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
    /// This session made the change with a tool.
    Session(Author),
    /// The change is in a commit by this author, outside any session.
    Committer(String),
    /// No tool made the change, and it is in no commit.
    Unknown,
}

/// How many changes lay between a restored version and the note.
#[derive(Clone, Copy)]
pub enum LaterChanges {
    /// The note had that version's text already.
    SameText,
    /// Exactly this many changes.
    Exactly(usize),
    /// At least this many changes; counting stopped there.
    AtLeast(usize),
}

/// What reverting a session's or a commit's changes does.
pub struct RevertSummary {
    /// The session or commit whose changes are reverted.
    pub target: RevertTarget,
    /// The reverted changes that have trailers.
    pub undone: ChangeIds,
    /// What happens to each note that is not private.
    pub notes: Vec<NoteChange>,
    /// The current and the restored path of each folder that moves back.
    pub folders: Vec<(String, String)>,
    /// Lines of the reverted changes that stay, because text that others added later is nested under them.
    pub kept_parents: Vec<String>,
    /// The files that the reverted changes touched and the revert skips.
    pub skipped: SkippedFiles,
}

/// The result of offering lessons to a project.
pub struct CapturedLessons {
    /// The project's slug.
    pub project: String,
    /// The project's note of lessons.
    pub path: NotePath,
    /// The result for each lesson.
    pub lessons: Vec<CapturedLesson>,
    /// Set if a worker model extracted the lessons from a text.
    pub extraction: Option<Extraction>,
    /// If a lesson has replaced one outside the vault, the path of that one's file.
    pub unchanged_file: Option<String>,
}

/// What became of one lesson.
pub struct CapturedLesson {
    /// The lesson's title, as it is written in the note.
    pub title: String,
    /// Whether the lesson was saved.
    pub status: CaptureStatus,
    /// Whether a client's tool-call markup seems to have leaked into the lesson.
    pub looks_corrupt: bool,
    /// Set if the lesson is a rule.
    pub rule: Option<Rule>,
}

/// Whether an offered lesson was saved.
pub enum CaptureStatus {
    /// The lesson was saved, beside these older ones.
    Recorded(SimilarLessons),
    /// The lesson, which has `new_rule`, replaced the one called `title`, which had `old_rule`. Unless `is_new`, it was
    /// in the note already.
    Replaces { title: String, is_new: bool, old_rule: Option<Rule>, new_rule: Option<Rule> },
    /// The note already has this very lesson.
    Duplicate,
    /// The lesson was not saved, because the current lesson `stored` has the same title.
    Differs { stored: String },
    /// The lesson was not saved, because this very lesson has been retired.
    WasRetired { stored: String },
}

/// The older lessons that a new one may repeat or contradict.
#[derive(Clone, Default)]
pub struct SimilarLessons {
    /// The heading of a lesson that says much the same.
    pub near_duplicate: Option<String>,
    /// The titles of the other lessons on its subject, nearest first.
    pub nearest: Vec<String>,
}

/// A worker's part in recording lessons.
#[derive(Clone)]
pub struct Extraction {
    /// How many of the worker's lessons were rejected.
    pub rejected: usize,
    /// What the worker's calls used and cost.
    pub bill: Bill,
}

impl Summary {
    /// The commit message for this change, without trailers. It is a single subject line, except for a revert.
    pub(super) fn message(&self) -> String {
        let subject = match self {
            Self::Patched { path, .. } | Self::DeletedHeading { path, .. } => Subject::Patch(path.as_str()),
            Self::BulkEdited(BulkEditSummary { rename: Some(Rename::Tag(old, new)), .. }) => {
                Subject::RenameTag { old, new }
            }
            Self::BulkEdited(bulk_edit) => match bulk_edit.notes.as_slice() {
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
                Subject::Restore { path: path.as_str(), version: VERSION_BEFORE_DELETE }
            }
            Self::Restored {
                path,
                to: RestoredTo::Named { version, .. } | RestoredTo::Previous { version, .. },
                ..
            } => Subject::Restore { path: path.as_str(), version },
            Self::Retracted { project, .. } => Subject::Retract { project, title: &self.title() },
            Self::Imported(import) => Subject::Import { project: &import.project },
            Self::Reverted(revert) => return revert.message(),
            Self::Lessons(captured) => Subject::Lessons { project: &captured.project, titles: &self.title() },
        };
        subject.to_string()
    }

    /// The kind of change, for the commit's trailer and the log.
    pub(super) fn action(&self) -> Action {
        match self {
            Self::Patched { .. } | Self::DeletedHeading { .. } | Self::BulkEdited(_) => Action::Patch,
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

    /// A short title for a change that its note's path does not describe, such as a lesson. Empty for other changes.
    pub(super) fn title(&self) -> String {
        match self {
            Self::Lessons(captured) => {
                let titles: Vec<_> = captured.lessons.iter().map(|lesson| lesson.title.as_str()).collect();
                lines::shorten(&titles.join(TITLE_SEPARATOR), MAX_TITLE_LENGTH)
            }
            Self::Reverted(revert) => revert.target.to_string(),
            Self::BulkEdited(BulkEditSummary { rename: Some(Rename::Tag(old, new)), .. }) => {
                lines::shorten(&format!("#{old} → #{new}"), MAX_TITLE_LENGTH)
            }
            Self::BulkEdited(BulkEditSummary { rename: Some(Rename::Property(old, new)), .. }) => {
                lines::shorten(&lines::one_line(&format!("{old} → {new}")), MAX_TITLE_LENGTH)
            }
            Self::Retracted { title, .. } => lines::shorten(title, MAX_TITLE_LENGTH),
            _ => String::new(),
        }
    }

    /// The earlier changes that this change reverts. Empty unless it is a revert.
    pub(super) fn undoes(&self) -> ChangeIds {
        match self {
            Self::Reverted(revert) => revert.undone.clone(),
            _ => ChangeIds::default(),
        }
    }
}

impl RevertSummary {
    /// The commit message for a revert: a subject, and then a line for each note. Each of those lines has the form of a
    /// subject, because that is how sync recognizes moves, deletes and restores.
    fn message(&self) -> String {
        let target = self.target.to_string();
        let mut message = format!("{}\n", Subject::Revert(&target));
        for NoteChange { path, from, footprint } in &self.notes {
            let line = match from {
                Some(from) => Subject::Move { from, to: path },
                None if footprint.after.is_none() => Subject::Delete(path),
                None if footprint.before.is_none() => {
                    Subject::Restore { path, version: VERSION_BEFORE_DELETE }
                }
                None => Subject::Undo(path),
            };
            message += &format!("\n{line}");
        }
        message
    }
}
