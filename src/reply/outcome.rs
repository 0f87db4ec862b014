//! Every value that a tool can return, and the file that renders it.

use super::change::{self, bulk_edit, import, lessons, moved, revert};
use super::layout::audience::Audience;
use super::layout::excerpts::ReplyBudget;
use super::layout::page::{self, Window};
use super::layout::rendered::Reply;
use super::memory::{briefing, delegated};
use super::read::{self, listing, several};
use super::search::{self, tasks};
use super::status::health;
use crate::error::Result;
use crate::import::ImportOutcome;
use crate::memory::briefing::Briefing;
use crate::memory::delegation::DelegationOutcome;
use crate::memory::delegation::answer::Answer;
use crate::memory::health::report::Report;
use crate::memory::lessons::{CaptureOutcome, FoundLessons};
use crate::memory::shown::Shown;
use crate::notes::commit::VaultCommit;
use crate::notes::list::Listing;
use crate::notes::read::ReadResult;
use crate::notes::search::FoundNotes;
use crate::notes::tasks::FoundTasks;
use crate::vault::NotePath;
use crate::vault::write::MoveSummary;
use crate::workspace::change::ChangeResult;
use crate::workspace::summary::{BulkEditSummary, RevertSummary};

/// What a tool has found or done.
pub enum Outcome<'a> {
    /// The projects, the files in a folder, or counts, and how many rows to skip.
    Listing(Listing, usize),
    /// A note or a view of it, and the part of that to show.
    Reading(ReadResult<'a>, Window),
    /// The same for several, each with the name that it was asked for by.
    Readings(Vec<(String, Result<ReadResult<'a>>)>, Window),
    /// The notes that a search found, and the room for them.
    Notes(FoundNotes<'a>, ReplyBudget),
    /// The lessons that a search found, the room for them, and the argument that limited their number.
    Lessons { found: FoundLessons<'a>, room: ReplyBudget, limit_argument: &'static str },
    /// The tasks that a search found, and the room for them.
    Tasks(FoundTasks, ReplyBudget),
    /// A health report.
    Health(Box<Report>),
    /// A project's briefing.
    Briefing(Briefing),
    /// A change to notes.
    Changed(ChangeResult),
    /// The text of the note at this path before and after a patch that was not made.
    PatchPreview(NotePath, [String; 2]),
    /// What an edit to many notes would do.
    SweepPreview(BulkEditSummary),
    /// What a move would do.
    MovePreview(MoveSummary),
    /// What a revert would do.
    RevertPreview(RevertSummary),
    /// Files were offered to a project.
    Imported(ImportOutcome),
    /// Lessons were offered to a project.
    Captured(CaptureOutcome),
    /// A worker's reply or summary.
    Delegated(DelegationOutcome),
    /// A worker's answer from the vault.
    Answer(Answer),
    /// A commit of the whole vault.
    Committed(VaultCommit),
}

impl Outcome<'_> {
    /// Lays it out for `audience`. The only error is a page that lies past the end.
    pub fn render(self, audience: Audience) -> Result<Reply> {
        let mut reply = match self {
            Self::Listing(listing, skip) => listing::render(&listing, skip, audience)?,
            Self::Reading(reading, window) => read::render(reading, window, audience)?,
            Self::Readings(readings, window) => several::render(readings, window, audience),
            Self::Notes(found, room) => search::notes(&found, room, audience),
            Self::Lessons { found, room, limit_argument } => {
                search::lessons(&found, room, limit_argument, audience)
            }
            Self::Tasks(found, room) => tasks::render(&found, room, audience),
            Self::Health(report) => health::render(&report, audience),
            Self::Briefing(briefing) => briefing::render(&briefing, audience),
            Self::Changed(changed)
            | Self::Imported(ImportOutcome::Saved(changed))
            | Self::Captured(CaptureOutcome::Saved(changed)) => Reply::of(change::text(&changed)),
            Self::Imported(ImportOutcome::NothingNew(nothing)) => Reply::of(import::done(&nothing)),
            Self::Imported(ImportOutcome::Preview(preview)) => Reply::of(import::preview(&preview)),
            Self::PatchPreview(path, texts) => Reply {
                shown: vec![Shown::glimpse(path.as_str())],
                ..Reply::of(change::patch_preview(&path, &texts))
            },
            Self::SweepPreview(preview) => {
                let shown = preview.notes.iter().map(|note| Shown::glimpse(note.path.as_str())).collect();
                Reply { shown, ..Reply::of(bulk_edit::preview(&preview)) }
            }
            Self::MovePreview(preview) => Reply::of(moved::preview(&preview)),
            Self::RevertPreview(preview) => Reply::of(revert::preview(&preview)),
            Self::Captured(CaptureOutcome::NotSaved(offered)) => Reply::of(format!(
                "{}\n{}",
                lessons::offered(&offered),
                change::not_committed("nothing was saved")
            )),
            Self::Captured(CaptureOutcome::Nothing(extraction)) => {
                Reply::of(lessons::none_extracted(&extraction))
            }
            Self::Delegated(delegated) => delegated::render(delegated)?,
            Self::Answer(answer) => delegated::answer(&answer),
            Self::Committed(commit) => Reply::of(change::vault_commit(&commit)),
        };
        reply.text = page::within_limit(reply.text, audience);
        Ok(reply)
    }
}
