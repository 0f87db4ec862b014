//! Every value that a tool can return, and the dispatch to its renderer.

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
    /// Several notes, each with the name that it was requested by, and the part of each to show.
    Readings(Vec<(String, Result<ReadResult<'a>>)>, Window),
    /// The notes that a search found, and the reply's budget.
    Notes(FoundNotes<'a>, ReplyBudget),
    /// The lessons that a search found, the reply's budget, and the name of the argument that limited their number.
    Lessons { found: FoundLessons<'a>, budget: ReplyBudget, limit_argument: &'static str },
    /// The tasks that a search found, and the reply's budget.
    Tasks(FoundTasks, ReplyBudget),
    /// A health report.
    Health(Box<Report>),
    /// A project's briefing.
    Briefing(Briefing),
    /// A change to notes.
    Changed(ChangeResult),
    /// The text of the note at this path before and after a patch that was not applied.
    PatchPreview(NotePath, [String; 2]),
    /// What a bulk edit would do.
    BulkEditPreview(BulkEditSummary),
    /// What a move would do.
    MovePreview(MoveSummary),
    /// What a revert would do.
    RevertPreview(RevertSummary),
    /// The result of importing files into a project.
    Imported(ImportOutcome),
    /// The result of capturing lessons for a project.
    Captured(CaptureOutcome),
    /// A worker's reply or summary.
    Delegated(DelegationOutcome),
    /// A worker's answer from the vault.
    Answer(Answer),
    /// A commit of the whole vault.
    Committed(VaultCommit),
}

impl Outcome<'_> {
    /// Renders the outcome for `audience`, within the size limit of a reply. Fails only if the requested page lies past
    /// the end.
    pub fn render(self, audience: Audience) -> Result<Reply> {
        let mut reply = match self {
            Self::Listing(listing, skip) => listing::render(&listing, skip, audience)?,
            Self::Reading(reading, window) => read::render(reading, window, audience)?,
            Self::Readings(readings, window) => several::render(readings, window, audience),
            Self::Notes(found, budget) => search::render_notes(&found, budget, audience),
            Self::Lessons { found, budget, limit_argument } => {
                search::render_lessons(&found, budget, limit_argument, audience)
            }
            Self::Tasks(found, budget) => tasks::render(&found, budget, audience),
            Self::Health(report) => health::render(&report, audience),
            Self::Briefing(briefing) => briefing::render(&briefing, audience),
            Self::Changed(result)
            | Self::Imported(ImportOutcome::Saved(result))
            | Self::Captured(CaptureOutcome::Saved(result)) => change::render(&result, audience),
            Self::Imported(ImportOutcome::NothingNew(summary)) => {
                Reply::from_text(import::render_applied(&summary))
            }
            Self::Imported(ImportOutcome::Preview(summary)) => {
                Reply::from_text(import::render_preview(&summary))
            }
            Self::PatchPreview(path, texts) => Reply {
                shown: vec![Shown::overview(path.as_str())],
                ..Reply::from_text(change::render_patch_preview(&path, &texts))
            },
            Self::BulkEditPreview(summary) => {
                let shown = summary.notes.iter().map(|note| Shown::overview(note.path.as_str())).collect();
                Reply { shown, ..Reply::from_text(bulk_edit::render_preview(&summary)) }
            }
            Self::MovePreview(summary) => Reply::from_text(moved::render_preview(&summary)),
            Self::RevertPreview(summary) => Reply::from_text(revert::render_preview(&summary)),
            Self::Captured(CaptureOutcome::NotSaved(captured)) => Reply::from_text(format!(
                "{}\n{}",
                lessons::render_captured(&captured, audience),
                change::not_committed_line("nothing was saved", audience)
            )),
            Self::Captured(CaptureOutcome::Nothing(extraction)) => {
                Reply::from_text(lessons::render_none_extracted(&extraction))
            }
            Self::Delegated(outcome) => delegated::render(outcome)?,
            Self::Answer(answer) => delegated::render_answer(&answer),
            Self::Committed(commit) => Reply::from_text(change::render_vault_commit(&commit)),
        };
        reply.text = page::truncate_to_reply_limit(reply.text, audience);
        Ok(reply)
    }
}
